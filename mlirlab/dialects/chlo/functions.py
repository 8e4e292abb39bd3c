"""Special functions. They run on SciPy and NumPy in f64; `chlo-legalize-to-stablehlo` spells them as arithmetic."""

from typing import Any

import numpy as np

from mlirlab.dialects import stablehlo
from mlirlab.dialects.chlo.dialect import chlo
from mlirlab.dialects.families.formulas import special
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, INTEGER
from mlirlab.dialects.stablehlo.elementwise import Binary, ByType, SameType, Unary, inexact
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import Evaluator, IntegerType, i1
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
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

    def print(self, printer: Printer, op: Any) -> None:
        printer.write(f"{printer.types(op.operands)} -> {op.result.type}")


class UnaryFunction(Unary):
    syntax = "$operand attr-dict : ArrowTypes($operand)"
    other_syntax = ("($operand) attr-dict : ArrowTypes($operand)",)


class BinaryFunction(Binary):
    syntax = "$lhs, $rhs attr-dict : ArrowTypes($lhs, $rhs)"
    other_syntax = ("($lhs, $rhs) attr-dict : ArrowTypes($lhs, $rhs)",)


_ALSO_IN_MHLO = ("acos", "acosh", "asin", "asinh", "atanh", "cosh", "sinh", "erf", "mulhi")


def _op(family: Any, name: str, doc: str, functions: dict[str, Any], **more: Any) -> Any:
    operands, type = (["%y", "%x"], "tensor<3xf32>") if FLOAT in functions else (["%i", "%j"], "tensor<3xi32>")
    operands = operands if family is BinaryFunction else operands[1:]
    result = "tensor<3xi1>" if "returns" in more else type
    example = with_samples(f"%r = chlo.{name} {', '.join(operands)} : {', '.join([type] * len(operands))} -> {result}")
    spellings = [f"mhlo.{name}"] if name in _ALSO_IN_MHLO else []
    return chlo.member(family, name, doc, 0, spellings, functions=functions, example=example, **more)


def _digamma(x: Any) -> Any:
    return np.where(x == 0, np.nan, special("digamma")(x))


def _polygamma(n: Any, x: Any) -> Any:
    higher = np.where(n % 2, 1, -1) * special("gamma")(n + 1) * special("zeta")(n + 1, x)
    return np.where((n < 0) | (n != np.floor(n)), np.nan, np.where(n == 0, _digamma(x), higher))


def _high_product(element: IntegerType) -> Evaluator:
    widen = numerics.wrap(IntegerType(2 * element.width, "u" if is_unsigned(element) else ""))
    narrow = numerics.wrap(element)
    return lambda lhs, rhs: narrow(widen(lhs) * widen(rhs) >> element.width)


def _test(name: str, doc: str, function: Evaluator) -> Any:
    return _op(UnaryFunction, name, doc, {FLOAT: function}, returns=lambda _: i1)


Acos = _op(UnaryFunction, "acos", "The inverse cosine.", inexact(np.arccos))
Acosh = _op(UnaryFunction, "acosh", "The inverse hyperbolic cosine.", inexact(np.arccosh))
Asin = _op(UnaryFunction, "asin", "The inverse sine.", inexact(np.arcsin))
Asinh = _op(UnaryFunction, "asinh", "The inverse hyperbolic sine.", inexact(np.arcsinh))
Atan = _op(UnaryFunction, "atan", "The inverse tangent.", inexact(np.arctan))
Atanh = _op(UnaryFunction, "atanh", "The inverse hyperbolic tangent.", inexact(np.arctanh))
Cosh = _op(UnaryFunction, "cosh", "The hyperbolic cosine.", inexact(np.cosh))
Sinh = _op(UnaryFunction, "sinh", "The hyperbolic sine.", inexact(np.sinh))
Tan = _op(UnaryFunction, "tan", "The tangent.", inexact(np.tan))
Conj = _op(UnaryFunction, "conj", "The complex conjugate.", inexact(np.conj))
Square = _op(UnaryFunction, "square", "Multiplies by itself.", stablehlo.Square.functions)
Erf = _op(UnaryFunction, "erf", "The error function.", {FLOAT: special("erf")})
Erfc = _op(UnaryFunction, "erfc", "1 - erf(x), accurate for large x.", {FLOAT: special("erfc")})
ErfInv = _op(UnaryFunction, "erf_inv", "The inverse of erf.", {FLOAT: special("erfinv")})
Lgamma = _op(
    UnaryFunction, "lgamma", "log |gamma(x)|.", {FLOAT: lambda x: np.where(np.isinf(x), np.inf, special("gammaln")(x))}
)
Digamma = _op(UnaryFunction, "digamma", "The derivative of lgamma.", {FLOAT: _digamma})
BesselI1e = _op(UnaryFunction, "bessel_i1e", "The Bessel function I1(x), times exp(-|x|).", {FLOAT: special("i1e")})
IsInf = _test("is_inf", "True for either infinity.", np.isinf)
IsNegInf = _test("is_neg_inf", "True for minus infinity.", np.isneginf)
IsPosInf = _test("is_pos_inf", "True for plus infinity.", np.isposinf)
Polygamma = _op(BinaryFunction, "polygamma", "The n-th derivative of digamma, at x.", {FLOAT: _polygamma})
Zeta = _op(BinaryFunction, "zeta", "Hurwitz's zeta function: the sum of (q + k) ** -x.", {FLOAT: special("zeta")})
NextAfter = _op(
    BinaryFunction, "next_after", "The next float toward the second operand.", {FLOAT: np.nextafter}, is_exact=True
)
MulHi = _op(BinaryFunction, "mulhi", "The high half of the product of integers.", {INTEGER: ByType(_high_product)})
