"""Ops that compute each element from the elements at the same position. Nothing broadcasts."""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from mlirlab.dialects.arith.choices import RELATIONS
from mlirlab.dialects.families import formulas
from mlirlab.dialects.stablehlo import arithmetic
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, FLOAT, INTEGER, kind_of, on_bits, part_of
from mlirlab.dialects.stablehlo.attributes import COMPARISON_TYPES, DIRECTIONS, enum
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    COMMUTATIVE,
    DEPENDS_ON_WIDTH,
    ELEMENTWISE,
    INVOLUTION,
    PURE,
    READS_UNSIGNED,
    RIGHT_IDENTITY_ONE,
    RIGHT_IDENTITY_ZERO,
    SHIFTS,
    ComplexType,
    Evaluator,
    FunctionType,
    HasFormula,
    IntegerType,
    Operand,
    Result,
    Shape,
    TensorType,
    Type,
    element_of,
    f32,
    f64,
    i1,
    like,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import MasksPoison
from mlirlab.syntax import Directive, OpState, Parser, Printer


class SameType(Directive):
    """One type for the named operands and the result, or else a function type."""

    def operand_types(self, result: Type) -> list[Type]:
        return [result] * len(self.names)

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token == "(":
            signature = parser.function_type()
        else:
            result = parser.type()
            signature = FunctionType(tuple(self.operand_types(result)), (result,))
        parser.check_types([state.fields[name] for name in self.names], signature.inputs)
        state.types = list(signature.results)

    def print(self, printer: Printer, op: Any) -> None:
        inputs = [operand.type for operand in op.operands]
        is_short = inputs == self.operand_types(op.result.type)
        printer.write(str(op.result.type if is_short else FunctionType(tuple(inputs), (op.result.type,))))


class ComplexTypes(SameType):
    def operand_types(self, result: Type) -> list[Type]:
        return [like(result, part_of(element_of(result)))] * 2


class ByType(NamedTuple):
    """A kernel that must know the element type: `make(element)` returns it."""

    make: Callable[[Any], Evaluator]


class Elementwise(TensorOp, HasFormula):
    """`functions` has an entry for each kind of element that the op takes."""

    traits = PURE | ELEMENTWISE
    functions: ClassVar[dict[str, Any]] = {}
    is_exact: ClassVar[bool] = False  # NumPy gets the last bit right, so there is no need to compute in f64
    returns: ClassVar[Any] = staticmethod(numerics.same)  # the result's element, from the operands'
    ufunc: ClassVar[np.ufunc | None] = None  # for one that can reduce
    result: Result[TensorType]

    def shape_rule(self, *shapes: Shape) -> Shape:
        return self.common_shape(shapes)

    def result_elements(self) -> Sequence[Type]:
        return [type(self).returns(self.element)]

    def verify(self) -> None:
        self.require_one_element_type(*self.operands)
        if self.functions and not self.is_quantized and kind_of(self.element) not in self.functions:
            raise self.error(f"expected {' or '.join(self.functions)} elements, found {self.operands[0].type}")

    def evaluator(self) -> Evaluator:
        kind = kind_of(self.element)
        function = self.functions[kind]
        if isinstance(function, ByType):
            return function.make(self.element)
        if kind == INTEGER:
            return numerics.integer_kernel(function, self.element, lambda _: numerics.same)
        if kind == BOOLEAN or self.is_exact:
            return function
        return arithmetic.in_double(function, self.element, self.result.type.element)


class Unary(Elementwise):
    syntax = "$operand attr-dict : SameType($operand)"
    other_syntax = ("($operand) attr-dict : SameType($operand)",)
    operand: Operand[TensorType]


class Binary(Elementwise):
    syntax = "$lhs, $rhs attr-dict : SameType($lhs, $rhs)"
    other_syntax = ("($lhs, $rhs) attr-dict : SameType($lhs, $rhs)",)
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]


