"""The errors and warnings to underline."""

import re
import warnings
from typing import NamedTuple

from mlirlab.diagnostics import Diagnostic, MLIRWarning
from mlirlab.editor.outline import Outline, outline_of
from mlirlab.editor.recovery import Recovery
from mlirlab.editor.tokens import LONGEST_TEXT, MAGIC_LINE, Span
from mlirlab.reading import read_module

_SPLIT_MARKER = re.compile(r"^// -----\s*$", re.MULTILINE)


class Problem(NamedTuple):
    start: int
    end: int
    severity: str  # "error" or "warning"
    message: str  # with its notes and hint on further lines


def find_problems(text: str) -> list[Problem]:
    """In the order of the text. The error that reading the text would raise is always among them."""
    magic = MAGIC_LINE.match(text)
    if magic and magic["magic"] == "mlir_log":  # a log is many programs, and holds whatever the compiler printed
        return []
    if len(text) > LONGEST_TEXT:
        message = f"a text of over {LONGEST_TEXT:,} characters is not checked while you type"
        return [Problem(0, 1, "warning", message)]
    problems = []
    for start, end in _programs(text):
        for problem in _problems_of(outline_of(text[start:end]), lines_above=text.count("\n", 0, start)):
            problems.append(problem._replace(start=start + problem.start, end=start + problem.end))
    return sorted(problems)


def _programs(text: str) -> list[Span]:
    """A compiler test may hold several."""
    starts = [0]
    if "-split-input-file" in text:
        starts += [marker.start() for marker in _SPLIT_MARKER.finditer(text)]
    return [Span(start, end) for start, end in zip(starts, [*starts[1:], len(text)])]


def _problems_of(outline: Outline, lines_above: int) -> list[Problem]:
    recovery = Recovery(outline, _warnings_of)
    found: list[tuple[Diagnostic, int]] = [(fault.error, fault.offset) for fault in recovery.faults]
    found += [(warning, recovery.offset_of(warning.location)) for warning in recovery.result or ()]
    return [
        Problem(*_span_at(outline, offset), diagnostic.severity, _message(diagnostic, lines_above))
        for diagnostic, offset in found
    ]


def _warnings_of(text: str) -> list[MLIRWarning]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MLIRWarning)
        read_module(text)
    return [warning.message for warning in caught if isinstance(warning.message, MLIRWarning)]


def _span_at(outline: Outline, offset: int) -> Span:
    """The token there. Where something is missing, there is only the one before to underline."""
    reached = [token for token in outline.tokens if token.start <= offset and token.kind != "comment"]
    return Span(reached[-1].start, reached[-1].end) if reached else Span(offset, offset + 1)


def _message(diagnostic: Diagnostic, lines_above: int) -> str:
    lines = [diagnostic.message]
    for note in diagnostic.notes:
        place = f"line {lines_above + note.location.line}" if note.location else "note"
        lines.append(f"{place}: {note.message}")
    if diagnostic.hint:
        lines.append(f"hint: {diagnostic.hint}")
    return "\n".join(lines)
