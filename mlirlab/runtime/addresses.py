"""Byte-addressed memory, for the dialects in which a buffer has no type and a pointer is a number.

Each allocation lies in the middle of its own stretch of addresses, and the stretches are far larger than any
allocation. So a pointer may be added to, cast and stored, and its high bits still tell what it points into.
"""

from collections.abc import Callable, Iterator, Sequence
from types import EllipsisType

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.ir import Array, Op
from mlirlab.runtime.memory import Allocation, MemRef
from mlirlab.runtime.run import RunState

STRETCH_BITS = 36
BYTE = np.dtype(np.uint8)
_WITHIN = (1 << STRETCH_BITS) - 1
_CONSTANT = "it writes to memory that is constant"
_NO_BYTES = np.zeros(0, BYTE)
_MIDDLE = 1 << (STRETCH_BITS - 1)


class AddressSpace(RunState):
    """The memory of one run. The first stretch stays empty, so that a null pointer points at nothing."""

    def __init__(self) -> None:
        self._buffers: dict[int, MemRef] = {}  # by stretch, as bytes
        self._stretches: dict[Allocation, list[int]] = {}
        self._places: dict[tuple[int, int], int] = {}  # stretches, by where the bytes really lie and their number
        self._views: dict[int, dict[np.dtype, MemRef]] = {}  # by stretch, then by element type
        self._refusals: dict[Allocation, str] = {}

    def allocate(self, size: int) -> int:
        """The address of `size` new bytes."""
        return self._place(MemRef.allocate([size], BYTE))

    def reserve(self, refusal: str) -> int:
        """An address that can be passed around, for memory that cannot be shown as bytes. `refusal` says why."""
        address = self.allocate(0)
        self._refusals[self.allocation_at(address)] = refusal
        return address

    def address_of(self, memref: MemRef) -> int:
        """Where the memref's buffer starts, before any offset. A write through either is seen through the other."""
        if memref.buffer.dtype.hasobject:
            raise CannotRun("a buffer of such elements has no address")
        data = memref.buffer.reshape(-1).view(BYTE)
        same_bytes = self._places.get((data.ctypes.data, data.size))  # as when Python passes one array twice
        for stretch in [same_bytes] if same_bytes else self._stretches.get(memref.allocation, ()):
            known = self._buffers[stretch].buffer
            start = data.ctypes.data - known.ctypes.data
            if 0 <= start <= known.size - data.size:
                return (stretch << STRETCH_BITS) + _MIDDLE + start
        address = self._place(MemRef(data, 0, [data.size], [1], memref.allocation))
        self._places[data.ctypes.data, data.size] = address >> STRETCH_BITS
        return address

    def _place(self, buffer: MemRef) -> int:
        stretch = len(self._buffers) + 1
        self._buffers[stretch] = buffer
        self._stretches.setdefault(buffer.allocation, []).append(stretch)
        return (stretch << STRETCH_BITS) + _MIDDLE

    def release(self, address: int, op: Op) -> None:
        """Ends an allocation's life. Its addresses are never used again, so a later access can blame `op`."""
        buffer, _ = self.locate(address)
        buffer.allocation.freed_by = op
        for stretch in self._stretches.pop(buffer.allocation, ()):
            data = self._buffers[stretch].buffer
            self._places.pop((data.ctypes.data, data.size), None)
            self._views.pop(stretch, None)
            self._buffers[stretch] = MemRef(_NO_BYTES, 0, [0], [1], buffer.allocation)

    def locate(self, address: int) -> tuple[MemRef, int]:
        """The bytes of the allocation that an address belongs to, and its offset in them, which may be outside."""
        stretch, within = divmod(int(address), 1 << STRETCH_BITS)
        if stretch not in self._buffers:
            raise MLIRError("the pointer is null" if address == 0 else f"nothing is allocated at {address:#x}")
        buffer = self._buffers[stretch]
        if buffer.allocation in self._refusals:
            raise CannotRun(self._refusals[buffer.allocation])
        return buffer, within - _MIDDLE

    def allocation_at(self, address: int) -> Allocation:
        return self.locate(address)[0].allocation

    def bytes_at(self, address: int, count: int) -> np.ndarray:
        """A view, to read or to write."""
        buffer, start = self.locate(address)
        return bytes_in(buffer, start, count)

    def bytes_to_write(self, address: int, count: int) -> np.ndarray:
        data = self.bytes_at(address, count)
        if not data.flags.writeable:
            raise MLIRError(_CONSTANT)
        return data

    def element_at(self, address: int, dtype: np.dtype) -> Array:
        elements, index = self._element(int(address), dtype)
        return elements[index]

    def set_element(self, address: int, dtype: np.dtype, value: Array) -> None:
        elements, index = self._element(int(address), dtype)
        try:
            elements[index] = value
        except ValueError:
            raise MLIRError(_CONSTANT) from None

    def _element(self, address: int, dtype: np.dtype) -> tuple[np.ndarray, int]:
        """An array and an index. The view of a whole allocation is kept, as making one costs more than all the rest."""
        stretch = address >> STRETCH_BITS
        try:
            view = self._views[stretch][dtype]
        except KeyError:
            view = typed_view(self.locate(address)[0], 0, dtype, 0, (), ())
            self._views.setdefault(stretch, {})[dtype] = view
        index, odd_bytes = divmod((address & _WITHIN) - _MIDDLE, dtype.itemsize)
        if odd_bytes or view.allocation.freed_by or not 0 <= index < len(view.buffer):
            return self.bytes_at(address, dtype.itemsize).view(dtype), 0
        return view.buffer, index

    def gather(self, addresses: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The element at each of some addresses."""
        found = np.empty(addresses.shape, dtype)
        for lanes, elements, indices in self._by_allocation(addresses, dtype, self.bytes_at):
            found[lanes] = elements[indices]
        return found

    def scatter(self, addresses: np.ndarray, values: np.ndarray) -> None:
        for lanes, elements, indices in self._by_allocation(addresses, values.dtype, self.bytes_to_write):
            elements[indices] = values[lanes]

    def _by_allocation(
        self, addresses: np.ndarray, dtype: np.dtype, checked_bytes: Callable[[int, int], np.ndarray]
    ) -> Iterator[tuple[np.ndarray | EllipsisType, np.ndarray, np.ndarray]]:
        """For each allocation: the lanes that point into it, an element for each of its bytes, and which they mean."""
        if not addresses.size:
            return
        lowest, highest = int(addresses.min()), int(addresses.max())
        if lowest >> STRETCH_BITS == highest >> STRETCH_BITS:
            data = checked_bytes(lowest, highest - lowest + dtype.itemsize)
            yield ..., np.ndarray((highest - lowest + 1,), dtype, data, 0, (1,)), addresses - lowest
            return
        stretches = addresses >> STRETCH_BITS
        for stretch in np.unique(stretches):
            lanes = stretches == stretch
            for _, elements, indices in self._by_allocation(addresses[lanes], dtype, checked_bytes):
                yield lanes, elements, indices

    def protect(self, address: int) -> None:
        """Makes an allocation read-only."""
        self.locate(address)[0].buffer.flags.writeable = False
        self._views.pop(address >> STRETCH_BITS, None)

    def memref_at(
        self, address: int, dtype: np.dtype, offset: int, shape: Sequence[int], strides: Sequence[int]
    ) -> MemRef:
        """What a memref descriptor describes. `offset` and `strides` count elements from `address`."""
        buffer, start = self.locate(address)
        return typed_view(buffer, start, dtype, offset, shape, strides)

    def memref_from(
        self, address: int, dtype: np.dtype, offset: int, shape: Sequence[int], strides: Sequence[int]
    ) -> MemRef:
        """As `memref_at`, but its buffer starts at `address`. If that is no good, only an access is an error."""
        stretch, within = divmod(int(address), 1 << STRETCH_BITS)
        if stretch not in self._buffers or within < _MIDDLE:
            return typed_view(MemRef.of(_NO_BYTES), 0, dtype, offset, shape, strides)
        whole, start = self.locate(address)
        rest = whole.buffer[start:]
        return typed_view(MemRef(rest, 0, [len(rest)], [1], whole.allocation), 0, dtype, offset, shape, strides)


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
    elements = buffer.buffer[odd_bytes : odd_bytes + usable].view(dtype.base).reshape(-1, *dtype.shape)
    return MemRef(elements, whole_elements + offset, shape, strides, buffer.allocation)
