"""Paints an array by the program that touches each element, or if there is only one, by what it does."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.owners import NEVER, NOBODY, Usage
from mlirlab.analysis.places import ProgramId
from mlirlab.ir import Array
from mlirlab.views import style
from mlirlab.views.grids import FILLS, Grid
from mlirlab.views.sheets import Sheet

_DISTINCT = ("#9cc0f5", "#f8c79a", "#a3dbb4", "#d2b6f2", "#96d9dc", "#f3b0d0", "#ecd68a", "#c9dc8e")
_SCALE = ("#b9a3ee", "#a3aef2", "#8fbdf2", "#82ccea", "#84d7d4", "#96dfb7", "#b6e39e", "#d8e28f", "#f2db8c")
_PALER = "#ffffff99"


class Meaning(NamedTuple):
    fill: str
    text: str


class OwnerPainter:
    """Up to eight programs have a colour each. More lie along a scale, in the order of their ids."""

    def __init__(self, programs: Sequence[ProgramId], noun: str) -> None:
        self._programs, self._noun = programs, noun
        self._has_scale = len(programs) > len(_DISTINCT)
        self._fills = _SCALE if self._has_scale else _DISTINCT
        self._used: dict[Meaning, None] = {}

    def meanings(self) -> list[Meaning]:
        """For the legend of all that has been painted."""
        return [*self._program_meanings(), *self._used]

    def paint(self, sheet: Sheet, usage: Usage) -> Grid:
        grid = sheet.grid()
        if len(self._programs) > 1:
            self._paint_owners(sheet, grid, usage)
        else:
            is_read, is_written = sheet.any(usage.is_read), sheet.any(usage.is_written)
            self._fill(sheet, grid, is_read & ~is_written, Meaning(FILLS["read"], "read"))
            self._fill(sheet, grid, is_written & ~is_read, Meaning(FILLS["write"], "written"))
            self._fill(sheet, grid, is_written & is_read, Meaning(FILLS["update"], "read and written"))
        is_touched = usage.owner != NOBODY
        has_gaps = sheet.any(is_touched) & sheet.any(~is_touched)
        if has_gaps.any():
            sheet.fill(grid, has_gaps, _PALER)
            self._used[Meaning("#d7e6fb", "paler: only some of the cell's elements")] = None
        return grid

    def _paint_owners(self, sheet: Sheet, grid: Grid, usage: Usage) -> None:
        """Sharing is a fact about one element. Neighbours with different owners share nothing."""
        highest = sheet.reduced(np.maximum, usage.owner, NOBODY)
        lowest = sheet.reduced(np.minimum, np.where(usage.owner == NOBODY, NEVER, usage.owner), NEVER)
        is_shared = sheet.any(usage.is_shared)
        is_owned = (highest != NOBODY) & ~is_shared
        has_one_owner = is_owned & (lowest == highest)
        is_blend = is_owned & ~has_one_owner & self._has_scale
        is_blend &= highest - lowest <= len(self._programs) // len(_SCALE)
        for rows, columns, owner in sheet.rectangles(np.where(has_one_owner, highest, NOBODY), NOBODY):
            grid.fill(rows, columns, self._fills[self._shades(np.array(owner))])
            grid.write(rows, columns, self._label(owner), style.INK)
        for rows, columns, shade in sheet.rectangles(np.where(is_blend, self._shades(highest), NOBODY), NOBODY):
            grid.fill(rows, columns, self._fills[shade])
        sheet.divide(grid, np.where(has_one_owner, highest, NOBODY))
        mixed = Meaning(FILLS["mixed"], f"the cell's elements have different {self._noun}s, one each")
        self._fill(sheet, grid, is_owned & ~has_one_owner & ~is_blend, mixed)
        is_contended = sheet.any(usage.is_shared & usage.is_written)
        self._fill(sheet, grid, is_shared & ~is_contended, Meaning(FILLS["shared"], "read by several"))
        self._fill(sheet, grid, is_contended, Meaning(FILLS["contended"], "written, and touched by several"))

    def _fill(self, sheet: Sheet, grid: Grid, cells: Array, meaning: Meaning) -> None:
        if cells.any():
            sheet.fill(grid, cells, meaning.fill)
            self._used[meaning] = None

    def _shades(self, owners: Array) -> Array:
        return owners * len(_SCALE) // len(self._programs) if self._has_scale else owners

    def _label(self, owner: int) -> str:
        """Its id, without the last axes if no program uses them."""
        return ",".join(map(str, self._programs[owner][: self._rank]))

    @cached_property
    def _rank(self) -> int:
        return max((axis + 1 for program in self._programs for axis, index in enumerate(program) if index), default=1)

    def _program_meanings(self) -> list[Meaning]:
        if len(self._programs) < 2:
            return []
        shades, meanings = self._shades(np.arange(len(self._programs))), []
        for shade, fill in enumerate(self._fills[: len(self._programs)]):
            first, last = map(self._label, np.flatnonzero(shades == shade)[[0, -1]])
            meanings.append(Meaning(fill, first if first == last else f"{first} to {last}"))
        meanings[0] = meanings[0]._replace(text=f"{self._noun} {meanings[0].text}")
        return meanings
