"""Intrinsics on floats. Most are functions of C's math library."""

from mlirlab.dialects import arith, math
from mlirlab.dialects.families.elementwise import FLOATS, Binary, Unary
from mlirlab.dialects.llvm.dialect import FastMath, intrinsic_example, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.twins import Twinned
from mlirlab.ir import (
    COMMUTATIVE,
)

_POSITIVE = intrinsic_example("2xf32", x="1.5, 8.0")
_FRACTIONS = intrinsic_example("4xf32", x="-1.5, 0.75, 2.5, 3.25")
_WITH_NAN = intrinsic_example("3xf32", a="7.5, -1.0, 0x7FC00000", b="-2.0, 4.0, 3.0")


class OfFloat(Unary):
    syntax = intrinsic_syntax("operand")
    example = intrinsic_example("2xf32", x="0.5, -0.75")
    elements = FLOATS
    fastmathFlags: FastMath = "none"


class UnaryIntrinsic(Twinned, OfFloat):
    pass


class OfTwoFloats(Binary):
    syntax = intrinsic_syntax("lhs", "rhs")
    example = intrinsic_example("2xf32", x="0.5, 3.0", y="-2.0, 1.5")
    elements = FLOATS
    fastmathFlags: FastMath = "none"


class BinaryIntrinsic(Twinned, OfTwoFloats):
    pass


@llvm.op("intr.fabs")
class FAbs(UnaryIntrinsic):
    """The magnitude of a float."""

    twin = math.AbsF


@llvm.op("intr.sqrt")
class Sqrt(UnaryIntrinsic):
    """The square root."""

    example = _POSITIVE
    twin = math.Sqrt


@llvm.op("intr.exp")
class Exp(UnaryIntrinsic):
    """e to the power x."""

    twin = math.Exp


@llvm.op("intr.exp2")
class Exp2(UnaryIntrinsic):
    """2 to the power x."""

    twin = math.Exp2


@llvm.op("intr.log")
class Log(UnaryIntrinsic):
    """The natural logarithm."""

    example = _POSITIVE
    twin = math.Log


@llvm.op("intr.log2")
class Log2(UnaryIntrinsic):
    """The logarithm to base 2."""

    example = _POSITIVE
    twin = math.Log2


@llvm.op("intr.log10")
class Log10(UnaryIntrinsic):
    """The logarithm to base 10."""

    example = _POSITIVE
    twin = math.Log10


@llvm.op("intr.sin")
class Sin(UnaryIntrinsic):
    """The sine."""

    twin = math.Sin


@llvm.op("intr.cos")
class Cos(UnaryIntrinsic):
    """The cosine."""

    twin = math.Cos


@llvm.op("intr.tan")
class Tan(UnaryIntrinsic):
    """The tangent."""

    twin = math.Tan


@llvm.op("intr.asin")
class ASin(UnaryIntrinsic):
    """The inverse sine."""

    twin = math.Asin


@llvm.op("intr.acos")
class ACos(UnaryIntrinsic):
    """The inverse cosine."""

    twin = math.Acos


@llvm.op("intr.atan")
class ATan(UnaryIntrinsic):
    """The inverse tangent."""

    twin = math.Atan


@llvm.op("intr.sinh")
class Sinh(UnaryIntrinsic):
    """The hyperbolic sine."""

    twin = math.Sinh


@llvm.op("intr.cosh")
class Cosh(UnaryIntrinsic):
    """The hyperbolic cosine."""

    twin = math.Cosh


@llvm.op("intr.tanh")
class Tanh(UnaryIntrinsic):
    """The hyperbolic tangent."""

    twin = math.Tanh


@llvm.op("intr.ceil")
class FCeil(UnaryIntrinsic):
    """Rounds up to a whole number."""

    example = _FRACTIONS
    twin = math.Ceil


@llvm.op("intr.floor")
class FFloor(UnaryIntrinsic):
    """Rounds down to a whole number."""

    example = _FRACTIONS
    twin = math.Floor


@llvm.op("intr.trunc")
class FTrunc(UnaryIntrinsic):
    """Rounds toward zero to a whole number."""

    example = _FRACTIONS
    twin = math.Trunc


@llvm.op("intr.round")
class Round(UnaryIntrinsic):
    """Rounds to the nearest whole number, with ties away from zero."""

    example = _FRACTIONS
    twin = math.Round


@llvm.op("intr.roundeven")
class RoundEven(UnaryIntrinsic):
    """Rounds to the nearest whole number, with ties to the even one."""

    example = _FRACTIONS
    twin = math.RoundEven


@llvm.op("intr.rint")
class Rint(UnaryIntrinsic):
    """Rounds to a whole number in the current mode, which here is always to nearest even."""

    example = _FRACTIONS
    twin = math.RoundEven


@llvm.op("intr.nearbyint")
class Nearbyint(UnaryIntrinsic):
    """As `llvm.intr.rint`, but it never raises the inexact flag."""

    example = _FRACTIONS
    twin = math.RoundEven


@llvm.op("intr.pow")
class Pow(BinaryIntrinsic):
    """A float to the power of a float."""

    twin = math.PowF


@llvm.op("intr.atan2")
class ATan2(BinaryIntrinsic):
    """The angle of the point whose y is the first operand and whose x is the second."""

    twin = math.Atan2


@llvm.op("intr.copysign")
class CopySign(BinaryIntrinsic):
    """The magnitude of the first operand with the sign of the second."""

    twin = math.CopySign


@llvm.op("intr.maximum", COMMUTATIVE)
class Maximum(BinaryIntrinsic):
    """The greater float; NaN if either is."""

    example = _WITH_NAN
    twin = arith.MaximumF


@llvm.op("intr.minimum", COMMUTATIVE)
class Minimum(BinaryIntrinsic):
    """The lesser float; NaN if either is."""

    example = _WITH_NAN
    twin = arith.MinimumF


@llvm.op("intr.maxnum", COMMUTATIVE)
class MaxNum(BinaryIntrinsic):
    """The greater float; if one is NaN, the other."""

    example = _WITH_NAN
    twin = arith.MaxNumF


@llvm.op("intr.minnum", COMMUTATIVE)
class MinNum(BinaryIntrinsic):
    """The lesser float; if one is NaN, the other."""

    example = _WITH_NAN
    twin = arith.MinNumF
