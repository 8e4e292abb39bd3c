"""Integer arithmetic that saturates or tells of an overflow."""

import operator
from typing import ClassVar

import numpy as np

from mlirlab.dialects.arith.undefined import range_of
from mlirlab.dialects.families.elementwise import Like
from mlirlab.dialects.llvm.dialect import both_members, intrinsic_example, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.integer_intrinsics import LEFT, RIGHT, OfTwoIntegers, exactly
from mlirlab.dialects.llvm.types import StructType
from mlirlab.ir import (
    COMMUTATIVE,
    PURE,
    Array,
    Evaluator,
    IntegerType,
    Op,
    Operand,
    Result,
    Type,
    i1,
    like,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction, Reading, signed, unsigned

_FLAGGED = "!llvm.struct<(vector<5xi8>, vector<5xi1>)>"


class Saturating(OfTwoIntegers):
    read: ClassVar[Reading]

    def evaluator(self) -> Evaluator:
        read, store = type(self).read, numerics.wrap(self.element)
        compute, fitting = exactly(type(self).function, self.element, read), range_of(self.element, read is signed)

        def saturated(lhs: Array, rhs: Array) -> Array:
            whole = np.asarray(compute(lhs, rhs))
            least, greatest = (np.array(bound, whole.dtype) for bound in (fitting[0], fitting[-1]))
            return store(np.clip(whole, least, greatest))

        return saturated


class SaturatingShift(Saturating):
    example = intrinsic_example("4xi8", a="100, -100, 7, -3", b="1, 2, 3, 4")

    @staticmethod
    def function(value: Array, amount: Array) -> Array:
        return value << (amount & 0x1FFF)  # an oversized shift may give anything, but not a huge integer


class Overflowing(Op):
    traits = PURE
    other_syntax = (intrinsic_syntax("lhs", "rhs"),)
    example = both_members(intrinsic_example("5xi8", _FLAGGED, a=LEFT, b=RIGHT), _FLAGGED)
    function: ClassVar[ArrayFunction]
    read: ClassVar[Reading]
    lhs: Operand[Like]
    rhs: Operand[Like]
    result: Result[StructType]

    def infer(self) -> Type:
        return StructType((self.lhs.type, like(self.lhs.type, i1)))

    def verify(self) -> None:
        self.require(isinstance(scalar_of(self.lhs.type), IntegerType), f"expected integers, found {self.lhs.type}")
        self.require_types([self.rhs], [self.lhs.type], "the second operand")

    def semantics(self) -> Evaluator:
        element, read = scalar_of(self.lhs.type), type(self).read
        compute, store = exactly(type(self).function, element, read), numerics.wrap(element)
        fitting = range_of(element, read is signed)

        def with_flag(lhs: Array, rhs: Array) -> tuple[Array, Array]:
            whole = compute(lhs, rhs)
            return store(whole), np.asarray((whole < fitting[0]) | (whole > fitting[-1]), bool)[()]

        return with_flag


@llvm.op("intr.sadd.sat", COMMUTATIVE)
class SAddSat(Saturating):
    """The signed sum, or the nearest number that fits."""

    function = operator.add
    read = signed


@llvm.op("intr.ssub.sat")
class SSubSat(Saturating):
    """The signed difference, or the nearest number that fits."""

    function = operator.sub
    read = signed


@llvm.op("intr.sshl.sat")
class SShlSat(SaturatingShift):
    """The signed left shift, or the nearest number that fits."""

    read = signed


@llvm.op("intr.uadd.sat", COMMUTATIVE)
class UAddSat(Saturating):
    """The unsigned sum, or the nearest number that fits."""

    function = operator.add
    read = unsigned


@llvm.op("intr.usub.sat")
class USubSat(Saturating):
    """The unsigned difference, or the nearest number that fits."""

    function = operator.sub
    read = unsigned


@llvm.op("intr.ushl.sat")
class UShlSat(SaturatingShift):
    """The unsigned left shift, or the nearest number that fits."""

    read = unsigned


@llvm.op("intr.sadd.with.overflow", COMMUTATIVE)
class SAddWithOverflow(Overflowing):
    """A struct of the sum and whether it overflowed as signed."""

    function = operator.add
    read = signed


@llvm.op("intr.ssub.with.overflow")
class SSubWithOverflow(Overflowing):
    """A struct of the difference and whether it overflowed as signed."""

    function = operator.sub
    read = signed


@llvm.op("intr.smul.with.overflow", COMMUTATIVE)
class SMulWithOverflow(Overflowing):
    """A struct of the product and whether it overflowed as signed."""

    function = operator.mul
    read = signed


@llvm.op("intr.uadd.with.overflow", COMMUTATIVE)
class UAddWithOverflow(Overflowing):
    """A struct of the sum and whether it overflowed as unsigned."""

    function = operator.add
    read = unsigned


@llvm.op("intr.usub.with.overflow")
class USubWithOverflow(Overflowing):
    """A struct of the difference and whether it overflowed as unsigned."""

    function = operator.sub
    read = unsigned


@llvm.op("intr.umul.with.overflow", COMMUTATIVE)
class UMulWithOverflow(Overflowing):
    """A struct of the product and whether it overflowed as unsigned."""

    function = operator.mul
    read = unsigned
