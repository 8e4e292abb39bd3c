"""Integer arithmetic. The integers are signless: each op says how it reads their bits, and results wrap around."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np

from mlirlab.dialects.arith import undefined
from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.families.elementwise import INTEGERS, Binary, Elementwise, Like
from mlirlab.ir import (
    COMMUTATIVE,
    DEPENDS_ON_WIDTH,
    MAY_FAIL,
    READS_UNSIGNED,
    RIGHT_IDENTITY_ONE,
    RIGHT_IDENTITY_ZERO,
    SHIFTS,
    USES_RUN,
    ConditionallySpeculatable,
    Evaluator,
    Flag,
    IntegerType,
    KnownValues,
    Monoid,
    Operand,
    Result,
    Type,
    element_of,
    i1,
    like,
)
from mlirlab.ir.bits import from_integers
from mlirlab.ir.kinds import AngledKind
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import (
    integer_kernel,
    select,
    signed,
    truncated_division,
    truncated_remainder,
    unsigned,
    wrap,
)

Overflow = Annotated[str, AngledKind("#arith.overflow")]
OVERFLOW = "{? overflow$overflowFlags ?}"
_FLOAT_TWINS = {
    "addi": "addf",
    "subi": "subf",
    "muli": "mulf",
    "divsi": "divf",
    "maxsi": "maximumf",
    "minsi": "minimumf",
}


class IntegerBinary(Binary):
    elements = INTEGERS
    read: ClassVar[Any] = staticmethod(signed)

    def hint(self, element: Type) -> str | None:
        twin = _FLOAT_TWINS.get(self.name.removeprefix("arith."))
        return twin and f"for floats, use arith.{twin}"

    def evaluator(self) -> Evaluator:
        return integer_kernel(type(self).function, self.element, self.read)


class Bitwise(IntegerBinary):
    def evaluator(self) -> Evaluator:
        return type(self).function if self.element.width <= 64 else super().evaluator()


class Wrapping(IntegerBinary, PartlyDefined):
    """`nsw` and `nuw` promise that there is no overflow. If there is, we wrap, but the result is undefined."""

    syntax = f"$lhs, $rhs {OVERFLOW} attr-dict : type($lhs, $rhs)"
    overflowFlags: Overflow = "none"

    def undefined_cases(self) -> list[UndefinedCase]:
        return undefined.broken_promises(self.overflowFlags, type(self).function, self.element, self.element)


class LeftShift(Wrapping):
    def undefined_cases(self) -> list[UndefinedCase]:
        element = self.element

        def shifted(value: int, amount: int) -> int:
            return value << max(0, min(amount, element.width))

        promises = undefined.broken_promises(self.overflowFlags, shifted, element, element)
        return undefined.oversized_shift(self.rhs, element) + promises


class Exact(IntegerBinary):
    syntax = "$lhs, $rhs {? exact$isExact ?} attr-dict : type($lhs, $rhs)"
    isExact: Flag = False


class RightShift(Exact, PartlyDefined):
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
        divide, one = super().evaluator(), from_integers([1], self.element)[0]

        def checked(run: Any, lhs: Any, rhs: Any) -> Any:
            by_zero = np.equal(rhs, 0)
            if not by_zero.any():
                return divide(lhs, rhs)
            quotient = divide(lhs, select(by_zero, one, rhs))
            return run.poison(self, quotient, by_zero, lambda pick: f"it divides {pick(lhs)} by zero")

        return checked


def _binary(
    family: Any, name: str, doc: str, function: Callable[..., Any], formula: str | None, traits: int = 0, **more: Any
) -> type[IntegerBinary]:
    example = f"""
        %a = arith.constant -7 : i8
        %b = arith.constant 2 : i8
        %c = arith.{name} %a, %b : i8
    """
    read = unsigned if name.endswith("ui") else signed
    if "monoid" in more:
        traits |= COMMUTATIVE
    return arith.member(
        family, name, doc, traits, function=function, read=read, formula=formula, example=example, **more
    )


def _monoid(kind: str, neutral: Callable[[int], int]) -> Monoid:
    """`neutral` is given the number with only the sign bit set."""
    return Monoid(kind, lambda type: from_integers([neutral(1 << type.width - 1)], type)[0])


def _shift(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A shift by the width or more may give any value, but must not make Python build a huge integer."""
    return lambda value, amount: function(value, amount & 0x1FFF if amount.dtype == object else amount)


def _ceil_div(lhs: Any, rhs: Any) -> Any:
    return lhs // rhs + (lhs % rhs != 0)


