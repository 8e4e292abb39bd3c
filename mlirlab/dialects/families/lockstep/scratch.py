"""A stack buffer that iterations use one after another, as a temporary. Each lane gets a copy of its own.

That gives the same result unless an iteration reads what an earlier one left there.
"""

from typing import NamedTuple

import numpy as np

from mlirlab.runtime.addresses import BYTE
from mlirlab.runtime.memory import MemRef


class _Copies(NamedTuple):
    """For one loop: a row of bytes for each lane, and the same number of flags twice over."""

    data: np.ndarray
    is_written: np.ndarray
    is_inherited: np.ndarray  # read before this iteration wrote it
    starts: np.ndarray  # of the rows

    @staticmethod
    def of(data: np.ndarray, lanes: tuple[int, ...]) -> "_Copies":
        shape = (*lanes, data.shape[-1])
        copies = np.empty(shape, BYTE)
        copies[...] = data
        starts = np.arange(0, copies.size, shape[-1]).reshape(*lanes, 1)
        return _Copies(copies, np.zeros(shape, bool), np.zeros(shape, bool), starts)


class Scratch:
    """`lanes` is always the shape of those that are running. Offsets count bytes, and lie along the last axis."""

    def __init__(self, buffer: MemRef, lanes: tuple[int, ...]) -> None:
        self.buffer = buffer
        self._loops = [_Copies.of(buffer.buffer.view(BYTE), lanes)]  # a loop gets its own at its first access

    def read(self, lanes: tuple[int, ...], offsets: np.ndarray, size: int, mask: np.ndarray | None) -> np.ndarray:
        copies = self._copies(lanes)
        at = offsets + copies.starts
        is_written = np.ascontiguousarray(_items(copies.is_written, size)[at]).view(bool)
        if not is_written.all():
            inherits = ~is_written if mask is None else ~is_written & np.repeat(mask, size, axis=-1)
            flags = _items(copies.is_inherited, size)
            if at.shape[-1] == 1:  # one item for each lane, so none overlaps another
                flags[at] = (np.ascontiguousarray(flags[at]).view(bool) | inherits).view(flags.dtype)
            else:
                copies.is_inherited.ravel()[(at[..., None] + np.arange(size)).ravel()[inherits.ravel()]] = True
        return _items(copies.data, size)[at]

    def write(self, lanes: tuple[int, ...], offsets: np.ndarray, items: np.ndarray, mask: np.ndarray | None) -> None:
        copies, size = self._copies(lanes), items.itemsize
        at = offsets + copies.starts
        if mask is not None:
            at, items, mask = np.broadcast_arrays(at, items, mask)
            at, items = at[mask], items[mask]
        _items(copies.data, size)[at] = items
        _items(copies.is_written, size)[at] = np.void(b"\1" * size)

    def was_read_unwritten(self) -> bool:
        return bool(self._loops[0].is_inherited.any())

    # At the end of the innermost loop.

    def lanes_meet(self, lanes: tuple[int, ...]) -> bool:
        copies = self._loops[-1]
        if not self._is_used_by(lanes) or not copies.is_inherited.any():
            return False
        written_earlier = np.zeros_like(copies.is_written[0])
        for is_inherited, is_written in zip(copies.is_inherited, copies.is_written):
            if (is_inherited & written_earlier).any():
                return True
            written_earlier |= is_written
        return False

    def keep(self, lanes: tuple[int, ...]) -> None:
        """Each byte is left as the last iteration that wrote it left it."""
        if self._is_used_by(lanes):
            inner, outer = self._loops.pop(), self._loops[-1]
            outer.is_inherited[inner.is_inherited.any(axis=0) & ~outer.is_written] = True
            outer.is_written[inner.is_written.any(axis=0)] = True
            for data, is_written in zip(inner.data, inner.is_written):
                np.copyto(outer.data, data, where=is_written)

    def discard(self, lanes: tuple[int, ...]) -> None:
        if self._is_used_by(lanes):
            self._loops.pop()

    def _is_used_by(self, lanes: tuple[int, ...]) -> bool:
        return self._loops[-1].data.ndim > len(lanes)

    def _copies(self, lanes: tuple[int, ...]) -> _Copies:
        while not self._is_used_by(lanes):
            data = self._loops[-1].data
            self._loops.append(_Copies.of(data, lanes[-data.ndim :]))
        return self._loops[-1]


def _items(rows: np.ndarray, size: int) -> np.ndarray:
    """The `size` bytes at every offset."""
    return np.ndarray((rows.size - size + 1,), f"V{size}", rows, 0, (1,))
