"""The misses of a whole tree, in the model of analysis/cache.

A short one is simulated. In a long one, each line misses when it is first touched, and again at each reuse that comes
*late*. Call one node of a loop's body, on one trip, a *step*. Each reuse joins two steps of just one run of one loop.
The late ones between the steps of the whole call are counted exactly. Those of each loop are counted exactly for a
sample of its trips, unless the loop fits in the cache, so that there are none.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import count
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from mlirlab.analysis import cache
from mlirlab.analysis.cache.estimate import obstacle
from mlirlab.analysis.cost.formulas import Known, Number, counters_of, summed, value_of
from mlirlab.analysis.cost.traces import Ends, ends_of, listed, whole_trace
from mlirlab.analysis.cost.tree import BUFFER_BYTES, Loop, Touch
from mlirlab.analysis.tiling import Nest, Tiling

ALWAYS_SIMULATED = 1_000_000  # accesses
_WINDOW = 40_000  # as many trips are judged together as reach this many elements
_FIRST_DRAWS, _MOST_DRAWS = 8, 64  # for each loop
_STANDARD_ERROR = 0.01  # of the total: at this, we stop drawing
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_LINES_PER_BUFFER = BUFFER_BYTES // cache.LINE_BYTES


def missing(trace: np.ndarray, capacity: int) -> np.ndarray:
    """Which touches miss in a cache of that many lines."""
    is_new = np.diff(trace, prepend=-1) != 0
    # Python's own LRU cache is the model. It remembers a ticket for each line, and a miss draws a new one.
    touch = lru_cache(maxsize=capacity)(partial(next, count()))
    tickets = np.fromiter(map(touch, trace[is_new].data), np.int64)
    is_new[is_new] = np.diff(np.maximum.accumulate(tickets), prepend=-1) > 0
    return is_new


class _Steps:
    """Some trips of one run of a loop. `before` holds the last touches of all earlier trips."""

    def __init__(self, parts: Sequence[Ends], before: np.ndarray) -> None:
        steps = np.concatenate([part.trips * len(parts) + node for node, part in enumerate(parts)])
        in_order = np.argsort(steps, kind="stable")
        self.trace = np.concatenate([before, np.concatenate([part.lines for part in parts])[in_order]])
        steps = np.concatenate([np.full(len(before), -1), steps[in_order]])
        by_line = np.argsort(self.trace, kind="stable")
        is_reuse, self._is_carried = np.zeros((2, len(steps)), bool)
        is_reuse[by_line[1:]] = np.diff(self.trace[by_line]) == 0
        self._is_carried[by_line[1:]] = np.diff(steps[by_line]) != 0
        self._is_carried &= is_reuse
        self.line_count = int(np.count_nonzero(~is_reuse))
        per_step = np.bincount(steps[(self._is_carried | ~is_reuse) & (steps >= 0)])
        self.most_lines = [int(per_step[node :: len(parts)].max(initial=0)) for node in range(len(parts))]
        """That one step touches, for each node."""

    def late(self, capacity: int) -> int:
        if self.line_count <= capacity or not self._is_carried.any():
            return 0
        return int(np.count_nonzero(missing(self.trace, capacity) & self._is_carried))


class Simulation:
    """It keeps what is the same for caches of all sizes."""

    def __init__(self, tree: Loop) -> None:
        self._tree = tree
        self.accesses = int(value_of(tree.accesses_per_trip, {}))

    def misses(self, capacity: int) -> cache.Misses:
        if self.accesses <= ALWAYS_SIMULATED:
            return cache.Misses(int(missing(self._trace, capacity).sum()), self.accesses, is_simulated=True)
        counted, is_exact = self._call.line_count + self._call.late(capacity), True
        pending = []
        for node, lines in zip(self._tree.body, self._call.most_lines):
            if isinstance(node, Touch) or lines <= capacity:
                continue
            if node.nest and not obstacle(Tiling.of(node.nest, ())):
                alone = cache.misses(Tiling.of(node.nest, ()), capacity * cache.LINE_BYTES)
                counted, is_exact = counted + max(alone.total - lines, 0), is_exact and alone.is_simulated
            else:
                pending.append([node])
        polls = _polled(pending, capacity, counted)
        return cache.Misses(counted + round(sum(poll.late for poll in polls)), self.accesses, is_exact and not polls)

    @cached_property
    def _trace(self) -> np.ndarray:
        return whole_trace(self._tree)

    @cached_property
    def _call(self) -> _Steps:
        alike: dict[Nest, tuple[Loop, Ends]] = {}  # the layers of a model are the same but for their buffers
        parts = []
        for node in self._tree.body:
            if isinstance(node, Loop) and node.nest:
                if node.nest not in alike:
                    alike[node.nest] = node, ends_of(node, {}, 1)
                parts.append(_moved(*alike[node.nest], node))
            else:
                parts.append(ends_of(node, {}, 1))
        return _Steps(parts, np.empty(0, np.int64))


def _moved(old: Loop, ends: Ends, new: Loop) -> Ends:
    lines, buffers = ends.lines.copy(), ends.lines // _LINES_PER_BUFFER
    for old_start, new_start in zip(old.starts, new.starts):
        lines[buffers == old_start // BUFFER_BYTES] += (new_start - old_start) // cache.LINE_BYTES
    return Ends(lines, ends.trips)


def _polled(pending: list[list[Loop]], capacity: int, counted: int) -> list["_Poll"]:
    """Each of `pending` is a loop that overflows the cache, after the loops around it."""
    polls = []
    while pending:
        polls.append(poll := _Poll(pending.pop(), capacity))
        for _ in range(_FIRST_DRAWS):
            poll.draw()
        pending += [[*poll.loops, node] for node in poll.loops[-1].body if node in poll.overflowing]
    while unfinished := [poll for poll in polls if len(poll.rates) < _MOST_DRAWS]:
        doubt = math.hypot(*(poll.doubt for poll in unfinished))
        if doubt <= _STANDARD_ERROR * (counted + sum(poll.late for poll in polls)):
            break
        max(unfinished, key=lambda poll: poll.doubt).draw()
    return polls


class _Window(NamedTuple):
    late: int
    accesses: int


class _Poll:
    """How many reuses that the last of `loops` carries are late. Trips are drawn in proportion to their accesses."""

    def __init__(self, loops: list[Loop], capacity: int) -> None:
        self.loops, self._capacity = loops, capacity
        self.rates: list[float] = []  # late reuses for each access, in each run that was drawn
        self.overflowing: set[Loop] = set()  # the loops of its body that were seen not to fit
        self._weights = [loops[-1].accesses_per_trip]  # for a trip of each loop, its accesses inside the last
        for loop in reversed(loops):
            self._weights.insert(0, summed(loop.counter, loop.trips, self._weights[0]))
        self._accesses = int(value_of(self._weights.pop(0), {}))
        self._rng = np.random.default_rng(0)
        self._window = lru_cache(maxsize=None)(self._judged)

    @property
    def late(self) -> float:
        return self._accesses * fmean(self.rates)

    @property
    def doubt(self) -> float:
        return self._accesses * stdev(self.rates) / math.sqrt(len(self.rates))

    def draw(self) -> None:
        """The first trips of a run find nothing left by earlier ones, so they are judged apart from the rest."""
        evenly = (len(self.rates) + 0.5) * _GOLDEN_RATIO % 1
        share = (evenly + self._rng.random() / _MOST_DRAWS) % 1
        run: tuple[int, ...] = ()  # the trip of each outer loop
        for _ in self.loops[:-1]:
            trip, share = self._pick(run, 0, share)
            run += (trip,)
        loop, known = self.loops[-1], self._known(run)
        trips, accesses = int(value_of(loop.trips, known)), int(value_of(loop.accesses, known))
        touches, _ = listed(loop.body, known | {loop.counter: np.asarray(trips // 2)})
        length = max(_WINDOW // max(sum(touch.lines.size for touch in touches), 1), 1)
        start = self._window(run, 0, min(length, trips))
        late = float(start.late)
        if start.accesses < accesses:
            first = self._pick(run, length, share)[0] // length * length
            later = self._window(run, first, min(first + length, trips))
            late += later.late / later.accesses * (accesses - start.accesses)
        self.rates.append(late / accesses)

    def _known(self, run: Sequence[int]) -> Known:
        return {loop.counter: np.asarray(trip) for loop, trip in zip(self.loops, run)}

    def _pick(self, run: Sequence[int], first: int, share: float) -> tuple[int, float]:
        """The trip of the next loop in which that share of the accesses is reached, and how far into that trip."""
        loop, weight, known = self.loops[len(run)], self._weights[len(run)], self._known(run)
        trips = int(value_of(loop.trips, known))
        if loop.counter not in counters_of(weight):
            trip, rest = divmod(share * (trips - first), 1)
            return first + int(trip), rest
        each = self._per_trip(weight, loop, known, first, trips)
        so_far = np.cumsum(each)
        trip = int(np.searchsorted(so_far, share * so_far[-1], "right"))
        return first + trip, float((share * so_far[-1] - so_far[trip]) / each[trip] + 1) % 1

    @staticmethod
    def _per_trip(weight: Number, loop: Loop, known: Known, first: int, end: int) -> np.ndarray:
        return np.broadcast_to(value_of(weight, known | {loop.counter: np.arange(first, end)}), end - first)

    def _judged(self, run: tuple[int, ...], first: int, end: int) -> _Window:
        loop, known = self.loops[-1], self._known(run)
        before = ends_of(replace(loop, trips=first), known, 1).lines
        inside = known | {loop.counter: np.arange(first, end)}
        steps = _Steps([ends_of(node, inside, end - first) for node in loop.body], before)
        sizes = zip(loop.body, steps.most_lines)
        self.overflowing.update(node for node, lines in sizes if isinstance(node, Loop) and lines > self._capacity)
        accesses = self._per_trip(loop.accesses_per_trip, loop, known, first, end).sum()
        return _Window(steps.late(self._capacity), int(accesses))
