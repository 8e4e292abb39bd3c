"""A random sample of the reuses of a line, for each level of a tiled nest.

A *reuse* is two uses of one line with no other use of it between them. The level that *carries* it is the outermost
one that steps in between. If `m` iterations of a level use a line, that level carries `m - 1` reuses of it.

So we pick a line and walk inward. At each level we note one of its `m - 1` reuses, to stand for them all, and enter
one of its `m` iterations, to stand for them all. Picking accesses at random would not do: in a well tiled nest, not one
in a thousand misses.
"""

import math
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.cache.footprints import Boxes, Footprints, counting_up
from mlirlab.analysis.cache.memory import LINE_BYTES, Operand
from mlirlab.analysis.tiling import Tiling
from mlirlab.ir.affine import ceil_div

_WALKS = 2048  # for each operand
_USERS_LISTED = 20_000  # we pick fewer lines where each has many users
_FEWEST_LINES, _MOST_LINES = 64, 500_000


class Reuses(NamedTuple):
    """Each array has a column for each reuse."""

    earlier: np.ndarray  # the point of the first use: a row for each loop
    later: np.ndarray
    operand: np.ndarray  # the position of the operand that the line belongs to
    weight: np.ndarray  # how many reuses this one stands for


class Density(NamedTuple):
    """How the nest uses one operand, roughly. Neither figure is too low."""

    users_per_line: int  # points, not counting the loops that do not index the operand
    sparseness: int  # one in this many of its lines is used

    @staticmethod
    def of(tiling: Tiling, operand: Operand) -> "Density":
        extents = np.array(tiling.nest.extents)[:, None]
        (used,) = Footprints(operand, Boxes(np.zeros_like(extents), extents)).fewest_lines().tolist()
        users = math.prod(tiling.nest.extents[loop] for loop in operand.moving_loops)
        return Density(ceil_div(users, used), ceil_div(operand.line_count, used))


class Walks:
    """Many walks from the outside of the nest inward, each following one line of one operand.

    A walk's *users* are the points that use its line, from `_first` up to `_end` in `_users`. They are listed only for
    the loops that index the operand. Every iteration of any other loop uses the line, and `_corner` tracks those.
    """

    def __init__(self, tiling: Tiling, operand: Operand, position: int, rng: np.random.Generator) -> None:
        self._tiling, self._position, self._rng = tiling, position, rng
        lines = _pick_lines(tiling, operand, rng)
        self._users, line_of_user = _users(tiling, operand, lines)
        self._starts_iteration = np.diff(line_of_user, prepend=-1) != 0
        used_count = int(self._starts_iteration.sum())
        self.lines_used = operand.line_count * used_count / len(lines)

        starts = self._iteration_starts()
        followed = np.sort(self._below(np.full(_WALKS, used_count)))
        self._first, self._end = starts[followed], starts[followed + 1]
        self._corner = np.zeros((len(tiling.sizes), _WALKS), np.int64)
        self._weight = np.full(_WALKS, self.lines_used / _WALKS)

    def enter(self, depth: int) -> Reuses:
        """Go one level in, and give the reuses that it carries. Call this for each depth in turn."""
        loop, step = self._tiling.levels[depth]
        box = Boxes.around(self._corner, self._tiling, depth)
        earlier, later = box.stop - 1, box.start.copy()
        if loop in self._users:
            self._starts_iteration |= np.diff(self._users[loop] // step, prepend=-1) != 0
            starts = self._iteration_starts()
            first = np.searchsorted(starts, self._first)
            count = np.searchsorted(starts, self._end) - first
            later_user = starts[first + self._not_the_first(count)]
            earlier_user = later_user - 1
            entered = first + self._below(count)
            self._first, self._end = starts[entered], starts[entered + 1]
        else:
            count = ceil_div(box.stop[loop] - box.start[loop], step)
            later[loop] += step * self._not_the_first(count)
            earlier[loop] = later[loop] - 1
            earlier_user, later_user = self._end - 1, self._first
            self._corner[loop] += step * self._below(count)
        for indexing_loop, values in self._users.items():
            earlier[indexing_loop] = values[earlier_user]
            later[indexing_loop] = values[later_user]
        reuses = Reuses(earlier, later, np.full(_WALKS, self._position), self._weight * (count - 1))
        self._weight = self._weight * count
        return reuses

    def _iteration_starts(self) -> np.ndarray:
        """Where in `_users` a line, or an iteration of a level that was entered, begins; and then the end."""
        return np.append(np.flatnonzero(self._starts_iteration), len(self._starts_iteration))

    def _below(self, limits: np.ndarray) -> np.ndarray:
        """A random number below each limit. Together they are spread evenly, which steadies the estimate."""
        fractions = (self._rng.permutation(len(limits)) + self._rng.random()) / len(limits)
        return (fractions * limits).astype(np.int64)

    def _not_the_first(self, counts: np.ndarray) -> np.ndarray:
        """Of a single iteration this gives that one, whose weight as a reuse is 0."""
        return counts - 1 - self._below(counts - 1)


def _pick_lines(tiling: Tiling, operand: Operand, rng: np.random.Generator) -> np.ndarray:
    """One from each equal part of the operand. The nest may use only some of them."""
    density = Density.of(tiling, operand)
    wanted = min(max(_USERS_LISTED // density.users_per_line, _FEWEST_LINES), _WALKS)
    count = min(wanted * density.sparseness, _MOST_LINES, operand.line_count)
    return ((np.arange(count) + rng.random(count)) * operand.line_count / count).astype(np.int64)


def _users(tiling: Tiling, operand: Operand, lines: np.ndarray) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """The points that use each line in the order of execution, as an array for each loop; and which line each uses.

    From the longest stride to the shortest, we keep the steps from which the remaining loops can still reach the line.
    """
    extents = np.array(tiling.nest.extents)
    spans = operand.strides * (extents - 1)
    lowest_address = operand.address.constant + spans[spans < 0].sum()
    remaining_reach = np.abs(spans).sum()
    to_go = lines * LINE_BYTES - lowest_address  # bytes, to the start of the line
    which = np.arange(len(lines))
    chosen: dict[int, np.ndarray] = {}
    for loop in reversed(operand.moving_loops):
        stride = abs(operand.strides[loop])
        remaining_reach -= abs(spans[loop])
        fewest = np.maximum(ceil_div(to_go - remaining_reach, stride), 0)
        most = np.minimum((to_go + LINE_BYTES - 1) // stride, extents[loop] - 1)
        count = np.maximum(most - fewest + 1, 0)
        steps = np.repeat(fewest, count) + counting_up(count)
        to_go = np.repeat(to_go, count) - steps * stride
        which = np.repeat(which, count)
        chosen = {outer: np.repeat(values, count) for outer, values in chosen.items()}
        chosen[loop] = steps if operand.strides[loop] > 0 else extents[loop] - 1 - steps
    points = [chosen.get(loop, np.array(0)) for loop in range(len(extents))]
    in_order = np.lexsort((np.broadcast_to(tiling.time(points), which.shape), which))
    return {loop: values[in_order] for loop, values in chosen.items()}, which
