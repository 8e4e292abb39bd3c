"""Constant bounds on sizes, such as the 4 of a tile that is `min(4, n - i)` long."""

from math import inf

from mlirlab.dialects import affine, memref, tensor
from mlirlab.dialects.affine.indices import Evaluating
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.tensor import Size
from mlirlab.ir import DYNAMIC, AffineExpr, AffineMap, Block, Bounds, LoopLike, TensorType, Value, index, shape_of
from mlirlab.ir.affine import Variable
from mlirlab.passes.canonicalize.sizes import shaped_like
from mlirlab.rewrite import Builder, integer_of, pattern

_DEEPEST = 12  # how many ops to look through
Interval = tuple[float, float]


def largest(size: Size) -> int | None:
    _, high = _interval(size, _DEEPEST)
    return None if high == inf else max(int(high), 0)


def largest_dimension(value: Value, axis: int) -> int | None:
    _, high = _dimension(value, axis, _DEEPEST)
    return None if high == inf else max(int(high), 0)


def _dimension(value: Value, axis: int, depth: int) -> Interval:
    size, maker = shape_of(value.type)[axis], value.owner
    if size != DYNAMIC:
        return size, size
    if isinstance(maker, tensor.ExtractSlice | memref.SubView):
        return _interval(maker.sizes[maker.kept_dims(maker.result.type)[axis]], depth)
    if isinstance(maker, tensor.Empty):
        return _interval(filled_in(maker.result.type.shape, maker.sizes)[axis], depth)
    like = shaped_like(value) if isinstance(value.type, TensorType) else None
    return _dimension(like, axis, depth) if like and like.type_as(TensorType).ranked else (0, inf)


def _interval(size: Size | None, depth: int) -> Interval:
    if size is not None and (number := integer_of(size)) is not None:
        return number, number
    if not isinstance(size, Value) or not depth:
        return -inf, inf
    maker = size.owner
    if isinstance(maker, tensor.Dim | memref.Dim) and (axis := integer_of(maker.index)) is not None:
        return _dimension(maker.source, axis, depth - 1) if 0 <= axis < maker.source.type.rank else (0, inf)
    if isinstance(maker, Evaluating):
        inputs = [_interval(operand, depth - 1) for operand in maker.inputs]
        lows, highs = zip(*(_evaluated(result, inputs, maker.map.dim_count) for result in maker.map.results))
        pick = min if isinstance(maker, affine.Min) else max
        return pick(lows), pick(highs)
    if isinstance(maker, Block) and isinstance(maker.parent, LoopLike) and size.type == index:
        for bounds in maker.parent.bounds():
            if bounds.variable is size:
                return _positions(bounds, depth - 1)
    return -inf, inf


def _positions(bounds: Bounds, depth: int) -> Interval:
    (first, latest_first), (_, end) = _interval(bounds.lower, depth), _interval(bounds.upper, depth)
    step = None if bounds.step is None else integer_of(bounds.step)
    if step is not None and step > 0 and first == latest_first < end < inf:
        return first, first + (end - 1 - first) // step * step
    return first, end - 1


@pattern
def drop_unreached_limits(op: affine.Min | affine.Max, build: Builder) -> Value | None:
    """In `min(4, 16 - i)`, the second never counts if the loop keeps `i` at most 12."""
    inputs = [_interval(operand, _DEEPEST) for operand in op.inputs]
    kept = list(op.map.results)
    sign = 1 if isinstance(op, affine.Min) else -1
    for result in op.map.results:
        margins = (
            _evaluated((result - other) * sign, inputs, op.map.dim_count)[0] for other in kept if other is not result
        )
        if any(margin >= 0 for margin in margins):
            kept.remove(result)
    if len(kept) == len(op.map.results):
        return None
    extreme = affine.minimum if isinstance(op, affine.Min) else affine.maximum
    return tensor.size_value(
        build, extreme(build, AffineMap.of(op.map.dim_count, kept, op.map.symbol_count), op.inputs)
    )


def _evaluated(formula: AffineExpr, inputs: list[Interval], dim_count: int) -> Interval:
    low: float = formula.constant
    high = low
    for atom, factor in formula.terms:
        if not isinstance(atom, Variable):
            return -inf, inf
        ends = [end * factor for end in inputs[atom.position + (dim_count if atom.kind == "s" else 0)]]
        low, high = low + min(ends), high + max(ends)
    return low, high
