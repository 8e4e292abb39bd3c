"""The access map: which program touched which elements in a real run, and each access in turn."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.accesses import Accesses, Touch
from mlirlab.analysis.owners import NEVER, NOBODY, Usage, extent_of, programs_of, tiles_of, usage_of
from mlirlab.analysis.places import Root
from mlirlab.ir import Array, Op
from mlirlab.views import style
from mlirlab.views.grids import FILLS, READ, WRITE, legend
from mlirlab.views.highlight import inline
from mlirlab.views.numbering import NumberedIR
from mlirlab.views.owners import OwnerPainter
from mlirlab.views.sheets import Sheet

MOST_ARRAYS = 8
_SITES_IN_SIGHT, _MOST_SITES, _MOST_NAMES = 8, 200, 6
_LINES_SHOWN = 7
_SIDE_OF_FEW, _SIDE_OF_MANY = 205, 140  # pixels: three or four to a row, in a 1280 px window


class _Drawn(NamedTuple):
    sheet: Sheet
    first_step: Array  # for each cell


class AccessPictures:
    """Draws `accesses`. It holds only what is slow to work out from them."""

    def __init__(self, accesses: Accesses, code: NumberedIR) -> None:
        self.touches = accesses.touches
        self._accesses, self._code = accesses, code
        self._programs = programs_of(self.touches)
        self._noun = "program" if accesses.is_from_triton else "workgroup"
        self._roots = _chosen_roots(self.touches)
        self._side = _SIDE_OF_FEW if len(self._roots) <= 3 else _SIDE_OF_MANY
        self._drawn: dict[Root, _Drawn] = {}

    @property
    def summary(self) -> str:
        count = f"{len(self.touches):,} {'access' if len(self.touches) == 1 else 'accesses'}"
        by_whom = f" by {len(self._programs):,} {self._noun}s" if len(self._programs) > 1 else ""
        return count + by_whom + ("; the run was stopped there" if self._accesses.stopped_at else "")

    @property
    def first_step(self) -> int:
        """The first access with masked lanes, as those are what one looks for."""
        return next((step for step, touch in enumerate(self.touches) if touch.mask is not None), 0)

    def _usage(self, root: Root) -> Usage:
        usage, sheet = usage_of(root, self.touches, self._programs), Sheet(root.shape, self._side)
        self._drawn[root] = _Drawn(sheet, sheet.reduced(np.minimum, usage.first_step, NEVER))
        return usage

    # The whole run.

    @cached_property
    def overview_html(self) -> str:
        title = f"What @{self._accesses.function.sym_name} touches"
        if not self.touches:
            notes = self._warnings() + self._left_out()
            return style.panel(notes or style.muted("This run reads and writes no array."), title)
        painter = OwnerPainter(list(self._programs), self._noun)
        pictures, has_remainder = [], False
        for root in self._roots:
            usage = self._usage(root)
            sheet = self._drawn[root].sheet
            grid = painter.paint(sheet, usage)
            if len(self._programs) == 1:
                sheet.divide(grid, sheet.reduced(np.maximum, tiles_of(root, self.touches), NOBODY))
            remainder = (usage.owner != NOBODY) & ~usage.is_by_vector
            if usage.is_by_vector.any() and remainder.any():
                sheet.outline(grid, sheet.any(remainder), style.PICTURE_INK, dashed=True)
                has_remainder = True
            pictures.append(sheet.html(grid, _title(root), *self._facts(root, usage)))
        note = "Lines mark the tiles, where there is room. " if len(self._programs) == 1 else ""
        if has_remainder:
            note += "A dashed outline marks what no vector op touches: the remainder."
        body = self._warnings() + style.beside(*pictures)
        body += legend([*painter.meanings(), (style.PICTURE_PAPER, self._meaning_of_white())], note)
        body += self._left_out() + self._sites()
        if not self._code.is_as_written:
            body += style.details("The IR with these line numbers", self._code.html())
        return style.panel(body, title, style.escape(self.summary))

    def _facts(self, root: Root, usage: Usage) -> list[str]:
        """Counted in elements, so they are exact even where cells are merged."""
        touched, shared = np.count_nonzero(usage.owner != NOBODY), np.count_nonzero(usage.is_shared)
        facts = ["all touched" if touched == root.size else f"{touched:,} of {root.size:,} touched"]
        if len(self._programs) > 1:
            facts.append(f"{shared:,} by several {self._noun}s" if shared else f"each by one {self._noun}")
        return facts

    def _meaning_of_white(self) -> str:
        if self._accesses.stopped_at:
            return "not reached before the run was stopped"
        return "not seen to be touched" if self._accesses.silent_ops else "untouched"

    def _warnings(self) -> str:
        accesses, warnings = self._accesses, []
        if accesses.stopped_at:
            warnings.append(
                f"The run was stopped after {accesses.stopped_at}, so this shows only its start. "
                "Smaller arrays or larger tiles would show all of it."
            )
        if accesses.silent_ops:
            warnings.append(
                f"Not drawn, since they do not say what they touch: {_op_names(list(accesses.silent_ops))}."
            )
        if vague := [touch.op for touch in self.touches if not touch.is_exact]:
            warnings.append(f"Drawn on whole operands, since they do not say which part they use: {_op_names(vague)}.")
        return "".join(style.callout(style.escape(warning), style.WARN) for warning in warnings)

    def _left_out(self) -> str:
        notes = []
        if private := [root.name for root in self._accesses.private_roots]:
            notes.append(f"Left out, since each {self._noun} has its own: {_listed(private)}")
        if others := [touch.root.name for touch in self.touches if touch.root not in self._roots]:
            notes.append(f"Drawn only in the accesses that touch them: {_listed(others)}")
        return "".join(style.paragraph(style.muted(note)) for note in notes)

    def _sites(self) -> str:
        """A row for each op and each array that it touches, arguments first."""
        sites: dict[tuple[Op, Root, str], list[Touch]] = {}
        for touch in self.touches:
            sites.setdefault((touch.op, touch.root, _verb(touch)), []).append(touch)
        groups = sorted(sites.values(), key=lambda touches: touches[0].root not in self._roots)
        html = self._site_table(groups[:_SITES_IN_SIGHT])
        if rest := groups[_SITES_IN_SIGHT:]:
            label = f"{len(rest):,} more" + (f", of which the first {_MOST_SITES}" if len(rest) > _MOST_SITES else "")
            html += style.details(label, self._site_table(rest[:_MOST_SITES]))
        return html

    def _site_table(self, sites: Sequence[Sequence[Touch]]) -> str:
        rows = []
        for touches in sites:
            first = touches[0]
            shapes = ["×".join(map(str, touch.shape)) or "1" for touch in touches]
            masked = sum(int(np.count_nonzero(~touch.mask)) for touch in touches if touch.mask is not None)
            rows.append(
                [
                    str(self._code.line_of(first.op) or ""),
                    inline(self._code.quote(first.op)),
                    f"{_verb(first)} {style.code(first.root.name)}",
                    style.escape(_listed(shapes, 3)),
                    f"{len(touches):,}",
                    _lanes_left_out(masked, sum(touch.out_of_bounds for touch in touches)),
                ]
            )
        header = ["line", "op", "", "block", "times", "lanes" if any(row[-1] for row in rows) else ""]
        return style.table(rows, header, "rlllrl")

    # One access.

    def step_html(self, step: int, controls: str = "") -> str:
        touch = self.touches[step]
        is_touched = np.zeros(touch.root.size, bool)
        is_touched[touch.positions] = True
        fill = _fill(touch)
        pictures = [self._progress(root, step, is_touched) for root in dict.fromkeys([*self._roots, touch.root])]
        meanings = [(fill, "written now" if touch.is_write else "read now"), (FILLS["visited"], "touched before")]
        if touch.mask is not None and touch.mask.ndim:
            pictures.append(_lanes_html(touch.mask, fill))
            meanings.append((style.BAD.wash, "masked off"))
        body = controls + style.paragraph(self._sentence(touch, is_touched.reshape(touch.root.shape)))
        body += style.beside(*pictures) + legend(meanings) + self._code.html_around(touch.op, style.INFO, _LINES_SHOWN)
        return style.panel(body, f"Access {step + 1:,} of {len(self.touches):,}")

    def _sentence(self, touch: Touch, is_touched: Array) -> str:
        who = f"{self._noun} {touch.program_id} " if len(self._programs) > 1 else ""
        masked = 0 if touch.mask is None else int(np.count_nonzero(~touch.mask))
        lanes = _lanes_left_out(masked, touch.out_of_bounds)
        what = _elements_html(touch.root.name, is_touched, touch.is_exact)
        return f"{who}{inline(touch.op.name)} {_verb(touch)} {what}" + (f"; lanes: {lanes}" if lanes else "")

    def _progress(self, root: Root, step: int, is_touched: Array) -> str:
        if root not in self._drawn:
            self._usage(root)
        sheet, first_step = self._drawn[root]
        touch, grid = self.touches[step], sheet.grid()
        sheet.fill(grid, first_step < step, FILLS["visited"])
        if touch.root is root:
            cells = sheet.any(is_touched)
            sheet.fill(grid, cells, _fill(touch))
            sheet.outline(grid, cells, (WRITE if touch.is_write else READ).ink)
        return sheet.html(grid, _title(root))


def _chosen_roots(touches: Sequence[Touch]) -> list[Root]:
    """Arguments before others, then written before read, then the busiest."""
    counts = Counter(touch.root for touch in touches)
    written = {touch.root for touch in touches if touch.is_write}
    wanted = sorted(counts, key=lambda root: (not root.is_argument, root not in written, -counts[root]))
    return sorted(wanted[:MOST_ARRAYS], key=lambda root: (not root.is_argument, root.number))


def _title(root: Root) -> str:
    return f"{root.name} in dispatch {root.dispatch}" if root.dispatch else root.name


def _verb(touch: Touch) -> str:
    if touch.is_write:
        return "updates" if touch.is_read else "writes"
    return "reads"


def _fill(touch: Touch) -> str:
    return FILLS["write" if touch.is_write else "read"]


def _listed(items: Sequence[str], most: int = _MOST_NAMES) -> str:
    distinct = list(dict.fromkeys(items))
    return ", ".join(distinct[:most]) + (", …" if len(distinct) > most else "")


def _op_names(ops: Sequence[Op]) -> str:
    return _listed([op.name for op in ops])


def _lanes_left_out(masked: int, out_of_bounds: int) -> str:
    parts = [f"{masked:,} masked off"] if masked else []
    if out_of_bounds:
        parts.append(style.badge(f"{out_of_bounds:,} out of bounds", style.BAD))
    return " ".join(parts)


def _elements_html(name: str, is_touched: Array, is_exact: bool) -> str:
    """As NumPy would index them, such as `%a[4:8, 0:7]`."""
    if not is_touched.any():
        return f"no element of {style.code(name)}"
    axes, count = extent_of(is_touched)
    box = style.code(f"{name}[{', '.join(map(_index_text, axes))}]")
    if not is_exact:
        return f"some of {box}"
    return box if count == math.prod(map(len, axes)) else f"{count:,} elements within {box}"


def _index_text(indices: range) -> str:
    if len(indices) == 1:
        return str(indices.start)
    return f"{indices.start}:{indices.stop}" + (f":{indices.step}" if indices.step > 1 else "")


def _lanes_html(mask: Array, fill: str) -> str:
    """The block as the program sees it, with the lanes that its mask switches off."""
    sheet, is_live = Sheet(mask.shape, _SIDE_OF_MANY), mask.ravel()
    grid = sheet.grid()
    sheet.fill(grid, sheet.any(is_live), fill)
    sheet.fill(grid, sheet.any(~is_live), style.BAD.wash)
    sheet.outline(grid, sheet.any(~is_live), style.BAD.ink, dashed=True)
    return sheet.html(grid, "lanes", f"{np.count_nonzero(mask):,} of {mask.size:,} are live")
