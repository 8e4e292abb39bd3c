"""Functions of one element, and lookups in a table."""

from typing import ClassVar

import numpy as np

from mlirlab.dialects.families.formulas import special
from mlirlab.dialects.stablehlo.arithmetic import (
    BOOLEAN,
    FLOAT,
    INTEGER,
    in_double,
    integer_range,
    kind_of,
    leading_zeros,
    logistic,
)
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.dialect import stored_element, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import (
    NUMBERS,
    ComparesFloats,
    OneResult,
    Tensor,
    narrowing,
    offset_by,
    outside,
    overflow,
)
from mlirlab.ir import DYNAMIC, AnyAttr, Array, Evaluator, FloatAttr, FloatType, IntegerAttr, Shape, i16
from mlirlab.ir.attributes import attribute_data, attribute_type, constant_attribute
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.kinds import FloatKind, IntKind
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import ArrayFunction, cast
from mlirlab.syntax import OpState

FRACTION_BITS = 7
"""Of an i16 that is looked up, these lowest bits say how far it lies between two entries of the table."""


class Unary(OneResult):
    input: Tensor

    def shape_rule(self, input: Shape, *parameters: Shape) -> Shape:
        return input


class FloatFunction(Unary):
    kinds = (FLOAT,)
    example = example_of("x", "4xf32")
    function: ClassVar[ArrayFunction]

    def evaluator(self) -> Evaluator:
        return in_double(type(self).function, self.element, self.element)


@tosa.op("ceil")
class Ceil(FloatFunction):
    """Rounds up."""

    function = np.ceil


@tosa.op("floor")
class Floor(FloatFunction):
    """Rounds down."""

    function = np.floor


@tosa.op("exp")
class Exp(FloatFunction):
    """e to the power x."""

    function = np.exp


@tosa.op("log")
class Log(FloatFunction):
    """The natural logarithm."""

    example = example_of("positive", "4xf32")
    function = np.log


@tosa.op("reciprocal")
class Reciprocal(FloatFunction):
    """1 / x. TOSA has no division of floats but this."""

    function = np.reciprocal


@tosa.op("rsqrt")
class Rsqrt(FloatFunction):
    """1 / sqrt(x)."""

    example = example_of("positive", "4xf32")

    @staticmethod
    def function(x: Array) -> Array:
        return 1 / np.sqrt(x)


class Trigonometric(FloatFunction):
    def verify_elements(self) -> None:
        super().verify_elements()
        self.require_kind(FLOAT, self.input)


@tosa.op("sin")
class Sin(Trigonometric):
    """The sine."""

    function = np.sin


@tosa.op("cos")
class Cos(Trigonometric):
    """The cosine."""

    function = np.cos


@tosa.op("tanh")
class Tanh(FloatFunction):
    """The hyperbolic tangent."""

    function = np.tanh


@tosa.op("sigmoid")
class Sigmoid(FloatFunction):
    """1 / (1 + exp(-x))."""

    function = logistic


@tosa.op("erf")
class Erf(FloatFunction):
    """The error function."""

    function = special("erf")


@tosa.op("abs")
class Abs(Unary, PartlyDefined):
    """The magnitude. That of the least integer is undefined."""

    kinds = NUMBERS
    example = example_of("i", "4xi32")

    def evaluator(self) -> Evaluator:
        if kind_of(self.element) == FLOAT or is_unsigned(self.element):
            return np.abs
        return numerics.integer_function(np.abs, self.element)

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or kind_of(self.element) == FLOAT or is_unsigned(self.element):
            return []
        lowest, _ = integer_range(self.element)
        return [UndefinedCase(f"the magnitude of {lowest} overflows {self.element}", lambda x: x == lowest)]


@tosa.op("bitwise_not")
class BitwiseNot(Unary):
    """Flips every bit."""

    kinds = (BOOLEAN, INTEGER)
    example = example_of("i", "4xi32")

    def evaluator(self) -> Evaluator:
        return numerics.integer_function(np.invert, self.element)


@tosa.op("logical_not")
class LogicalNot(Unary):
    """Turns true into false, and false into true."""

    example = example_of("p", "4xi1")

    def verify_elements(self) -> None:
        self.require_kind(BOOLEAN, self.input, self.result)

    def evaluator(self) -> Evaluator:
        return np.logical_not


@tosa.op("clz")
class Clz(Unary):
    """Counts the zeros above the highest bit that is set."""

    kinds = (INTEGER,)
    example = example_of("i", "4xi32")

    def evaluator(self) -> Evaluator:
        width = self.element.width
        return numerics.integer_function(lambda x: leading_zeros(x, width), self.element, numerics.unsigned)


