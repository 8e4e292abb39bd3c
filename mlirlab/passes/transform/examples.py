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
