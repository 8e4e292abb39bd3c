"""From a tile of a structured op's loops to the elements that one index reaches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlirlab.dialects import affine
from mlirlab.ir import AffineExpr, Value
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder
from mlirlab.rewrite.tileable import Span, Tile

if TYPE_CHECKING:
    from mlirlab.dialects.linalg.structured import Structured


def span_reached(build: Builder, op: Structured, index: AffineExpr, tile: Tile) -> Span:
    """For a convolution's `d0 * 2 + d1`, the span of d0 scaled by 2, with room for the window d1."""
    if index.dim is not None:
        return tile[index.dim]
    loops = range(op.loop_count)
    starts = [tile[loop].offset if loop in tile else 0 for loop in loops]
    # The tile keeps the map, which adds the index's constant, so the slice starts without it.
    offset = affine.apply(build, index - index.constant, starts)
    # The last index that a loop reaches is its size less one; a loop that counts backward adds nothing.
    sizes: list[int | Value] = [1] * op.loop_count
    for loop in sorted(index.dims):
        if index.coefficient(loop) > 0:
            sizes[loop] = tile[loop].size if loop in tile else op.loop_size(build, loop)
    last_index = index.substitute([dim(loop) - 1 for loop in loops])
    size = affine.apply(build, last_index + 1, sizes)
    if any(index.coefficient(loop) > 1 and isinstance(sizes[loop], Value) for loop in index.dims - tile.keys()):
        size = affine.maximum(build, [dim(0), 0], [size])  # a dilated window that is empty ends before it starts
    return Span(offset, size)