def _op(family: Any, name: str, doc: str, functions: dict[str, Any], traits: int = 0, **more: Any) -> Any:
    operands, element = (("%x", "%y"), "f32") if FLOAT in functions else (("%i", "%j"), "i32")
    line = f"%r = stablehlo.{name} {', '.join(operands) if family is Binary else operands[0]} : tensor<3x{element}>"
    more.setdefault("example", with_samples(line))
    if "ufunc" in more:
        traits |= COMMUTATIVE
    return stablehlo.member(family, name, doc, traits, functions=functions, **more)


def numbers(function: Any, **special: Any) -> dict[str, Any]:
    return {INTEGER: function, FLOAT: function, COMPLEX: function} | special


def inexact(function: Any, **special: Any) -> dict[str, Any]:
    return {FLOAT: function, COMPLEX: function} | special


def _bitwise(function: Any) -> dict[str, Any]:
    return {BOOLEAN: function, INTEGER: function}


def _exact(
    family: Any, name: str, doc: str, functions: dict[str, Any], formula: str, ufunc: Any = None, traits: int = 0
) -> Any:
    return _op(
        family, name, doc, functions, traits, is_exact=True, formula=formula, **({"ufunc": ufunc} if ufunc else {})
    )


def _on_bits(family: Any, name: str, doc: str, function: Any, traits: int, read: Any = numerics.unsigned) -> Any:
    return _op(family, name, doc, {INTEGER: ByType(on_bits(function, read))}, traits)


_ADD = numbers(operator.add, boolean=operator.or_)
_MULTIPLY = numbers(operator.mul, boolean=operator.and_, complex=arithmetic.complex_product)
_MAXIMUM = numbers(np.maximum, boolean=operator.or_, float=numerics.maximum)
_MINIMUM = numbers(np.minimum, boolean=operator.and_, float=numerics.minimum)
_DIVIDE = inexact(operator.truediv, integer=arithmetic.divide_integers)

