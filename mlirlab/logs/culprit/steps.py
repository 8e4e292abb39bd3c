"""Matches the steps of two runs by what they made, be it a tensor or the contents of a buffer."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mlirlab.logs.culprit.trace import Output, Step, Trace
from mlirlab.logs.tolerance import differing

_GLANCE = 16  # elements, which are enough to tell most arrays apart


def are_alike(old: np.ndarray, new: np.ndarray) -> bool:
    """In row-major order, as reshaping and flattening change nothing."""
    if old.size != new.size:
        return False
    stride = max(1, old.size // _GLANCE)
    if differing(old.flat[::stride], new.flat[::stride]).sum() > _GLANCE // 4:
        return False
    return not differing(old.ravel(), new.ravel()).any()


class StepMatch:
    def __init__(self, before: Trace, after: Trace) -> None:
        self._before = before
        self._by_size: defaultdict[int, list[Output]] = defaultdict(list)
        for place, array in _outputs(before):
            self._by_size[array.size].append(place)
        self.recovered: set[Output] = set()  # the old outputs that the new run made too
        self.strangers: list[Output] = []  # the new outputs that the old run never made
        for place, array in _outputs(after):
            twins = [old for old in self._by_size[array.size] if are_alike(self.old_output(old), array)]
            self.recovered.update(twins)
            if not twins and array.any():  # zeros are what every sum starts from, whatever its shape
                self.strangers.append(place)

    def old_output(self, place: Output) -> np.ndarray:
        step, position = place
        return self._before.steps[step].outputs[position]

    def likeliest_origins(self, found: np.ndarray) -> list[Output]:
        """The old outputs of that size that the new run never made: first those with most in common, then the first."""

        def distance(place: Output) -> float:
            old = self.old_output(place).ravel()
            in_place = differing(old, found.ravel()).mean()
            in_any_order = differing(np.sort(old), np.sort(found.ravel())).mean()
            return round(float(min(in_place, in_any_order)), 1)

        return sorted((place for place in self._by_size[found.size] if place not in self.recovered), key=distance)

    def first_lost(self) -> Step | None:
        """The first old step whose output the new run never made."""
        lost = (number for (number, position), _ in _outputs(self._before) if (number, position) not in self.recovered)
        return next((self._before.steps[number] for number in lost), None)

    def unmatched_feeders(self, step: Step) -> list[Step]:
        strange = {number for number, _ in self.strangers}
        return [feeder for feeder in dict.fromkeys(step.feeders) if feeder.number in strange]


def _outputs(trace: Trace) -> Iterator[tuple[Output, np.ndarray]]:
    for step in trace.steps:
        for position, array in enumerate(step.outputs):
            if array.dtype != object:
                yield (step.number, position), array
