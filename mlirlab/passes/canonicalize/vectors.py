"""Vector transfers on tensors: they reach through slices, and vectors stay in registers between a write and a read."""

from typing import TypeGuard, TypeVar

from mlirlab.dialects import affine, scf, tensor, vector
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.vector.building import combine, reshaped
from mlirlab.dialects.vector.transfers import Transfer
from mlirlab.ir import AffineMap, Op, TensorType, Value, VectorType, rewriter
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, constant_of, integer_of, pattern

SomeTransfer = TypeVar("SomeTransfer", bound=Transfer)


def _is_plain(op: object, cls: type[SomeTransfer]) -> TypeGuard[SomeTransfer]:
    """Whether it is a transfer of this kind on a tensor, in which every lane takes part."""
    return isinstance(op, cls) and isinstance(op.base.type, TensorType) and op.is_whole


def same_lanes(first: Transfer, second: Transfer) -> bool:
    place, other = ((op.indices, op.permutation_map, op.vector_type) for op in (first, second))
    return place == other


def _covers(op: Transfer) -> bool:
    """Whether its lanes are exactly the elements of its tensor."""
    map, shape = op.permutation_map, op.base.type.shape
    fills = map.is_permutation and op.vector_type.shape == map.evaluate(shape)
    return fills and all(constant_of(index) == 0 for index in op.indices)


def moved_out_of_slice(build: Builder, op: Transfer, window: Windowed, base: Value) -> Op | None:
    """The same transfer on the whole tensor of which its own is this slice."""
    if set(window.strides) != {1}:
        return None
    kept, starts = window.kept_dims(op.base.type), list(window.offsets)
    for axis, index in zip(kept, op.indices):
        starts[axis] = affine.apply(build, dim(0) + dim(1), [starts[axis], index])
    map = AffineMap.of(len(starts), op.permutation_map.evaluate([dim(axis) for axis in kept]))
    indices = [tensor.size_value(build, start) for start in starts]
    return op.rebuilt(build, op.vector_type, base=base, indices=indices, permutation_map=map)


@pattern
def read_through_slice(op: vector.TransferRead, build: Builder) -> Op | None:
    """A read of all of a slice is a read of the tensor, at the slice's offsets."""
    window = op.base.owner
    if not (_is_plain(op, vector.TransferRead) and isinstance(window, tensor.ExtractSlice)):
        return None
    dims, shape = op.permutation_map.plain_dims, op.base.type.shape
    sizes = [op.vector_type.shape[dims.index(axis)] if axis in dims else 1 for axis in range(len(shape))]
    # A read that overruns its slice must still be reported.
    is_inside = all(constant_of(at) == 0 and size <= extent for at, size, extent in zip(op.indices, sizes, shape))
    return moved_out_of_slice(build, op, window, window.source) if is_inside else None


@pattern
def write_through_slice(op: tensor.InsertSlice, build: Builder) -> Op | None:
    """A tile that is written whole and then inserted is written straight into the tensor."""
    write = op.source.owner
    return (
        moved_out_of_slice(build, write, op, op.dest)
        if _is_plain(write, vector.TransferWrite) and _covers(write)
        else None
    )


@pattern
def forward_written_vector(op: vector.TransferRead, build: Builder) -> Value | None:
    """A read of the lanes that were just written is the vector that was written."""
    write = op.base.owner
    if _is_plain(op, vector.TransferRead) and _is_plain(write, vector.TransferWrite) and same_lanes(op, write):
        return write.value
    return None


@pattern
def skip_overwritten_write(op: vector.TransferWrite, build: Builder) -> Op | None:
    """Of two writes to the same lanes, only the second shows."""
    earlier = op.base.owner
    if not (_is_plain(op, vector.TransferWrite) and _is_plain(earlier, vector.TransferWrite)):
        return None
    if not same_lanes(op, earlier):
        return None
    op.update(base=earlier.base)
    return op


@pattern
def infer_in_bounds(op: Transfer, build: Builder) -> Op | None:
    """A dimension is in bounds if its start is a constant, and the type leaves room from there."""
    flags = list(op.in_bounds)
    for lane, (axis, size) in enumerate(zip(op.permutation_map.plain_dims, op.vector_type.shape)):
        if axis is not None and (start := integer_of(op.indices[axis])) is not None:
            flags[lane] |= 0 <= start <= op.base.type.shape[axis] - size
    if flags == list(op.in_bounds):
        return None
    op.update(in_bounds=flags)
    return op


@pattern
def drop_unit_reduction(op: vector.MultiDimReduction, build: Builder) -> Value | None:
    """A reduction along dimensions of size 1 only combines each element with the accumulator."""
    if (
        op.acc is None
        or op.is_masked
        or not isinstance(op.acc.type, VectorType)
        or op.acc.type.size < op.source.type.size
    ):
        return None
    return combine(build, op.kind, op.acc, reshaped(build, op.source, op.acc.type.shape))


@pattern
def carry_accumulator(op: scf.For, build: Builder) -> Op | None:
    """A loop that only reads and rewrites one whole tile carries it as a vector, not as a tensor."""
    for position, (carried, yielded) in enumerate(zip(op.iter_args, op.body.yielded)):
        write = yielded.owner
        if not (_is_plain(write, vector.TransferWrite) and write.base is carried and _covers(write)):
            continue
        others = [user for user in carried.users if user is not write]
        read = others[0] if len(others) == 1 else None
        if not (_is_plain(read, vector.TransferRead) and same_lanes(read, write)):
            continue
        if yielded.use_count > 1 or any(op.body.defines(value) for value in (*read.indices, read.padding)):
            continue
        start, result = op.inits[position], op.results[position]
        op.set_operand(len(op.operands) - len(op.inits) + position, build.clone(read, {carried: start}).result)
        last = build.at(op.parent_block, op.next).clone(write, {carried: start, write.value: result})
        result.replace_with(last.result)
        last.update(value=result)
        op.body.entry.terminator.set_operand(position, write.value)
        rewriter.set_type(carried, read.vector_type)
        rewriter.set_type(result, read.vector_type)
        read.result.replace_with(carried)
        read.erase()
        write.erase()
        return op
    return None
