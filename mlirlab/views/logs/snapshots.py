"""What is said of one snapshot: its line in the list of passes, and what stands above its diff."""

from collections import Counter
from typing import TypedDict

from mlirlab.diagnostics import plural
from mlirlab.logs.descriptions import describe
from mlirlab.logs.diff import Diff
from mlirlab.logs.snapshot import Snapshot, Summary
from mlirlab.logs.verdict import SAME
from mlirlab.rewrite import Journal
from mlirlab.views import style
from mlirlab.views.logs.checks import mark_tone, status_in_words
from mlirlab.views.logs.code import Room
from mlirlab.views.logs.diffs import diff_html, op_changes
from mlirlab.views.logs.groups import is_folded
from mlirlab.views.style import escape, tag

_MOST_MESSAGE = 20_000  # characters
_MOST_REMARKS = 20
_NOT_COMPARED = Summary(0, 0, (), False, "", ())
ON_THE_SIDE = "This is not the program, but a module that IREE compiles and runs in order to evaluate constants."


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


class ListEntry(TypedDict):
    """What the viewer's script needs to list a pass."""

    name: str
    added: int
    removed: int
    first: bool  # all that it shows is seen for the first time
    functions: list[str]  # those that changed
    scope: str
    alerts: list[str]
    stage: str
    group: str  # the title of its stage or its dispatch
    folded: bool  # then it has not been compared with anything


def list_entry(snapshot: Snapshot) -> ListEntry:
    folded, unit = is_folded(snapshot), snapshot.placement.new
    summary = _NOT_COMPARED if folded else snapshot.summary
    return {
        "name": snapshot.pass_name if folded else name_of(snapshot),
        "added": summary.added,
        "removed": summary.removed,
        "first": summary.is_first_sight,
        "functions": list(summary.labels),
        "scope": snapshot.header.anchor or (unit.label if unit and unit.role != "module" else ""),
        "alerts": alerts(snapshot),
        "stage": snapshot.group.stage.value,
        "group": snapshot.group.title,
        "folded": folded,
    }


def searched_text(snapshot: Snapshot) -> str:
    if is_folded(snapshot):
        return ""
    parts = [name_of(snapshot), snapshot.header.argument, *_descriptions(snapshot), snapshot.messages]
    if snapshot.journal:
        parts += {match.pattern for match in snapshot.journal.matches}
        parts += map(str, snapshot.journal.remarks)
    return "\n".join([*parts, snapshot.summary.marked_text]).lower()


def _descriptions(snapshot: Snapshot) -> list[str]:
    described = (describe(snapshot.log[index]) for index in snapshot.summary.culprits)
    return [text for text in dict.fromkeys(described) if text]


def changes(snapshot: Snapshot, diff: Diff, room: Room, function: str = "") -> str:
    subject = f"No change to {function}" if function else "No change"
    unchanged = style.paragraph(style.muted(f"{subject}, apart from names, aliases and locations."))
    return op_changes(diff) + (diff_html(diff, room, function) or unchanged)


def explanation(snapshot: Snapshot) -> str:
    """What the pass is for, what a check said of it, and what it printed."""
    log, header = snapshot.log, snapshot.header
    culprits = [log[index] for index in snapshot.summary.culprits]
    html = "".join(style.paragraph(_prose(text)) for text in _descriptions(snapshot))
    if options := culprits and culprits[-1].header.options:
        html += tag("div", style.code(options[:400]), f"color:{style.MUTED};overflow-wrap:break-word")
    if snapshot.is_on_side:
        html += style.callout(ON_THE_SIDE)
    elif log.latest_check and (mark := log.latest_check.marks[snapshot.index]).status != SAME:
        is_first = snapshot.index == log.latest_check.first_divergence
        lead = (
            "The answer first changes here"
            if is_first
            else status_in_words(log.latest_check, snapshot.index).capitalize()
        )
        html += style.callout(f"{tag('b', lead)}: {escape(mark.reason)}", mark_tone(log.latest_check, mark.status))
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
    if len(text) > _MOST_MESSAGE:
        text = f"{text[:_MOST_MESSAGE]}\n… {len(text) - _MOST_MESSAGE:,} more characters"
    wrapping = tag("div", escape(text), "white-space:pre-wrap;word-wrap:break-word")
    body = style.callout(style.pre(wrapping, 220), style.WARN)
    return style.details(title, body, is_open=is_alarming)


def _journal(journal: Journal) -> str:
    html = "".join(style.paragraph(_prose(note)) for note in journal.notes)
    fired = Counter((match.pattern, match.doc) for match in journal.matches)
    if fired:
        rows = ([f"{n}×", style.code(name), _prose(_first_paragraph(doc))] for (name, doc), n in fired.most_common())
        title = f"{plural(len(fired), 'pattern')} fired"
        if fired.total() > len(fired):
            title += f", {fired.total():,} times in all"
        html += style.details(title, style.table(rows, align="r"), is_open=len(fired) <= 4)
    if remarks := list(dict.fromkeys(map(str, journal.remarks))):
        lines = "".join(style.paragraph(escape(remark)) for remark in remarks[:_MOST_REMARKS])
        rest = style.muted("… the rest are in .module.remarks") if len(remarks) > _MOST_REMARKS else ""
        title = f"{plural(len(remarks), 'remark')} on what was left alone"
        html += style.details(title, style.callout(lines + rest, style.WARN), is_open=len(remarks) <= 3)
    return html


def _first_paragraph(doc: str) -> str:
    return " ".join(doc.split("\n\n")[0].split())
