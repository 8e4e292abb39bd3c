"""The geometry of a window that slides over a padded tensor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.dialects.stablehlo.slicing import pad, padded_size
from mlirlab.ir import DYNAMIC, Array, Op, Shape

Margins = Sequence[Sequence[int]]
"""The padding before and after, for each dimension."""


class Window(NamedTuple):
    """Each field has an entry per dimension."""

    sizes: Shape
    strides: Shape
    lows: Shape
    highs: Shape
    interiors: Shape  # the holes between elements of the tensor
    dilations: Shape  # the distance between elements of the window

    @staticmethod
    def of(
        op: Op,
        sizes: Sequence[int],
        strides: Sequence[int] | None,
        padding: Margins | None,
        base_dilations: Sequence[int] | None = None,
        dilations: Sequence[int] | None = None,
    ) -> "Window":
        """From an op's attributes, which may be missing."""
        ones = (1,) * len(sizes)
        strides, base, own = strides or ones, base_dilations or ones, dilations or ones
        padding = padding or ((0, 0),) * len(sizes)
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
        idle = Window(sizes=(1,), strides=(1,), lows=(0,), highs=(0,), interiors=(0,), dilations=(1,))
        return Window(*(end + middle + end for end, middle in zip(idle, self)))

    def view(self, array: Array, fill: Array | int) -> Array:
        """An array whose first dimensions run within the window, and whose others say where the window is."""
        padded = pad(array, fill, self.lows, self.highs, self.interiors)
        steps = [stride * step for stride, step in zip(padded.strides * 2, (*self.dilations, *self.strides))]
        raw = padded.view(f"V{padded.itemsize}")  # as_strided knows only NumPy's own dtypes
        shape = (*self.sizes, *self.counts(array.shape))
        return np.lib.stride_tricks.as_strided(raw, shape, steps, writeable=False).view(padded.dtype)
