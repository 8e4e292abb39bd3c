"""From linalg to a kernel: the answer stays, no thread races, and mlir-opt accepts the result."""

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab
from benchmarks import gpu_kernels

pytestmark = pytest.mark.filterwarnings("error::mlirlab.MLIRWarning")

BLOCKS, THREADS = ([f"#gpu.{level}<y>", f"#gpu.{level}<x>"] for level in ("block", "thread"))
LINEAR_BLOCKS, LINEAR_THREADS = ([f"#gpu.{level}<linear_dim_{k}>" for k in (1, 0)] for level in ("block", "thread"))
WORKGROUP = ["#gpu.memory_space<workgroup>"]
A, B, C = (np.random.default_rng(0).integers(-4, 5, shape).astype("f") for shape in ((19, 11), (11, 13), (19, 13)))


def matmul(m=19, n=13):
    a, b, c = f"memref<{m}x11xf32>", f"memref<11x{n}xf32>", f"memref<{m}x{n}xf32>"
    return mlirlab.parse(f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) {{
      linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})
      return
    }}""")


def schedule(promoted=(0, 1), blocks=BLOCKS, threads=THREADS, grid=(), block=(8, 4, 1), sizes=None, **options):
    s = mlirlab.Schedule()
    tile, _ = s.tile_using_forall(s.match("linalg.matmul"), [8, 8], mapping=blocks)
    tile, _ = s.tile_using_for(tile, [0, 0, 4])
    if promoted:
        tile = s.promote(tile, promoted, mapping=WORKGROUP, **options)
    if threads:
        s.tile_using_forall(tile, sizes or (), num_threads=() if sizes else [4, 4], mapping=threads)
    s.map_nested_forall_to_threads(s.map_forall_to_blocks(s.match("func.func"), grid), block)
    return s


def product_by(module):
    c = C.copy()
    module.f(A, B, c)
    return c


SCHEDULES = {
    "promoted": {},
    "in global memory": {"promoted": ()},
    "with the output promoted": {"promoted": (0, 1, 2)},
    "in full tiles": {"promoted": (0, 1, 2), "use_full_tiles_by_default": True},
    "linear": {"blocks": LINEAR_BLOCKS, "threads": LINEAR_THREADS, "block": (5, 2, 2)},
    "with spare blocks and threads": {"grid": (3, 4, 2), "block": (5, 6, 2)},
    "with more iterations than threads at the edges": {"sizes": [1, 2], "block": (3, 3, 1)},
    "with no loop for threads": {"threads": None},
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_matmul_keeps_its_answer(name):
    kernel = schedule(**SCHEDULES[name]).apply(matmul())
    outlined = kernel.apply("canonicalize,cse,gpu-kernel-outlining")
    assert not kernel.op_counts()["scf.forall"] and not outlined.op_counts()["gpu.launch"]
    for module in (kernel, outlined):
        np.testing.assert_array_equal(product_by(module), C + A @ B)
    lowered = mlir_opt(str(outlined), "--convert-linalg-to-loops", "--lower-affine")
    np.testing.assert_array_equal(product_by(mlirlab.parse(lowered)), C + A @ B)


def test_grid_follows_dynamic_sizes():
    np.testing.assert_array_equal(product_by(schedule().apply(matmul("?", "?"))), C + A @ B)


def test_mlir_opt_reads_our_schedule_and_its_kernel_runs_here():
    theirs = mlirlab.parse(mlir_opt(str(schedule().attach(matmul())), "--transform-interpreter"))
    with pytest.warns(mlirlab.MLIRWarning, match="both write the same value"):  # each of its threads copies it all
        np.testing.assert_array_equal(product_by(theirs), C + A @ B)


def test_kernel_needs_its_barriers():
    text = str(schedule().apply(matmul()))
    assert "workgroup(" in text and "memref.alloc" not in text
    with pytest.raises(mlirlab.MLIRError, match="data race in workgroup memory"):
        product_by(mlirlab.parse(text.replace("gpu.barrier", "")))


def test_fused_tensors_share_their_intermediate_tile():
    module = mlirlab.parse("""
    !c = tensor<19x13xf32>
    func.func @f(%a: tensor<19x11xf32>, %b: tensor<11x13xf32>) -> !c {
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : !c
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
      %product = linalg.matmul ins(%a, %b : tensor<19x11xf32>, tensor<11x13xf32>) outs(%zeros : !c) -> !c
      %squares = linalg.square ins(%product : !c) outs(%empty : !c) -> !c
      return %squares : !c
    }""")
    s = mlirlab.Schedule()
    square, loop = s.tile_using_forall(s.match("linalg.square"), [8, 8], mapping=BLOCKS)
    product, loop = s.fuse_into_containing_op(s.match("linalg.matmul"), loop)
    s.fuse_into_containing_op(s.match("linalg.fill"), loop)
    s.tile_using_forall(product, num_threads=[4, 2], mapping=THREADS)
    s.tile_using_forall(square, num_threads=[2, 4], mapping=THREADS)
    s.apply_patterns(s.match("func.func"), "canonicalization")
    s.one_shot_bufferize(function_boundaries=True)
    s.map_nested_forall_to_threads(s.map_forall_to_blocks(s.match("func.func")), [4, 4, 1])
    kernel = s.apply(module).apply("gpu-kernel-outlining")
    np.testing.assert_array_equal(kernel.f(A, B), (A @ B) ** 2)
    mlir_opt(str(kernel))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"block": (2, 4, 1)}, r"needs \[4, 4, 1\] threads"),
        ({"grid": (1, 1, 1)}, r"needs \[2, 3, 1\] blocks"),
        ({"block": (64, 32, 1)}, "at most 1024"),
        ({"blocks": THREADS}, "must be mapped to blocks"),
        ({"threads": [THREADS[0]] * 2}, "all different"),
        ({"threads": ["#gpu.warp<y>", "#gpu.warp<x>"]}, "#gpu.warp"),
    ],
)
def test_step_that_cannot_apply_says_why(options, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        schedule(**options).apply(matmul())


def test_outlining_keeps_a_body_of_many_blocks():
    module = mlirlab.parse(gpu_kernels.scan(2, 9)).apply("convert-scf-to-cf,gpu-kernel-outlining")
    rows = np.arange(18, dtype=np.int32).reshape(2, 9)
    expected = rows.cumsum(axis=1)
    mlirlab.parse(mlir_opt(str(module))).f(rows)
    assert module.op_counts()["cf.cond_br"] and (rows == expected).all()
