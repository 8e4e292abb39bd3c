"""Loops of branches give the same, bit for bit, whether their iterations run in lockstep or one at a time."""

import random

import numpy as np
import pytest
from oracles import TO_LLVM, mlir_opt

import mlirlab
from mlirlab.analysis.entry_points import find_function
from mlirlab.api.module import ir_of
from mlirlab.dialects.families.lockstep import accesses, running
from mlirlab.runtime.launch import launch
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Program

SIZE = 400
TO_BRANCHES = "lower-affine,convert-scf-to-cf"
BARE = "".join(TO_LLVM.split()).replace(
    "convert-to-llvm", "convert-func-to-llvm{use-bare-ptr-memref-call-conv},convert-to-llvm"
)


def lowered(text, passes):
    return mlir_opt(text, f"--pass-pipeline=builtin.module({passes})")


def outcome(function, arguments, fast_paths):
    """The buffers afterwards, any error, and how many blocks were entered."""
    program, blocks = Program(fast_paths=fast_paths), []
    program.on_block = lambda run, block: blocks.append(block)
    buffers, error = [np.copy(argument) for argument in arguments], None
    try:
        launch(program, function, buffers)
    except mlirlab.MLIRError as failure:
        error = str(failure)
    return [buffer.tobytes() for buffer in buffers], error, len(blocks)


def speedup(text, arguments):
    """In blocks entered, having checked that nothing else differs."""
    function = find_function(ir_of(mlirlab.parse(text)), "f")
    *slow, slow_blocks = outcome(function, arguments, fast_paths=False)
    *fast, fast_blocks = outcome(function, arguments, fast_paths=True)
    assert fast == slow, text
    return slow_blocks / fast_blocks


def buffers():
    return list(np.random.default_rng(0).normal(size=(2, SIZE)).astype(np.float32))


def function_around(body):
    numbers = "\n".join(f"%c{k} = arith.constant {k} : index" for k in range(8))
    return f"func.func @f(%a: memref<{SIZE}xf32>, %b: memref<{SIZE}xf32>) {{\n{numbers}\n{body}\nreturn\n}}"


def random_nest(rng):
    """Its subscripts often make iterations depend on each other, and now and then leave the buffer."""
    depth, width = rng.randint(1, 3), rng.choice([1, 1, 3, 4])
    counters, type = [f"%i{level}" for level in range(depth)], "f32" if width == 1 else f"vector<{width}xf32>"
    trips = [rng.choice([13, 17, 30] if depth == 1 else [1, 3, 5, 7]) for _ in counters]
    dense = [width * int(np.prod(trips[level + 1 :])) for level in range(depth)]

    def place(visible):
        scales = [rng.choice([scale] * 5 + [0, 1, 2]) for scale in dense]
        terms = [f"{counter} * {scale}" for counter, scale in zip(visible, scales)]
        return f"{rng.choice(['%a', '%b'])}[{' + '.join([*terms, str(rng.choice([0, 0, 0, 1, 150]))])}]"

    def statement(visible, name):
        kind, types = ("", "") if width == 1 else ("vector_", f", {type}")
        loads = [f"%{name}{k} = affine.{kind}load {place(visible)} : memref<{SIZE}xf32>{types}" for k in "xy"]
        store = f"affine.{kind}store %{name}z, {place(visible)} : memref<{SIZE}xf32>{types}"
        if rng.random() < 0.2:
            store = f"affine.if affine_set<(d) : (d - 2 >= 0)>({rng.choice(visible)}) {{ {store} }}"
        return "\n".join([*loads, f"%{name}z = arith.subf %{name}x, %{name}y : {type}", store])

    body = statement(counters, "s")
    for level in reversed(range(depth)):
        after = statement(counters[:level], f"t{level}") if level and rng.random() < 0.4 else ""
        body = f"affine.for {counters[level]} = 0 to {trips[level]} {{\n{body}\n}}\n{after}"
    return function_around(body)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("passes", [TO_BRANCHES, BARE], ids=["cf", "llvm"])
@pytest.mark.parametrize("most_lanes, most_remembered", [(running.MOST_LANES, 1 << 23), (20, 1 << 23), (64, 10)])
def test_random_nests(passes, most_lanes, most_remembered, monkeypatch):
    monkeypatch.setattr(running, "MOST_LANES", most_lanes)
    monkeypatch.setattr(accesses, "_MOST_REMEMBERED", most_remembered)
    rng = random.Random(most_lanes)
    text = "\n// -----\n".join(random_nest(rng) for _ in range(20))
    parts = mlir_opt(text, "--split-input-file", f"--pass-pipeline=builtin.module({passes})").split("// -----")
    gains = [speedup(part, buffers()) for part in parts]
    assert max(gains) > 2 and min(gains) < 1  # both outcomes are tried


