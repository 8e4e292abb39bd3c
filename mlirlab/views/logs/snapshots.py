"""One snapshot: its line in the list of passes, and each tab of its page."""

from collections import Counter
from typing import Any

from mlirlab.analysis.entry_points import find_function
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.logs.descriptions import describe
from mlirlab.logs.diff import Diff
from mlirlab.logs.log import Log
from mlirlab.logs.reproducer import whole_text
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.verdict import SAME
from mlirlab.rewrite import Journal
from mlirlab.views import style
from mlirlab.views.diagnostics import diagnostic_html
from mlirlab.views.graph import Drawing
from mlirlab.views.highlight import MAX_LINES, listing
from mlirlab.views.logs.chart import bands, chart
from mlirlab.views.logs.checks import TONES, mark_badge
from mlirlab.views.logs.diffs import MOST_ROWS, counts, diff_html, op_changes
from mlirlab.views.style import escape, tag

_MOST_MESSAGE = 20_000  # characters
_MOST_REMARKS = 20


def name_of(snapshot: Snapshot) -> str:
    """A Before dump is listed under the pass whose work it shows."""
    if not snapshot.header.before:
        return snapshot.pass_name
    return snapshot.cause if snapshot.summary.culprits else f"before {snapshot.pass_name}"


def alerts(snapshot: Snapshot) -> list[str]:
    """Why a snapshot deserves a look even if it changed nothing."""
    remarks = snapshot.journal and snapshot.journal.remarks
    found = {"failed": snapshot.header.failed, "cut off": snapshot.truncated, "messages": snapshot.messages}
    return [alert for alert, holds in (found | {"remarks": remarks}).items() if holds]


def list_entry(snapshot: Snapshot) -> dict[str, Any]:
    """What the viewer's script needs to list a pass."""
    summary, unit = snapshot.summary, snapshot.placement.new
    return {
        "name": name_of(snapshot),
        "added": summary.added,
        "removed": summary.removed,
        "first": summary.is_first_sight,
        "functions": list(summary.labels),
        "scope": snapshot.header.anchor or (unit.label if unit and unit.role != "module" else ""),
        "alerts": alerts(snapshot),
    }


def searched_text(snapshot: Snapshot) -> str:
    header = snapshot.header
    return "\n".join([name_of(snapshot), header.argument, snapshot.messages, snapshot.summary.marked_text]).lower()


def page(
    log: Log,
    index: int,
    tab: str = "diff",
    against: int | None = None,
    function: str = "",
    everything: bool = False,
) -> str:
    snapshot = log[index]
    diff = log.diff(index, against)
    if tab == "graph":
        body = _graphs(log, index, against, diff, function)
    elif tab == "ops":
        body = chart(bands(log)) + _op_table(snapshot, diff)
    elif tab == "text":
        body = _whole_program(snapshot, everything)
    else:
        body = changes(snapshot, diff, None if everything else MOST_ROWS, True, function, against is None)
    return _title(snapshot, diff, against) + body


def _title(snapshot: Snapshot, diff: Diff, against: int | None) -> str:
    header, check = snapshot.header, snapshot.log.latest_check
    if against is not None:
        name = f"From {against} {snapshot.log[against].pass_name} to {snapshot.index} {snapshot.pass_name}"
        facts = [counts(diff.added, diff.removed)]
    else:
        name = name_of(snapshot)
        shown = f"dumped before {snapshot.pass_name}" if header.before else header.argument
        facts = [tag("span", style.code(shown), f"color:{style.MUTED}")] if shown != name else []
    facts += [mark_badge(check.marks[snapshot.index])] if check else []
    title = tag("span", escape(name), "font-size:16px;font-weight:600;margin-right:6px")
    return tag("div", " ".join([title, *facts]), "margin:2px 0 4px;overflow-wrap:break-word")


def changes(
    snapshot: Snapshot, diff: Diff, most_rows: int | None, live: bool, function: str = "", explain: bool = True
) -> str:
    unchanged = f"No change{f' to {function}' if function else ''}, apart from names, aliases and locations."
    html = diff_html(diff, most_rows, live, function) or style.callout(escape(unchanged), style.PLAIN)
    return (_explanation(snapshot) if explain else "") + op_changes(diff) + html


