"""The complex dialect: arithmetic on complex scalars."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirlab.dialects.families.elementwise import FASTMATH, Binary, Elementwise, FastMath, FloatBinary, FloatUnary
from mlirlab.dialects.families.formulas import complex_atan2, complex_log1p, make_complex
from mlirlab.ir import (
    COMMUTATIVE,
    CONSTANT,
    PURE,
    AnyAttr,
    ComplexType,
    Dialect,
    Evaluator,
    FloatType,
    IntegerType,
    Monoid,
    Op,
    Operand,
    Result,
    ScalarType,
    Type,
    i1,
)
from mlirlab.ir.attributes import attribute_data, attribute_type
from mlirlab.runtime.numerics import cast, select, signed

dialect = Dialect("complex")
_Z = "%z = complex.constant [3.0 : f32, 4.0 : f32] : complex<f32>"


class ComplexUnary(FloatUnary):
    elements = (ComplexType,)
    operand: Operand[ComplexType]


class ToFloat(ComplexUnary):
    def infer(self) -> Type:
        return self.operand.type.part


class ComplexBinary(FloatBinary):
    elements = (ComplexType,)
    lhs: Operand[ComplexType]
    rhs: Operand[ComplexType]


class Comparison(Binary):
    elements = (ComplexType,)
    lhs: Operand[ComplexType]
    rhs: Operand[ComplexType]

    def infer(self) -> Type:
        return i1


def _op(family: Any, name: str, doc: str, function: Callable[..., Any], **more: Any) -> Any:
    example = f"{_Z}\n%w = complex.{name} {'%z, %z' if issubclass(family, Binary) else '%z'} : complex<f32>"
    traits = COMMUTATIVE if "monoid" in more else 0
    return dialect.member(family, name, doc, traits, function=function, example=example, **more)


def _monoid(kind: str, neutral: complex) -> Monoid:
    return Monoid(kind, lambda type: type.dtype.type(neutral), rounds=True)


def _sign(z: Any) -> Any:
    return select(z == 0, z, make_complex(z.real / np.abs(z), z.imag / np.abs(z)))


def _log1p(z: Any) -> Any:
    return cast(complex_log1p(cast(z, np.complex128)), z.dtype)[()]


Abs = _op(ToFloat, "abs", "The distance from zero.", np.abs)
Angle = _op(ToFloat, "angle", "The angle from the positive real axis.", lambda z: np.arctan2(z.imag, z.real))
Re = _op(ToFloat, "re", "The real part.", np.real)
Im = _op(ToFloat, "im", "The imaginary part.", np.imag)
Conj = _op(ComplexUnary, "conj", "Negates the imaginary part.", np.conj)
Cos = _op(ComplexUnary, "cos", "The cosine.", np.cos)
Exp = _op(ComplexUnary, "exp", "e to the power z.", np.exp)
Expm1 = _op(ComplexUnary, "expm1", "exp(z) - 1.", np.expm1)
Log = _op(ComplexUnary, "log", "The natural logarithm.", np.log)
Log1p = _op(ComplexUnary, "log1p", "log(1 + z).", _log1p)
Neg = _op(ComplexUnary, "neg", "Negates both parts.", operator.neg, formula="-{}")
Rsqrt = _op(ComplexUnary, "rsqrt", "1 / sqrt(z).", lambda z: 1 / np.sqrt(z))
Sign = _op(ComplexUnary, "sign", "z / abs(z), or zero for zero.", _sign)
Sin = _op(ComplexUnary, "sin", "The sine.", np.sin)
Sqrt = _op(ComplexUnary, "sqrt", "The square root whose real part is not negative.", np.sqrt)
Tan = _op(ComplexUnary, "tan", "The tangent.", np.tan)
Tanh = _op(ComplexUnary, "tanh", "The hyperbolic tangent.", np.tanh)
Add = _op(ComplexBinary, "add", "Adds.", operator.add, formula="{} + {}", monoid=_monoid("add", -0j))
Sub = _op(ComplexBinary, "sub", "Subtracts.", operator.sub, formula="{} - {}")
Mul = _op(ComplexBinary, "mul", "Multiplies.", operator.mul, formula="{} * {}", monoid=_monoid("mul", 1))
Div = _op(ComplexBinary, "div", "Divides.", operator.truediv, formula="{} / {}")
Pow = _op(ComplexBinary, "pow", "One complex number to the power of another.", np.power)
Atan2 = _op(ComplexBinary, "atan2", "The two-argument inverse tangent, continued to complex numbers.", complex_atan2)
Equal = _op(Comparison, "eq", "Whether both parts are equal.", operator.eq)
NotEqual = _op(Comparison, "neq", "Whether either part differs.", operator.ne)


@dialect.op("powi")
class Powi(Binary):
    """A complex number to the power of a signed integer."""

    syntax = f"$lhs, $rhs {FASTMATH} attr-dict : type($lhs), type($rhs)"
    example = f"{_Z}\n%n = arith.constant 2 : i32\n%w = complex.powi %z, %n : complex<f32>, i32"
    lhs: Operand[ComplexType]
    rhs: Operand[IntegerType]
    fastmath: FastMath | None = None

    def verify(self) -> None:
        self.require_elements(self.rhs, (IntegerType,))

    def evaluator(self) -> Evaluator:
        read = signed(self.rhs.type)
        return lambda z, n: np.power(z, cast(read(n), z.dtype))


@dialect.op("create")
class Create(Elementwise):
    """A complex number from its real and imaginary parts."""

    syntax = "$real, $imaginary attr-dict : type($result)"
    example = "%x = arith.constant 1.0 : f32\n%z = complex.create %x, %x : complex<f32>"
    function = staticmethod(make_complex)
    real: Operand[FloatType]
    imaginary: Operand[FloatType]
    result: Result[ComplexType]

    def infer(self) -> Type:
        return ComplexType(self.real.type)


@dialect.op("bitcast")
class Bitcast(Elementwise):
    """Reads the bits of a complex number as one integer or float, or the other way round."""

    syntax = "$operand attr-dict : type($operand) to type($result)"
    example = f"{_Z}\n%bits = complex.bitcast %z : complex<f32> to i64"
    operand: Operand[ScalarType]
    result: Result[ScalarType]

    def verify(self) -> None:
        source, target = self.operand.type, self.result.type
        self.require(source.width == target.width, f"{source} and {target} differ in width")

    def refusal(self) -> str | None:
        return None if self.result.type.width <= 64 else "only types of up to 64 bits can be cast"

    def evaluator(self) -> Evaluator:
        dtype = self.result.type.dtype
        return lambda value: np.asarray(value).view(dtype)[()]


@dialect.op("constant", PURE | CONSTANT)
class Constant(Op):
    """A complex number, written as its real and imaginary parts."""

    syntax = "$value attr-dict : type($result)"
    example = _Z
    value: AnyAttr
    result: Result[ComplexType]

    def verify(self) -> None:
        part = self.result.type.part
        found = list(map(attribute_type, self.value)) if isinstance(self.value, tuple) else None
        self.require(found == [part, part], f"expected two parts, as in [1.0 : {part}, 0.0 : {part}]")

    def semantics(self) -> Evaluator:
        dtype = self.result.type.dtype
        value = cast(make_complex(*map(attribute_data, self.value)), dtype)
        return lambda: value
