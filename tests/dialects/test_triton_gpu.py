"""Triton's GPU dialects: what real Triton prints gives NumPy's answer, and a missing wait does not."""

import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from oracles import package

import mlirlab
from mlirlab.dialects.tt import batch
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import find_op

M, N, K, GRID = 144, 112, 208, (3, 2)  # none is a whole number of blocks
AMPERE, HOPPER, HOPPER_TMA, AMD = BUILDS = [
    "pointers sm80 4 8",
    "pointers sm90 3 4",
    "descriptors sm90 3 4",
    "pointers gfx950 3 4",
]


@cache
def log_of(build):
    package("triton")
    script = Path(__file__).parents[1] / "support" / "triton_logs.py"
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w+") as log:
        variables = {**os.environ, "TRITON_CACHE_DIR": folder}
        subprocess.run([sys.executable, script, *build.split()], env=variables, stderr=log, check=True)
        log.seek(0)
        return log.read()


def last_dump(build):
    return log_of(build).rpartition("//----- //\n")[2]


def arguments():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, shape).astype(np.float16) for shape in [(M, K), (K, N)])
    return a, b, np.zeros((M, N), np.float32), M, N, K


def multiply(text, build):
    a, b, c, *sizes = arguments()
    mlirlab.parse(text).run(build.split()[0], a, b, c, *sizes, grid=GRID)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))


@pytest.mark.parametrize("build", BUILDS)
def test_every_dump_of_a_pipelined_kernel_gives_the_same_answer(build):
    check = mlirlab.parse_log(log_of(build)).check(build.split()[0], *arguments(), grid=GRID)
    assert {mark.status for mark in check.marks} == {"same"}


@pytest.mark.parametrize("build", BUILDS)
def test_programs_with_shared_memory_run_as_a_batch(build, monkeypatch):
    alone, run_alone = [], batch._run_one_at_a_time
    monkeypatch.setattr(batch, "_run_one_at_a_time", lambda *given: (alone.extend(given[-1]), run_alone(*given)))
    assert "local_alloc" in last_dump(build)
    multiply(last_dump(build), build)
    assert alone == [5]  # the last program always goes alone


@pytest.mark.parametrize("build", BUILDS)
def test_what_we_print_runs_too(build):
    module = mlirlab.parse(last_dump(build))
    assert str(mlirlab.parse(module.to_text(generic=True))) == str(module)
    multiply(str(module), build)


@pytest.mark.parametrize(
    "build, right, wrong, message",
    [
        (AMPERE, r"\{num = 4 ", "{num = 5 ", "before the wait"),
        (AMD, r"\{num = 2 ", "{num = 3 ", "before the wait"),
        (HOPPER, r"\{pendings = 1 ", "{pendings = 9 ", "may still be reading"),
        (HOPPER_TMA, r"ttng\.wait_barrier .*", "", "before the wait"),
        (HOPPER_TMA, r"(ttng\.barrier_expect %\w+), 8192", r"\1, 9000", "would wait forever"),
        (HOPPER_TMA, r"ttng\.init_barrier .*", "", "not initialized"),
    ],
)
def test_a_wrong_wait_is_an_error(build, right, wrong, message):
    damaged, count = re.subn(right, wrong, last_dump(build))
    assert count
    with pytest.raises(mlirlab.MLIRError, match=message):
        multiply(damaged, build)


BUFFER = "!ttg.memdesc<2x4xi32, #ttg.shared<{}>, #ttg.shared_memory, mutable>"
ROW = BUFFER.replace("2x4", "4")
STORE = f"ttg.local_store %t, %row : tensor<4xi32> -> {ROW}"


def stage(middle):
    return f"""
    tt.func @f(%t: tensor<4xi32>, %i: i32) -> tensor<4xi32> {{
      %buffer = ttg.local_alloc : () -> {BUFFER}
      %row = ttg.memdesc_index %buffer[%i] : {BUFFER} -> {ROW}
      {middle}
      %back = ttg.local_load %row : {ROW} -> tensor<4xi32>
      tt.return %back : tensor<4xi32>
    }}"""


