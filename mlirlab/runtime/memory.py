"""A memref at run time: a strided window on a flat buffer that other memrefs may share."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError, Note
from mlirlab.ir.operation import Op
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.numerics import check_shape

_LARGE = 2**24  # bytes


class Allocation:
    """What all views of one buffer share, so that each can tell when it has been freed."""

    freed_by: Op | None = None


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
    def of(array: np.ndarray) -> "MemRef":
        """A memref that shares the memory of a contiguous array."""
        return MemRef(array.reshape(-1), 0, array.shape, row_major_strides(array.shape))

    def window(self, offset: int, shape: Sequence[int], strides: Sequence[int]) -> "MemRef":
        """Another view of the same buffer."""
        return MemRef(self.buffer, offset, shape, strides, self.allocation)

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
    def repeats_elements(self) -> bool:
        """Whether two indices might name one element, as with a stride of 0."""
        span = 1
        for stride, size in sorted((abs(stride), size) for stride, size in zip(self.strides, self.shape) if size > 1):
            if stride < span:
                return True
            span += stride * (size - 1)
        return False

    @property
    def array(self) -> np.ndarray:
        """The whole window, as a NumPy view."""
        if self.allocation.freed_by:
            self.require_alive()
        return self._array

    @cached_property
    def _array(self) -> np.ndarray:
        if not self.fits:
            raise MLIRError(f"{self} reaches outside its buffer of {len(self.buffer)} elements")
        step, *lane_steps = self.buffer.strides
        strides = [stride * step for stride in self.strides] + lane_steps
        start = self.buffer[self.offset :]
        raw = start.view(np.uint8) if start.itemsize == 1 else start  # as_strided does not know every 8-bit float
        return np.lib.stride_tricks.as_strided(raw, self.shape + start.shape[1:], strides).view(start.dtype)

    def address(self, indices: Sequence[Any]) -> Any:
        return sum((index * stride for index, stride in zip(indices, self.strides)), self.offset)

    def __repr__(self) -> str:
        return f"the memref with offset {self.offset}, sizes {list(self.shape)} and strides {list(self.strides)}"
