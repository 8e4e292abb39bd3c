"""One step of a tiled nest, as pictures of its iteration space and of its operands."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TypeVar

from mlirlab.analysis.tiling import Access, Box, Indices, Tiling
from mlirlab.ir.affine import ceil_div
from mlirlab.views import style
from mlirlab.views.grids import FILLS, READ, SIDE, WRITE, Grid, legend, runs

T = TypeVar("T")
Axes = tuple[int, ...]
SPACE = -1
"""Where pictures are numbered by operand, this stands for the iteration space."""

_MOST_OWNED_TILES = 1024
_FEWEST_ACROSS, _MOST_ACROSS = 4, 6  # pictures; they shrink to share a row
_ONE = range(1)
_TILE_EDGES = "#8a93a1"


def operand_axes(tiling: Tiling, access: Access) -> Axes:
    """Those that move with the loops that are drawn, or else the longest."""
    drawn = space_axes(tiling)

    def dullness(axis: int) -> tuple[bool, int]:
        return access.map.results[axis].dims.isdisjoint(drawn), -access.shape[axis]

    return tuple(sorted(sorted(range(len(access.shape)), key=dullness)[:2]))


def space_axes(tiling: Tiling) -> Axes:
    """Tiled loops are the most worth seeing, and of those the parallel ones, above all where they slide a window."""
    nest = tiling.nest
    indices = [index for access in nest.accesses for index in access.map.results]
    sliding = {loop for index in indices if len(index.dims) > 1 for loop in index.dims}

    def dullness(loop: int) -> tuple[bool, bool, bool, int]:
        return tiling.counts[loop] == 1, loop in nest.reductions, loop not in sliding, -nest.extents[loop]

    return tuple(sorted(sorted(range(len(nest.extents)), key=dullness)[:2]))


def shape_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "scalar"


def caption(tiling: Tiling, step: int) -> str:
    box = tiling.box(step)
    ranges = "  ".join(f"d{loop} {_range_text(span)}" for loop, span in enumerate(box))
    parts = [f"<b>Tile {step + 1:,} of {tiling.tile_count:,}</b>", style.code(ranges)]
    if tuple(map(len, box)) != tiling.sizes:
        parts.append(style.badge("partial", style.BAD))
    if tiling.partial_count:
        parts.append(style.muted(f"({tiling.partial_count:,} partial in all)"))
    return "&nbsp; ".join(parts)


def pictures(tiling: Tiling, step: int, workgroups: int, axes: Mapping[int, Axes], footers: Mapping[int, str]) -> str:
    """`axes` and the HTML of `footers` go by the position of the operand, or `SPACE`."""
    drawn = {SPACE: _space(tiling, step, workgroups, axes.get(SPACE) or space_axes(tiling))}
    for position, access in enumerate(tiling.nest.accesses):
        drawn[position] = _operand(tiling, step, access, axes.get(position) or operand_axes(tiling, access))
    width = 99 // min(max(len(drawn), _FEWEST_ACROSS), _MOST_ACROSS)  # percent
    cells = []
    for key, picture in drawn.items():
        footer = style.tag("div", footers.get(key, ""), "margin-left:20px")
        cells.append(style.tag("div", picture + footer, f"display:inline-block;vertical-align:top;width:{width}%"))
    meanings = [
        (FILLS["read"], "this tile reads"),
        (FILLS["write"], "this tile writes"),
        (FILLS["visited"], "visited before"),
    ]
    return style.tag("div", "".join(cells)) + legend(meanings, "Numbers are workgroups. Dashed tiles are cut short.")


def _plane(items: Sequence[T], axes: Axes, missing: T) -> tuple[T, T]:
    """The row's and the column's item. With fewer than two axes, there is one row."""
    row = items[axes[0]] if len(axes) == 2 else missing
    column = items[axes[-1]] if axes else missing
    return row, column


def _space(tiling: Tiling, step: int, workgroups: int, axes: Axes) -> str:
    box = tiling.box(step)
    grid = Grid(*_plane(tiling.nest.extents, axes, 1))
    hidden = [loop for loop in range(len(box)) if loop not in axes]
    for earlier in tiling.visited(step):
        if all(box[loop].start in earlier[loop] for loop in hidden):
            grid.fill(*_plane(earlier, axes, _ONE), FILLS["visited"])
    grid.rule(*_plane(tiling.sizes, axes, 1), style.MUTED)
    owner = tiling.workgroup(tiling.coordinates(step), workgroups)
    grid.fill(*_plane(box, axes, _ONE), style.translucent(_workgroup_ink(owner), 0.3))
    if math.prod(tiling.counts[loop] for loop in axes) <= _MOST_OWNED_TILES:
        _mark_tiles(grid, tiling, step, workgroups, axes)
    grid.outline(*_plane(box, axes, _ONE), style.PICTURE_INK)
    title = "iterations"
    if len(hidden) == 1:
        title += f" at d{hidden[0]} {_range_text(box[hidden[0]])}"
    return grid.image(title, *_plane([f"d{loop}" for loop in range(len(box))], axes, ""))


def _mark_tiles(grid: Grid, tiling: Tiling, step: int, workgroups: int, axes: Axes) -> None:
    """Number each tile in the plane of the present one with its workgroup, and dash those that are partial."""
    coordinates = tiling.coordinates(step)
    for place in product(*(range(tiling.counts[loop]) for loop in axes)):
        for loop, at in zip(axes, place):
            coordinates[loop] = at
        spans = [tiling.span(loop, at, at + 1) for loop, at in enumerate(coordinates)]
        workgroup = tiling.workgroup(coordinates, workgroups)
        grid.write(*_plane(spans, axes, _ONE), workgroup, _workgroup_ink(workgroup))
        if any(len(spans[loop]) < tiling.sizes[loop] for loop in axes):
            grid.outline(*_plane(spans, axes, _ONE), style.BAD.ink, dashed=True)


def _workgroup_ink(workgroup: int) -> str:
    return style.SERIES[workgroup % len(style.SERIES)].ink


def _operand(tiling: Tiling, step: int, access: Access, axes: Axes) -> str:
    """The plane drawn is the first that the tile touches."""
    grid = Grid(*_plane(access.shape, axes, 1))
    now = access.touched(tiling.box(step))
    hidden = [axis for axis in range(len(now)) if axis not in axes]

    def paint(box: Box, fill: str) -> None:
        for part in _rectangular_parts(access, box, axes):
            touched = access.touched(part)
            if all(int(now[axis][0]) in touched[axis] for axis in hidden):
                for rows, columns in product(*_plane([runs(indices) for indices in touched], axes, [_ONE])):
                    grid.fill(rows, columns, fill)

    for earlier in tiling.visited(step):
        paint(earlier, FILLS["visited"])
    paint(tiling.box(step), FILLS["write" if access.is_written else "read"])
    steps = [size if loop is None else tiling.sizes[loop] for loop, size in zip(access.map.plain_dims, access.shape)]
    grid.rule(*_plane(steps, axes, 1), _TILE_EDGES, 0.8)
    spans = [range(indices[0], indices[-1] + 1) for indices in now]
    grid.outline(*_plane(spans, axes, _ONE), WRITE.ink if access.is_written else READ.ink)
    title = f"{access.name}[{', '.join(map(_range_text, now))}]"
    row_label, column_label = _plane([str(index) for index in access.map.results], axes, "")
    return grid.image(title, row_label, column_label, shape_text(access.shape))


def _rectangular_parts(access: Access, box: Box, axes: Axes) -> Iterator[Box]:
    """A loop that moves along both axes, as on a diagonal, is taken a pixel or so at a time."""
    rows, columns = _plane([index.dims for index in access.map.results], axes, frozenset())
    shared = rows & columns
    choices = [[span] for span in box]
    for loop in shared:
        length = ceil_div(len(box[loop]), round(SIDE ** (1 / len(shared))))
        choices[loop] = [box[loop][start : start + length] for start in range(0, len(box[loop]), length)]
    return product(*choices)


def _range_text(indices: Indices) -> str:
    """As a Python slice."""
    if len(indices) == 1:
        return str(indices[0])
    text = f"{indices[0]}:{indices[-1] + 1}"
    return f"{text}:{indices.step}" if isinstance(indices, range) and indices.step > 1 else text
