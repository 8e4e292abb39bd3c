"""The misses of a whole tree, in the model of analysis/cache.

A short one is simulated. In a long one, each line misses when it is first touched, and again at each reuse that comes
*late*. Call one node of a loop's body, on one trip, a *step*. Each reuse joins two steps of just one run of one loop.
The late ones between the steps of the whole call are all counted, or in a large model those of a sample of the lines.
Those of each loop are counted for a sample of its trips, unless the loop fits in the cache, so that there are none.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.analysis import cache
from mlirlab.analysis.cache.estimate import obstacle
from mlirlab.analysis.cost.formulas import scrambled, value_of
from mlirlab.analysis.cost.sampling import late_inside
from mlirlab.analysis.cost.steps import Steps, missing
from mlirlab.analysis.cost.traces import Ends, ends_of, whole_trace
from mlirlab.analysis.cost.tree import BUFFER_BYTES, Loop, Touch
from mlirlab.analysis.tiling import Nest, Tiling
from mlirlab.ir.affine import ceil_div

ALWAYS_SIMULATED = 1_000_000  # accesses
LONGEST_TRACE = 1_500_000  # first and last touches, in all the steps of the call
_LINES_PER_BUFFER = BUFFER_BYTES // cache.LINE_BYTES


class _Call(NamedTuple):
    steps: Steps
    thinning: int  # only one line in so many is followed, through a cache that is smaller by as much
    line_counts: list[int]  # of each step


class Simulation:
    """It keeps what is the same for caches of all sizes."""

    def __init__(self, tree: Loop) -> None:
        self._tree = tree
        self.accesses = int(value_of(tree.accesses_per_trip, {}))

    def misses(self, capacity: int) -> cache.Misses:
        if self.accesses <= ALWAYS_SIMULATED:
            return cache.Misses(int(missing(self._trace, capacity).sum()), self.accesses, is_simulated=True)
        steps, thinning, line_counts = self._call
        counted = thinning * (steps.line_count + steps.late(max(round(capacity / thinning), 1)))
        is_exact, sampled = thinning == 1, []
        for node, lines in zip(self._tree.body, line_counts):
            if isinstance(node, Touch) or lines <= capacity or 0 < node.streams < capacity:
                continue
            if node.nest and not obstacle(Tiling.of(node.nest, ())):
                alone = cache.misses(Tiling.of(node.nest, ()), capacity * cache.LINE_BYTES)
                counted, is_exact = counted + max(alone.total - lines, 0), is_exact and alone.is_simulated
            else:
                sampled.append(node)
        return cache.Misses(counted + late_inside(sampled, capacity, counted), self.accesses, is_exact and not sampled)

    @cached_property
    def _trace(self) -> np.ndarray:
        return whole_trace(self._tree)

    @cached_property
    def _call(self) -> _Call:
        firsts: dict[Nest, Loop | Touch] = {}  # the layers of a model are the same but for their buffers
        twins = [
            firsts.setdefault(node.nest, node) if isinstance(node, Loop) and node.nest else node
            for node in self._tree.body
        ]
        ends = {twin: ends_of(twin, {}, 1).lines for twin in dict.fromkeys(twins)}
        line_counts = {twin: int(np.count_nonzero(np.diff(np.sort(lines), prepend=-1))) for twin, lines in ends.items()}
        thinning = max(ceil_div(sum(len(ends[twin]) for twin in twins), LONGEST_TRACE), 1)
        parts = []
        for node, twin in zip(self._tree.body, twins):
            lines = _moved(ends[twin], twin, node) if isinstance(node, Loop) and isinstance(twin, Loop) else ends[twin]
            lines = lines[scrambled(lines) % thinning == 0]
            parts.append(Ends(lines, np.zeros_like(lines)))
        return _Call(Steps(parts, np.empty(0, np.int64)), thinning, [line_counts[twin] for twin in twins])


def _moved(lines: np.ndarray, old: Loop, new: Loop) -> np.ndarray:
    moved, buffers = lines.copy(), lines // _LINES_PER_BUFFER
    for old_start, new_start in zip(old.starts, new.starts):
        moved[buffers == old_start // BUFFER_BYTES] += (new_start - old_start) // cache.LINE_BYTES
    return moved
