"""The elementwise ops that a library of mathematics would have. Floats compute in f64 and are rounded once."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families import formulas
from mlirlab.dialects.stablehlo import arithmetic
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, part_of
from mlirlab.dialects.stablehlo.dialect import stablehlo
from mlirlab.dialects.stablehlo.elementwise import Binary, Elementwise, Predicate, Unary, inexact, numbers
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    ComplexType,
    Operand,
    TensorType,
    Type,
    f32,
    f64,
)

_ON_POSITIVES = with_samples("%r = $OP %x : tensor<3xf32>")
_ON_COMPLEX = with_samples("%r = $OP %z : (tensor<2xcomplex<f32>>) -> tensor<2xf32>")


class ToReal(Unary):
    """Gives real numbers, also from complex ones."""

    def result_elements(self) -> Sequence[Type]:
        return [part_of(self.operand.type.element)]


@stablehlo.op("abs")
class Abs(ToReal):
    """The magnitude."""

    functions = numbers(abs)


@stablehlo.op("real")
class Real(ToReal):
    """The real part."""

    example = _ON_COMPLEX
    functions = inexact(np.real)


@stablehlo.op("imag")
class Imag(ToReal):
    """The imaginary part."""

    example = _ON_COMPLEX
    functions = inexact(np.imag)


@stablehlo.op("sign")
class Sign(Unary):
    """Divides by the magnitude; 0 stays."""

    functions = numbers(np.sign, float=arithmetic.float_sign)


@stablehlo.op("ceil")
class Ceil(Unary):
    """Rounds up."""

    functions = {FLOAT: np.ceil}


@stablehlo.op("floor")
class Floor(Unary):
    """Rounds down."""

    functions = {FLOAT: np.floor}


@stablehlo.op("round_nearest_afz")
class Round(Unary):
    """Rounds; ties go away from zero."""

    functions = {FLOAT: formulas.round_half_away}


@stablehlo.op("round_nearest_even")
class RoundNearestEven(Unary):
    """Rounds; ties go to the even neighbour."""

    functions = {FLOAT: np.rint}


@stablehlo.op("square")
class Square(Unary):
    """Multiplies by itself."""

    example = _ON_POSITIVES
    functions = numbers(np.square, complex=arithmetic.complex_square)


@stablehlo.op("sqrt")
class Sqrt(Unary):
    """The square root."""

    example = _ON_POSITIVES
    functions = inexact(np.sqrt)


@stablehlo.op("rsqrt")
class Rsqrt(Unary):
    """One over the square root."""

    example = _ON_POSITIVES
    functions = inexact(lambda x: 1 / np.sqrt(x))


@stablehlo.op("cbrt")
class Cbrt(Unary):
    """The cube root."""

    functions = inexact(np.cbrt, complex=lambda x: x ** (1 / 3))


@stablehlo.op("exponential")
class Exp(Unary):
    """e to the power of x."""

    functions = inexact(np.exp)


@stablehlo.op("exponential_minus_one")
class Expm1(Unary):
    """exp(x) - 1, accurate near zero."""

    functions = inexact(np.expm1)


@stablehlo.op("log")
class Log(Unary):
    """The natural logarithm."""

    example = _ON_POSITIVES
    functions = inexact(np.log)


@stablehlo.op("log_plus_one")
class Log1p(Unary):
    """log(1 + x), accurate near zero."""

    example = _ON_POSITIVES
    functions = inexact(np.log1p, complex=formulas.complex_log1p)


@stablehlo.op("logistic")
class Logistic(Unary):
    """1 / (1 + exp(-x))."""

    functions = inexact(arithmetic.logistic)


@stablehlo.op("sine")
class Sine(Unary):
    """The sine."""

    functions = inexact(np.sin)


@stablehlo.op("cosine")
class Cosine(Unary):
    """The cosine."""

    functions = inexact(np.cos)


@stablehlo.op("tan")
class Tan(Unary):
    """The tangent."""

    functions = inexact(np.tan)


@stablehlo.op("tanh")
class Tanh(Unary):
    """The hyperbolic tangent."""

    functions = inexact(np.tanh)


@stablehlo.op("atan2")
class Atan2(Binary):
    """The angle of the point (rhs, lhs)."""

    functions = {FLOAT: np.arctan2, COMPLEX: formulas.complex_atan2}


@stablehlo.op("is_finite")
class IsFinite(Unary, Predicate):
    """True unless it is infinite or NaN."""

    example = with_samples("%r = stablehlo.is_finite %extremes : (tensor<3xf32>) -> tensor<3xi1>")
    functions = {FLOAT: np.isfinite}


@stablehlo.op("fma")
class Fma(Elementwise):
    """`a * b + c`, without rounding the product."""

    syntax = "$a, $b, $c attr-dict : SameType($a, $b, $c)"
    example = with_samples("%r = stablehlo.fma %x, %y, %x : tensor<3xf32>")
    functions = {FLOAT: formulas.fused_multiply_add}
    a: Operand[TensorType]
    b: Operand[TensorType]
    c: Operand[TensorType]


@stablehlo.op("complex")
class Complex(Binary):
    """Makes complex numbers from real and imaginary parts."""

    syntax = "$lhs, $rhs attr-dict : ComplexTypes($lhs, $rhs)"
    example = with_samples("%r = stablehlo.complex %x, %y : tensor<3xcomplex<f32>>")
    functions = {FLOAT: formulas.make_complex}
    is_exact = True

    def result_elements(self) -> Sequence[Type]:
        return [ComplexType(self.element)]

    def verify(self) -> None:
        super().verify()
        self.require(self.element in (f32, f64), f"expected parts of f32 or f64, found {self.element}")
