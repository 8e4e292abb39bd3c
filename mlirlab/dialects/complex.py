"""The complex dialect: arithmetic on complex scalars."""

import operator

import numpy as np

from mlirlab.dialects.families.elementwise import FASTMATH, Binary, Elementwise, FastMath, FloatBinary, FloatUnary
from mlirlab.dialects.families.formulas import complex_atan2, complex_log1p, make_complex
from mlirlab.ir import (
    COMMUTATIVE,
    CONSTANT,
    PURE,
    AnyAttr,
    Array,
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
from mlirlab.ir.attributes import Attribute, attribute_data, attribute_type
from mlirlab.runtime.numerics import cast, select, signed

dialect = Dialect("complex")
_Z = "%z = complex.constant [3.0 : f32, 4.0 : f32] : complex<f32>"
_BINARY = f"{_Z}\n%w = complex.constant [1.0 : f32, -0.5 : f32] : complex<f32>\n%r = $OP %z, %w : complex<f32>"


class ComplexUnary(FloatUnary):
    example = f"{_Z}\n%w = $OP %z : complex<f32>"
    elements = (ComplexType,)
    operand: Operand[ComplexType]


class ToFloat(ComplexUnary):
    def infer(self) -> Type:
        return self.operand.type.part


class ComplexBinary(FloatBinary):
    example = _BINARY
    elements = (ComplexType,)
    lhs: Operand[ComplexType]
    rhs: Operand[ComplexType]


class Comparison(Binary):
    example = _BINARY
    elements = (ComplexType,)
    lhs: Operand[ComplexType]
    rhs: Operand[ComplexType]

    def infer(self) -> Type:
        return i1


def _monoid(kind: str, neutral: complex) -> Monoid:
    return Monoid(kind, lambda type: type.dtype.type(neutral), rounds=True)


@dialect.op("abs")
class Abs(ToFloat):
    """The distance from zero."""

    function = np.abs


@dialect.op("angle")
class Angle(ToFloat):
    """The angle from the positive real axis."""

    @staticmethod
    def function(z: Array) -> Array:
        return np.arctan2(z.imag, z.real)


@dialect.op("re")
class Re(ToFloat):
    """The real part."""

    function = np.real


@dialect.op("im")
class Im(ToFloat):
    """The imaginary part."""

    function = np.imag


@dialect.op("conj")
class Conj(ComplexUnary):
    """Negates the imaginary part."""

    function = np.conj


@dialect.op("cos")
class Cos(ComplexUnary):
    """The cosine."""

    function = np.cos


@dialect.op("exp")
class Exp(ComplexUnary):
    """e to the power z."""

    function = np.exp


@dialect.op("expm1")
class Expm1(ComplexUnary):
    """exp(z) - 1."""

    function = np.expm1


@dialect.op("log")
class Log(ComplexUnary):
    """The natural logarithm."""

    function = np.log


@dialect.op("log1p")
class Log1p(ComplexUnary):
    """log(1 + z)."""

    @staticmethod
    def function(z: Array) -> Array:
        return cast(complex_log1p(cast(z, np.complex128)), z.dtype)[()]


@dialect.op("neg")
class Neg(ComplexUnary):
    """Negates both parts."""

    function = operator.neg
    formula = "-{}"


@dialect.op("rsqrt")
class Rsqrt(ComplexUnary):
    """1 / sqrt(z)."""

    @staticmethod
    def function(z: Array) -> Array:
        return 1 / np.sqrt(z)


@dialect.op("sign")
class Sign(ComplexUnary):
    """z / abs(z), or zero for zero."""

    @staticmethod
    def function(z: Array) -> Array:
        return select(z == 0, z, make_complex(z.real / np.abs(z), z.imag / np.abs(z)))


@dialect.op("sin")
class Sin(ComplexUnary):
    """The sine."""

    function = np.sin


@dialect.op("sqrt")
class Sqrt(ComplexUnary):
    """The square root whose real part is not negative."""

    function = np.sqrt


@dialect.op("tan")
class Tan(ComplexUnary):
    """The tangent."""

    function = np.tan


@dialect.op("tanh")
class Tanh(ComplexUnary):
    """The hyperbolic tangent."""

    function = np.tanh


@dialect.op("add", COMMUTATIVE)
class Add(ComplexBinary):
    """Adds."""

    function = operator.add
    formula = "{} + {}"
    monoid = _monoid("add", -0j)


@dialect.op("sub")
class Sub(ComplexBinary):
    """Subtracts."""

    function = operator.sub
    formula = "{} - {}"


@dialect.op("mul", COMMUTATIVE)
class Mul(ComplexBinary):
    """Multiplies."""

    function = operator.mul
    formula = "{} * {}"
    monoid = _monoid("mul", 1)


@dialect.op("div")
class Div(ComplexBinary):
    """Divides."""

    function = operator.truediv
    formula = "{} / {}"


@dialect.op("pow")
class Pow(ComplexBinary):
    """One complex number to the power of another."""

    function = np.power


@dialect.op("atan2")
class Atan2(ComplexBinary):
    """The two-argument inverse tangent, continued to complex numbers."""

    function = complex_atan2


@dialect.op("eq")
class Equal(Comparison):
    """Whether both parts are equal."""

    function = operator.eq


@dialect.op("neq")
class NotEqual(Comparison):
    """Whether either part differs."""

    function = operator.ne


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
    example = "%x = arith.constant 1.0 : f32\n%y = arith.constant 2.0 : f32\n%z = complex.create %x, %y : complex<f32>"
    function = make_complex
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

    @property
    def parts(self) -> tuple[Attribute, ...]:
        return self.value if isinstance(self.value, tuple) else ()

    def verify(self) -> None:
        part, found = self.result.type.part, list(map(attribute_type, self.parts))
        self.require(found == [part, part], f"expected two parts, as in [1.0 : {part}, 0.0 : {part}]")

    def semantics(self) -> Evaluator:
        dtype = self.result.type.dtype
        value = cast(make_complex(*map(attribute_data, self.parts)), dtype)
        return lambda: value
