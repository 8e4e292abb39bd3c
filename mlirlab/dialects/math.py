"""The math dialect: what a C library offers, on scalars, vectors and tensors."""

import numpy as np

from mlirlab.dialects.families.elementwise import (
    FASTMATH,
    FLOATS,
    INTEGERS,
    ROUNDING,
    Binary,
    Elementwise,
    FastMath,
    FloatBinary,
    FloatUnary,
    Like,
    RoundsToNearest,
    Unary,
)
from mlirlab.dialects.families.formulas import (
    float_info,
    fused_multiply_add,
    leading_zero_bits,
    round_half_away,
    special,
)
from mlirlab.ir import (
    DEPENDS_ON_WIDTH,
    MAY_FAIL,
    USES_RUN,
    Array,
    Dialect,
    Evaluator,
    Operand,
    Result,
    Type,
    i1,
    like,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import cast, integer_kernel, select, signed, unsigned, widened
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run

math = Dialect("math", constant="arith.constant")


def _applied_to(numbers: str, element: str = "f32") -> str:
    """The example of a unary op."""
    type = f"vector<{len(numbers.split(','))}x{element}>"
    return f"%x = arith.constant dense<[{numbers}]> : {type}\n%y = $OP %x : {type}"


_HALF = "%x = arith.constant 0.5 : f32"
_ABOVE_ONE = _applied_to("1.5, 8.0")
_FRACTIONS = _applied_to("-1.5, 0.75, 2.5")


class FloatFunction(Elementwise):
    def hint(self, element: Type) -> str:
        return "convert an integer with arith.sitofp first"

    def evaluator(self) -> Evaluator:
        return widened(type(self).function, self.element)


class UnaryFunction(FloatFunction, FloatUnary):
    example = _applied_to("0.5, -0.75")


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


@math.op("ipowi", USES_RUN | MAY_FAIL)
class IPowI(Binary):
    """An integer to the power of a signed integer. A negative power is a division, so it mostly gives 0."""

    example = "%x = arith.constant -3 : i32\n%n = arith.constant 5 : i32\n%y = math.ipowi %x, %n : i32"
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        read, store = signed(self.element), numerics.wrap(self.element)
        modulus = 1 << self.element.width
        raise_to = np.power if self.element.width <= 64 else np.frompyfunc(lambda x, n: pow(x, n, modulus), 2, 1)

        def power(run: Run, lhs: Array, rhs: Array) -> Array | Poisoned:
            base, exponent = read(lhs), read(rhs)
            divides = np.less(exponent, 0)
            whole = raise_to(base, select(divides, exponent & 1, exponent))
            result = store(select(divides & np.not_equal(abs(base), 1), whole * 0, whole))
            return run.poison(self, result, divides & np.equal(base, 0), lambda pick: "it raises 0 to a negative power")

        return power


@math.op("absi")
class AbsI(Unary):
    """The magnitude of a signed integer. The most negative one stays as it is."""

    example = _applied_to("-5, 3, -128", "i8")
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        return integer_kernel(abs, self.element)


class BitCount(Unary):
    """`function` takes the unsigned value and the width, and returns a number with a bit set for each that counts."""

    traits = Unary.traits | DEPENDS_ON_WIDTH
    example = _applied_to("12, 0, -3", "i8")
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        width, marked = self.element.width, type(self).function
        every_bit = (1 << width) - 1
        return integer_kernel(lambda x: np.bitwise_count(marked(x, width) & every_bit), self.element, unsigned)


@math.op("ctlz")
class CountLeadingZeros(BitCount):
    """How many zero bits stand above the highest one."""

    function = leading_zero_bits


@math.op("cttz")
class CountTrailingZeros(BitCount):
    """How many zero bits stand below the lowest one."""

    @staticmethod
    def function(x: Array, width: int) -> Array:
        return ~x & (x - 1)


@math.op("ctpop")
class CtPop(BitCount):
    """How many bits are set."""

    @staticmethod
    def function(x: Array, width: int) -> Array:
        return x
