"""Tries edits until none makes the case smaller. As in delta debugging, it tries many at once, then ever fewer."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.logs.answers import Answer
from mlirlab.reduction import control, cuts, numbers, shapes
from mlirlab.reduction.case import Case
from mlirlab.reduction.draft import Draft, Edit

Step = Callable[[Case], Iterator[Edit]]
"""Lists the edits of one kind, in the order of the text."""
Test = Callable[[Case, dict[str, Answer]], bool]
"""Whether a case, which gave these answers, is interesting."""
Working = Generator[None, None, bool]
"""Pauses after each candidate, so that the caller can show progress or stop. Returns whether it got anywhere."""

_IN_RUNS: list[Step] = [
    cuts.dropped_symbols,
    cuts.dropped_results,
    control.jumps,
    cuts.cuts_at_the_signature,
    cuts.early_returns,
    cuts.cuts_to_constants,
    cuts.dropped_arguments,
]
_ONE_BY_ONE: list[Step] = [
    control.callees_alone,
    control.inlinings,
    control.unwrappings,
    cuts.bypasses,
    control.clean_ups,
]
_SHRINKING: list[Step] = [shapes.resizings, shapes.croppings, numbers.smaller_counts]
_POLISHING: list[Step] = [cuts.dropped_attributes, numbers.plainer_data]
_MARGIN, _LEAST_BUDGET = 2, 1000  # in blocks entered; a cut can make a loop endless


def _edited(case: Case, edits: Sequence[Edit]) -> Case | None:
    draft = Draft(case)
    try:
        for edit in reversed(edits):  # users before what they use, and later positions before earlier ones
            edit(draft)
        return draft.finished()
    except Exception:  # edits are guesses, and an op's own code need not expect IR that does not verify
        return None


def _budget_after(answers: dict[str, Answer]) -> int:
    return _MARGIN * max((answer.meter.steps for answer in answers.values()), default=0) + _LEAST_BUDGET


class Search:
    """`best` is interesting at every moment, so the search may be left at any."""

    def __init__(self, case: Case, is_interesting: Test) -> None:
        self.best = case
        self.tests = 0
        self._is_interesting = is_interesting
        self._seen = {case.digest}
        self._budget = _budget_after(case.run())

    @property
    def progress(self) -> str:
        return f"Reducing: {plural(self.best.lines, 'line')} after {plural(self.tests, 'test')}"

    def run(self) -> Iterator[None]:
        has_changed = True
        while has_changed:
            yield from self._cut_in_runs()
            has_changed = (yield from self._one_by_one(_ONE_BY_ONE)) or (yield from self._one_by_one(_SHRINKING))
        yield from self._one_by_one(_POLISHING)

    def _cut_in_runs(self) -> Iterator[None]:
        """Every kind of cut has its turn at one length of run before any tries a shorter, as some never succeed."""
        parts = 2
        while True:
            before = self.best
            for step in _IN_RUNS:
                yield from self._sweep(step, parts)
            if self.best is before:
                if parts >= max(len(list(step(self.best))) for step in _IN_RUNS):
                    return
                parts *= 2

    def _one_by_one(self, steps: Sequence[Step]) -> Working:
        before = self.best
        for step in steps:
            yield from self._sweep(step, math.inf)
        return self.best is not before

    def _sweep(self, step: Step, parts: float) -> Iterator[None]:
        edits, start = list(step(self.best)), 0
        length = max(math.ceil(len(edits) / parts), 1)
        while start < len(edits):
            if self._try(edits[start : start + length]):
                edits = list(step(self.best))  # the next ones have moved up
            else:
                start += length
            yield

    def _try(self, edits: Sequence[Edit]) -> bool:
        candidate = _edited(self.best, edits)
        if candidate is None or (digest := candidate.digest) in self._seen:
            return False
        self._seen.add(digest)
        try:
            if not self._is_fit(candidate):
                return False
            answers = candidate.run(self._budget)
        except MLIRError:
            return False
        self.tests += 1
        if not self._is_interesting(candidate, answers):
            return False
        self.best, self._budget = candidate, _budget_after(answers)
        return True

    def _is_fit(self, candidate: Case) -> bool:
        has_lost_every_call = self.best.calls and not candidate.calls
        if has_lost_every_call or not candidate.ops:
            return False
        return candidate.size <= self.best.size and candidate.suspicions <= self.best.suspicions
