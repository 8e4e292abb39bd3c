"""Sums up a run's accesses for each element of an array: who touched it, how, and when."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.accesses import Touch
from mlirlab.analysis.places import ProgramId, Root
from mlirlab.ir import Array

NOBODY = -1
NEVER = np.iinfo(np.int32).max


class Usage(NamedTuple):
    """Each array is flat, with an entry for each element of the root."""

    first_step: Array  # the number of the first touch, or NEVER
    owner: Array  # the number of the first program to touch it, or NOBODY
    is_shared: Array  # another program touches it too
    is_read: Array
    is_written: Array
    is_by_vector: Array


def programs_of(touches: Sequence[Touch]) -> dict[ProgramId, int]:
    """Numbers them in the order of their ids."""
    return {program: number for number, program in enumerate(sorted({touch.program_id for touch in touches}))}


def usage_of(root: Root, touches: Sequence[Touch], programs: Mapping[ProgramId, int]) -> Usage:
    first_step, owner = np.full(root.size, NEVER, np.int32), np.full(root.size, NOBODY, np.int32)
    is_shared, is_read, is_written, is_by_vector = np.zeros((4, root.size), bool)
    steps = [(step, touch) for step, touch in enumerate(touches) if touch.root is root]
    for step, touch in reversed(steps):
        positions = touch.positions.astype(np.intp)
        first_step[positions] = step
        owner[positions] = programs[touch.program_id]
        if touch.is_read:
            is_read[positions] = True
        if touch.is_write:
            is_written[positions] = True
        if touch.is_by_vector:
            is_by_vector[positions] = True
    if len(programs) > 1:
        for _, touch in steps:
            positions = touch.positions.ravel()
            is_shared[positions[owner[positions] != programs[touch.program_id]]] = True
    return Usage(first_step, owner, is_shared, is_read, is_written, is_by_vector)


def tiles_of(root: Root, touches: Sequence[Touch]) -> Array:
    """For each element, a number for the smallest access that touches it, or NOBODY."""
    tiles = np.full(root.size, NOBODY, np.int32)
    own = (touch.positions for touch in touches if touch.root is root)
    for number, positions in enumerate(sorted(own, key=np.size, reverse=True)):
        tiles[positions] = number
    return tiles


class Extent(NamedTuple):
    """The smallest box of indices around some elements."""

    axes: list[range]
    element_count: int  # it is less than the box's if they do not fill it


def extent_of(is_touched: Array) -> Extent:
    """`is_touched` has the array's shape, and is set somewhere."""
    axes = []
    for axis in range(is_touched.ndim):
        others = tuple(other for other in range(is_touched.ndim) if other != axis)
        indices = np.flatnonzero(is_touched.any(others))
        step = int(np.gcd.reduce(np.diff(indices))) or 1
        axes.append(range(int(indices[0]), int(indices[-1]) + 1, step))
    return Extent(axes, int(np.count_nonzero(is_touched)))
