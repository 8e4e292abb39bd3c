"""What convolutions and pools share: a window that slides over the middle dimensions of `[batch, ..., channel]`."""

from collections.abc import Iterator, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRWarning
from mlirlab.dialects.stablehlo.slicing import padded_size
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.dialects.tosa.tensor_ops import NUMBERS, OneResult, Tensor
from mlirlab.ir import DYNAMIC, REDUCES, Array, Ints, Shape


class Sliding(OneResult):
    traits = OneResult.traits | REDUCES
    kinds = NUMBERS
    input: Tensor
    stride: Ints

    def window(self, *shapes: Shape) -> Window:
        """Over the spatial dimensions, given the shapes of the operands."""
        raise NotImplementedError

    def padded_window(self, sizes: Shape, pad: Sequence[int], dilation: Sequence[int] | None = None) -> Window:
        """`pad` has the amounts before and after, for each dimension in turn."""
        self.require_length(len(sizes), stride=self.stride, dilation=sizes if dilation is None else dilation)
        self.require_length(2 * len(sizes), pad=pad)
        self.require(min(pad) >= 0, f"padding cannot be negative, but is {list(pad)}")
        return Window.of(self, sizes, self.stride, list(zip(pad[::2], pad[1::2])), dilations=dilation)

    def places(self, *shapes: Shape) -> Shape:
        """The spatial sizes of the result."""
        counts = self.window(*shapes).counts(shapes[0][1:-1])
        self.require(0 not in counts, "its window is larger than the padded input")
        return counts

    def suspicions(self) -> Iterator[MLIRWarning]:
        """Until 2025, what a last step did not reach was left out. Such programs still run."""
        shapes = self.known_shapes()
        if shapes is None:
            return
        window = self.window(*shapes)
        extents = map(padded_size, shapes[0][1:-1], window.lows, window.highs, window.interiors)
        for extent, size, stride, dilation in zip(extents, window.sizes, window.strides, window.dilations):
            travel = extent - (size - 1) * dilation - 1
            if DYNAMIC not in (extent, size) and travel % stride:
                message = f"its window travels {travel} elements, which is no multiple of the stride {stride}"
                yield self.warning(message, hint="TOSA 1.0 rejects this: pad less at the end, or slice the input")
                return


def taps(window: Window, input: Array, fill: Array | int) -> Iterator[tuple[tuple[int, ...], Array]]:
    """For each place within the window, the elements that lie under it, as `[batch, ..., channel]`."""
    view = window.with_idle_ends().view(input, fill)
    for offset in np.ndindex(window.sizes):
        yield offset, view[(0, *offset, 0)]
