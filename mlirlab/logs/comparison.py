"""Two logs of one program, from two versions of a compiler or two sets of flags: where do they part?"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from mlirlab.analysis.entry_points import entry_candidates
from mlirlab.analysis.launches import Launch, launches_of
from mlirlab.diagnostics import MLIRError
from mlirlab.logs.diff import Diff
from mlirlab.logs.log import Log
from mlirlab.logs.sequences import aligned
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.stages import Stage

_NUMBER = re.compile(r"(?<=_dispatch_)\d+")

Pair = tuple[Snapshot, Snapshot]


class Dispatches(NamedTuple):
    """Those of one log, as they stand once they have all been formed."""

    snapshot: Snapshot
    launches: list[Launch]

    @property
    def kinds(self) -> Counter[tuple[str, str]]:
        """By root op and shapes, as the numbers in their names shift."""
        return Counter((launch.root_name, launch.shapes) for launch in self.launches)


class Comparison:
    """The passes on the host program are aligned, and so are those on each kernel. Side modules are left out."""

    def __init__(self, old: Log, new: Log) -> None:
        self.old, self.new = old, new
        self.pairs: list[Pair] = []
        self.dropped: list[Snapshot] = []
        self.added: list[Snapshot] = []
        old_lanes, new_lanes = _lanes(old), _lanes(new)
        for name in old_lanes.keys() & new_lanes.keys():
            self._align(old_lanes[name], new_lanes[name])
        self._forgive_function_passes()
        self.lone_kernels = len(old_lanes.keys() - new_lanes.keys()), len(new_lanes.keys() - old_lanes.keys())
        """How many kernels only the old log compiles, and how many only the new one."""
        self.pairs.sort(key=lambda pair: pair[0].index)
        for unpaired in self.dropped, self.added:
            unpaired.sort(key=lambda snapshot: snapshot.index)

    def _align(self, old: list[Snapshot], new: list[Snapshot]) -> None:
        """First by pass and function; then what is left by pass alone, as functions may have been renamed."""
        for is_equal, old_part, new_part in aligned(list(map(_key, old)), list(map(_key, new))):
            olds, news = old[old_part], new[new_part]
            if is_equal:
                self.pairs += zip(olds, news)
                continue
            for is_same_pass, old_rest, new_rest in aligned(list(map(_pass, olds)), list(map(_pass, news))):
                if is_same_pass:
                    self.pairs += zip(olds[old_rest], news[new_rest])
                else:
                    self.dropped += olds[old_rest]
                    self.added += news[new_rest]

    def _forgive_function_passes(self) -> None:
        """A pass that both logs run on functions has not come or gone just because the functions have."""
        shared = {_role(old) for old, _ in self.pairs if _subject(old)}
        old_counts, new_counts = (Counter(map(_key, log)) for log in (self.old, self.new))

        def is_real(snapshot: Snapshot) -> bool:
            old, new = old_counts[_key(snapshot)], new_counts[_key(snapshot)]
            is_among_namesakes = old == new and not _is_named(snapshot)
            return _role(snapshot) not in shared or not (0 in (old, new) or is_among_namesakes)

        self.dropped, self.added = list(filter(is_real, self.dropped)), list(filter(is_real, self.added))

    @cached_property
    def reconfigured(self) -> list[Pair]:
        """The same pass with other options. An older compiler does not print them."""
        if not all(any(snapshot.header.options for snapshot in log) for log in (self.old, self.new)):
            return []
        return [(old, new) for old, new in self.pairs if old.header.options != new.header.options]

    @cached_property
    def first_difference(self) -> tuple[Snapshot, Snapshot, Diff] | None:
        """The first aligned dumps that differ, or else the two last programs if those do."""
        alike = set()  # most dumps repeat an earlier one
        old_dumps, new_dumps = ({(_key(each), each.dump.text) for each in log} for log in (self.old, self.new))
        for old, new in self.pairs:
            is_crossed = (_key(old), old.dump.text) in new_dumps and (_key(new), new.dump.text) in old_dumps
            if is_crossed and _subject(old) and not _is_named(old):
                continue  # threads print namesakes, such as initializers, in any order
            if (old.dump, new.dump) not in alike and old.dump.text != new.dump.text:
                diff = _dump_diff(old, new)
                if diff.sections:
                    return old, new, diff
            alike.add((old.dump, new.dump))
        if not (self.added or self.dropped or any(self.lone_kernels)):
            return None
        old, new = (next(each for each in reversed(log) if not each.is_on_side) for log in (self.old, self.new))
        diff = Diff(old.placement.root, new.placement.root, "the last program of each")
        return (old, new, diff) if diff.sections else None

    @property
    def suspects(self) -> tuple[list[Snapshot], list[Snapshot]]:
        """The dropped and the added passes that changed something before the first difference."""
        if self.first_difference is None:
            return [], []
        old, new, _ = self.first_difference
        return _edits_up_to(old, self.dropped), _edits_up_to(new, self.added)

    @cached_property
    def dispatches(self) -> tuple[Dispatches | None, Dispatches | None]:
        return _dispatches(self.old), _dispatches(self.new)


def _pass(snapshot: Snapshot) -> tuple[str, bool]:
    """Many a class has gained or lost the word Pass between versions."""
    return snapshot.pass_name.removesuffix("Pass").lower(), snapshot.header.before


def _subject(snapshot: Snapshot) -> str:
    """What the pass ran on. Empty for the whole program."""
    placement = snapshot.placement
    return snapshot.header.anchor or (
        placement.new.label if placement.new and placement.new is not placement.root else ""
    )


def _is_named(snapshot: Snapshot) -> bool:
    return _subject(snapshot).startswith("@")


def _role(snapshot: Snapshot) -> tuple[tuple[str, bool], Stage, bool]:
    return _pass(snapshot), snapshot.group.stage, bool(_subject(snapshot))


def _key(snapshot: Snapshot) -> tuple[tuple[str, bool], str]:
    return _pass(snapshot), _subject(snapshot)


def _lanes(log: Log) -> dict[tuple[str, int], list[Snapshot]]:
    """By dispatch. Threads print functions in any order, so between two passes on the whole they are sorted."""
    lanes: dict[str, list[Snapshot]] = {"": []}
    for snapshot in log:
        if not snapshot.is_on_side:
            lanes.setdefault(snapshot.group.kernel or snapshot.group.dispatch, []).append(snapshot)
    found = {("", 0): list(_by_function(lanes.pop("")))}
    namesakes = Counter[str]()
    for name in sorted(lanes, key=lambda name: [int(number) for number in _NUMBER.findall(name)]):
        kind = _NUMBER.sub("", name)  # one dispatch fewer renumbers all that follow
        namesakes[kind] += 1
        found[kind, namesakes[kind]] = lanes[name]
    return found


def _by_function(snapshots: list[Snapshot]) -> Iterator[Snapshot]:
    for _, run in groupby(snapshots, lambda snapshot: bool(_subject(snapshot))):
        yield from sorted(run, key=_subject)


def _dump_diff(old: Snapshot, new: Snapshot) -> Diff:
    """Of the whole programs if one log prints more around the function than the other."""
    title = f"{old.index} {old.pass_name} to {new.index} {new.pass_name}"
    first, second = old.placement, new.placement
    if first.new and second.new and first.new.role == second.new.role:
        return Diff(first.new, second.new, title, second.parents)
    return Diff(first.root, second.root, title)


def _edits_up_to(last: Snapshot, snapshots: list[Snapshot]) -> list[Snapshot]:
    earlier = (snapshot for snapshot in snapshots if snapshot.index <= last.index)
    return [snapshot for snapshot in earlier if snapshot.changed and not snapshot.summary.is_first_sight]


def _dispatches(log: Log) -> Dispatches | None:
    """At the end of the flow stage, or at the start of the stream stage if the log begins there."""
    flow = [snapshot for snapshot in log if snapshot.group.stage is Stage.FLOW]
    stream = [snapshot for snapshot in log if snapshot.group.stage is Stage.STREAM]
    for snapshot in flow[-1:] + stream[:1]:
        with suppress(MLIRError):
            entries = entry_candidates(snapshot.require_ir())
            return Dispatches(snapshot, [launch for entry in entries for launch in launches_of(entry)])
    return None
