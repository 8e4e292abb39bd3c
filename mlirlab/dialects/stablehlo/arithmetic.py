"""StableHLO's arithmetic where it differs from NumPy's. Where the specification leaves a choice, this is XLA's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlirlab.dialects.families.formulas import leading_zero_bits, make_complex
from mlirlab.ir import ComplexType, Evaluator, FloatType, Type, i1
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import Convert, cast, select

BOOLEAN, INTEGER, FLOAT, COMPLEX = "boolean", "integer", "float", "complex"


def kind_of(element: Type) -> str:
    if isinstance(element, FloatType | ComplexType):
        return FLOAT if isinstance(element, FloatType) else COMPLEX
    return BOOLEAN if element == i1 else INTEGER


def part_of(element: Any) -> Any:
    return element.part if isinstance(element, ComplexType) else element


def integer_range(element: Any) -> tuple[int, int]:
    lowest = 0 if is_unsigned(element) else -(1 << element.width - 1)
    return lowest, lowest + (1 << element.width) - 1


def in_double(function: Evaluator, source: Any, target: Any) -> Evaluator:
    """Computes in f64 and rounds once, so the answer does not depend on the machine's vector library."""
    wide = np.complex128 if kind_of(source) == COMPLEX else np.float64

    def compute(*operands: Any) -> Any:
        exact = function(*[cast(operand, wide) for operand in operands])
        return numerics.to_float(exact, target) if kind_of(target) == FLOAT else cast(exact, target.dtype)

    return compute


def converter(source: Any, target: Any) -> Convert:
    """Integers wrap, floats saturate when they become integers, and an imaginary part is dropped."""
    before, after = kind_of(source), kind_of(target)
    if source == target:
        return numerics.same
    if before == COMPLEX != after:
        from_part = converter(source.part, target)
        return lambda value: from_part(value.real)
    if after == COMPLEX:
        to_part = numerics.same if before == COMPLEX else converter(source, target.part)
        return lambda value: cast(to_part(value), target.dtype)
    if after == FLOAT:
        return lambda value: numerics.to_float(value, target)
    if after == BOOLEAN:
        return lambda value: cast(value, bool)
    return _saturating(target) if before == FLOAT else numerics.wrap(target)


def _saturating(target: Any) -> Convert:
    lowest, highest = integer_range(target)

    def convert(value: Any) -> Any:
        wide = cast(value, np.float64)
        too_big = wide >= float(highest + 1)
        inside = np.where(too_big | np.isnan(wide), 0.0, np.maximum(wide, float(lowest)))
        return select(too_big, target.dtype.type(highest), numerics.float_to_integer(inside, target))

    return convert


def total_order_key(value: Any, element: Any) -> Any:
    """Integers that sort as IEEE 754's totalOrder does: -NaN, -inf, -0.0, 0.0, inf, NaN."""
    bits = cast(value.view(f"u{value.itemsize}"), np.int64)
    if element.name == "f8E8M0FNU":  # it has no sign bit
        return bits
    magnitude = bits & (1 << element.width - 1) - 1
    return np.where(bits == magnitude, magnitude, ~magnitude)


def divide_integers(lhs: Any, rhs: Any) -> Any:
    """Division by zero gives all ones."""
    return np.where(rhs == 0, ~(lhs & rhs), numerics.truncated_division(lhs, rhs))[()]


def integer_remainder(lhs: Any, rhs: Any) -> Any:
    return np.where(rhs == 0, lhs, np.fmod(lhs, rhs))[()]


def integer_power(base: Any, exponent: Any) -> Any:
    """A negative exponent gives 0, unless the base is 1 or -1."""
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (abs(base) != 1), 0, power)[()]


def on_bits(function: Callable[..., Any], read: Callable[[Any], Convert] = numerics.unsigned) -> Any:
    """For a function that also takes the width, and reads its operands as `read` says, whatever their type."""
    return lambda element: numerics.integer_kernel(lambda *bits: function(*bits, element.width), element, read)


def shift_right_arithmetic(value: Any, amount: Any, width: int) -> Any:
    return value >> np.where((amount < 0) | (amount >= width), width - 1, amount)


def leading_zeros(value: Any, width: int) -> Any:
    return width - np.bitwise_count(~leading_zero_bits(value, width))


def float_sign(value: Any) -> Any:
    return np.where(value == 0, value, np.sign(value))


def logistic(value: Any) -> Any:
    return 1 / (1 + np.exp(-value))


def complex_square(value: Any) -> Any:
    x, y = value.real, value.imag
    real = np.where(np.isfinite(x) & (abs(x) == abs(y)), 0.0, (x - y) * (x + y))
    return make_complex(real, 2 * (x * y))


def complex_product(lhs: Any, rhs: Any) -> Any:
    """NumPy's own fuses a multiplication and an addition on some machines."""
    return make_complex(lhs.real * rhs.real - lhs.imag * rhs.imag, lhs.real * rhs.imag + lhs.imag * rhs.real)
