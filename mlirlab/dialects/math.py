"""The math dialect: what a C library offers, on scalars, vectors and tensors."""

from collections.abc import Callable
from typing import Any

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
    Dialect,
    Evaluator,
    Operand,
    Result,
    Type,
    element_of,
    i1,
    like,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import cast, integer_kernel, select, signed, unsigned, widened

math = Dialect("math", constant="arith.constant")
_HALF = "%x = arith.constant 0.5 : f32"


class FloatFunction(Elementwise):
    def hint(self, element: Type) -> str:
        return "convert an integer with arith.sitofp first"

    def evaluator(self) -> Evaluator:
        return widened(type(self).function, self.element)


class UnaryFunction(FloatFunction, FloatUnary):
    pass


class BinaryFunction(FloatFunction, FloatBinary):
    pass


class Classification(FloatUnary):
    def infer(self) -> Type:
        return like(self.operand.type, i1)


def _unary(name: str, doc: str, function: Callable[..., Any], family: Any = UnaryFunction, **more: Any) -> Any:
    return math.member(family, name, doc, function=function, example=f"{_HALF}\n%y = math.{name} %x : f32", **more)


def _binary(name: str, doc: str, function: Callable[..., Any]) -> type[BinaryFunction]:
    example = f"{_HALF}\n%y = arith.constant -2.0 : f32\n%z = math.{name} %x, %y : f32"
    return math.member(BinaryFunction, name, doc, function=function, example=example)


def _is_normal(x: Any) -> Any:
    return np.isfinite(x) & (np.abs(x) >= float_info(x).smallest_normal)


AbsF = _unary("absf", "The magnitude of a float.", np.abs, spellings=["math.abs"])
Acos = _unary("acos", "The inverse cosine.", np.arccos)
Acosh = _unary("acosh", "The inverse hyperbolic cosine.", np.arccosh)
Asin = _unary("asin", "The inverse sine.", np.arcsin)
Asinh = _unary("asinh", "The inverse hyperbolic sine.", np.arcsinh)
Atan = _unary("atan", "The inverse tangent.", np.arctan)
Atanh = _unary("atanh", "The inverse hyperbolic tangent.", np.arctanh)
Cbrt = _unary("cbrt", "The cube root.", np.cbrt)
Ceil = _unary("ceil", "Rounds up to a whole number.", np.ceil)
Cos = _unary("cos", "The cosine.", np.cos)
Cosh = _unary("cosh", "The hyperbolic cosine.", np.cosh)
Erf = _unary("erf", "The error function.", special("erf"))
Erfc = _unary("erfc", "1 - erf(x), accurate for large x too.", special("erfc"))
Exp = _unary("exp", "e to the power x.", np.exp)
Exp2 = _unary("exp2", "2 to the power x.", np.exp2)
ExpM1 = _unary("expm1", "exp(x) - 1, accurate near zero too.", np.expm1)
Floor = _unary("floor", "Rounds down to a whole number.", np.floor)
Log = _unary("log", "The natural logarithm.", np.log)
Log10 = _unary("log10", "The logarithm to base 10.", np.log10)
Log1p = _unary("log1p", "log(1 + x), accurate near zero too.", np.log1p)
Log2 = _unary("log2", "The logarithm to base 2.", np.log2)
Round = _unary("round", "Rounds to the nearest whole number, with ties away from zero.", round_half_away)
RoundEven = _unary("roundeven", "Rounds to the nearest whole number, with ties to the even one.", np.rint)
Rsqrt = _unary("rsqrt", "1 / sqrt(x).", lambda x: 1 / np.sqrt(x))
Sin = _unary("sin", "The sine.", np.sin)
Sinh = _unary("sinh", "The hyperbolic sine.", np.sinh)
Sqrt = _unary("sqrt", "The square root.", np.sqrt)
Tan = _unary("tan", "The tangent.", np.tan)
Tanh = _unary("tanh", "The hyperbolic tangent.", np.tanh)
Trunc = _unary("trunc", "Rounds toward zero to a whole number.", np.trunc)

