"""Two logs side by side, as plain text and as HTML. A pass that runs many times has one row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.logs.comparison import Comparison, Dispatches
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views import style
from mlirlab.views.logs.code import TALLEST, Room
from mlirlab.views.logs.diffs import diff_html, op_changes
from mlirlab.views.style import escape, tag

_MOST_ROWS, _MOST_NAMED, _MOST_DIFF_LINES, _LONGEST_LINE = 25, 3, 60, 200


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]]


def headline(comparison: Comparison) -> str:
    if comparison.first_difference is None:
        if not comparison.pairs:
            return "The logs have no pass in common, but end with the same program"
        return f"No difference in the {plural(len(comparison.pairs), 'pair')} of dumps that were aligned"
    old, new, _ = comparison.first_difference
    if (old, new) not in comparison.pairs:
        return f"The logs end with different programs (snapshots {old.index} and {new.index})"
    when = "before" if new.header.before else "after"
    return f"The logs first differ {when} {new.pass_name} (snapshots {old.index} and {new.index})"


def tally(comparison: Comparison) -> str:
    return (
        f"{len(comparison.pairs):,} dumps aligned, {len(comparison.dropped):,} dropped, {len(comparison.added):,} added"
    )


def remarks(comparison: Comparison) -> Iterator[str]:
    for side, suspects in zip(("old", "new"), comparison.suspects):
        if suspects:
            named = _some(f"{snapshot.pass_name} ({snapshot.index})" for snapshot in suspects)
            yield f"By then, the program was changed by what only the {side} log runs: {named}."
    if any(comparison.lone_kernels):
        old, new = comparison.lone_kernels
        yield f"The passes on kernels that only one log has are not compared: {old} in the old, {new} in the new."
    if any(snapshot.is_on_side for log in (comparison.old, comparison.new) for snapshot in log):
        yield "The side modules in which IREE evaluates constants are left out."
    if any(comparison.dispatches):
        yield "Dispatches: {}; now {}.".format(*map(_totals, comparison.dispatches))


def _totals(dispatches: Dispatches | None) -> str:
    if dispatches is None:
        return "none"
    launches = dispatches.launches
    words = f"{len(launches):,} at snapshot {dispatches.snapshot.index}"
    for unit, figures in ("FLOPs", [each.flops for each in launches]), ("bytes", [each.bytes for each in launches]):
        if None not in figures:
            words += f", {sum(filter(None, figures)):,} {unit}"
    return words


def _some(items: Iterable[object]) -> str:
    listed = list(map(str, items))
    rest = len(listed) - _MOST_NAMED
    return ", ".join(listed[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def tables(comparison: Comparison) -> list[Table]:
    header = "Pass", "Runs", "With changes", "Snapshots"
    found = [
        Table("Dropped passes", header, _pass_rows(comparison.dropped)),
        Table("Added passes", header, _pass_rows(comparison.added)),
        Table("Passes with other options", ("Pass", "Old", "New"), _option_rows(comparison)),
        Table("Dispatches that changed", ("Old", "New", "Root op", "Shapes"), _dispatch_rows(comparison)),
    ]
    return [table for table in found if table.rows]


def _pass_rows(snapshots: list[Snapshot]) -> list[Sequence[str]]:
    runs: dict[str, list[Snapshot]] = {}
    for snapshot in snapshots:
        runs.setdefault(snapshot.pass_name, []).append(snapshot)
    edits = {name: sum(each.changed and not each.summary.is_first_sight for each in runs[name]) for name in runs}
    names = sorted(runs, key=lambda name: not edits[name])
    return [[name, str(len(runs[name])), str(edits[name]), _some(each.index for each in runs[name])] for name in names]


def _option_rows(comparison: Comparison) -> list[Sequence[str]]:
    rows: dict[Sequence[str], None] = {}
    for old, new in comparison.reconfigured:
        before, after = (snapshot.header.options.strip("{}").split() for snapshot in (old, new))
        sides = (before, after), (after, before)
        gone, come = (" ".join(word for word in own if word not in other)[:_LONGEST_LINE] for own, other in sides)
        if gone or come:
            rows[new.pass_name, gone, come] = None
    return list(rows)


def _dispatch_rows(comparison: Comparison) -> list[Sequence[str]]:
    old, new = comparison.dispatches
    if old is None or new is None:
        return []
    before, after = old.kinds, new.kinds
    return [[str(before[kind]), str(after[kind]), *kind] for kind in before | after if before[kind] != after[kind]]


def comparison_text(comparison: Comparison) -> str:
    lines = [headline(comparison), tally(comparison), *remarks(comparison)]
    for title, header, rows in tables(comparison):
        shown = [header, *rows[:_MOST_ROWS]]
        widths = [min(max(map(len, column)), 50) for column in zip(*shown)]
        lines += ["", title, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown)]
        lines += [f"  and {len(rows) - _MOST_ROWS:,} more"] if len(rows) > _MOST_ROWS else []
    if comparison.first_difference:
        diff = str(comparison.first_difference[2]).split("\n")
        lines += [
            "",
            *(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in diff[:_MOST_DIFF_LINES]),
        ]
        if len(diff) > _MOST_DIFF_LINES:
            lines.append(f"and {len(diff) - _MOST_DIFF_LINES:,} more lines")
    return "\n".join(lines)


def comparison_panel(comparison: Comparison) -> str:
    body = "".join(style.paragraph(escape(remark)) for remark in remarks(comparison))
    for title, header, rows in tables(comparison):
        table = style.table((list(map(escape, row)) for row in rows), header)
        scrolling = tag("div", table, "max-height:260px;overflow:auto")
        body += style.details(f"{escape(title)} ({len(rows):,})", scrolling, is_open=len(rows) <= _MOST_ROWS // 2)
    tone = style.GOOD if comparison.pairs and not any(comparison.lone_kernels) else style.PLAIN
    if comparison.first_difference:
        diff, tone = comparison.first_difference[2], style.WARN
        body += style.heading("From the old dump to the new") + op_changes(diff)
        body += tag("div", diff_html(diff, Room(most_rows=200)), TALLEST)
    return style.panel(body, headline(comparison), escape(tally(comparison)), tone)