def _explanation(snapshot: Snapshot) -> str:
    log, header = snapshot.log, snapshot.header
    culprits = [log[index] for index in snapshot.summary.culprits]
    html = "".join(style.paragraph(_prose(text)) for text in dict.fromkeys(map(describe, culprits)) if text)
    if options := culprits and culprits[-1].header.options:
        html += tag("div", style.code(options[:400]), f"color:{style.MUTED};overflow-wrap:break-word")
    if log.latest_check and (mark := log.latest_check.marks[snapshot.index]).status != SAME:
        is_first = snapshot.index == log.latest_check.first_divergence
        lead = "The answer first changes here" if is_first else mark.status.capitalize()
        html += style.callout(f"{tag('b', lead)}: {escape(mark.reason)}", TONES[mark.status])
    if header.failed:
        html += style.callout("This pass failed. The dump shows the IR as it left it, which may be invalid.", style.BAD)
    if snapshot.truncated:
        html += style.callout("The dump is cut off. What is missing does not count as removed.", style.WARN)
    if snapshot.index == 0 and log.preamble:
        html += _messages("Text before the first dump", log.preamble)
    if snapshot.diagnostic:
        html += _messages("Why it failed", snapshot.diagnostic)
    if snapshot.trailing_text:
        html += _messages("Text after this dump", snapshot.trailing_text)
    return html + (_journal(snapshot.journal) if snapshot.journal else "")


def _prose(text: str) -> str:
    """Text in which `backticks` mark code."""
    return "".join(style.code(part) if k % 2 else escape(part) for k, part in enumerate(text.split("`")))


def _messages(title: str, text: str) -> str:
    is_alarming = any(word in text for word in ("error", "warning", "Stack dump", "Assertion", "Segmentation"))
    rest = f"\n… {len(text) - _MOST_MESSAGE:,} more characters" * (len(text) > _MOST_MESSAGE)
    body = style.callout(style.pre(escape(text[:_MOST_MESSAGE] + rest), 220), style.WARN)
    return style.details(title, body, is_open=is_alarming)


def _journal(journal: Journal) -> str:
    html = ""
    fired = Counter((match.pattern, match.doc) for match in journal.matches)
    if fired:
        rows = ([f"{n} ×", style.code(name), _prose(_first_paragraph(doc))] for (name, doc), n in fired.most_common())
        title = f"{plural(len(fired), 'pattern')} fired, {plural(fired.total(), 'time')} in all"
        html += style.details(title, style.table(rows, align="r"), is_open=len(fired) <= 4)
    if remarks := list(dict.fromkeys(map(str, journal.remarks))):
        lines = "".join(style.paragraph(escape(remark)) for remark in remarks[:_MOST_REMARKS])
        rest = style.muted("… the rest are in .module.remarks") * (len(remarks) > _MOST_REMARKS)
        title = f"{plural(len(remarks), 'remark')} on what was left alone"
        html += style.details(title, style.callout(lines + rest, style.WARN), is_open=len(remarks) <= 3)
    return html


def _first_paragraph(doc: str) -> str:
    return " ".join(doc.split("\n\n")[0].split())


def _op_table(snapshot: Snapshot, diff: Diff) -> str:
    now = snapshot.log.op_counts(snapshot.placement.root)
    moved = {name: new - old for name, (old, new) in diff.op_changes.items()}
    rows = (
        [style.code(name), f"{now[name]:,}", _signed(moved.get(name, 0))]
        for name in sorted(now.keys() | moved.keys(), key=lambda name: (-abs(moved.get(name, 0)), -now[name], name))
    )
    return style.heading("Ops in the whole program") + style.table(rows, ("Op", "Count", "Change"), "lrr")


def _signed(number: int) -> str:
    return style.colored(f"{number:+,}", (style.GOOD if number > 0 else style.BAD).ink, True) if number else ""


def _whole_program(snapshot: Snapshot, everything: bool) -> str:
    root = snapshot.placement.root
    text = whole_text(root) if root else ""
    lines = text.count("\n")
    more = f'<div data-everything style="color:{style.INFO.ink}">Show all {lines:,} lines</div>'
    problem = diagnostic_html(error) if (error := snapshot.error) else ""
    shown = listing(text, count=lines + 1 if everything else MAX_LINES, max_height=None)
    return problem + shown + more * (lines > MAX_LINES and not everything)


def _graphs(log: Log, index: int, against: int | None, diff: Diff, function: str) -> str:
    """Of the chosen function, or else the one that changed most."""
    by_size = sorted(diff.sections, key=lambda section: -section.added - section.removed)
    names = [section.unit.name for section in by_size if section.unit.role == "func" and section.status != "removed"]
    name = function.rpartition("@")[2] if "@" in function else next(iter(names), None)
    earlier = index - 1 if against is None else against
    sides = [("Before", log[earlier])] * (earlier >= 0) + [("After" if earlier >= 0 else "", log[index])]
    return style.columns(*(style.heading(title) + _graph(snapshot, name) for title, snapshot in sides))


def _graph(snapshot: Snapshot, name: str | None) -> str:
    try:
        return Drawing(find_function(snapshot.require_ir(), name or None), None, None).html()
    except MLIRError as error:
        return diagnostic_html(error)
