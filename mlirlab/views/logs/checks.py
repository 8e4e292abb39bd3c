"""What a check of a pass log found."""

from itertools import groupby

from mlirlab.logs.verdict import DIFFERENT, INCONCLUSIVE, NOT_RUNNABLE, SAME, SKIPPED, Check
from mlirlab.views import style
from mlirlab.views.logs.code import TALLEST, Room
from mlirlab.views.logs.culprit import diagnosis_html
from mlirlab.views.logs.diffs import diff_html, op_changes
from mlirlab.views.style import escape

_GREY = style.Tone(style.MUTED, style.SHADE)
_TONES = {SAME: style.GOOD, DIFFERENT: style.BAD, INCONCLUSIVE: style.WARN, NOT_RUNNABLE: _GREY, SKIPPED: _GREY}
SIGNS = {DIFFERENT: "✗", INCONCLUSIVE: "?", NOT_RUNNABLE: "–", SKIPPED: "·", SAME: "✓"}
"""A group has the first that it holds."""
_MOST_SHOWN, _MOST_RANGES = 12, 24


def mark_tone(check: Check, status: str) -> style.Tone:
    """In an inconclusive check, a snapshot may be the same only as itself."""
    return _TONES[NOT_RUNNABLE if status == SAME and check.verdict == INCONCLUSIVE else status]


def mark_badge(check: Check, index: int) -> str:
    status = check.marks[index].status
    return style.badge(f"{SIGNS[status]} {status_in_words(check, index)}", mark_tone(check, status))


def status_in_words(check: Check, index: int) -> str:
    return "not checked" if index in check.unneeded else check.marks[index].status


def tone_of(check: Check) -> style.Tone:
    """Green is only for a log in which all that needs to run was compared, and equal."""
    if check.verdict == DIFFERENT:
        return style.BAD
    return style.GOOD if check.is_green else style.WARN


def check_panel(check: Check) -> str:
    body = findings(check)
    if check.diagnosis:
        body += diagnosis_html(check.diagnosis)
    if check.diff:
        body += op_changes(check.diff) + style.tag("div", diff_html(check.diff, Room(most_rows=200)), TALLEST)
    return style.panel(body, check.headline, escape(check.tally), tone_of(check))


def verdict_html(check: Check) -> str:
    """One line, which opens to the findings."""
    tone = tone_of(check)
    summary = f"{style.colored(check.headline, tone.ink, bold=True)} &nbsp; {escape(check.tally)}"
    # The headline of a check that is not green may not say why.
    is_open = check.divergence is None and bool(check.caveats or check.notes)
    inside = style.tag("div", findings(check), "max-height:140px;overflow:auto")
    return style.callout(style.details(summary, inside, is_open), tone)


def findings(check: Check) -> str:
    html = ""
    if check.evidence:
        lead = "Worst element" if check.worst else "It stops with an error"
        html += style.callout(f"{lead}: {style.code(check.evidence)}", style.BAD)
    html += style.paragraph(f"Snapshots {_ranges(check)}")
    html += "".join(style.paragraph(escape(note)) for note in check.notes)
    html += "".join(style.callout(escape(caveat), style.WARN) for caveat in check.caveats)
    if obstacles := check.obstacles[:_MOST_SHOWN]:
        rows = ([escape(indices), escape(reason)] for indices, reason in obstacles)
        is_open = check.verdict == INCONCLUSIVE
        html += style.details("why some cannot run", style.table(rows, ("Snapshots", "Reason")), is_open)
    if check.reproducer:
        html += style.paragraph(f"The IR before and after, and the inputs, are saved in {style.code(check.reproducer)}")
    return html


def _ranges(check: Check) -> str:
    badges = []
    for words, run in groupby(range(len(check.marks)), lambda index: status_in_words(check, index)):
        first, *rest = run
        span = f"{first}–{rest[-1]}" if rest else str(first)
        badges.append(style.badge(f"{span} {words}", mark_tone(check, check.marks[first].status)))
    if len(badges) > _MOST_RANGES:
        badges[_MOST_RANGES:] = ["…"]
    return " ".join(badges)
