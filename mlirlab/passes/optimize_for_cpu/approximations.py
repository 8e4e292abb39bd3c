"""exp, log, tanh and erf in f32, with no branch and no call, so that a loop around them can be vectorized."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects import math as math_ops
from mlirlab.ir import Op, Value, f32, i32, scalar_of
from mlirlab.passes.common.formulas import numbers_of
from mlirlab.passes.hlo.emitter import Number
from mlirlab.rewrite import Builder, pattern

_MANTISSA, _BIAS = 23, 127
_ROUNDER = 1.5 * 2**_MANTISSA  # a sum with this has no bits for a fraction, and holds the integer in its last bits
_LN2_HEAD = 0.693359375  # so short that its product with an exponent is exact
_LN2_TAIL = math.log(2) - _LN2_HEAD


def _fma(a: Number, b: Number | float, c: Number | float) -> Number:
    return a.apply(math_ops.Fma, b, c)


def _polynomial(coefficients: Sequence[float], x: Number) -> Number:
    """By Horner's rule. The constant term comes first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _fma(total, x, coefficient)
    return total


@cache
def _fit(function: Callable[[float], float], low: float, high: float, degree: int) -> list[float]:
    """Through Chebyshev's points, which spreads the error evenly."""
    series = np.polynomial.Chebyshev.interpolate(np.vectorize(function), degree, (low, high))
    return list(series.convert(kind=np.polynomial.Polynomial).coef)


def _power_of_two(exponent: Number) -> Number:
    return (exponent + _BIAS).apply(arith.ShLI, _MANTISSA).read_as(f32)


def _exp(x: Number) -> Number:
    """x = n ln 2 + r, with a small r; so exp(x) = exp(r) * 2^n."""
    vanishes = x < -104.0
    x = vanishes.choose(0.0, (x > 89.0).choose(89.0, x))  # an underflow is slow on some processors
    rounded = _fma(x, 1 / math.log(2), _ROUNDER)
    n, exponent = rounded - _ROUNDER, rounded.read_as(i32) - x.like(_ROUNDER).read_as(i32)
    r = _fma(n, -_LN2_TAIL, _fma(n, -_LN2_HEAD, x))
    half = exponent.apply(arith.ShRSI, 1)  # 2^n itself may be too large or too small for an f32
    near_one = _polynomial([1 / math.factorial(k) for k in range(8)], r)
    return vanishes.choose(0.0, near_one * _power_of_two(half) * _power_of_two(exponent - half))


def _log(x: Number) -> Number:
    """x = m * 2^n, with m near 1; and log(m) = 2 atanh(s), where s = (m - 1) / (m + 1)."""
    is_subnormal = x < 2.0 ** (1 - _BIAS)
    bits = is_subnormal.choose(x * 2.0**_MANTISSA, x).read_as(i32)
    exponent = (bits - x.like(math.sqrt(0.5)).read_as(i32)).apply(arith.ShRSI, _MANTISSA)
    f = (bits - exponent.apply(arith.ShLI, _MANTISSA)).read_as(f32) - 1.0
    n, s = is_subnormal.choose(exponent - _MANTISSA, exponent).cast(f32), f / (f + 2.0)
    of_m = _fma(s, _fma(s * s, _polynomial([2 / 3, 2 / 5, 2 / 7, 2 / 9], s * s), f.apply(arith.NegF)), f)  # 2s = f - sf
    finite = _fma(n, _LN2_HEAD, _fma(n, _LN2_TAIL, of_m))
    return (x > 0.0).choose(x.equals(math.inf).choose(x, finite), x.equals(0.0).choose(x.like(-math.inf), math.nan))


def _tanh_beyond_x(square: float) -> float:
    return (math.tanh(math.sqrt(square)) / math.sqrt(square) - 1) / square


def _tanh(x: Number) -> Number:
    size, square = x.apply(math_ops.AbsF), x * x
    near = _fma(size * square, _polynomial(_fit(_tanh_beyond_x, 0, 0.625**2, 4), square), size)
    far = 1.0 - 2.0 / (_exp(2.0 * (size > 10.0).choose(10.0, size)) + 1.0)
    return (size < 0.625).choose(near, far).apply(math_ops.CopySign, x)


def _erf_beyond_x(square: float) -> float:
    return math.erf(math.sqrt(square)) / math.sqrt(square) - 1


def _log_erfc_past_one(distance: float) -> float:
    return math.log(math.erfc(1 + distance))


def _erf(x: Number) -> Number:
    size = x.apply(math_ops.AbsF)
    near = _fma(size, _polynomial(_fit(_erf_beyond_x, 0, 1, 6), x * x), size)
    far = 1.0 - _exp(_polynomial(_fit(_log_erfc_past_one, 0, 3, 8), (size > 4.0).choose(4.0, size) - 1.0))
    return (size < 1.0).choose(near, far).apply(math_ops.CopySign, x)


_FORMULAS: dict[type[Op], Callable[[Number], Number]] = {
    math_ops.Exp: _exp,
    math_ops.Log: _log,
    math_ops.Tanh: _tanh,
    math_ops.Erf: _erf,
}


def has_approximation(op: Op) -> bool:
    return scalar_of(op.result.type).width <= 32


@pattern
def approximate(op: math_ops.Exp | math_ops.Log | math_ops.Tanh | math_ops.Erf, build: Builder) -> Value:
    """The argument is brought into a short range, on which a polynomial will do."""
    (x,) = numbers_of(op, build)
    return _FORMULAS[type(op)](x.cast(f32)).cast(x.element).value
