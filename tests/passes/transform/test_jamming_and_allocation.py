"""Steps that join loops or give an op a buffer keep the answer, or say why they cannot."""

import numpy as np
import pytest
from schedule_cases import matmul, schedule

import mlirlab
from mlirlab import MLIRError

A, B, C = (np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32) for shape in ((7, 6), (6, 10), (7, 10)))
TWO = """func.func @f(%x: !t, %y: !t) -> (!t, !t) {
  %a = linalg.square ins(%x : !t) outs(%y : !t) -> !t
  %b = linalg.negf ins(%y : !t) outs(%x : !t) -> !t
  return %a, %b : !t, !t
}""".replace("!t", "tensor<7x10xf32>")


def fused(payload, tiling="tile_using_forall", second_size=3):
    s = mlirlab.Schedule()
    _, first = getattr(s, tiling)(s.match("linalg.square"), [3])
    _, second = getattr(s, tiling)(s.match("linalg.negf"), [second_size])
    s.fuse_sibling(first, second)
    return s.apply(mlirlab.parse(payload))


@pytest.mark.parametrize("loop", ["for", "forall"])
def test_siblings_share_one_loop(loop):
    module = fused(TWO, f"tile_using_{loop}")
    assert module.op_counts()[f"scf.{loop}"] == 1
    np.testing.assert_equal(module.f(C, C + 1), (C * C, -(C + 1)))


def test_loops_that_differ_or_need_each_other_stay_apart():
    with pytest.raises(MLIRError, match="same bounds"):
        fused(TWO, second_size=2)
    with pytest.raises(MLIRError, match="needs the result"):
        fused(TWO.replace("negf ins(%y", "negf ins(%a"))
    on_buffers = """func.func @f(%x: !t, %y: !t) {
      linalg.square ins(%x : !t) outs(%y : !t)
      linalg.negf ins(%y : !t) outs(%x : !t)
      return
    }""".replace("!t", "memref<7x10xf32>")
    with pytest.raises(MLIRError, match="may break the"):
        fused(on_buffers)


def jammed(depth, factor):
    s = mlirlab.Schedule()
    s.unroll_and_jam(s.split_handle(s.convert_to_loops(s.match("linalg.matmul")), 3)[depth], factor)
    return s.apply(mlirlab.parse(matmul(kind="memref")))


@pytest.mark.parametrize("depth, factor, loops, stores", [(0, 3, 6, 4), (1, 5, 3, 5), (0, 9, 2, 7)])
def test_jammed_iterations_share_their_inner_loops(depth, factor, loops, stores):
    module, result = jammed(depth, factor), C.copy()
    module.f(A, B, result)
    np.testing.assert_equal(result, C + A @ B)
    assert (module.op_counts()["scf.for"], module.op_counts()["memref.store"]) == (loops, stores)


def test_iterations_that_depend_on_each_other_are_not_jammed():
    with pytest.raises(MLIRError, match="must be independent"):
        jammed(2, 2)


@pytest.mark.parametrize("factor", ["lhs", "rhs"])
def test_a_transposed_factor(factor):
    s = mlirlab.Schedule()
    s.transpose_matmul(s.match("linalg.matmul"), factor)
    module = s.apply(mlirlab.parse(matmul("?", 10, "?")))
    assert module.op_counts()["linalg.transpose"] == 1
    np.testing.assert_equal(module.f(A, B, C), C + A @ B)


@pytest.mark.parametrize(
    "target, options",
    [
        ("%pads", "emit_dealloc"),
        ("%pads", 'memcpy_op = "linalg.copy", alloc_op = "memref.alloca"'),
        ("%op", 'memcpy_op = "memref.copy"'),
        ("%op", "bufferize_destination_only"),
    ],
)
def test_a_result_gets_a_buffer_in_another_memory(target, options):
    steps = f"""
        %tile, %loops:3 = S.tile_using_for %mm tile_sizes [4, 4, 4] :: 1 4
        %op, %pads, %copy = S.pad %tile {{padding_dimensions = [0, 1, 2]}} :: 1 3
        %buffer, %new = S.bufferize_to_allocation {target} {{memory_space = 3, {options}}} : !op
    """
    module = mlirlab.parse(schedule(matmul(), steps, mm="linalg.matmul")).apply("transform-interpreter")
    for version in (module, module.apply("one-shot-bufferize")):
        assert "memref<4x4xf32, 3" in str(version)
        np.testing.assert_equal(version.f(A, B, C), C + A @ B)
