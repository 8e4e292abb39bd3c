"""Intrinsics on integers: extremes, comparisons, and counting and moving bits."""

from typing import ClassVar

import numpy as np

from mlirlab.dialects import arith, math
from mlirlab.dialects.families.elementwise import Binary, Elementwise, Like, Unary
from mlirlab.dialects.llvm.dialect import intrinsic_example, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.twins import Twinned
from mlirlab.ir import (
    COMMUTATIVE,
    Array,
    Bool,
    Evaluator,
    IntegerType,
    Operand,
    Result,
    ScalarType,
    Type,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction, Reading, signed, unsigned

LEFT, RIGHT = "100, -100, 7, -3, 20", "60, 50, 3, -2, 90"


def exactly(function: ArrayFunction, element: ScalarType, read: Reading) -> ArrayFunction:
    """`function`, on integers so wide that a product of two of these cannot overflow."""
    load, widen = read(element), numerics.wrap(IntegerType(max(2 * element.width + 1, 64)))
    return lambda *operands: function(*[widen(load(operand)) for operand in operands])


class OfInteger(Unary):
    syntax = intrinsic_syntax("operand")
    example = intrinsic_example("3xi16", x="12, 0, -300")
    elements = (IntegerType,)


class OfTwoIntegers(Binary):
    syntax = intrinsic_syntax("lhs", "rhs")
    example = intrinsic_example("5xi8", a=LEFT, b=RIGHT)
    elements = (IntegerType,)


@llvm.op("intr.smax", COMMUTATIVE)
class SMax(Twinned, OfTwoIntegers):
    """The greater, as signed."""

    twin = arith.MaxSI


@llvm.op("intr.smin", COMMUTATIVE)
class SMin(Twinned, OfTwoIntegers):
    """The lesser, as signed."""

    twin = arith.MinSI


@llvm.op("intr.umax", COMMUTATIVE)
class UMax(Twinned, OfTwoIntegers):
    """The greater, as unsigned."""

    twin = arith.MaxUI


@llvm.op("intr.umin", COMMUTATIVE)
class UMin(Twinned, OfTwoIntegers):
    """The lesser, as unsigned."""

    twin = arith.MinUI


@llvm.op("intr.ctpop")
class CtPop(Twinned, OfInteger):
    """How many bits are set."""

    twin = math.CtPop


class WithPoisonFlag(Twinned):
    """Its flag lets the compiler assume that the one awkward operand never comes."""

    other_syntax = (intrinsic_syntax("operand"),)
    elements = (IntegerType,)
    operand: Operand[Like]
    result: Result[Like]

    def infer(self) -> Type:
        return self.operand.type


@llvm.op("intr.abs")
class Abs(WithPoisonFlag):
    """The magnitude of a signed integer. The most negative one stays as it is."""

    example = intrinsic_example("3xi8", None, "is_int_min_poison = false", x="-5, 3, -128")
    twin = math.AbsI
    is_int_min_poison: Bool


@llvm.op("intr.ctlz")
class CountLeadingZeros(WithPoisonFlag):
    """How many zero bits stand above the highest one."""

    example = intrinsic_example("3xi8", None, "is_zero_poison = false", x="12, 0, -3")
    twin = math.CountLeadingZeros
    is_zero_poison: Bool


@llvm.op("intr.cttz")
class CountTrailingZeros(WithPoisonFlag):
    """How many zero bits stand below the lowest one."""

    example = intrinsic_example("3xi8", None, "is_zero_poison = false", x="12, 0, -3")
    twin = math.CountTrailingZeros
    is_zero_poison: Bool


class Reversal(OfInteger):
    unit: ClassVar[int]  # how many bits stay together

    def verify(self) -> None:
        super().verify()
        self.require(self.element.width % self.unit == 0, f"{self.element} is not made of whole bytes")

    def evaluator(self) -> Evaluator:
        width, unit = self.element.width, self.unit

        def reverse(x: Array) -> Array:
            result = x & 0
            for start in range(0, width, unit):
                result = result | (x >> start & (2**unit - 1)) << (width - unit - start)
            return result

        return numerics.integer_function(reverse, self.element, unsigned)


@llvm.op("intr.bswap")
class ByteSwap(Reversal):
    """Reverses the order of the bytes."""

    unit = 8


@llvm.op("intr.bitreverse")
class BitReverse(Reversal):
    """Reverses the order of the bits."""

    unit = 1


class FunnelShift(Elementwise):
    syntax = intrinsic_syntax("high", "low", "amount")
    example = intrinsic_example("3xi8", a="100, -100, 7", b="60, 50, -3", amount="3, 8, 13")
    elements = (IntegerType,)
    shifts_left: ClassVar[bool]
    high: Operand[Like]
    low: Operand[Like]
    amount: Operand[Like]
    result: Result[Like]

    def infer(self) -> Type:
        return self.high.type

    def evaluator(self) -> Evaluator:
        width, store = self.element.width, numerics.wrap(self.element)

        def shift(high: Array, low: Array, amount: Array) -> Array:
            places = width - amount % width if self.shifts_left else amount % width
            return store((high << width | low) >> places)

        return exactly(shift, self.element, unsigned)


@llvm.op("intr.fshl")
class Fshl(FunnelShift):
    """Joins two integers, shifts them left, and keeps the high half."""

    shifts_left = True


@llvm.op("intr.fshr")
class Fshr(FunnelShift):
    """Joins two integers, shifts them right, and keeps the low half."""

    shifts_left = False


class ThreeWayComparison(Elementwise):
    syntax, example, elements = OfTwoIntegers.syntax, OfTwoIntegers.example, OfTwoIntegers.elements
    read: ClassVar[Reading]
    lhs: Operand[Like]
    rhs: Operand[Like]
    result: Result[Like]

    def evaluator(self) -> Evaluator:
        load, store = type(self).read(self.element), numerics.wrap(scalar_of(self.result.type))
        return lambda lhs, rhs: store(np.int8(load(lhs) > load(rhs)) - np.int8(load(lhs) < load(rhs)))


@llvm.op("intr.scmp")
class SCmp(ThreeWayComparison):
    """-1, 0 or 1 as the first is less, equal or greater, as signed."""

    read = signed


@llvm.op("intr.ucmp")
class UCmp(ThreeWayComparison):
    """-1, 0 or 1 as the first is less, equal or greater, as unsigned."""

    read = unsigned
