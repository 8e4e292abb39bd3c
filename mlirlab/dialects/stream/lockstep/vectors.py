"""The vector ops that are not elementwise, on lanes. A vector's own axes come after those of the lanes."""

import math
from string import ascii_letters

import numpy as np

from mlirlab.dialects import vector
from mlirlab.dialects.families.lockstep.lanes import Lanes
from mlirlab.dialects.families.lockstep.planning import plain_evaluator
from mlirlab.ir import Array, Evaluator, Op, Value, f32, f64, scalar_of, shape_of
from mlirlab.runtime.run import evaluate

_REARRANGING = (
    vector.Insert,
    vector.FromElements,
    vector.Transpose,
    vector.Shuffle,
    vector.Interleave,
    vector.ExtractStridedSlice,
    vector.InsertStridedSlice,
)


def on_lanes(op: Op) -> Evaluator | None:
    if isinstance(op, vector.Extract | vector.Insert) and any(isinstance(at, Value) or at < 0 for at in op.position):
        return None
    if isinstance(op, vector.Extract):
        part = (..., *op.position, *[slice(None)] * len(shape_of(op.result.type)))
        return lambda lanes, source: source[part][()]
    if isinstance(op, vector.ToElements) and len(op.results) > 1:
        rank = len(shape_of(op.source.type))
        return lambda lanes, source: tuple(np.moveaxis(flattened(source, source.shape, rank), -1, 0))
    if isinstance(op, vector.Broadcast):
        old, new = shape_of(op.source.type), op.result.type.shape
        return _reshaping(len(old), (*[1] * (len(new) - len(old)), *old), new)
    if isinstance(op, vector.ShapeCast):
        return _reshaping(len(shape_of(op.source.type)), op.result.type.shape, op.result.type.shape)
    if isinstance(op, vector.CreateMask):
        plain = plain_evaluator(op)
        return lambda lanes, *sizes: plain(lanes, *map(lanes.common, sizes))
    if isinstance(op, vector.Contraction):
        return _contraction(op)
    return _rearrangement(op) if isinstance(op, _REARRANGING) else None


def flattened(vectors: Array, shape: tuple[int, ...], rank: int) -> np.ndarray:
    """Broadcast to `shape`, whose last `rank` axes then become one."""
    whole = np.asarray(vectors) if np.shape(vectors) == shape else np.broadcast_to(vectors, shape)
    return whole.reshape(*shape[: len(shape) - rank], -1)


def _lanes_of(vectors: Array, rank: int) -> tuple[int, ...]:
    return np.shape(vectors)[: np.ndim(vectors) - rank]


def _reshaping(rank: int, reshaped: tuple[int, ...], repeated: tuple[int, ...]) -> Evaluator:
    def reshape(lanes: Lanes, source: Array) -> Array:
        outer = _lanes_of(source, rank)
        return np.broadcast_to(np.reshape(source, outer + reshaped), outer + repeated)

    return reshape


def _rearrangement(op: Op) -> Evaluator | None:
    """The op itself shows where each element comes from, when it is run on elements that are numbered."""
    shapes = [shape_of(value.type) for value in op.operands]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    numbers = np.arange(ends[-1]).astype(op.result.type.dtype)
    if not np.array_equal(numbers, np.arange(ends[-1])):  # the type is too narrow for them
        return None
    (moved,) = evaluate(op, [part.reshape(shape)[()] for part, shape in zip(np.split(numbers, ends[:-1]), shapes)])
    if not np.isin(moved, numbers).all():
        return None
    origins = np.asarray(moved).astype(np.int64)

    def rearrange(lanes: Lanes, *operands: Array) -> Array:
        outer = np.broadcast_shapes(*{_lanes_of(each, len(shape)) for each, shape in zip(operands, shapes)})
        parts = [flattened(each, outer + shape, len(shape)) for each, shape in zip(operands, shapes)]
        return np.concatenate(parts, axis=-1).take(origins, axis=-1)

    return rearrange


def _contraction(op: vector.Contraction) -> Evaluator | None:
    if op.kind != "add" or {scalar_of(value.type) for value in op.operands} not in ({f32}, {f64}):
        return None
    axes = ("..." + "".join(ascii_letters[dim] for dim in each.projected_dims) for each in op.indexing_maps)
    formula = "{},{}->{}".format(*axes)
    return lambda lanes, lhs, rhs, acc: acc + np.einsum(formula, lhs, rhs)
