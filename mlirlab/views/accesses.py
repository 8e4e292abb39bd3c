"""`AccessMap`: the loops that someone else tiled, drawn from a real run."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from mlirlab.analysis.accesses import MOST_ACCESSES, AccessTrace, Root, Touch
from mlirlab.diagnostics import plural
from mlirlab.ir import VectorType
from mlirlab.ir.affine import ceil_div
from mlirlab.syntax import Printer
from mlirlab.views import highlight, style
from mlirlab.views.grids import FILLS, READ, WRITE, Grid, legend, runs

_MOST_CELLS, _MOST_ROOTS, _MOST_SITES, _WRAP = 128, 8, 12, 32
_NEVER = np.iinfo(np.int64).max
_OWNER_FILLS = ("#9cc0f5", "#f8c79a", "#a3dbb4", "#d2b6f2", "#96d9dc", "#f3b0d0", "#ecd68a", "#bcc4d1")


class _Sheet:
    """One root array as rows and columns of cells. In a large one, a cell stands for a block of elements."""

    def __init__(self, root: Root) -> None:
        self.root, self.size = root, math.prod(root.shape)
        is_flat = len(root.shape) < 2
        self.width = max(
            root.shape[-1] if not is_flat else min(self.size, max(_WRAP, 1 << self.size.bit_length() // 2)), 1
        )
        self.height = ceil_div(self.size, self.width)
        self.scale = [max(ceil_div(extent, _MOST_CELLS), 1) for extent in (self.height, self.width)]
        shape = ceil_div(self.height, self.scale[0]), ceil_div(self.width, self.scale[1])
        self.first_step = np.full(shape, _NEVER)
        self.owner = np.full(shape, -1)  # the number of the one program that touches the cell; -2 for several
        self.by_vectors = np.zeros(shape, bool)
        self.note = f", in rows of {self.width}" if is_flat and self.height > 1 else ""

    def cells(self, touch: Touch) -> tuple[np.ndarray, np.ndarray]:
        flat = touch.elements()
        rows, columns = np.divmod(flat[(flat >= 0) & (flat < self.size)], self.width)
        return rows // self.scale[0], columns // self.scale[1]

    def add(self, step: int, touch: Touch, program: int) -> None:
        cells = self.cells(touch)
        self.first_step[cells] = np.minimum(self.first_step[cells], step)
        self.owner[cells] = np.where(np.isin(self.owner[cells], (-1, program)), program, -2)
        self.by_vectors[cells] |= _is_vector_access(touch)

    @property
    def remainder(self) -> np.ndarray:
        """The cells that only scalar ops touch, in an array that vector ops touch too."""
        return (self.owner != -1) & ~self.by_vectors & self.by_vectors.any()

    def rectangles(self, mask: np.ndarray) -> Iterator[tuple[range, range]]:
        """In elements. Equal rows in a run make one rectangle."""
        top = 0
        for _, group in groupby(mask, key=np.ndarray.tobytes):
            rows = list(group)
            for columns in runs(np.flatnonzero(rows[0]), most=_MOST_CELLS):
                yield self._span(top, top + len(rows), 0), self._span(columns.start, columns.stop, 1)
            top += len(rows)

    def _span(self, first: int, end: int, axis: int) -> range:
        return range(first * self.scale[axis], min(end * self.scale[axis], (self.height, self.width)[axis]))

    def image(self, grid: Grid) -> str:
        if self.size % self.width:
            grid.blank(range(self.height - 1, self.height), range(self.size % self.width, self.width))
        return grid.image(f"{self.root.name}: {'×'.join(map(str, self.root.shape)) or '1'}{self.note}")

    def grid(self) -> Grid:
        return Grid(self.height, self.width, side=300)


def _is_vector_access(touch: Touch) -> bool:
    return any(isinstance(value.type, VectorType) for value in (*touch.op.operands, *touch.op.results))


class AccessMap:
    """Which program touched which elements, and each access in turn."""

    def __init__(self, trace: AccessTrace) -> None:
        self._trace, self._touches = trace, trace.touches
        self._programs = {program: k for k, program in enumerate(dict.fromkeys(t.program_id for t in self._touches))}
        busiest = {root for root, _ in Counter(touch.root for touch in self._touches).most_common(_MOST_ROOTS)}
        self._sheets = {root: _Sheet(root) for root in dict.fromkeys(t.root for t in self._touches) if root in busiest}
        for step, touch in enumerate(self._touches):
            if touch.root in busiest:
                self._sheets[touch.root].add(step, touch, self._programs[touch.program_id])
        self._noun = "program" if trace.function.name == "tt.func" else "workgroup"
        self._printer = Printer(aliases=False)
        self._text = self._printer.file(trace.function.parent)

    def __repr__(self) -> str:
        return f"<the accesses of @{self._trace.function.sym_name}: {self._summary()}>"

    def _summary(self) -> str:
        cut = "" if self._trace.is_complete else f"; the run was stopped there (at most {MOST_ACCESSES:,} are drawn)"
        return f"{plural(len(self._touches), 'access', 'accesses')} by {plural(len(self._programs), self._noun)}{cut}"

    def _overview(self) -> str:
        if not self._touches:
            return style.panel(style.muted("This run reads and writes no array."), f"@{self._trace.function.sym_name}")
        pictures = [sheet.image(self._owners(sheet)) for sheet in self._sheets.values()]
        shown = list(self._programs)[: len(_OWNER_FILLS)]
        meanings = [
            (fill, f"{k}: {self._noun} {program}") for k, (fill, program) in enumerate(zip(_OWNER_FILLS, shown))
        ]
        meanings += [(FILLS["visited"], "several")] * any((sheet.owner == -2).any() for sheet in self._sheets.values())
        remainder = style.paragraph(style.muted("A dashed outline marks what no vector op touches: the remainder."))
        body = (
            style.beside(*pictures)
            + legend([*meanings, ("#fff", "untouched")])
            + remainder * any(sheet.remainder.any() for sheet in self._sheets.values())
            + self._sites()
        )
        return style.panel(body, f"What @{self._trace.function.sym_name} touches", style.escape(self._summary()))

    def _owners(self, sheet: _Sheet) -> Grid:
        grid = sheet.grid()
        for owner in np.unique(sheet.owner[sheet.owner != -1]):
            for rectangle in sheet.rectangles(sheet.owner == owner):
                grid.fill(*rectangle, FILLS["visited"] if owner < 0 else _OWNER_FILLS[owner % len(_OWNER_FILLS)])
                if owner >= 0:
                    grid.write(*rectangle, owner, style.INK)
        for rectangle in sheet.rectangles(sheet.remainder):
            grid.outline(*rectangle, style.BAD.ink, dashed=True)
        return grid

    def _sites(self) -> str:
        sites: dict[Any, list[Touch]] = {}
        for touch in self._touches:
            sites.setdefault((touch.op, touch.root, touch.is_write), []).append(touch)
        rows = []
        for (op, root, is_write), touches in list(sites.items())[:_MOST_SITES]:
            shapes = list(dict.fromkeys("×".join(map(str, touch.shape)) or "1" for touch in touches))
            masked = sum(int((~touch.mask).sum()) for touch in touches if touch.mask is not None)
            what = f"{'writes' if is_write else 'reads'} {style.code(root.name)}"
            sizes = ", ".join(shapes[:3]) + ", …" * (len(shapes) > 3)
            rows.append(
                [
                    str(self._printer.lines.get(op, ("",))[0]),
                    highlight.inline(op.name),
                    what,
                    sizes,
                    f"{len(touches):,}",
                    f"{masked:,}" if masked else "",
                ]
            )
        header = ["line", "op", "", "block", "times", "masked lanes" if any(row[-1] for row in rows) else ""]
        more = style.paragraph(style.muted(f"and {len(sites) - _MOST_SITES} more")) if len(sites) > _MOST_SITES else ""
        return style.table(rows, header, "rlllrr") + more

    def _step(self, step: int) -> str:
        touch = self._touches[step]
        pictures = [sheet.image(self._progress(sheet, step, touch)) for sheet in self._sheets.values()]
        meanings = [(FILLS["read"], "read now"), (FILLS["write"], "written now"), (FILLS["visited"], "touched before")]
        if touch.mask is not None and touch.mask.ndim:
            pictures.append(_lanes(touch))
            meanings.append((style.BAD.wash, "masked off"))
        line = self._printer.lines.get(touch.op, (1,))[0]
        code = highlight.listing(self._text, {line: style.INFO}, first=line - 4, count=9)
        what = f"{self._noun} {touch.program_id} {'writes' if touch.is_write else 'reads'} {touch.root.name}"
        return style.panel(
            style.beside(*pictures) + legend(meanings) + code,
            f"Access {step + 1:,} of {len(self._touches):,}",
            style.escape(what),
        )

    def _progress(self, sheet: _Sheet, step: int, touch: Touch) -> Grid:
        grid, now = sheet.grid(), np.zeros_like(sheet.by_vectors)
        for rectangle in sheet.rectangles(sheet.first_step < step):
            grid.fill(*rectangle, FILLS["visited"])
        if touch.root is sheet.root:
            now[sheet.cells(touch)] = True
        for rectangle in sheet.rectangles(now):
            grid.fill(*rectangle, FILLS["write" if touch.is_write else "read"])
            grid.outline(*rectangle, (WRITE if touch.is_write else READ).ink)
        return grid

    def _first_shown(self) -> int:
        """The first access with masked lanes, as those are what one looks for."""
        return next((k for k, touch in enumerate(self._touches) if touch.mask is not None and not touch.mask.all()), 0)

    def _repr_html_(self) -> str:
        return self._overview() + (self._step(self._first_shown()) if self._touches else "")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mlirlab.widgets import mimebundle

        def live() -> Any:
            from mlirlab.widgets.access_player import AccessPlayer

            return AccessPlayer(self)

        return mimebundle(self._repr_html_, live) if self._touches else {"text/html": self._overview()}


def _lanes(touch: Any) -> str:
    """The block as the program sees it, with the lanes that its mask switches off."""
    live = touch.mask
    sheet = _Sheet(Root(f"{int(live.sum()):,} live lanes in the block", live.shape))
    grid = sheet.grid()
    for lanes, fill in ((live, FILLS["write" if touch.is_write else "read"]), (~live, style.BAD.wash)):
        cells = np.zeros_like(sheet.by_vectors)
        cells[sheet.cells(touch._replace(place=np.flatnonzero(lanes)))] = True
        for rectangle in sheet.rectangles(cells):
            grid.fill(*rectangle, fill)
            if lanes is not live:
                grid.outline(*rectangle, style.BAD.ink, dashed=True)
    return sheet.image(grid)
