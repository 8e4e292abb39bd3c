"""Finds where a pipeline starts again on another program, as it does under --split-input-file.

Nothing in a log marks the place. All there is to see is that the same passes run once more, from first to last.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mlirlab.logs.headers import Header
from mlirlab.logs.snapshot import Snapshot

_MOST_TRIED = 50


def restarts(snapshots: Sequence[Snapshot]) -> set[int]:
    """The snapshots that may be the first to show a part of a further program."""
    first = _pass_of(snapshots[0].header)
    starts, seen = [], {_function_of(snapshots[0])}
    for previous, snapshot in pairwise(snapshots):
        if _pass_of(snapshot.header) == first:
            # Passes on functions also start again for each function of one program.
            if _function_of(snapshot) in seen or not _function_of(previous):
                starts.append(snapshot.index)
            seen.add(_function_of(snapshot))
    for skipped in range(min(len(starts), _MOST_TRIED)):
        if found := _repeats(snapshots, starts[skipped:]):
            runs = (snapshots[start:end] for start, end in pairwise([*found, len(snapshots)]))
            return {index for run in runs for index in _openings(run, first)}
    return set()


def _openings(run: Sequence[Snapshot], first: Header) -> list[int]:
    """Where the pipeline's first pass meets each function."""
    found: dict[str, int] = {}
    for snapshot in run:
        if _pass_of(snapshot.header) == first:
            found.setdefault(_function_of(snapshot), snapshot.index)
    return list(found.values())


def _function_of(snapshot: Snapshot) -> str:
    """Empty for a pass on a module."""
    op = snapshot.dump.contents.op
    return snapshot.header.anchor or (op.label if op and op.role != "module" else "")


def _repeats(snapshots: Sequence[Snapshot], starts: list[int]) -> list[int]:
    """Those of `starts` that cut the rest of the log into runs like the one before the first, or none."""
    pipeline, found = _pipeline(snapshots[: starts[0]]), [starts[0]]
    for end in [*starts[1:], len(snapshots)]:
        passes = _pipeline(snapshots[found[-1] : end])
        if passes == pipeline:
            found.append(end)
        elif not passes <= pipeline:
            return []
    return found[:-1] if found[-1] == len(snapshots) else []


def _pipeline(snapshots: Sequence[Snapshot]) -> Counter[Header]:
    """How often each pass ran on one op. Programs differ in how many functions they have."""
    runs = Counter[tuple[Header, str]]()
    for snapshot in snapshots:
        runs[_pass_of(snapshot.header), _function_of(snapshot)] += 1
    pipeline = Counter[Header]()
    for (header, _), count in runs.items():
        pipeline[header] = max(pipeline[header], count)
    return pipeline


def _pass_of(header: Header) -> Header:
    return header._replace(anchor="", failed=False)
