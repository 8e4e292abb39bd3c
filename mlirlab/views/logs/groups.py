"""How every list of passes is divided: by stage and by dispatch, with side modules folded away."""

from collections.abc import Iterable, Sequence

from mlirlab.diagnostics import plural
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.stages import Group


def by_group(snapshots: Iterable[Snapshot]) -> dict[Group, list[Snapshot]]:
    """In the order in which the groups begin."""
    groups: dict[Group, list[Snapshot]] = {}
    for snapshot in snapshots:
        groups.setdefault(snapshot.group, []).append(snapshot)
    return groups


def is_folded(snapshot: Snapshot) -> bool:
    """A side module's dump is neither compared nor counted, unless the compiler failed or stopped there."""
    return snapshot.is_on_side and not (snapshot.header.failed or snapshot is snapshot.log[-1])


def unfolded(snapshots: Iterable[Snapshot]) -> list[Snapshot]:
    return [snapshot for snapshot in snapshots if not is_folded(snapshot)]


def extent(members: Sequence[Snapshot]) -> str:
    first, last = members[0].index, members[-1].index
    return f"{plural(len(members), 'dump')}, {first}-{last}" if last > first else f"1 dump, {first}"
