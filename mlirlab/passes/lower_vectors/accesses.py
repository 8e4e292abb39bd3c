"""Loads, stores, gathers and scatters become 1-D, and scalar where the processor has no instruction for them."""

from collections.abc import Sequence

from mlirlab.dialects import affine, arith, memref, tensor, vector
from mlirlab.dialects.vector.building import extract, from_rows, from_scalars, guarded, positions, row_type, zeros
from mlirlab.dialects.vector.gathers import IndexedAccess
from mlirlab.dialects.vector.loads import Access, Consecutive, MaskedAccess
from mlirlab.dialects.vector.origins import Position
from mlirlab.ir import MemRefType, Op, Value, VectorType, i32, index, rewriter, scalar_of
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, pattern


def _vector_type(op: Access) -> VectorType:
    return next(value.type for value in (*op.results, *op.operands[::-1]) if isinstance(value.type, VectorType))


@pattern
def unroll_access(op: Access, build: Builder) -> Sequence[Value] | None:
    """An access to a vector of several dimensions is one for each of its rows."""
    type = _vector_type(op)
    if type.rank < 2 or isinstance(op.base.type.element, VectorType) or isinstance(op.parent, vector.Mask):
        return None

    def access_row(position: Position, base: Value) -> Op:
        vectors = [operand for operand in op.operands if isinstance(operand.type, VectorType)]
        rows = {operand: extract(build, operand, position) for operand in vectors}
        indices: list[Value] = list(op.indices)
        if isinstance(op, Consecutive):
            for axis, step in zip(range(len(indices) - 2, -1, -1), reversed(position)):
                indices[axis] = tensor.size_value(build, affine.apply(build, dim(0) + step, [indices[axis]]))
        access = build.clone(op, rows | {op.base: base})
        access.update(indices=indices)
        if access.results and access.result.type == type:
            rewriter.set_type(access.result, row_type(type))
        return access

    if op.results and op.result.type == type:
        return [from_rows(build, type, lambda position: access_row(position, op.base).result)]
    results: Sequence[Value] = []
    for position in positions(build, type.shape[:-1]):
        results = access_row(position, results[0] if results else op.base).results
    return results


@pattern
def pack_by_indices(op: MaskedAccess, build: Builder) -> Op | None:
    """An expanding load is a gather, in which a lane's index counts the active lanes before it. A store likewise."""
    if not op.packs or op.value.type.rank != 1:
        return None
    counts = [zeros(build, i32)]
    for lane in range(op.value.type.size - 1):
        counts.append(build(arith.AddI, counts[-1], build(arith.ExtUI, extract(build, op.mask, (lane,)), type=i32)))
    steps = build(vector.FromElements, counts, type=op.value.type.with_element(i32))
    return build.op(vector.Gather if op.results else vector.Scatter, op.base, op.indices, steps, op.mask, op.value)


@pattern
def access_lane_by_lane(op: IndexedAccess, build: Builder) -> Sequence[Value] | None:
    """Each lane of a gather or a scatter is a scalar access, under an `scf.if` on its mask."""
    if op.value.type.rank != 1 or isinstance(op.parent, vector.Mask):
        return None
    is_buffer = isinstance(op.base.type, MemRefType)
    sizes = [tensor.size_value(build, size) for size in tensor.sizes_of(build, op.base)]

    def indices_of(build: Builder, lane: Position) -> Sequence[Value]:
        """A step counts elements in row-major order, so it may lead into another row."""
        step = arith.convert(build, extract(build, op.steps, lane), index)
        indices: list[Value] = list(op.indices)
        for axis in reversed(range(len(indices))):
            indices[axis] = build(arith.AddI, indices[axis], step)
            if axis:
                step = build(arith.FloorDivSI, indices[axis], sizes[axis])
                indices[axis] = build(arith.SubI, indices[axis], build(arith.MulI, step, sizes[axis]))
        return indices

    def load(lane: Position) -> Value:
        def active(build: Builder) -> list[Value]:
            return [build(memref.Load if is_buffer else tensor.Extract, op.base, indices_of(build, lane))]

        return guarded(build, extract(build, op.mask, lane), active, [extract(build, op.value, lane)])[0]

    def store(lane: Position, tensors: Sequence[Value]) -> Sequence[Value]:
        def active(build: Builder) -> list[Value]:
            scalar, indices = extract(build, op.value, lane), indices_of(build, lane)
            if is_buffer:
                return build.op(memref.Store, scalar, op.base, indices).results
            return [build(tensor.Insert, scalar, tensors[0], indices)]

        return guarded(build, extract(build, op.mask, lane), active, tensors)

    if isinstance(op, vector.Gather):
        return [from_scalars(build, op.value.type, load)]
    results: Sequence[Value] = [] if is_buffer else [op.base]
    for lane in positions(build, op.value.type.shape):
        results = store(lane, results)
    return results


@pattern
def scalarize_strided_gather(op: IndexedAccess, build: Builder) -> Sequence[Value] | Op | None:
    """A processor gathers only whole bytes, counting from one address."""
    base = op.base.type
    is_flat = isinstance(base, MemRefType) and base.strided.strides[-1:] in ((), (1,))
    return None if is_flat and scalar_of(base).width % 8 == 0 else access_lane_by_lane.attempt(op, build)
