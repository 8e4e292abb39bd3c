"""Where the elements of a tensor or a memref lie. One is a part of another for free, as after bufferization."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.cost.formulas import Number, formula, is_guessed, product


class Placed(NamedTuple):
    sizes: Sequence[Number]
    locate: Callable[[Sequence[Number]], Number]  # from the indices of an element to its address
    element_bytes: int
    start: int | None = None  # if it fills a buffer in row-major order
    ascends_in: int | None = None  # the start of its buffer, if its addresses rise in row-major order

    @staticmethod
    def whole(start: int, sizes: Sequence[Number], element_bytes: int) -> "Placed":
        strides = [stride * element_bytes for stride in _row_major(sizes)]
        return Placed(sizes, lambda indices: start + _dot(indices, strides), element_bytes, start, start)

    def address(self, indices: Sequence[Number]) -> Number:
        return self.locate([_within(index, size) for index, size in zip(indices, self.sizes)])

    def window(
        self, offsets: Sequence[Number], sizes: Sequence[Number], steps: Sequence[Number], kept: Sequence[int]
    ) -> "Placed":
        """`kept` are the dimensions that the slice does not drop."""
        offsets = [_within(offset, whole + size * -1 + 1) for offset, whole, size in zip(offsets, self.sizes, sizes)]

        def locate(indices: Sequence[Number]) -> Number:
            moved = dict(zip(kept, indices))
            return self.locate([offset + moved.get(axis, 0) * steps[axis] for axis, offset in enumerate(offsets)])

        goes_up = all(isinstance(step, int) and step > 0 for step in steps)
        return Placed(
            [sizes[axis] for axis in kept], locate, self.element_bytes, None, self.ascends_in if goes_up else None
        )

    def reshaped(self, sizes: Sequence[Number]) -> "Placed":
        """The same elements in the same row-major order."""
        if self.start is not None:
            return Placed.whole(self.start, sizes, self.element_bytes)
        strides, old_strides = _row_major(sizes), _row_major(self.sizes)

        def locate(indices: Sequence[Number]) -> Number:
            position = _dot(indices, strides)
            return self.locate([formula(_digit, position, *place) for place in zip(old_strides, self.sizes)])

        return Placed(sizes, locate, self.element_bytes, None, self.ascends_in)

    def transposed(self, order: Sequence[int]) -> "Placed":
        def locate(indices: Sequence[Number]) -> Number:
            return self.locate([indices[order.index(axis)] for axis in range(len(order))])

        return Placed([self.sizes[axis] for axis in order], locate, self.element_bytes)

    def restrided(self, offset: Number, sizes: Sequence[Number], strides: Sequence[Number]) -> "Placed":
        """It must be a whole buffer. The offset and the strides count its elements."""
        start, width = self.start, self.element_bytes
        assert start is not None
        return Placed(sizes, lambda indices: start + (offset + _dot(indices, strides)) * width, width)


def _row_major(sizes: Sequence[Number]) -> list[Number]:
    return [product(sizes[axis + 1 :]) for axis in range(len(sizes))]


def _dot(indices: Sequence[Number], strides: Sequence[Number]) -> Number:
    total: Number = 0
    for index, stride in zip(indices, strides):
        total = total + index * stride
    return total


def _digit(position: np.ndarray, stride: np.ndarray, size: np.ndarray) -> np.ndarray:
    return position // np.maximum(stride, 1) % np.maximum(size, 1)


def _within(index: Number, size: Number) -> Number:
    """A guess may be any number at all."""
    return formula(_digit, index, 1, size) if is_guessed(index) else index
