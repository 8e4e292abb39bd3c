"""IR with what an analysis found written beside it, as comments."""

from collections import defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

from mlirlab.ir import Block, Op, Value
from mlirlab.views import style
from mlirlab.views.highlight import MAX_LINES, highlight, numbered_line
from mlirlab.views.readable import Readable

_CODE_WIDTH = 68  # characters; the facts take the rest of the page
_NEVER_RUNS = "never runs"


class _Row(NamedTuple):
    number: int | None  # None for a row that only goes on with the facts of the one above
    code: str
    note: str


class AnnotatedIR:
    """`descriptions` are a few words on each value. Those of a block's arguments stand where the block opens."""

    def __init__(self, root: Op, descriptions: Mapping[Value, str], unreachable: Container[Block]) -> None:
        self.readable = Readable(root, _CODE_WIDTH)
        self._descriptions = descriptions
        self._notes: dict[int, list[str]] = defaultdict(list)
        for op in root.walk():
            if head := self.readable.head_of(op):
                self._note_op(op, head, unreachable)

    def _note_op(self, op: Op, head: range, unreachable: Container[Block]) -> None:
        if op.block in unreachable:
            self._notes[head.start].append(_NEVER_RUNS)
        self._note_values(op.results, head.start)
        for block in (block for region in op.regions for block in region.blocks):
            first_op = self.readable.lines_of(block.first) if block.first else None
            self._note_values(block.args, first_op.start - 1 if first_op else head[-1])

    def _note_values(self, values: list[Value], line: int) -> None:
        for value in values:
            if self._descriptions.get(value) and value in self.readable.names:
                self._notes[line].append(f"{self.readable.names[value]} {self._descriptions[value]}")

    def _rows(self) -> list[_Row]:
        rows = []
        for number, line in enumerate(self.readable.lines, 1):
            first, *others = self._notes.get(number) or [""]
            rows.append(_Row(number, line, first))
            rows += [_Row(None, "", note) for note in others]
        column = min(_CODE_WIDTH, max(len(row.code) for row in rows))
        return [row._replace(code=f"{row.code:{column}}  ") if row.note else row for row in rows]

    def text(self) -> str:
        return "\n".join(f"{row.code}// {row.note}" if row.note else row.code for row in self._rows())

    def html(self, title: str) -> str:
        rows = self._rows()
        digits = len(str(len(self.readable.lines)))
        body = style.pre("".join(_row_html(row, digits) for row in rows[:MAX_LINES]), max_height=480)
        if len(rows) > MAX_LINES:
            body += style.paragraph(style.muted(f"… {len(rows) - MAX_LINES:,} more lines; print() it to see them all"))
        return style.panel(body, "Facts", style.escape(title))


def _row_html(row: _Row, digits: int) -> str:
    gutter = f"{row.number or '':>{digits}}  "
    if row.note == _NEVER_RUNS:
        return numbered_line(gutter, style.muted(f"{row.code}// {row.note}"))
    note = style.colored(f"// {row.note}", style.GOOD.ink) if row.note else ""
    return numbered_line(gutter, highlight(row.code) + note)
