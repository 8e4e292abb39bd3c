"""The cache model on a trace, and on the ends of some steps; see misses.py."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import count

import numpy as np

from mlirlab.analysis.cost.traces import Ends


def missing(trace: np.ndarray, capacity: int) -> np.ndarray:
    """Which touches miss in a cache of that many lines."""
    is_new = np.diff(trace, prepend=-1) != 0
    # Python's own LRU cache is the model. It remembers a ticket for each line, and a miss draws a new one.
    touch = lru_cache(maxsize=capacity)(partial(next, count()))
    tickets = np.fromiter(map(touch, trace[is_new].data), np.int64)
    is_new[is_new] = np.diff(np.maximum.accumulate(tickets), prepend=-1) > 0
    return is_new


class Steps:
    """Some trips of one run of a loop, with a part for each node of its body. `before` stands for all earlier trips."""

    def __init__(self, parts: Sequence[Ends], before: np.ndarray) -> None:
        steps = np.concatenate([part.trips * len(parts) + node for node, part in enumerate(parts)])
        in_order = np.argsort(steps, kind="stable")
        self._trace = np.concatenate([before, np.concatenate([part.lines for part in parts])[in_order]])
        steps = np.concatenate([np.zeros_like(before), steps[in_order] + 1])

        by_line = np.argsort(self._trace, kind="stable")
        is_reuse, is_in_same_step = np.diff(self._trace[by_line]) == 0, np.diff(steps[by_line]) == 0
        is_first, is_last = np.ones((2, len(steps)), bool)  # of its line, in its step
        is_first[by_line[1:]] = is_last[by_line[:-1]] = ~(is_reuse & is_in_same_step)
        self._is_carried = np.zeros(len(steps), bool)
        self._is_carried[by_line[1:]] = is_reuse & ~is_in_same_step
        self.line_count = len(steps) - int(np.count_nonzero(is_reuse))

        lines = np.bincount(steps[is_first], minlength=1)
        lines_so_far = np.cumsum(lines)
        self._lines_before = np.cumsum(is_first) - is_first - (lines_so_far - lines)[steps]  # within its step
        self._lines_after = lines_so_far[steps] - np.cumsum(is_last)
        self.most_lines = [int(lines[1 + node :: len(parts)].max(initial=0)) for node in range(len(parts))]
        """That one step touches, for each node."""

    def late(self, capacity: int) -> int:
        """The reuses from one step to another that miss. The middle of a long step need not be simulated."""
        if self.line_count <= capacity or not self._is_carried.any():
            return 0
        misses = self._lines_before >= capacity
        matters = ~misses | (self._lines_after < capacity)
        misses[matters] |= missing(self._trace[matters], capacity)
        return int(np.count_nonzero(misses & self._is_carried))
