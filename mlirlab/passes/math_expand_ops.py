"""The math ops that neither LLVM nor the C library has, in terms of those that they have."""

import math
from functools import reduce
from operator import mul

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.math.functions import Classification
from mlirlab.ir import Op, Value, f64
from mlirlab.ir.bits import float_limits
from mlirlab.passes.common.formulas import expand, lane_by_lane, numbers_of
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.passes.hlo.scalars import power
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, constant_of, pattern

_MOST_FACTORS = 8


@pattern
def expand_rsqrt(op: math_ops.Rsqrt, build: Builder) -> Value:
    """rsqrt(x) -> 1 / sqrt(x)"""
    (x,) = numbers_of(op, build)
    return (1 / x.apply(math_ops.Sqrt)).value


@pattern
def expand_clamp(op: math_ops.ClampF, build: Builder) -> Value:
    """clampf -> minimumf and maximumf"""
    x, low, high = numbers_of(op, build)
    return x.apply(arith.MinimumF, high).apply(arith.MaximumF, low).value


@pattern
def expand_sincos(op: math_ops.SinCos, build: Builder) -> list[Value]:
    """sincos -> sin and cos"""
    return [build(math_ops.Sin, op.operand), build(math_ops.Cos, op.operand)]


@pattern
def expand_classification(op: Classification, build: Builder) -> Value:
    """isnan and its kin -> comparisons"""
    (x,) = numbers_of(op, build)
    if isinstance(op, math_ops.IsNaN):
        return x.differs(x).value
    size = x.cast(f64).apply(math_ops.AbsF)
    if isinstance(op, math_ops.IsInf):
        return size.equals(math.inf).value
    is_finite = size < math.inf
    if isinstance(op, math_ops.IsFinite):
        return is_finite.value
    return (is_finite & (size >= float(float_limits(x.element.dtype).smallest_normal))).value


@pattern
def expand_float_power(op: math_ops.FPowI, build: Builder) -> Value:
    """A few products for a small constant exponent, or else `powf`. Both in f64, so that the result rounds once."""
    x, exponent = numbers_of(op, build)
    known, wide = constant_of(op.rhs), x.cast(f64)
    if known is not None and np.ndim(known) == 0 and 1 <= int(known) <= _MOST_FACTORS:
        return reduce(mul, [wide] * int(known)).cast(x.element).value
    return wide.apply(math_ops.PowF, exponent.apply(arith.SIToFP, element=f64)).cast(x.element).value


@pattern
def expand_integer_power(op: math_ops.IPowI, build: Builder) -> Value:
    """Square and multiply, for each bit of the exponent. A negative power is 0, unless the base is 1 or -1."""
    emit = Emitter(build)
    return lane_by_lane(op, build, lambda base, exponent: power(emit.number(base), emit.number(exponent)).value)


@compiler_pass("math-expand-ops")
def math_expand_ops(root: Op, journal: Journal) -> None:
    """Spells out `rsqrt`, `clampf`, `sincos`, `fpowi`, `ipowi`, and tests such as `isnan`."""
    powers = [expand_float_power, expand_integer_power]
    expand(root, [expand_rsqrt, expand_clamp, expand_sincos, expand_classification, *powers], journal)
