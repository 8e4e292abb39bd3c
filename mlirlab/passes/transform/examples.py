"""Payloads for the examples of steps. Each has a `@main` that makes its own inputs."""

from textwrap import dedent, indent

MATMUL = """
    func.func @main() -> tensor<4x4xf32> {
      %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]]> : tensor<4x2xf32>
      %b = arith.constant dense<[[1.0, 0.0, 2.0, -1.0], [3.0, 1.0, -2.0, 5.0]]> : tensor<2x4xf32>
      %c = arith.constant dense<0.5> : tensor<4x4xf32>
      %r = linalg.matmul ins(%a, %b : tensor<4x2xf32>, tensor<2x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %r : tensor<4x4xf32>
    }
"""
DENSE = MATMUL.replace(
    "return %r :",
    """%empty = tensor.empty() : tensor<4x4xf32>
      %squares = linalg.square ins(%r : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %squares :""",
)
BUFFERS = """
    func.func @main() -> f32 {
      %a = memref.alloc() : memref<4x3xf32>
      %b = memref.alloc() : memref<4x3xf32>
      %value = arith.constant 1.5 : f32
      linalg.fill ins(%value : f32) outs(%a : memref<4x3xf32>)
      linalg.square ins(%a : memref<4x3xf32>) outs(%b : memref<4x3xf32>)
      %two = arith.constant 2 : index
      %r = memref.load %b[%two, %two] : memref<4x3xf32>
      return %r : f32
    }
"""
CONVOLUTION = """
    func.func @main() -> tensor<1x1x2x1xf32> {
      %x = arith.constant dense<[[[[1.0], [2.0], [4.0]]]]> : tensor<1x1x3x1xf32>
      %w = arith.constant dense<[[[[3.0]], [[-1.0]]]]> : tensor<1x2x1x1xf32>
      %y = arith.constant dense<0.5> : tensor<1x1x2x1xf32>
      %r = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x1x3x1xf32>, tensor<1x2x1x1xf32>)
          outs(%y : tensor<1x1x2x1xf32>) -> tensor<1x1x2x1xf32>
      return %r : tensor<1x1x2x1xf32>
    }
"""
TILE = "%tile, %i, %j = transform.structured.tile_using_for %mm tile_sizes [2, 2] : (!op) -> (!op, !op, !op)"

# The same on arguments, which folding cannot see through.
OPAQUE_MATMUL = """
    func.func @matmul(%a: tensor<4x2xf32>, %b: tensor<2x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
      %r = linalg.matmul ins(%a, %b : tensor<4x2xf32>, tensor<2x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %r : tensor<4x4xf32>
    }
    func.func @main() -> tensor<4x4xf32> {
      %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]]> : tensor<4x2xf32>
      %b = arith.constant dense<[[1.0, 0.0, 2.0, -1.0], [3.0, 1.0, -2.0, 5.0]]> : tensor<2x4xf32>
      %c = arith.constant dense<0.5> : tensor<4x4xf32>
      %r = call @matmul(%a, %b, %c) : (tensor<4x2xf32>, tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
      return %r : tensor<4x4xf32>
    }
"""


def scheduling(payload: str, steps: str, **matched: str) -> str:
    """A module of the payload and a schedule, in which `!op` is any op. `mm="linalg.matmul"` starts it with a match."""
    lines = [
        f'%{name} = transform.structured.match ops{{["{op}"]}} in %root : (!op) -> !op' for name, op in matched.items()
    ]
    lines += [*dedent(steps).strip().splitlines(), "transform.yield"]
    body = indent("\n".join(lines), "  ")
    schedule = f"transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{\n{body}\n}}"
    inside = indent(f"{dedent(payload).strip()}\n{schedule}", "  ")
    return f"!op = !transform.any_op\nmodule attributes {{transform.with_named_sequence}} {{\n{inside}\n}}"


def on_matmul(steps: str) -> str:
    """`%mm` is the matmul, and `%f` its function."""
    function = {"f": "func.func"} if "%f " in steps else {}
    return scheduling(MATMUL, steps, mm="linalg.matmul", **function)
