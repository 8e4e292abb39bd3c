"""Conversions between number types."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mlirlab.dialects.arith import undefined
from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.arith.integers import OVERFLOW, Overflow
from mlirlab.dialects.families.elementwise import FASTMATH, FLOATS, INTEGERS, Elementwise, FastMath, Like, Rounding
from mlirlab.ir import (
    Evaluator,
    FloatType,
    IndexType,
    IntegerType,
    Operand,
    Result,
    Type,
    Value,
    element_of,
    i64,
    like,
)
from mlirlab.ir.types import f32
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import Convert, signed, unsigned

_INTS = (IntegerType,)
_TYPES = "attr-dict : type($operand) to type($result)"


class Cast(Elementwise):
    syntax = f"$operand {_TYPES}"
    targets: ClassVar[tuple[type[Type], ...]]
    grows: ClassVar[bool | None] = None  # whether the result must be wider, or narrower
    converter: ClassVar[Callable[..., Convert]]
    operand: Operand[Like]
    result: Result[Like]

    @property
    def target(self) -> Any:
        return element_of(self.result.type)

    def verify(self) -> None:
        super().verify()
        self.require_elements(self.result, self.targets)
        self.require_same_shape(self.operand, self.result)
        before, after = self.element.width, self.target.width
        if self.grows is not None and not (after > before if self.grows else after < before):
            raise self.error(f"{self.target} must be {'wider' if self.grows else 'narrower'} than {self.element}")

    def evaluator(self) -> Evaluator:
        return type(self).converter(self.element, self.target)


class UnsignedCast(Cast):
    """`nneg`, a promise that later releases added, is read and dropped."""

    other_syntax = (f"$operand nneg {_TYPES}",)


class IntegerTruncation(Cast, PartlyDefined):
    syntax = f"$operand {OVERFLOW} {_TYPES}"
    overflowFlags: Overflow = "none"

    def undefined_cases(self) -> list[UndefinedCase]:
        return undefined.broken_promises(self.overflowFlags, int, self.element, self.target)


class FloatToSigned(Cast, PartlyDefined):
    def undefined_cases(self) -> list[UndefinedCase]:
        return [undefined.float_out_of_range(self.target, is_signed=True)]


class FloatToUnsigned(Cast, PartlyDefined):
    def undefined_cases(self) -> list[UndefinedCase]:
        return [undefined.float_out_of_range(self.target, is_signed=False)]


class FloatCast(Cast):
    syntax = f"$operand {{? $roundingmode ?}} {FASTMATH} {_TYPES}"
    roundingmode: Rounding | None = None
    fastmath: FastMath | None = None

    def evaluator(self) -> Evaluator:
        mode, target = self.roundingmode, self.target
        if mode in (None, "to_nearest_even"):
            return super().evaluator()
        return lambda value: _round_directed(value, target, mode)


def _round_directed(value: Any, target: FloatType, mode: Any) -> Any:
    """The answer is the nearest float or its neighbour on the other side of `value`."""
    exact, nearest = numerics.cast(value, np.float64), numerics.to_float(value, target)
    rounded = numerics.cast(nearest, np.float64)
    other = np.nextafter(nearest, numerics.to_float(np.where(rounded < exact, np.inf, -np.inf), target))
    wrong = {
        "downward": rounded > exact,
        "upward": rounded < exact,
        "toward_zero": np.abs(rounded) > np.abs(exact),
        "to_nearest_away": (np.abs(rounded) < np.abs(exact))
        & (rounded + numerics.cast(other, np.float64) == 2 * exact),
    }
    return numerics.select(wrong[mode], other, nearest)


def _between_integers(read: Callable[[Any], Convert]) -> Callable[[Any, Any], Convert]:
    def converter(source: Any, target: Any) -> Convert:
        load, store = read(source), numerics.wrap(target)
        return store if load is numerics.same else lambda value: store(load(value))

    return converter


def _to_float(read: Callable[[Any], Convert]) -> Callable[[Any, Any], Convert]:
    def converter(source: Any, target: Any) -> Convert:
        load = read(source)
        return lambda value: numerics.to_float(load(value), target)

    return converter


def _to_integer(source: Any, target: Any) -> Convert:
    return lambda value: numerics.float_to_integer(value, target)


def _cast(
    family: Any, name: str, doc: str, sample: str, converter: Any, elements: Any, targets: Any, **more: Any
) -> type[Cast]:
    literal, _, types = sample.partition(" : ")
    example = f"""
        %a = arith.constant {literal} : {types.split()[0]}
        %b = arith.{name} %a : {types}
    """
    return arith.member(
        family, name, doc, converter=converter, elements=elements, targets=targets, example=example, **more
    )


_SIGNED, _UNSIGNED, _FLOAT = _between_integers(signed), _between_integers(unsigned), _to_float(lambda _: numerics.same)

ExtSI = _cast(Cast, "extsi", "Widens, copying the sign bit.", "-1 : i8 to i32", _SIGNED, _INTS, _INTS, grows=True)
ExtUI = _cast(UnsignedCast, "extui", "Widens with zeros.", "-1 : i8 to i32", _UNSIGNED, _INTS, _INTS, grows=True)
TruncI = _cast(
    IntegerTruncation, "trunci", "Keeps the low bits.", "300 : i32 to i8", _SIGNED, _INTS, _INTS, grows=False
)
ExtF = _cast(FloatCast, "extf", "Widens a float, exactly.", "0.1 : f16 to f32", _FLOAT, FLOATS, FLOATS, grows=True)
TruncF = _cast(
    FloatCast, "truncf", "Rounds to a narrower float.", "0.1 : f32 to bf16", _FLOAT, FLOATS, FLOATS, grows=False
)
ConvertF = _cast(
    FloatCast, "convertf", "Rounds to another float of the same width.", "0.1 : f16 to bf16", _FLOAT, FLOATS, FLOATS
)
SIToFP = _cast(Cast, "sitofp", "From a signed integer to a float.", "-1 : i8 to f32", _to_float(signed), _INTS, FLOATS)
UIToFP = _cast(
    UnsignedCast, "uitofp", "From an unsigned integer to a float.", "-1 : i8 to f32", _to_float(unsigned), _INTS, FLOATS
)
FPToSI = _cast(
    FloatToSigned,
    "fptosi",
    "To a signed integer, rounding toward zero.",
    "-2.7 : f32 to i32",
    _to_integer,
    FLOATS,
    _INTS,
)
FPToUI = _cast(
    FloatToUnsigned,
    "fptoui",
    "To an unsigned integer, rounding toward zero.",
    "2.7 : f32 to i32",
    _to_integer,
    FLOATS,
    _INTS,
)


class IndexConversion(UnsignedCast):
    def verify(self) -> None:
        super().verify()
        sides = sum(isinstance(side, IndexType) for side in (self.element, self.target))
        self.require(
            sides == 1, "one of the two types must be index", hint="between integers, use arith.extsi or arith.trunci"
        )


IndexCast = _cast(
    IndexConversion, "index_cast", "To or from index, as signed.", "-1 : i32 to index", _SIGNED, INTEGERS, INTEGERS
)
IndexCastUI = _cast(
    IndexConversion, "index_castui", "To or from index, as unsigned.", "-1 : i8 to index", _UNSIGNED, INTEGERS, INTEGERS
)


@arith.op("bitcast")
class Bitcast(Cast):
    """Reads the same bits as another type."""

    example = """
        %one = arith.constant 1.0 : f32
        %bits = arith.bitcast %one : f32 to i32
    """
    elements = targets = (IntegerType, FloatType)
    converter = staticmethod(numerics.bitcast)

    def verify(self) -> None:
        super().verify()
        self.require(self.element.width == self.target.width, f"{self.element} and {self.target} differ in width")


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
        def convert_scaled(value: Any, scale: Any) -> Any:
            exponent_only = (numerics.to_float(scale, f32).view(np.uint32) & 0x7F80_0000).view(np.float32)
            power = np.maximum(exponent_only, np.float32(2.0**-127)) + 0 * numerics.to_float(scale, f32)  # NaN stays
            return numerics.to_float(type(self).function(numerics.cast(value, np.float64), power), self.target)

        return convert_scaled


def _scaling(name: str, doc: str, function: Any, source: str, target: str) -> type[Scaling]:
    example = f"""
        %a = arith.constant 3.0 : {source}
        %scale = arith.constant 2.0 : f8E8M0FNU
        %b = arith.{name} %a, %scale : {source}, f8E8M0FNU to {target}
    """
    return arith.member(Scaling, name, doc, function=function, example=example)


ScalingExtF = _scaling("scaling_extf", "Widens, and multiplies by the scale.", np.multiply, "f4E2M1FN", "f32")
ScalingTruncF = _scaling("scaling_truncf", "Divides by the scale, and narrows.", np.divide, "f32", "f4E2M1FN")


def convert(build: Builder, value: Value, target: Any, is_unsigned: bool = False) -> Value:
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
    elif source.width > target.width:
        cls = TruncI
    else:
        cls = ExtUI if is_unsigned else ExtSI
    return build(cls, value, type=like(value.type, target))
