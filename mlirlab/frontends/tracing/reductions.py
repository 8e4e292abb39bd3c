"""Rules that fold or order the elements along an axis."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import stablehlo as hlo
from mlirlab.frontends.tracing.dtypes import summing_dtype
from mlirlab.frontends.tracing.indexing import diagonal
from mlirlab.frontends.tracing.promotion import floating
from mlirlab.frontends.tracing.shapes import Axes, iota
from mlirlab.frontends.tracing.tracer import RULES, Tracer, rule_for
from mlirlab.frontends.tracing.ufuncs import real, where


def _axes(array: Tracer, axis: Axes | None) -> tuple[int, ...]:
    return tuple(sorted(range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim)))


def _start(ufunc: np.ufunc, dtype: np.dtype) -> np.ndarray:
    """What the fold begins with, which must change nothing."""
    if ufunc not in (np.maximum, np.minimum):
        return np.array(ufunc.identity).astype(dtype)
    if dtype.kind in "iu":
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        least, greatest = (False, True) if dtype.kind == "b" else (-math.inf, math.inf)  # type: ignore[assignment]
    return np.array(least if ufunc is np.maximum else greatest, dtype)


def _fold(
    op: type[hlo.Reduce | hlo.ReduceWindow], ufunc: np.ufunc, array: Tracer, dtype: DTypeLike | None, **fields: object
) -> Tracer:
    result_dtype = ufunc.reduce(np.zeros(1, array.dtype), dtype=dtype).dtype  # small integers are summed as int64
    working = summing_dtype(result_dtype) if ufunc is np.add else result_dtype
    operand, start = array.astype(result_dtype).astype(working), array.constant(_start(ufunc, working))
    body = array.region([working, working], ufunc)
    return array.emit(op, [operand], [start], body=body, **fields).astype(result_dtype)


def reduce(
    ufunc: np.ufunc, a: Tracer, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tracer:
    axes = _axes(a, axis)
    if ufunc.identity is None and any(a.shape[each] == 0 for each in axes):
        raise MLIRError(f"there is no {ufunc.__name__} of no elements")
    result = _fold(hlo.Reduce, ufunc, a, dtype, dimensions=axes)
    return result.reshape([1 if dim in axes else size for dim, size in enumerate(a.shape)]) if keepdims else result


def accumulate(ufunc: np.ufunc, a: Tracer, axis: int | None = None, dtype: DTypeLike | None = None) -> Tracer:
    """Each result folds a window that is as long as the axis, and ends at that element."""
    if axis is None:
        return accumulate(ufunc, a.flatten(), 0, dtype)
    axis = normalize_axis_index(axis, a.ndim)
    window = [max(size, 1) if dim == axis else 1 for dim, size in enumerate(a.shape)]
    return _fold(
        hlo.ReduceWindow, ufunc, a, dtype, window_dimensions=window, padding=[(size - 1, 0) for size in window]
    )


def _as_method(rule: Callable[..., Tracer], ufunc: np.ufunc) -> Callable[..., Tracer]:
    """`np.add.reduce(x)` goes along axis 0, where `np.sum(x)` takes all."""
    return lambda array, axis=0, dtype=None, **options: rule(ufunc, array, axis, dtype, **options)


for _ufunc in (np.add, np.multiply, np.maximum, np.minimum, np.logical_and, np.logical_or):
    RULES[_ufunc.reduce] = _as_method(reduce, _ufunc)
    RULES[_ufunc.accumulate] = _as_method(accumulate, _ufunc)
RULES[np.sum] = partial(reduce, np.add)
RULES[np.prod] = partial(reduce, np.multiply)
RULES[np.max] = RULES[np.amax] = partial(reduce, np.maximum)
RULES[np.min] = RULES[np.amin] = partial(reduce, np.minimum)
RULES[np.all] = partial(reduce, np.logical_and)
RULES[np.any] = partial(reduce, np.logical_or)
RULES[np.cumsum] = partial(accumulate, np.add)
RULES[np.cumprod] = partial(accumulate, np.multiply)


@rule_for(np.count_nonzero)
def count_nonzero(a: Tracer, axis: Axes | None = None, *, keepdims: bool = False) -> Tracer:
    return reduce(np.add, a.astype(bool), axis, keepdims=keepdims)


@rule_for(np.trace)
def trace(a: Tracer, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tracer:
    return reduce(np.add, diagonal(a, offset, axis1, axis2), -1)


def _average(a: Tracer, axis: Axes | None, dtype: DTypeLike | None, keepdims: bool, left_out: float = 0) -> Tracer:
    result_dtype = np.mean(np.zeros(1, a.dtype), dtype=dtype).dtype
    count = math.prod(a.shape[each] for each in _axes(a, axis))
    total = reduce(np.add, a, axis, summing_dtype(result_dtype), keepdims=keepdims)
    return (total / max(count - left_out, 0)).astype(result_dtype)


@rule_for(np.mean)
def mean(a: Tracer, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tracer:
    return _average(a, axis, dtype, keepdims)


def _squared_size(a: Tracer) -> Tracer:
    return real(a * np.conjugate(a))


@rule_for(np.var)
def var(a: Tracer, axis: Axes | None = None, *, ddof: float = 0, keepdims: bool = False) -> Tracer:
    return _average(_squared_size(a - mean(a, axis, keepdims=True)), axis, None, keepdims, ddof)


@rule_for(np.std)
def std(a: Tracer, axis: Axes | None = None, *, ddof: float = 0, keepdims: bool = False) -> Tracer:
    squared = var(a, axis, ddof=ddof, keepdims=keepdims)
    return squared.emit(hlo.Sqrt, squared)


@rule_for(np.linalg.norm)
def norm(x: Tracer, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False) -> Tracer:
    x, rank = floating(x), len(_axes(x, axis))
    if ord is None or (ord, rank) in ((2, 1), ("fro", 2)):
        total = reduce(np.add, _squared_size(x), axis, keepdims=keepdims)
        return total.emit(hlo.Sqrt, total)
    if rank != 1 or isinstance(ord, str):
        raise MLIRError(f"the tracer takes any norm of a vector and a matrix's Frobenius norm, but not ord={ord!r}")
    if math.isinf(ord):
        return reduce(np.maximum if ord > 0 else np.minimum, abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return reduce(np.add, x != 0, axis, real(x).dtype, keepdims=keepdims)
    if ord == 1:
        return reduce(np.add, abs(x), axis, keepdims=keepdims)
    return reduce(np.add, abs(x) ** float(ord), axis, keepdims=keepdims) ** (1 / float(ord))


def _place_of(extreme: np.ufunc, a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Tracer:
    """The first index that holds the extreme. If there is a NaN, that is the extreme."""
    if axis is None:
        place = _place_of(extreme, a.flatten(), 0)
        return place.reshape((1,) * a.ndim) if keepdims else place
    axis = normalize_axis_index(axis, a.ndim)
    is_extreme = (a == reduce(extreme, a, axis, keepdims=True)) | np.isnan(a)
    return reduce(np.minimum, where(is_extreme, iota(a, a.shape, axis), a.shape[axis]), axis, keepdims=keepdims)


RULES[np.argmax] = partial(_place_of, np.maximum)
RULES[np.argmin] = partial(_place_of, np.minimum)


def _goes_before(x: Tracer, y: Tracer, *payload: Tracer) -> Tracer:
    return (x < y) | (np.isnan(y) & ~np.isnan(x))  # NaNs go last


def _sorted(operands: list[Tracer], axis: int) -> Tracer:
    """The last operand, in the order that sorts the first."""
    keys = operands[0]
    comparator = keys.region([operand.dtype for operand in operands for _ in range(2)], _goes_before)
    return keys.emit(hlo.Sort, operands, dimension=axis, is_stable=True, comparator=comparator)


@rule_for(np.sort)
def sort(a: Tracer, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Tracer:
    return sort(a.flatten()) if axis is None else _sorted([a], normalize_axis_index(axis, a.ndim))


@rule_for(np.argsort)
def argsort(a: Tracer, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Tracer:
    if axis is None:
        return argsort(a.flatten())
    axis = normalize_axis_index(axis, a.ndim)
    return _sorted([a, iota(a, a.shape, axis)], axis)