IsFinite = _unary("isfinite", "Whether a float is neither infinite nor NaN.", np.isfinite, Classification)
IsInf = _unary("isinf", "Whether a float is infinite.", np.isinf, Classification)
IsNaN = _unary("isnan", "Whether a float is NaN.", np.isnan, Classification)
IsNormal = _unary("isnormal", "Whether a float is finite, and neither zero nor subnormal.", _is_normal, Classification)

Atan2 = _binary("atan2", "The angle of the point whose y is the first operand and whose x is the second.", np.arctan2)
CopySign = _binary("copysign", "The magnitude of the first operand with the sign of the second.", np.copysign)
PowF = _binary("powf", "A float to the power of a float.", np.power)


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
    example = f"{_HALF}\n%y = math.fma %x, %x, %x : f32"
    function = staticmethod(fused_multiply_add)
    formula = "{} * {} + {}"


@math.op("clampf")
class ClampF(FloatTernary):
    """The nearest float in a range."""

    syntax = f"$a to [$b, $c] {FASTMATH} attr-dict : type($a, $b, $c)"
    example = f"{_HALF}\n%one = arith.constant 1.0 : f32\n%y = math.clampf %one to [%x, %x] : f32"
    function = staticmethod(lambda value, low, high: numerics.maximum(numerics.minimum(value, high), low))


@math.op("sincos")
class Sincos(Elementwise):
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
        read, element = signed(element_of(self.rhs.type)), self.element
        return lambda x, n: numerics.to_float(np.power(cast(x, np.float64), cast(read(n), np.float64)), element)


@math.op("ipowi", USES_RUN | MAY_FAIL)
class IPowI(Binary):
    """An integer to the power of a signed integer. A negative power is a division, so it mostly gives 0."""

    example = "%x = arith.constant 3 : i32\n%y = math.ipowi %x, %x : i32"
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        read, store = signed(self.element), numerics.wrap(self.element)
        modulus = 1 << self.element.width
        raise_to = np.power if self.element.width <= 64 else np.frompyfunc(lambda x, n: pow(x, n, modulus), 2, 1)

        def power(run: Any, lhs: Any, rhs: Any) -> Any:
            base, exponent = read(lhs), read(rhs)
            divides = np.less(exponent, 0)
            whole = raise_to(base, select(divides, exponent & 1, exponent))
            result = store(select(divides & np.not_equal(abs(base), 1), whole * 0, whole))
            return run.poison(self, result, divides & np.equal(base, 0), lambda pick: "it raises 0 to a negative power")

        return power


@math.op("absi")
class AbsI(Unary):
    """The magnitude of a signed integer. The most negative one stays as it is."""

    example = "%x = arith.constant -5 : i32\n%y = math.absi %x : i32"
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        return integer_kernel(abs, self.element)


class BitCount(Unary):
    """`function` takes the unsigned value and the width, and returns a number with a bit set for each that counts."""

    traits = Unary.traits | DEPENDS_ON_WIDTH
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        width, marked = self.element.width, type(self).function
        every_bit = (1 << width) - 1
        return integer_kernel(lambda x: np.bitwise_count(marked(x, width) & every_bit), self.element, unsigned)


def _bit_count(name: str, doc: str, function: Callable[[Any, int], Any]) -> type[BitCount]:
    example = f"%x = arith.constant 12 : i8\n%y = math.{name} %x : i8"
    return math.member(BitCount, name, doc, function=function, example=example)


CountLeadingZeros = _bit_count("ctlz", "How many zero bits stand above the highest one.", leading_zero_bits)
CountTrailingZeros = _bit_count("cttz", "How many zero bits stand below the lowest one.", lambda x, _: ~x & (x - 1))
CtPop = _bit_count("ctpop", "How many bits are set.", lambda x, _: x)
