"""Rules for what works element by element. Most are one op; the rest are written in NumPy, and traced in their turn."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from numpy.typing import DTypeLike
from scipy import special

from mlirlab.dialects import chlo
from mlirlab.dialects import stablehlo as hlo
from mlirlab.frontends.tracing import refusals
from mlirlab.frontends.tracing.dtypes import is_float
from mlirlab.frontends.tracing.promotion import (
    broadcast_arrays,
    broadcast_to,
    converted,
    dtype_of,
    python_type,
    result_type,
    traced,
)
from mlirlab.frontends.tracing.tracer import RULES, Operand, Tracer, rule_for
from mlirlab.ir import Op

Formula = Callable[..., Tracer]
"""It gets operands of one shape, and of the dtype that NumPy computes in."""

_HIGHEST_POWER_BY_PRODUCTS = 4


def _one_op(op: type[Op], **fields: object) -> Formula:
    return lambda *operands: operands[0].emit(op, *operands, **fields)


def _unless(kinds: str, op: type[Op]) -> Formula:
    """On arrays of these kinds the function changes nothing, and StableHLO's op does not take them."""
    return lambda x: x if x.dtype.kind in kinds else x.emit(op, x)


@rule_for(np.where)
def where(condition: Operand, if_true: Operand | None = None, if_false: Operand | None = None) -> Tracer:
    if if_true is None or if_false is None:
        refusals.shape_from_data("np.where(condition)")
    dtype = result_type(if_true, if_false)
    operands = broadcast_arrays(*converted([condition, if_true, if_false], [np.dtype(bool), dtype, dtype]))
    return operands[0].emit(hlo.Select, *operands)


def _division(x: Tracer, y: Tracer) -> tuple[Tracer, Tracer]:
    """StableHLO rounds a quotient toward zero, and NumPy rounds it down. An integer over zero gives zeros."""
    if is_float(x.dtype):
        rest = x.emit(hlo.Rem, x, y)
        quotient = where(y == 0, x / y, x.emit(hlo.RoundNearestEven, (x - rest) / y))
    else:
        divisor = where(y == 0, 1, y)
        rest, quotient = x.emit(hlo.Rem, x, divisor), where(y == 0, 0, x.emit(hlo.Div, x, divisor))
    went_up = (rest != 0) & ((rest < 0) != (y < 0))
    return where(went_up, quotient - 1, quotient), where(went_up, rest + y, rest)


def _logaddexp(x: Tracer, y: Tracer) -> Tracer:
    smooth = np.maximum(x, y) + np.log1p(np.exp(-abs(x - y)))
    return where(x == y, x + math.log(2), smooth)  # infinity less itself would be NaN


def _hypot(x: Tracer, y: Tracer) -> Tracer:
    """Scaled by the longer side, whose square could overflow."""
    longer, shorter = np.maximum(abs(x), abs(y)), np.minimum(abs(x), abs(y))
    length = where(longer == 0, longer, longer * np.sqrt(1 + (shorter / longer) ** 2))
    return where(np.isinf(x) | np.isinf(y), math.inf, length)


def _shift_right(x: Tracer, count: Tracer) -> Tracer:
    return x.emit(hlo.ShiftRightLogical if x.dtype.kind == "u" else hlo.ShiftRightArithmetic, x, count)


def _logical(op: type[Op]) -> Formula:
    return lambda *operands: _one_op(op)(*(operand.astype(bool) for operand in operands))


def _never(x: Tracer) -> Tracer:
    return broadcast_to(x.constant(False), x.shape)


_COMPARISONS = {
    np.equal: "EQ",
    np.not_equal: "NE",
    np.less: "LT",
    np.less_equal: "LE",
    np.greater: "GT",
    np.greater_equal: "GE",
}
_OPS: dict[np.ufunc, type[Op]] = {
    np.add: hlo.Add,
    np.subtract: hlo.Subtract,
    np.multiply: hlo.Mul,
    np.divide: hlo.Div,
    np.power: hlo.Pow,
    np.maximum: hlo.Max,
    np.minimum: hlo.Min,
    np.negative: hlo.Neg,
    np.sqrt: hlo.Sqrt,
    np.cbrt: hlo.Cbrt,
    np.exp: hlo.Exp,
    np.expm1: hlo.Expm1,
    np.log: hlo.Log,
    np.log1p: hlo.Log1p,
    np.sin: hlo.Sine,
    np.cos: hlo.Cosine,
    np.tan: hlo.Tan,
    np.tanh: hlo.Tanh,
    np.arctan2: hlo.Atan2,
    np.rint: hlo.RoundNearestEven,
    np.bitwise_and: hlo.And,
    np.bitwise_or: hlo.Or,
    np.bitwise_xor: hlo.Xor,
    np.invert: hlo.Not,
    np.left_shift: hlo.ShiftLeft,
    np.sinh: chlo.Sinh,
    np.cosh: chlo.Cosh,
    np.arcsin: chlo.Asin,
    np.arccos: chlo.Acos,
    np.arctan: chlo.Atan,
    np.arcsinh: chlo.Asinh,
    np.arccosh: chlo.Acosh,
    np.arctanh: chlo.Atanh,
    special.erf: chlo.Erf,
    special.erfc: chlo.Erfc,
    special.expit: hlo.Logistic,
}
_FORMULAS: dict[np.ufunc, Formula] = {
    **{ufunc: _one_op(op) for ufunc, op in _OPS.items()},
    **{ufunc: _one_op(hlo.Compare, comparison_direction=word) for ufunc, word in _COMPARISONS.items()},
    np.absolute: _unless("bu", hlo.Abs),
    np.fabs: _one_op(hlo.Abs),
    np.floor: _unless("biu", hlo.Floor),
    np.ceil: _unless("biu", hlo.Ceil),
    np.conjugate: lambda x: x.emit(chlo.Conj, x) if x.dtype.kind == "c" else x,
    np.trunc: lambda x: where(x < 0, np.ceil(x), np.floor(x)),
    np.sign: lambda x: (x != 0).astype(x.dtype) if x.dtype.kind == "u" else x.emit(hlo.Sign, x),
    np.positive: lambda x: x,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: (1 / x).astype(x.dtype),
    np.exp2: lambda x: 2**x,
    np.log2: lambda x: np.log(x) / math.log(2),
    np.log10: lambda x: np.log(x) / math.log(10),
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.radians: lambda x: x * (math.pi / 180),
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.degrees: lambda x: x * (180 / math.pi),
    np.hypot: _hypot,
    np.heaviside: lambda x, at_zero: where(x == 0, at_zero, np.maximum(np.sign(x), 0)),
    np.logaddexp: _logaddexp,
    np.floor_divide: lambda x, y: _division(x, y)[0],
    np.remainder: lambda x, y: _division(x, y)[1],
    np.fmax: lambda x, y: where((x >= y) | np.isnan(y), x, y),
    np.fmin: lambda x, y: where((x <= y) | np.isnan(y), x, y),
    np.right_shift: _shift_right,
    np.logical_and: _logical(hlo.And),
    np.logical_or: _logical(hlo.Or),
    np.logical_xor: _logical(hlo.Xor),
    np.logical_not: _logical(hlo.Not),
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: _never(x) if x.dtype.kind in "biu" else abs(x) == math.inf,
    np.isfinite: lambda x: ~_never(x) if x.dtype.kind in "biu" else abs(x) < math.inf,
}


