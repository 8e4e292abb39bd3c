"""Resolving `tensor.dim`: a size is asked of the op that first knew it, so no tensor is kept only for its shape."""

import math
from collections.abc import Callable

from mlirlab.dialects import affine, arith, memref, scf, tensor
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.iree_tensor_ext import DispatchTensorLoad
from mlirlab.ir import DYNAMIC, AffineExpr, AffineMap, Block, DestinationStyle, Op, TensorType, Value
from mlirlab.ir.affine import symbol
from mlirlab.rewrite import Builder, Journal, integer_of, pattern


def shorten_dim_chains(root: Op, journal: Journal) -> None:
    """Point each `tensor.dim` at the first of a chain of updates. One step at a time, that would be quadratic."""
    first_of: dict[Value, Value] = {}
    for op in root.walk():
        for result in op.results:
            earlier = shaped_like(result) if isinstance(result.type, TensorType) else None
            if earlier and earlier.type == result.type:
                first_of[result] = first_of.get(earlier, earlier)
        if isinstance(op, tensor.Dim) and op.source in first_of:
            journal.match(op, resolve_dim.name, resolve_dim.doc)
            op.update(source=first_of[op.source])


@pattern
def resolve_dim(op: tensor.Dim | memref.Dim, build: Builder) -> Value | None:
    """The size of a dimension comes from its type, or from the operands of the op that made the tensor."""
    source, axis = op.source, integer_of(op.index)
    if axis is None or not 0 <= axis < source.type.rank:
        return None
    if source.type.shape[axis] != DYNAMIC:
        return arith.constant(build, source.type.shape[axis])
    size = size_from_maker(build, source, axis) if isinstance(op, tensor.Dim) else None
    return None if size is None else tensor.size_value(build, size)


def size_from_maker(build: Builder, value: Value, axis: int) -> tensor.Size | None:
    """The size in terms of the operands of the op that made the tensor, if that op tells."""

    def size(source: Value, axis: int) -> tensor.Size:
        return tensor.size_of(build, source, axis)

    if (like := shaped_like(value)) is not None:
        return size(like, axis) if like.type_as(TensorType).ranked else None
    op, type = value.owner, value.type_as(TensorType)
    match op:
        case tensor.Empty() | tensor.Generate() | tensor.Splat():
            return filled_in(type.shape, op.sizes)[axis]
        case tensor.ExtractSlice():
            return op.sizes[op.kept_dims(type)[axis]]
        case DispatchTensorLoad():
            return op.sizes[op.kept(type)[axis]]
        case tensor.Pad():
            return _affine(build, sum, [size(op.source, axis), op.low[axis], op.high[axis]])
        case tensor.Concat():
            parts = op.operands if axis == op.dim else op.operands[:1]
            return _affine(build, sum, [size(part, axis) for part in parts])
        case tensor.CollapseShape():
            return _affine(build, math.prod, [size(op.operands[0], part) for part in op.reassociation[axis]])
        case tensor.ExpandShape():
            return op.output_shape[axis] if op.output_shape else None
    return None


def _affine(
    build: Builder, combine: Callable[[list[AffineExpr | int]], AffineExpr | int], sizes: list[tensor.Size]
) -> Value:
    values = [size for size in sizes if isinstance(size, Value)]
    terms = [symbol(values.index(size)) if isinstance(size, Value) else size for size in sizes]
    return build(affine.Apply, values, map=AffineMap.of(0, [combine(terms)], len(values)))


def shaped_like(value: Value) -> Value | None:
    """An earlier value that surely has the same shape."""
    op = value.owner
    if isinstance(op, Block):
        loop = op.parent
        if isinstance(loop, scf.Forall):
            return loop.inits[loop.shared_outs.index(value)]
        return kept_shape(loop, value.index - 1) if isinstance(loop, CarryingLoop) else None
    if isinstance(op, CarryingLoop):
        return kept_shape(op, value.index)
    if isinstance(op, Elementwise):
        return next((operand for operand in op.operands if isinstance(operand.type, TensorType)), None)
    return _destination(value)


def _destination(value: Value) -> Value | None:
    op = value.owner
    if isinstance(op, tensor.Cast):
        return op.operands[0]
    if isinstance(op, DestinationStyle) and len(op.results) == len(op.destination_positions()):
        return op.destination_of(value)
    return None


def kept_shape(loop: CarryingLoop, position: int) -> Value | None:
    """A carried tensor keeps its shape if each iteration only updates it."""
    value: Value | None = loop.body.yielded[position]
    while value is not None and value is not loop.iter_args[position]:
        value = kept_shape(value.owner, value.index) if isinstance(value.owner, CarryingLoop) else _destination(value)
    return None if value is None else loop.inits[position]
