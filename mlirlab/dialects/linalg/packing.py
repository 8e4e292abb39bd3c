"""`pack` and `unpack`: between a plain tensor and one that stores each tile contiguously."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import arith, tensor
from mlirlab.dialects.families.shapes import reshaped, shape_text
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.linalg.composite import Composite, transposed
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.ir import DYNAMIC, Array, Evaluator, Ints, Mixed, OptionalOperand, ShapedType, Value
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.types import is_permutation, shapes_agree, times
from mlirlab.rewrite import Builder
from mlirlab.runtime.numerics import check_shape

_LAYOUT = (
    "{? outer_dims_perm = $outer_dims_perm ?} inner_dims_pos = $inner_dims_pos inner_tiles = [$inner_tiles] "
    "into $dest attr-dict : type($source) -> type($dest)"
)
_EXAMPLE = """
    %m = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
    %empty = tensor.empty() : tensor<1x2x2x2xi32>
    %tiles = linalg.pack %m inner_dims_pos = [0, 1] inner_tiles = [2, 2]
        into %empty : tensor<2x4xi32> -> tensor<1x2x2x2xi32>
    %again = linalg.unpack %tiles inner_dims_pos = [0, 1] inner_tiles = [2, 2]
        into %m : tensor<1x2x2x2xi32> -> tensor<2x4xi32>
