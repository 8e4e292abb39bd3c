"""IR laid out for reading: maps stand in place, long constants are cut short, and long ops are broken over lines."""

import re
from collections.abc import Iterator
from functools import cached_property
from textwrap import dedent
from typing import NamedTuple

from mlirlab.ir import Op
from mlirlab.syntax import Printer
from mlirlab.views.highlight import fold_constants

WIDTH = 100  # characters; they fit an output of a 1280 px window whose file browser is open
_CONTINUATION = 4  # spaces before the rest of an op
_LONG_ITEM = 28  # characters; the items of a list of such go one to a line
_LONGEST_BROKEN = 50_000  # characters
_DEEPEST = 8  # brackets; a gap in so many is the last resort

_SHORT_LIST = r"[(\[][\w%#?.+*, -]{1,20}[)\]]"  # such as [1, 1], which is never broken
_PIECE = re.compile(rf'"(?:[^"\\]|\\.)*"|dense<[^>]*…[^>]*>|{_SHORT_LIST}|->|[<>]=|[\w.%#@!^$]+|.')
_CLAUSE = re.compile(r"[a-z_]{2,} ?[(\[]|attributes |[a-z_]+ = ")
_BEFORE_TYPES, _BEFORE_CLAUSE, _BEFORE_RESULT, _BETWEEN_ITEMS, _BETWEEN_LISTS, _ANY_SPACE = range(6)


class Readable:
    """The text of `root`, to be shown with `highlight.listing`. Line numbers are those of `text`, from 1.

    Give `most_lines` if no more will be shown, to save the time of breaking the rest.
    """

    def __init__(self, root: Op, width: int = WIDTH, most_lines: int | None = None) -> None:
        printer = Printer(aliases=False)
        self.lines: list[str] = []
        starts = {}  # where each printed line begins among ours
        for number, line in enumerate(printer.file(root).rstrip("\n").split("\n"), 1):
            starts[number] = len(self.lines) + 1
            if most_lines is None or len(self.lines) < most_lines:
                self.lines += break_line(line, width)
            else:
                self.lines.append(line)
        starts[len(starts) + 1] = len(self.lines) + 1
        self._starts = starts
        self._printed_lines = printer.lines
        self.names = printer.printed
        """What the text calls each value and block."""

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    def lines_of(self, op: Op) -> range:
        """All of the op, with its regions. It is empty for a terminator that is left implicit."""
        if op not in self._printed_lines:
            return range(0)
        first, last = self._printed_lines[op]
        return range(self._starts[first], self._starts[last + 1])

    def head_of(self, op: Op) -> range:
        """The op as far as the brace that opens its first region."""
        if op not in self._printed_lines:
            return range(0)
        first, _ = self._printed_lines[op]
        return range(self._starts[first], self._starts[first + 1])

    def excerpt(self, op: Op) -> str:
        return dedent("\n".join(self.lines[number - 1] for number in self.lines_of(op)))

    def ops_from(self, source_line: int) -> list[Op]:
        """The ops that were read from this line of the user's text, or that passes made of those, from the top."""
        return self._ops_by_source_line.get(source_line, [])

    def lines_from(self, source_line: int) -> list[int]:
        """Where a line of the user's text is shown."""
        return sorted({number for op in self.ops_from(source_line) for number in self.head_of(op)})

    @cached_property
    def _ops_by_source_line(self) -> dict[int, list[Op]]:
        found: dict[int, list[Op]] = {}
        for op in sorted(self._printed_lines, key=self._printed_lines.__getitem__):
            if op.location:
                found.setdefault(op.location.line, []).append(op)
        return found


class _Gap(NamedTuple):
    """A place where a line may be broken. The best is the least: in the fewest brackets, then of the first kind."""

    depth: int
    kind: int
    offset: int


def break_line(line: str, width: int = WIDTH) -> list[str]:
    """One line of IR as several. Only white space changes, apart from constants that are cut short."""
    line = fold_constants(line)
    if len(line) <= width or len(line) > _LONGEST_BROKEN:
        return [line]
    text = line.lstrip()
    indent = len(line) - len(text)
    width = max(width, indent + width // 2)  # deep in a nest, slivers would be harder to read than long lines

    def broken(start: int, end: int, gaps: list[_Gap], margin: int) -> list[str]:
        def fits(first: int, last: int, margin: int) -> bool:
            return margin + len(text[first:last].strip()) <= width

        if not gaps or fits(start, end, margin):
            return [" " * margin + text[start:end].strip()]
        best = min(gaps)
        cuts = [gap.offset for gap in gaps if (gap.depth, gap.kind) == (best.depth, best.kind)]
        hanging = max(margin, indent + _CONTINUATION)
        if start and best.depth:
            hanging = margin + 2
        is_list = best.kind == _BETWEEN_ITEMS
        one_to_a_line = is_list and (end - cuts[0]) / len(cuts) > _LONG_ITEM
        lines: list[str] = []
        for cut, following in zip(cuts, [*cuts[1:], end]):
            if one_to_a_line or not fits(start, following, margin):
                lines += broken(start, cut, _between(gaps, start, cut), margin)
                start = cut
                margin = hanging
        return lines + broken(start, end, _between(gaps, start, end), margin)

    gaps = [gap._replace(depth=min(gap.depth, _DEEPEST)) for gap in _gaps(text)]
    return broken(0, len(text), gaps, indent)


def _between(gaps: list[_Gap], start: int, end: int) -> list[_Gap]:
    return [gap for gap in gaps if start < gap.offset < end]


def _gaps(text: str) -> Iterator[_Gap]:
    depth = 0
    previous = ""
    for piece in _PIECE.finditer(text):
        word, after = piece[0], piece.end()
        if word in ("(", "[", "{", "<"):
            depth += 1
            if word != "<" and text[after : after + 1] not in ("", ")", "]", "}"):
                yield _Gap(depth, _BETWEEN_ITEMS, after)
        elif word in (")", "]", "}", ">"):
            depth = max(depth - 1, 0)
        elif word == " ":
            if previous == ",":
                yield _Gap(depth, _BETWEEN_ITEMS, after)
            elif text.startswith(": ", after):
                yield _Gap(depth, _BEFORE_TYPES, after)
            elif depth == 0 and previous not in ("=", ":", "->") and _CLAUSE.match(text, after):
                yield _Gap(depth, _BEFORE_CLAUSE, after)
            elif text.startswith(("-> ", "to ", "into "), after):
                yield _Gap(depth, _BEFORE_RESULT, after)
            elif previous.endswith("]") and text.startswith("[", after):
                yield _Gap(depth, _BETWEEN_LISTS, after)
            elif text[after:] != "{":
                yield _Gap(_DEEPEST, _ANY_SPACE, after)
        previous = word
