"""Complex arithmetic as arithmetic on the two parts. Only the ops that make a complex number or take it apart stay."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from mlirlab.dialects import arith
from mlirlab.dialects import complex as complex_ops
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.complex import Comparison, ComplexBinary, ComplexUnary
from mlirlab.ir import ComplexType, Op, Value, f64, scalar_of
from mlirlab.passes.common.formulas import expand, numbers_of
from mlirlab.passes.hlo.emitter import Number
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, pattern


@dataclass
class _Parts:
    re: Number
    im: Number

    def __add__(self, other: _Parts) -> _Parts:
        return _Parts(self.re + other.re, self.im + other.im)

    def __sub__(self, other: _Parts) -> _Parts:
        return _Parts(self.re - other.re, self.im - other.im)

    def __mul__(self, other: _Parts) -> _Parts:
        return _Parts(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)

    def __truediv__(self, other: _Parts) -> _Parts:
        """Smith's way: by the ratio of the divisor's parts, whose squares might overflow."""
        is_flat = _size(other.re) >= _size(other.im)
        top, bottom = _choose(is_flat, self, self.turned_right()), _choose(is_flat, other, other.turned_right())
        ratio = bottom.im / bottom.re
        scale = bottom.re + bottom.im * ratio
        quotient = _Parts((top.re + top.im * ratio) / scale, (top.im - top.re * ratio) / scale)
        return _choose(other.is_zero(), _Parts(self.re / 0.0, self.im / 0.0), quotient)

    def turned_left(self) -> _Parts:
        """Times i."""
        return _Parts(_negated(self.im), self.re)

    def turned_right(self) -> _Parts:
        return _Parts(self.im, _negated(self.re))

    def is_zero(self) -> Number:
        return self.re.equals(0) & self.im.equals(0)

    def like(self, number: float) -> _Parts:
        return _Parts(self.re.like(number), self.re.like(0))


def _size(x: Number) -> Number:
    return x.apply(math_ops.AbsF)


def _negated(x: Number) -> Number:
    return x.apply(arith.NegF)


def _choose(condition: Number, if_true: _Parts, if_false: _Parts) -> _Parts:
    return _Parts(condition.choose(if_true.re, if_false.re), condition.choose(if_true.im, if_false.im))


def _abs(z: _Parts) -> Number:
    a, b = _size(z.re), _size(z.im)
    large, small = a.apply(arith.MaximumF, b), a.apply(arith.MinimumF, b)
    ratio = small / large
    length = large.equals(0).choose(0, large * (1 + ratio * ratio).apply(math_ops.Sqrt))
    return (a.equals(math.inf) | b.equals(math.inf)).choose(math.inf, length)


def _angle(z: _Parts) -> Number:
    return z.im.apply(math_ops.Atan2, z.re)


def _exp(z: _Parts) -> _Parts:
    length = z.re.apply(math_ops.Exp)
    return _Parts(length * z.im.apply(math_ops.Cos), z.im.equals(0).choose(z.im, length * z.im.apply(math_ops.Sin)))


def _expm1(z: _Parts) -> _Parts:
    half_sine = (z.im * 0.5).apply(math_ops.Sin)
    return _Parts(z.re.apply(math_ops.ExpM1) * z.im.apply(math_ops.Cos) - 2 * half_sine * half_sine, _exp(z).im)


def _log(z: _Parts) -> _Parts:
    return _Parts(_abs(z).apply(math_ops.Log), _angle(z))


def _log1p(z: _Parts) -> _Parts:
    far, near = _log(_Parts(z.re + 1, z.im)), (z.re * (z.re + 2) + z.im * z.im).apply(math_ops.Log1p) * 0.5
    return _Parts((_abs(z) < 0.5).choose(near, far.re), far.im)


def _sqrt(z: _Parts) -> _Parts:
    large = (_abs(z) * 0.5 + _size(z.re) * 0.5).apply(math_ops.Sqrt)
    small = (large.equals(0) | _size(z.im).equals(math.inf)).choose(large, _size(z.im) / (2 * large))
    root = _choose(z.re < 0, _Parts(small, large), _Parts(large, small))
    return _Parts(root.re, root.im.apply(math_ops.CopySign, z.im))


def _sin(z: _Parts) -> _Parts:
    re = z.re.apply(math_ops.Sin) * z.im.apply(math_ops.Cosh)
    return _Parts(re, z.re.apply(math_ops.Cos) * z.im.apply(math_ops.Sinh))


def _cos(z: _Parts) -> _Parts:
    re = z.re.apply(math_ops.Cos) * z.im.apply(math_ops.Cosh)
    return _Parts(re, _negated(z.re.apply(math_ops.Sin) * z.im.apply(math_ops.Sinh)))


def _tanh(z: _Parts) -> _Parts:
    """By the sum of two angles, since sinh and cosh overflow long before their ratio does."""
    a, b = z.re.apply(math_ops.Tanh), z.im.apply(math_ops.Tan)
    return _Parts(a, b) / _Parts(a.like(1), a * b)


def _sign(z: _Parts) -> _Parts:
    length = _abs(z)
    return _choose(z.is_zero(), z, _Parts(z.re / length, z.im / length))


def _power(z: _Parts, w: _Parts) -> _Parts:
    general = _choose(z.is_zero() & (w.re > 0), z.like(0), _exp(w * _log(z)))
    return _choose(w.is_zero(), z.like(1), general)


def _atan2(y: _Parts, x: _Parts) -> _Parts:
    return _log((x + y.turned_left()) / _sqrt(x * x + y * y)).turned_right()


_EXACT: dict[type[Op], Callable[..., _Parts | Number]] = {
    complex_ops.Add: _Parts.__add__,
    complex_ops.Sub: _Parts.__sub__,
    complex_ops.Mul: _Parts.__mul__,
    complex_ops.Neg: lambda z: _Parts(_negated(z.re), _negated(z.im)),
    complex_ops.Conj: lambda z: _Parts(z.re, _negated(z.im)),
    complex_ops.Equal: lambda z, w: z.re.equals(w.re) & z.im.equals(w.im),
    complex_ops.NotEqual: lambda z, w: z.re.differs(w.re) | z.im.differs(w.im),
}
_IN_F64: dict[type[Op], Callable[..., _Parts | Number]] = {
    complex_ops.Abs: _abs,
    complex_ops.Angle: _angle,
    complex_ops.Atan2: _atan2,
    complex_ops.Cos: _cos,
    complex_ops.Div: _Parts.__truediv__,
    complex_ops.Exp: _exp,
    complex_ops.Expm1: _expm1,
    complex_ops.Log: _log,
    complex_ops.Log1p: _log1p,
    complex_ops.Pow: _power,
    complex_ops.Powi: lambda z, n: _power(z, _Parts(n, n.like(0))),
    complex_ops.Rsqrt: lambda z: z.like(1) / _sqrt(z),
    complex_ops.Sign: _sign,
    complex_ops.Sin: _sin,
    complex_ops.Sqrt: _sqrt,
    complex_ops.Tan: lambda z: _tanh(z.turned_left()).turned_right(),
    complex_ops.Tanh: _tanh,
}
"""These take several steps, so they are done in f64, and rounded once."""


@pattern
def complex_to_parts(op: ComplexUnary | ComplexBinary | Comparison | complex_ops.Powi, build: Builder) -> Value:
    """Takes the operands apart, computes on the parts, and puts the result together."""

    def taken_apart(z: Number) -> _Parts | Number:
        if not isinstance(z.element, ComplexType):
            return z.cast(f64)
        part = z.element.part if type(op) in _EXACT else f64
        return _Parts(z.apply(complex_ops.Re).cast(part), z.apply(complex_ops.Im).cast(part))

    outcome = (_EXACT | _IN_F64)[type(op)](*map(taken_apart, numbers_of(op, build)))
    if isinstance(outcome, Number):
        return outcome.cast(scalar_of(op.result.type)).value
    whole = op.result.type_as(ComplexType)
    return build(complex_ops.Create, outcome.re.cast(whole.part).value, outcome.im.cast(whole.part).value, type=whole)


@compiler_pass("convert-complex-to-standard")
def convert_complex_to_standard(root: Op, journal: Journal) -> None:
    """Turns complex arithmetic into arith and math ops on the real and imaginary parts."""
    expand(root, [complex_to_parts], journal, lambda op: type(op) in _EXACT or type(op) in _IN_F64)
