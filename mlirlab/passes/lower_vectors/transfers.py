"""A transfer is taken apart, first its map and then its leading dimensions, until loads and stores are left."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import affine, arith, memref, scf, tensor, vector
from mlirlab.dialects.vector.building import (
    assembled,
    both,
    broadcast,
    extract,
    guarded,
    positions,
    rearranged,
)
from mlirlab.dialects.vector.origins import Position
from mlirlab.dialects.vector.transfers import Transfer
from mlirlab.ir import AffineMap, MemRefType, Op, RegionBranch, ScalarType, Value, VectorType, i1, shape_of
from mlirlab.ir.affine import dim
from mlirlab.passes.common.loops import loop_nest
from mlirlab.rewrite import Builder, Pattern, pattern

Steps = Sequence[Value | int]
"""How far a part of a transfer lies along each of the vector's leading dimensions."""


@pattern
def lower_permutation_map(op: Transfer, build: Builder) -> Value | Op | None:
    """The lanes move in the order in which they lie. Broadcasting and transposing are ops of their own."""
    dims, type = op.permutation_map.plain_dims, op.vector_type
    if op.is_in_memory_order or op.is_masked or len(dims) != type.rank:
        return None
    moved = [dims.index(axis) for axis in sorted(op.permutation_map.projected_dims)]
    order = [lane for lane in range(type.rank) if lane not in moved] + moved
    plain = type.with_shape(type.shape[lane] for lane in moved)
    changes = {
        "permutation_map": AffineMap.projection(len(op.indices), sorted(op.permutation_map.projected_dims)),
        "in_bounds": [op.in_bounds[lane] for lane in moved],
    }
    if isinstance(op, vector.TransferWrite):
        value = rearranged(build, op.value, range(type.rank), moved) if moved else extract(build, op.value, (0,))
        return op.rebuilt(build, plain, value=broadcast(build, value, plain), **changes)
    read = op.rebuilt(build, plain, **changes).result
    spread = broadcast(build, read, type.with_shape(type.shape[lane] for lane in order))
    return rearranged(build, spread, order, range(type.rank))


def _place(build: Builder, op: Transfer, steps: Steps) -> tuple[list[Value], Value | None]:
    """The indices at which a part begins, and the condition that it is inside the base, or None if it always is."""
    indices: list[Value] = list(op.indices)
    is_inside = None
    for step, axis, promised in zip(steps, op.permutation_map.projected_dims, op.in_bounds):
        indices[axis] = tensor.size_value(build, affine.apply(build, dim(0) + dim(1), [indices[axis], step]))
        if not promised:
            size = tensor.size_value(build, tensor.size_of(build, op.base, axis))
            is_inside = both(build, is_inside, build(arith.CmpI, indices[axis], size, predicate="slt"))
    return indices, is_inside


def _move_part(
    build: Builder, op: Transfer, steps: Steps, mask: Value | None, base: Value, written: Value | None = None
) -> Sequence[Value]:
    """Read or write the part of the vector at `steps`, which may be one element. `mask` is the part's own."""
    depth, type = len(steps), op.vector_type
    indices, is_inside = _place(build, op, steps)
    is_element = depth == len(op.in_bounds)
    part = op.base.type.element if is_element else type.with_shape(type.shape[depth:])

    def move(build: Builder) -> Sequence[Value]:
        if not is_element and isinstance(part, VectorType):
            map = AffineMap.of(len(indices), op.permutation_map.results[depth:])
            fields = {"base": base, "indices": indices, "mask": mask, "in_bounds": op.in_bounds[depth:]}
            return op.rebuilt(build, part, permutation_map=map, value=written, **fields).results
        is_buffer = isinstance(base.type, MemRefType)
        if written:
            return build.op(memref.Store if is_buffer else tensor.Insert, written, base, indices).results
        return build.op(memref.Load if is_buffer else tensor.Extract, base, indices).results

    condition = both(build, is_inside, mask) if is_element else is_inside
    if condition is None:
        return move(build)
    if isinstance(op, vector.TransferRead):
        return guarded(build, condition, move, [broadcast(build, op.padding, part)])
    return guarded(build, condition, move, [base] if op.results else [])


