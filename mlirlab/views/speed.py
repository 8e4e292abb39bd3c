"""Versions of a function as machine code, side by side: their times, their answers, the roofline and their code."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from mlirlab.views import machine_code, style
from mlirlab.views.machine_code import Code
from mlirlab.views.roofline import Point, Roofline, method_text, roofline_image, roofs_text
from mlirlab.views.verdicts import Verdict

ENGINE, OWN = "NumPy engine", "your NumPy function"
_WHAT_NUMPY_IS = {
    ENGINE: "“NumPy” is mlirlab's NumPy engine running the program as written, with as many threads as its BLAS uses. "
    "Pass numpy= to speed(...) to time a Python function of your own.",
    OWN: "The time of “NumPy” is that of the Python function that you gave. Answers are compared with those of "
    "mlirlab's NumPy engine running the program as written.",
}
_TIMING = (
    "Each time is the best of the runs that fit in 0.2 s, by the wall clock, or their mean processor time if that is "
    "less. For machine code, passing the arguments and the results is not counted. Answers agree if they differ by no "
    "more than rounding, as in PassLog.check."
)
BUSY = "This machine is busy with other work. Its caches and cores are shared, so the ratios may be far off."
_COLORS = [tone.ink for tone in (style.INFO, style.ORANGE, style.VIOLET, style.TEAL, style.PINK, style.GOOD)]
_BAR_WIDTH = 110  # pixels


class Row(NamedTuple):
    label: str
    verdict: Verdict
    seconds: float | None = None
    cores: int = 1


class Report(NamedTuple):
    name: str
    numpy: Row
    rows: Sequence[Row]
    flops: int | None  # of the function as written; None if they cannot all be counted
    roofline: Roofline | None
    seed: int | None  # if the arguments are random
    is_busy: bool  # the machine, with other work

    @property
    def baseline(self) -> Row | None:
        """What the speed-ups are measured from."""
        return next((row for row in self.rows if row.seconds and not row.verdict.is_bad), None)


def seconds_text(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}" if seconds < 1000 else f"{seconds:,.0f} s"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 9.95 else f"{ratio:.1f}×"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def _against_numpy(report: Report, seconds: float) -> str:
    ratio = (report.numpy.seconds or 0) / seconds
    if 0.95 < ratio < 1.05:
        return "as fast"
    return f"{_times(ratio)} faster" if ratio >= 1 else f"{_times(1 / ratio)} slower"


def _figures(report: Report, row: Row) -> list[str]:
    """One for each column of `_HEADER`. A wrong answer earns only its time."""
    if row.seconds is None or row.verdict.is_bad:
        return [seconds_text(row.seconds) if row.seconds else "", "", "", "", ""]
    rate, baseline, is_numpy = (report.flops or 0) / row.seconds, report.baseline, row is report.numpy
    return [
        seconds_text(row.seconds),
        f"{rate / 1e9:.3g}" if rate else "",
        _percent(rate / report.roofline.limit(row.cores)) if report.roofline and not is_numpy else "",
        _times(baseline.seconds / row.seconds) if baseline and baseline.seconds and not is_numpy else "",
        "" if is_numpy else _against_numpy(report, row.seconds),
    ]


_HEADER = ["time", "GFLOP/s", "of the roof", "speed-up", "against NumPy"]


def speed_text(report: Report) -> str:
    table = [["", *_HEADER, ""]]
    for row in [*report.rows, report.numpy]:
        table.append([row.label, *_figures(report, row), "" if row.label == ENGINE else str(row.verdict)])
    widths = [max(map(len, column)) for column in zip(*table)]
    lines = [
        "  ".join([label.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), verdict]).rstrip()
        for label, *figures, verdict in table
    ]
    if report.roofline:
        lines.append(f"Roof of {roofs_text(report.roofline)}.")
    return "\n".join([*lines, BUSY] if report.is_busy else lines)


def speed_html(report: Report, codes: Mapping[str, Code]) -> str:
    rows = [*report.rows, report.numpy]
    colors = {row: style.BAD.ink if row.verdict.is_bad else color for row, color in zip(report.rows, cycle(_COLORS))}
    colors[report.numpy] = style.BAD.ink if report.numpy.verdict.is_bad else style.MUTED
    body = "".join(_complaint(row) for row in rows if row.verdict.reason)
    if report.is_busy:
        body += style.callout(style.escape(BUSY), style.WARN)
    body += _table(report, rows, colors)
    notes = [_WHAT_NUMPY_IS[report.numpy.label], _TIMING]
    if roofline := report.roofline:
        points = [Point(row.label, row.seconds, colors[row], row.verdict.is_bad) for row in rows if row.seconds]
        notes = [f"Roof of {roofs_text(roofline)}.", *notes[:1], method_text(roofline)]
        body += style.beside(roofline_image(roofline, points), _notes(notes, "max-width:400px;margin-top:16px"))
        notes = [_TIMING, f"GFLOP/s are the {roofline.flops:,} FLOPs of the function as written, over each time."]
    else:
        reason = "it does no arithmetic on floats" if report.flops == 0 else "its FLOPs cannot all be counted"
        body += _notes([notes.pop(0), *([f"There is no roofline: {reason}."] if not report.flops else [])])
    fastest = min(
        (row for row in report.rows if row.label in codes),
        key=lambda row: (row.verdict.is_bad, row.seconds),
        default=None,
    )
    for row in report.rows:
        if code := codes.get(row.label):
            title = f"{style.colored(_short(row.label), colors[row], bold=True)}: {machine_code.summary(code)}"
            listings = machine_code.code_html(code, is_whole=row is fastest)
            body += style.details(title, style.tag("div", listings, "margin-left:16px"), row is fastest)
    body += style.details("How it is measured", _notes([*notes, machine_code.METHOD]))
    is_bad = any(row.verdict.is_bad for row in rows)
    aside = "as machine code" + ("" if report.seed is None else f", on random inputs with seed {report.seed}")
    return style.panel(body, f"@{report.name}", aside, style.BAD if is_bad else style.PLAIN)


def untimed_html(name: str, reason: str, code: str) -> str:
    advice = f"It was not timed: {style.escape(reason)}. Give it arguments with {style.code('.speed(a, b)')}."
    return style.panel(style.callout(advice) + code, f"@{name}", "as machine code")


def _short(label: str) -> str:
    return label if len(label) <= 48 else label[:47] + "…"


def _notes(paragraphs: Sequence[str], css: str = "") -> str:
    return style.tag("div", "".join(style.paragraph(style.muted(text)) for text in paragraphs), f"font-size:12px;{css}")


def _complaint(row: Row) -> str:
    title = style.colored(f"{_short(row.label)}: {row.verdict.words}.", row.verdict.tone.ink, bold=True)
    return style.callout(f"{title} {style.escape(row.verdict.reason)}", row.verdict.tone)


def _table(report: Report, rows: Sequence[Row], colors: Mapping[Row, str]) -> str:
    longest, cells = max(row.seconds or 0 for row in rows), []
    for row in rows:
        label = style.colored(_short(row.label), colors[row], bold=True)
        if row.cores > 1:
            label += style.muted(f" on {row.cores} cores")
        width = max(_BAR_WIDTH * row.seconds / longest, 1) if row.seconds else 0
        bar = style.tag("div", "", f"width:{width:.0f}px;height:9px;margin-top:5px;background-color:{colors[row]}")
        time, *others = map(style.escape, _figures(report, row))
        answer = (
            style.muted("the reference") if row.label == ENGINE else style.badge(row.verdict.words, row.verdict.tone)
        )
        cells.append([label, f"<s>{time}</s>" if row.verdict.is_bad else time, bar, *others, answer])
    return style.table(cells, ["", _HEADER[0], "", *_HEADER[1:], "answer"], "lrlrrrr")
