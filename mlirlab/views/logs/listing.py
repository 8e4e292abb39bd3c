"""The passes that changed something, as plain text, by stage and by dispatch."""

from collections.abc import Iterator

from mlirlab.diagnostics import plural
from mlirlab.logs.log import Log
from mlirlab.logs.request import Scope
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views.logs.groups import by_group, extent, unfolded
from mlirlab.views.logs.snapshots import alerts, name_of


def listing(log: Log, scope: Scope) -> Iterator[str]:
    """A side module is listed only if the scope asks for a part of the log."""
    snapshots = list(filter(scope.holds, log))
    shown = unfolded(snapshots) if scope == Scope() else snapshots
    groups, counted = by_group(snapshots), set(shown)
    for group, members in groups.items():
        listed = [snapshot for snapshot in members if snapshot in counted]
        if len(groups) > 1:
            advice = "" if listed else f"; --range {members[0].index}:{members[-1].index + 1} lists them"
            yield f"{group.title} ({extent(members)}{advice})"
        yield from (_line(snapshot) for snapshot in listed if snapshot.changed or alerts(snapshot))
    edits = sum(snapshot.changed and not snapshot.summary.is_first_sight for snapshot in shown)
    folded = len(snapshots) - len(shown)
    rest = f", and {plural(folded, 'dump')} of side modules" if folded else ""
    yield f"{plural(len(shown), 'snapshot')}, {edits} with changes{rest}"


def _line(snapshot: Snapshot) -> str:
    summary, notes = snapshot.summary, "".join(f" [{alert}]" for alert in alerts(snapshot))
    counts = f"+{summary.added} -{summary.removed}"
    return f"{snapshot.index:5} {counts:>13}  {name_of(snapshot)}  {', '.join(summary.labels[:3])}{notes}"