def _unrolled(build: Builder, op: Transfer, depth: int) -> Sequence[Value]:
    """One transfer, or one scalar access, for each position in the first `depth` dimensions."""

    def mask_at(position: Position) -> Value | None:
        return extract(build, op.mask, position or (0,)) if op.mask else None

    if isinstance(op, vector.TransferWrite):
        results: Sequence[Value] = [op.base] if op.results else []
        for at in positions(build, op.vector_type.shape[:depth]):
            base = results[0] if results else op.base
            results = _move_part(build, op, at, mask_at(at), base, extract(build, op.value, at))
        return results
    return [assembled(build, op.vector_type, depth, lambda at: _move_part(build, op, at, mask_at(at), op.base)[0])]


def _lane_by_lane(build: Builder, op: Transfer) -> Sequence[Value]:
    """A loop that moves one element of a 1-D vector on each trip."""

    def trip(build: Builder, lane: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        mask = build(vector.Extract, op.mask, lane) if op.mask else None
        if isinstance(op, vector.TransferWrite):
            base = carried[0] if carried else op.base
            return _move_part(build, op, lane, mask, base, build(vector.Extract, op.value, lane))
        return [build(vector.Insert, _move_part(build, op, lane, mask, op.base)[0], carried[0], lane)]

    start = broadcast(build, op.padding, op.vector_type) if isinstance(op, vector.TransferRead) else op.base
    return loop_nest(build, [(0, op.vector_type.size, 1)], trip, [start] if op.results else [])


def _through_stack(build: Builder, op: Transfer, depth: int) -> Sequence[Value]:
    """Loops over the first `depth` dimensions. A loop cannot index registers, so the vector waits on the stack."""
    sizes = op.vector_type.shape[:depth]

    def spill(type: VectorType, value: Value | None) -> tuple[Value, Value]:
        """A buffer for the whole vector, and a view of it as parts."""
        whole = _at_start_of_scope(build, op)(memref.Alloca, type=MemRefType((), type))
        if value:
            build.op(memref.Store, value, whole, [])
        return whole, build(vector.TypeCast, whole, type=MemRefType(sizes, type.with_shape(type.shape[depth:])))

    is_write = isinstance(op, vector.TransferWrite)
    whole, parts = spill(op.vector_type, op.operands[0] if is_write else None)
    masks = spill(op.mask.type, op.mask)[1] if op.mask else None

    def trip(build: Builder, steps: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        mask = build(memref.Load, masks, steps) if masks else None
        if is_write:
            base = carried[0] if carried else op.base
            return _move_part(build, op, steps, mask, base, build(memref.Load, parts, steps))
        build.op(memref.Store, _move_part(build, op, steps, mask, op.base)[0], parts, steps)
        return []

    results = loop_nest(build, [(0, size, 1) for size in sizes], trip, [op.base] if is_write and op.results else [])
    return results if is_write else [build(memref.Load, whole, [])]


def _at_start_of_scope(build: Builder, op: Op) -> Builder:
    """Outside all sequential loops, since what is allocated on the stack in one is not freed on each trip."""
    while isinstance(op.parent, RegionBranch) and not isinstance(
        op.parent, scf.Forall | scf.Parallel | affine.Parallel
    ):
        op = op.parent
    entry = op.parent_block.parent_region.entry
    return build.at(entry, entry.first)


def is_consecutive(op: Transfer) -> bool:
    """Whether each row lies in a memref as it does in a register. Registers pack bits; memory does not."""
    base = op.base.type
    if not (isinstance(base, MemRefType) and isinstance(base.element, ScalarType)) or base.element.width % 8:
        return False
    return op.permutation_map.plain_dims[-1:] == (base.rank - 1,) and base.strided.strides[-1] == 1


def transfer_unrolling(rank: int = 1, full_unroll: bool = True, on_tensors: bool = False) -> Pattern:
    @pattern
    def unroll_transfer(op: Transfer, build: Builder) -> Sequence[Value] | None:
        """A transfer becomes one for each row, and a row that is not consecutive in memory becomes scalar accesses."""
        is_buffer = isinstance(op.base.type, MemRefType)
        if op.is_masked or not op.is_in_memory_order or not (is_buffer or on_tensors):
            return None
        count = len(op.in_bounds)
        if count == 0 or shape_of(op.base.type.element):
            return _unrolled(build, op, count)
        if count > max(rank, 1):
            lower: Callable[[Builder, Transfer, int], Sequence[Value]] = _unrolled if full_unroll else _through_stack
            return lower(build, op, count - max(rank, 1))
        if count > 1 or is_consecutive(op) or not is_buffer:
            return None
        return _lane_by_lane(build, op)

    return unroll_transfer


@pattern
def unroll_strided_row(op: Transfer, build: Builder) -> Sequence[Value] | None:
    """A row whose elements lie apart, and are all there, is moved by one scalar access for each."""
    is_row = op.vector_type.rank == 1 and op.is_in_memory_order and len(op.in_bounds) == 1
    if is_row and op.is_whole and isinstance(op.base.type, MemRefType) and not is_consecutive(op):
        return _unrolled(build, op, 1)
    return None


def active_lanes(build: Builder, op: Transfer) -> Value | None:
    """For a transfer in memory order: the mask of the lanes that take part, or None if all do."""
    if all(op.in_bounds):
        return op.mask
    room = []
    for axis, size, promised in zip(op.permutation_map.projected_dims, op.vector_type.shape, op.in_bounds):
        room.append(size if promised else _room_along(build, op, axis))
    sizes = [tensor.size_value(build, size) for size in room]
    return both(build, op.mask, build(vector.CreateMask, sizes, type=op.vector_type.with_element(i1)))


def _room_along(build: Builder, op: Transfer, axis: int) -> Value | int:
    return affine.apply(build, dim(0) - dim(1), [tensor.size_of(build, op.base, axis), op.indices[axis]])


@pattern
def split_full_from_partial(op: Transfer, build: Builder) -> Sequence[Value] | None:
    """A transfer that may run past the end gets a twin that is in bounds, and an `scf.if` chooses between them."""
    if all(op.in_bounds) or op.mask or op.is_masked or not op.is_in_memory_order or isinstance(op.parent, scf.If):
        return None
    fits = None
    for axis, size, promised in zip(op.permutation_map.projected_dims, op.vector_type.shape, op.in_bounds):
        if not promised:
            room = tensor.size_value(build, _room_along(build, op, axis))
            fits = both(build, fits, build(arith.CmpI, arith.constant(build, size), room, predicate="sle"))
    inside = [True] * len(op.in_bounds)
    full = build.region([], lambda build: op.rebuilt(build, op.vector_type, in_bounds=inside).results, scf.Yield)
    partial = build.region([], lambda build: build.clone(op).results, scf.Yield)
    types = [result.type for result in op.results]
    return build.op(scf.If, fits, types=types, then_region=full, else_region=partial).results


@pattern
def force_in_bounds(op: Transfer, build: Builder) -> Op | None:
    """Every transfer is promised to be in bounds, whether it is or not."""
    if all(op.in_bounds):
        return None
    op.update(in_bounds=[True] * len(op.in_bounds))
    return op


def transfer_to_load_or_store(rank: int = 1) -> Pattern:
    @pattern
    def lower_transfer(op: Transfer, build: Builder) -> Op | None:
        """A transfer of consecutive elements is a load or a store, with a mask if it may run past the end."""
        type = op.vector_type
        if op.is_masked or type.rank > rank or not is_consecutive(op) or op.permutation_map != op.usual_map:
            return None
        if type.rank > 1 and not op.is_whole:
            return None
        mask = active_lanes(build, op)
        if isinstance(op, vector.TransferWrite) and mask:
            return build.op(vector.MaskedStore, op.base, op.indices, mask, op.value)
        if isinstance(op, vector.TransferWrite):
            return build.op(vector.Store, op.value, op.base, op.indices)
        if isinstance(op, vector.TransferRead) and mask:
            return build.op(vector.MaskedLoad, op.base, op.indices, mask, broadcast(build, op.padding, type))
        return build.op(vector.Load, op.base, op.indices, type=type)

    return lower_transfer
