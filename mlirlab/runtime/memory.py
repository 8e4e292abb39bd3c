"""A memref at run time: a strided window on a flat buffer that other memrefs may share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.numerics import check_shape


class MemRef:
    """Offset and strides count elements. The window may reach past the buffer, as long as that part is not touched."""

    def __init__(self, buffer: np.ndarray, offset: int, shape: Sequence[int], strides: Sequence[int]) -> None:
        self.buffer = buffer
        self.offset = int(offset)
        self.shape = tuple(map(int, shape))
        self.strides = tuple(map(int, strides))

    @staticmethod
    def allocate(shape: Sequence[int], dtype: np.dtype) -> "MemRef":
        return MemRef.of(np.zeros(check_shape(shape, dtype), dtype))

    @staticmethod
    def of(array: np.ndarray) -> "MemRef":
        """A memref that shares the memory of a contiguous array."""
        return MemRef(array.reshape(-1), 0, array.shape, row_major_strides(array.shape))

    @cached_property
    def fits(self) -> bool:
        reach = [(size - 1) * stride for size, stride in zip(self.shape, self.strides)]
        lowest = self.offset + sum(step for step in reach if step < 0)
        highest = self.offset + sum(step for step in reach if step > 0)
        return 0 in self.shape or (lowest >= 0 and highest < self.buffer.size)

    @cached_property
    def array(self) -> np.ndarray:
        """The whole window, as a NumPy view."""
        if not self.fits:
            raise MLIRError(f"{self} reaches outside its buffer of {self.buffer.size} elements")
        strides = [stride * self.buffer.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(self.buffer[self.offset :], self.shape, strides)

    def address(self, indices: Sequence[Any]) -> Any:
        return sum((index * stride for index, stride in zip(indices, self.strides)), self.offset)

    def __repr__(self) -> str:
        return f"the memref with offset {self.offset}, sizes {list(self.shape)} and strides {list(self.strides)}"
