"""The geometry of a tiled loop nest: which points each tile holds, and which elements they touch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import linalg
from mlirlab.ir import AffineExpr, AffineMap, Shape, ShapedType, scalar_of, shape_of
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.bits import byte_width
from mlirlab.ir.iteration import loop_extents

_MOST_LISTED = 2**24

Box = tuple[range, ...]
"""A range of each loop."""

Indices = range | np.ndarray
"""Ascending, and each once."""


class Access(NamedTuple):
    """One shaped operand, as the loops see it."""

    name: str
    shape: tuple[int, ...]
    map: AffineMap
    element_bytes: int
    is_written: bool

    def touched(self, box: Box) -> list[Indices]:
        """For each axis, the indices that the points of `box` reach, in order."""
        return [indices_reached(expr, box) for expr in self.map.results]

    def bytes_touched(self, box: Box) -> int:
        loops = {loop for expr in self.map.results for loop in expr.dims}
        points = math.prod(len(box[loop]) for loop in loops)  # fewer than the indices allow, on a diagonal
        return min(points, math.prod(map(len, self.touched(box)))) * self.element_bytes


def indices_reached(expr: AffineExpr, box: Box) -> Indices:
    """The values of one index over a box of points. Evenly spaced ones come as a range, however many they are."""
    if expr.is_linear:
        ends = [(box[loop][0] * expr.coefficient(loop), box[loop][-1] * expr.coefficient(loop)) for loop in expr.dims]
        lowest = expr.constant + sum(map(min, ends))
        highest = expr.constant + sum(map(max, ends))
        moves = sorted((abs(expr.coefficient(loop)), len(box[loop])) for loop in expr.dims if len(box[loop]) > 1)
        if spacing := _even_spacing(moves):
            return range(lowest, highest + 1, spacing)
    if math.prod(len(box[loop]) for loop in expr.dims) > _MOST_LISTED:
        raise MLIRError(f"the index {expr} does not step evenly, and its loops are too long to list its values")
    grids = np.ix_(*(np.arange(span.start, span.stop) if loop in expr.dims else [0] for loop, span in enumerate(box)))
    return np.unique(expr.evaluate(grids))


def _even_spacing(moves: Sequence[tuple[int, int]]) -> int | None:
    """Given loops as a stride and a count, the shortest stride first: that stride, if together they leave no hole."""
    spacing = moves[0][0] if moves else 1
    covered = spacing
    for stride, count in moves:
        if stride % spacing or stride > covered:
            return None
        covered += stride * (count - 1)
    return spacing


def _element_bytes(type: ShapedType) -> int:
    """An element may be a vector."""
    return byte_width(scalar_of(type.element)) * math.prod(shape_of(type.element))


@dataclass(frozen=True)
class Nest:
    extents: tuple[int, ...]
    reductions: tuple[int, ...]
    accesses: tuple[Access, ...]
    operations: int  # scalar ops at each point

    @staticmethod
    def of(op: linalg.Structured, names: Sequence[str], shapes: Sequence[Shape] | None = None) -> "Nest":
        """`shapes` has that of each operand, and is needed if their types have a `?`. An unread input is left out."""
        shapes = shapes or [shape_of(operand.type) for operand in op.operands]
        accesses = []
        for position, operand in enumerate(op.operands):
            is_written = position >= len(op.inputs)
            is_array = not op.is_one_element(position)
            if is_array and (is_written or op.reads(position)):
                element_bytes = _element_bytes(operand.type_as(ShapedType))
                accesses.append(Access(names[position], shapes[position], op.maps[position], element_bytes, is_written))
        extents = tuple(loop_extents(op.maps, shapes))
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
        lengths = list(nest.extents)
        for loop, size in enumerate(sizes[: len(lengths)]):
            if 0 < size < lengths[loop]:
                lengths[loop] = size
        return Tiling(nest, tuple(lengths), tuple(dict.fromkeys([*order, *range(len(lengths))])))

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

    @property
    def pass_sizes(self) -> list[int]:
        """As the tile pass takes them, with 0 for a loop that is whole."""
        return [size if count > 1 else 0 for size, count in zip(self.sizes, self.counts)]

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
        box = [range(extent) for extent in self.nest.extents]
        at = self.coordinates(step)
        for loop in self.order:
            if at[loop]:
                yield (*box[:loop], self.span(loop, 0, at[loop]), *box[loop + 1 :])
            box[loop] = self.span(loop, at[loop], at[loop] + 1)

    def stepped_loop(self, step: int) -> int | None:
        """The loop that advanced to reach this tile; for the first tile, the outermost."""
        at = self.coordinates(step)
        for loop in reversed(self.tiled_loops):
            if at[loop]:
                return loop
        return self.tiled_loops[0] if self.tiled_loops else None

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
