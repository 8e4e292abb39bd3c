"""A grid gives the same bits, and the same error, in batches as one program at a time."""

import numpy as np
import pytest
from test_triton import POINTERS, compiled, floats, kernel, zeros

import mlirlab
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program, Run


def outcome(module, name, arrays, arguments, grid, fast_paths):
    copies = [array.copy() for array in arrays]
    try:
        launch(Program(fast_paths=fast_paths), module._function(name), arguments(*copies), grid)
        error = None
    except mlirlab.MLIRError as raised:
        error = str(raised)
    return error, [copy.tobytes() for copy in copies]


@pytest.fixture
def compare(monkeypatch):
    """Runs both ways, and returns how many batches and lone programs the fast way took."""
    calls, call = [], Run.call
    monkeypatch.setattr(Run, "call", lambda run, f, values: calls.append(f is run.entry) or call(run, f, values))

    def both_ways(module, name, arrays, grid, arguments=lambda *arrays: arrays):
        plain = outcome(module, name, arrays, arguments, grid, fast_paths=False)
        calls.clear()
        assert outcome(module, name, arrays, arguments, grid, fast_paths=True) == plain
        return sum(calls)

    return both_ways


def test_independent_programs_run_together(compare):
    x, out = floats(20_000), zeros(20_000)
    assert compare(compiled("add"), "add", [x, out], (20,), lambda x, out: (x, x, out, 20_000)) == 2
    assert compare(compiled("add"), "add", [x], (20,), lambda x: (x, x, x, 17_000)) == 3  # in place
    assert compare(compiled("softmax"), "softmax", [x, out], (16,), lambda *a: (*a, 40, 500)) == 4
    assert compare(compiled("sort"), "sort", [x, out, out, out], (12,)) == 2
    assert compare(compiled("lib"), "lib", [x, out], (12,)) == 2
    assert compare(compiled("welford"), "welford", [x, out], (12,)) == 2
    assert compare(compiled("welford_unoptimised"), "welford", [x, out], (12,)) == 2
    assert compare(compiled("bdot"), "bdot", [x.astype("f2"), out.astype("f2")], (12,)) == 2


def test_other_programs_run_one_at_a_time(compare):
    x = floats(9000)
    assert compare(compiled("wh"), "wh", [x, zeros(64)], (16,), lambda *a: (*a, 1)) >= 16
    assert compare(compiled("add"), "add", [x], (8,), lambda x: (x, x, x[1:], 8000)) == 8  # arguments overlap


def random_kernel(rng):
    """Loads and stores at random strides, some under masks, branches and loops that depend on the program."""
    lines = [
        "%px = tt.get_program_id x : i32",
        "%py = tt.get_program_id y : i32",
        *(f"%c{k} = arith.constant {k} : i32" for k in range(13)),
        "%row = arith.muli %px, %c2 : i32",
        "%id = arith.addi %row, %py : i32",
        "%ids = tt.splat %id : i32 -> tensor<4xi32>",
        "%v0 = arith.sitofp %ids : tensor<4xi32> to tensor<4xf32>",
    ]
    for k in range(1, rng.integers(3, 6)):
        stride, shift = rng.choice([0, 1, 4, 4, 4, 4, 4, 8]), rng.choice([0, 0, 0, 0, 0, 1, 4])
        lanes = rng.choice(["%r", "%ids", f"%o{k}"])
        mask = rng.choice(["", f", %m{k}"])
        lines += [
            f"%a{k} = arith.muli %id, %c{stride} : i32",
            f"%b{k} = arith.addi %a{k}, %c{shift} : i32",
            f"%o{k} = tt.splat %b{k} : i32 -> tensor<4xi32>",
            f"%p{k} = tt.addptr {rng.choice(['%xs', '%ys'] * 3 + ['%x0'])}, %o{k} : {POINTERS}, tensor<4xi32>",
            f"%n{k} = arith.constant dense<{rng.integers(1, 6)}> : tensor<4xi32>",
            f"%m{k} = arith.cmpi {rng.choice(['slt', 'sge'])}, {lanes}, %n{k} : tensor<4xi32>",
            f"%l{k} = tt.load %p{k}{mask and mask + ', %v0'} : {POINTERS}"
            if rng.random() < 0.6
            else f"%l{k} = arith.mulf %v0, %v0 : tensor<4xf32>",
            f"%v{k} = arith.addf %v{k - 1}, %l{k} : tensor<4xf32>",
            f"%t{k} = arith.cmpi slt, %id, %c{rng.integers(13)} : i32",
            f"%s{k} = arith.select %t{k}, %v{k}, %v0 : tensor<4xf32>",
        ]
        store = f"tt.store %p{k}, %s{k}{mask} : {POINTERS}"
        loop = f"scf.for %i = %id to %c12 step %c8 : i32 {{ {store} }}"
        lines.append(rng.choice(["", store, f"scf.if %t{k} {{ {store} }}", loop]))
    return kernel("\n".join(lines))


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
def test_random_kernels(compare):
    rng, calls = np.random.default_rng(0), []
    for _ in range(100):
        arrays = [floats(rng.choice([60, 200, 200])), floats(200, seed=1)]
        arguments = (lambda x, y: (x, x)) if rng.random() < 0.2 else (lambda x, y: (x, y))
        calls.append(compare(random_kernel(rng), "k", arrays, (8, 2), arguments))
    assert sum(count < 16 for count in calls) > 20 and sum(count > 16 for count in calls) > 20
