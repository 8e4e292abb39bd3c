"""A pass log as plain HTML: in full, as the short diff of a pass or two, and as a viewer was left."""

from mlirlab.diagnostics import plural
from mlirlab.logs.log import Log
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views import style
from mlirlab.views.logs.chart import chart
from mlirlab.views.logs.checks import mark_badge, verdict_html
from mlirlab.views.logs.code import TALLEST, Room, program_parts
from mlirlab.views.logs.diffs import counts
from mlirlab.views.logs.groups import by_group, extent, is_folded, unfolded
from mlirlab.views.logs.pages import TABS, Pages, Selection
from mlirlab.views.logs.snapshots import alerts, changes, explanation, name_of
from mlirlab.views.style import escape, tag

FULL, BRIEF = 2_000_000, 150_000
"""How many characters of dumps to read, so that a huge log neither takes long nor swells the notebook."""
_CHARACTERS_PER_ROW, _FOLDED_CHARACTERS = 1500, 300
_FEWEST_ROWS, _OPEN_ROWS, _SAVED_ROWS = 8, 60, 200


def leading(log: Log, characters: int) -> list[Snapshot]:
    """The first snapshots, up to about this much text."""
    found = []
    for snapshot in log:
        found.append(snapshot)
        characters -= _FOLDED_CHARACTERS if is_folded(snapshot) else max(len(snapshot.dump.raw), _CHARACTERS_PER_ROW)
        if characters < 0:
            break
    return found


def title_of(log: Log) -> str:
    return log.filename or "Passes"


def _size_in_words(log: Log, is_read: bool) -> str:
    """Until all is read, it is not known how many dumps are of side modules."""
    folded = len(log) - len(unfolded(log)) if is_read else 0
    return plural(len(log) - folded, "snapshot") + (f", and {plural(folded, 'dump')} of side modules" if folded else "")


def static_html(log: Log, characters: int = FULL) -> str:
    read = unfolded(leading(log, characters))
    opened = log.opening_index(read)
    body = _verdict(log)
    if sum(snapshot.changed for snapshot in read) > 1:
        body += chart(read)
    body += pass_list(log, characters, opened)
    return style.panel(body, title_of(log), _size_in_words(log, len(leading(log, characters)) == len(log)))


def compact_html(log: Log) -> str:
    """For a log that starts with its input, and has too few passes to need a list."""
    room, body = Room(), _verdict(log)
    if log[0].messages:
        body += explanation(log[0])
    for snapshot in log[1:]:
        if len(log) > 2:
            body += tag("div", _label(snapshot), "margin-top:8px")
        body += explanation(snapshot) + tag("div", changes(snapshot, snapshot.diff(), room), TALLEST)
    if root := log[-1].placement.root:
        program = tag("div", "".join(program_parts(root, room)), TALLEST)
        body += style.details("The whole program afterwards", program, is_open=len(log) == 1)
    names = dict.fromkeys(snapshot.pass_name for snapshot in log[1:])
    return style.panel(body, ", ".join(names) or "No pass ran", escape(log.filename or ""))


def saved_html(pages: Pages, selection: Selection, strip: str, passes: str) -> str:
    """The page that the user was on, under the timeline's `strip`. A `pass_list` stands in for the other pages."""
    log = pages.log
    settings = [f"{TABS[selection.tab]} tab"]
    if selection.function:
        settings.append(f"only {selection.function}")
    if selection.query:
        settings.append(f"found by “{selection.query}”")
    page = tag("div", "".join(pages.page(selection, Room(most_rows=_SAVED_ROWS))), TALLEST)
    timeline = strip + _needle(log, selection.snapshot) if strip else ""
    body = _verdict(log) + timeline + page + style.details("The list of passes", passes)
    return style.panel(body, title_of(log), escape(" · ".join([_size_in_words(log, bool(strip)), *settings])))


def _needle(log: Log, index: int) -> str:
    place = 100 * (len(unfolded(log[:index])) + 0.5) / len(unfolded(log))
    return tag("div", "▲", f"margin-left:{place - 2:.1f}%;width:4%;text-align:center;line-height:14px")


def pass_list(log: Log, characters: int, opened: int | None = None) -> str:
    """Each of the first passes as a section that opens."""
    read = leading(log, characters)
    listed = [
        snapshot for snapshot in unfolded(read) if snapshot.changed or alerts(snapshot) or snapshot.index == opened
    ]
    rows = max(characters // _CHARACTERS_PER_ROW // max(len(listed), 1), _FEWEST_ROWS)
    html, groups = "", by_group(read)
    for group, members in groups.items():
        if len(groups) > 1:
            folded = ", folded away" if is_folded(members[0]) else ""
            html += style.heading(f"{group.title} ({extent(members)}{folded})")
        html += "".join(_entry(snapshot, rows, snapshot.index == opened) for snapshot in members if snapshot in listed)
    if idle := [snapshot.pass_name for snapshot in unfolded(read) if snapshot not in listed]:
        names = style.muted(", ".join(dict.fromkeys(idle)))
        html += style.details(f"{plural(len(idle), 'pass', 'passes')} changed nothing", names)
    if len(read) < len(log):
        rest = f"… and {len(log) - len(read):,} more. The live viewer has all, as does mlirlab log FILE -o report.html."
        html += style.paragraph(style.muted(rest))
    if opened is not None and opened >= len(read):  # a failed or guilty pass is shown wherever it is
        html += _entry(log[opened], rows, is_open=True)
    return html


def _verdict(log: Log) -> str:
    return verdict_html(log.latest_check) if log.latest_check else ""


def _label(snapshot: Snapshot) -> str:
    summary, check = snapshot.summary, snapshot.log.latest_check
    functions = ", ".join(summary.labels[:3])
    labels = [
        style.muted(snapshot.index),
        style.colored(name_of(snapshot), style.INK, bold=True),
        style.code(f"{functions} …" if len(summary.labels) > 3 else functions),
        escape(plural(summary.added, "line")) if summary.is_first_sight else counts(summary.added, summary.removed),
        *(style.badge(alert, style.WARN) for alert in alerts(snapshot)),
        mark_badge(check, snapshot.index) if check else "",
    ]
    return "&nbsp; ".join(labels)


def _entry(snapshot: Snapshot, rows: int, is_open: bool) -> str:
    room = Room(columns=96, most_rows=max(rows, _OPEN_ROWS) if is_open else rows)
    body = explanation(snapshot) + changes(snapshot, snapshot.diff(), room)
    return style.details(_label(snapshot), tag("div", body, "margin-left:16px"), is_open)
