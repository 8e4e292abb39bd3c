"""A search of a schedule's parameters: the model against the clock, the best so far, and the candidates."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.views import style
from mlirlab.views.plots import Axis, Plot
from mlirlab.views.speed import BUSY, seconds_text
from mlirlab.views.verdicts import Verdict

_MOST_ROWS, _MOST_OTHERS = 6, 200
_TONES = {"model": style.ORANGE, "clock": style.INFO}
_OTHER_DOTS = "#8b94a3"


class Candidate(NamedTuple):
    parameters: Mapping[str, object]
    verdict: Verdict
    score: float | None = None  # by the model
    seconds: float | None = None

    def figure(self, by: str) -> float | None:
        return self.score if by == "model" else self.seconds

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())


class Search(NamedTuple):
    name: str
    by: str  # "model" or "clock"
    measure: str  # what the model's figure is
    candidates: Sequence[Candidate]
    planned: int
    size: int  # of the space
    is_busy: bool = False  # the machine, with other work

    def ranked(self, by: str) -> list[Candidate]:
        """Those that have a figure, which only one with the right answer does."""
        return sorted(
            (each for each in self.candidates if each.figure(by) is not None), key=lambda each: each.figure(by) or 0
        )

    def best(self, by: str) -> Candidate | None:
        return next(iter(self.ranked(by)), None)


def tuning_view(search: Search, is_running: bool = False) -> style.View:
    tried, best = len(search.candidates), search.best(search.by)
    extent = f"{tried:,} of {plural(search.size, 'candidate')} tried"
    if is_running:
        extent = f"trying candidate {tried + 1:,} of {search.planned:,}; interrupt the kernel to keep the best so far"
    elif tried < search.planned:
        extent += ", then interrupted"
    outcome = f"Best by {search.by}: {best}." if best else "" if is_running else "No candidate can be chosen."
    body = style.paragraph(f"<b>{style.escape(outcome)}</b> {style.muted(_other_opinion(search))}")
    wrong = [each for each in search.candidates if each.verdict.is_bad]
    if wrong:
        title = style.colored(f"{plural(len(wrong), 'candidate')} gave a wrong answer or failed.", style.BAD.ink, True)
        body += style.callout(f"{title} {style.escape(f'{wrong[0]}: {wrong[0].verdict.reason}')}", style.BAD)
    if search.is_busy and search.best("clock"):
        body += style.callout(style.escape(BUSY), style.WARN)
    body += style.beside(_model_against_clock(search), _best_so_far(search))
    if not is_running:
        body += _tables(search)
    html = style.panel(body, f"Tuning @{search.name}", style.escape(extent), style.BAD if wrong else style.PLAIN)
    return style.View(html, f"{outcome} {extent}" + (f"; {len(wrong):,} wrong" if wrong else ""))


def _other_opinion(search: Search) -> str:
    by_model, by_clock = search.best("model"), search.best("clock")
    if not (by_model and by_clock and by_model.seconds and by_clock.seconds):
        return ""
    if by_model is by_clock:
        return "The model and the clock agree."
    other = f"The clock picks {by_clock}" if search.by == "model" else f"The model picks {by_model}"
    return f"{other}. The model's pick takes {by_model.seconds / by_clock.seconds:.2f} times as long as the clock's."


def _model_against_clock(search: Search) -> str:
    points = {
        k: (each.score, each.seconds * 1e3) for k, each in enumerate(search.candidates) if each.score and each.seconds
    }
    if not points or min(score for score, _ in points.values()) < 0:
        return ""
    scores, times = zip(*points.values())
    plot = Plot(Axis.around(f"model: {search.measure}", scores), Axis.around("clock: ms", times))
    for point in points.values():
        plot.dot(*point, _OTHER_DOTS, radius=3)
    for (by, tone), radius, x in zip(_TONES.items(), (7, 4.5), (330, 426)):
        for point in (point for k, point in points.items() if search.candidates[k] is search.best(by)):
            plot.dot(*point, tone.ink, radius)
        plot.text(x, 12, f"● best by {by}", tone.ink, "end")
    return plot.image("The model's figure against the clock's, for each candidate")


def _best_so_far(search: Search) -> str:
    scale, title = (1, f"model: {search.measure}") if search.by == "model" else (1e3, "clock: ms")
    figures = ((number, each.figure(search.by)) for number, each in enumerate(search.candidates, 1))
    points = [(number, figure * scale) for number, figure in figures if figure is not None]
    if not points or min(figure for _, figure in points) <= 0:
        return ""
    up = Axis.around(title, [figure for _, figure in points], margin=1.25)
    plot = Plot(Axis("candidates tried", 0, search.planned + 1, is_logarithmic=False), up)
    ends = [*(number for number, _ in points[1:]), len(search.candidates)]
    lowest = accumulate((figure for _, figure in points), min)
    steps = [(at, figure) for (start, _), end, figure in zip(points, ends, lowest) for at in (start, end)]
    plot.line(steps, _TONES[search.by].ink)
    for point in points:
        plot.dot(*point, _OTHER_DOTS, radius=3)
    left_out = [(number, each) for number, each in enumerate(search.candidates, 1) if each.verdict.kind != "agrees"]
    for number, candidate in left_out:
        plot.cross(number, up.high, candidate.verdict.tone.ink)
    plot.text(426, 12, "— best so far", _TONES[search.by].ink, "end")
    if left_out:
        plot.text(340, 12, "× left out", style.MUTED, "end")
    return plot.image(f"The best figure by {search.by} so far, as candidates are tried")


def _tables(search: Search) -> str:
    ranked = search.ranked(search.by)
    left_out = sorted(
        (each for each in search.candidates if each.figure(search.by) is None), key=lambda each: not each.verdict.is_bad
    )
    html = _table(search, ranked[:_MOST_ROWS])
    if rest := ranked[_MOST_ROWS:]:
        html += style.details(f"{len(rest):,} more", _table(search, rest))
    if left_out:
        html += style.details(f"{len(left_out):,} left out", _table(search, left_out), is_open=not ranked)
    return html


def _table(search: Search, candidates: Sequence[Candidate]) -> str:
    rows = [
        [
            *map(style.code, each.parameters.values()),
            "" if each.score is None else f"{each.score:,.0f}" if abs(each.score) >= 1000 else f"{each.score:.4g}",
            seconds_text(each.seconds) if each.seconds else "",
            f"{style.badge(each.verdict.words, each.verdict.tone)} {style.muted(each.verdict.reason)}",
        ]
        for each in candidates[:_MOST_OTHERS]
    ]
    if not rows:
        return ""
    names = [*map(style.escape, candidates[0].parameters), style.escape(search.measure), "time"]
    cut = style.muted(f"… and {len(candidates) - _MOST_OTHERS:,} more") if len(candidates) > _MOST_OTHERS else ""
    return style.table(rows, [*names, "answer"], "r" * len(names)) + cut
