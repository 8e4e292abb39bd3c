"""One tile of an op: the op on slices of its operands."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from mlirlab.dialects import memref, tensor
from mlirlab.ir import Block, MemRefType, Op, Value, rewriter, shape_of
from mlirlab.rewrite import Builder, Span, Tile, Tileable, Window


class SliceFields(NamedTuple):
    offsets: list[int | Value]
    sizes: list[int | Value]
    strides: list[int]


def slice_fields(build: Builder, whole: Value, window: Window) -> SliceFields:
    axes = range(len(shape_of(whole.type)))
    offsets = [window[axis].offset if axis in window else 0 for axis in axes]
    sizes = [window[axis].size if axis in window else tensor.size_of(build, whole, axis) for axis in axes]
    return SliceFields(offsets, sizes, [1] * len(axes))


class Cutter:
    """Builds tiles inside one loop nest. `builders[k]` inserts into its loop at depth `k`."""

    def __init__(self, builders: Sequence[Builder]) -> None:
        self.builders = builders
        self.windows: dict[Op, Window] = {}  # of each slice that it has built
        self.sources: list[Value] = []  # all that its tiles read, whole or in part
        self._depths = {build.block: depth for depth, build in enumerate(builders)}
        # Offsets and sizes go at the top of each body, so that a tile can be put anywhere below.
        self._last_index_ops = [build.anchor.previous if build.anchor else build.block.last for build in builders]
        self._slices: dict[Hashable, Value] = {}

    def tile(self, op: Tileable, tile: Tile, build: Builder, destinations: Sequence[Value | None] = ()) -> Op:
        """The op on one tile. `destinations`, where given, are already cut to it."""
        given = dict(zip(op.destination_positions(), destinations))
        slices = [
            given.get(position) or self._slice(whole, self.window(op, position, tile), build)
            for position, whole in enumerate(op.operands)
        ]
        return op.build_tile(build, tile, slices)

    def window(self, op: Tileable, position: int, tile: Tile) -> Window:
        """The part of an operand that the tile touches. Its bounds are computed as far out in the nest as can be."""
        if not shape_of(op.operands[position].type):
            return {}
        scratch = Builder(Block(), location=op.location)
        window = op.operand_window(scratch, position, tile)
        for index_op in scratch.block:
            depth = max(self._depths_behind(index_op.operands), default=0)
            body, last = self.builders[depth].block, self._last_index_ops[depth]
            rewriter.insert(index_op, body, last.next if last else body.first)
            self._last_index_ops[depth] = index_op
        return window

    def depths(self, spans: Iterable[Span]) -> set[int]:
        """The loops of the nest that these spans move with."""
        return self._depths_behind(bound for span in spans for bound in span)

    def _depths_behind(self, bounds: Iterable[int | Value]) -> set[int]:
        depths: set[int] = set()
        for bound in bounds:
            if isinstance(bound, Value) and bound.block in self._depths:
                maker = bound.defining_op
                depths |= self._depths_behind(maker.operands) if maker else {self._depths[bound.parent_block]}
        return depths

    def _slice(self, whole: Value, window: Window, build: Builder) -> Value:
        self.sources.append(whole)
        if not window:
            return whole
        key = (whole, build, frozenset(window.items()))
        if key not in self._slices:
            slicing: type[Op] = memref.SubView if isinstance(whole.type, MemRefType) else tensor.ExtractSlice
            cut = build.op(slicing, whole, *slice_fields(build, whole, window))
            self._slices[key] = cut.result
            self.windows[cut] = window
        return self._slices[key]
