"""The geometry of a window that slides over a padded tensor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlirlab.dialects.stablehlo.slicing import pad, padded_size
from mlirlab.ir import DYNAMIC, Op, Shape


class Window(NamedTuple):
    """Each field has an entry per dimension."""

    sizes: Shape
    strides: Shape
    lows: Shape
    highs: Shape
    interiors: Shape  # the holes between elements of the tensor
    dilations: Shape  # the distance between elements of the window

    @staticmethod
    def of(op: Op, sizes: Sequence[int], strides: Any, padding: Any, base: Any = None, own: Any = None) -> "Window":
        """From an op's attributes, which may be missing. `base` and `own` are the two dilations."""
        ones = (1,) * len(sizes)
        strides, base, own, padding = strides or ones, base or ones, own or ones, padding or ((0, 0),) * len(sizes)
        complete = all(len(entries) == len(sizes) for entries in (strides, padding, base, own))
        op.require(complete, f"strides, padding and dilations must each have {len(sizes)} entries")
        op.require(all(len(pair) == 2 for pair in padding), "padding needs a [low, high] pair per dimension")
        op.require(min((*strides, *base, *own), default=1) > 0, "strides and dilations must be positive")
        op.require(all(size > 0 or size == DYNAMIC for size in sizes), "the sizes of the window must be positive")
        lows, highs = (tuple(pair[side] for pair in padding) for side in (0, 1))
        return Window(tuple(sizes), tuple(strides), lows, highs, tuple(step - 1 for step in base), tuple(own))

    def counts(self, shape: Shape) -> Shape:
        """In how many places it fits along each dimension."""
        extents = map(padded_size, shape, self.lows, self.highs, self.interiors)
        return tuple(
            DYNAMIC if DYNAMIC in (extent, size) else max(0, (extent - (size - 1) * dilation - 1) // stride + 1)
            for extent, size, stride, dilation in zip(extents, self.sizes, self.strides, self.dilations)
        )

    def with_idle_ends(self) -> "Window":
        """With a first and a last dimension along which it does nothing."""
        return Window(*((idle, *field, idle) for idle, field in zip((1, 1, 0, 0, 0, 1), self)))

    def view(self, array: Any, fill: Any) -> np.ndarray:
        """An array whose first dimensions run within the window, and whose others say where the window is."""
        padded = pad(array, fill, self.lows, self.highs, self.interiors)
        steps = [stride * step for stride, step in zip(padded.strides * 2, (*self.dilations, *self.strides))]
        raw = padded.view(f"V{padded.itemsize}")  # as_strided knows only NumPy's own dtypes
        shape = (*self.sizes, *self.counts(array.shape))
        return np.lib.stride_tricks.as_strided(raw, shape, steps, writeable=False).view(padded.dtype)
