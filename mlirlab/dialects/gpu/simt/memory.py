"""The three kinds of memory, and what an op touched in one of them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from mlirlab.caps import require_array
from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.gpu.simt.threads import Threads
from mlirlab.ir import DialectAttr, IntegerAttr, MemRefType, Op, Type, Value
from mlirlab.runtime.buffers import neighbourhoods
from mlirlab.runtime.memory import Allocation, MemRef

GLOBAL, WORKGROUP, PRIVATE = "global", "workgroup", "private"
_NUMBERED_SPACES = {3: WORKGROUP, 5: PRIVATE}  # as NVVM and AMDGPU number them
_ALIGNMENT = 16  # bytes; no element is larger


def address_space(space: str) -> DialectAttr:
    return DialectAttr("#gpu.address_space", space)


def space_of(type: Type) -> str:
    """The address space that a memref type names."""
    space = type.memory_space if isinstance(type, MemRefType) else None
    if isinstance(space, DialectAttr) and str(space).startswith("#gpu."):
        return next((name for name in (WORKGROUP, PRIVATE) if name in str(space)), GLOBAL)
    return _NUMBERED_SPACES.get(space.value, GLOBAL) if isinstance(space, IntegerAttr) else GLOBAL


def row_length(memref: MemRef) -> int:
    """How many elements lie from the start of one row to that of the next. 0 if it has no rows."""
    return max(map(abs, memref.strides[-2:])) if len(memref.shape) > 1 and memref.shape[-1] > 1 else 0


class Memory(Allocation):
    """A range of bytes that no other `Memory` overlaps. This base class is global memory, which has one copy."""

    space = GLOBAL

    def __init__(self, start: int, size: int, whole: MemRef) -> None:
        self.start, self.size = start, size
        self.row_bytes = row_length(whole.as_scalars()) * whole.buffer.itemsize  # for pictures

    def offset_of(self, buffer: np.ndarray) -> int:
        """In bytes."""
        return int(buffer.ctypes.data) - self.start

    def elements(self, buffer: np.ndarray) -> np.ndarray:
        """The array in which all threads find their elements of this buffer."""
        return buffer

    def origins(self, threads: Threads, itemsize: int) -> np.ndarray | int:
        """Where in that array each thread's own elements begin."""
        return 0


class Copies(Memory):
    """Workgroup or private memory: a copy for each block, or for each thread, one after another.

    All threads hold the same memref, on the first copy, so views of it need no care. Only an access asks whose it is.
    """

    def __init__(self, space: str, count: int, model: MemRef) -> None:
        self.space = space
        self.stride = -(-model.buffer.nbytes // _ALIGNMENT) * _ALIGNMENT
        require_array((count, self.stride), 1)
        self.bytes = np.zeros(count * self.stride, np.uint8)
        self._latest: tuple[Threads, int, np.ndarray] | None = None  # a loop asks for the same origins on each trip
        super().__init__(self.bytes.ctypes.data, len(self.bytes), model)

    def elements(self, buffer: np.ndarray) -> np.ndarray:
        offset = self.offset_of(buffer)
        return np.frombuffer(self.bytes, buffer.dtype, (self.size - offset) // buffer.itemsize, offset)

    def origins(self, threads: Threads, itemsize: int) -> np.ndarray:
        if self._latest is None or self._latest[:2] != (threads, itemsize):
            copy = threads.slot if self.space == WORKGROUP else threads.numbers
            self._latest = threads, itemsize, copy * (self.stride // itemsize)
        return self._latest[2]


def replicated(model: MemRef, space: str, threads: Threads) -> MemRef:
    """A memref like the model, of which each block or each thread of the batch has an unwritten copy."""
    if model.buffer.dtype.hasobject:
        raise CannotRun(f"{space} memory can hold only numbers of up to 64 bits, and vectors of them")
    batch, buffer = threads.batch, model.buffer
    memory = Copies(space, len(batch.blocks) if space == WORKGROUP else batch.size, model)
    first_copy = memory.bytes[: buffer.nbytes].view(buffer.dtype).reshape(buffer.shape)
    return MemRef(first_copy, model.offset, model.shape, model.strides, memory)


def own_copy(memref: MemRef, thread: Threads) -> MemRef:
    """A plain memref on the elements that this one means to a single thread."""
    memory, buffer = memref.allocation, memref.buffer
    if not isinstance(memory, Copies):
        return memref
    (first,) = memory.origins(thread, buffer.itemsize)
    own = memory.elements(buffer)[first : first + buffer.size].reshape(buffer.shape)
    return MemRef(own, memref.offset, memref.shape, memref.strides, memory)


class Memories:
    """Finds the memory under a memref. It goes by address, since Python may pass one array for two arguments."""

    def __init__(self, passed: Sequence[MemRef]) -> None:
        self._buffers = [memref.buffer for memref in passed]  # kept, so that no other takes their addresses
        self._known: list[Memory] = []
        for group in neighbourhoods(self._buffers):
            starts, ends = zip(*(byte_bounds(self._buffers[position]) for position in group))
            self._known.append(Memory(min(starts), max(ends) - min(starts), passed[group[0]]))

    def under(self, memref: MemRef) -> Memory:
        if isinstance(memref.allocation, Memory):
            return memref.allocation
        start, end = byte_bounds(memref.buffer)
        for memory in self._known:
            if memory.start <= start and end <= memory.start + memory.size:
                return memory
        self._buffers.append(memref.buffer)
        self._known.append(Memory(start, end - start, memref))
        return self._known[-1]


class Kind(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC = 2

    @property
    def verb(self) -> str:
        return ("reads", "writes", "atomically updates")[self]


class Touch(NamedTuple):
    """The elements that one run of an op touched through one operand. The arrays have an entry for each."""

    op: Op
    operand: Value
    kind: Kind
    memory: Memory
    memref: MemRef  # seen as scalars
    threads: Threads  # a thread stands here once for each of its elements
    positions: np.ndarray  # in `memory.elements(memref.buffer)`
    shifts: np.ndarray | int = 0  # how far each thread's own memref lies from `memref`

    @property
    def addresses(self) -> np.ndarray:
        """In `memref.buffer`."""
        return self.positions - self.memory.origins(self.threads, self.memref.buffer.itemsize)

    def element_name(self, entry: int) -> str:
        """Such as `%tile[3, 4]`."""
        memref = self.memref
        rest = int((self.addresses - self.shifts)[entry]) - memref.offset
        index = [0] * len(memref.shape)
        for axis in sorted(range(len(index)), key=lambda axis: -memref.strides[axis]):
            if memref.shape[axis] > 1 and memref.strides[axis] > 0:
                index[axis], rest = divmod(rest, memref.strides[axis])
        name = str(self.operand) if self.operand.name else "its memref"
        return f"{name}{index}" if rest == 0 else f"an element of {name}"