Add = _exact(Binary, "add", "Adds; for booleans, or.", _ADD, "{} + {}", np.add)
Subtract = _exact(Binary, "subtract", "Subtracts.", numbers(operator.sub), "{} - {}", traits=RIGHT_IDENTITY_ZERO)
Mul = _exact(Binary, "multiply", "Multiplies; for booleans, and.", _MULTIPLY, "{} * {}", np.multiply)
Div = _exact(
    Binary,
    "divide",
    "Divides. Integers round toward zero, and give -1 over 0.",
    _DIVIDE,
    "{} / {}",
    traits=RIGHT_IDENTITY_ONE,
)
Max = _exact(Binary, "maximum", "The greater; NaN if either is.", _MAXIMUM, "max({}, {})", np.maximum)
Min = _exact(Binary, "minimum", "The lesser; NaN if either is.", _MINIMUM, "min({}, {})", np.minimum)
And = _exact(Binary, "and", "Bitwise or logical and.", _bitwise(operator.and_), "{} & {}", np.bitwise_and)
Or = _exact(Binary, "or", "Bitwise or logical or.", _bitwise(operator.or_), "{} | {}", np.bitwise_or)
Xor = _exact(Binary, "xor", "Bitwise or logical exclusive or.", _bitwise(operator.xor), "{} ^ {}", np.bitwise_xor)
Not = _exact(Unary, "not", "Flips every bit.", _bitwise(operator.invert), "~{}", traits=INVOLUTION)
Neg = _exact(Unary, "negate", "Negates.", numbers(operator.neg), "-{}", traits=INVOLUTION)
Rem = _op(Binary, "remainder", "Has the sign of the dividend.", {INTEGER: arithmetic.integer_remainder, FLOAT: np.fmod})
Pow = _op(Binary, "power", "Raises to a power.", inexact(np.power, integer=arithmetic.integer_power))
Atan2 = _op(Binary, "atan2", "The angle of the point (rhs, lhs).", {FLOAT: np.arctan2, COMPLEX: formulas.complex_atan2})
ShiftLeft = _on_bits(Binary, "shift_left", "Gives 0 for the width or more.", lambda a, b, _: a << b, SHIFTS)
ShiftRightLogical = _on_bits(
    Binary, "shift_right_logical", "Shifts in zeros.", lambda a, b, _: a >> b, SHIFTS | READS_UNSIGNED
)
ShiftRightArithmetic = _on_bits(
    Binary,
    "shift_right_arithmetic",
    "Shifts in the sign bit.",
    arithmetic.shift_right_arithmetic,
    SHIFTS,
    numerics.signed,
)
PopulationCount = _on_bits(
    Unary, "popcnt", "Counts the bits that are set.", lambda a, _: np.bitwise_count(a), DEPENDS_ON_WIDTH
)
Clz = _on_bits(
    Unary, "count_leading_zeros", "Counts the zeros above the highest one.", arithmetic.leading_zeros, DEPENDS_ON_WIDTH
)
Abs = _op(Unary, "abs", "The magnitude.", numbers(abs), returns=part_of)
Sign = _op(Unary, "sign", "Divides by the magnitude; 0 stays.", numbers(np.sign, float=arithmetic.float_sign))
Ceil = _op(Unary, "ceil", "Rounds up.", {FLOAT: np.ceil})
Floor = _op(Unary, "floor", "Rounds down.", {FLOAT: np.floor})
Round = _op(Unary, "round_nearest_afz", "Rounds; ties go away from zero.", {FLOAT: formulas.round_half_away})
RoundNearestEven = _op(Unary, "round_nearest_even", "Rounds; ties go to the even neighbour.", {FLOAT: np.rint})
Square = _op(Unary, "square", "Multiplies by itself.", numbers(np.square, complex=arithmetic.complex_square))
Sqrt = _op(Unary, "sqrt", "The square root.", inexact(np.sqrt))
Rsqrt = _op(Unary, "rsqrt", "One over the square root.", inexact(lambda x: 1 / np.sqrt(x)))
Cbrt = _op(Unary, "cbrt", "The cube root.", inexact(np.cbrt, complex=lambda x: x ** (1 / 3)))
Exp = _op(Unary, "exponential", "e to the power of x.", inexact(np.exp))
Expm1 = _op(Unary, "exponential_minus_one", "exp(x) - 1, accurate near zero.", inexact(np.expm1))
Log = _op(Unary, "log", "The natural logarithm.", inexact(np.log))
Log1p = _op(Unary, "log_plus_one", "log(1 + x), accurate near zero.", inexact(np.log1p, complex=formulas.complex_log1p))
Logistic = _op(Unary, "logistic", "1 / (1 + exp(-x)).", inexact(arithmetic.logistic))
Sine = _op(Unary, "sine", "The sine.", inexact(np.sin))
Cosine = _op(Unary, "cosine", "The cosine.", inexact(np.cos))
Tan = _op(Unary, "tan", "The tangent.", inexact(np.tan))
Tanh = _op(Unary, "tanh", "The hyperbolic tangent.", inexact(np.tanh))
Real = _op(Unary, "real", "The real part.", inexact(np.real), returns=part_of)
Imag = _op(Unary, "imag", "The imaginary part.", inexact(np.imag), returns=part_of)
IsFinite = _op(
    Unary,
    "is_finite",
    "True unless it is infinite or NaN.",
    {FLOAT: np.isfinite},
    returns=lambda _: i1,
    example=with_samples("%r = stablehlo.is_finite %x : (tensor<3xf32>) -> tensor<3xi1>"),
)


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
    returns = staticmethod(ComplexType)

    def verify(self) -> None:
        super().verify()
        self.require(self.element in (f32, f64), f"expected parts of f32 or f64, found {self.element}")


