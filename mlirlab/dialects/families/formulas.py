"""Scalar functions that NumPy lacks, or gets subtly wrong. Each takes arrays too."""

from importlib import import_module

import numpy as np

from mlirlab.ir import Array, ScalarType
from mlirlab.ir.bits import float_limits
from mlirlab.runtime.numerics import ArrayFunction, cast, select

_BELOW_F32 = 2**28 - 1  # the bits of an f64 that are zero if it lies halfway between two narrower floats


def float_info(element: ScalarType | Array) -> np.finfo:
    """`np.finfo` of a float type or value, also for the small floats."""
    return float_limits(element.dtype)


def make_complex(real: Array, imaginary: Array) -> Array:
    """`real + 1j * imaginary` would turn an infinity into a NaN."""
    result = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), f"c{2 * real.itemsize}")
    result.real, result.imag = real, imaginary
    return result[()]


def round_half_away(value: Array) -> Array:
    """Adding 0.5 first would round the float just below 0.5 up."""
    whole = np.trunc(value)
    return np.where(abs(value - whole) >= 0.5, whole + np.sign(value), whole)


def complex_log1p(value: Array) -> Array:
    """Near zero, `1 + value` would round the digits that matter away."""
    x, y = value.real, value.imag
    magnitude = np.where(abs(value) < 0.5, np.log1p(x * (2 + x) + y * y) / 2, np.log(np.hypot(1 + x, y)))
    return make_complex(magnitude, np.arctan2(y, 1 + x))


def complex_atan2(y: Array, x: Array) -> Array:
    return -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))


def _halves(x: Array) -> tuple[Array, Array]:
    """Two f64 of 26 bits each that add up to `x`, so that their products are exact."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _exact_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    added = total - a
    return total, (a - (total - added)) + (b - added)


def fused_multiply_add(a: Array, b: Array, c: Array) -> Array:
    """`a * b + c` without rounding the product."""
    if a.dtype != np.float64:  # the product of narrower floats is exact in f64
        product = np.multiply(a, b, dtype=np.float64)
        total = product + c.astype(np.float64)
        narrowed = total.astype(a.dtype)
        ends_in_zeros = total.view(np.int64) & _BELOW_F32 == 0
        may_be_tie = ends_in_zeros.any() and (ends_in_zeros & (np.abs(narrowed - total) > 0)).any()  # a NaN is none
        if not may_be_tie:  # nearly always: rounding twice gave what rounding once does
            return narrowed
        total, error = _exact_sum(product, cast(c, np.float64))
        # An inexact sum gets an odd last bit, so that narrowing it cannot mistake it for a tie.
        is_even = np.isfinite(error) & (error != 0) & (total.view(np.int64) & 1 == 0)
        return cast(select(is_even, np.nextafter(total, error * np.inf), total), a.dtype)[()]
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, error = _exact_sum(product, c)
    error = error + product_error
    return select(np.isfinite(error) & (error != 0), total + error, total)


def special(name: str) -> ArrayFunction:
    """A function of scipy.special, which is imported on first use."""
    return lambda *operands: getattr(import_module("scipy.special"), name)(*operands)


def leading_zero_bits(value: Array, width: int) -> Array:
    """For an unsigned value: ones above its highest one, and zeros from there down."""
    for level in range((width - 1).bit_length()):
        value = value | value >> (1 << level)
    return ~value
