"""Elementwise ops of several tensors, in which a size of 1 is stretched to that of the others."""

import operator
from typing import ClassVar

import numpy as np

from mlirlab.dialects.arith.undefined import oversized_shift
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, FLOAT, INTEGER, in_double, integer_range, kind_of
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.constants import constant_shape
from mlirlab.dialects.tosa.dialect import stored_element, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.layout import Reshape
from mlirlab.dialects.tosa.tensor_ops import NUMBERS, ComparesFloats, OneResult, Tensor, outside, shape_text
from mlirlab.ir import COMMUTATIVE, DYNAMIC, Array, Bool, Evaluator, IntegerAttr, Shape, TensorType, i8, i32, i64
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.kinds import IntKind
from mlirlab.rewrite import constant_of
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import ArrayFunction, cast
from mlirlab.syntax import OpState


class Broadcasting(OneResult):
    data_count = 2

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until 2025 the ranks could differ, and were matched from the right, as in NumPy."""
        types = [value.type for value in state.operands[: cls.data_count]]
        ranked = {position: type for position, type in enumerate(types) if isinstance(type, TensorType) and type.ranked}
        rank = max((type.rank for type in ranked.values()), default=0)
        for position, type in ranked.items():
            if type.rank < rank and type.shape.count(DYNAMIC) <= 1:  # a reshape can work out only one size
                shape, build = (1,) * (rank - type.rank) + type.shape, old.builder(state)
                sizes = constant_shape(build, [-1 if size == DYNAMIC else size for size in shape])
                state.operands[position] = build(Reshape, state.operands[position], sizes, type=type.with_shape(shape))

    def shape_rule(self, *shapes: Shape) -> Shape:
        shapes = shapes[: self.data_count]
        rank = max(map(len, shapes))
        result = []
        for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes)):
            wanted = set(sizes) - {1, DYNAMIC}
            if len(wanted) > 1:
                raise self.error(f"the shapes {' and '.join(map(shape_text, shapes))} cannot be broadcast to one")
            result.append(wanted.pop() if wanted else min(sizes))  # DYNAMIC is below 1
        return tuple(result)


class Binary(Broadcasting):
    kinds = NUMBERS
    example = example_of("x y", "4xf32")
    function: ClassVar[ArrayFunction]
    lhs: Tensor
    rhs: Tensor

    def verify_elements(self) -> None:
        self.require_alike(self.lhs, self.rhs, self.result)

    def evaluator(self) -> Evaluator:
        if kind_of(self.element) == FLOAT:
            return numerics.widened(type(self).function, self.element)
        read = numerics.unsigned if is_unsigned(self.element) else numerics.signed
        return numerics.integer_function(type(self).function, self.element, read)


class Sum(Binary, PartlyDefined):
    """A sum or difference of signed integers must fit their type."""

    def overflows(self, lhs: Array, rhs: Array, wrapped: Array) -> Array:
        raise NotImplementedError

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or kind_of(self.element) == FLOAT or is_unsigned(self.element):
            return []
        compute = self.evaluator()
        return [
            UndefinedCase(f"it overflows {self.element}", lambda a, b: self.overflows(a, b, np.asarray(compute(a, b))))
        ]


@tosa.op("add", COMMUTATIVE)
class Add(Sum):
    """Adds. An integer sum that overflows is undefined."""

    function = operator.add

    def overflows(self, lhs: Array, rhs: Array, wrapped: Array) -> Array:
        return (wrapped < lhs) != (rhs < 0)


@tosa.op("sub")
class Sub(Sum):
    """Subtracts. An integer difference that overflows is undefined."""

    function = operator.sub

    def overflows(self, lhs: Array, rhs: Array, wrapped: Array) -> Array:
        return (wrapped > lhs) != (rhs < 0)


@tosa.op("mul", COMMUTATIVE)
class Mul(Binary, PartlyDefined):
    """Multiplies, into a result that may be wider. A product of i32 is then shifted right by `shift`, and rounded."""

    kinds = (BOOLEAN, *NUMBERS)
    example = example_of("i j two8", "4xi32")
    function = operator.mul
    shift: Tensor

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        super().upgrade(state)
        if len(state.operands) == 2:
            old.add_constant(state, [IntKind().read(state.attributes.pop("shift", IntegerAttr(0)))], i8)

    @property
    def may_shift(self) -> bool:
        known = constant_of(self.shift)
        return known is None or known.item() != 0

    def verify_elements(self) -> None:
        self.require_alike(self.lhs, self.rhs)
        self.require_single(self.shift)
        self.require(stored_element(self.shift) == i8, f"expected its shift to hold i8, found {self.shift.type}")
        if kind_of(self.element) == FLOAT:
            self.require_alike(self.lhs, self.result)
            self.require(constant_of(self.shift) is None or not self.may_shift, "the shift of floats must be 0")
        else:
            is_wide_enough = kind_of(self.result_element) != FLOAT and self.result_element.width >= self.element.width
            self.require(is_wide_enough, f"a product of {self.element} cannot be {self.result_element}")

    def _exact(self, lhs: Array, rhs: Array, shift: Array) -> Array:
        product, places = cast(lhs, np.int64) * cast(rhs, np.int64), int(shift[0])
        if not 0 < places < 64:
            return product
        return ((product >> (places - 1)) + 1) >> 1

    def evaluator(self) -> Evaluator:
        if kind_of(self.element) == FLOAT:
            multiply = super().evaluator()
            return lambda lhs, rhs, shift: multiply(lhs, rhs)
        low_bits = numerics.wrap(self.result_element)
        return lambda *operands: low_bits(self._exact(*operands))

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or not self.may_shift:
            return []
        if self.element != i32:
            return [UndefinedCase(f"it shifts a product of {self.element}", lambda lhs, rhs, shift: shift[0] != 0)]

        def overflows(lhs: Array, rhs: Array, shift: Array) -> Array:
            return (shift[0] > 0) & outside(self._exact(lhs, rhs, shift), self.result_element)

        return [
            UndefinedCase("its shift is not between 0 and 63", lambda lhs, rhs, shift: not 0 <= shift[0] < 64),
            UndefinedCase(f"the shifted product overflows {self.result_element}", overflows),
        ]


@tosa.op("intdiv", spellings=["tosa.div", "tosa.int_div"])
class IntDiv(Binary, PartlyDefined):
    """Divides integers, and rounds toward zero. A division by zero is undefined."""

    example = example_of("i j", "4xi32")
    function = numerics.truncated_division

    def verify_elements(self) -> None:
        super().verify_elements()
        self.require(self.element in (i32, i64), f"expected i32 or i64 elements, found {self.element}")

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal():
            return []
        lowest, _ = integer_range(self.element)
        return [
            UndefinedCase("it divides by zero", lambda lhs, rhs: rhs == 0),
            UndefinedCase(f"it divides {lowest} by -1", lambda lhs, rhs: (lhs == lowest) & (rhs == -1)),
        ]


@tosa.op("pow")
class Pow(Binary):
    """Raises floats to a power, as C's `pow` does: frameworks square negative numbers with it."""

    kinds = (FLOAT,)
    example = example_of("positive y", "4xf32")

    def evaluator(self) -> Evaluator:
        return in_double(np.power, self.element, self.element)


