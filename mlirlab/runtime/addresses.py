"""Byte-addressed memory, for the dialects in which a buffer has no type and a pointer is a number.

Each allocation lies in the middle of its own stretch of addresses, and the stretches are far larger than any
allocation. So a pointer may be added to, cast and stored, and its high bits still tell what it points into.
"""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.runtime.memory import Allocation, MemRef
from mlirlab.runtime.run import RunState

STRETCH_BITS = 36
BYTE = np.dtype(np.uint8)
_MIDDLE = 1 << (STRETCH_BITS - 1)


class AddressSpace(RunState):
    """The memory of one run. The first stretch stays empty, so that a null pointer points at nothing."""

    def __init__(self) -> None:
        self._buffers: dict[int, MemRef] = {}  # by stretch, as bytes
        self._stretches: dict[tuple[int, int], int] = {}  # by where the bytes really lie, and how many there are

    def allocate(self, size: int) -> int:
        """The address of `size` new bytes."""
        return self.address_of(MemRef.allocate([size], BYTE))

    def address_of(self, memref: MemRef) -> int:
        """Where the memref's buffer starts, before any offset. A write through either is seen through the other."""
        if memref.buffer.dtype.hasobject:
            raise CannotRun("a buffer of such elements has no address")
        data = memref.buffer.reshape(-1).view(BYTE)
        place = data.ctypes.data, data.size
        if place not in self._stretches:
            stretch = self._stretches[place] = len(self._stretches) + 1
            self._buffers[stretch] = MemRef(data, 0, [data.size], [1], memref.allocation)
        return (self._stretches[place] << STRETCH_BITS) + _MIDDLE

    def locate(self, address: int) -> tuple[MemRef, int]:
        """The bytes of the allocation that an address belongs to, and its offset in them, which may be outside."""
        stretch, within = divmod(int(address), 1 << STRETCH_BITS)
        if stretch not in self._buffers:
            raise MLIRError("the pointer is null" if address == 0 else f"nothing is allocated at {address:#x}")
        return self._buffers[stretch], within - _MIDDLE

    def allocation_at(self, address: int) -> Allocation:
        return self.locate(address)[0].allocation

    def bytes_at(self, address: int, count: int) -> np.ndarray:
        """A view, to read or to write."""
        buffer, start = self.locate(address)
        return bytes_in(buffer, start, count)

    def memref_at(
        self, address: int, dtype: np.dtype, offset: int, shape: Sequence[int], strides: Sequence[int]
    ) -> MemRef:
        """What a memref descriptor describes. `offset` and `strides` count elements from `address`."""
        buffer, start = self.locate(address)
        return typed_view(buffer, start, dtype, offset, shape, strides)


def bytes_in(buffer: MemRef, start: int, count: int) -> np.ndarray:
    """A view of some bytes of an untyped buffer, all of which must exist."""
    buffer.require_alive()
    size = len(buffer.buffer)
    if start < 0 or count < 0 or start + count > size:
        raise MLIRError(f"it touches {plural(count, 'byte')} at offset {start:,} of an allocation of {size:,}")
    return buffer.buffer[start : start + count]


def typed_view(
    buffer: MemRef, start: int, dtype: np.dtype, offset: int, shape: Sequence[int], strides: Sequence[int]
) -> MemRef:
    """A memref on an untyped buffer. `start` counts bytes; `offset` and `strides` count elements from there."""
    whole_elements, odd_bytes = divmod(start, dtype.itemsize)
    usable = max(len(buffer.buffer) - odd_bytes, 0) // dtype.itemsize * dtype.itemsize
    elements = buffer.buffer[odd_bytes : odd_bytes + usable].view(dtype)
    return MemRef(elements, whole_elements + offset, shape, strides, buffer.allocation)
