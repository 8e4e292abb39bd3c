"""IR with the line numbers that its reader has, for the views that follow a run."""

from functools import cached_property

from mlirlab.ir import Op, Value
from mlirlab.views import highlight, style
from mlirlab.views.readable import Readable

_LONGEST_QUOTE = 44  # characters


class NumberedIR:
    """A module that `is_as_written` keeps the line numbers of the user's text, as its errors do.

    One that passes have made has no text but ours, so it has the numbers that it has when it is displayed.
    """

    def __init__(self, root: Op, is_as_written: bool) -> None:
        self._root = root
        self._readable = Readable(root)
        self.is_as_written = is_as_written
        self.names = {value: name for value, name in self._readable.names.items() if isinstance(value, Value)}

    def shows(self, op: Op) -> bool:
        """False for a terminator that is left implicit, and for the body of a named linalg op."""
        return bool(self._readable.lines_of(op))

    def line_of(self, op: Op) -> int | None:
        position = self._positions(op).start
        return self._numbers.get(position) if self._numbers is not None else position

    def defining_line(self, value: Value) -> int | None:
        """In a text of ours, a block's argument counts as on the line of the op that holds the block."""
        if self.is_as_written:
            return value.location.line if value.location else None
        return self.line_of(value.defining_op or value.parent_block.parent_op)

    def quote(self, op: Op) -> str:
        """The start of its line."""
        text = self._readable.lines[self._positions(op).start - 1].strip()
        return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"

    def html_around(self, op: Op, tone: style.Tone, count: int) -> str:
        """So many lines, with the op marked."""
        positions = self._positions(op)
        first = positions.start - max(count - len(positions), 0) // 2
        marked = dict.fromkeys(positions, tone)
        return highlight.listing(self._readable.text, marked, first, count, None, numbers=self._numbers)

    def html(self) -> str:
        return highlight.listing(self._readable.text, numbers=self._numbers)

    def _positions(self, op: Op) -> range:
        """Among the readable lines. An op that is not shown stands at the end of the one around it."""
        if self.shows(op):
            return self._readable.head_of(op)
        return next(self._readable.lines_of(outer)[-1:] for outer in op.ancestors() if self.shows(outer))

    @cached_property
    def _numbers(self) -> dict[int, int] | None:
        if not self.is_as_written:
            return None
        inner_ops = (op for op in self._root.walk() if op is not self._root and self.shows(op))
        return {self._readable.head_of(op).start: op.location.line for op in inner_ops if op.location}