@pytest.mark.parametrize(
    "middle, index, message",
    [
        ("", 0, "ttg.local_load: it reads shared memory to which nothing valid has been written"),
        (f"{STORE} ttg.local_dealloc %buffer : {BUFFER}", 0, "ttg.local_load: this shared memory has been deallocated"),
        (STORE, 2, r"ttg.memdesc_index: a view of \[1, 4\] at \[2, 0\] is out of bounds"),
        (STORE, -1, "out of bounds"),
    ],
)
def test_a_misuse_of_shared_memory_is_an_error(middle, index, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        mlirlab.parse(stage(middle)).f([1, 2, 3, 4], index)


def test_a_store_needs_a_mutable_buffer():
    with pytest.raises(mlirlab.MLIRError, match="does not say mutable"):
        mlirlab.parse(stage(STORE).replace(", mutable", ""))


def test_programs_of_a_batch_may_pick_different_stages():
    module = mlirlab.parse(f"""
    tt.func @f(%out: !tt.ptr<i32>) {{
      %id = tt.get_program_id x : i32
      %c4 = arith.constant 4 : i32
      %half = arith.divsi %id, %c4 : i32
      %table = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
      %buffer = ttg.local_alloc %table : (tensor<2x4xi32>) -> {BUFFER}
      %row = ttg.memdesc_index %buffer[%half] : {BUFFER} -> {ROW}
      %values = ttg.local_load %row : {ROW} -> tensor<4xi32>
      %first = arith.muli %id, %c4 : i32
      %base = tt.addptr %out, %first : !tt.ptr<i32>, i32
      %lanes = tt.make_range {{start = 0 : i32, end = 4 : i32}} : tensor<4xi32>
      amdg.buffer_store %values, %base[%lanes] : tensor<4xi32>
      tt.return
    }}""")
    out = np.zeros((8, 4), np.int32)
    module.f(out, grid=8)
    assert out.tolist() == [[1, 2, 3, 4]] * 4 + [[5, 6, 7, 8]] * 4


def test_a_negative_buffer_offset_reaches_nothing():
    text = example_program(find_op("amdg.buffer_store")).replace("[6, 4, 2, 0]", "[-1, 0, 1, 2]")
    text = text.replace(
        "%offsets =", "%c = arith.constant 2 : i32\n%y = tt.addptr %x, %c : !tt.ptr<f32>, i32\n%offsets ="
    )
    with pytest.raises(mlirlab.MLIRError, match="amdg.buffer_store: the pointer is null"):
        mlirlab.parse(text.replace("%x[", "%y[")).main(np.zeros(8, np.float32))


def test_the_spelling_of_2024_runs():
    module = mlirlab.parse("""
    #shared = #triton_gpu.shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], hasLeadingOffset = false}>
    !stages = !tt.memdesc<2x4xf32, #shared, mutable>
    tt.func @f(%x: !tt.ptr<f32>) -> tensor<4xf32> {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %lanes = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
      %base = tt.splat %x : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
      %p = tt.addptr %base, %lanes : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
      %all = triton_gpu.local_alloc : () -> !stages
      %one = triton_gpu.memdesc_subview %all[%c1, %c0] : !stages -> !tt.memdesc<4xf32, #shared, mutable>
      %copy = triton_gpu.async_copy_global_to_local %p, %one : tensor<4x!tt.ptr<f32>> -> <4xf32, #shared, mutable>
      %group = triton_gpu.async_commit_group %copy
      %done = triton_gpu.async_wait %group {num = 0 : i32}
      %values = triton_gpu.local_load %one : !tt.memdesc<4xf32, #shared, mutable> -> tensor<4xf32>
      tt.return %values : tensor<4xf32>
    }""")
    assert module.f(np.arange(8, dtype=np.float32)).tolist() == [0, 1, 2, 3]