def _elementwise(ufunc: np.ufunc, *operands: Operand, dtype: DTypeLike | None = None) -> Tracer:
    given = [python_type(operand) or dtype_of(operand) for operand in operands]
    if ufunc in _COMPARISONS:
        given = [_wide_enough(operand, kind, operands) for operand, kind in zip(operands, given)]
    wanted = {} if dtype is None else {"signature": (None,) * ufunc.nin + (np.dtype(dtype),)}
    *dtypes, _ = ufunc.resolve_dtypes((*given, None), **wanted)  # type: ignore[arg-type]  # NumPy's stub lacks these
    if len(set(dtypes)) > 1:
        return _compare_across_signs(ufunc, *converted(operands, dtypes))
    if ufunc is np.power and (product := _small_power(operands[0], operands[1], dtypes[0])) is not None:
        return product
    return _FORMULAS[ufunc](*broadcast_arrays(*converted(operands, dtypes)))


def _wide_enough(operand: Operand, kind: type | np.dtype, operands: tuple[Operand, ...]) -> type | np.dtype:
    """NumPy compares an int8 with 300 truly, though it would refuse to add them."""
    dtype = result_type(*operands)
    if kind is not int or dtype.kind not in "iu":
        return kind
    is_known_to_fit = isinstance(operand, int) and np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max
    return kind if is_known_to_fit else np.dtype(np.int64)


def _compare_across_signs(comparison: np.ufunc, x: Tracer, y: Tracer) -> Tracer:
    """No type holds both an int64 and a uint64."""
    signed, if_negative = (x, comparison(-1, 0)) if x.dtype.kind == "i" else (y, comparison(0, -1))
    return where(signed < 0, if_negative, comparison(x.astype(np.uint64), y.astype(np.uint64)))


def _small_power(base: Operand, exponent: Operand, dtype: np.dtype) -> Tracer | None:
    """`x**3` as two products, which any machine does quicker than a power."""
    if isinstance(base, Tracer) and type(exponent) is int and 1 <= exponent <= _HIGHEST_POWER_BY_PRODUCTS:
        return reduce(_one_op(hlo.Mul), [base.astype(dtype)] * exponent)
    return None


def _outer(ufunc: np.ufunc, left: Operand, right: Operand) -> Tracer:
    left, right = traced(left, right)
    return _elementwise(ufunc, left.reshape(left.shape + (1,) * right.ndim), right)


for _ufunc in _FORMULAS:
    RULES[_ufunc] = partial(_elementwise, _ufunc)
    RULES[_ufunc.outer] = partial(_outer, _ufunc)


@rule_for(np.clip)
def clip(
    a: Operand,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    *,
    min: Operand | None = None,
    max: Operand | None = None,
) -> Operand:
    for ufunc, bounds in ((np.maximum, (a_min, min)), (np.minimum, (a_max, max))):
        for bound in bounds:
            if bound is not None:
                a = ufunc(a, bound)
    return a


@rule_for(np.round, np.around)
def round(a: Tracer, decimals: int = 0) -> Operand:
    if not is_float(a.dtype) and decimals >= 0 and a.dtype.kind != "c":
        return a
    if decimals == 0:
        return np.rint(a)
    scale = 10.0 ** abs(decimals)
    return (np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale).astype(a.dtype)


@rule_for(np.astype)
def astype(x: Tracer, dtype: DTypeLike, *, copy: bool = True) -> Tracer:
    return x.astype(dtype)


@rule_for(np.real)
def real(val: Tracer) -> Tracer:
    return val.emit(hlo.Real, val) if val.dtype.kind == "c" else val


@rule_for(np.imag)
def imag(val: Tracer) -> Tracer:
    return val.emit(hlo.Imag, val) if val.dtype.kind == "c" else broadcast_to(val.constant(0, val.dtype), val.shape)
