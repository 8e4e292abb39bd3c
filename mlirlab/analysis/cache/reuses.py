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

    def enter(self, depth: int) -> tuple[Reuses, Reuses]:
        """Go one level in. Call this for each depth in turn.

        It gives the level's reuses in the very next iteration, and those that skip some. The latter, as of a line that
        ends one row and begins another, are rare but apt to miss, so they are drawn by themselves.
        """
        loop, step = self._tiling.levels[depth]
        box = Boxes.around(self._corner, self._tiling, depth)
        if loop in self._users:
            advance = np.diff(self._users[loop] // step, prepend=0)
            reuses = self._reuses_at(advance == 1, box), self._reuses_at(advance > 1, box)
            self._starts_iteration |= advance != 0
            starts = self._iteration_starts()
            first = np.searchsorted(starts, self._first)
            count = np.searchsorted(starts, self._end) - first
            entered = first + self._below(count)
            self._first, self._end = starts[entered], starts[entered + 1]
        else:
            count = ceil_div(box.stop[loop] - box.start[loop], step)
            in_turn = self._reuses(box, self._end - 1, self._first, count - 1)
            in_turn.later[loop] += step * (1 + self._below(count - 1))
            in_turn.earlier[loop] = in_turn.later[loop] - 1
            reuses = in_turn, in_turn._replace(weight=np.zeros(_WALKS))
            self._corner[loop] += step * self._below(count)
        self._weight = self._weight * count
        return reuses

    def _reuses_at(self, is_candidate: np.ndarray, box: Boxes) -> Reuses:
        """For each walk, one reuse whose later use is a user that the mask marks."""
        candidates = np.append(np.flatnonzero(is_candidate), len(is_candidate))
        first = np.searchsorted(candidates, self._first + 1)
        count = np.searchsorted(candidates, self._end) - first
        later_user = np.where(count > 0, candidates[first + self._below(count)], self._first)
        return self._reuses(box, later_user - 1, later_user, count)

    def _reuses(self, box: Boxes, earlier_user: np.ndarray, later_user: np.ndarray, count: np.ndarray) -> Reuses:
        """Each stands for `count` of its walk's. The loops that do not index the operand end, and begin again."""
        earlier, later = box.stop - 1, box.start.copy()
        for loop, values in self._users.items():
            earlier[loop] = values[earlier_user]
            later[loop] = values[later_user]
        return Reuses(earlier, later, np.full(_WALKS, self._position), self._weight * count)

    def _iteration_starts(self) -> np.ndarray:
        """Where in `_users` a line, or an iteration of a level that was entered, begins; and then the end."""
        return np.append(np.flatnonzero(self._starts_iteration), len(self._starts_iteration))

    def _below(self, limits: np.ndarray) -> np.ndarray:
        """A random number below each limit. Together they are spread evenly, which steadies the estimate."""
        fractions = (self._rng.permutation(len(limits)) + self._rng.random()) / len(limits)
        return (fractions * limits).astype(np.int64)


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
