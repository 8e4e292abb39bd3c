"""Which element of a tensor each iteration of a loop nest sees, followed backward through reshapes.

A reshape regroups the digits of a row-major position. So a coordinate is kept as a list of digits, each a part of
one loop: collapsing a 3x4 tensor that loop d0 reads turns `d0` into the two digits `d0 floordiv 4` and `d0 mod 4`.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from mlirlab.dialects import tensor
from mlirlab.ir import DYNAMIC, AffineMap, Op, Shape
from mlirlab.rewrite import Decline


class Digit(NamedTuple):
    """`(d<loop> floordiv stride) mod size`. A loop of dynamic length is always one digit."""

    loop: int
    stride: int
    size: int


Coordinate = tuple[Digit, ...]
"""The most significant digit comes first. With no digit, it is 0."""

Point = tuple[Coordinate, ...]


def whole_loops(extents: Sequence[int]) -> Point:
    return tuple((Digit(loop, 1, extent),) for loop, extent in enumerate(extents))


def without_units(point: Point) -> Point:
    """Equal for two points that are always the same element."""
    return tuple(tuple(digit for digit in coordinate if digit.size != 1) for coordinate in point)


def element_read(map: AffineMap, point: Point, shape: Shape) -> Point:
    """The element of an operand of this shape that the iteration at `point` sees."""
    for result, size in zip(map.results, shape):
        if result.dim is None and not (result.is_constant and size == 1):
            raise Decline(f"it is read at [{', '.join(str(r) for r in map.results)}], a map that does not invert")
    return tuple(() if loop is None else point[loop] for loop in map.plain_dims)


def is_view(op: Op) -> bool:
    """Whether it only gives the elements of its source another shape."""
    if isinstance(op, tensor.Cast):
        return op.source.type.ranked and op.result.type.ranked
    return isinstance(op, tensor.CollapseShape | tensor.ExpandShape)


def source_element(view: Op, point: Point) -> Point:
    """The element of the view's source that is its element at `point`."""
    if isinstance(view, tensor.ExpandShape):
        return tuple(_joined(digit for axis in group for digit in point[axis]) for group in view.reassociation)
    if isinstance(view, tensor.CollapseShape):
        shape = view.source.type.shape
        if not view.reassociation:  # collapsed to a scalar, so every size is 1
            return tuple(() for _ in shape)
        parts = (_split(whole, [shape[axis] for axis in group]) for whole, group in zip(point, view.reassociation))
        return tuple(coordinate for part in parts for coordinate in part)
    return point


def _joined(digits: Iterable[Digit]) -> Coordinate:
    digits = list(digits)
    significant = [digit for digit in digits if digit.size != 1]
    if not significant:
        return tuple(digits[:1])
    if len(significant) > 1:
        _require_static([digit.size for digit in significant])
    merged: list[Digit] = []
    for digit in significant:
        if merged and merged[-1].loop == digit.loop and merged[-1].stride == digit.stride * digit.size:
            digit = digit._replace(size=digit.size * merged.pop().size)
        merged.append(digit)
    return tuple(merged)


def _split(coordinate: Coordinate, sizes: list[int]) -> list[Coordinate]:
    significant = [axis for axis, size in enumerate(sizes) if size != 1] or [0]
    if len(significant) == 1:
        return [coordinate if axis in significant else () for axis in range(len(sizes))]
    _require_static([*sizes, *(digit.size for digit in coordinate)])
    pending = list(reversed(coordinate))
    parts = []
    for size in sizes:
        part: list[Digit] = []
        while (missing := size // math.prod(digit.size for digit in part)) > 1:
            if not pending:
                raise Decline(_REGROUPS)
            loop, stride, available = pending.pop()
            taken = min(missing, available)
            if max(missing, available) % taken:
                raise Decline(_REGROUPS)
            part.append(Digit(loop, stride * available // taken, taken))
            if available > taken:
                pending.append(Digit(loop, stride, available // taken))
        parts.append(tuple(part))
    return parts


_REGROUPS = "a reshape between them regroups the elements in a way that no loop nest can follow"


def _require_static(sizes: list[int]) -> None:
    if DYNAMIC in sizes:
        raise Decline("a reshape between them merges or splits a dimension whose size is dynamic")
    if 0 in sizes:
        raise Decline("a reshape between them has no elements")


def with_cuts(cuts: frozenset[tuple[int, int]], point: Point) -> frozenset[tuple[int, int]]:
    """Where loops must be cut in two, as (loop, stride), for each digit of `point` to be made of whole loops too."""
    needed = {(digit.loop, digit.stride) for coordinate in point for digit in coordinate}
    needed |= {(loop, stride * size) for coordinate in point for loop, stride, size in coordinate if size > 0}
    cuts |= needed
    for (loop, finer), (other, coarser) in pairwise(sorted(cuts)):
        if loop == other and coarser % finer:
            raise Decline(_REGROUPS)
    return cuts
