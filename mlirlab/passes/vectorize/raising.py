"""Finds the `vector.contract` in a sum of products, and moves broadcasts and transposes past elementwise ops."""

from collections.abc import Sequence

from mlirlab.analysis.folding import splat_of
from mlirlab.dialects import affine, arith, memref, tensor, vector
from mlirlab.dialects.vector.building import Laid, broadcast, contract, extract, transposed
from mlirlab.dialects.vector.origins import static_position
from mlirlab.ir import AffineMap, Op, Type, Value, VectorType, element_of, like, rewriter, shape_of
from mlirlab.ir.affine import dim
from mlirlab.passes.vectorize.lanes import is_arithmetic
from mlirlab.rewrite import Builder, pattern


@pattern
def contract_products(op: vector.MultiDimReduction, build: Builder) -> Op | None:
    """A sum of products is a contraction."""
    product = op.source.owner
    if op.kind != "add" or op.acc is None or not op.reduction_dims or not isinstance(product, arith.MulF | arith.MulI):
        return None
    loops = tuple(range(op.source.type.rank))
    kept = tuple(loop for loop in loops if loop not in op.reduction_dims)
    return contract(build, Laid(product.lhs, loops), Laid(product.rhs, loops), Laid(op.acc, kept))


def _set_factor(op: vector.Contraction, side: int, factor: Value, loops: Sequence[int]) -> Op:
    maps = list(op.indexing_maps)
    maps[side] = AffineMap.projection(len(op.iterator_types), loops)
    op.set_operand(side, factor)
    op.update(indexing_maps=maps)
    return op


@pattern
def absorb_transpose(op: vector.Contraction, build: Builder) -> Op | None:
    """The transpose of a factor goes into its indexing map."""
    for side in (0, 1):
        maker, loops = op.operands[side].owner, op.indexing_maps[side].projected_dims
        if isinstance(maker, vector.Transpose):
            return _set_factor(op, side, maker.source, [loops[maker.permutation.index(k)] for k in range(len(loops))])
    return None


@pattern
def absorb_broadcast(op: vector.Contraction, build: Builder) -> Op | None:
    """A factor need not be broadcast along a parallel loop that the other factor has."""
    for side in (0, 1):
        factor, loops = op.operands[side], op.indexing_maps[side].projected_dims
        if not isinstance(factor.owner, vector.Broadcast):
            continue
        source = factor.owner.source
        added = len(loops) - len(shape_of(source.type))
        others = set(op.indexing_maps[1 - side].projected_dims) & set(op.indexing_maps[2].projected_dims)
        if added and set(loops[:added]) <= others and shape_of(source.type) == shape_of(factor.type)[added:]:
            return _set_factor(op, side, source, loops[added:])
    return None


@pattern
def absorb_extensions(op: vector.Contraction, build: Builder) -> Op | None:
    """A contraction widens its own factors."""
    left, right = op.lhs.owner, op.rhs.owner
    if not isinstance(left, arith.ExtF | arith.ExtSI) or not isinstance(right, type(left)):
        return None
    op.update(lhs=left.operand, rhs=right.operand)
    return op


def on_other_shape(build: Builder, op: Op, operands: Sequence[Value]) -> Value:
    """An elementwise op, built again on operands of another shape."""
    copy = build.clone(op)
    for position, operand in enumerate(operands):
        copy.set_operand(position, operand)
    rewriter.set_type(copy.result, like(operands[-1].type, element_of(op.result.type)))
    return copy.result


def is_on_vectors(op: Op) -> bool:
    """Whether it is elementwise, with one result, and takes only vectors."""
    is_single = len(op.results) == 1 and bool(op.operands)
    return is_single and is_arithmetic(op) and all(isinstance(operand.type, VectorType) for operand in op.operands)


def _before_move(build: Builder, operand: Value, move: Op, shape: Type) -> Value | None:
    """What the operand was before it was moved as `move` moves its source. A splat can have any shape."""
    if (number := splat_of(operand)) is not None:
        return arith.constant(build, number, like(shape, element_of(operand.type)))
    maker = operand.owner
    if isinstance(maker, vector.Transpose) and isinstance(move, vector.Transpose):
        return maker.source if maker.permutation == move.permutation else None
    if isinstance(maker, vector.Broadcast) and isinstance(move, vector.Broadcast):
        return maker.source if maker.source.type == like(shape, element_of(operand.type)) else None
    return None


@pattern
def sink_move(op: Op, build: Builder) -> Value | None:
    """If all operands of an elementwise op are broadcast alike, or transposed alike, its result is instead."""
    makers = (operand.owner for operand in op.operands)
    move = next((maker for maker in makers if isinstance(maker, vector.Broadcast | vector.Transpose)), None)
    if move is None or not is_on_vectors(op):
        return None
    sources = [source for operand in op.operands if (source := _before_move(build, operand, move, move.source.type))]
    if len(sources) < len(op.operands):
        return None
    result = on_other_shape(build, op, sources)
    if isinstance(move, vector.Transpose):
        return transposed(build, result, move.permutation)
    return broadcast(build, result, op.result.type)


@pattern
def extract_before_computing(op: vector.Extract, build: Builder) -> Value | None:
    """If only one part of an elementwise result is used, only that part is computed."""
    maker, position = op.source.defining_op, static_position(op)
    if maker is None or position is None or op.source.use_count > 1 or not is_on_vectors(maker):
        return None
    return on_other_shape(build, maker, [extract(build, operand, position) for operand in maker.operands])


@pattern
def load_only_what_is_used(op: vector.Extract, build: Builder) -> Value | None:
    """If only one part of a loaded vector is used, only that part is loaded."""
    load = op.source.owner
    if not isinstance(load, vector.Load) or op.source.use_count > 1 or shape_of(load.base.type.element):
        return None
    indices: list[Value] = list(load.indices)
    first = len(indices) - op.source.type.rank
    if first < 0 or not static_position(op):
        return None
    early = build.at(load.parent_block, load)  # memory may change after the load
    for axis, at in enumerate(op.position, first):
        indices[axis] = tensor.size_value(early, affine.apply(early, dim(0) + dim(1), [indices[axis], at]))
    cls = vector.Load if isinstance(op.result.type, VectorType) else memref.Load
    return early(cls, load.base, indices, type=op.result.type)


@pattern
def store_scalar(op: vector.Store, build: Builder) -> Op | None:
    """Storing a vector of one broadcast scalar is storing the scalar."""
    maker = op.value.owner
    if isinstance(maker, vector.Broadcast) and op.value.type.size == 1 and maker.source.type == op.base.type.element:
        return build.op(memref.Store, maker.source, op.base, op.indices)
    return None


@pattern
def find_outer_product(op: arith.MulF | arith.MulI, build: Builder) -> Value | None:
    """A broadcast column times a broadcast row is an outer product."""
    if len(shape_of(op.result.type)) != 2:
        return None
    for columns, rows in ((op.lhs, op.rhs), (op.rhs, op.lhs)):
        turned = columns.owner
        if isinstance(turned, vector.Transpose) and turned.permutation == (1, 0):
            column, row = _repeated_row(turned.source), _repeated_row(rows)
            if column and row:
                return build(vector.OuterProduct, column, row)
    return None


def _repeated_row(matrix: Value) -> Value | None:
    maker = matrix.owner
    if isinstance(maker, vector.Broadcast) and shape_of(maker.source.type) == shape_of(matrix.type)[1:]:
        return maker.source
    return None


SINKING = [sink_move, extract_before_computing]
TO_CONTRACT = [contract_products, absorb_transpose, absorb_broadcast]