VECTOR_BODIES = {
    "masked": """
        %mask = vector.create_mask %i : vector<4xi1>
        %x = vector.maskedload %a[%at], %mask, %ones : BUFFER, vector<4xi1>, V into V
        vector.maskedstore %b[%at], %mask, %x : BUFFER, vector<4xi1>, V""",
    "gather and scatter": """
        %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
        %lanes = arith.constant dense<[3, 9999, 0, 1]> : vector<4xi32>
        %x = vector.gather %a[%i][%lanes], %mask, %ones : BUFFER, vector<4xi32>, vector<4xi1>, V into V
        vector.scatter %b[%at][%lanes], %mask, %x : BUFFER, vector<4xi32>, vector<4xi1>, V""",
    "expand and compress": """
        %mask = arith.cmpf ogt, %row, %ones : V
        %x = vector.expandload %a[%i], %mask, %ones : BUFFER, vector<4xi1>, V into V
        vector.compressstore %b[%at], %mask, %x : BUFFER, vector<4xi1>, V""",
    "shuffle, select and reduce": """
        %x = vector.shuffle %row, %ones [5, 2, 0, 3] : V, V
        %sum = vector.reduction <add>, %x : V into f32
        %first = vector.extract %row[0] : f32 from V
        %less = arith.cmpf olt, %sum, %first : f32
        %y = vector.insert %sum, %ones[2] : f32 into V
        %z = arith.select %less, %x, %y : V
        %e = math.erf %z : V
        vector.store %e, %b[%at] : BUFFER, V""",
    "a carried sum of products": """
        %sum = scf.for %k = %c0 to %c7 step %c1 iter_args(%so_far = %ones) -> V {
          %x = vector.load %a[%k] : BUFFER, V
          %next = vector.fma %x, %row, %so_far : V
          scf.yield %next : V
        }
        vector.store %sum, %b[%at] : BUFFER, V""",
    "a tile that starts at the outer counter": """
        %end = arith.addi %at, %c3 : index
        scf.for %j = %at to %end step %c1 {
          %half = arith.divsi %j, %c2 : index
          %x = memref.load %a[%half] : BUFFER
          memref.store %x, %b[%j] : BUFFER
        }""",
}


@pytest.mark.parametrize("name", VECTOR_BODIES)
def test_independent_iterations_run_at_once(name):
    loop = f"""
        %trips = arith.constant 97 : index
        %ones = arith.constant dense<0.25> : V
        scf.for %i = %c0 to %trips step %c1 {{
          %at = arith.muli %i, %c4 : index
          %row = vector.load %a[%at] : BUFFER, V
          {VECTOR_BODIES[name]}
        }}"""
    text = function_around(loop).replace("BUFFER", f"memref<{SIZE}xf32>").replace(" V", " vector<4xf32>")
    assert speedup(lowered(text, BARE), buffers()) > 20


@pytest.mark.parametrize("passes", [TO_BRANCHES, BARE], ids=["cf", "llvm"])
def test_two_arguments_that_overlap(passes):
    copy = f"%x = affine.load %a[%i] : memref<{SIZE}xf32>\naffine.store %x, %b[%i] : memref<{SIZE}xf32>"
    module = mlirlab.parse(lowered(function_around(f"affine.for %i = 0 to {SIZE} {{ {copy} }}"), passes))
    shared = np.arange(7, SIZE + 8, dtype=np.float32)
    module.f(shared[:-1], shared[1:])
    assert (shared == 7).all()


LEAVES_EARLY = """
func.func @f(%last: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<64xf32>
  cf.br ^test(%c0 : index)
^test(%i: index):
  %more = arith.cmpi slt, %i, %c64 : index
  cf.cond_br %more, ^body, ^end
^body:
  memref.store %one, %m[%i] : memref<64xf32>
  %next = arith.addi %i, %c1 : index
  %goes_on = arith.cmpi ne, %i, %c40 : index
  cf.cond_br %goes_on, ^test(%next : index), ^end
^end:
  %x = memref.load %m[%last] : memref<64xf32>
  return %x : f32
}"""


def test_writes_that_are_undone_count_as_never_made(monkeypatch):
    f = mlirlab.parse(LEAVES_EARLY).f
    with pytest.warns(mlirlab.MLIRWarning, match="read before it is written"):
        f(41)
    monkeypatch.setattr(MemRef, "report_unwritten", lambda memref: pytest.fail("this would cost a replay"))
    assert f(40) == 1
