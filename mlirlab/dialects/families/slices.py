"""A window given by offsets, sizes and strides, as in `[%i, 0] [4, 8] [1, 1]`."""

from collections.abc import Sequence

from mlirlab.diagnostics import plural
from mlirlab.ir import DYNAMIC, Mixed, Op, Shape, ShapedType, Value

WINDOW = "[$offsets] [$sizes] [$strides]"


def static(items: Sequence[int | Value]) -> Shape:
    """A mixed list, with DYNAMIC for each value."""
    return tuple([DYNAMIC if isinstance(item, Value) else item for item in items])


def kept_dims(sizes: Shape, reduced: Shape) -> list[int] | None:
    """Which of `sizes` make up `reduced` once some 1s are dropped; None if there is no such way."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if len(kept) < len(reduced) and reduced[len(kept)] == size:
            kept.append(axis)
        elif size != 1:
            return None
    return kept if len(kept) == len(reduced) else None


class Windowed(Op):
    """Subclasses list their own operands in `operand_order`, so that those come first."""

    offsets: Mixed
    sizes: Mixed
    strides: Mixed

    def verify_window(self, whole: ShapedType, part: ShapedType) -> None:
        for noun, items in (("offset", self.offsets), ("size", self.sizes), ("stride", self.strides)):
            if len(items) != whole.rank:
                raise self.error(f"expected {plural(whole.rank, noun)} for {whole}, found {len(items)}")
        sizes = static(self.sizes)
        self.require(all(size >= 0 or size == DYNAMIC for size in sizes), "a size cannot be negative")
        if whole.element != part.element or kept_dims(sizes, part.shape) is None:
            raise self.error(
                f"these sizes make a slice of {whole.with_shape(sizes)}, found {part}",
                hint="the three lists are offsets, sizes and strides: the second does not hold end positions",
            )

    def verify_bounds(self, whole: ShapedType) -> None:
        for axis, window in enumerate(zip(static(self.offsets), static(self.sizes), static(self.strides), whole.shape)):
            offset, size, stride, extent = window
            if DYNAMIC in window or size == 0:
                continue
            last = offset + (size - 1) * stride
            if not (0 <= offset < extent and 0 <= last < extent):
                raise self.error(
                    f"along dimension {axis} the slice goes from {offset} to {last}, which is outside {whole}"
                )

    def kept_dims(self, part: ShapedType) -> list[int]:
        return kept_dims(static(self.sizes), part.shape) or []
