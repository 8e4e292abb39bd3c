"""Vectorizing convolutions and pooling, whose windows are unrolled."""

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab

# The op, its strides and dilations, and the shapes of its input, window and output.
WINDOWS = [
    ("conv_2d_nhwc_hwcf", [2, 1], [1, 2], "1x7x6x2", "3x2x2x3", "1x3x4x3"),
    ("conv_2d_nchw_fchw", [1, 1], [1, 1], "2x2x5x5", "3x2x3x3", "2x3x3x3"),
    ("conv_2d_nhwc_hwcf", [2, 2], [1, 1], "1x5x5x2", "1x1x2x3", "1x3x3x3"),
    ("depthwise_conv_2d_nhwc_hwc", [1, 2], [2, 1], "1x6x7x2", "2x3x2", "1x4x3x2"),
    ("pooling_nhwc_max", [2, 2], [1, 1], "1x6x6x2", "2x2", "1x3x3x2"),
    ("pooling_nchw_sum", [1, 1], [1, 1], "1x2x5x5", "3x3", "1x2x3x3"),
]
TILED = "tile{sizes=1,2,2},scf-for-loop-peeling{skip-partial=false},canonicalize,"


@pytest.mark.parametrize("before", ["", "one-shot-bufferize,", TILED])
@pytest.mark.parametrize("case", WINDOWS, ids=lambda case: case[0])
def test_a_window_is_vectorized_with_the_same_answer(case, before):
    name, strides, dilations, *shapes = case
    x, w, out = (f"tensor<{shape}xf32>" for shape in shapes)
    module = mlirlab.parse(f"""func.func @f(%x: {x}, %w: {w}, %out: {out}) -> {out} {{
      %r = linalg.{name} {{strides = dense<{strides}> : tensor<2xi64>, dilations = dense<{dilations}> : tensor<2xi64>}}
          ins(%x, %w : {x}, {w}) outs(%out : {out}) -> {out}
      return %r : {out}
    }}""")
    vectorized = module.apply(before + "vectorize,canonicalize")
    assert "linalg." not in str(vectorized)
    assert ("vector.contract" in vectorized.op_counts()) == name.startswith("conv")
    rng = np.random.default_rng(0)
    arguments = [rng.integers(-9, 9, list(map(int, shape.split("x")))).astype(np.float32) for shape in shapes]
    np.testing.assert_array_equal(vectorized.f(*arguments), module.f(*arguments))
    mlir_opt(str(vectorized))


def sliding(index, body="%s = arith.subf %a, %c : f32"):
    return mlirlab.parse(f"""
    func.func @f(%x: tensor<12xf32>, %w: tensor<2x3xf32>, %o: tensor<4xf32>) -> tensor<4xf32> {{
      %r = linalg.generic {{
          indexing_maps = [affine_map<(i, j, k) -> ({index})>, affine_map<(i, j, k) -> (j, k)>,
                           affine_map<(i, j, k) -> (i)>],
          iterator_types = ["parallel", "reduction", "reduction"]}}
          ins(%x, %w : tensor<12xf32>, tensor<2x3xf32>) outs(%o : tensor<4xf32>) {{
      ^bb0(%a: f32, %b: f32, %c: f32):
        {body}
        linalg.yield %s : f32
      }} -> tensor<4xf32>
      return %r : tensor<4xf32>
    }}""")


def test_taps_keep_their_order_and_their_indices():
    body = """%k = linalg.index 2 : index
        %n = arith.index_cast %k : index to i32
        %f = arith.sitofp %n : i32 to f32
        %p = arith.mulf %c, %f : f32
        %s = arith.subf %a, %p : f32"""
    module = sliding("i * 2 + j + 2 - k", body)
    vectorized = module.apply("vectorize")
    arguments = np.arange(12.0) ** 2, np.ones((2, 3)), np.ones(4)
    assert "linalg." not in str(vectorized)
    np.testing.assert_array_equal(vectorized.f(*arguments), module.f(*arguments))


@pytest.mark.parametrize("index, reason", [("i + k", "order matters"), ("9 - i + j", "does not step evenly")])
def test_a_window_that_cannot_be_unrolled_stays(index, reason):
    module = sliding(index)
    left = module.apply("vectorize")
    assert left.op_counts() == module.op_counts() and reason in str(left.remarks)
