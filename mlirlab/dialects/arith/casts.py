"""Conversions between number types."""

from typing import ClassVar

import numpy as np

from mlirlab.dialects.arith import undefined
from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.arith.integers import OVERFLOW, Overflow
from mlirlab.dialects.families.elementwise import FASTMATH, FLOATS, INTEGERS, Elementwise, FastMath, Like, Rounding
from mlirlab.ir import (
    Array,
    Evaluator,
    FloatType,
    IndexType,
    IntegerType,
    Operand,
    Result,
    ScalarType,
    Type,
    Value,
    element_of,
    i64,
    like,
    scalar_of,
)
from mlirlab.ir.types import f32
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import Reading, signed, unsigned

_INTS: tuple[type[Type], ...] = (IntegerType,)
_TYPES = "attr-dict : type($operand) to type($result)"
_WITH_NNEG = (f"$operand nneg {_TYPES}",)  # a promise that later releases added; it is read and dropped


class Cast(Elementwise):
    syntax = f"$operand {_TYPES}"
    targets: ClassVar[tuple[type[Type], ...]]
    grows: ClassVar[bool | None] = None  # whether the result must be wider, or narrower
    operand: Operand[Like]
    result: Result[Like]

    @property
    def target(self) -> ScalarType:
        return scalar_of(self.result.type)

    def verify(self) -> None:
        super().verify()
        self.require_elements(self.result, self.targets)
        self.require_same_shape(self.operand, self.result)
        if self.grows is True and self.target.width <= self.element.width:
            raise self.error(f"{self.target} must be wider than {self.element}")
        if self.grows is False and self.target.width >= self.element.width:
            raise self.error(f"{self.target} must be narrower than {self.element}")


def _example(literal: str, source: str, target: str) -> str:
    return f"%a = arith.constant {literal} : {source}\n%b = $OP %a : {source} to {target}"


class FromInteger(Cast):
    elements = _INTS
    read: ClassVar[Reading] = signed


class IntegerCast(FromInteger):
    targets = _INTS

    def evaluator(self) -> Evaluator:
        load, store = type(self).read(self.element), numerics.wrap(self.target)
        return store if load is numerics.same else lambda value: store(load(value))


@arith.op("extsi")
class ExtSI(IntegerCast):
    """Widens, copying the sign bit."""

    example = _example("-1", "i8", "i32")
    grows = True


@arith.op("extui")
class ExtUI(IntegerCast):
    """Widens with zeros."""

    example = _example("-1", "i8", "i32")
    other_syntax = _WITH_NNEG
    grows = True
    read = unsigned


@arith.op("trunci")
class TruncI(IntegerCast, PartlyDefined):
    """Keeps the low bits."""

    example = _example("300", "i32", "i8")
    syntax = f"$operand {OVERFLOW} {_TYPES}"
    grows = False
    overflowFlags: Overflow = "none"

    def undefined_cases(self) -> list[UndefinedCase]:
        return undefined.broken_promises(self.overflowFlags, int, self.element, self.target)


class IndexConversion(IntegerCast):
    other_syntax = _WITH_NNEG
    example = _example("-1", "i8", "index")
    elements = targets = INTEGERS

    def verify(self) -> None:
        super().verify()
        if isinstance(self.element, IndexType) == isinstance(self.target, IndexType):
            hint = "between integers, use arith.extsi or arith.trunci"
            raise self.error("one of the two types must be index", hint=hint)


@arith.op("index_cast")
class IndexCast(IndexConversion):
    """To or from index, as signed."""


@arith.op("index_castui")
class IndexCastUI(IndexConversion):
    """To or from index, as unsigned."""

    read = unsigned


class IntegerToFloat(FromInteger):
    example = _example("-1", "i8", "f32")
    targets = FLOATS

    def evaluator(self) -> Evaluator:
        load, target = type(self).read(self.element), self.target
        return lambda value: numerics.to_float(load(value), target)


@arith.op("sitofp")
class SIToFP(IntegerToFloat):
    """From a signed integer to a float."""


@arith.op("uitofp")
class UIToFP(IntegerToFloat):
    """From an unsigned integer to a float."""

    other_syntax = _WITH_NNEG
    read = unsigned


class FloatToInteger(Cast, PartlyDefined):
    elements, targets = FLOATS, _INTS
    is_signed: ClassVar[bool]

    def undefined_cases(self) -> list[UndefinedCase]:
        return [undefined.float_out_of_range(self.target, self.is_signed)]

    def evaluator(self) -> Evaluator:
        target = self.target
        return lambda value: numerics.float_to_integer(value, target)


@arith.op("fptosi")
class FPToSI(FloatToInteger):
    """To a signed integer, rounding toward zero."""

    example = _example("-2.7", "f32", "i32")
    is_signed = True


@arith.op("fptoui")
class FPToUI(FloatToInteger):
    """To an unsigned integer, rounding toward zero."""

    example = _example("2.7", "f32", "i32")
    is_signed = False


