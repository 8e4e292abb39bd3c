"""Named ops that apply one scalar function at each position. `kind` is its name in functions.py."""

from typing import ClassVar

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.examples import example_of
from mlirlab.dialects.linalg.functions import apply
from mlirlab.dialects.linalg.pointwise import Pointwise
from mlirlab.ir import Value
from mlirlab.rewrite import Builder


class Applying(Pointwise):
    kind: ClassVar[str]

    def compute(self, build: Builder, *elements: Value) -> Value:
        return apply(build, self.kind, *elements[:-1])


class Unary(Applying):
    example = """
        %a = arith.constant dense<[-1.75, 0.25, 2.5]> : tensor<3xf32>
        %init = tensor.empty() : tensor<3xf32>
        %result = $OP ins(%a : tensor<3xf32>) outs(%init : tensor<3xf32>) -> tensor<3xf32>
    """


class Binary(Applying):
    example = example_of([(3,)] * 3)
    input_count = 2


_ON_POSITIVES = Unary.example.replace("-1.75", "1.75")


@linalg.op("abs")
class Abs(Unary):
    """At each position, the absolute value."""

    kind = "abs"


@linalg.op("ceil")
class Ceil(Unary):
    """At each position, the input rounded up."""

    kind = "ceil"


@linalg.op("erf")
class Erf(Unary):
    """At each position, the error function."""

    kind = "erf"


@linalg.op("exp")
class Exp(Unary):
    """At each position, e to the power of the input."""

    kind = "exp"


@linalg.op("floor")
class Floor(Unary):
    """At each position, the input rounded down."""

    kind = "floor"


@linalg.op("log")
class Log(Unary):
    """At each position, the natural logarithm."""

    kind = "log"
    example = _ON_POSITIVES


@linalg.op("negf")
class NegF(Unary):
    """At each position, the input with its sign flipped."""

    kind = "negf"


@linalg.op("reciprocal")
class Reciprocal(Unary):
    """At each position, 1 divided by the input."""

    kind = "reciprocal"


@linalg.op("round")
class Round(Unary):
    """At each position, the nearest whole number, with ties away from zero."""

    kind = "round"


@linalg.op("rsqrt")
class Rsqrt(Unary):
    """At each position, 1 divided by the square root."""

    kind = "rsqrt"
    example = _ON_POSITIVES


@linalg.op("sqrt")
class Sqrt(Unary):
    """At each position, the square root."""

    kind = "sqrt"
    example = _ON_POSITIVES


@linalg.op("square")
class Square(Unary):
    """At each position, the input times itself."""

    kind = "square"


@linalg.op("tanh")
class Tanh(Unary):
    """At each position, the hyperbolic tangent."""

    kind = "tanh"


@linalg.op("add")
class Add(Binary):
    """At each position, the sum."""

    kind = "add"


@linalg.op("sub")
class Sub(Binary):
    """At each position, the difference."""

    kind = "sub"


@linalg.op("mul")
class Mul(Binary):
    """At each position, the product."""

    kind = "mul"


@linalg.op("div")
class Div(Binary):
    """At each position, the quotient; integers are signed."""

    kind = "div"


@linalg.op("div_unsigned")
class DivUnsigned(Binary):
    """At each position, the quotient of unsigned integers."""

    kind = "div_unsigned"
    example = example_of([(3,)] * 3, "i32")


@linalg.op("max")
class Max(Binary):
    """At each position, the greater input; integers are signed."""

    kind = "max_signed"


@linalg.op("min")
class Min(Binary):
    """At each position, the lesser input; integers are signed."""

    kind = "min_signed"


@linalg.op("powf")
class PowF(Binary):
    """At each position, the first input to the power of the second."""

    kind = "powf"


@linalg.op("select")
class Select(Applying):
    """At each position, the second input if the first is true, or else the third."""

    kind = "select"
    example = """
        %which = arith.constant dense<[true, false, true]> : tensor<3xi1>
        %a = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
        %b = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
        %init = tensor.empty() : tensor<3xi32>
        %result = linalg.select ins(%which, %a, %b : tensor<3xi1>, tensor<3xi32>, tensor<3xi32>)
            outs(%init : tensor<3xi32>) -> tensor<3xi32>
    """
    input_count = 3
