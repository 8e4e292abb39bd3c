"""What real compilers make of small programs runs to the same answer."""

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab

OP = "!transform.any_op"


def transformed(text, *steps):
    """mlir-opt's output after each (op name, transform op, attributes) in turn."""
    lines = "".join(
        f'%found{k} = transform.structured.match ops{{["{name}"]}} in %root : ({OP}) -> {OP}\n'
        f"%made{k} = transform.structured.{step} %found{k} {attributes} : ({OP}) -> {OP}\n"
        for k, (name, step, attributes) in enumerate(steps)
    )
    script = f"transform.named_sequence @__transform_main(%root: {OP}) {{\n{lines}transform.yield\n}}"
    module = f"module attributes {{transform.with_named_sequence}} {{\n{text}\n{script}\n}}"
    return mlirlab.parse(mlir_opt(module, "--transform-interpreter"))


@pytest.mark.parametrize("decomposed", [None, "filter", "input", "output"])
@pytest.mark.parametrize("fmr, taps", [(0, (3, 3)), (1, (3, 3)), (2, (5, 5)), (1, (3, 1)), (0, (1, 3))])
def test_winograd_convolutions(fmr, taps, decomposed):
    outputs = [1 if count == 1 else 7 for count in taps]
    shapes = [(2, outputs[0] + taps[0] - 1, outputs[1] + taps[1] - 1, 3), (4, *taps, 3), (2, *outputs, 4)]
    image, filter, out = (f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in shapes)
    text = f"""
        func.func @main(%x: {image}, %w: {filter}, %y: {out}) -> {out} {{
          %r = linalg.conv_2d_nhwc_fhwc ins(%x, %w : {image}, {filter}) outs(%y : {out}) -> {out}
          return %r : {out}
        }}"""
    steps = [("linalg.conv_2d_nhwc_fhwc", "winograd_conv2d", f"{{fmr = {fmr} : i32}}")]
    if decomposed:
        steps.append((f"linalg.winograd_{decomposed}_transform", "decompose_winograd_op", ""))
    arguments = list(map(np.random.default_rng(0).standard_normal, shapes))
    expected = mlirlab.parse(text).run("main", *arguments)
    np.testing.assert_allclose(transformed(text, *steps).run("main", *arguments), expected, atol=1e-4)


def test_affine_loops_with_locations():
    text = """
        func.func @main(%x: memref<3xi32>, %y: memref<3xi32>) {
          linalg.copy ins(%x : memref<3xi32>) outs(%y : memref<3xi32>)
          return
        }"""
    copy = np.zeros(3, np.int32)
    lowered = mlir_opt(text, "--convert-linalg-to-affine-loops", "--mlir-print-debuginfo")
    mlirlab.parse(lowered).run("main", np.arange(3, dtype=np.int32), copy)
    assert copy.tolist() == [0, 1, 2]


@pytest.mark.parametrize("pipeline", ["canonicalize", "to-loops"])
def test_negative_padding_cuts_as_in_torch(pipeline):
    module = mlirlab.parse("""
        func.func @main(%x: tensor<?x3xi32>) -> tensor<?x3xi32> {
          %nine = arith.constant 9 : i32
          %r = tensor.pad %x low[-1, 1] high[1, -1] {
          ^bb0(%i: index, %j: index):
            tensor.yield %nine : i32
          } : tensor<?x3xi32> to tensor<?x3xi32>
          return %r : tensor<?x3xi32>
        }""")
    assert module.apply(pipeline).run("main", [[0, 1, 2], [3, 4, 5]]).tolist() == [[9, 3, 4], [9, 9, 9]]
