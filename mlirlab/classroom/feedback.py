"""A grade as HTML and as text. Both list every requirement, and explain the first that fails in full."""

from collections.abc import Sequence

import numpy as np

from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.findings import Finding, Labelled
from mlirlab.views import style
from mlirlab.views.diagnostics import diagnostic_html
from mlirlab.views.highlight import highlight, inline
from mlirlab.views.values import number_text

_ROWS = 8
_COLUMNS = 12
_LISTING_CHARACTERS = 20_000


def feedback_html(exercise: Exercise, findings: Sequence[Finding]) -> str:
    first = _first_failure(findings)
    body = ""
    for finding in findings:
        mark = style.colored("✓", style.GOOD.ink, True) if finding.passed else style.colored("✗", style.BAD.ink, True)
        detail = style.tag("span", _prose(finding.detail), f"color:{style.MUTED if finding.passed else style.BAD.ink}")
        line = style.tag("span", mark, "display:inline-block;width:20px;text-indent:0") + _prose(finding.requirement)
        body += style.tag("div", f"{line} &nbsp; {detail}", "margin:3px 0 3px 20px;text-indent:-20px")
        if evidence := _evidence(finding):
            folded = style.details(
                style.escape(finding.listings[0].caption if finding.passed else "show why"), evidence
            )
            body += style.tag("div", evidence if finding is first else folded, "margin:0 0 6px 20px")
    if first is None:
        return style.panel(body, "Passed", _prose(exercise.title), style.GOOD)
    return style.panel(body + _hints(exercise.hints), "Not yet", _prose(exercise.title), style.BAD)


def feedback_text(exercise: Exercise, findings: Sequence[Finding]) -> str:
    first = _first_failure(findings)
    lines = [f"{'Not yet' if first else 'Passed'}: {exercise.title}"]
    for finding in findings:
        verdict = f"  {'ok  ' if finding.passed else 'FAIL'} {finding.requirement}"
        lines.append(f"{verdict}: {finding.detail}" if finding.detail else verdict)
        if finding is first:
            lines += [f"       {line}" for line in _evidence_text(finding).splitlines()]
    if first and exercise.hints:
        lines.append(f'For a hint, call mlirlab.exercise("{exercise.name}").hint()')
    return "\n".join(lines)


def _first_failure(findings: Sequence[Finding]) -> Finding | None:
    return next((finding for finding in findings if not finding.passed), None)


def _prose(text: str) -> str:
    return "".join(style.code(part) if k % 2 else style.escape(part) for k, part in enumerate(text.split("`")))


def _hints(hints: Sequence[str]) -> str:
    """Each hint hides the next. This needs no Jupyter kernel, so it works in a saved notebook too."""
    nested = ""
    for number, hint in reversed(list(enumerate(hints, 1))):
        nested = style.details(f"Hint {number} of {len(hints)}", style.callout(_prose(hint)) + nested)
    if not nested:
        return ""
    return style.tag("div", nested, f"margin-top:8px;padding-top:2px;border-top:1px solid {style.RULE}")


def _evidence(finding: Finding) -> str:
    parts = []
    for caption, text in finding.listings:
        listing = style.pre(highlight(text[:_LISTING_CHARACTERS]), 320)
        parts.append(listing if finding.passed else style.heading(caption) + listing)
    body = style.callout(_prose(f"Hint: {finding.hint}")) if finding.hint else ""
    body += style.beside(*parts) if len(parts) > 1 else "".join(parts)
    if finding.error:  # above the inputs, which may fill the screen
        body += diagnostic_html(finding.error)
    if finding.inputs:
        body += style.heading("Smallest failing input") + style.beside(*map(_input_html, finding.inputs))
    if finding.difference:
        expected, actual, wrong = finding.difference
        body += style.beside(
            _output_html("Expected", expected, wrong, style.GOOD), _output_html("Actual", actual, wrong, style.BAD)
        )
    return body


def _input_html(given: Labelled) -> str:
    if given.value.ndim == 0:
        return f"{inline(given.label)} {style.muted('=')} {style.code(given.value[()])}"
    return style.tag("div", f"{inline(given.label)} {style.mono(style.muted(given.type))}") + _grid(given.value)


def _output_html(caption: str, output: Labelled, wrong: np.ndarray | None, tone: style.Tone) -> str:
    title = f"{style.colored(caption, tone.ink, bold=True)} &nbsp;{style.mono(style.muted(output.type))}"
    box = f"border-left:3px solid {tone.ink};padding:0 0 0 10px;margin-top:6px;min-width:120px"
    return style.tag("div", style.tag("div", title) + _grid(output.value, wrong, tone), box)


def _grid(value: np.ndarray, wrong: np.ndarray | None = None, tone: style.Tone = style.BAD) -> str:
    """A window on the array that holds its first wrong element. Wrong ones are underlined as well as coloured."""
    if value.size == 0:
        return style.muted("no elements")
    marks = np.zeros(value.shape, bool) if wrong is None else wrong
    matrix, marks = np.atleast_2d(value), np.atleast_2d(marks)
    *leading, row, column = map(int, np.unravel_index(marks.argmax(), marks.shape))
    matrix, marks = matrix[tuple(leading)], marks[tuple(leading)]
    down, across = _window(row, matrix.shape[0], _ROWS), _window(column, matrix.shape[1], _COLUMNS)
    texts = [[_spelled(number) for number in numbers] for numbers in matrix[down, across]]
    widths = [max(map(len, texts_below)) for texts_below in zip(*texts)]
    emphasis = f"color:{tone.ink};background-color:{tone.wash};font-weight:600;text-decoration:underline"

    def cell(text: str, width: int, is_wrong: bool) -> str:
        padding = " " * (width - len(text))
        return padding + (style.tag("span", text, emphasis) if is_wrong else text)

    rows = zip(texts, marks[down, across])
    lines = ["  ".join(map(cell, row_texts, widths, row_marks)) for row_texts, row_marks in rows]
    if matrix[down, across].size < value.size:
        spans = [f"{span.start}:{span.stop}" for span in (down, across)][-value.ndim :]
        lines.append(style.muted(f"showing [{', '.join([*map(str, leading), *spans])}]"))
    return style.pre("\n".join(lines))


def _spelled(number: np.generic) -> str:
    """In full where that is short. The line above the arrays has the first wrong element in full."""
    return str(number) if len(str(number)) < 9 and "." in str(number) else number_text(number)


def _window(focus: int, size: int, most: int) -> slice:
    start = max(0, min(focus - most // 2, size - most)) if focus >= most else 0
    return slice(start, min(start + most, size))


def _evidence_text(finding: Finding) -> str:
    def spelled(label: str, value: Labelled) -> str:
        prefix = f"  {label} = "
        return prefix + np.array2string(value.value, threshold=48, separator=", ", prefix=prefix)

    lines = [f"{caption}:\n{text[:_LISTING_CHARACTERS].rstrip()}" for caption, text in finding.listings]
    if finding.error:
        lines.append(str(finding.error))
    if finding.inputs:
        lines += [
            "smallest failing input:",
            *(spelled(f"{one.label}: {one.type}".strip(": "), one) for one in finding.inputs),
        ]
    if finding.difference:
        expected, actual, _ = finding.difference
        lines += [f"{actual.label}:", spelled("expected", expected), spelled("actual  ", actual)]
    if finding.hint:
        lines.append(f"hint: {finding.hint}")
    return "\n".join(lines)
