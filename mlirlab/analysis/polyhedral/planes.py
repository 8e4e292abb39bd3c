"""What a picture of dependences shows: some iterations of two loops, with the other loops held still."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.polyhedral.accesses import Loop
from mlirlab.analysis.polyhedral.dependences import Dependence
from mlirlab.analysis.polyhedral.legality import Schedule
from mlirlab.analysis.polyhedral.omega import Undecided
from mlirlab.analysis.polyhedral.systems import System
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Array, Value
from mlirlab.rewrite import integer_of

MOST_ALONG_AXIS = 7
_SIZE_OF_CHOICE = 6  # for a size that is not known

Point = tuple[int, int]
"""The counters of the two loops. In a picture of one loop, the first is 0."""


class Axis(NamedTuple):
    loop: Loop | None
    values: list[int]
    step: int
    goes_on: tuple[bool, bool]  # whether there are more iterations before these, and after


class Arrow(NamedTuple):
    source: Point
    target: Point
    dependence: Dependence
    is_reversed: bool


@dataclass
class Plane:
    rows: Axis
    columns: Axis
    held: dict[Value, tuple[int, int]]  # all else that matters, at the arrows' sources and at their targets
    points: list[Point] = field(default_factory=list)
    times: dict[Point, tuple[int, ...]] = field(default_factory=dict)  # under the new schedule, if there is one
    arrows: list[Arrow] = field(default_factory=list)
    carrying_axis: int = 1  # 0 if the loop of the rows carries the first dependence that was drawn


def planes_of(dependences: Iterable[Dependence], most: int, schedule: Schedule | None = None) -> list[Plane]:
    """Few planes that show the dependences that loops carry. One that would take more than `most` is left out."""
    planes: list[Plane] = []
    for dependence in dependences:
        if dependence.carrier is None or any(_add_arrows(plane, dependence, schedule) for plane in planes):
            continue
        other = _swapped_with_carrier(dependence, schedule) if schedule else None
        if len(planes) < most and (plane := plane_through(dependence, dependence.pairs, other, schedule)):
            planes.append(plane)
    return planes


def _swapped_with_carrier(dependence: Dependence, schedule: Schedule) -> int | None:
    """The depth of a loop that changes places with the one that carries the dependence."""
    order, level = [depth for depth, _ in schedule(dependence.earlier)], dependence.level
    return next((depth for depth in order if (depth < level) != (order.index(depth) < order.index(level))), None)


def plane_through(dependence: Dependence, pairs: System, other: int | None, schedule: Schedule | None) -> Plane | None:
    """Around the first of these pairs, along the loop that carries it and the loop at the depth `other`."""
    depths = _depths_to_draw(dependence, other)
    try:
        held = _first_pair(dependence, pairs)
        loops = [dependence.loops[depth] for depth in depths]
        plane = _plane_around(dependence, [None] * (2 - len(loops)) + loops, held)
        plane.carrying_axis = 0 if plane.rows.loop == dependence.carrier else 1
        if schedule:
            time = [expr for _, expr in schedule(dependence.earlier)]
            for point in plane.points:
                values = _values(plane, dependence, point, point)
                plane.times[point] = tuple(int(expr.evaluate((), values)) for expr in time)
    except (Undecided, MLIRError, OverflowError):  # as when a bound divides by an unknown, which was taken to be 0
        return None
    return plane if _add_arrows(plane, dependence, schedule) else None


def _depths_to_draw(dependence: Dependence, other: int | None) -> list[int]:
    """Unless it is given, the second loop is one along which the arrows move, or else a neighbour."""
    level, count = dependence.level, len(dependence.loops)
    moving = [depth for depth in range(level + 1, count) if dependence.direction[depth] != "="]
    choices = [other, *moving, level + 1, level - 1]
    second = [depth for depth in choices if depth is not None and depth != level and 0 <= depth < count]
    return sorted([level, *second[:1]])


def _first_pair(dependence: Dependence, pairs: System) -> dict[Value, tuple[int, int]]:
    """What each value holds at the source, and at the target."""
    counters = {loop.counter for access in (dependence.source, dependence.target) for loop in access.loops}
    used = set(pairs.variables)
    named = {number: key for key, number in dependence.earlier.variables.items() if number in used}
    sizes = {number: _SIZE_OF_CHOICE for number, (value, _) in named.items() if value not in counters}
    sources_first = sorted(named.keys() - sizes.keys(), key=lambda number: named[number][1] == "target")
    found = pairs.point(sizes | dict.fromkeys(sources_first, 0))
    held: dict[Value, tuple[int, int]] = {}
    for number, amount in found.items():
        value, side = named[number]
        source, target = held.get(value, (amount, amount))
        held[value] = (source, amount) if side == "target" else (amount, target)
    return held


def _plane_around(dependence: Dependence, loops: Sequence[Loop | None], held: dict[Value, tuple[int, int]]) -> Plane:
    ends = [held.pop(loop.counter, (0, 0)) if loop else (0, 0) for loop in loops]
    rows, columns = (_wide_axis(loop, pair) for loop, pair in zip(loops, ends))
    plane = Plane(rows, columns, held)
    grid = np.array(rows.values)[:, None], np.array(columns.values)[None, :]
    values = _values(plane, dependence, grid, grid)
    exists = dependence.earlier.iterations.contains(values) | dependence.later.iterations.contains(values)
    exists = np.broadcast_to(exists, (len(rows.values), len(columns.values)))
    plane.rows, plane.columns = _trimmed(rows, exists, ends[0]), _trimmed(columns, exists.T, ends[1])
    points = ((rows.values[row], columns.values[column]) for row, column in np.argwhere(exists))
    plane.points = [point for point in points if point[0] in plane.rows.values and point[1] in plane.columns.values]
    return plane


def _wide_axis(loop: Loop | None, ends: tuple[int, int]) -> Axis:
    if loop is None:
        return Axis(None, [0], 1, (False, False))
    step = max(integer_of(loop.op.bounds()[loop.position].step or 1) or 1, 1)
    around = range(-MOST_ALONG_AXIS, MOST_ALONG_AXIS + 1)
    return Axis(loop, sorted({end + step * count for end in ends for count in around}), step, (False, False))


def _trimmed(axis: Axis, exists: Array, ends: tuple[int, int]) -> Axis:
    """To the values that are closest to the ends of the first arrow."""
    real = [value for value, line in zip(axis.values, exists) if line.any()]
    kept = sorted(sorted(real, key=lambda value: min(abs(value - end) for end in ends))[:MOST_ALONG_AXIS])
    return axis._replace(values=kept, goes_on=(real[:1] != kept[:1], real[-1:] != kept[-1:]))


def _values(
    plane: Plane, dependence: Dependence, source: Sequence[Array | int], target: Sequence[Array | int]
) -> list[Array | int]:
    """One for each variable, given the coordinates of the two ends."""
    known: dict[Value, Sequence[Array | int]] = dict(plane.held)
    for axis, *ends in zip((plane.rows, plane.columns), source, target):
        if axis.loop:
            known[axis.loop.counter] = ends
    return [known.get(value, (0, 0))[side == "target"] for value, side in dependence.earlier.variables]


def _add_arrows(plane: Plane, dependence: Dependence, schedule: Schedule | None) -> bool:
    """From each point, to the first that depends on it, and to the first that would overtake it. False if none."""
    if not _lies_in(plane, dependence):
        return False
    points = np.array(plane.points).reshape(-1, 2)
    sources, targets = list(points.T[:, :, None]), list(points.T[:, None, :])
    times = [schedule(dependence.earlier), schedule(dependence.later)] if schedule else []
    values = _values(plane, dependence, sources, targets)
    try:
        depends = np.broadcast_to(dependence.pairs.contains(values), (len(points), len(points)))
    except (MLIRError, OverflowError):
        return False
    for axis, source, target in zip((plane.rows, plane.columns), sources, targets):
        if axis.loop in dependence.loops[: dependence.level]:  # both ends have one variable for it
            depends = depends & (source == target)
    is_reversed, is_tied = np.zeros_like(depends), np.ones_like(depends)
    for (_, earlier), (_, later) in zip(*times):
        lead = earlier.evaluate((), values) - later.evaluate((), values)
        is_reversed, is_tied = is_reversed | (is_tied & (lead > 0)), is_tied & (lead == 0)
    for row, point in enumerate(plane.points):
        for column in {*np.flatnonzero(depends[row])[:1], *np.flatnonzero(depends[row] & is_reversed[row])[:1]}:
            plane.arrows.append(Arrow(point, plane.points[column], dependence, bool(is_reversed[row, column])))
    return bool(depends.any())


def _lies_in(plane: Plane, dependence: Dependence) -> bool:
    """Whether the plane runs along its carrier, and says what all else that it mentions holds."""
    drawn = [axis.loop for axis in (plane.rows, plane.columns) if axis.loop]
    if dependence.carrier not in drawn or not set(drawn) <= set(dependence.loops):
        return False
    used, counters = set(dependence.pairs.variables), {loop.counter for loop in drawn}
    mentioned = (key for key, number in dependence.earlier.variables.items() if number in used)
    for value, side in mentioned:
        if value not in counters and (value not in plane.held or (side == "both" and len(set(plane.held[value])) > 1)):
            return False
    return True
