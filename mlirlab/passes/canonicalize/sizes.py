"""Resolving `tensor.dim`: a size is asked of the op that first knew it, so no tensor is kept only for its shape."""

import math
from typing import Any

from mlirlab.dialects import arith, iree_linalg_ext, linalg, scf, tensor
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.iree_tensor_ext import DispatchTensorLoad
from mlirlab.ir import DYNAMIC, ELEMENTWISE, AffineMap, Block, Op, TensorType, Value
from mlirlab.ir.affine import symbol
from mlirlab.rewrite import Builder, Journal, constant_of, pattern
from mlirlab.runtime.interfaces import UpdatesDestination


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
def resolve_dim(op: Op, build: Builder) -> Value | None:
    """The size of a dimension comes from its type, or from the operands of the op that made the tensor."""
    if op.name not in ("tensor.dim", "memref.dim"):
        return None
    source, axis = op.operands[0], constant_of(op.operands[1])
    if axis is None or not 0 <= axis < source.type.rank:
        return None
    size = source.type.shape[axis]
    if size == DYNAMIC:
        size = size_from_maker(build, source, int(axis)) if isinstance(source.type, TensorType) else None
    return size if size is None or isinstance(size, Value) else arith.constant(build, size)


def size_from_maker(build: Builder, value: Value, axis: int) -> tensor.Size | None:
    """The size in terms of the operands of the op that made the tensor, if that op tells."""

    def size(source: Value, axis: int) -> tensor.Size:
        return tensor.size_of(build, source, axis)

    if (like := shaped_like(value)) is not None:
        return size(like, axis) if like.type.ranked else None
    op = value.owner
    match op:
        case tensor.Empty():
            return filled_in(value.type.shape, op.sizes)[axis]
        case tensor.ExtractSlice():
            return op.sizes[op.kept_dims(value.type)[axis]]
        case DispatchTensorLoad():
            return op.sizes[op.kept(value.type)[axis]]
        case tensor.Pad():
            return _affine(build, sum, [size(op.source, axis), op.low[axis], op.high[axis]])
        case tensor.Concat():
            parts = op.operands if axis == op.dim else op.operands[:1]
            return _affine(build, sum, [size(part, axis) for part in parts])
        case tensor.CollapseShape():
            return _affine(build, math.prod, [size(op.operands[0], part) for part in op.reassociation[axis]])
        case tensor.ExpandShape():
            return op.output_shape[axis] if op.output_shape else None
        case tensor.Generate() | tensor.Splat():
            return filled_in(value.type.shape, op.sizes)[axis]
    return None


def _affine(build: Builder, combine: Any, sizes: list[tensor.Size]) -> Value:
    values = [size for size in sizes if isinstance(size, Value)]
    terms = [symbol(values.index(size)) if isinstance(size, Value) else size for size in sizes]
    return build("affine.apply", values, map=AffineMap.of(0, [combine(terms)], len(values)))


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
    if op.has(ELEMENTWISE) and op.name.startswith(("arith.", "math.")):
        return next((operand for operand in op.operands if isinstance(operand.type, TensorType)), None)
    return _destination(value)


def _destination(value: Value) -> Value | None:
    op = value.owner
    if isinstance(op, linalg.Structured | scf.Forall | iree_linalg_ext.Updating):
        return op.inits[value.index]
    if isinstance(op, linalg.Composite):
        return op.dest
    if isinstance(op, tensor.Cast):
        return op.operands[0]
    return op.destination_of(op.result) if isinstance(op, UpdatesDestination) and len(op.results) == 1 else None


def kept_shape(loop: CarryingLoop, position: int) -> Value | None:
    """A carried tensor keeps its shape if each iteration only updates it."""
    value: Value | None = loop.body.yielded[position]
    while value is not None and value is not loop.iter_args[position]:
        value = kept_shape(value.owner, value.index) if isinstance(value.owner, CarryingLoop) else _destination(value)
    return None if value is None else loop.inits[position]
