"""Special functions as arithmetic on f32 or f64 tensors, and on complex ones.

Where a polynomial stands in for a function, its coefficients are fitted here, to 14 digits for f64.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.families.formulas import special
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, kind_of
from mlirlab.ir import Array, Op
from mlirlab.passes.hlo.terms import Term


def _applying(cls: type[Op]) -> Callable[..., Term]:
    return lambda x, *others: x.apply(cls, *others)


exp, expm1, log, log1p, sqrt = map(_applying, (hlo.Exp, hlo.Expm1, hlo.Log, hlo.Log1p, hlo.Sqrt))
sin, cos, atan2, sign, floor = map(_applying, (hlo.Sine, hlo.Cosine, hlo.Atan2, hlo.Sign, hlo.Floor))
real, imag, make_complex = map(_applying, (hlo.Real, hlo.Imag, hlo.Complex))

_HUGE = 1e9  # beyond this, x * x + 1 is x * x even in f64


@cache
def _coefficients(function: Callable[[Array], Array], low: float, high: float, epsilon: float) -> Array:
    series = np.polynomial.Chebyshev.interpolate(function, 48, (low, high)).coef
    negligible = np.abs(series) < np.abs(series[0]) * max(epsilon / 8, 4e-16)
    degree = next((k for k in range(1, len(series)) if negligible[k : k + 2].all()), len(series))
    return np.polynomial.chebyshev.cheb2poly(series[:degree])


def fitted(function: Callable[[Array], Array], low: float, high: float, x: Term) -> Term:
    """A polynomial in `x` that is as good as `function` from `low` to `high`."""
    highest, *rest = _coefficients(function, low, high, float(np.finfo(x.element.dtype).eps))[::-1].tolist()
    centered, total = (x - (low + high) / 2) * (2 / (high - low)), x.like(highest)
    for coefficient in rest:
        total = total * centered + coefficient
    return total


# Inverse trigonometric and hyperbolic functions. The complex ones follow Kahan, "Branch cuts" (1987).


def _is_complex(x: Term) -> bool:
    return kind_of(x.element) == COMPLEX


def _mirrored(z: Term) -> Term:
    """With the two parts swapped, which turns a trigonometric function into its hyperbolic twin."""
    return make_complex(imag(z), real(z))


def _root(x: Term, y: Term) -> tuple[Term, Term]:
    root = sqrt(make_complex(x, y))
    return real(root), imag(root)


def asin(x: Term) -> Term:
    if not _is_complex(x):
        return atan2(x, sqrt((1 - x) * (1 + x)))
    (a, b), (c, d) = _root(1 - real(x), -imag(x)), _root(1 + real(x), imag(x))
    return make_complex(atan2(real(x), a * c - b * d), asinh(a * d - b * c))


def acos(x: Term) -> Term:
    if not _is_complex(x):
        return atan2(sqrt((1 - x) * (1 + x)), x)
    (a, b), (c, d) = _root(1 - real(x), -imag(x)), _root(1 + real(x), imag(x))
    return make_complex(2 * atan2(a, c), asinh(b * c - a * d))


def atan(x: Term) -> Term:
    return _mirrored(atanh(_mirrored(x))) if _is_complex(x) else atan2(x, 1)


def asinh(x: Term) -> Term:
    if _is_complex(x):
        return _mirrored(asin(_mirrored(x)))
    a = abs(x)
    return sign(x) * (a > _HUGE).choose(log(a) + math.log(2), log1p(a + a * a / (1 + sqrt(a * a + 1))))


def acosh(x: Term) -> Term:
    if _is_complex(x):
        (a, b), (c, d) = _root(real(x) - 1, imag(x)), _root(real(x) + 1, imag(x))
        return make_complex(asinh(a * c + b * d), 2 * atan2(b, c))
    return (x > _HUGE).choose(log(x) + math.log(2), log1p((x - 1) + sqrt(x - 1) * sqrt(x + 1)))


def atanh(x: Term) -> Term:
    if not _is_complex(x):
        return (log1p(x) - log1p(-x)) * 0.5
    a, y = abs(real(x)), imag(x)
    magnitude = log1p(4 * a / ((1 - a) * (1 - a) + y * y)) * 0.25
    return make_complex(sign(real(x)) * magnitude, atan2(2 * y, (1 - a) * (1 + a) - y * y) * 0.5)


def _half_exp(a: Term) -> Term:
    """exp(a) / 2, which is finite for a little longer than exp(a)."""
    root = exp(a * 0.5)
    return root * 0.5 * root


def cosh(x: Term) -> Term:
    if _is_complex(x):
        return make_complex(cosh(real(x)) * cos(imag(x)), sinh(real(x)) * sin(imag(x)))
    a = abs(x)
    grown = exp(a)
    return (a > 80).choose(_half_exp(a), (grown + 1 / grown) * 0.5)


def sinh(x: Term) -> Term:
    if _is_complex(x):
        return make_complex(sinh(real(x)) * cos(imag(x)), cosh(real(x)) * sin(imag(x)))
    a = abs(x)
    grown = expm1(a)
    return sign(x) * (a > 80).choose(_half_exp(a), (grown + grown / (grown + 1)) * 0.5)


# The error function and Bessel's.


def _erf_over_x(square: Array) -> Array:
    return special("erf")(np.sqrt(square)) / np.sqrt(square)


def _scaled_erfc(t: Array) -> Array:
    return special("erfcx")(2 / t - 2) / t


def _erf_near_zero(x: Term) -> Term:
    return x * fitted(_erf_over_x, 0, 1, x * x)


def _erfc_of_positive(a: Term) -> Term:
    t = 2 / (a + 2)
    return exp(-(a * a)) * t * fitted(_scaled_erfc, 0, 1, t)


def erf(x: Term) -> Term:
    return (abs(x) < 1).choose(_erf_near_zero(x), sign(x) * (1 - _erfc_of_positive(abs(x))))


def erfc(x: Term) -> Term:
    tail = _erfc_of_positive(abs(x))
    return (x < 0).choose(2 - tail, tail)


def _erf_inv_over_x(w: Array) -> Array:
    """`w` is -log(1 - x * x), in which the function is nearly straight (Giles, 2010)."""
    x = np.sqrt(-np.expm1(-w))
    return np.where(x < 0.5, special("erfinv")(x), special("erfcinv")(np.exp(-w) / (1 + x))) / x


def _erf_inv_far_out(root: Array) -> Array:
    return _erf_inv_over_x(root * root)


def erf_inv(x: Term) -> Term:
    w = -log((1 - x) * (1 + x))
    ratio = (w < 4).choose(fitted(_erf_inv_over_x, 0, 4, w), fitted(_erf_inv_far_out, 2, 6.1, sqrt(w)))
    return x * abs(x).equals(1).choose(math.inf, ratio)


def _i1e_near_zero(a: Array) -> Array:
    return special("i1e")(a) * (1 + a) / a


def _i1e_far_out(inverse: Array) -> Array:
    return special("i1e")(1 / inverse) / np.sqrt(inverse)


def bessel_i1e(x: Term) -> Term:
    a = abs(x)
    near = x / (1 + a) * fitted(_i1e_near_zero, 0, 8, a)
    return (a <= 8).choose(near, sign(x) * fitted(_i1e_far_out, 0, 1 / 8, 1 / a) / sqrt(a))


# The gamma function's family. Lanczos: gamma(z + 1) = sqrt(2 pi) * t ** (z + 1/2) * exp(-t) * series(z), t = z + 7.5.

_LANCZOS_BASE, *_LANCZOS = (
    0.99999999999980993,
    676.5203681218851,
    -1259.1392167224028,
    771.32342877765313,
    -176.61502916214059,
    12.507343278686905,
    -0.13857109526572012,
    9.9843695780195716e-6,
    1.5056327351493116e-7,
)


def _lanczos(x: Term) -> tuple[Term, list[Term], Term]:
    """z, the terms of the series, and log(t). Below 1/2 they are for 1 - x, from which the caller reflects."""
    z = (x < 0.5).choose(-x, x - 1)
    return z, [weight / (z + k) for k, weight in enumerate(_LANCZOS, 1)], log1p(z / 7.5) + math.log(7.5)


def _phase(x: Term) -> Term:
    """pi * x, less whole half turns. They are taken off first, while that is still exact."""
    return (x - floor(x + 0.5)) * math.pi


def lgamma(x: Term) -> Term:
    z, terms, log_t = _lanczos(x)
    direct = (z + 0.5 - (z + 7.5) / log_t) * log_t + math.log(2 * math.pi) / 2 + log(sum(terms, x.like(_LANCZOS_BASE)))
    reflected = math.log(math.pi) - log(abs(sin(_phase(x)))) - direct
    return abs(x).equals(math.inf).choose(math.inf, (x < 0.5).choose(reflected, direct))


def digamma(x: Term) -> Term:
    z, terms, log_t = _lanczos(x)
    slope = sum((term / (z + k) for k, term in enumerate(terms, 1)), x.like(0))
    direct = log_t - slope / sum(terms, x.like(_LANCZOS_BASE)) - 7 / (z + 7.5)
    phase = _phase(x)
    return (x < 0.5).choose(phase.equals(0).choose(math.nan, direct - math.pi * cos(phase) / sin(phase)), direct)


def zeta(x: Term, q: Term) -> Term:
    """Ten terms of the sum, and Euler and Maclaurin's estimate of the rest."""
    total, start = sum(((q + k) ** -x for k in range(1, 10)), q**-x), q + 10
    tail, factor = start / (x - 1) + 0.5, x / start
    bernoulli = special("bernoulli")(20).tolist()
    for n in range(2, len(bernoulli), 2):
        tail = tail + factor * (bernoulli[n] / math.factorial(n))
        factor = factor * (x + (n - 1)) * (x + n) / (start * start)
    total = ((q <= 0) & x.differs(floor(x))).choose(math.nan, total + start**-x * tail)
    is_pole = x.equals(1) | ((q <= 0) & q.equals(floor(q)))
    return (x < 1).choose(math.nan, is_pole.choose(math.inf, total))


def polygamma(n: Term, x: Term) -> Term:
    higher = (2 * n.apply(hlo.Rem, 2) - 1) * exp(lgamma(n + 1)) * zeta(n + 1, x)
    return ((n < 0) | n.differs(floor(n))).choose(math.nan, n.equals(0).choose(digamma(x), higher))
