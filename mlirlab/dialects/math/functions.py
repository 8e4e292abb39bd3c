"""Functions of one or two floats, most of which NumPy has under the same name."""

import numpy as np

from mlirlab.dialects.families.elementwise import (
    Elementwise,
    FloatBinary,
    FloatUnary,
)
from mlirlab.dialects.families.formulas import (
    float_info,
    round_half_away,
    special,
)
from mlirlab.dialects.math.dialect import applied_to, math
from mlirlab.ir import (
    Array,
    Evaluator,
    Type,
    i1,
    like,
)
from mlirlab.runtime.numerics import widened

_ABOVE_ONE = applied_to("1.5, 8.0")
_FRACTIONS = applied_to("-1.5, 0.75, 2.5")


class FloatFunction(Elementwise):
    def hint(self, element: Type) -> str:
        return "convert an integer with arith.sitofp first"

    def evaluator(self) -> Evaluator:
        return widened(type(self).function, self.element)


class UnaryFunction(FloatFunction, FloatUnary):
    example = applied_to("0.5, -0.75")


class BinaryFunction(FloatFunction, FloatBinary):
    example = """
        %x = arith.constant 0.5 : f32
        %y = arith.constant -2.0 : f32
        %z = $OP %x, %y : f32
    """


class Classification(FloatUnary):
    example = """
        %one = arith.constant 1.0 : f32
        %zero = arith.constant 0.0 : f32
        %infinity = arith.constant 0x7F800000 : f32
        %a = $OP %one : f32
        %b = $OP %zero : f32
        %c = $OP %infinity : f32
    """

    def infer(self) -> Type:
        return like(self.operand.type, i1)


@math.op("absf", spellings=["math.abs"])
class AbsF(UnaryFunction):
    """The magnitude of a float."""

    function = np.abs


@math.op("acos")
class Acos(UnaryFunction):
    """The inverse cosine."""

    function = np.arccos


@math.op("acosh")
class Acosh(UnaryFunction):
    """The inverse hyperbolic cosine."""

    example = _ABOVE_ONE
    function = np.arccosh


@math.op("asin")
class Asin(UnaryFunction):
    """The inverse sine."""

    function = np.arcsin


@math.op("asinh")
class Asinh(UnaryFunction):
    """The inverse hyperbolic sine."""

    function = np.arcsinh


@math.op("atan")
class Atan(UnaryFunction):
    """The inverse tangent."""

    function = np.arctan


@math.op("atanh")
class Atanh(UnaryFunction):
    """The inverse hyperbolic tangent."""

    function = np.arctanh


@math.op("cbrt")
class Cbrt(UnaryFunction):
    """The cube root."""

    function = np.cbrt


@math.op("ceil")
class Ceil(UnaryFunction):
    """Rounds up to a whole number."""

    example = _FRACTIONS
    function = np.ceil


@math.op("cos")
class Cos(UnaryFunction):
    """The cosine."""

    function = np.cos


@math.op("cosh")
class Cosh(UnaryFunction):
    """The hyperbolic cosine."""

    function = np.cosh


@math.op("erf")
class Erf(UnaryFunction):
    """The error function."""

    function = special("erf")


@math.op("erfc")
class Erfc(UnaryFunction):
    """1 - erf(x), accurate for large x too."""

    function = special("erfc")


@math.op("exp")
class Exp(UnaryFunction):
    """e to the power x."""

    function = np.exp


@math.op("exp2")
class Exp2(UnaryFunction):
    """2 to the power x."""

    function = np.exp2


@math.op("expm1")
class ExpM1(UnaryFunction):
    """exp(x) - 1, accurate near zero too."""

    function = np.expm1


@math.op("floor")
class Floor(UnaryFunction):
    """Rounds down to a whole number."""

    example = _FRACTIONS
    function = np.floor


@math.op("log")
class Log(UnaryFunction):
    """The natural logarithm."""

    example = _ABOVE_ONE
    function = np.log


@math.op("log10")
class Log10(UnaryFunction):
    """The logarithm to base 10."""

    example = _ABOVE_ONE
    function = np.log10


@math.op("log1p")
class Log1p(UnaryFunction):
    """log(1 + x), accurate near zero too."""

    function = np.log1p


@math.op("log2")
class Log2(UnaryFunction):
    """The logarithm to base 2."""

    example = _ABOVE_ONE
    function = np.log2


@math.op("round")
class Round(UnaryFunction):
    """Rounds to the nearest whole number, with ties away from zero."""

    example = _FRACTIONS
    function = round_half_away


@math.op("roundeven")
class RoundEven(UnaryFunction):
    """Rounds to the nearest whole number, with ties to the even one."""

    example = _FRACTIONS
    function = np.rint


@math.op("rsqrt")
class Rsqrt(UnaryFunction):
    """1 / sqrt(x)."""

    example = _ABOVE_ONE

    @staticmethod
    def function(x: Array) -> Array:
        return 1 / np.sqrt(x)


@math.op("sin")
class Sin(UnaryFunction):
    """The sine."""

    function = np.sin


@math.op("sinh")
class Sinh(UnaryFunction):
    """The hyperbolic sine."""

    function = np.sinh


@math.op("sqrt")
class Sqrt(UnaryFunction):
    """The square root."""

    example = _ABOVE_ONE
    function = np.sqrt


@math.op("tan")
class Tan(UnaryFunction):
    """The tangent."""

    function = np.tan


@math.op("tanh")
class Tanh(UnaryFunction):
    """The hyperbolic tangent."""

    function = np.tanh


@math.op("trunc")
class Trunc(UnaryFunction):
    """Rounds toward zero to a whole number."""

    example = _FRACTIONS
    function = np.trunc


@math.op("isfinite")
class IsFinite(Classification):
    """Whether a float is neither infinite nor NaN."""

    function = np.isfinite


@math.op("isinf")
class IsInf(Classification):
    """Whether a float is infinite."""

    function = np.isinf


@math.op("isnan")
class IsNaN(Classification):
    """Whether a float is NaN."""

    function = np.isnan


@math.op("isnormal")
class IsNormal(Classification):
    """Whether a float is finite, and neither zero nor subnormal."""

    @staticmethod
    def function(x: Array) -> Array:
        return np.isfinite(x) & (np.abs(x) >= float_info(x).smallest_normal)


@math.op("atan2")
class Atan2(BinaryFunction):
    """The angle of the point whose y is the first operand and whose x is the second."""

    function = np.arctan2


@math.op("copysign")
class CopySign(BinaryFunction):
    """The magnitude of the first operand with the sign of the second."""

    function = np.copysign


@math.op("powf")
class PowF(BinaryFunction):
    """A float to the power of a float."""

    function = np.power
