"""Picks out the elements that a `Footprint` names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.ir import Array, Op
from mlirlab.runtime.access import outside
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues
from mlirlab.runtime.memory import Index, MemRef


class Reached(NamedTuple):
    elements: Array  # of the lanes that take part and are in bounds
    shape: tuple[int, ...]  # of the block that was asked for
    mask: Array | None = None  # of that shape, if it switches any lane off
    out_of_bounds: int = 0  # lanes


def reached(footprint: Footprint, source: Array | MemRef) -> Reached:
    """`source` stands for the footprint's array. A memref's elements must be scalars."""
    given = footprint.indices or ()
    indices = [*given, *map(range, source.shape[len(given) :])]
    if footprint.mask is None or (footprint.mask.ndim == 0 and footprint.mask):
        box = _slices(indices, source.shape)
        if box is not None and (not isinstance(source, MemRef) or source.fits):
            part = (source.unlogged if isinstance(source, MemRef) else source)[(*box, ...)]
            return Reached(part, part.shape)
    return _lane_by_lane(footprint, source, _as_lanes(indices))


def written_footprints(op: Op, given: OperandValues) -> list[tuple[Footprint, Array | MemRef]]:
    """Just where an op wrote, each with the memory that it lies in. It is empty if the op cannot say."""
    if not isinstance(op, MemoryAccess):
        return []
    found: list[tuple[Footprint, Array | MemRef]] = []
    for operand in op.written_operands():
        for footprint in op.footprints(operand, given):
            memory = given.held[operand] if footprint.buffer is None else footprint.buffer
            if footprint.is_exact and isinstance(memory, MemRef | np.ndarray):
                found.append((footprint, memory.as_scalars() if isinstance(memory, MemRef) else memory))
    return found


def _slices(indices: Sequence[Index | range], shape: Sequence[int]) -> list[int | slice] | None:
    """None unless the indices make a box that is in bounds. A box is a view, so it costs nothing however large."""
    box: list[int | slice] = []
    for index, size in zip(indices, shape):
        if isinstance(index, int) and 0 <= index < size:
            box.append(index)
        elif isinstance(index, range) and index.step > 0 and index.start >= 0 and index.stop - index.step < size:
            box.append(slice(index.start, index.stop, index.step))
        else:
            return None
    return box


def _as_lanes(indices: Sequence[Index | range]) -> list[Array]:
    """Each range gets an axis of its own."""
    ranges = [np.arange(index.start, index.stop, index.step) for index in indices if isinstance(index, range)]
    axes = iter(np.ix_(*ranges))
    return [next(axes) if isinstance(index, range) else np.asarray(index, np.int64) for index in indices]


def _lane_by_lane(footprint: Footprint, source: Array | MemRef, lanes: list[Array]) -> Reached:
    mask, *lanes = np.broadcast_arrays(True if footprint.mask is None else footprint.mask, *lanes)
    is_stray = np.zeros(mask.shape, bool)
    if not footprint.crosses_rows:
        is_stray |= outside(lanes, source.shape)
    if isinstance(source, MemRef) or footprint.crosses_rows or not lanes:
        memref = source if isinstance(source, MemRef) else MemRef.of(np.asarray(source, order="C"))
        source, lanes = memref.buffer, [np.broadcast_to(memref.address(lanes), mask.shape)]
        is_stray |= outside(lanes, source.shape)
    is_live = mask & ~is_stray
    elements = source[tuple(index[is_live] for index in lanes)]
    return Reached(elements, mask.shape, None if mask.all() else mask, int(np.count_nonzero(mask & is_stray)))
