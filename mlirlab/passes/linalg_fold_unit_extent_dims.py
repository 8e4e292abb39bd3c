"""Removes loops that run once, and the dimensions of size 1 that they index."""

from mlirlab.dialects import linalg, memref, tensor
from mlirlab.ir import DYNAMIC, AffineExpr, AffineMap, MemRefType, Op, TensorType, Value, shape_of
from mlirlab.ir.affine import as_expr, dim
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, apply_patterns, pattern


@pattern
def drop_unit_loops(op: linalg.Generic, build: Builder) -> Op | None:
    """A loop that runs once is removed, and its index becomes 0."""
    extents = op.extents
    dropped = {loop for loop, extent in enumerate(extents) if extent == 1}
    while needed := _needed_loops(op, dropped):
        dropped -= needed
    if not dropped:
        return None
    kept = [loop for loop in range(len(extents)) if loop not in dropped]
    places = [dim(kept.index(loop)) if loop in kept else as_expr(0) for loop in range(len(extents))]
    linalg.substitute_loops(op, places, kept)
    return op


def _needed_loops(op: linalg.Generic, dropped: set[int]) -> set[int]:
    """Without d1, the index `d0 + d1` would say that d0 runs over the whole dimension, which must then be true."""
    extents, needed = op.extents, set[int]()
    zeroed = [0 if loop in dropped else dim(loop) for loop in range(len(extents))]
    for map, operand in zip(op.maps, op.operands):
        for result, size in zip(map.results, shape_of(operand.type)):
            loop = result.substitute(zeroed).dim
            becomes_plain = result.dim is None
            if becomes_plain and loop is not None and (size == DYNAMIC or size != extents[loop]):
                needed |= result.dims & dropped
    return needed


@pattern
def drop_unit_dims(op: linalg.Generic, build: Builder) -> list[Value] | None:
    """A dimension of size 1 that is always read at 0 is reshaped away."""
    kept = [_kept_axes(operand, map.results) for operand, map in zip(op.operands, op.maps)]
    if all(len(axes) == len(map.results) for axes, map in zip(kept, op.maps)):
        return None
    operands = [_squeezed(build, operand, axes) for operand, axes in zip(op.operands, kept)]
    maps = [AffineMap.of(op.loop_count, (map.results[axis] for axis in axes)) for axes, map in zip(kept, op.maps)]
    count = len(op.inputs)
    squeezed = build.op(
        linalg.Generic,
        operands[:count],
        operands[count:],
        indexing_maps=maps,
        iterator_types=op.iterators,
        body=op.body.clone(),
    )
    linalg.copy_attributes(op, squeezed)
    restored = [_restored(build, *each) for each in zip(squeezed.results, op.inits, kept[count:])]
    return [tensor.cast(build, value, result.type) for value, result in zip(restored, op.results)]


def _kept_axes(operand: Value, indices: tuple[AffineExpr, ...]) -> list[int]:
    type = operand.type
    is_plain_tensor = isinstance(type, TensorType) and type.encoding is None
    is_plain_memref = isinstance(type, MemRefType) and type.layout is None
    if not (is_plain_tensor or is_plain_memref):
        return list(range(len(indices)))
    sizes = shape_of(type)
    return [axis for axis, index in enumerate(indices) if not (sizes[axis] == 1 and index.is_constant)]


def _groups(kept: list[int], rank: int) -> tuple[tuple[int, ...], ...]:
    """Each dropped dimension joins the next one that is kept, or else the last."""
    ends = [*(axis + 1 for axis in kept[:-1]), rank] if kept else []
    return tuple(tuple(range(start, end)) for start, end in zip([0, *ends], ends))


def _squeezed(build: Builder, value: Value, kept: list[int]) -> Value:
    whole, owner = value.type, value.owner
    if not isinstance(whole, TensorType | MemRefType) or len(kept) == whole.rank:
        return value
    type, groups = whole.with_shape(whole.shape[axis] for axis in kept), _groups(kept, whole.rank)
    if isinstance(owner, tensor.Empty):
        return build(tensor.Empty, owner.sizes, type=type)
    if isinstance(owner, tensor.ExpandShape) and (owner.source.type, owner.reassociation) == (type, groups):
        return owner.source
    if isinstance(type, MemRefType):
        return build(memref.CollapseShape, value, reassociation=groups, type=type)
    return build(tensor.CollapseShape, value, reassociation=groups, type=type)


def _restored(build: Builder, value: Value, init: Value, kept: list[int]) -> Value:
    rank = len(shape_of(init.type))
    if len(kept) == rank:
        return value
    return build(tensor.ExpandShape, value, tensor.sizes_of(build, init), reassociation=_groups(kept, rank))


@compiler_pass("linalg-fold-unit-extent-dims")
def fold_unit_extent_dims(module: Op, journal: Journal) -> None:
    """Removes from each `linalg.generic` the loops that run once and the dimensions of size 1.

    Frameworks broadcast by way of such dimensions. Without them, the maps say plainly what is broadcast.
    """
    apply_patterns(module, [drop_unit_loops, drop_unit_dims], journal)
