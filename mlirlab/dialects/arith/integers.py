"""Integer arithmetic. The integers are signless: each op says how it reads their bits, and results wrap around."""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np

from mlirlab.dialects.arith import undefined
from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.families.elementwise import INTEGERS, Binary
from mlirlab.dialects.families.subscripts import AffineArithmetic
from mlirlab.ir import (
    COMMUTATIVE,
    MAY_FAIL,
    READS_UNSIGNED,
    RIGHT_IDENTITY_ONE,
    RIGHT_IDENTITY_ZERO,
    SHIFTS,
    USES_RUN,
    AffineExpr,
    Array,
    ConditionallySpeculatable,
    Evaluator,
    Flag,
    KnownValues,
    Monoid,
    ScalarType,
    Type,
)
from mlirlab.ir.bits import from_integers
from mlirlab.ir.kinds import AngledKind
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import (
    Reading,
    integer_function,
    select,
    signed,
    truncated_division,
    truncated_remainder,
    unsigned,
)
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run

Overflow = Annotated[str, AngledKind("#arith.overflow")]
OVERFLOW = "{? overflow$overflowFlags ?}"
_ALL_ONES = -1


class IntegerBinary(Binary):
    example = """
        %a = arith.constant dense<[-7, 13]> : vector<2xi8>
        %b = arith.constant dense<[2, 5]> : vector<2xi8>
        %c = $OP %a, %b : vector<2xi8>
    """
    elements = INTEGERS
    read: ClassVar[Reading] = signed
    for_floats: ClassVar[str | None] = None

    def hint(self, element: Type) -> str | None:
        return f"for floats, use {self.for_floats}" if self.for_floats else None

    def evaluator(self) -> Evaluator:
        return integer_function(type(self).function, self.element, type(self).read)


class Bitwise(IntegerBinary):
    def evaluator(self) -> Evaluator:
        return type(self).function if self.element.width <= 64 else super().evaluator()


class Wrapping(IntegerBinary, PartlyDefined):
    """`nsw` and `nuw` promise that there is no overflow. If there is, we wrap, but the result is undefined."""

    syntax = f"$lhs, $rhs {OVERFLOW} attr-dict : type($lhs, $rhs)"
    overflowFlags: Overflow = "none"

    def undefined_cases(self) -> list[UndefinedCase]:
        return undefined.broken_promises(self.overflowFlags, type(self).function, self.element, self.element)


class RingOperation(Wrapping, AffineArithmetic):
    """Its `function` is a Python operator that affine expressions have too."""

    function: ClassVar[Callable[..., Any]]

    def as_affine(self, operands: Sequence[AffineExpr]) -> AffineExpr:
        return type(self).function(*operands)


class Exact(IntegerBinary):
    syntax = "$lhs, $rhs {? exact$isExact ?} attr-dict : type($lhs, $rhs)"
    isExact: Flag = False


class RightShift(Exact, PartlyDefined):
    traits = Exact.traits | SHIFTS | RIGHT_IDENTITY_ZERO

    @staticmethod
    def function(value: Array, amount: Array) -> Array:
        return value >> _limited(amount)

    def undefined_cases(self) -> list[UndefinedCase]:
        cases = undefined.oversized_shift(self.rhs, self.element)
        if self.isExact:
            cases.append(undefined.inexact_shift(self.element))
        return cases


class Division(Exact, ConditionallySpeculatable, PartlyDefined):
    traits = Exact.traits | USES_RUN | MAY_FAIL

    def undefined_cases(self) -> list[UndefinedCase]:
        is_signed = type(self).read is signed
        is_signed_quotient = is_signed and type(self).function is not truncated_remainder
        cases = undefined.division_overflow(self.rhs, self.element) if is_signed_quotient else []
        if self.isExact:
            cases.append(undefined.inexact_division(self.element, is_signed))
        return cases

    def is_speculatable(self, known: KnownValues) -> bool:
        divisor = known(self.rhs)
        return divisor is not None and bool(np.all(divisor != 0))

    def evaluator(self) -> Evaluator:
        divide = integer_function(type(self).function, self.element, type(self).read)
        one = from_integers([1], self.element)[0]

        def checked(run: Run, lhs: Array, rhs: Array) -> Array | Poisoned:
            by_zero = np.equal(rhs, 0)
            if not by_zero.any():
                return divide(lhs, rhs)
            quotient = divide(lhs, select(by_zero, one, rhs))
            return run.poison(self, quotient, by_zero, lambda pick: f"it divides {pick(lhs)} by zero")

        return checked


def _monoid(kind: str, neutral: int) -> Monoid:
    return Monoid(kind, lambda type: from_integers([neutral], type)[0])


def _least_signed(type: ScalarType) -> Array:
    return from_integers([undefined.range_of(type, is_signed=True)[0]], type)[0]


def _greatest_signed(type: ScalarType) -> Array:
    return from_integers([undefined.range_of(type, is_signed=True)[-1]], type)[0]


