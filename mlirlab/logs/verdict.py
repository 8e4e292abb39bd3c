"""What a check found, and the words for it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.logs.diff import Diff
from mlirlab.logs.stages import NEED_NOT_RUN, Stage
from mlirlab.logs.tolerance import Mismatch

if TYPE_CHECKING:
    from mlirlab.logs.culprit.result import Diagnosis
    from mlirlab.logs.log import Log
    from mlirlab.logs.request import Request

SAME, DIFFERENT, NOT_RUNNABLE, INCONCLUSIVE = "same", "different", "not runnable", "inconclusive"
SKIPPED = "skipped"
SOURCE = -1
"""In place of a snapshot's index: what the compiler was given."""
_MOST_NAMED, _MOST_OBSTACLES = 5, 10


class Mark(NamedTuple):
    """The verdict on one snapshot: "same", "different", "inconclusive", "not runnable" or "skipped", and why."""

    status: str
    reason: str = ""
    worst: Mismatch | None = None


STAND_INS_LOST = Mark(NOT_RUNNABLE, "the stand-ins for elided constants cannot be followed into it")
"""Such a snapshot is not compared, but is the reference for those after it."""
DRIFTED = Mark(INCONCLUSIVE, "its answer differs, but on these inputs rounding alone moves it as far")
"""Such a snapshot may be right, so a larger difference after it is the fault of a later pass."""


class Divergence(NamedTuple):
    """The first snapshot that differs, and the call that shows it."""

    snapshot: int
    entry: str
    inputs: Sequence[object]
    is_fault: bool  # rather than a wrong number


@dataclass
class Check:
    log: Log
    request: Request
    marks: tuple[Mark, ...]
    unneeded: dict[int, Stage]  # the snapshots of side modules, and of the stages that need not run
    subject: str  # the function and its inputs, in words
    divergence: Divergence | None
    doubts: list[str]  # why "same" cannot be said
    gaps: list[str]  # what "same" does not cover
    stand_in_seed: int | None  # if constants were elided
    has_source: bool
    reproducer: Path | None = field(default=None, init=False)
    search: Callable[[], Diagnosis] | None = field(default=None, init=False)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        """The first wrong op, if there is a divergence. It takes further runs, so it is sought on first use."""
        return self.search() if self.search else None

    @property
    def verdict(self) -> str:
        if self.divergence:
            return DIFFERENT
        return INCONCLUSIVE if self.doubts else SAME

    @property
    def is_green(self) -> bool:
        """Whether all that was asked for and needs to run was compared, and equal."""
        return self.verdict == SAME and not self.gaps and not self.counts[NOT_RUNNABLE]

    @property
    def counts(self) -> Counter[str]:
        """Of each status, less the snapshots that need not run."""
        return Counter(mark.status for index, mark in enumerate(self.marks) if index not in self.unneeded)

    @property
    def first_divergence(self) -> int | None:
        return self.divergence.snapshot if self.divergence else None

    @property
    def last_same(self) -> int:
        """The last snapshot with the right answer, before the divergence if there is one."""
        marks = enumerate(self.marks[: self.first_divergence])
        blameless = (index for index, mark in marks if mark.status == SAME or mark in (STAND_INS_LOST, DRIFTED))
        return max(blameless, default=SOURCE)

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
        counts, last = self.counts, f"{self.log[self.last_same].cause} (snapshot {self.last_same})"
        if counts[NOT_RUNNABLE]:
            share = f"{counts[SAME]:,} of {counts[SAME] + counts[NOT_RUNNABLE]:,} snapshots checked"
            return f"The same answer as far as {last}; {share}"
        if counts[SKIPPED]:
            return f"No pass that was asked for changed the answer, as far as {last}"
        if self._stages_left_out:
            is_kernel = any(snapshot.group.dispatch for snapshot in self.log[: self.last_same + 1])
            return f"No pass changed the answer, {'through every kernel and ' if is_kernel else ''}as far as {last}"
        return "No pass changed the answer"

    @property
    def tally(self) -> str:
        counts = self.counts
        statuses = SAME, DIFFERENT, INCONCLUSIVE, NOT_RUNNABLE, SKIPPED
        listed = ", ".join(f"{counts[status]} {status}" for status in statuses if counts[status])
        with_stand_ins = "" if self.stand_in_seed is None else ", with stand-ins for elided constants"
        return f"{self.subject}{with_stand_ins}: {listed or 'none ran'}"

    @property
    def _stages_left_out(self) -> list[Stage]:
        return [stage for stage in NEED_NOT_RUN if stage in self.unneeded.values()]

    @property
    def notes(self) -> list[str]:
        """What no check covers, and what this one made up."""
        found, counts = [], Counter(self.unneeded.values())
        if stages := self._stages_left_out:
            names = " and ".join(NEED_NOT_RUN[stage] for stage in stages)
            size = plural(sum(counts[stage] for stage in stages), "snapshot")
            verb = "were" if len(stages) > 1 else "was"
            found.append(f"{names[0].upper()}{names[1:]} need not run, and {verb} not checked ({size}).")
        if counts[Stage.CONSTANTS]:
            size = plural(counts[Stage.CONSTANTS], "dump")
            found.append(f"The side modules in which IREE evaluates constants are not counted ({size}).")
        if self.stand_in_seed is not None:
            found.append(
                f"Elided constants were given random stand-ins (seed {self.stand_in_seed}). Nameless ones of the same "
                "size share theirs, so a pass that mixes those up, or that damages the data, would go unseen."
            )
        return found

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
        if self.last_same == SOURCE and not self.has_source:
            found.append(
                "No snapshot gives the expected results, so the fault may also lie in the compiler's input, or in "
                "those results. Pass the source to tell."
            )
        between = self.log[self.last_same + 1 : self.divergence.snapshot]
        if unseen := [
            f"{snapshot.cause} ({snapshot.index})"
            for snapshot in between
            if snapshot.changed and not snapshot.is_on_side
        ]:
            found.append(f"The snapshots just before it cannot run, so the fault may also lie in {_some(unseen)}.")
        return found

    @property
    def obstacles(self) -> list[tuple[str, str]]:
        """Why snapshots could not run: the indices, and the reason."""
        indices: dict[str, list[int]] = {}
        for index, mark in enumerate(self.marks):
            if mark.status == NOT_RUNNABLE and index not in self.unneeded:
                indices.setdefault(re.sub(r"^line \d+: ", "", mark.reason), []).append(index)
        return [(_some(list(map(str, found))), self.marks[found[0]].reason) for found in indices.values()]

    def __str__(self) -> str:
        lines = [self.headline, self.evidence, self.tally, *self.notes, *self.caveats]
        lines += [f"not runnable ({indices}): {reason}" for indices, reason in self.obstacles[:_MOST_OBSTACLES]]
        if self.reproducer:
            lines.append(f"reproducer: {self.reproducer}")
        return "\n".join(line for line in lines if line)


def _is_number(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.ndim == 0


def _some(items: list[str]) -> str:
    named = ", ".join(items[:_MOST_NAMED])
    return f"{named} and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else named
