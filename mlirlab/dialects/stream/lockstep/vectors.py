"""The vector ops that are not elementwise, on lanes. A vector's own axes come after those of the lanes."""

import math
from collections.abc import Sequence
from functools import reduce
from string import ascii_letters

import numpy as np

from mlirlab.dialects import vector
from mlirlab.dialects.families.lockstep.lanes import Lanes
from mlirlab.dialects.families.lockstep.planning import stretched
from mlirlab.dialects.vector.reductions import combiner
from mlirlab.ir import Array, Evaluator, Op, Value, element_of, f32, f64, scalar_of, shape_of
from mlirlab.runtime.fast_paths import Reduction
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
        return _corner_mask(op.result.type.shape)
    if isinstance(op, vector.Reduction):
        return _reduction(op, [0])
    if isinstance(op, vector.MultiDimReduction):
        return _reduction(op, op.reduction_dims)
    if isinstance(op, vector.Contraction):
        return _contraction(op)
    return _rearrangement(op) if isinstance(op, _REARRANGING) else None


def mask_around(op: Op) -> Value | None:
    return op.parent.mask if isinstance(op.parent, vector.Mask) else None


def operands_and_mask(op: Op) -> Sequence[Value]:
    """What the evaluator of an op takes, which may stand in a `vector.mask`."""
    mask = mask_around(op)
    return (*op.operands, mask) if mask else op.operands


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


def _corner_mask(shape: tuple[int, ...]) -> Evaluator | None:
    axes = np.indices(shape, sparse=True)

    def corner(lanes: Lanes, *sizes: Array) -> Array:
        return reduce(np.logical_and, [steps < stretched(size, len(shape)) for steps, size in zip(axes, sizes)])

    return corner if shape else None


def _reduction(op: vector.Reduction | vector.MultiDimReduction, dims: Sequence[int]) -> Evaluator | None:
    shape, result, is_masked = op.mask_shape, op.result.type, op.is_masked
    if not shape:
        return None
    fold = Reduction(combiner(op, op.kind, element_of(result)))
    kept = tuple(1 if axis in dims else size for axis, size in enumerate(shape))
    neutral = np.full(shape_of(result), 0 if op.kind == "add" else fold.neutral, result.dtype)

    def reduction(lanes: Lanes, terms: Array, *others: Array) -> Array:
        terms = np.where(others[-1], terms, fold.neutral) if is_masked else terms
        start = others[0] if op.acc else neutral
        outer = np.broadcast_shapes(_lanes_of(terms, len(shape)), _lanes_of(start, neutral.ndim))
        start = np.broadcast_to(start, outer + neutral.shape).reshape(outer + kept)
        return fold(start, np.broadcast_to(terms, outer + shape)).reshape(outer + neutral.shape)[()]

    return reduction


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
    left, right, kept = ("..." + "".join(ascii_letters[dim] for dim in m.projected_dims) for m in op.indexing_maps)
    if not op.is_masked:
        return lambda lanes, lhs, rhs, acc: acc + np.einsum(f"{left},{right}->{kept}", lhs, rhs)
    points = "..." + ascii_letters[: op.indexing_maps[0].dim_count]

    def masked(lanes: Lanes, lhs: Array, rhs: Array, acc: Array, mask: Array) -> Array:
        products = np.einsum(f"{left},{right}->{points}", lhs, rhs)
        return acc + np.einsum(f"{points}->{kept}", np.where(mask, products, 0))

    return masked