"""


class Relayout(Composite):
    """Packing splits each tiled dimension in two, which gives the *split* shape, and then transposes."""

    outer_dims_perm: Ints = ()
    inner_dims_pos: Ints
    inner_tiles: Mixed

    @property
    def groups(self) -> list[list[int]]:
        """For each plain dimension, the packed ones that it is split into."""
        rank = min(self.source.type.rank, self.dest.type.rank)
        outer = self.outer_dims_perm or range(rank)
        inner = {axis: [rank + position] for position, axis in enumerate(self.inner_dims_pos)}
        return [[outer.index(axis), *inner.get(axis, ())] for axis in range(rank)]

    @property
    def split_order(self) -> list[int]:
        """The packed dimensions, in the order of the split shape."""
        return [axis for group in self.groups for axis in group]

    @property
    def reassociation(self) -> list[list[int]]:
        return [list(map(self.split_order.index, group)) for group in self.groups]

    def padded_shape(self, packed: Sequence[int]) -> list[int]:
        return [times(packed[outer], packed[inner[0]] if inner else 1) for outer, *inner in self.groups]

    def verify_layout(self, plain: ShapedType, packed: ShapedType) -> None:
        tiled, tiles = self.inner_dims_pos, static(self.inner_tiles)
        if len(set(tiled).intersection(range(plain.rank))) != len(tiled) or len(tiles) != len(tiled):
            raise self.error(f"inner_dims_pos must name a different dimension of {plain} for each of inner_tiles")
        self.require(
            not self.outer_dims_perm or is_permutation(self.outer_dims_perm, plain.rank),
            f"outer_dims_perm must name each dimension of {plain} once",
        )
        self.require(packed.rank == plain.rank + len(tiles), f"{packed} must have rank {plain.rank + len(tiles)}")
        self.check_shapes(plain.shape, packed.shape, tiles)

    def check_shapes(self, plain: Sequence[int], packed: Sequence[int], tiles: Sequence[int]) -> None:
        """For the types, and again for the arrays."""
        self.require(all(tile > 0 or tile == DYNAMIC for tile in tiles), "a tile size must be positive")
        expected = [*plain, *map(int, tiles)]
        for size, (outer, *inner) in zip(plain, self.groups):
            tile = expected[inner[0]] if inner else 1
            needed = DYNAMIC if DYNAMIC in (size, tile) else ceil_div(size, tile)
            # Until LLVM 21 there could be more tiles than are needed.
            expected[outer] = max(needed, packed[outer]) if inner else needed
        if not shapes_agree(expected, packed):
            expected_text, plain_text, packed_text = map(shape_text, (expected, plain, packed))
            raise self.error(f"these tiles pack the shape {plain_text} into {expected_text}, not {packed_text}")


@linalg.op("pack", spellings=["tensor.pack"])
class Pack(Relayout):
    """Cuts the dimensions in `inner_dims_pos` into tiles, which become the innermost dimensions."""

    syntax = f"$source {{? padding_value($padding_value : type($padding_value)) ?}} {_LAYOUT}"
    example = _EXAMPLE
    operand_order = ("source", "dest", "padding_value")
    padding_value: OptionalOperand

    def verify(self) -> None:
        super().verify()
        self.verify_layout(self.source.type, self.dest.type)
        if self.padding_value:
            self.require_types([self.padding_value], [self.source.type.element], "the padding value")

    def check_shapes(self, plain: Sequence[int], packed: Sequence[int], tiles: Sequence[int]) -> None:
        super().check_shapes(plain, packed, tiles)
        if not (self.padding_value or shapes_agree(plain, self.padded_shape(packed))):
            raise self.error("the source does not fill its tiles, so it needs a padding_value")

    def semantics(self) -> Evaluator:
        return self.evaluator_for(self._packed)

    def _packed(
        self, source: Array, shape: tuple[int, ...], padding_value: Array | None, tiles: Sequence[int]
    ) -> Array:
        self.check_shapes(source.shape, shape, tiles)
        padded_shape = check_shape(self.padded_shape(shape), source.dtype)
        if padded_shape != source.shape:
            padded = np.full(padded_shape, padding_value, source.dtype)
            padded[tuple(map(slice, source.shape))] = source
            source = padded
        order = self.split_order
        return reshaped(source, tuple(shape[axis] for axis in order)).transpose(np.argsort(order).tolist())

    def decompose(self, build: Builder) -> Value:
        source: Value = self.source
        order, packed, plain_type = self.split_order, tensor.sizes_of(build, self.dest), self.source.type
        padded_type = plain_type.with_shape(self.padded_shape(self.dest.type.shape))
        if self.padding_value and not (plain_type.is_static and plain_type == padded_type):
            high: list[int | Value] = [0] * plain_type.rank
            for axis in self.inner_dims_pos:
                outer, inner = self.groups[axis]
                high[axis] = _spare(build, packed[outer], packed[inner], tensor.size_of(build, source, axis))
            source = tensor.pad(build, source, [0] * len(high), high, self.padding_value)
        if self.inner_dims_pos:
            source = tensor.cast(build, source, padded_type)
            source = build(
                tensor.ExpandShape, source, [packed[axis] for axis in order], reassociation=self.reassociation
            )
        return transposed(build, source, np.argsort(order).tolist(), self.dest)


def _spare(build: Builder, count: tensor.Size, tile: tensor.Size, size: tensor.Size) -> tensor.Size:
    """`count * tile - size`."""
    if not (isinstance(count, Value) or isinstance(tile, Value) or isinstance(size, Value)):
        return count * tile - size
    room = build(arith.MulI, tensor.size_value(build, count), tensor.size_value(build, tile))
    return build(arith.SubI, room, tensor.size_value(build, size))


@linalg.op("unpack", spellings=["tensor.unpack"])
class UnPack(Relayout):
    """Undoes `linalg.pack`, and drops the padding."""

    syntax = f"$source {_LAYOUT}"
    example = _EXAMPLE

    def verify(self) -> None:
        super().verify()
        self.verify_layout(self.dest.type, self.source.type)

    def semantics(self) -> Evaluator:
        return self.evaluator_for(self._unpacked)

    def _unpacked(self, source: Array, shape: tuple[int, ...], tiles: Sequence[int]) -> Array:
        self.check_shapes(shape, source.shape, tiles)
        padded = np.transpose(source, self.split_order).reshape(self.padded_shape(source.shape))
        return padded[tuple(map(slice, shape))]

    def decompose(self, build: Builder) -> Value:
        padded, rank = transposed(build, self.source, self.split_order), self.dest.type.rank
        if self.inner_dims_pos:
            padded = build(tensor.CollapseShape, padded, reassociation=self.reassociation)
        if padded.type.is_static and padded.type == self.dest.type:
            return padded
        return build(tensor.ExtractSlice, padded, [0] * rank, tensor.sizes_of(build, self.dest), [1] * rank)
