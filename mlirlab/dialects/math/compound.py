"""Float ops with three operands, two results, or an integer operand."""

import numpy as np

from mlirlab.dialects.families.elementwise import (
    FASTMATH,
    FLOATS,
    INTEGERS,
    ROUNDING,
    Elementwise,
    FastMath,
    FloatBinary,
    FloatUnary,
    Like,
    RoundsToNearest,
)
from mlirlab.dialects.families.formulas import (
    fused_multiply_add,
)
from mlirlab.dialects.math.dialect import math
from mlirlab.ir import (
    Array,
    Evaluator,
    Operand,
    Result,
    Type,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import cast, signed, widened

_HALF = "%x = arith.constant 0.5 : f32"


class FloatTernary(Elementwise):
    elements = FLOATS
    a: Operand[Like]
    b: Operand[Like]
    c: Operand[Like]
    result: Result[Like]
    fastmath: FastMath = "none"

    def infer(self) -> Type:
        return self.a.type


@math.op("fma")
class Fma(FloatTernary, RoundsToNearest):
    """`a * b + c`, without rounding the product first."""

    syntax = f"$a, $b, $c {ROUNDING} {FASTMATH} attr-dict : type($a, $b, $c)"
    example = """
        %a = arith.constant 0.5 : f32
        %b = arith.constant 3.0 : f32
        %c = arith.constant -4.0 : f32
        %y = math.fma %a, %b, %c : f32
    """
    function = fused_multiply_add
    formula = "{} * {} + {}"


@math.op("clampf")
class ClampF(FloatTernary):
    """The nearest float in a range."""

    syntax = f"$a to [$b, $c] {FASTMATH} attr-dict : type($a, $b, $c)"
    example = """
        %x = arith.constant dense<[-2.0, 0.5, 3.0]> : vector<3xf32>
        %low = arith.constant dense<0.0> : vector<3xf32>
        %high = arith.constant dense<1.0> : vector<3xf32>
        %y = math.clampf %x to [%low, %high] : vector<3xf32>
    """

    @staticmethod
    def function(value: Array, low: Array, high: Array) -> Array:
        return numerics.maximum(numerics.minimum(value, high), low)


@math.op("sincos")
class SinCos(Elementwise):
    """The sine and the cosine."""

    syntax = FloatUnary.syntax
    example = f"{_HALF}\n%sin, %cos = math.sincos %x : f32"
    elements = FLOATS
    operand: Operand[Like]
    sin: Result[Like]
    cos: Result[Like]
    fastmath: FastMath = "none"

    def infer(self) -> list[Type]:
        return [self.operand.type] * 2

    def evaluator(self) -> Evaluator:
        sin, cos = (widened(function, self.element) for function in (np.sin, np.cos))
        return lambda x: (sin(x), cos(x))


@math.op("fpowi")
class FPowI(FloatBinary):
    """A float to the power of a signed integer."""

    syntax = f"$lhs, $rhs {FASTMATH} attr-dict : type($lhs), type($rhs)"
    example = f"{_HALF}\n%n = arith.constant -3 : i32\n%y = math.fpowi %x, %n : f32, i32"

    def verify(self) -> None:
        self.require_elements(self.lhs, FLOATS)
        self.require_elements(self.rhs, INTEGERS)
        self.require_same_shape(self.lhs, self.rhs)

    def evaluator(self) -> Evaluator:
        read, element = signed(scalar_of(self.rhs.type)), self.element
        return lambda x, n: numerics.to_float(np.power(cast(x, np.float64), cast(read(n), np.float64)), element)
