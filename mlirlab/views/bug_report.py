"""A bug report: as Markdown to file, and as HTML to read first."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlirlab.reduction.commands import FILE
from mlirlab.reduction.report import Report
from mlirlab.views import style
from mlirlab.views.highlight import highlight
from mlirlab.views.style import escape

_MOST_PRINTED = 40  # lines of what a tool printed
_LONGEST_PRINTED = 200  # characters of each
_MOST_ELEMENTS = 200
_BOX = f"background:{style.SHADE};border-radius:4px;padding:4px 8px"


class _Block(NamedTuple):
    """Fixed-width text, and the sentence that leads to it."""

    lead: str
    text: str
    language: str = "text"


def _blocks(report: Report) -> Iterator[_Block]:
    program, wrong, right = report.demonstration
    yield _Block(f"Save this as {FILE}:", program.rstrip(), "mlir")
    yield _Block("To see the bug:", wrong.text, "sh")
    if printed := wrong.printed or report.details:
        yield _Block("It prints:", _shortened(printed))
    if right:
        yield _Block("Without the passes:", right.text, "sh")
        if right.printed:
            yield _Block("That prints:", _shortened(right.printed))
    if report.expected is not None and report.found is not None:
        yield _Block("Expected, by mlirlab's interpreter:", _array_text(report.expected))
        yield _Block("Found:", _array_text(report.found))
    yield _Block("Version:", report.version)


def _shortened(printed: str) -> str:
    lines = [
        line if len(line) <= _LONGEST_PRINTED else f"{line[:_LONGEST_PRINTED]}..." for line in printed.splitlines()
    ]
    rest = len(lines) - _MOST_PRINTED
    return "\n".join(line.rstrip() for line in lines[:_MOST_PRINTED]) + (f"\n({rest} more lines)" if rest > 0 else "")


def _array_text(array: np.ndarray) -> str:
    """Without its axes of one element, which would give every number a line."""
    numbers = np.array2string(array.squeeze(), 120, separator=", ", threshold=_MOST_ELEMENTS, floatmode="unique")
    return f"shape {list(array.shape)}\n{numbers}" if array.ndim > 1 else numbers


def origin(report: Report) -> str:
    ending = "" if report.is_finished else ", until it was interrupted"
    return f"Reduced by mlirlab from {report.lines_before:,} lines{ending}."


def report_markdown(report: Report) -> str:
    parts = [f"# {_plain(report.title)}", _fenced(report.finding, "text"), *map(_plain, report.notes)]
    for block in _blocks(report):
        parts += [block.lead, _fenced(block.text, block.language)]
    return "\n\n".join([*parts, origin(report)]) + "\n"


def _plain(text: str) -> str:
    """On one line, and with no markup, link or mention in it."""
    return re.sub(r"[\\`*_\[\]<>&#|~$@!]", r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str, language: str) -> str:
    """The fence is longer than any that the text holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def report_html(report: Report) -> str:
    body = style.callout(style.code(report.finding), style.BAD)
    body += "".join(style.callout(escape(note), style.WARN) for note in report.notes)
    markdown = style.tag("div", style.pre(escape(report_markdown(report)), 300), f"{_BOX};user-select:all")
    body += style.details("as Markdown: click it and copy", markdown)
    for block in _blocks(report):
        text = "\n".join(map(highlight, block.text.splitlines())) if block.language == "mlir" else escape(block.text)
        body += style.paragraph(escape(block.lead)) + style.tag("div", style.pre(text, 520), _BOX)
    return style.panel(body, report.title, escape(origin(report)), style.BAD)
