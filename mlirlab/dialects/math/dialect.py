"""The math dialect's name, and the example that many of its ops share."""

from mlirlab.ir import (
    Dialect,
)

math = Dialect("math", constant="arith.constant")


def applied_to(numbers: str, element: str = "f32") -> str:
    """The example of a unary op."""
    type = f"vector<{len(numbers.split(','))}x{element}>"
    return f"%x = arith.constant dense<[{numbers}]> : {type}\n%y = $OP %x : {type}"
