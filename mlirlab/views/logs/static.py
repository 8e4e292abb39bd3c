"""A pass log for a notebook that has no kernel: the chart, and each pass as a section that opens."""

from mlirlab.diagnostics import plural
from mlirlab.logs.log import Log
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views import style
from mlirlab.views.logs.chart import bands, chart
from mlirlab.views.logs.checks import findings, mark_badge
from mlirlab.views.logs.diffs import counts
from mlirlab.views.logs.snapshots import alerts, changes, name_of
from mlirlab.views.style import escape, tag

FULL, BRIEF = 2_000_000, 150_000
"""How many characters of dumps to read, so that a huge log neither takes long nor swells the notebook."""
_CHARACTERS_PER_ROW = 1500


def leading(log: Log, characters: int) -> list[Snapshot]:
    """The first snapshots, up to about this much text."""
    found = []
    for snapshot in log:
        found.append(snapshot)
        characters -= max(len(snapshot.dump.raw), _CHARACTERS_PER_ROW)
        if characters < 0:
            break
    return found


def title_of(log: Log) -> str:
    return log.filename or "Passes"


def static_html(log: Log, characters: int = FULL) -> str:
    read = leading(log, characters)
    listed = [snapshot for snapshot in read if snapshot.changed or alerts(snapshot)]
    opened = log.opening_index(listed)
    rows = max(characters // _CHARACTERS_PER_ROW // max(len(listed), 1), 8)
    body = findings(log.latest_check) if log.latest_check else ""
    body += chart(bands(read)) if len(listed) > 1 else ""
    body += "".join(_entry(snapshot, rows, snapshot.index == opened) for snapshot in listed)
    if idle := [snapshot.pass_name for snapshot in read if not (snapshot.changed or alerts(snapshot))]:
        names = style.muted(", ".join(dict.fromkeys(idle)))
        body += style.details(f"{plural(len(idle), 'pass', 'passes')} changed nothing", names)
    if len(read) < len(log):
        rest = f"… and {len(log) - len(read):,} more. The live viewer has all, as does mlirlab log FILE -o report.html."
        body += style.paragraph(style.muted(rest))
    return style.panel(body, title_of(log), plural(len(log), "snapshot"))


def _entry(snapshot: Snapshot, rows: int, is_open: bool) -> str:
    summary, check = snapshot.summary, snapshot.log.latest_check
    labels = [
        style.muted(snapshot.index),
        style.colored(name_of(snapshot), style.INK, bold=True),
        style.code(", ".join(summary.labels[:3]) + " …" * (len(summary.labels) > 3)),
        escape(plural(summary.added, "line")) if summary.is_first_sight else counts(summary.added, summary.removed),
        *(style.badge(alert, style.WARN) for alert in alerts(snapshot)),
        mark_badge(check.marks[snapshot.index]) if check else "",
    ]
    body = changes(snapshot, snapshot.diff(), max(rows, 60) if is_open else rows, live=False)
    return style.details("&nbsp; ".join(labels), tag("div", body, "margin-left:16px"), is_open)
