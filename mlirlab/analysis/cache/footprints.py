"""The lines of an operand that boxes of points touch. Everything here works on many boxes at once."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.cache.memory import LINE_BYTES, Operand
from mlirlab.analysis.tiling import Tiling
from mlirlab.ir.affine import ceil_div


class Boxes(NamedTuple):
    """Each array has a row for each loop and a column for each box."""

    start: np.ndarray
    stop: np.ndarray

    @staticmethod
    def around(points: np.ndarray, tiling: Tiling, depth: int) -> "Boxes":
        """What is left to vary about each point, once the outermost `depth` levels of the nest are fixed."""
        start = np.zeros_like(points)
        stop = start + np.array(tiling.nest.extents)[:, None]
        for loop, step in dict(tiling.levels[:depth]).items():
            start[loop] = points[loop] // step * step
            stop[loop] = np.minimum(start[loop] + step, stop[loop])
        return Boxes(start, stop)

    def where(self, chosen: np.ndarray) -> "Boxes":
        return Boxes(self.start.compress(chosen, axis=1), self.stop.compress(chosen, axis=1))


def counting_up(counts: np.ndarray) -> np.ndarray:
    """0 up to each count in turn: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


class Footprints:
    """Each is a *run* of memory in which no line is skipped, repeated by the loops whose strides are too long to join.

    A tile of a matrix, for one, is the run of its first row, repeated for each of its rows.
    """

    def __init__(self, operand: Operand, boxes: Boxes) -> None:
        self.first = np.full(boxes.start.shape[1], operand.address.constant)  # the lowest address
        for loop in operand.moving_loops:
            stride = operand.strides[loop]
            self.first += stride * (boxes.start[loop] if stride > 0 else boxes.stop[loop] - 1)
        self.reach = np.zeros_like(self.first)  # from a run's first address to its last
        self.repeats: list[tuple[int, np.ndarray]] = []  # a stride, and how many times
        for stride, count in _without_overlap(operand, boxes):
            joins = stride <= self.reach + LINE_BYTES
            self.reach += np.where(joins, stride * (count - 1), 0)
            count = np.where(joins, 1, count)
            if (count > 1).any():
                self.repeats.append((stride, count))

    @property
    def run_counts(self) -> np.ndarray:
        return math.prod((count for _, count in self.repeats), start=np.ones_like(self.first))

    def fewest_lines(self) -> np.ndarray:
        """A lower bound, from only those repeats that are too far apart to share a line."""
        lines, reach = self.reach // LINE_BYTES + 1, self.reach
        for stride, count in self.repeats:
            lines = lines * ceil_div(count, ceil_div(reach + LINE_BYTES, stride))
            reach = reach + stride * (count - 1)
        return lines

    def most_lines(self) -> np.ndarray:
        """An upper bound: no two runs share a line, and each starts as late in its line as the strides allow."""
        alignment = math.gcd(LINE_BYTES, *(stride for stride, _ in self.repeats))
        latest_start = LINE_BYTES - alignment + self.first % alignment
        return self.run_counts * ((latest_start + self.reach) // LINE_BYTES + 1)

    def most_lines_anywhere(self) -> np.ndarray:
        """An upper bound that also holds for these boxes, or parts of them, at any other place."""
        return self.run_counts * (ceil_div(self.reach, LINE_BYTES) + 1)

    def count_lines(self, groups: np.ndarray, group_count: int, line_count: int) -> np.ndarray:
        """Exactly how many different lines each group of boxes touches. `groups` has the group of each box."""
        # Each group gets a copy of the operand to itself, so that one sort serves them all.
        starts = self.first + groups * line_count * LINE_BYTES
        box = np.arange(len(starts))
        for stride, counts in reversed(self.repeats):
            count = counts[box]
            starts = np.repeat(starts, count) + stride * counting_up(count)
            box = np.repeat(box, count)
        first_lines = np.sort(starts // LINE_BYTES)
        end_lines = np.sort((starts + self.reach[box]) // LINE_BYTES + 1)
        counted_up_to = np.concatenate([[0], end_lines[:-1]])
        new_lines = end_lines - np.maximum(first_lines, counted_up_to)
        return np.bincount(first_lines // line_count, new_lines, group_count)


def _without_overlap(operand: Operand, boxes: Boxes) -> list[tuple[int, np.ndarray]]:
    """The stride and count of each loop. A window and the loop that slides it become one longer loop."""
    strides = [abs(int(operand.strides[loop])) for loop in operand.moving_loops]
    counts = [boxes.stop[loop] - boxes.start[loop] for loop in operand.moving_loops]
    for fine, coarse in combinations(range(len(strides)), 2):
        ratio, remainder = divmod(strides[coarse], strides[fine])
        leaves_no_gap = counts[fine] >= ratio
        if remainder == 0 and leaves_no_gap.any():
            counts[fine] = counts[fine] + np.where(leaves_no_gap, ratio * (counts[coarse] - 1), 0)
            counts[coarse] = np.where(leaves_no_gap, 1, counts[coarse])
    return list(zip(strides, counts))