AddI = _binary(Wrapping, "addi", "Adds integers.", operator.add, "{} + {}", monoid=_monoid("add", lambda _: 0))
SubI = _binary(Wrapping, "subi", "Subtracts integers.", operator.sub, "{} - {}", RIGHT_IDENTITY_ZERO)
MulI = _binary(Wrapping, "muli", "Multiplies integers.", operator.mul, "{} * {}", monoid=_monoid("mul", lambda _: 1))
AndI = _binary(Bitwise, "andi", "Bitwise and.", operator.and_, "{} & {}", monoid=_monoid("and", lambda _: -1))
OrI = _binary(Bitwise, "ori", "Bitwise or.", operator.or_, "{} | {}", monoid=_monoid("or", lambda _: 0))
XOrI = _binary(Bitwise, "xori", "Bitwise exclusive or.", operator.xor, "{} ^ {}", monoid=_monoid("xor", lambda _: 0))
MaxSI = _binary(
    IntegerBinary,
    "maxsi",
    "The greater, as signed.",
    np.maximum,
    "max({}, {})",
    monoid=_monoid("maxsi", lambda sign: -sign),
)
MinSI = _binary(
    IntegerBinary,
    "minsi",
    "The lesser, as signed.",
    np.minimum,
    "min({}, {})",
    monoid=_monoid("minsi", lambda sign: sign - 1),
)
MaxUI = _binary(
    IntegerBinary, "maxui", "The greater, as unsigned.", np.maximum, None, monoid=_monoid("maxui", lambda _: 0)
)
MinUI = _binary(
    IntegerBinary, "minui", "The lesser, as unsigned.", np.minimum, None, monoid=_monoid("minui", lambda _: -1)
)
ShLI = _binary(LeftShift, "shli", "Shifts left.", _shift(operator.lshift), "{} << {}", SHIFTS | RIGHT_IDENTITY_ZERO)
ShRSI = _binary(
    RightShift,
    "shrsi",
    "Shifts right, copying the sign bit.",
    _shift(operator.rshift),
    "{} >> {}",
    SHIFTS | RIGHT_IDENTITY_ZERO,
)
ShRUI = _binary(
    RightShift,
    "shrui",
    "Shifts right, filling with zeros.",
    _shift(operator.rshift),
    None,
    SHIFTS | RIGHT_IDENTITY_ZERO | READS_UNSIGNED,
)
DivSI = _binary(
    Division, "divsi", "Divides as signed, rounding toward zero.", truncated_division, "{} / {}", RIGHT_IDENTITY_ONE
)
DivUI = _binary(Division, "divui", "Divides as unsigned.", operator.floordiv, None, RIGHT_IDENTITY_ONE | READS_UNSIGNED)
RemSI = _binary(
    Division, "remsi", "The signed remainder, with the sign of the dividend.", truncated_remainder, "{} % {}"
)
RemUI = _binary(Division, "remui", "The unsigned remainder.", operator.mod, None, READS_UNSIGNED)
FloorDivSI = _binary(
    Division, "floordivsi", "Divides as signed, rounding down.", operator.floordiv, None, RIGHT_IDENTITY_ONE
)
CeilDivSI = _binary(Division, "ceildivsi", "Divides as signed, rounding up.", _ceil_div, None, RIGHT_IDENTITY_ONE)
CeilDivUI = _binary(
    Division, "ceildivui", "Divides as unsigned, rounding up.", _ceil_div, None, RIGHT_IDENTITY_ONE | READS_UNSIGNED
)


class Extended(Elementwise):
    """Computes at twice the width, and returns the low and the high part."""

    traits = Elementwise.traits | DEPENDS_ON_WIDTH
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs)"
    elements = INTEGERS
    read: ClassVar[Any]
    lhs: Operand[Like]
    rhs: Operand[Like]
    low: Result[Like]
    high: Result[Like]

    def infer(self) -> list[Type]:
        return [self.lhs.type, self.lhs.type]

    def evaluator(self) -> Evaluator:
        width = self.element.width
        load, widen = self.read(self.element), wrap(IntegerType(2 * width))
        low, high = (wrap(element_of(result.type)) for result in self.results)

        def compute(lhs: Any, rhs: Any) -> tuple[Any, Any]:
            whole = type(self).function(widen(load(lhs)), widen(load(rhs)))
            return low(whole), high(whole >> width)

        return compute


class Carrying(Extended):
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs, $low), type($high)"

    def infer(self) -> list[Type]:
        return [self.lhs.type, like(self.lhs.type, i1)]


def _extended(family: Any, name: str, doc: str, function: Callable[..., Any]) -> type[Extended]:
    example = f"""
        %a = arith.constant 100 : i8
        %b = arith.constant -50 : i8
        %low, %high = arith.{name} %a, %b : i8{", i1" if family is Carrying else ""}
    """
    return arith.member(
        family, name, doc, function=function, read=unsigned if "ui_" in name else signed, example=example
    )


AddUIExtended = _extended(Carrying, "addui_extended", "The sum, and whether it overflowed as unsigned.", operator.add)
SubUIExtended = _extended(
    Carrying, "subui_extended", "The difference, and whether it borrowed as unsigned.", operator.sub
)
MulSIExtended = _extended(Extended, "mulsi_extended", "The low and high halves of the signed product.", operator.mul)
MulUIExtended = _extended(Extended, "mului_extended", "The low and high halves of the unsigned product.", operator.mul)
