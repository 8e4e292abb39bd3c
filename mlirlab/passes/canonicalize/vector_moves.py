"""Moves of a vector's elements that cancel or merge, and masks that are known."""

from mlirlab.analysis.folding import splat_of
from mlirlab.dialects import arith, vector
from mlirlab.dialects.vector.building import broadcast, extract, reshaped, transposed
from mlirlab.dialects.vector.origins import origin_of, static_position
from mlirlab.ir import Op, Value, VectorType, rewriter, shape_of
from mlirlab.rewrite import Builder, integer_of, is_constant, pattern


@pattern
def extract_from_origin(op: vector.Extract, build: Builder) -> Value | None:
    """A part that was only inserted, broadcast or moved is taken from where it came from."""
    position = static_position(op)
    if position is None or origin_of(op.source, position) == (op.source, position):
        return None
    return extract(build, op.source, position)


@pattern
def make_position_static(op: vector.Extract | vector.Insert, build: Builder) -> Op | None:
    """An index that is a constant, and in bounds, becomes part of the op."""
    whole = op.source if isinstance(op, vector.Extract) else op.dest
    position = list(op.position)
    for axis, size in enumerate(shape_of(whole.type)[: len(position)]):
        number = integer_of(position[axis])
        if number is not None and 0 <= number < size:
            position[axis] = number
    if position == list(op.position):
        return None
    op.update(position=position)
    return op


@pattern
def merge_broadcasts(op: vector.Broadcast, build: Builder) -> Value | None:
    """A broadcast of a broadcast is one broadcast."""
    inner = op.source.owner
    return broadcast(build, inner.source, op.result.type) if isinstance(inner, vector.Broadcast) else None


@pattern
def merge_transposes(op: vector.Transpose, build: Builder) -> Value | None:
    """A transpose of a transpose is one transpose, or none."""
    return transposed(build, op.source, op.permutation) if isinstance(op.source.owner, vector.Transpose) else None


@pattern
def merge_shape_casts(op: vector.ShapeCast, build: Builder) -> Value | None:
    """A shape cast of a shape cast is one shape cast, or none."""
    inner = op.source.owner
    return reshaped(build, inner.source, op.result.type.shape) if isinstance(inner, vector.ShapeCast) else None


@pattern
def rearrange_splat(
    op: vector.Transpose | vector.ShapeCast | vector.ExtractStridedSlice, build: Builder
) -> Value | None:
    """However a broadcast scalar is moved about, it is a broadcast scalar."""
    inner = op.source.owner
    if isinstance(inner, vector.Broadcast) and not isinstance(inner.source.type, VectorType):
        return broadcast(build, inner.source, op.result.type)
    return None


@pattern
def make_mask_constant(op: vector.CreateMask, build: Builder) -> Value | None:
    """A mask whose sizes are constants is a `constant_mask`."""
    if not all(map(is_constant, op.sizes)):
        return None
    limits = op.result.type.shape or (1,)
    counts = [min(max(integer_of(size) or 0, 0), limit) for size, limit in zip(op.sizes, limits)]
    return build(vector.ConstantMask, mask_dim_sizes=counts if all(counts) else [0] * len(counts), type=op.result.type)


def _is_all_true(mask: Value) -> bool:
    if isinstance(mask.owner, vector.ConstantMask):
        return mask.owner.mask_dim_sizes == (shape_of(mask.type) or (1,))
    return isinstance(mask.owner, arith.Constant) and bool(splat_of(mask))


@pattern
def drop_full_mask(op: vector.Mask, build: Builder) -> list[Value] | None:
    """A mask that lets every lane through does nothing."""
    if not _is_all_true(op.mask):
        return None
    for inner in op.body.entry.ops[:-1]:
        rewriter.move_before(inner, op)
    return list(op.body.yielded)