@stablehlo.op("compare")
class Compare(Binary):
    """Compares elements. With TOTALORDER, NaNs and the two zeros have their own places in the order."""

    syntax = f"$comparison_direction, $lhs, $rhs{{? , $compare_type ?}} {TYPES}"
    other_syntax = (f"($lhs, $rhs) {TYPES}",)
    example = with_samples("%r = stablehlo.compare LT, %x, %y, FLOAT : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>")
    returns = staticmethod(lambda _: i1)
    comparison_direction: Annotated[str, enum("comparison_direction", DIRECTIONS)]
    compare_type: Annotated[str, enum("comparison_type", COMPARISON_TYPES)] | None = None

    @property
    def is_total(self) -> bool:
        return self.compare_type == "TOTALORDER" and kind_of(self.element) == FLOAT

    def refusal(self) -> str | None:
        is_ordering = self.comparison_direction not in ("EQ", "NE")
        if is_ordering and isinstance(self.element, IntegerType) and self.element != i1:
            contrary = "SIGNED" if is_unsigned(self.element) else "UNSIGNED"
            if self.compare_type == contrary:
                return f"the comparison type {contrary} does not fit {self.element}"
        return super().refusal()

    def evaluator(self) -> Evaluator:
        relation, element = RELATIONS[self.comparison_direction.lower()], self.element
        if self.is_total:
            return lambda *pair: relation(*(arithmetic.total_order_key(value, element) for value in pair))
        return relation


class SelectionTypes(SameType):
    """The types of the condition and of the result, or else a function type."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token == "(":
            return super().parse(parser, state)
        condition = parser.type()
        parser.expect(",")
        state.types = [parser.type()]
        parser.check_types([state.fields[name] for name in self.names], [condition, *state.types * 2])

    def print(self, printer: Printer, op: Any) -> None:
        if op.on_true.type == op.on_false.type == op.result.type:
            printer.write(printer.types([op.pred, op.result]))
        else:
            super().print(printer, op)


@stablehlo.op("select")
class Select(Elementwise, MasksPoison):
    """The second operand where the first holds, and the third elsewhere. The first may be a scalar."""

    syntax = "$pred, $on_true, $on_false attr-dict : SelectionTypes($pred, $on_true, $on_false)"
    example = with_samples("%r = stablehlo.select %mask, %x, %y : tensor<3xi1>, tensor<3xf32>")
    formula = "{} ? {} : {}"
    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]

    def shape_rule(self, *shapes: Shape) -> Shape:
        return self.common_shape(shapes if shapes[0] else shapes[1:])

    def result_elements(self) -> Sequence[Type]:
        return [self.on_true.type.element]

    def verify(self) -> None:
        self.require(self.element == i1, f"expected the condition to hold i1, but it is {self.pred.type}")
        self.require_one_element_type(self.on_true, self.on_false)

    def evaluator(self) -> Evaluator:
        return numerics.select

    def poisoned_lanes(self, values: Sequence[Any], masks: Sequence[Any]) -> Any:
        return masks[0] | np.where(values[0], masks[1], masks[2])


@stablehlo.op("clamp")
class Clamp(Elementwise):
    """`min(max(operand, low), high)`. The bounds may be scalars."""

    syntax = "$min, $operand, $max attr-dict : SameType($min, $operand, $max)"
    example = with_samples(
        "%r = stablehlo.clamp %zero, %y, %one : (tensor<f32>, tensor<3xf32>, tensor<f32>) -> tensor<3xf32>"
    )
    min: Operand[TensorType]
    operand: Operand[TensorType]
    max: Operand[TensorType]

    def shape_rule(self, *shapes: Shape) -> Shape:
        return self.common_shape([shapes[1], *filter(None, shapes)])

    def evaluator(self) -> Evaluator:
        greater, lesser = _MAXIMUM[kind_of(self.element)], _MINIMUM[kind_of(self.element)]
        return lambda low, operand, high: lesser(greater(operand, low), high)
