"""Steps that cover a loop exactly, or spare a buffer, leave what mlir-opt leaves and keep the answer."""

import numpy as np
import pytest
from oracles import mlir_opt
from schedule_cases import matmul, schedule

import mlirlab

numbers = np.random.default_rng(0)


def integers(*shape):
    return numbers.integers(-3, 4, shape).astype(np.float32)


def after_both(text, cleanup="canonicalize"):
    real = mlirlab.parse(mlir_opt(text, "--transform-interpreter", f"--{cleanup}"))
    return mlirlab.parse(text).apply(f"transform-interpreter,{cleanup}"), real


@pytest.mark.parametrize("rows, target, type", [(25, 9, "!transform.param<i64>"), (23, 8, "!op"), ("?", 6, "!op")])
def test_continuous_tiles_cover_a_loop(rows, target, type):
    steps = f"""
        %sizes, %chunks = S.continuous_tile_sizes %mm {{dimension = 0, target_size = {target}}} : (!op) -> {type}
        %parts = S.split %mm after %chunks {{dimension = 0, multiway}} : !op, {type}
        T.foreach %parts, %sizes with_zip_shortest : !op, {type} {{
        ^bb0(%part: !op, %size: {type}):
          %tile, %i = S.tile_using_for %part tile_sizes [%size] : (!op, {type}) -> (!op, !op)
        }}
    """
    ours, real = after_both(schedule(matmul(rows), steps, mm="linalg.matmul"), "cse")
    assert ours.op_counts()["scf.for"] == real.op_counts()["scf.for"] == 4
    for height in range(14) if rows == "?" else [rows]:
        a, b, c = integers(height, 6), integers(6, 10), integers(height, 10)
        np.testing.assert_equal(ours.f(a, b, c), c + a @ b)


MAPPED = """func.func @f(%x: !t, %out: !t) -> (!t, !t) {
  %empty = tensor.empty() : !t
  %squares = linalg.square ins(%x : !t) outs(%empty : !t) -> !t
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (READ)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%squares : !t) outs(%out : !t) {
  ^bb0(%in: f32, %old: f32):
    %sum = arith.addf %in, OTHER : f32
    linalg.yield %sum : f32
  } -> !t
  return %r, KEPT : !t, !t
}""".replace("!t", "tensor<4x4xf32>")


@pytest.mark.parametrize(
    "read, other, kept, empties",
    [("i, j", "%in", "%x", 0), ("i, j", "%in", "%squares", 0), ("j, i", "%in", "%x", 1), ("i, j", "%old", "%x", 1)],
)
def test_an_input_is_computed_in_an_output_that_is_not_read(read, other, kept, empties):
    payload = MAPPED.replace("READ", read).replace("OTHER", other).replace("KEPT", kept)
    steps = """
        S.eliminate_empty_tensors %f : !op
        T.apply_patterns to %f { T.apply_patterns.linalg.erase_unnecessary_inputs } : !op
    """
    ours, real = after_both(schedule(payload, steps, f="func.func"))
    assert ours.op_counts()["tensor.empty"] == real.op_counts()["tensor.empty"] == empties
    arguments = integers(2, 4, 4)
    np.testing.assert_equal(ours.f(*arguments), mlirlab.parse(payload).f(*arguments))


THROUGH_MEMORY = """func.func @f(%x: !v, %y: !v, %out: !m) -> !v {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %room = memref.alloc() : !m
  vector.transfer_write %x, %room[%c0] {in_bounds = [true]} : !v, !m
  vector.transfer_write %x, %out[%c0] {in_bounds = [true]} : !v, !m
  BETWEEN
  %r = vector.transfer_read %room[%c0], %zero {in_bounds = [true]} : !m, !v
  vector.transfer_write %y, %out[%c0] {in_bounds = [true]} : !v, !m
  memref.dealloc %room : !m
  return %r : !v
}"""
BETWEEN = {
    "": (0, 1),
    "vector.transfer_write %y, %room[%c2] {in_bounds = [true]} : !v, !m": (1, 3),
    "%old = memref.load %out[%c2] : !m\nmemref.store %old, %room[%c0] : !m": (1, 3),
    "%view = memref.subview %room[1] [2] [1] : !m to !w\nlinalg.fill ins(%zero : f32) outs(%view : !w)": (1, 2),
}


@pytest.mark.parametrize("between", BETWEEN)
def test_only_stores_that_nothing_sees_are_erased(between):
    payload = THROUGH_MEMORY.replace("BETWEEN", between).replace("!v", "vector<4xf32>").replace("!m", "memref<8xf32>")
    payload = payload.replace("!w", "memref<2xf32, strided<[1], offset: 1>>")
    ours, real = after_both(schedule(payload, "T.memref.erase_dead_alloc_and_stores %f : (!op) -> ()", f="func.func"))
    for module in (ours, real):
        assert (module.op_counts()["memref.alloc"], module.op_counts()["vector.transfer_write"]) == BETWEEN[between]
    x, y, (found, expected) = np.arange(1, 5, dtype=np.float32), integers(4), np.zeros((2, 8), np.float32)
    np.testing.assert_equal((ours.f(x, y, found), found), (mlirlab.parse(payload).f(x, y, expected), expected))
