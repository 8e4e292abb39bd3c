"""What a check found, and the words for it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.logs.diff import Diff
from mlirlab.logs.tolerance import Mismatch

if TYPE_CHECKING:
    from mlirlab.logs.log import Log

SAME, DIFFERENT, NOT_RUNNABLE, INCONCLUSIVE = "same", "different", "not runnable", "inconclusive"
_MOST_NAMED, _MOST_OBSTACLES = 5, 10


class Mark(NamedTuple):
    """The verdict on one snapshot: "same", "different" or "not runnable", and why."""

    status: str
    reason: str = ""
    worst: Mismatch | None = None


class Divergence(NamedTuple):
    """The first snapshot that differs, and the call that shows it."""

    snapshot: int
    entry: str
    inputs: Sequence[object]
    is_fault: bool  # rather than a wrong number


@dataclass
class Check:
    log: Log
    marks: tuple[Mark, ...]
    subject: str  # the function and its inputs, in words
    divergence: Divergence | None
    doubts: list[str]  # why "same" cannot be said
    gaps: list[str]  # what "same" does not cover
    reproducer: Path | None = field(default=None, init=False)

    @property
    def verdict(self) -> str:
        if self.divergence:
            return DIFFERENT
        return INCONCLUSIVE if self.doubts else SAME

    @property
    def is_green(self) -> bool:
        """Whether all was compared, and equal."""
        return self.verdict == SAME and not self.gaps and all(mark.status == SAME for mark in self.marks)

    @property
    def first_divergence(self) -> int | None:
        return self.divergence.snapshot if self.divergence else None

    @property
    def last_same(self) -> int:
        """The last snapshot with the right answer, before the divergence if there is one."""
        return max(index for index, mark in enumerate(self.marks[: self.first_divergence]) if mark.status == SAME)

    @property
    def pass_name(self) -> str | None:
        return self.log[self.divergence.snapshot].cause if self.divergence else None

    @property
    def worst(self) -> Mismatch | None:
        return self.marks[self.divergence.snapshot].worst if self.divergence else None

    @property
    def evidence(self) -> str:
        """The worst element at the divergence, or the fault that ended its run."""
        return self.marks[self.divergence.snapshot].reason if self.divergence else ""

    @property
    def diff(self) -> Diff | None:
        return self.log.diff(self.divergence.snapshot) if self.divergence else None

    @property
    def headline(self) -> str:
        if self.divergence:
            deed = "broke the program" if self.divergence.is_fault else "changed the answer"
            return f"{self.pass_name} {deed} (snapshot {self.divergence.snapshot})"
        if self.doubts:
            return f"Inconclusive: {self.doubts[0]}"
        checked = sum(mark.status == SAME for mark in self.marks)
        if checked == len(self.marks):
            return "No pass changed the answer"
        share = f"{checked:,} of {len(self.marks):,} snapshots checked"
        return f"The same answer as far as {self.log[self.last_same].cause} (snapshot {self.last_same}); {share}"

    @property
    def tally(self) -> str:
        counts = Counter(mark.status for mark in self.marks)
        listed = (f"{counts[status]} {status}" for status in (SAME, DIFFERENT, NOT_RUNNABLE) if counts[status])
        return f"{self.subject}: {', '.join(listed)}"

    @property
    def caveats(self) -> list[str]:
        if self.divergence is None:
            others = self.doubts[1:]
            found = [f"Also, {doubt}." for doubt in others[:_MOST_NAMED]]
            if len(others) > _MOST_NAMED:
                found.append(f"There are {plural(len(others) - _MOST_NAMED, 'more doubt')} like these.")
            return found + self.gaps
        found = []
        inputs = enumerate(self.divergence.inputs)
        if numbers := [f"argument {k} is {value!s}" for k, value in inputs if _is_number(value)]:
            found.append(f"In that call, {_some(numbers)}.")
        between = self.log[self.last_same + 1 : self.divergence.snapshot]
        if unseen := [f"{snapshot.cause} ({snapshot.index})" for snapshot in between if snapshot.changed]:
            found.append(f"The snapshots just before it cannot run, so the fault may also lie in {_some(unseen)}.")
        return found

    @property
    def obstacles(self) -> list[tuple[str, str]]:
        """Why snapshots could not run: the indices, and the reason."""
        indices: dict[str, list[int]] = {}
        for index, mark in enumerate(self.marks):
            if mark.status == NOT_RUNNABLE:
                indices.setdefault(re.sub(r"^line \d+: ", "", mark.reason), []).append(index)
        return [(_some(list(map(str, found))), self.marks[found[0]].reason) for found in indices.values()]

    def __str__(self) -> str:
        lines = [self.headline, self.evidence, self.tally, *self.caveats]
        lines += [f"not runnable ({indices}): {reason}" for indices, reason in self.obstacles[:_MOST_OBSTACLES]]
        if self.reproducer:
            lines.append(f"reproducer: {self.reproducer}")
        return "\n".join(line for line in lines if line)


def _is_number(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.ndim == 0


def _some(items: list[str]) -> str:
    named = ", ".join(items[:_MOST_NAMED])
    return f"{named} and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else named