def _limited(amount: Array) -> Array:
    """A shift by the width or more may give any value, but must not make Python build a huge integer."""
    return amount & 0x1FFF if amount.dtype == object else amount


def _ceil_div(lhs: Array, rhs: Array) -> Array:
    return lhs // rhs + (lhs % rhs != 0)


@arith.op("addi", COMMUTATIVE)
class AddI(RingOperation):
    """Adds integers."""

    function = operator.add
    formula = "{} + {}"
    monoid = _monoid("add", 0)
    for_floats = "arith.addf"


@arith.op("subi", RIGHT_IDENTITY_ZERO)
class SubI(RingOperation):
    """Subtracts integers."""

    function = operator.sub
    formula = "{} - {}"
    for_floats = "arith.subf"


@arith.op("muli", COMMUTATIVE)
class MulI(RingOperation):
    """Multiplies integers."""

    function = operator.mul
    formula = "{} * {}"
    monoid = _monoid("mul", 1)
    for_floats = "arith.mulf"


@arith.op("andi", COMMUTATIVE)
class AndI(Bitwise):
    """Bitwise and."""

    function = operator.and_
    formula = "{} & {}"
    monoid = _monoid("and", _ALL_ONES)


@arith.op("ori", COMMUTATIVE)
class OrI(Bitwise):
    """Bitwise or."""

    function = operator.or_
    formula = "{} | {}"
    monoid = _monoid("or", 0)


@arith.op("xori", COMMUTATIVE)
class XOrI(Bitwise):
    """Bitwise exclusive or."""

    function = operator.xor
    formula = "{} ^ {}"
    monoid = _monoid("xor", 0)


@arith.op("maxsi", COMMUTATIVE)
class MaxSI(IntegerBinary):
    """The greater, as signed."""

    function = np.maximum
    formula = "max({}, {})"
    monoid = Monoid("maxsi", _least_signed)
    for_floats = "arith.maximumf"


@arith.op("minsi", COMMUTATIVE)
class MinSI(IntegerBinary):
    """The lesser, as signed."""

    function = np.minimum
    formula = "min({}, {})"
    monoid = Monoid("minsi", _greatest_signed)
    for_floats = "arith.minimumf"


@arith.op("maxui", COMMUTATIVE)
class MaxUI(IntegerBinary):
    """The greater, as unsigned."""

    function = np.maximum
    read = unsigned
    monoid = _monoid("maxui", 0)


@arith.op("minui", COMMUTATIVE)
class MinUI(IntegerBinary):
    """The lesser, as unsigned."""

    function = np.minimum
    read = unsigned
    monoid = _monoid("minui", _ALL_ONES)


@arith.op("shli", SHIFTS | RIGHT_IDENTITY_ZERO)
class ShLI(Wrapping):
    """Shifts left."""

    formula = "{} << {}"

    @staticmethod
    def function(value: Array, amount: Array) -> Array:
        return value << _limited(amount)

    def undefined_cases(self) -> list[UndefinedCase]:
        element = self.element

        def shifted(value: int, amount: int) -> int:
            return value << max(0, min(amount, element.width))

        promises = undefined.broken_promises(self.overflowFlags, shifted, element, element)
        return undefined.oversized_shift(self.rhs, element) + promises


@arith.op("shrsi")
class ShRSI(RightShift):
    """Shifts right, copying the sign bit."""

    formula = "{} >> {}"


@arith.op("shrui", READS_UNSIGNED)
class ShRUI(RightShift):
    """Shifts right, filling with zeros."""

    read = unsigned


@arith.op("divsi", RIGHT_IDENTITY_ONE)
class DivSI(Division):
    """Divides as signed, rounding toward zero."""

    function = truncated_division
    formula = "{} / {}"
    for_floats = "arith.divf"


@arith.op("divui", RIGHT_IDENTITY_ONE | READS_UNSIGNED)
class DivUI(Division):
    """Divides as unsigned."""

    function = operator.floordiv
    read = unsigned


@arith.op("remsi")
class RemSI(Division):
    """The signed remainder, with the sign of the dividend."""

    function = truncated_remainder
    formula = "{} % {}"


@arith.op("remui", READS_UNSIGNED)
class RemUI(Division):
    """The unsigned remainder."""

    function = operator.mod
    read = unsigned


@arith.op("floordivsi", RIGHT_IDENTITY_ONE)
class FloorDivSI(Division):
    """Divides as signed, rounding down."""

    function = operator.floordiv


@arith.op("ceildivsi", RIGHT_IDENTITY_ONE)
class CeilDivSI(Division):
    """Divides as signed, rounding up."""

    function = _ceil_div


@arith.op("ceildivui", RIGHT_IDENTITY_ONE | READS_UNSIGNED)
class CeilDivUI(Division):
    """Divides as unsigned, rounding up."""

    function = _ceil_div
    read = unsigned
