"""Source positions, and the errors and warnings that point at them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, MutableMapping, Sequence
from functools import cached_property
from typing import NamedTuple

EXCERPT_WIDTH = 110
_WORD = re.compile(r'"[^"\n]{0,60}"|[%@^#!]?[\w.$]+(?:#\d+)?')


class Source:
    """A text as the user sees it. `first_line` is above 1 for a piece of a longer file."""

    def __init__(self, text: str, filename: str | None = None, first_line: int = 1) -> None:
        self.text = text
        self.filename = filename
        self.first_line = first_line
        self.location_aliases: MutableMapping[str, str] = {}

    def with_location_aliases(self, aliases: MutableMapping[str, str]) -> Source:
        """The same text, for a part of it that has aliases of its own."""
        part = Source(self.text, self.filename, self.first_line)
        part.location_aliases = aliases
        part.line_starts = self.line_starts
        return part

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def start_of_line(self, line: int) -> Location:
        """Where the text of a line begins, after its indentation."""
        start = self.line_starts[min(max(line - self.first_line, 0), len(self.line_starts) - 1)]
        while self.text.startswith((" ", "\t"), start):
            start += 1
        return Location(self, start)


class Location(NamedTuple):
    """A place in a source. Lines and columns count from 1."""

    source: Source
    offset: int
    origin: str | None = None  # what stands in the loc(...) of the op here, such as a line of the user's model

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.offset) - 1 + self.source.first_line

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    def __str__(self) -> str:
        name = self.source.filename
        return f"{name}:{self.line}:{self.column}" if name else f"line {self.line}, column {self.column}"

    def excerpt(self) -> str:
        """The line, cut to fit a screen, with a caret under this place."""
        text = self.source.text
        line_start = self.offset - self.column + 1
        start = line_start if self.column < EXCERPT_WIDTH - 20 else self.offset - EXCERPT_WIDTH // 2
        shown, newline, _ = text[start : start + EXCERPT_WIDTH].partition("\n")
        before = "..." if start > line_start else ""
        after = "..." if not newline and start + EXCERPT_WIDTH < len(text) else ""
        caret = self.offset - start
        word = _WORD.match(shown, caret)
        marker = "^".ljust(len(word[0]) if word else 1, "~")
        gutter = f"{self.line:>4}"
        printable = "".join(c if c.isprintable() else " " for c in shown)
        return f"{gutter} | {before}{printable}{after}\n{'':{len(gutter)}} | {'':{len(before) + caret}}{marker}"


class Note(NamedTuple):
    """A second place that explains a diagnostic, such as the definition it conflicts with."""

    message: str
    location: Location | None = None


class Diagnostic(Exception):
    """A message with a place, notes and a hint. Errors and warnings share this form."""

    severity = "error"

    def __init__(
        self, message: str, location: Location | None = None, *, notes: Sequence[Note] = (), hint: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.notes = list(notes)
        self.hint = hint

    @property
    def line(self) -> int | None:
        return self.location.line if self.location else None

    @property
    def column(self) -> int | None:
        return self.location.column if self.location else None

    def __str__(self) -> str:
        parts = [_paragraph(self.severity, self.message, self.location)]
        parts += [_paragraph("note", *note) for note in self.notes]
        if self.hint:
            parts.append(f"hint: {self.hint}")
        return "\n".join(parts)


class MLIRError(Diagnostic):
    """The base of every error that input can cause.

    Code that does not know where it is raises one with no location. The parser, the verifier and
    the runtime then add the op that they were working on.
    """

    def blame(self, op_name: str, location: Location | None) -> MLIRError:
        if self.location is None and location is not None:
            self.message, self.location = f"{op_name}: {self.message}", location
        return self

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a Python traceback."""
        return str(self).split("\n")


class CannotRun(MLIRError):
    """The program may well be right: mlirlab lacks an op, or the call lacks something that the program needs."""


class LimitExceeded(CannotRun):
    limit = ""  # its name in mlirlab.limits


class InternalError(CannotRun):
    """A Python exception inside an op's own code: a check is missing there."""


class MLIRWarning(Diagnostic, UserWarning):
    """IR that is legal, or runs, but probably does not mean what its author meant."""

    severity = "warning"


def as_mlir_error(error: Exception, op_name: str, location: Location | None) -> MLIRError:
    """Whatever went wrong while working on an op, as an error that names the op and its line."""
    if isinstance(error, MLIRError):
        return error.blame(op_name, location)
    if isinstance(error, MemoryError):
        return CannotRun(f"{op_name}: out of memory, at the limit that the system sets for this process", location)
    if isinstance(error, ValueError) and str(error).endswith("is read-only"):  # NumPy's words
        return MLIRError(f"{op_name}: it writes to memory that is constant or read-only", location)
    if isinstance(error, OverflowError):
        return MLIRError(f"{op_name}: a number is too large ({error})", location)
    if isinstance(error, RecursionError):
        return MLIRError(f"{op_name}: nested too deeply for Python's recursion limit", location)
    internal = InternalError(f"{op_name}: cannot handle this use ({type(error).__name__}: {error})", location)
    internal.__cause__ = error
    return internal


def _paragraph(severity: str, message: str, location: Location | None) -> str:
    if location is None:
        return f"{severity}: {message}"
    return f"{location}: {severity}: {message}\n{location.excerpt()}"


def did_you_mean(word: str, choices: Iterable[str], prefix: str = "") -> str | None:
    """A hint that names the choices closest to a misspelled word, if any is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, sorted(choices), n=3, cutoff=0.6)
    return f"did you mean {' or '.join(prefix + choice for choice in close)}?" if close else None


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"
