"""A memref at run time: a strided window on a flat buffer that other memrefs may share."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError, Note
from mlirlab.ir import Array
from mlirlab.ir.operation import Op
from mlirlab.ir.types import DYNAMIC, row_major_strides
from mlirlab.runtime.numerics import check_shape

_LARGE = 2**24  # bytes

Index = int | Array
"""Along one axis. An array holds an index for each lane."""
Subscript = EllipsisType | tuple[Index | slice | EllipsisType, ...]


class WriteLog:
    """Which elements of a new buffer have been written. `report` is called if another may have been read."""

    def __init__(self, buffer: np.ndarray, report: Callable[[], None]) -> None:
        self.is_written = np.zeros(buffer.size, bool)
        self.itemsize = buffer.itemsize
        self.report = report
        self.writes_until_recount = buffer.size  # so that looking whether all are written costs little for each


class Allocation:
    """What all views of one buffer share."""

    freed_by: Op | None = None
    log: WriteLog | None = None  # kept only until all is written, or something unwritten is read


class Slicing(NamedTuple):
    """How to reach the elements that some lane indices pick, whatever the other, scalar, indices are."""

    pieces: list[Index | slice]  # for each dimension; those of `scalar_dims` are placeholders
    scalar_dims: list[int]
    view: np.ndarray  # has the scalar dimensions first, and then the axes of the lanes
    lanes: Sequence[Index]  # kept so that no other array takes the id of one


class MemRef:
    """Offset and strides count elements. The window may reach past the buffer, as long as that part is not touched.

    Elements that are vectors give `buffer` and `array` extra trailing axes.
    """

    def __init__(
        self,
        buffer: np.ndarray,
        offset: int,
        shape: Sequence[int],
        strides: Sequence[int],
        allocation: Allocation | None = None,
    ) -> None:
        self.buffer = buffer
        self.allocation = allocation or Allocation()
        self.offset = int(offset)
        self.shape = tuple(map(int, shape))
        self.strides = tuple(map(int, strides))

    @staticmethod
    def allocate(shape: Sequence[int], dtype: np.dtype) -> "MemRef":
        sizes = check_shape(shape, dtype)
        buffer = np.zeros(math.prod(sizes), dtype)
        if buffer.nbytes > _LARGE:  # touch each page, or it would not count as memory in use
            buffer[::256] = buffer[0]
        return MemRef(buffer, 0, sizes, row_major_strides(sizes))

    @staticmethod
    def allocate_strided(shape: Sequence[int], dtype: np.dtype, offset: int, strides: Sequence[int]) -> "MemRef":
        """Each stride that is DYNAMIC is chosen so as to step over all that the others reach."""
        chosen = list(strides)
        span = 1 + sum(abs(step) * max(size - 1, 0) for step, size in zip(strides, shape) if step != DYNAMIC)
        for axis in reversed(range(len(shape))):
            if chosen[axis] == DYNAMIC:
                chosen[axis] = span
                span *= max(shape[axis], 1)
        if offset == DYNAMIC:
            offset = span  # leaves room for negative strides
        return MemRef.allocate([offset + span], dtype).window(offset, shape, chosen)

    @staticmethod
    def of(array: np.ndarray) -> "MemRef":
        """A memref that shares the memory of a contiguous array."""
        return MemRef(array.reshape(-1), 0, array.shape, row_major_strides(array.shape))

    def window(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> "MemRef":
        """Another view of the same buffer."""
        return MemRef(self.buffer, offset, shape, strides, self.allocation)

    def flat(self) -> "np.ndarray | MemRef":
        """The whole buffer, to be indexed by address. A bare array is quicker, but keeps no log."""
        return self.window(0, [len(self.buffer)], [1]) if self.allocation.log else self.buffer

    def as_scalars(self) -> "MemRef":
        """A memref of vectors as one of scalars, with their dimensions after its own."""
        lanes = self.buffer.shape[1:]
        if not lanes:
            return self
        count = math.prod(lanes)
        strides = [stride * count for stride in self.strides] + list(row_major_strides(lanes))
        return MemRef(self.buffer.reshape(-1), self.offset * count, self.shape + lanes, strides, self.allocation)

    def read_only(self) -> "MemRef":
        buffer = self.buffer.view()
        buffer.flags.writeable = False
        return MemRef(buffer, self.offset, self.shape, self.strides, self.allocation)

    def free(self, op: Op) -> None:
        self.require_alive()
        self.allocation.freed_by = op

    def require_alive(self) -> None:
        if op := self.allocation.freed_by:
            raise MLIRError("the buffer has already been freed", notes=[Note(f"by this {op.name}", op.location)])

    @cached_property
    def fits(self) -> bool:
        reach = [(size - 1) * stride for size, stride in zip(self.shape, self.strides)]
        lowest = self.offset + sum(step for step in reach if step < 0)
        highest = self.offset + sum(step for step in reach if step > 0)
        return 0 in self.shape or (lowest >= 0 and highest < len(self.buffer))

    @cached_property
    def slicings(self) -> dict[tuple[int, ...], Slicing]:
        """Those that access.py made lately, by the ids of their lane indices."""
        return {}

    @cached_property
    def repeats_elements(self) -> bool:
        return repeats_elements(self.shape, self.strides)

    def address(self, indices: Sequence[Index]) -> Index:
        return sum((index * stride for index, stride in zip(indices, self.strides)), self.offset)

    def __repr__(self) -> str:
        return f"the memref with offset {self.offset}, sizes {list(self.shape)} and strides {list(self.strides)}"

    # The elements, as NumPy views.

    @property
    def array(self) -> np.ndarray:
        """The whole window, which is taken to be read."""
        if self.allocation.log:
            self.log_read(...)
        return self.unlogged

    @property
    def unlogged(self) -> np.ndarray:
        """The whole window, for a caller that logs what it does."""
        if self.allocation.freed_by:
            self.require_alive()
        return self._array

    def part_to_read(self, at: Subscript) -> np.ndarray:
        if self.allocation.log:
            self.log_read(at)
        return self.unlogged[at]

    def part_to_write(self, at: Subscript) -> np.ndarray:
        """The caller must overwrite all of it."""
        part: np.ndarray = self.unlogged[at]
        if self.allocation.log:
            self.log_write(at, part.size)
        return part

    @cached_property
    def _array(self) -> np.ndarray:
        if not self.fits:
            raise MLIRError(f"{self} reaches outside its buffer of {len(self.buffer)} elements")
        return self._window_on(self.buffer)

    def _window_on(self, buffer: np.ndarray) -> np.ndarray:
        step, *lane_steps = buffer.strides
        strides = [stride * step for stride in self.strides] + lane_steps
        shape = self.shape + buffer.shape[1:]
        if 0 in shape or buffer.dtype.hasobject:
            return np.lib.stride_tricks.as_strided(buffer[self.offset :], shape, strides)
        return np.ndarray(shape, buffer.dtype, buffer, self.offset * step, strides)

    # The log of a new buffer. A report only makes replay.py look closer, so when in doubt we report.

    def log_read(self, at: Subscript) -> None:
        is_written = self._is_written
        if is_written is None or not is_written[at].all():
            self.report_unwritten()

    def log_write(self, at: Subscript, count: int) -> None:
        log, is_written = self.allocation.log, self._is_written
        if log is None or is_written is None:
            return self.report_unwritten()
        is_written[at] = True
        log.writes_until_recount -= count
        if log.writes_until_recount <= 0:
            log.writes_until_recount = log.is_written.size
            if log.is_written.all():
                self.allocation.log = None

    def report_unwritten(self) -> None:
        if log := self.allocation.log:
            log.report()
            self.allocation.log = None

    @cached_property
    def _is_written(self) -> np.ndarray | None:
        """This window on the log. None if it sees the buffer as other elements, or reaches past it."""
        log = self.allocation.log
        if log and self.fits and self.buffer.size == log.is_written.size and self.buffer.itemsize == log.itemsize:
            return self._window_on(log.is_written.reshape(self.buffer.shape))
        return None


def repeats_elements(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether two indices might name one element, as with a stride of 0."""
    span = 1
    for stride, size in sorted((abs(stride), size) for stride, size in zip(strides, shape) if size > 1):
        if stride < span:
            return True
        span += stride * (size - 1)
    return False
