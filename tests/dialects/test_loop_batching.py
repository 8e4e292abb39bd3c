"""Loops that run as a batch give what they give one iteration at a time, whether or not they are independent."""

import random

import numpy as np
import pytest

import mlirlab
from mlirlab.runtime.interfaces import BatchedLoop
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program

M = "memref<14x14xi32>"


def random_nest(rng):
    """Two or three loops around loads and a store, with subscripts that sometimes carry a dependence."""
    names = ["%i", "%j", "%k"][: rng.randint(2, 3)]
    usual = rng.sample(names, 2)

    def element(buffer):
        subscripts = (
            usual
            if rng.random() < 0.6
            else [rng.choice([*names, "3", "%i + %j", "%j + 1", "6 - %i", "%i * 2"]) for _ in "xy"]
        )
        return f"{buffer}[{', '.join(subscripts)}] : {M}"

    lines = [f"affine.for {name} = {rng.randint(0, 1)} to {rng.randint(5, 7)} {{" for name in names]
    for n in range(rng.randint(1, 2)):
        lines += [f"%x{n} = affine.load {element(rng.choice(['%a', '%b']))}", f"%y{n} = affine.load {element('%a')}"]
        lines.append(f"%z{n} = arith.{rng.choice(['addi', 'subi', 'muli'])} %x{n}, %y{n} : i32")
        store = f"affine.store %z{n}, {element(rng.choice(['%a', '%a', '%b']))}"
        guard = f"affine.if affine_set<(d) : (d - 2 >= 0)>({rng.choice(names)})"
        lines.append(f"{guard} {{ {store} }}" if rng.random() < 0.15 else store)
    return mlirlab.parse("\n".join([f"func.func @f(%a: {M}, %b: {M}) {{", *lines, "}" * len(names), "return }"]))


@pytest.mark.parametrize("overlap", ["apart", "same", "shifted"])
def test_random_nests(overlap):
    batched = 0
    for seed in range(120):
        module, outcomes = random_nest(random.Random(seed)), []
        batched += any(op.batched() for op in module._root.walk() if isinstance(op, BatchedLoop))
        for fast_paths in (True, False):
            memory = np.random.default_rng(seed).integers(-9, 9, (28, 14), np.int32)
            second = {"apart": 14, "same": 0, "shifted": 1}[overlap]
            launch(Program(fast_paths=fast_paths), module._function("f"), (memory[:14], memory[second : second + 14]))
            outcomes.append(memory)
        np.testing.assert_array_equal(*outcomes, f"seed {seed}")
    assert 15 < batched < 105


def test_a_batched_load_keeps_its_value_across_a_store():
    module = mlirlab.parse("""func.func @f(%m: memref<8xindex>, %sums: memref<8xindex>) {
      affine.parallel (%i) = (0) to (8) {
        %old = affine.load %m[%i] : memref<8xindex>
        affine.store %i, %m[%i] : memref<8xindex>
        %sum = arith.addi %old, %i : index
        affine.store %sum, %sums[%i] : memref<8xindex>
      }
      return
    }""")
    assert any(op.batched() for op in module._root.walk() if isinstance(op, BatchedLoop))
    sums = np.zeros(8, np.int64)
    module.f(np.full(8, 100), sums)
    assert sums.tolist() == list(range(100, 108))


def test_a_batched_store_out_of_bounds_is_an_error():
    module = mlirlab.parse("""func.func @f(%m: memref<8xindex>) {
      affine.for %i = 0 to 9 {
        affine.store %i, %m[%i] : memref<8xindex>
      }
      return
    }""")
    with pytest.raises(mlirlab.MLIRError, match=r"index \[8\] is out of bounds for the shape \[8\]"):
        module.f(np.zeros(8, np.int64))
