"""Follows a part of a vector back through the ops that only moved it."""

import numpy as np

from mlirlab.dialects import vector
from mlirlab.dialects.vector.elements import AtPosition
from mlirlab.ir import Value, VectorType, shape_of

Position = tuple[int, ...]
"""Indices for the leading dimensions of a vector."""
Part = tuple[Value, Position]


def static_position(op: AtPosition) -> Position | None:
    """None if an index is dynamic, or is the -1 that asks for poison."""
    known = tuple(at for at in op.position if isinstance(at, int) and at >= 0)
    return known if len(known) == len(op.position) else None


def origin_of(whole: Value, position: Position) -> Part:
    """The earliest part that is `whole[position]`, or that gives it when it is broadcast."""
    while isinstance(whole.type, VectorType) and (earlier := _one_step_back(whole, position)):
        whole, position = earlier
    return whole, position


def _one_step_back(whole: Value, position: Position) -> Part | None:
    maker, shape, depth = whole.owner, shape_of(whole.type), len(position)
    if shape and not position:
        return None
    match maker:
        case vector.Insert() if (inserted_at := static_position(maker)) is not None:
            if position[: len(inserted_at)] == inserted_at:
                return maker.source, position[len(inserted_at) :]
            return None if inserted_at[:depth] == position else (maker.dest, position)
        case vector.Extract() if (extracted_at := static_position(maker)) is not None:
            return maker.source, extracted_at + position
        case vector.Broadcast():
            sizes = shape_of(maker.source.type)
            own = position[len(shape) - len(sizes) :]
            return maker.source, tuple(0 if size == 1 else at for at, size in zip(own, sizes))
        case vector.Transpose() if maker.permutation[depth:] == tuple(range(depth, len(shape))):
            return maker.source, tuple(position[maker.permutation.index(axis)] for axis in range(depth))
        case vector.ShapeCast():
            sizes = maker.source.type.shape
            leading = len(sizes) - len(shape[depth:])
            if leading >= 0 and sizes[leading:] == shape[depth:]:
                return maker.source, unraveled(raveled(position, shape[:depth]), sizes[:leading])
        case vector.FromElements() if depth == len(shape):
            return maker.elements[raveled(position, shape)], ()
    return None


def raveled(position: Position, shape: tuple[int, ...]) -> int:
    """How many positions come before this one, in row-major order."""
    count = 0
    for at, size in zip(position, shape):
        count = count * size + at
    return count


def unraveled(count: int, shape: tuple[int, ...]) -> Position:
    return tuple(map(int, np.unravel_index(count, shape)))
