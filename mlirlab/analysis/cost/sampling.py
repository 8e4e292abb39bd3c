"""How many of the reuses inside long loops come late, judged from a sample of their trips; see misses.py.

Runs of a loop that make as many accesses, such as those on full tiles, tend to miss alike. So each such *kind* is
polled apart, and more runs are drawn from whichever is most in doubt.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.cost.formulas import Known, counters_of, summed, value_of
from mlirlab.analysis.cost.steps import Steps
from mlirlab.analysis.cost.traces import ends_of, listed
from mlirlab.analysis.cost.tree import Loop

_WINDOW = 20_000  # as many trips are judged together as reach this many elements
_PICKS, _MOST_KINDS = 512, 8  # for each loop
_FIRST_DRAWS, _MOST_DRAWS = 6, 64  # for a kind that has all of a loop's accesses
_STANDARD_ERROR = 0.01  # of the total: at this, we stop drawing
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples' fractions spread evenly, however many of them are taken

Run = tuple[int, ...]
"""One run of a loop, named by the trip of each loop around it."""


def late_inside(loops: Sequence[Loop], capacity: int, counted: int) -> int:
    """In these outermost loops and those within them. `counted` are the other misses. It always answers the same."""
    polls: list[_Poll] = []
    pending = [_Judge([loop], capacity) for loop in loops]
    while pending:
        judge = pending.pop()
        polls += [_Poll(judge, runs) for runs in judge.kinds_of_run()]
        pending += [
            _Judge([*judge.loops, node], capacity) for node in judge.loops[-1].body if node in judge.overflowing
        ]
    while unfinished := [poll for poll in polls if len(poll.rates) < _MOST_DRAWS]:
        doubt = math.hypot(*(poll.doubt for poll in unfinished))
        if doubt <= _STANDARD_ERROR * (counted + sum(poll.late for poll in polls)):
            break
        max(unfinished, key=lambda poll: poll.doubt).draw()
    return round(sum(poll.late for poll in polls))


class _Poll:
    def __init__(self, judge: "_Judge", runs: Sequence[Run]) -> None:
        self._judge, self._runs = judge, runs
        self._accesses = judge.accesses * len(runs) / _PICKS
        self.rates: list[float] = []  # late reuses for each access, in each run that was drawn
        for _ in range(max(2, round(_FIRST_DRAWS * len(runs) / _PICKS))):
            self.draw()

    @property
    def late(self) -> float:
        return self._accesses * fmean(self.rates)

    @property
    def doubt(self) -> float:
        return self._accesses * stdev(self.rates) / math.sqrt(len(self.rates))

    def draw(self) -> None:
        run, share = divmod((len(self.rates) + 0.5) * _GOLDEN_RATIO % 1 * len(self._runs), 1)
        self.rates.append(self._judge.rate(self._runs[int(run)], share))


class _Window(NamedTuple):
    late: int
    accesses: int


class _Judge:
    """Of the reuses that the last of `loops` carries. The others are those around it."""

    def __init__(self, loops: Sequence[Loop], capacity: int) -> None:
        self.loops, self._capacity = loops, capacity
        self.overflowing: set[Loop] = set()  # the loops of its body that were seen not to fit
        self._weights = [loops[-1].accesses_per_trip]  # for a trip of each loop, its accesses inside the last
        for loop in reversed(loops):
            self._weights.insert(0, summed(loop.counter, loop.trips, self._weights[0]))
        self.accesses = int(value_of(self._weights.pop(0), {}))
        self._window, self._shares = cache(self._judged), cache(self._accesses_so_far)

    def kinds_of_run(self) -> list[list[Run]]:
        """Runs that were picked in proportion to their accesses, in groups that are about as long."""
        if len(self.loops) == 1:
            return [[()] * _PICKS]
        kinds: dict[int, list[Run]] = {}
        for share in (np.arange(_PICKS) + np.random.default_rng(0).random(_PICKS)) / _PICKS:
            run: Run = ()
            for _ in self.loops[:-1]:
                trip, share = self._pick(run, share)
                run += (trip,)
            kinds.setdefault(self._accesses_before(run, math.inf), []).append(run)
        if len(kinds) <= _MOST_KINDS:
            return list(kinds.values())
        by_length, size = [run for length in sorted(kinds) for run in kinds[length]], _PICKS // _MOST_KINDS
        return [by_length[start : start + size] for start in range(0, _PICKS, size)]

    def rate(self, run: Run, share: float) -> float:
        """Its late reuses for each access.

        The first trips find nothing left by earlier ones, and the last may be short. So both are judged, and for all
        that lie between, the ones at this share of the way.
        """
        loop, known = self.loops[-1], self._known(run)
        trips, accesses = int(value_of(loop.trips, known)), self._accesses_before(run, math.inf)
        touches, _ = listed(loop.body, known | {loop.counter: np.asarray(trips // 2)})
        length = min(max(_WINDOW // max(sum(touch.lines.size for touch in touches), 1), 1), trips)
        is_even = loop.counter not in counters_of(loop.accesses_per_trip)
        end = trips if is_even else max(trips - length, length)
        ends = [self._window(run, first, stop) for first, stop in ((0, length), (end, trips)) if first < stop]
        late = float(sum(window.late for window in ends))
        if between := accesses - sum(window.accesses for window in ends):
            trip, _ = self._pick(run, (ends[0].accesses + share * between) / accesses)
            first = min(max(trip, length), end - 1) // length * length
            middle = self._window(run, first, min(first + length, end))
            late += middle.late / max(middle.accesses, 1) * between
        return late / accesses

    def _judged(self, run: Run, first: int, end: int) -> _Window:
        loop, known = self.loops[-1], self._known(run)
        before = ends_of(replace(loop, trips=first), known, 1).lines
        inside = known | {loop.counter: np.arange(first, end)}
        steps = Steps([ends_of(node, inside, end - first) for node in loop.body], before)
        sizes = zip(loop.body, steps.most_lines)
        self.overflowing.update(node for node, lines in sizes if isinstance(node, Loop) and lines > self._capacity)
        return _Window(steps.late(self._capacity), self._accesses_before(run, end) - self._accesses_before(run, first))

    def _known(self, run: Run) -> Known:
        return {loop.counter: np.asarray(trip) for loop, trip in zip(self.loops, run)}

    # The accesses of the next loop after those that `run` fixes.

    def _accesses_before(self, run: Run, trip: float) -> int:
        return round(np.interp(trip, *self._progress(run)))

    def _pick(self, run: Run, share: float) -> tuple[int, float]:
        """The trip in which that share of them is reached, and how far into that trip."""
        trips, so_far = self._progress(run)
        trip, rest = divmod(float(np.interp(share * so_far[-1], so_far, trips)), 1)
        return int(trip), rest

    def _progress(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """Numbers of trips, and the accesses that they make. Between two, it rises evenly."""
        matter = counters_of(self._weights[len(run)]) | counters_of(self.loops[len(run)].trips)
        return self._shares(tuple(trip if loop.counter in matter else 0 for loop, trip in zip(self.loops, run)))

    def _accesses_so_far(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        loop, known = self.loops[len(run)], self._known(run)
        weight = self._weights[len(run)]
        trips = int(value_of(loop.trips, known))
        if loop.counter not in counters_of(weight):
            return np.array([0.0, trips]), np.array([0.0, trips * int(value_of(weight, known))])
        each = value_of(weight, known | {loop.counter: np.arange(trips)})
        return np.arange(trips + 1.0), np.cumsum(np.append(0.0, each))
