"""The geometry of a tiled loop nest: which points each tile holds, and which elements they touch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.dialects import linalg
from mlirlab.ir import DYNAMIC, AffineExpr, AffineMap, ShapedType
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.bits import byte_width

ASSUMED_EXTENT = 12
"""For a loop whose length is known only at run time."""

Box = tuple[range, ...]
"""A range of each loop."""


class Access(NamedTuple):
    """One shaped operand, as the loops see it."""

    name: str
    shape: tuple[int, ...]
    map: AffineMap
    element_bytes: int
    is_written: bool

    def touched(self, box: Box) -> list[np.ndarray]:
        """For each axis, the indices that the points of `box` reach, in order."""
        return [_values(expr, box) for expr in self.map.results]

    def bytes_touched(self, box: Box) -> int:
        loops = {loop for expr in self.map.results for loop in expr.dims}
        points = math.prod(len(box[loop]) for loop in loops)  # fewer than the indices allow, on a diagonal
        return min(points, math.prod(map(len, self.touched(box)))) * self.element_bytes


def _values(expr: AffineExpr, box: Box) -> np.ndarray:
    if not expr.is_linear:
        grids = np.ix_(*(np.array(span if loop in expr.dims else [0]) for loop, span in enumerate(box)))
        return np.unique(expr.evaluate(grids))
    values = np.array([expr.constant])
    for loop in expr.dims:
        steps = np.arange(box[loop].start, box[loop].stop) * expr.coefficient(loop)
        values = np.unique(np.add.outer(values, steps))
    return values


@dataclass(frozen=True)
class Nest:
    extents: tuple[int, ...]
    reductions: tuple[int, ...]
    accesses: tuple[Access, ...]
    operations: int  # scalar ops at each point

    @staticmethod
    def of(op: linalg.Structured, names: Sequence[str]) -> "Nest":
        extents = tuple(ASSUMED_EXTENT if extent == DYNAMIC else extent for extent in op.extents)
        whole = tuple(map(range, extents))
        accesses = []
        for position, (operand, map_) in enumerate(zip(op.operands, op.maps)):
            is_written = position >= len(op.inputs)
            if isinstance(operand.type, ShapedType) and (is_written or op.reads(position)):
                sizes = zip(operand.type.shape, map_.results)
                shape = tuple(
                    int(_values(expr, whole).max(initial=0)) + 1 if size == DYNAMIC else size for size, expr in sizes
                )
                accesses.append(Access(names[position], shape, map_, byte_width(operand.type.element), is_written))
        return Nest(extents, tuple(op.carried_loops), tuple(accesses), len(op.body.entry.ops) - 1)

    @property
    def points(self) -> int:
        return math.prod(self.extents)


@dataclass(frozen=True)
class Tiling:
    """`order` lists the loops over tiles from the outermost. Inside a tile, the loops keep the op's own order."""

    nest: Nest
    sizes: tuple[int, ...]
    order: tuple[int, ...]

    @staticmethod
    def of(nest: Nest, sizes: Sequence[int], order: Sequence[int] = ()) -> "Tiling":
        """As for the tile pass, a size of 0 or none at all leaves a loop whole."""
        padded = [*sizes, *[0] * len(nest.extents)]
        whole = tuple(min(size, extent) if size > 0 else extent for size, extent in zip(padded, nest.extents))
        return Tiling(nest, whole, tuple(dict.fromkeys([*order, *range(len(whole))])))

    @cached_property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(ceil_div, self.nest.extents, self.sizes))

    @property
    def tile_count(self) -> int:
        return math.prod(self.counts)

    @property
    def partial_count(self) -> int:
        return self.tile_count - math.prod(extent // size for extent, size in zip(self.nest.extents, self.sizes))

    @property
    def tiled_loops(self) -> list[int]:
        """Those that get a loop of their own, from the outermost."""
        return [loop for loop in self.order if self.counts[loop] > 1]

    @cached_property
    def levels(self) -> list[tuple[int, int]]:
        """The tiled nest from the outside in, as a loop and its step: first over tiles, then inside one."""
        over_tiles = [(loop, self.sizes[loop]) for loop in self.tiled_loops]
        return over_tiles + [(loop, 1) for loop, size in enumerate(self.sizes) if size > 1]

    def time(self, points: Sequence[np.ndarray]) -> np.ndarray:
        """Numbers that rise in the order in which points run. `points` has an array for each loop."""
        time = np.array(0)
        for loop, point in enumerate(points):
            inner_loops = self.order[self.order.index(loop) + 1 :]
            tile_duration = math.prod(self.counts[inner] for inner in inner_loops) * math.prod(self.sizes)
            point_duration = math.prod(self.sizes[loop + 1 :])
            tile = point // self.sizes[loop]
            time = time + tile * tile_duration + (point - tile * self.sizes[loop]) * point_duration
        return time

    def coordinates(self, step: int) -> list[int]:
        """Which tile along each loop the `step`th tile is."""
        found = [0] * len(self.order)
        for loop in reversed(self.order):
            step, found[loop] = divmod(step, self.counts[loop])
        return found

    def span(self, loop: int, first: int, end: int) -> range:
        """The points of tiles `first` up to `end` along one loop."""
        return range(first * self.sizes[loop], min(end * self.sizes[loop], self.nest.extents[loop]))

    def box(self, step: int) -> Box:
        return tuple(self.span(loop, at, at + 1) for loop, at in enumerate(self.coordinates(step)))

    def visited(self, step: int) -> Iterator[Box]:
        """All the tiles before `step`, as at most one box for each loop."""
        box, at = list(map(range, self.nest.extents)), self.coordinates(step)
        for loop in self.order:
            if at[loop]:
                yield (*box[:loop], self.span(loop, 0, at[loop]), *box[loop + 1 :])
            box[loop] = self.span(loop, at[loop], at[loop] + 1)

    def stepped_loop(self, step: int) -> int | None:
        """The loop that advanced to reach this tile; for the first tile, the outermost."""
        at, loops = self.coordinates(step), self.tiled_loops
        return next((loop for loop in reversed(loops) if at[loop]), loops[0] if loops else None)

    def workgroup(self, coordinates: Sequence[int], workgroups: int) -> int:
        """Tiles of the output are dealt out in turn. All the steps of one reduction stay with one workgroup."""
        number = 0
        for loop in self.order:
            if loop not in self.nest.reductions:
                number = number * self.counts[loop] + coordinates[loop]
        return number % workgroups

    def bytes_per_tile(self, step: int = 0) -> int:
        return sum(access.bytes_touched(self.box(step)) for access in self.nest.accesses)

    def intensity(self, step: int = 0) -> float:
        """Scalar ops for each byte that a tile touches."""
        return math.prod(map(len, self.box(step))) * self.nest.operations / self.bytes_per_tile(step)