@tosa.op("maximum", COMMUTATIVE)
class Maximum(Binary, ComparesFloats):
    """The greater of two. A NaN wins, unless `nan_mode = IGNORE`."""

    def evaluator(self) -> Evaluator:
        return self.maximum()


@tosa.op("minimum", COMMUTATIVE)
class Minimum(Binary, ComparesFloats):
    """The lesser of two. A NaN wins, unless `nan_mode = IGNORE`."""

    def evaluator(self) -> Evaluator:
        return self.minimum()


class Bitwise(Binary):
    traits = Binary.traits | COMMUTATIVE
    kinds = (BOOLEAN, INTEGER)
    example = example_of("i j", "4xi32")

    def evaluator(self) -> Evaluator:
        return type(self).function


@tosa.op("bitwise_and")
class BitwiseAnd(Bitwise):
    """The bits that are set in both."""

    function = operator.and_


@tosa.op("bitwise_or")
class BitwiseOr(Bitwise):
    """The bits that are set in either."""

    function = operator.or_


@tosa.op("bitwise_xor")
class BitwiseXor(Bitwise):
    """The bits that are set in just one."""

    function = operator.xor


class Logical(Bitwise):
    example = example_of("p q", "4xi1")

    def verify_elements(self) -> None:
        self.require_kind(BOOLEAN, self.lhs, self.rhs, self.result)


@tosa.op("logical_and")
class LogicalAnd(Logical):
    """Whether both are true."""

    function = operator.and_


@tosa.op("logical_or")
class LogicalOr(Logical):
    """Whether either is true."""

    function = operator.or_


@tosa.op("logical_xor")
class LogicalXor(Logical):
    """Whether just one is true."""

    function = operator.xor


class Shift(Binary, PartlyDefined):
    kinds = (INTEGER,)
    example = example_of("i j", "4xi32")

    def undefined_cases(self) -> list[UndefinedCase]:
        return [] if self.refusal() else oversized_shift(self.rhs, self.element)


@tosa.op("logical_left_shift")
class LogicalLeftShift(Shift):
    """Shifts left. A shift by the width or more is undefined."""

    function = operator.lshift


@tosa.op("logical_right_shift")
class LogicalRightShift(Shift):
    """Shifts right, and fills with zeros."""

    def evaluator(self) -> Evaluator:
        return numerics.integer_function(operator.rshift, self.element, numerics.unsigned)


@tosa.op("arithmetic_right_shift")
class ArithmeticRightShift(Shift):
    """Shifts right, and fills with the sign. With `round`, the last bit that drops out is added."""

    example = example_of("i j", "4xi32", "round = true")
    round: Bool

    def evaluator(self) -> Evaluator:
        def rounded(value: Array, places: Array) -> Array:
            return (value >> places) + ((places > 0) & (value >> (places - 1)) & 1)

        return numerics.integer_function(rounded if self.round else operator.rshift, self.element)


class Comparison(Binary):
    kinds: ClassVar[tuple[str, ...]] = (BOOLEAN, *NUMBERS)
    example = example_of("x y", "4xi1")

    def verify_elements(self) -> None:
        self.require_alike(self.lhs, self.rhs)
        self.require_kind(BOOLEAN, self.result)

    def evaluator(self) -> Evaluator:
        return type(self).function


@tosa.op("equal", COMMUTATIVE)
class Equal(Comparison):
    """Whether two elements are equal."""

    function = operator.eq


class Ordering(Comparison):
    kinds = NUMBERS


@tosa.op("greater")
class Greater(Ordering):
    """Whether the first is greater."""

    function = operator.gt


@tosa.op("greater_equal")
class GreaterEqual(Ordering):
    """Whether the first is greater, or they are equal."""

    function = operator.ge


@tosa.op("select")
class Select(Broadcasting):
    """The second operand where the first is true, and the third elsewhere."""

    data_count = 3
    example = example_of("q x y", "4xf32")
    condition: Tensor
    if_true: Tensor
    if_false: Tensor

    def verify_elements(self) -> None:
        self.require_kind(BOOLEAN, self.condition)
        self.require_alike(self.if_true, self.if_false, self.result)

    def evaluator(self) -> Evaluator:
        return np.where
