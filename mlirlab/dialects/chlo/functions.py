"""Special functions. They run on SciPy and NumPy in f64; `chlo-legalize-to-stablehlo` spells them as arithmetic."""

import numpy as np

from mlirlab.dialects import stablehlo
from mlirlab.dialects.chlo.dialect import chlo
from mlirlab.dialects.families.formulas import special
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, INTEGER
from mlirlab.dialects.stablehlo.elementwise import Binary, Predicate, SameType, Unary, inexact
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import Array, IntegerType, Op
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.syntax import OpState, Parser, Printer


class ArrowTypes(SameType):
    """`a, b -> c`. The ops that mhlo has too may also be written in its way."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token == "(":
            return super().parse(parser, state)
        types = parser.types()
        state.types = [parser.type()] if parser.accept("->") else types[:1]
        operands = [state.fields[name] for name in self.names]
        parser.check_types(operands, types * len(operands) if len(types) == 1 else types)

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(f"{printer.types(op.operands)} -> {op.result.type}")


class UnaryFunction(Unary):
    syntax = "$operand attr-dict : ArrowTypes($operand)"
    other_syntax = ("($operand) attr-dict : ArrowTypes($operand)",)
    example = with_samples("%r = $OP %x : tensor<3xf32> -> tensor<3xf32>")


class BinaryFunction(Binary):
    syntax = "$lhs, $rhs attr-dict : ArrowTypes($lhs, $rhs)"
    other_syntax = ("($lhs, $rhs) attr-dict : ArrowTypes($lhs, $rhs)",)
    example = with_samples("%r = $OP %y, %x : tensor<3xf32>, tensor<3xf32> -> tensor<3xf32>")


class Classification(UnaryFunction, Predicate):
    example = with_samples("%r = $OP %extremes : tensor<3xf32> -> tensor<3xi1>")


def _lgamma(x: Array) -> Array:
    return np.where(np.isinf(x), np.inf, special("gammaln")(x))


def _digamma(x: Array) -> Array:
    return np.where(x == 0, np.nan, special("digamma")(x))


def _polygamma(n: Array, x: Array) -> Array:
    higher = np.where(n % 2, 1, -1) * special("gamma")(n + 1) * special("zeta")(n + 1, x)
    return np.where((n < 0) | (n != np.floor(n)), np.nan, np.where(n == 0, _digamma(x), higher))


@chlo.op("acos", spellings=["mhlo.acos"])
class Acos(UnaryFunction):
    """The inverse cosine."""

    functions = inexact(np.arccos)


@chlo.op("acosh", spellings=["mhlo.acosh"])
class Acosh(UnaryFunction):
    """The inverse hyperbolic cosine."""

    example = with_samples("%r = chlo.acosh %y : tensor<3xf32> -> tensor<3xf32>")
    functions = inexact(np.arccosh)


@chlo.op("asin", spellings=["mhlo.asin"])
class Asin(UnaryFunction):
    """The inverse sine."""

    functions = inexact(np.arcsin)


@chlo.op("asinh", spellings=["mhlo.asinh"])
class Asinh(UnaryFunction):
    """The inverse hyperbolic sine."""

    functions = inexact(np.arcsinh)


@chlo.op("atan")
class Atan(UnaryFunction):
    """The inverse tangent."""

    functions = inexact(np.arctan)


@chlo.op("atanh", spellings=["mhlo.atanh"])
class Atanh(UnaryFunction):
    """The inverse hyperbolic tangent."""

    functions = inexact(np.arctanh)


@chlo.op("cosh", spellings=["mhlo.cosh"])
class Cosh(UnaryFunction):
    """The hyperbolic cosine."""

    functions = inexact(np.cosh)


@chlo.op("sinh", spellings=["mhlo.sinh"])
class Sinh(UnaryFunction):
    """The hyperbolic sine."""

    functions = inexact(np.sinh)


@chlo.op("tan")
class Tan(UnaryFunction):
    """The tangent."""

    functions = inexact(np.tan)


@chlo.op("conj")
class Conj(UnaryFunction):
    """The complex conjugate."""

    example = with_samples("%r = chlo.conj %z : tensor<2xcomplex<f32>> -> tensor<2xcomplex<f32>>")
    functions = inexact(np.conj)


@chlo.op("square")
class Square(UnaryFunction):
    """Multiplies by itself."""

    functions = stablehlo.Square.functions


@chlo.op("erf", spellings=["mhlo.erf"])
class Erf(UnaryFunction):
    """The error function."""

    functions = {FLOAT: special("erf")}


@chlo.op("erfc")
class Erfc(UnaryFunction):
    """1 - erf(x), accurate for large x."""

    functions = {FLOAT: special("erfc")}


@chlo.op("erf_inv")
class ErfInv(UnaryFunction):
    """The inverse of erf."""

    functions = {FLOAT: special("erfinv")}


@chlo.op("lgamma")
class Lgamma(UnaryFunction):
    """log |gamma(x)|."""

    functions = {FLOAT: _lgamma}


@chlo.op("digamma")
class Digamma(UnaryFunction):
    """The derivative of lgamma."""

    functions = {FLOAT: _digamma}


@chlo.op("bessel_i1e")
class BesselI1e(UnaryFunction):
    """The Bessel function I1(x), times exp(-|x|)."""

    functions = {FLOAT: special("i1e")}


@chlo.op("is_inf")
class IsInf(Classification):
    """True for either infinity."""

    functions = {FLOAT: np.isinf}


@chlo.op("is_neg_inf")
class IsNegInf(Classification):
    """True for minus infinity."""

    functions = {FLOAT: np.isneginf}


@chlo.op("is_pos_inf")
class IsPosInf(Classification):
    """True for plus infinity."""

    functions = {FLOAT: np.isposinf}


@chlo.op("polygamma")
class Polygamma(BinaryFunction):
    """The n-th derivative of digamma, at x."""

    functions = {FLOAT: _polygamma}


@chlo.op("zeta")
class Zeta(BinaryFunction):
    """Hurwitz's zeta function: the sum of (q + k) ** -x."""

    functions = {FLOAT: special("zeta")}


@chlo.op("next_after")
class NextAfter(BinaryFunction):
    """The next float toward the second operand."""

    functions = {FLOAT: np.nextafter}
    is_exact = True


@chlo.op("mulhi", spellings=["mhlo.mulhi"])
class MulHi(BinaryFunction):
    """The high half of the product of integers."""

    example = with_samples("""
        %large = stablehlo.constant dense<[1073741824, 5, 2000000000]> : tensor<3xi32>
        %r = chlo.mulhi %i, %large : tensor<3xi32>, tensor<3xi32> -> tensor<3xi32>
    """)

    def verify(self) -> None:
        super().verify()
        self.require_kinds([INTEGER])

    def evaluator(self) -> ArrayFunction:
        width, narrow = self.element.width, numerics.wrap(self.element)
        widen = numerics.wrap(IntegerType(2 * width, "u" if is_unsigned(self.element) else ""))
        return lambda lhs, rhs: narrow((widen(lhs) * widen(rhs)) >> width)
