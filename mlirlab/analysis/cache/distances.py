"""The *distance* of a reuse: how many other lines are touched between the two uses.

The second use misses exactly if the distance is at least the number of lines that the cache holds.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mlirlab.analysis.cache.footprints import Boxes, Footprints
from mlirlab.analysis.cache.memory import Operand
from mlirlab.analysis.cache.reuses import Reuses
from mlirlab.analysis.tiling import Tiling


class Distances:
    """Of reuses that one level carries. The bounds are cheap, and `exact` takes time in proportion to `cost`."""

    def __init__(self, tiling: Tiling, operands: Sequence[Operand], depth: int, reuses: Reuses) -> None:
        self._count = len(reuses.operand)
        self.at_least, self.at_most, self.cost = np.zeros((3, self._count))
        self._touched: list[tuple[Operand, Boxes, np.ndarray]] = []
        ends = [Boxes(point, point + 1) for point in (reuses.earlier, reuses.later)]
        pieces = [*ends, *_between(tiling, depth, reuses)]
        boxes = Boxes(np.hstack([piece.start for piece in pieces]), np.hstack([piece.stop for piece in pieces]))
        has_points = (boxes.start < boxes.stop).all(axis=0).reshape(len(pieces), self._count)
        hull = _hull(tiling, depth, reuses)
        for position, operand in enumerate(operands):
            # At the two points themselves, the operands are touched in order.
            has_points[0] = position > reuses.operand
            has_points[1] = position < reuses.operand
            own_boxes = boxes.where(has_points.ravel())
            _, reuse_of_box = np.nonzero(has_points)
            self._touched.append((operand, own_boxes, reuse_of_box))

            footprints = Footprints(operand, own_boxes)
            largest_box = np.zeros(self._count, np.int64)
            np.maximum.at(largest_box, reuse_of_box, footprints.fewest_lines())
            all_boxes = np.bincount(reuse_of_box, footprints.most_lines(), self._count)
            self.at_least += largest_box
            self.at_most += np.minimum(all_boxes, Footprints(operand, hull).most_lines())
            self.cost += np.bincount(reuse_of_box, footprints.run_counts, self._count)

    def exact(self, wanted: np.ndarray) -> np.ndarray:
        """The distances of the reuses that this mask picks."""
        distances = np.zeros(self._count)
        for operand, boxes, reuse_of_box in self._touched:
            is_wanted = wanted[reuse_of_box]
            if is_wanted.any():
                footprints = Footprints(operand, boxes.where(is_wanted))
                distances += footprints.count_lines(reuse_of_box[is_wanted], self._count, operand.line_count)
        return distances[wanted]


def _between(tiling: Tiling, carrier: int, reuses: Reuses) -> Iterator[Boxes]:
    """The points that run strictly between the two uses. Many of these boxes are empty."""
    for depth in range(carrier, len(tiling.levels)):
        loop, step = tiling.levels[depth]
        to_finish = Boxes.around(reuses.earlier, tiling, depth)
        to_finish.start[loop] = (reuses.earlier[loop] // step + 1) * step
        begun = Boxes.around(reuses.later, tiling, depth)
        begun.stop[loop] = reuses.later[loop] // step * step
        if depth == carrier:  # both uses are in one run of this loop
            yield Boxes(to_finish.start, begun.stop)
        else:
            yield from (to_finish, begun)


def _hull(tiling: Tiling, carrier: int, reuses: Reuses) -> Boxes:
    """The iterations of the carrying level from one use to the other, whole."""
    first = Boxes.around(reuses.earlier, tiling, carrier + 1)
    last = Boxes.around(reuses.later, tiling, carrier + 1)
    return Boxes(first.start, last.stop)
