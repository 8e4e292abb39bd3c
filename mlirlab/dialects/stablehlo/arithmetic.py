"""StableHLO's arithmetic where it differs from NumPy's. Where the specification leaves a choice, this is XLA's."""

from typing import overload

import numpy as np

from mlirlab.dialects.families.formulas import leading_zero_bits, make_complex
from mlirlab.ir import (
    Array,
    ComplexType,
    FloatType,
    ScalarType,
    Type,
    f32,
    i1,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction, Convert, cast, select

BOOLEAN, INTEGER, FLOAT, COMPLEX = "boolean", "integer", "float", "complex"
SIGNLESS_FLOAT = FloatType("f8E8M0FNU")  # the one float that has no sign bit


def kind_of(element: Type) -> str:
    if isinstance(element, FloatType | ComplexType):
        return FLOAT if isinstance(element, FloatType) else COMPLEX
    return BOOLEAN if element == i1 else INTEGER


@overload
def part_of(element: ScalarType) -> ScalarType: ...
@overload
def part_of(element: Type) -> Type: ...
def part_of(element: Type) -> Type:
    """The type of its real part."""
    return element.part if isinstance(element, ComplexType) else element


def accumulator_of(element: ScalarType) -> ScalarType:
    """Floats narrower than f32 are summed in f32, as hardware does."""
    return f32 if kind_of(element) == FLOAT and element.width < 32 else element


def integer_range(element: ScalarType) -> tuple[int, int]:
    lowest = 0 if is_unsigned(element) else -(1 << (element.width - 1))
    return lowest, lowest + (1 << element.width) - 1


def in_double(function: ArrayFunction, source: ScalarType, target: ScalarType) -> ArrayFunction:
    """Computes in f64 and rounds once, so the answer does not depend on the machine's vector library."""
    wide = np.complex128 if kind_of(source) == COMPLEX else np.float64

    def compute(*operands: Array) -> Array:
        exact = function(*[cast(operand, wide) for operand in operands])
        return numerics.to_float(exact, target) if kind_of(target) == FLOAT else cast(exact, target.dtype)

    return compute


def converter(source: ScalarType, target: ScalarType) -> Convert:
    """Integers wrap, floats saturate when they become integers, and an imaginary part is dropped."""
    before, after = kind_of(source), kind_of(target)
    if source == target:
        return numerics.same
    if before == COMPLEX and after != COMPLEX:
        from_part = converter(part_of(source), target)
        return lambda value: from_part(value.real)
    if after == COMPLEX:
        to_part = numerics.same if before == COMPLEX else converter(source, part_of(target))
        return lambda value: cast(to_part(value), target.dtype)
    if after == FLOAT:
        return lambda value: numerics.to_float(value, target)
    if after == BOOLEAN:
        return lambda value: cast(value, bool)
    return _saturating(target) if before == FLOAT else numerics.wrap(target)


def _saturating(target: ScalarType) -> Convert:
    lowest, highest = integer_range(target)

    def convert(value: Array) -> Array:
        wide = cast(value, np.float64)
        too_big = wide >= float(highest + 1)
        inside = np.where(too_big | np.isnan(wide), 0.0, np.maximum(wide, float(lowest)))
        return select(too_big, target.dtype.type(highest), numerics.float_to_integer(inside, target))

    return convert


def total_order_key(value: Array, element: ScalarType) -> Array:
    """Integers that sort as IEEE 754's totalOrder does: -NaN, -inf, -0.0, 0.0, inf, NaN."""
    bits = cast(value.view(f"u{value.itemsize}"), np.int64)
    if element == SIGNLESS_FLOAT:
        return bits
    magnitude = bits & ((1 << (element.width - 1)) - 1)
    return np.where(bits == magnitude, magnitude, ~magnitude)


def divide_integers(lhs: Array, rhs: Array) -> Array:
    """Division by zero gives all ones."""
    return np.where(rhs == 0, ~(lhs & rhs), numerics.truncated_division(lhs, rhs))[()]


def integer_remainder(lhs: Array, rhs: Array) -> Array:
    return np.where(rhs == 0, lhs, np.fmod(lhs, rhs))[()]


def integer_power(base: Array, exponent: Array) -> Array:
    """A negative exponent gives 0, unless the base is 1 or -1."""
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (abs(base) != 1), 0, power)[()]


def shift_right_arithmetic(value: Array, amount: Array, width: int) -> Array:
    return value >> np.where((amount < 0) | (amount >= width), width - 1, amount)


def leading_zeros(value: Array, width: int) -> Array:
    return width - np.bitwise_count(~leading_zero_bits(value, width))


def float_sign(value: Array) -> Array:
    return np.where(value == 0, value, np.sign(value))


def logistic(value: Array) -> Array:
    return 1 / (1 + np.exp(-value))


def complex_square(value: Array) -> Array:
    x, y = value.real, value.imag
    real = np.where(np.isfinite(x) & (abs(x) == abs(y)), 0.0, (x - y) * (x + y))
    return make_complex(real, 2 * (x * y))


def complex_product(lhs: Array, rhs: Array) -> Array:
    """NumPy's own fuses a multiplication and an addition on some machines."""
    return make_complex(lhs.real * rhs.real - lhs.imag * rhs.imag, lhs.real * rhs.imag + lhs.imag * rhs.real)