class FloatCast(Cast):
    syntax = f"$operand {{? $roundingmode ?}} {FASTMATH} {_TYPES}"
    elements = targets = FLOATS
    roundingmode: Rounding | None = None
    fastmath: FastMath | None = None

    def evaluator(self) -> Evaluator:
        mode, target = self.roundingmode, self.target
        if mode is None or mode == "to_nearest_even":
            return lambda value: numerics.to_float(value, target)
        return lambda value: _round_directed(value, target, mode)


def _round_directed(value: Array, target: ScalarType, mode: str) -> Array:
    """The answer is the nearest float or its neighbour on the other side of `value`."""
    exact, nearest = numerics.cast(value, np.float64), numerics.to_float(value, target)
    rounded = numerics.cast(nearest, np.float64)
    other = np.nextafter(nearest, numerics.to_float(np.where(rounded < exact, np.inf, -np.inf), target))
    is_tie = rounded + numerics.cast(other, np.float64) == 2 * exact
    is_nearest_wrong = {
        "downward": rounded > exact,
        "upward": rounded < exact,
        "toward_zero": np.abs(rounded) > np.abs(exact),
        "to_nearest_away": is_tie & (np.abs(rounded) < np.abs(exact)),
    }
    return numerics.select(is_nearest_wrong[mode], other, nearest)


@arith.op("extf")
class ExtF(FloatCast):
    """Widens a float, exactly."""

    example = _example("0.1", "f16", "f32")
    grows = True


@arith.op("truncf")
class TruncF(FloatCast):
    """Rounds to a narrower float."""

    example = _example("0.1", "f32", "bf16")
    grows = False


@arith.op("convertf")
class ConvertF(FloatCast):
    """Rounds to another float of the same width."""

    example = _example("0.1", "f16", "bf16")


@arith.op("bitcast")
class Bitcast(Cast):
    """Reads the same bits as another type."""

    example = """
        %one = arith.constant 1.0 : f32
        %bits = arith.bitcast %one : f32 to i32
    """
    elements = targets = (IntegerType, FloatType)

    def verify(self) -> None:
        super().verify()
        self.require(self.element.width == self.target.width, f"{self.element} and {self.target} differ in width")

    def evaluator(self) -> Evaluator:
        return numerics.bitcast(self.element, self.target)


class Scaling(Cast):
    """Converts between a small float and a wide one, with a scale that is a power of two."""

    syntax = (
        f"$operand, $scale {{? $roundingmode ?}} {FASTMATH} attr-dict : type($operand), type($scale) to type($result)"
    )
    elements = targets = FLOATS
    scale: Operand[Like]
    roundingmode: Rounding | None = None
    fastmath: FastMath | None = None

    def verify(self) -> None:
        for value in (self.operand, self.scale, self.result):
            self.require_elements(value, FLOATS)
            self.require_same_shape(value, self.result)

    def refusal(self) -> str | None:
        return None if self.roundingmode in (None, "to_nearest_even") else "only rounding to nearest even is supported"

    def evaluator(self) -> Evaluator:
        def convert_scaled(value: Array, scale: Array) -> Array:
            exponent_only = (numerics.to_float(scale, f32).view(np.uint32) & 0x7F80_0000).view(np.float32)
            power = np.maximum(exponent_only, np.float32(2.0**-127)) + 0 * numerics.to_float(scale, f32)  # NaN stays
            return numerics.to_float(type(self).function(numerics.cast(value, np.float64), power), self.target)

        return convert_scaled


@arith.op("scaling_extf")
class ScalingExtF(Scaling):
    """Widens, and multiplies by the scale."""

    example = """
        %a = arith.constant 3.0 : f4E2M1FN
        %scale = arith.constant 2.0 : f8E8M0FNU
        %b = arith.scaling_extf %a, %scale : f4E2M1FN, f8E8M0FNU to f32
    """
    function = np.multiply


@arith.op("scaling_truncf")
class ScalingTruncF(Scaling):
    """Divides by the scale, and narrows."""

    example = """
        %a = arith.constant 3.0 : f32
        %scale = arith.constant 2.0 : f8E8M0FNU
        %b = arith.scaling_truncf %a, %scale : f32, f8E8M0FNU to f4E2M1FN
    """
    function = np.divide


def convert(build: Builder, value: Value, target: Type, is_unsigned: bool = False) -> Value:
    """Build the cast, if any is needed, that turns the elements of `value` into `target`."""
    source = element_of(value.type)
    if source == target:
        return value
    cls: type[Cast]
    if isinstance(source, FloatType) and isinstance(target, FloatType):
        if source.width == target.width:
            return convert(build, convert(build, value, f32), target)
        cls = ExtF if source.width < target.width else TruncF
    elif isinstance(source, IndexType) or isinstance(target, IndexType):
        if isinstance(source, FloatType) or isinstance(target, FloatType):
            return convert(build, convert(build, value, i64, is_unsigned), target, is_unsigned)
        cls = IndexCastUI if is_unsigned else IndexCast
    elif isinstance(source, FloatType):
        cls = FPToUI if is_unsigned else FPToSI
    elif isinstance(target, FloatType):
        cls = UIToFP if is_unsigned else SIToFP
    elif scalar_of(source).width > scalar_of(target).width:
        cls = TruncI
    else:
        cls = ExtUI if is_unsigned else ExtSI
    return build(cls, value, type=like(value.type, target))
