"""An array of any rank as rows and columns of cells. In a large one, a cell stands for a block of elements."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from mlirlab.ir import Array
from mlirlab.ir.affine import ceil_div
from mlirlab.views import style
from mlirlab.views.grids import FINEST_LINES, THINNEST, Grid, runs

_NARROWEST_WRAP = 32  # elements


class Sheet:
    """The last axis runs across, and the others down. An array of one axis is wrapped into rows."""

    def __init__(self, shape: tuple[int, ...], side: int) -> None:
        self.shape, self._side = shape, side
        self._size = math.prod(shape)
        if len(shape) > 1:
            self.width = max(shape[-1], 1)
        else:
            about_square = 2 ** (self._size.bit_length() // 2)
            self.width = max(min(self._size, max(_NARROWEST_WRAP, about_square)), 1)
        self.height = max(ceil_div(self._size, self.width), 1)
        most_cells = int(side / THINNEST)
        self.cell = ceil_div(self.height, most_cells), ceil_div(self.width, most_cells)
        """How many rows and columns of elements one cell stands for."""

    def reduced(self, combine: np.ufunc, flat: Array, padding: int | bool) -> Array:
        """A value for each cell, from one for each element. `padding` must change nothing when it is combined."""
        missing = self.height * self.width - flat.size
        if missing:
            flat = np.pad(flat, (0, missing), constant_values=padding)
        cells = flat.reshape(self.height, self.width)
        for axis in (1, 0):
            if self.cell[axis] > 1:
                cells = combine.reduceat(cells, np.arange(0, cells.shape[axis], self.cell[axis]), axis)
        return cells

    def any(self, flat: Array) -> Array:
        return self.reduced(np.logical_or, flat, False)

    def rectangles(self, cells: Array, nothing: int = False) -> Iterator[tuple[range, range, int]]:
        """The rows and columns of elements that cells of one value cover, and that value."""
        top = 0
        for _, equal_rows in groupby(cells, key=np.ndarray.tobytes):
            row, *others = equal_rows
            bottom = top + 1 + len(others)
            changes = (np.flatnonzero(row[1:] != row[:-1]) + 1).tolist()
            for left, right in zip([0, *changes], [*changes, len(row)]):
                if row[left] != nothing:
                    yield self._span(top, bottom, 0), self._span(left, right, 1), int(row[left])
            top = bottom

    def _span(self, first: int, end: int, axis: int) -> range:
        return range(first * self.cell[axis], min(end * self.cell[axis], (self.height, self.width)[axis]))

    def grid(self) -> Grid:
        return Grid(self.height, self.width, self._side)

    def fill(self, grid: Grid, cells: Array, color: str) -> None:
        for rows, columns, _ in self.rectangles(cells):
            grid.fill(rows, columns, color)

    def outline(self, grid: Grid, cells: Array, color: str, dashed: bool = False) -> None:
        for rows, columns, _ in self.rectangles(cells):
            grid.outline(rows, columns, color, dashed)

    def divide(self, grid: Grid, cells: Array) -> None:
        """Lines between cells of different values."""
        for axis, lines in enumerate((cells, cells.T)):
            differs = lines[1:] != lines[:-1]
            borders = np.flatnonzero(differs.any(axis=1))
            if len(borders) * FINEST_LINES > (grid.height, grid.width)[axis]:  # they would hide the colours
                continue
            for border in borders:
                for run in runs(np.flatnonzero(differs[border]), most=differs.shape[1]):
                    at = (border + 1) * self.cell[axis]
                    across, along = range(at, at), self._span(run.start, run.stop, 1 - axis)
                    grid.gap(*((across, along) if axis == 0 else (along, across)))

    def html(self, grid: Grid, name: str, *notes: str) -> str:
        """The picture with its axis numbers, and under it the notes and whatever is merged."""
        if in_last_row := self._size % self.width:
            grid.end_last_row_at(in_last_row)
        title = f"{name}: {'×'.join(map(str, self.shape)) or '1'}"
        if len(self.shape) == 1 and self.height > 1:
            notes = (*notes, f"in rows of {self.width}")
        if self.cell != (1, 1):
            notes = (*notes, f"a cell stands for {self.cell[0]}×{self.cell[1]} elements")
        caption = "".join(style.tag("div", style.muted(note)) for note in notes if note)
        look = f"font-size:11px;line-height:15px;max-width:{self._side + 40}px"
        return grid.numbered_image(title, self._row_index) + style.tag("div", caption, look)

    def _row_index(self, row: int) -> str:
        if len(self.shape) < 2:
            return str(row * self.width)
        return ",".join(map(str, np.unravel_index(row, self.shape[:-1]))) if self._size else ""
