"""Rules for functions that are made of simpler ones. Each is written in NumPy, and traced in its turn."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import chlo
from mlirlab.frontends.tracing.indexing import diagonal, take
from mlirlab.frontends.tracing.products import dot, matmul, tensordot
from mlirlab.frontends.tracing.promotion import alike, broadcast_arrays, floating, traced
from mlirlab.frontends.tracing.reductions import mean, sort
from mlirlab.frontends.tracing.shapes import (
    Axes,
    concatenate,
    flip,
    moveaxis,
    pad,
    sliced,
    split,
    stack,
)
from mlirlab.frontends.tracing.tracer import RULES, Operand, Tracer, rule_for
from mlirlab.frontends.tracing.ufuncs import where

# Moving elements.

RULES[np.flipud] = lambda m: flip(m, 0)
RULES[np.fliplr] = lambda m: flip(m, 1)
RULES[np.vsplit] = lambda ary, indices_or_sections: split(ary, indices_or_sections, 0)
RULES[np.hsplit] = lambda ary, indices_or_sections: split(ary, indices_or_sections, min(ary.ndim - 1, 1))
RULES[np.dstack] = lambda tup: concatenate([np.atleast_3d(part) for part in alike(tup)], 2)


@rule_for(np.column_stack)
def column_stack(tup: Sequence[Operand]) -> Tracer:
    return concatenate([part.reshape(part.size, 1) if part.ndim < 2 else part for part in alike(tup)], 1)


@rule_for(np.rot90)
def rot90(m: Tracer, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Tracer:
    first, second = normalize_axis_tuple(axes, m.ndim)
    for _ in range(k % 4):
        m = moveaxis(flip(m, second), (first, second), (second, first))
    return m


@rule_for(np.delete)
def delete(arr: Tracer, obj: slice | Axes, axis: int | None = None) -> Tracer:
    if isinstance(obj, Tracer):
        raise MLIRError("the tracer must know which elements np.delete leaves out")
    return take(arr, np.delete(np.arange(np.size(arr.blank(), axis)), obj), axis)


@rule_for(np.diag)
def diag(v: Tracer, k: int = 0) -> Operand:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise MLIRError(f"np.diag takes a vector or a matrix, but this has shape {v.shape}")
    by_column = pad(v, (max(k, 0), max(-k, 0)))
    return where(np.eye(len(v) + abs(k), k=k, dtype=bool), by_column, v.dtype.type(0))


@rule_for(np.meshgrid)
def meshgrid(*xi: Operand, indexing: str = "xy") -> tuple[Tracer, ...]:
    vectors = traced(*xi)
    blanks = np.meshgrid(*(each.blank() for each in vectors), indexing=indexing, sparse=True)  # type: ignore[call-overload]
    return broadcast_arrays(*(vector.reshape(blank.shape) for vector, blank in zip(vectors, blanks)))


@rule_for(np.apply_along_axis)
def apply_along_axis(func1d: Callable[..., Operand], axis: int, arr: Tracer, *args: object, **kwargs: object) -> Tracer:
    """A loop, as it is in NumPy, so the function is traced once for each row."""
    axis = normalize_axis_index(axis, arr.ndim)
    rows = moveaxis(arr, axis, -1)
    outer = rows.shape[:-1]
    _, *results = traced(arr, *(func1d(rows[index], *args, **kwargs) for index in np.ndindex(outer)))
    joined = stack(results, dtype=results[0].dtype).reshape(outer + results[0].shape)
    return moveaxis(joined, range(len(outer), joined.ndim), range(axis, axis + results[0].ndim))


# Choosing and comparing.


@rule_for(np.select)
def select(condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0) -> Operand:
    dtype = np.result_type(*choicelist, default)
    some = next(each for each in (*condlist, *choicelist, default) if isinstance(each, Tracer))
    _, chosen, *choices = alike([some, default, *choicelist], dtype)
    for condition, choice in zip(condlist[::-1], choices[::-1], strict=True):  # so that the first one wins
        chosen = where(condition, choice, chosen)
    return chosen


@rule_for(np.nan_to_num)
def nan_to_num(x: Tracer, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Tracer:
    if x.dtype.kind == "c":
        raise MLIRError("the tracer's rule for np.nan_to_num does not take complex numbers")
    if x.dtype.kind in "biu":
        return x
    specials = np.array([math.nan, math.inf, -math.inf], x.dtype)
    for_nan, highest, lowest = np.nan_to_num(specials, nan=nan, posinf=posinf, neginf=neginf)
    return where(x != x, for_nan, where(x == math.inf, highest, where(x == -math.inf, lowest, x)))


@rule_for(np.isclose)
def isclose(a: Tracer, b: Tracer, rtol: float = 1e-5, atol: float = 1e-8) -> Tracer:
    b = b * 1.0  # integers could wrap around
    return (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)


RULES[np.allclose] = lambda a, b, rtol=1e-5, atol=1e-8: np.all(isclose(a, b, rtol, atol))


# Statistics.

RULES[np.ptp] = lambda a, axis=None, *, keepdims=False: a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


@rule_for(np.average)
def average(a: Operand, axis: int | None = None, weights: Operand | None = None, *, keepdims: bool = False) -> Operand:
    if weights is None:
        return mean(traced(a)[0], axis, keepdims=keepdims)
    values, shares = traced(a, weights)
    if shares.shape != values.shape:
        if axis is None or shares.shape != (values.shape[axis],):
            raise MLIRError(f"weights of shape {shares.shape} fit neither an array of {values.shape} nor its axis")
        shares = moveaxis(shares.reshape(-1, *[1] * (values.ndim - 1)), 0, axis)
    values, shares = alike([values, shares], np.result_type(values.dtype, shares.dtype, floating(values).dtype))
    return np.sum(values * shares, axis, keepdims=keepdims) / np.sum(shares, axis, keepdims=keepdims)


@rule_for(np.median)
def median(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Tracer:
    if axis is None:
        return median(a.flatten(), 0).reshape((1,) * a.ndim if keepdims else ())
    axis = normalize_axis_index(axis, a.ndim)
    middle = sliced(sort(a, axis), axis, (a.shape[axis] - 1) // 2, a.shape[axis] // 2 + 1)
    return where(np.any(a != a, axis, keepdims=keepdims), math.nan, mean(middle, axis, keepdims=keepdims))


@rule_for(np.cov)
def cov(m: Tracer, *, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Tracer:
    if m.ndim > 2:
        raise MLIRError(f"np.cov takes a vector or a matrix, but this has shape {m.shape}")
    rows = np.atleast_2d(m if rowvar else m.transpose()).astype(np.result_type(m.dtype, np.float64))
    centred = rows - rows.mean(1, keepdims=True)
    if ddof is None:
        ddof = 0 if bias else 1
    return np.squeeze(centred @ centred.T.conj() / max(rows.shape[1] - ddof, 0))


@rule_for(np.gradient)
def gradient(f: Tracer, *varargs: float, axis: Axes | None = None) -> Tracer | tuple[Tracer, ...]:
    """Central differences inside, and one-sided ones at the ends."""
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if any(np.ndim(step) for step in varargs) or len(varargs) not in (0, 1, len(axes)):
        raise MLIRError("the tracer's rule for np.gradient takes one spacing, or one number for each axis")
    steps = varargs if len(varargs) == len(axes) else (varargs or (1.0,)) * len(axes)
    slopes = []
    for along, step in zip(axes, steps):
        if f.shape[along] < 2:
            raise MLIRError(f"a gradient needs two elements along each axis, but the shape is {f.shape}")
        rows = moveaxis(floating(f), along, 0)
        rises = concatenate([rows[1:2] - rows[:1], (rows[2:] - rows[:-2]) / 2, rows[-1:] - rows[-2:-1]])
        slopes.append(moveaxis((rises / step).astype(rows.dtype), 0, along))
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


# Products.

RULES[np.vdot] = lambda a, b: dot(np.conjugate(np.ravel(a)), np.ravel(b))
RULES[np.inner] = lambda a, b: tensordot(a, b, (-1, -1)) if np.ndim(a) and np.ndim(b) else dot(a, b)
RULES[np.linalg.multi_dot] = lambda arrays: reduce(np.dot, arrays)


@rule_for(np.linalg.matrix_power)
def matrix_power(a: Tracer, n: int) -> Tracer:
    if n < 1 or a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise MLIRError("the tracer's rule for np.linalg.matrix_power takes square matrices, and powers from 1 up")
    if n == 1:
        return a
    half = matrix_power(a, n // 2)
    return matmul(half @ half, a) if n % 2 else half @ half


@rule_for(np.kron)
def kron(a: Operand, b: Operand) -> Tracer:
    left, right = alike([a, b])
    rank = max(left.ndim, right.ndim)
    sizes = list(zip((1,) * (rank - left.ndim) + left.shape, (1,) * (rank - right.ndim) + right.shape))
    blocks = left.reshape([size for outer, _ in sizes for size in (outer, 1)])
    within = right.reshape([size for _, inner in sizes for size in (1, inner)])
    return (blocks * within).reshape([outer * inner for outer, inner in sizes])


@rule_for(np.cross)
def cross(a: Operand, b: Operand) -> Tracer:
    left, right = alike([a, b])
    if left.shape[-1:] != (3,) or right.shape[-1:] != (3,):
        raise MLIRError(f"a cross product takes vectors of 3 elements, not shapes {left.shape} and {right.shape}")
    following, preceding = [1, 2, 0], [2, 0, 1]
    return left[..., following] * right[..., preceding] - left[..., preceding] * right[..., following]


@rule_for(np.convolve)
def convolve(a: Operand, v: Operand, mode: str = "full") -> Tracer:
    kernel, signal = sorted((each.reshape(each.shape or 1) for each in alike([a, v])), key=len)
    reach = len(kernel) - 1
    widths = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    if mode not in widths or (kernel.ndim, signal.ndim) != (1, 1):
        raise MLIRError('np.convolve and np.correlate take two vectors, and the mode "full", "same" or "valid"')
    return dot(sliding_window_view(pad(signal, widths[mode]), len(kernel)), flip(kernel))


@rule_for(np.correlate)
def correlate(a: Operand, v: Operand, mode: str = "valid") -> Tracer:
    signal, kernel = alike([a, v])
    if kernel.dtype.kind == "c":
        kernel = kernel.emit(chlo.Conj, kernel)
    if len(signal) < len(kernel):  # NumPy swaps the two, and so centres "same" on the other side
        return flip(convolve(flip(signal), kernel, mode))
    return convolve(signal, flip(kernel), mode)
