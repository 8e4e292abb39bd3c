"""Rules for `x[...]`. Slices become `slice` and `reverse`, and arrays of indices become one `gather`."""

import operator
from collections.abc import Sequence
from types import EllipsisType

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.attributes import IndexDims
from mlirlab.frontends.tracing import refusals
from mlirlab.frontends.tracing.promotion import broadcast_arrays, dtype_of, traced
from mlirlab.frontends.tracing.shapes import flip, iota, moveaxis, stack
from mlirlab.frontends.tracing.tracer import Operand, Tracer, rule_for
from mlirlab.frontends.tracing.ufuncs import where

Indices = Tracer | np.ndarray
Item = slice | Indices | EllipsisType | None
"""One part of a subscript. An integer is an array of rank 0."""


@rule_for(np.ndarray.__getitem__)
def subscript(array: Tracer, key: object) -> Tracer:
    items = _items(key if isinstance(key, tuple) else (key,))
    array.blank()[tuple(map(_stand_in, items))]  # for NumPy's objections
    items = [part for item in items for part in _unmasked(item)]
    places = [place for place, item in enumerate(items) if isinstance(item, Indices)]
    are_adjacent = places == list(range(places[0], places[-1] + 1)) if places else True
    items = _one_for_each_axis(items, array.ndim)
    array = _with_new_axes(array, items)
    arrays = {axis: item for axis, item in enumerate(items) if isinstance(item, Indices)}
    windows = [item if isinstance(item, slice) else slice(None) for item in items]
    if all(isinstance(item, np.ndarray) and item.ndim == 0 for item in arrays.values()):
        return _without_gather(array, windows, {axis: int(item) for axis, item in arrays.items()})
    # NumPy puts the axes of the indices where those stood, unless something stood between them.
    return _gather(_slice(array, windows), arrays, min(arrays) if are_adjacent else 0)


def _items(key: Sequence[object]) -> list[Item]:
    items: list[Item] = []
    for item in key:
        if item is None or isinstance(item, slice | EllipsisType):
            items.append(item)
        elif isinstance(item, Tracer):
            items.append(item)
            if item.dtype == bool:
                refusals.shape_from_data("a boolean mask")
        else:
            items.append(np.asarray(item, np.int64 if np.size(item) == 0 and isinstance(item, list) else None))  # type: ignore[arg-type]
    return items


def _stand_in(item: Item) -> slice | np.ndarray | EllipsisType | None:
    return np.zeros(item.shape, item.dtype) if isinstance(item, Tracer) else item


def _unmasked(item: Item) -> Sequence[Item]:
    """A mask that is known now is the same as the indices of its true elements."""
    return item.nonzero() if isinstance(item, np.ndarray) and item.dtype == bool else [item]


def _one_for_each_axis(items: list[Item], rank: int) -> list[Item]:
    """Spells out `...`, and the slices that are left off the end."""
    missing = rank - sum(item is not None and item is not ... for item in items)
    at = next((place for place, item in enumerate(items) if item is ...), len(items))
    return [*items[:at], *[slice(None)] * missing, *items[at + 1 :]]


def _with_new_axes(array: Tracer, items: list[Item]) -> Tracer:
    sizes = iter(array.shape)
    return array.reshape([1 if item is None else next(sizes) for item in items])


def _without_gather(array: Tracer, windows: list[slice], integers: dict[int, int]) -> Tracer:
    for axis, integer in integers.items():
        windows[axis] = slice(integer, integer + 1 or None)
    part = _slice(array, windows)
    return part.reshape([size for axis, size in enumerate(part.shape) if axis not in integers])


def _slice(array: Tracer, windows: Sequence[slice]) -> Tracer:
    """StableHLO only steps forward, so a backward slice is taken forward and then reversed."""
    ranges = [range(size)[window] or range(0) for size, window in zip(array.shape, windows)]
    forward = [each if each.step > 0 else each[::-1] for each in ranges]
    if forward != [range(size) for size in array.shape]:
        array = array.emit(
            hlo.Slice,
            array,
            start_indices=[each.start for each in forward],
            limit_indices=[each[-1] + 1 if each else 0 for each in forward],
            strides=[each.step for each in forward],
        )
    return flip(array, [axis for axis, each in enumerate(ranges) if each.step < 0])


def _gather(array: Tracer, indices: dict[int, Indices], position: int) -> Tracer:
    """`indices` are by axis. In the result, their own axes start at `position`."""
    columns = broadcast_arrays(*(_from_the_front(array, axis, each) for axis, each in indices.items()))
    rank = columns[0].ndim
    kept = [dim for dim in range(array.ndim - len(indices) + rank) if not position <= dim < position + rank]
    dims = IndexDims(window=tuple(kept), collapsed=tuple(indices), index_map=tuple(indices), index_vector_dim=rank)
    sizes = [min(size, 1) if axis in indices else size for axis, size in enumerate(array.shape)]
    return array.emit(hlo.Gather, array, stack(columns, axis=-1), dimension_numbers=dims, slice_sizes=sizes)


def _from_the_front(array: Tracer, axis: int, indices: Indices) -> Tracer:
    """A negative index counts from the end."""
    size, wide = array.shape[axis], indices.astype(np.int64)
    return where(wide < 0, wide + size, wide) if isinstance(wide, Tracer) else array.constant(wide % max(size, 1))


@rule_for(np.take)
def take(a: Tracer, indices: Operand, axis: int | None = None) -> Tracer:
    if axis is None:
        return take(a.flatten(), indices, 0)
    if dtype_of(indices).kind == "b":  # here they are not a mask
        indices = np.add(indices, 0)
    return a[(slice(None),) * normalize_axis_index(axis, a.ndim) + (indices,)]


@rule_for(np.take_along_axis)
def take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Tracer:
    array, chosen = traced(arr, indices)
    if axis is None:
        return take_along_axis(array.flatten(), chosen, 0)
    if array.ndim != chosen.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis = normalize_axis_index(axis, array.ndim)
    shape = np.broadcast_shapes((*array.shape[:axis], 1, *array.shape[axis + 1 :]), chosen.shape)
    others = [iota(array, shape, dim) if size > 1 else 0 for dim, size in enumerate(array.shape)]
    others[axis] = np.broadcast_to(chosen, shape)  # type: ignore[call-overload]
    return array[tuple(others)]


@rule_for(np.diagonal)
def diagonal(a: Tracer, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tracer:
    steps = np.arange(np.diagonal(a.blank(), offset, axis1, axis2).shape[-1])
    return moveaxis(a, (axis1, axis2), (-2, -1))[..., steps + max(-offset, 0), steps + max(offset, 0)]


@rule_for(np.diff)
def diff(a: Tracer, n: int = 1, axis: int = -1) -> Tracer:
    difference = operator.ne if a.dtype == bool else operator.sub
    before = (slice(None),) * normalize_axis_index(axis, a.ndim)
    for _ in range(n):
        a = difference(a[(*before, slice(1, None))], a[(*before, slice(-1))])
    return a
