"""Intrinsics on floats that have three operands, two results, or an integer on one side."""

import numpy as np

from mlirlab.dialects import math
from mlirlab.dialects.families.elementwise import FLOATS, Elementwise, Like
from mlirlab.dialects.families.formulas import float_info, round_half_away
from mlirlab.dialects.llvm.dialect import FastMath, both_members, constants, intrinsic_example, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.float_intrinsics import OfFloat, OfTwoFloats
from mlirlab.dialects.llvm.twins import Twinned
from mlirlab.dialects.llvm.types import StructType
from mlirlab.ir import PURE, Array, Evaluator, Int32, IntegerType, Op, Operand, Result, Type, i1, like, scalar_of
from mlirlab.runtime import numerics


class MultiplyAdd(Elementwise):
    syntax = intrinsic_syntax("a", "b", "c")
    example = intrinsic_example("2xf32", a="0.5, 2.0", b="3.0, 5.0", c="-4.0, 1.0")
    elements = FLOATS
    formula = "{} * {} + {}"
    a: Operand[Like]
    b: Operand[Like]
    c: Operand[Like]
    result: Result[Like]
    fastmathFlags: FastMath = "none"

    def infer(self) -> Type:
        return self.a.type


@llvm.op("intr.fma")
class FMA(Twinned, MultiplyAdd):
    """`a * b + c`, without rounding the product first."""

    twin = math.Fma


@llvm.op("intr.fmuladd")
class FMulAdd(Twinned, MultiplyAdd):
    """`a * b + c`. The machine decides whether the product is rounded first; here it is not, as in `vector.fma`."""

    twin = math.Fma


@llvm.op("intr.exp10")
class Exp10(OfFloat):
    """10 to the power x."""

    def evaluator(self) -> Evaluator:
        return numerics.widened(lambda x: np.power(10.0, numerics.cast(x, np.float64)), self.element)


class WithExponent(OfTwoFloats):
    example = constants("f32", x="1.5") + constants("i32", n="-3") + "%y = $OP(%x, %n) : (f32, i32) -> f32"

    def verify(self) -> None:
        self.require_elements(self.lhs, FLOATS)
        self.require_elements(self.rhs, (IntegerType,))


@llvm.op("intr.powi")
class PowI(Twinned, WithExponent):
    """A float to the power of a signed integer."""

    twin = math.FPowI


@llvm.op("intr.ldexp")
class LoadExp(WithExponent):
    """A float times 2 to the power of a signed integer."""

    def evaluator(self) -> Evaluator:
        element = self.element
        return lambda x, n: numerics.to_float(np.ldexp(numerics.cast(x, np.float64), n), element)


class GivesPair(Op):
    traits = PURE
    syntax = intrinsic_syntax("operand")
    operand: Operand[Like]
    result: Result[StructType]
    fastmathFlags: FastMath = "none"

    def verify(self) -> None:
        members = self.result.type.members
        self.require(len(members) == 2 and members[0] == self.operand.type, "its result must be a struct of two")


@llvm.op("intr.sincos")
class Sincos(GivesPair):
    """The sine and the cosine, in a struct."""

    example = both_members(intrinsic_example("f32", "!llvm.struct<(f32, f32)>", x="0.5"), "!llvm.struct<(f32, f32)>")

    def semantics(self) -> Evaluator:
        sin, cos = (numerics.widened(function, scalar_of(self.operand.type)) for function in (np.sin, np.cos))
        return lambda x: (sin(x), cos(x))


@llvm.op("intr.frexp")
class FractionExp(GivesPair):
    """A fraction whose magnitude is at least 0.5 and below 1, and the power of two that scales it back."""

    example = both_members(intrinsic_example("f32", "!llvm.struct<(f32, i32)>", x="12.0"), "!llvm.struct<(f32, i32)>")

    def semantics(self) -> Evaluator:
        element, integer = map(scalar_of, self.result.type.members)
        to_integer = numerics.wrap(integer)

        def split(x: Array) -> tuple[Array, Array]:
            fraction, exponent = np.frexp(numerics.cast(x, np.float64))
            return numerics.to_float(fraction, element), to_integer(exponent)

        return split


class RoundsToInteger(Elementwise):
    syntax = intrinsic_syntax("operand")
    example = constants("f32", x="2.5", y="3.5") + "%a = $OP(%x) : (f32) -> i64\n%b = $OP(%y) : (f32) -> i64"
    elements = FLOATS
    operand: Operand[Like]
    result: Result[Like]

    def verify(self) -> None:
        super().verify()
        self.require_elements(self.result, (IntegerType,))
        self.require_same_shape(self.operand, self.result)

    def evaluator(self) -> Evaluator:
        rounded, target = numerics.widened(type(self).function, self.element), scalar_of(self.result.type)
        return lambda x: numerics.float_to_integer(rounded(x), target)


@llvm.op("intr.lround")
class Lround(RoundsToInteger):
    """The nearest integer, with ties away from zero."""

    function = round_half_away


@llvm.op("intr.llround")
class Llround(RoundsToInteger):
    """As `llvm.intr.lround`, for C's `long long`."""

    function = round_half_away


@llvm.op("intr.lrint")
class Lrint(RoundsToInteger):
    """The nearest integer, with ties to the even one."""

    function = np.rint


@llvm.op("intr.llrint")
class Llrint(RoundsToInteger):
    """As `llvm.intr.lrint`, for C's `long long`."""

    function = np.rint


@llvm.op("intr.is.fpclass")
class IsFPClass(Elementwise):
    """Whether a float is in one of the classes that `bit` marks.

    From the lowest bit: signalling NaN, quiet NaN, -inf, -normal, -subnormal, -0, +0, +subnormal, +normal, +inf.
    """

    other_syntax = (intrinsic_syntax("operand"),)
    example = intrinsic_example("4xf32", "4xi1", "bit = 515 : i32", x="0x7F800000, 0xFF800000, 0x7FC00000, 1.0")
    elements = FLOATS
    operand: Operand[Like]
    result: Result[Like]
    bit: Int32

    def infer(self) -> Type:
        return like(self.operand.type, i1)

    def evaluator(self) -> Evaluator:
        info, raw = float_info(self.element), f"u{self.element.dtype.itemsize}"

        def is_in_class(x: Array) -> Array:
            size = np.abs(x)
            steps_from_zero = np.int64(size > 0) + (size >= info.smallest_normal) + np.isinf(size)
            is_quiet = np.int64(x.view(raw) >> (info.nmant - 1) & 1)
            position = np.where(np.signbit(x), 5 - steps_from_zero, 6 + steps_from_zero)
            return (self.bit >> np.where(np.isnan(x), is_quiet, position) & 1) == 1

        return is_in_class
