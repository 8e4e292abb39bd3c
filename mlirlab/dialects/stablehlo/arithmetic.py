"""StableHLO's arithmetic where it differs from NumPy's. Where the specification leaves a choice, this is XLA's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlirlab.ir import ComplexType, FloatType, Kernel, Type, i1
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


def float_info(element: Any) -> Any:
    if not numerics.is_ml_dtype(element.dtype):
        return np.finfo(element.dtype)
    import ml_dtypes

    return ml_dtypes.finfo(element.dtype)


def in_double(function: Kernel, source: Any, target: Any) -> Kernel:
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


def make_complex(real: Any, imaginary: Any) -> Any:
    """`real + 1j * imaginary` would turn an infinity into a NaN."""
    result = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), f"c{2 * real.itemsize}")
    result.real, result.imag = real, imaginary
    return result[()]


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
    for step in (1, 2, 4, 8, 16, 32):  # smear the highest one over all lower bits
        value = value | value >> step
    return width - np.bitwise_count(value)


def round_half_away(value: Any) -> Any:
    whole = np.trunc(value)
    return np.where(abs(value - whole) >= 0.5, whole + np.sign(value), whole)


def float_sign(value: Any) -> Any:
    return np.where(value == 0, value, np.sign(value))


def logistic(value: Any) -> Any:
    return 1 / (1 + np.exp(-value))


def complex_log1p(value: Any) -> Any:
    """Near zero, `1 + value` would round the digits that matter away."""
    x, y = value.real, value.imag
    magnitude = np.where(abs(value) < 0.5, np.log1p(x * (2 + x) + y * y) / 2, np.log(np.hypot(1 + x, y)))
    return make_complex(magnitude, np.arctan2(y, 1 + x))


def complex_square(value: Any) -> Any:
    x, y = value.real, value.imag
    real = np.where(np.isfinite(x) & (abs(x) == abs(y)), 0.0, (x - y) * (x + y))
    return make_complex(real, 2 * (x * y))


def complex_atan2(y: Any, x: Any) -> Any:
    return -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))


def complex_product(lhs: Any, rhs: Any) -> Any:
    """NumPy's own fuses a multiplication and an addition on some machines."""
    return make_complex(lhs.real * rhs.real - lhs.imag * rhs.imag, lhs.real * rhs.imag + lhs.imag * rhs.real)


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    """In f64, adding back the rounding errors of the product (Dekker) and of the sum (Knuth)."""

    def halves(value: Any) -> tuple[Any, Any]:
        scaled = value * (2.0**27 + 1)
        high = scaled - (scaled - value)
        return high, value - high

    (a_high, a_low), (b_high, b_low), product = halves(a), halves(b), a * b
    total = product + c
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    error = error + ((product - (total - (total - product))) + (c - (total - product)))
    return np.where(np.isfinite(error) & (error != 0), total + error, total)
