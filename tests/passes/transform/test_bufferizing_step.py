"""The step `one_shot_bufferize` gives functions the layouts that it is asked for."""

import pytest

import mlirlab

PROGRAM = """
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.square ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""


@pytest.mark.parametrize(
    ("layout", "argument"),
    [("IdentityLayoutMap", "memref<4xf32>"), ("FullyDynamicLayoutMap", "memref<4xf32, strided<[?], offset: ?>>")],
)
def test_the_layout_of_an_argument(layout, argument):
    s = mlirlab.Schedule()
    s.one_shot_bufferize(function_boundaries=True)
    text = str(s.attach(mlirlab.parse(PROGRAM))).replace("IdentityLayoutMap", layout)
    assert f"@f(%x: {argument})" in str(mlirlab.parse(text).apply("transform-interpreter"))
