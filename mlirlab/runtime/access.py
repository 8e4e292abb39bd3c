"""Reading and writing single elements, with the bounds checks that NumPy leaves out. Indices may be lanes."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Array, Op
from mlirlab.runtime.memory import Index, MemRef, Slicing
from mlirlab.runtime.poison import Describe, Pick, Poisoned, first_lane
from mlirlab.runtime.run import Run

_LONGEST_REMEMBERED = 1 << 18
_MOST_SLICINGS = 16  # for one memref


def outside(indices: Sequence[Index], shape: Sequence[int]) -> Array | bool:
    mask: Array | bool = False
    for index, size in zip(indices, shape):
        mask = mask | (index < 0) | (index >= size)
    return mask


def _is_plainly_inside(indices: Sequence[Index], shape: Sequence[int]) -> bool:
    for index, size in zip(indices, shape):
        if type(index) is np.ndarray or not 0 <= index < size:
            return False
    return True


def _describe(indices: Sequence[Index], source: np.ndarray | MemRef) -> Describe:
    def describe(pick: Pick) -> str:
        index = [int(pick(part)) for part in indices]
        if not isinstance(source, MemRef) or outside(index, source.shape):
            return f"the index {index} is out of bounds for the shape {list(source.shape)}"
        return f"the index {index} of {source} is outside its buffer of {len(source.buffer)} elements"

    return describe


def _locate(
    source: np.ndarray | MemRef, indices: Sequence[Index]
) -> tuple[np.ndarray, tuple[Index, ...], Array | bool]:
    """The array to index, the index, and where that is out of bounds."""
    mask = outside(indices, source.shape)
    if not isinstance(source, MemRef):
        return source, tuple(indices), mask
    if source.fits:
        return source.unlogged, tuple(indices), mask
    source.require_alive()
    source.report_unwritten()  # the log cannot follow such a window
    address = source.address(indices)
    return source.buffer, (address,), mask | outside([address], source.buffer.shape)


def _window(source: np.ndarray | MemRef, indices: Sequence[Index], writes: bool) -> np.ndarray | None:
    """The elements as a view, if each lane index counts evenly along an axis of its own. That is far quicker."""
    if not isinstance(source, MemRef):
        return None
    # An inner scalar loop comes here on each trip, with the very same arrays.
    key = tuple([id(index) if type(index) is np.ndarray else 0 for index in indices])
    slicings = source.slicings
    slicing = slicings.get(key)
    if slicing is None:
        if (slicing := _slicing(source, indices)) is None:
            return None
        if len(slicings) >= _MOST_SLICINGS:
            slicings.clear()
        if all(map(_never_changes, indices)):
            slicings[key] = slicing
    view = slicing.view
    for dim in slicing.scalar_dims:
        index = indices[dim]
        if not 0 <= index < len(view):
            return None
        view = view[index]
    if source.allocation.freed_by:
        source.require_alive()
    if source.allocation.log:
        at = tuple([piece if type(piece) is slice else index for piece, index in zip(slicing.pieces, indices)])
        if writes:
            source.log_write(at, view.size)
        else:
            source.log_read(at)
    return view


def _never_changes(index: Index) -> bool:
    return not isinstance(index, np.ndarray) or (index.flags.owndata and not index.flags.writeable)


def _slicing(source: MemRef, indices: Sequence[Index]) -> Slicing | None:
    if not source.fits or source.buffer.ndim > 1:
        return None
    pieces: list[Index | slice] = [0] * len(indices)
    lane_dims: dict[int, int] = {}  # for each axis of the lanes, counted from the end
    rank = 0
    for dim, (index, size) in enumerate(zip(indices, source.shape)):
        if type(index) is np.ndarray:
            if index.dtype != np.int64 or index.size > _LONGEST_REMEMBERED:
                return None
            counting = _as_slice(index.tobytes(), index.shape)
            if counting is None or counting.piece.stop > size or counting.axis in lane_dims:
                return None
            pieces[dim], lane_dims[counting.axis] = counting.piece, dim
            rank = max(rank, index.ndim)
    if not lane_dims:
        return None
    scalar_dims = [dim for dim in range(len(indices)) if dim not in lane_dims.values()]
    order = scalar_dims + [lane_dims[axis] for axis in sorted(lane_dims)]
    along_lanes = [pieces[lane_dims[axis]] if axis in lane_dims else None for axis in range(-rank, 0)]
    picks = (*[slice(None)] * len(scalar_dims), *along_lanes)
    return Slicing(pieces, scalar_dims, source.unlogged.transpose(order)[picks], indices)


class _Counting(NamedTuple):
    piece: slice
    axis: int  # of the lanes, from the end


@lru_cache(maxsize=64)
def _as_slice(contents: bytes, shape: tuple[int, ...]) -> _Counting | None:
    """The slice that an index array spells, and the axis, from the end, that it lies along."""
    index = np.frombuffer(contents, np.int64)
    steps = np.diff(index)
    if index.size < 2 or index.size not in shape or index[0] < 0 or steps[0] <= 0 or (steps != steps[0]).any():
        return None
    return _Counting(slice(int(index[0]), int(index[-1]) + 1, int(steps[0])), shape.index(index.size) - len(shape))


def read(
    run: Run, op: Op, source: np.ndarray | MemRef, indices: tuple[Index, ...], may_be_view: bool = False
) -> Array | Poisoned:
    """`source[indices]`, which is poison where it is out of bounds."""
    if _is_plainly_inside(indices, source.shape):
        if not isinstance(source, MemRef):
            return source[indices]
        if source.fits:
            if source.allocation.log:
                source.log_read(indices)
            element = source.unlogged[indices]
            return element if source.buffer.ndim == 1 else element.copy()  # a vector would be a view
    if (window := _window(source, indices, writes=False)) is not None:
        return window if may_be_view else window.copy("K")
    array, at, mask = _locate(source, indices)
    is_inside = not np.any(mask)
    if not is_inside:
        at = tuple(np.where(mask, 0, index) for index in at)
    if isinstance(source, MemRef) and source.allocation.log and array.size:
        source.log_read(at)
    if is_inside:
        return array[at].copy() if array.ndim > len(at) else array[at]
    data = array[at] if array.size else np.zeros(np.shape(mask), array.dtype)[()]
    return run.poison(op, data, mask, _describe(indices, source))


def write(target: np.ndarray | MemRef, indices: tuple[Index, ...], value: Array) -> None:
    """`target[indices] = value`. Out of bounds is an error."""
    if _is_plainly_inside(indices, target.shape):
        if not isinstance(target, MemRef):
            target[indices] = value
            return
        if target.fits:
            target.unlogged[indices] = value
            if target.allocation.log:
                target.log_write(indices, 1)
            return
    if (window := _window(target, indices, writes=True)) is not None:
        window[...] = value
        return
    array, at, mask = _locate(target, indices)
    if np.any(mask):
        raise MLIRError(_describe(indices, target)(partial(first_lane, mask)))
    array[at] = value
    if isinstance(target, MemRef) and target.allocation.log:
        target.log_write(at, np.size(mask))
