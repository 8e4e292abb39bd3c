"""Lists the lines that a part of a tree touches: all of them, or only the first and the last touches of each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.cache.memory import LINE_BYTES
from mlirlab.analysis.cost.formulas import Known, entered, positions, require_listable, value_of
from mlirlab.analysis.cost.tree import Loop, Touch


class Listed(NamedTuple):
    """All runs of one `Touch`. The arrays have an axis for each loop, the innermost first.

    An axis has length 1 if nothing changes along it. That is what makes a long nest quick to list.
    """

    lines: np.ndarray
    conditions: list[np.ndarray]  # for each loop, where the trip is a real one
    trips: list[int]  # the most, for each loop
    durations: list[int]  # of one trip of each
    start: int  # the time of its first run


def listed(nodes: Sequence[Loop | Touch], known: Known, depth: int = 0) -> tuple[list[Listed], int]:
    """With the time that the nodes take. `depth` axes are taken already."""
    found, time = [], 0
    for node in nodes:
        if isinstance(node, Touch):
            lines = value_of(node.address, known) // LINE_BYTES
            found.append(Listed(lines.reshape((1,) * (depth - lines.ndim) + lines.shape), [], [], [], time))
            time += 1
            continue
        trips = value_of(node.trips, known)
        if (most := int(trips.max())) == 0:
            continue
        position = positions(most, depth)
        inside, duration = listed(node.body, entered(known, node.counter, position, trips), depth + 1)
        for lines, conditions, counts, durations, start in inside:
            found.append(
                Listed(lines, [*conditions, position < trips], [*counts, most], [*durations, duration], time + start)
            )
        time += most * duration
    return found, time


def whole_trace(tree: Loop) -> np.ndarray:
    """The line of every access, in order."""
    touches, _ = listed(tree.body, {})
    lines, times = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for touch in touches:
        require_listable(touch.trips)
        is_real = np.ones(touch.trips, bool)
        for condition in touch.conditions:
            is_real &= condition
        lines.append(np.broadcast_to(touch.lines, touch.trips)[is_real].ravel())
        times.append(_times(touch, is_real, touch.start))
    return np.concatenate(lines)[np.argsort(np.concatenate(times), kind="stable")]


def _times(touch: Listed, is_kept: np.ndarray, start: int) -> np.ndarray:
    times = np.full(np.count_nonzero(is_kept), start)
    for position, duration in zip(np.nonzero(np.atleast_1d(is_kept)), touch.durations):
        times += position * duration
    return times


class Ends(NamedTuple):
    """A trace that is cut down, but keeps the first and the last touch of each line in each trip.

    Whether a first touch misses depends on nothing else that came before it, so that is all that is needed.
    """

    lines: np.ndarray
    trips: np.ndarray  # which one each touch belongs to


def ends_of(node: Loop | Touch, known: Known, trip_count: int) -> Ends:
    """For that many trips of the loop around the node, whose counter has the last axis in `known`."""
    touches, duration = listed([node], known, depth=1)
    lines, times = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for touch in touches:
        for kept_lines, kept_times in _first_and_last(
            touch._replace(durations=[*touch.durations, duration]), trip_count
        ):
            lines.append(kept_lines)
            times.append(kept_times)
    in_order, first = np.unique(np.concatenate(times), return_index=True)
    return Ends(np.concatenate(lines)[first], in_order // max(duration, 1))


def _first_and_last(touch: Listed, trip_count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A touch is not the first of its line if the one before it along some axis has that line too.

    A trip that is not real repeats the last real one, which reorders neither the first nor the last touches.
    So only a run with no trip at all must be left out.
    """
    is_real = np.ones(trip_count, bool)
    for condition in touch.conditions:
        if not condition[0].all():
            is_real = is_real & condition[0]
    require_listable(np.broadcast_shapes(touch.lines.shape, is_real.shape))
    lines, is_real = np.broadcast_arrays(touch.lines, is_real)
    is_first, is_last, end = is_real.copy(), is_real.copy(), touch.start
    for axis, (trips, duration) in enumerate(zip(touch.trips, touch.durations)):
        if lines.shape[axis] == 1:
            end += (trips - 1) * duration
            continue
        earlier, later = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        differs = lines[earlier] != lines[later]
        is_first[later] &= differs | ~is_real[earlier]
        is_last[earlier] &= differs | ~is_real[later]
    yield lines[is_first], _times(touch, is_first, touch.start)
    yield lines[is_last], _times(touch, is_last, end)
