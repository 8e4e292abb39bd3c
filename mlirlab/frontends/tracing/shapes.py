"""Rules that only move elements. NumPy works out each shape on a blank array, and so makes the same objections."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import stablehlo as hlo
from mlirlab.frontends.tracing.dtypes import tensor_type
from mlirlab.frontends.tracing.promotion import alike, broadcast_to, converted, spread
from mlirlab.frontends.tracing.tracer import RULES, Operand, Tracer, rule_for
from mlirlab.frontends.tracing.ufuncs import where

Axes = int | Sequence[int]

RULES[np.shape] = lambda a: a.shape
RULES[np.ndim] = lambda a: a.ndim
RULES[np.size] = lambda a, axis=None: np.size(a.blank(), axis)
RULES[np.iscomplexobj] = lambda x: x.dtype.kind == "c"
RULES[np.copy] = lambda a: a  # nothing is ever written, so a copy cannot be told from the original
RULES[np.ravel] = lambda a, order="C": a.flatten(order)
RULES[np.squeeze] = lambda a, axis=None: a.reshape(np.squeeze(a.blank(), axis).shape)
RULES[np.expand_dims] = lambda a, axis: a.reshape(np.expand_dims(a.blank(), axis).shape)
RULES[np.atleast_1d] = lambda a: a.reshape(np.atleast_1d(a.blank()).shape)
RULES[np.atleast_2d] = lambda a: a.reshape(np.atleast_2d(a.blank()).shape)
RULES[np.atleast_3d] = lambda a: a.reshape(np.atleast_3d(a.blank()).shape)


@rule_for(np.reshape)
def reshape(a: Tracer, shape: Axes, order: str = "C") -> Tracer:
    wanted = a.blank().reshape(shape).shape
    if order == "F":
        return reshape(a.transpose(), wanted[::-1]).transpose()
    if order != "C":
        raise MLIRError(f"a tensor has no layout in memory, so the 'order' must be C or F, but it is {order!r}")
    return a if wanted == a.shape else a.emit(hlo.Reshape, a, type=tensor_type(wanted, a.dtype))


def _permuting(function: Callable[..., np.ndarray]) -> Callable[..., Tracer]:
    def rule(a: Tracer, *arguments: Axes, **options: Axes) -> Tracer:
        # In an array of shape (0, 1, 2, ...), the size of each axis tells where it came from.
        order = function(np.empty(range(a.ndim)), *arguments, **options).shape
        return a if order == tuple(range(a.ndim)) else a.emit(hlo.Transpose, a, permutation=order)

    return rule


for _function in (np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose):
    RULES[_function] = _permuting(_function)
moveaxis = _permuting(np.moveaxis)


@rule_for(np.flip)
def flip(m: Tracer, axis: Axes | None = None) -> Tracer:
    axes = tuple(range(m.ndim)) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m.emit(hlo.Reverse, m, dimensions=axes) if axes else m


def sliced(array: Tracer, axis: int, start: int | None, stop: int | None) -> Tracer:
    return array[(slice(None),) * axis + (slice(start, stop),)]


# Joining and splitting.


@rule_for(np.concatenate)
def concatenate(arrays: Sequence[Operand], axis: int | None = 0, *, dtype: DTypeLike | None = None) -> Tracer:
    parts = alike(arrays, dtype)
    if axis is None:
        return concatenate([part.flatten() for part in parts])
    np.concatenate([part.blank() for part in parts], axis)
    if len(parts) == 1:
        return parts[0]
    return parts[0].emit(hlo.Concatenate, parts, dimension=axis % parts[0].ndim)


@rule_for(np.stack)
def stack(arrays: Sequence[Operand], axis: int = 0, *, dtype: DTypeLike | None = None) -> Tracer:
    return concatenate([np.expand_dims(part, axis) for part in alike(arrays, dtype)], axis)


@rule_for(np.hstack)
def hstack(tup: Sequence[Operand]) -> Tracer:
    parts: list[np.ndarray] = [np.atleast_1d(part) for part in alike(tup)]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@rule_for(np.vstack)
def vstack(tup: Sequence[Operand]) -> Tracer:
    return concatenate([np.atleast_2d(part) for part in alike(tup)])


@rule_for(np.append)
def append(arr: Operand, values: Operand, axis: int | None = None) -> Tracer:
    return concatenate([arr, values], axis)


@rule_for(np.array_split)
def array_split(ary: Tracer, indices_or_sections: Axes, axis: int = 0) -> list[Tracer]:
    axis = normalize_axis_index(axis, ary.ndim)
    if np.iterable(indices_or_sections):
        cuts = [0, *indices_or_sections, None]
    else:
        cuts = [0, *accumulate(part.shape[axis] for part in np.array_split(ary.blank(), indices_or_sections, axis))]
    return [sliced(ary, axis, start, stop) for start, stop in pairwise(cuts)]


@rule_for(np.split)
def split(ary: Tracer, indices_or_sections: Axes, axis: int = 0) -> list[Tracer]:
    np.split(ary.blank(), indices_or_sections, axis)
    return array_split(ary, indices_or_sections, axis)


@rule_for(np.roll)
def roll(a: Tracer, shift: Axes, axis: Axes | None = None) -> Tracer:
    if axis is None:
        return roll(a.flatten(), shift, 0).reshape(a.shape)
    for steps, given_axis in np.broadcast(shift, axis):
        along = normalize_axis_index(given_axis, a.ndim)
        if a.size and (cut := -int(steps) % a.shape[along]):
            a = concatenate([sliced(a, along, cut, None), sliced(a, along, 0, cut)], along)
    return a


# Repeating.


@rule_for(np.repeat)
def repeat(a: Tracer, repeats: Axes, axis: int | None = None) -> Operand:
    if axis is None:
        return repeat(a.flatten(), repeats, 0)
    axis = normalize_axis_index(axis, a.ndim)
    if not isinstance(repeats, int):
        return np.take(a, np.repeat(np.arange(a.shape[axis]), repeats), axis)
    before, after = a.shape[:axis], a.shape[axis + 1 :]
    others = [dim for dim in range(a.ndim + 1) if dim != axis + 1]
    return spread(a, (*before, a.shape[axis], repeats, *after), others).reshape(
        *before, a.shape[axis] * repeats, *after
    )


@rule_for(np.tile)
def tile(A: Tracer, reps: Axes) -> Tracer:  # the names are NumPy's, since callers may use them
    tiled = np.tile(A.blank(), reps).shape
    sizes = (1,) * (len(tiled) - A.ndim) + A.shape
    counts = (1,) * (len(tiled) - np.size(reps)) + tuple(np.atleast_1d(reps))
    interleaved = [size for pair in zip(counts, sizes) for size in pair]
    return spread(A.reshape(sizes), interleaved, range(1, len(interleaved), 2)).reshape(tiled)


@rule_for(sliding_window_view)
def sliding_windows(x: Tracer, window_shape: Axes, axis: Axes | None = None) -> Tracer:
    """Along each axis, one shifted slice for each place in the window."""
    sliding_window_view(np.broadcast_to(0, x.shape), window_shape, axis)  # type: ignore[arg-type]
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    for along, width in zip(axes, np.atleast_1d(window_shape).tolist()):
        count = x.shape[along] - width + 1
        x = stack([sliced(x, along, start, start + count) for start in range(width)], axis=-1)
    return x


@rule_for(np.pad)
def pad(
    array: Tracer, pad_width: Axes | Sequence[Axes], mode: str = "constant", *, constant_values: Operand = 0
) -> Operand:
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise MLIRError(f"the widths to pad by must be integers from 0 up, but they are {pad_width}")
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        padded: Operand = array
        for axis, width in enumerate(widths):
            if width.any():  # pad the indices, and take the elements that they name
                padded = np.take(padded, np.pad(np.arange(array.shape[axis]), width, mode), axis)  # type: ignore[call-overload]
        return padded
    if isinstance(constant_values, tuple | list) and len(values := np.unique(constant_values)) == 1:
        constant_values = values[0]  # the same for each side, as in (0, 0)
    if mode != "constant" or np.ndim(constant_values) != 0:
        raise MLIRError("the tracer pads with one constant, or by the modes edge, wrap, reflect and symmetric")
    low, high = widths.T.tolist()
    operands = converted([array, constant_values], [array.dtype] * 2)
    return array.emit(
        hlo.Pad, *operands, edge_padding_low=low, edge_padding_high=high, interior_padding=[0] * array.ndim
    )


# New arrays in the image of a traced one.


@rule_for(np.full_like)
def full_like(a: Tracer, fill_value: Operand, dtype: DTypeLike | None = None, *, shape: Axes | None = None) -> Tracer:
    _, filling = converted([a, fill_value], [a.dtype, a.dtype if dtype is None else np.dtype(dtype)])
    return broadcast_to(filling, a.shape if shape is None else shape)


RULES[np.zeros_like] = lambda a, dtype=None, *, shape=None: full_like(a, 0, dtype, shape=shape)
RULES[np.ones_like] = lambda a, dtype=None, *, shape=None: full_like(a, 1, dtype, shape=shape)


def iota(like: Tracer, shape: Sequence[int], axis: int) -> Tracer:
    """Each element is its own index along `axis`."""
    return like.emit(hlo.Iota, iota_dimension=axis, type=tensor_type(shape, np.dtype(np.int64)))


def _diagonal_numbers(m: Tracer) -> Tracer:
    """0 on the main diagonal, and growing toward the upper right."""
    shape = m.shape[-2:] if m.ndim > 1 else m.shape * 2
    return iota(m, shape, 1) - iota(m, shape, 0)


RULES[np.tril] = lambda m, k=0: where(_diagonal_numbers(m) <= k, m, m.dtype.type(0))
RULES[np.triu] = lambda m, k=0: where(_diagonal_numbers(m) >= k, m, m.dtype.type(0))
