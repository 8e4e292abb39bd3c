"""What a check of a pass log found."""

from itertools import groupby

from mlirlab.logs.check import DIFFERENT, NOT_RUNNABLE, SAME, Check, Mark
from mlirlab.views import style
from mlirlab.views.logs.diffs import diff_html, op_changes
from mlirlab.views.style import escape

TONES = {SAME: style.GOOD, DIFFERENT: style.BAD, NOT_RUNNABLE: style.Tone(style.MUTED, "#e4e8ee")}
SIGNS = {SAME: "✓", DIFFERENT: "✗", NOT_RUNNABLE: "–"}
_MOST_SHOWN = 12


def mark_badge(mark: Mark) -> str:
    return style.badge(f"{SIGNS[mark.status]} {mark.status}", TONES[mark.status])


def check_panel(check: Check) -> str:
    tone = style.GOOD if check.first_divergence is None else style.BAD
    diff = op_changes(check.diff) + diff_html(check.diff, 200) if check.diff else ""
    return style.panel(findings(check) + diff, check.headline, escape(check.tally), tone)


def findings(check: Check) -> str:
    html = style.callout(f"Worst element: {style.code(check.worst)}", style.BAD) if check.worst else ""
    html += style.paragraph(f"Snapshots {_ranges(check)}")
    html += "".join(style.callout(escape(caveat), style.WARN) for caveat in check.caveats)
    if obstacles := check.obstacles[:_MOST_SHOWN]:
        rows = ([escape(indices), escape(reason)] for indices, reason in obstacles)
        html += style.details("why some cannot run", style.table(rows, ("Snapshots", "Reason")))
    if check.reproducer:
        html += style.paragraph(f"The IR before and after, and the inputs, are saved in {style.code(check.reproducer)}")
    return html


def _ranges(check: Check) -> str:
    badges = []
    for status, run in groupby(range(len(check.marks)), lambda index: check.marks[index].status):
        first, *rest = run
        badges.append(style.badge(f"{first}{f'–{rest[-1]}' if rest else ''} {status}", TONES[status]))
    return " ".join(badges[: 2 * _MOST_SHOWN]) + " …" * (len(badges) > 2 * _MOST_SHOWN)
