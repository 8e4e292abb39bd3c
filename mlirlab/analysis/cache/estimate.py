"""The misses of a nest that is too long to simulate.

Each line misses when it is first used, and again at each reuse that comes too late. For each level of the nest we draw
reuses at random, and work out exactly whether each one misses. Most levels turn out all hits or all misses. One whose
iterations only just fit in the cache has both, and more reuses are drawn from it until the total is steady.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from mlirlab.analysis.cache.distances import Distances
from mlirlab.analysis.cache.footprints import Boxes, Footprints
from mlirlab.analysis.cache.memory import Operand, operands_of
from mlirlab.analysis.cache.reuses import Density, Reuses, Walks
from mlirlab.analysis.tiling import Tiling

_STANDARD_ERROR = 0.02  # of the total: at this, we stop drawing
_BATCH, _SMALLEST_BATCH = 512, 8  # reuses
_MOST_SURVEYS, _EXTRA_BATCHES = 16, 5  # a survey may take this many batches more than one for each level
_RUNS_PER_BATCH = 150_000  # a batch is cut short where counting its lines would take longer than this
_CLOSE_CALL = 0.9  # of the cache: a reuse this far apart may miss where its lines are aligned less luckily
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples' fractions spread evenly, however many of them are taken
_MOST_POINTS, _MOST_LINES = 2**55, 2**46  # or NumPy's integers would overflow
_MOST_USERS, _MOST_SPARSE = 100_000, 2_000  # see Density


def obstacle(tiling: Tiling) -> str | None:
    """Why this nest cannot be estimated, if it cannot."""
    for access in tiling.nest.accesses:
        for index in access.map.results:
            if not index.is_linear:
                return f"the index {index} is not linear"
    operands = operands_of(tiling.nest)
    if tiling.nest.points > _MOST_POINTS or any(operand.line_count > _MOST_LINES for operand in operands):
        return "the nest is too large"
    for access, operand in zip(tiling.nest.accesses, operands):
        density = Density.of(tiling, operand)
        if density.users_per_line > _MOST_USERS:
            return f"the window that slides over {access.name} is too long"
        if density.sparseness > _MOST_SPARSE:
            return f"too little of {access.name} is touched to sample it"
    return None


def estimate(tiling: Tiling, lines: int) -> int:
    """The misses of a cache that holds this many lines. The same question always gets the same answer."""
    rng = np.random.default_rng(0)
    totals, doubts = [], []
    for _ in range(_MOST_SURVEYS):
        total, doubt = _survey(tiling, lines, rng)
        totals.append(total)
        doubts.append(doubt)
        if math.hypot(*doubts) <= _STANDARD_ERROR * sum(totals):
            break
    return round(fmean(totals))


def _survey(tiling: Tiling, lines: int, rng: np.random.Generator) -> tuple[float, float]:
    """The misses and their standard error, from one sample of reuses."""
    operands = operands_of(tiling.nest)
    walks = [Walks(tiling, operand, position, rng) for position, operand in enumerate(operands)]
    first_uses = sum(walk.lines_used for walk in walks)
    polls = []
    for depth in range(len(tiling.levels)):
        if _always_fits(tiling, operands, depth, lines):
            break
        for drawn in zip(*(walk.enter(depth) for walk in walks)):
            if any(of_operand.weight.any() for of_operand in drawn):
                reuses = Reuses(*(np.hstack(arrays) for arrays in zip(*drawn)))
                polls.append(_Poll(tiling, operands, depth, reuses, lines))

    def total() -> float:
        return first_uses + sum(poll.misses for poll in polls)

    def doubt() -> float:
        return math.hypot(*(poll.doubt for poll in polls))

    for _ in range(len(polls) + _EXTRA_BATCHES):
        if doubt() <= _STANDARD_ERROR * total():
            break
        most_doubtful = max(polls, key=lambda poll: poll.doubt)
        if most_doubtful.is_exhausted:
            break
        most_doubtful.draw()
    return total(), doubt()


def _always_fits(tiling: Tiling, operands: Sequence[Operand], depth: int, lines: int) -> bool:
    """Whether whole runs of this level fit in the cache, so that nothing carried here or further in can miss."""
    full_size = Boxes.around(np.zeros((len(tiling.sizes), 1), np.int64), tiling, depth)
    return sum(int(Footprints(operand, full_size).most_lines_anywhere()[0]) for operand in operands) <= lines


class _Poll:
    """What share of the reuses that one level carries are misses."""

    def __init__(self, tiling: Tiling, operands: Sequence[Operand], depth: int, reuses: Reuses, lines: int) -> None:
        self._tiling, self._operands, self._depth, self._reuses, self._lines = tiling, operands, depth, reuses, lines
        self._weight_so_far = np.cumsum(reuses.weight)
        self._population = float(self._weight_so_far[-1])
        self._sample_size = self._population**2 / float(reuses.weight @ reuses.weight)  # less, where weights differ
        self._asked = self._missed = self._longest_distance = 0

    @property
    def misses(self) -> float:
        """A level that is too small to be worth a draw is one of the outermost, whose reuses tend to miss."""
        return self._population * self._missed / self._asked if self._asked else self._population

    @property
    def doubt(self) -> float:
        """The standard error of `misses`. A whole batch of hits settles it, unless one of them was a close call."""
        if not self._asked:
            return self._population
        if self._asked >= _BATCH and self._longest_distance < _CLOSE_CALL * (self._lines - 1):
            return 0
        share = (self._missed + 0.5) / (self._asked + 1)
        return self._population * math.sqrt(share * (1 - share) / min(self._asked, self._sample_size))

    @property
    def is_exhausted(self) -> bool:
        """Whether more batches would only repeat reuses that were judged already."""
        return self._asked >= self._sample_size

    def draw(self) -> None:
        """Judge another batch of reuses, each picked in proportion to its weight."""
        fractions = (self._asked + np.arange(1, _BATCH + 1)) * _GOLDEN_RATIO % 1
        picked = np.searchsorted(self._weight_so_far, fractions * self._population)
        batch = Reuses(*(array.take(picked, axis=-1) for array in self._reuses))
        distances = Distances(self._tiling, self._operands, self._depth, batch)

        is_open = (distances.at_least < self._lines) & (distances.at_most >= self._lines)
        cost_so_far = np.cumsum(np.where(is_open, distances.cost, 0))
        size = max(int(np.searchsorted(cost_so_far, _RUNS_PER_BATCH)), _SMALLEST_BATCH)
        is_open[size:] = False
        found = distances.at_most.copy()  # where the two bounds agree about a miss, either will do
        found[is_open] = distances.exact(is_open)
        self._asked += size
        self._missed += int((found[:size] >= self._lines).sum())
        self._longest_distance = max(self._longest_distance, int(found[:size].max()))