@tosa.op("negate")
class Negate(Unary, PartlyDefined):
    """`output_zp - (x - input_zp)`. For 8-bit integers, which alone have zero points, the result saturates."""

    kinds = NUMBERS
    example = example_of("bytes five8 zero8", "4xi8")
    data_count = 1
    input_zp: Tensor
    output_zp: Tensor

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.rename("input1_zp", "input_zp")
        old.add_unary_zero_points(state)

    def verify_elements(self) -> None:
        super().verify_elements()
        self.require_zero_point(self.input_zp, self.input)
        self.require_zero_point(self.output_zp, self.result)

    def _exact(self, x: Array, input_zp: Array, output_zp: Array) -> Array:
        return offset_by(output_zp, self.element) + offset_by(input_zp, self.element) - cast(x, np.int64)

    def evaluator(self) -> Evaluator:
        if kind_of(self.element) == FLOAT:
            return lambda x, input_zp, output_zp: np.negative(x)
        limits, narrow = integer_range(self.element), narrowing(self.element)
        return lambda *operands: narrow(np.clip(self._exact(*operands), *limits))

    def undefined_cases(self) -> list[UndefinedCase]:
        """Narrower integers are negated in i32, and then clipped."""
        return [] if self.refusal() or self.element.width < 32 else overflow(self._exact, self.element, "the negation")


@tosa.op("clamp")
class Clamp(Unary, ComparesFloats):
    """Keeps each element between `min_val` and `max_val`. With `nan_mode = IGNORE`, a NaN becomes `min_val`."""

    kinds = NUMBERS
    example = example_of("x", "4xf32", "min_val = 0.0 : f32, max_val = 1.0 : f32")
    min_val: AnyAttr
    max_val: AnyAttr

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """It had a pair of i64 and a pair of f32, whatever its elements were."""
        if "min_val" in state.attributes or not state.attributes.keys() & {"min_int", "min_fp"}:
            return
        element = old.result_element(state)
        for side in ("min", "max"):
            if isinstance(element, FloatType):
                bound: float = FloatKind().read(old.take(state, f"{side}_fp"))
            else:
                lowest, highest = integer_range(element)
                bound = min(max(IntKind().read(old.take(state, f"{side}_int")), lowest), highest)
            state.attributes[f"{side}_val"] = constant_attribute(bound, element)
            for unused in (f"{side}_fp", f"{side}_int"):
                state.attributes.pop(unused, None)

    def bounds(self) -> list[Array]:
        """The least and the greatest, as elements."""
        return [narrowing(self.element)(attribute_data(bound)) for bound in (self.min_val, self.max_val)]

    def verify_elements(self) -> None:
        super().verify_elements()
        for bound in (self.min_val, self.max_val):
            if kind_of(self.element) == FLOAT:
                fits = isinstance(bound, FloatAttr) and bound.type == self.element
            else:
                fits = isinstance(bound, bool) or (
                    isinstance(bound, IntegerAttr) and bound.type.width == self.element.width
                )
            self.require(fits, f"expected its bounds to be {self.element}, found {attribute_type(bound) or bound}")
        least, greatest = self.bounds()
        self.require(least <= greatest, f"expected min_val <= max_val, found {least} and {greatest}")

    def evaluator(self) -> Evaluator:
        (least, greatest), maximum = self.bounds(), self.maximum()
        return lambda x: np.minimum(maximum(x, least), greatest)


@tosa.op("table")
class Table(Unary, PartlyDefined):
    """Looks an i8 up among 256 entries. An i16 is interpolated between 513, and gives an i32 with 7 more bits."""

    kinds = (INTEGER,)
    example = example_of("bytes table", "4xi8")
    table: Tensor

    @property
    def interpolates(self) -> bool:
        return self.element.width == 16

    @property
    def entry_count(self) -> int:
        return 513 if self.interpolates else 256

    def shape_rule(self, input: Shape, table: Shape) -> Shape:  # type: ignore[override]
        self.require(len(table) == 1, f"expected the table to have rank 1, found {len(table)}")
        return input

    def verify_elements(self) -> None:
        """Which types go together is a matter of whether it can run."""

    def refusal(self) -> str | None:
        if reason := super().refusal():
            return reason
        elements = [stored_element(value) for value in self.tensors]
        if [element.width for element in elements] not in ([8, 8, 8], [16, 16, 32]) or any(map(is_unsigned, elements)):
            return "its input, table and result must be i8, i8 and i8, or i16, i16 and i32"
        if self.table.type.size != DYNAMIC and self.table.type.size < self.entry_count:
            return f"its table needs {self.entry_count} entries, but has {self.table.type.size}"
        return None

    def _position(self, x: Array, table: Array) -> Array:
        self.require(len(table) >= self.entry_count, f"its table needs {self.entry_count} entries")
        return cast(x, np.int32) - integer_range(self.element)[0]

    def _base_and_slope(self, x: Array, table: Array) -> tuple[Array, Array]:
        entry, wide = self._position(x, table) >> FRACTION_BITS, cast(table, np.int32)
        return wide[entry], wide[entry + 1] - wide[entry]

    def evaluator(self) -> Evaluator:
        def interpolate(x: Array, table: Array) -> Array:
            base, slope = self._base_and_slope(x, table)
            return (base << FRACTION_BITS) + slope * (x & (2**FRACTION_BITS - 1))

        return interpolate if self.interpolates else lambda x, table: table[self._position(x, table)]

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or not self.interpolates:
            return []
        reason = "the step between two entries of its table overflows i16"
        return [UndefinedCase(reason, lambda x, table: outside(self._base_and_slope(x, table)[1], i16))]
