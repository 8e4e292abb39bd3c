"""Keeps the meaning of a block's code when the block gets more than one thread.

All threads run what stands outside the loops that are mapped to them. Left at that, each would repeat every write, and
make a buffer of its own where they must share one. So copies and fills are shared out, other writes go to the first
thread, buffers move to workgroup memory, and barriers keep all of that in its order.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mlirlab.dialects import affine, arith, gpu, linalg, memref, scf, tensor
from mlirlab.dialects.families.functions import reachable_ops
from mlirlab.dialects.tensor import Size
from mlirlab.ir import READS, WRITES, Block, CallLike, IntegerAttr, MemRefType, Op, RegionBranch, Value, i64, rewriter
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, Decline
from mlirlab.runtime.footprints import MemoryAccess


def as_value(build: Builder, size: Size) -> Value:
    return size if isinstance(size, Value) else arith.constant(build, size)


def only_if(build: Builder, condition: Value) -> Builder:
    """A builder for the inside of a new `scf.if`."""
    region = build.region([], lambda inside: None, scf.Yield)
    build.op(scf.If, condition, then_region=region, types=[])
    return build.at(region.entry, region.entry.terminator)


def linear_id(build: Builder, ids: Sequence[Value], sizes: Sequence[int]) -> Size:
    terms = (dim(axis) * math.prod(sizes[:axis]) for axis, size in enumerate(sizes) if size > 1)
    return affine.apply(build, sum(terms, 0), ids)


def barrier_after(op: Op) -> None:
    if not isinstance(op.next, gpu.Barrier):
        Builder.after(op).op(gpu.Barrier)


def _effects(op: Op) -> int:
    """On memory that other threads can see. Those of the ops in a loop or a conditional are their own."""
    if isinstance(op, CallLike):
        inside = (inner for inner in reachable_ops(op.target) if not isinstance(inner, CallLike))
        return READS | WRITES if op.target.is_external or any(map(_effects, inside)) else 0
    if isinstance(op, gpu.Barrier | memref.Dealloc | RegionBranch):
        return 0
    if not isinstance(op, MemoryAccess):
        return op.effects() & (READS | WRITES)

    def is_seen(operands: Sequence[Value]) -> bool:
        return any(isinstance(each.type, MemRefType) and gpu.space_of(each.type) != gpu.PRIVATE for each in operands)

    return (READS if is_seen(op.read_operands()) else 0) | (WRITES if is_seen(op.written_operands()) else 0)


def writes(op: Op) -> bool:
    return bool(_effects(op) & WRITES)


def is_written_for_one_thread(launch: gpu.Launch) -> bool:
    """Whether nothing in it asks which thread it is."""
    asks = any(isinstance(op, gpu.Query) and not isinstance(op, gpu.BlockId | gpu.GridDim) for op in launch.walk())
    return not asks and not any(thread_id.users for thread_id in launch.body.args[3:6])


def share_out(launch: gpu.Launch, loops: Sequence[scf.Forall], block: Sequence[int]) -> None:
    """`loops` are those that will be mapped to threads."""
    ops = list(_run_by_all(launch, loops))
    for op in ops:
        if writes(op) and (op.results or any(inner in loops for inner in op.walk())):
            raise Decline(f"every thread would run its {op.name}, which writes memory")
    ids = launch.body.args[3:6]
    fenced = [op for op in ops if _effects(op) and not _is_between_barriers(op)]
    for op in fenced:
        if writes(op) and not isinstance(op.previous, gpu.Barrier):
            Builder.before(op).op(gpu.Barrier)
        barrier_after(op)
    for op in ops:
        if isinstance(op, memref.Alloc | memref.Alloca) and op.result.type.memory_space is None:
            _move_to_workgroup(op)
        elif writes(op) and isinstance(op, memref.Copy | linalg.Copy | linalg.Fill) and _rank(op):
            _share_elements(op, ids, block)
        elif writes(op):
            build = Builder.before(op)
            number = as_value(build, linear_id(build, ids, block))
            inside = only_if(build, build(arith.CmpI, number, as_value(build, 0), predicate="eq"))
            rewriter.move_before(op, inside.block.terminator)


def _run_by_all(outer: Op, loops: Sequence[scf.Forall]) -> Iterator[Op]:
    for op in (op for region in outer.regions for block in region.blocks for op in block.ops if op not in loops):
        yield op
        if isinstance(op, RegionBranch):
            yield from _run_by_all(op, loops)


def _is_between_barriers(op: Op) -> bool:
    """With nothing beside it but copies into other new buffers, as promotion leaves it."""

    def is_fenced(neighbours: Sequence[Op]) -> bool:
        for other in neighbours:
            if isinstance(other, gpu.Barrier):
                return True
            if other.regions or (_effects(other) and not _fill_different_buffers(op, other)):
                return False
        return False

    ops = op.parent_block.ops
    position = ops.index(op)
    return is_fenced(ops[:position][::-1]) and is_fenced(ops[position + 1 :])


def _fill_different_buffers(first: Op, second: Op) -> bool:
    if not (isinstance(first, memref.Copy) and isinstance(second, memref.Copy)):
        return False
    spaces = [gpu.space_of(operand.type) for operand in (*first.operands, *second.operands)]
    targets = {_whole(first.target), _whole(second.target)}
    are_new = all(isinstance(target.owner, memref.Alloc | Block) for target in targets)
    return spaces == [gpu.GLOBAL, gpu.WORKGROUP] * 2 and are_new and len(targets) == 2


def _whole(view: Value) -> Value:
    while isinstance(view.owner, memref.SubView):
        view = view.owner.source
    return view


def _rank(op: Op) -> int:
    return op.operands[-1].type_as(MemRefType).rank


def _share_elements(op: Op, ids: Sequence[Value], block: Sequence[int]) -> None:
    """The threads lie over the last dimensions, with x on the very last, so that neighbours touch neighbours."""
    build, rank = Builder.before(op), _rank(op)
    used = min(rank, 3)  # the outermost of these dimensions gets all the axes that are left
    starts = [0] * (rank - used) + [linear_id(build, ids[used - 1 :], block[used - 1 :]), *reversed(ids[: used - 1])]
    strides = [1] * (rank - used) + [math.prod(block[used - 1 :]), *reversed(block[: used - 1])]
    sizes = [
        affine.apply(build, (dim(0) - dim(1) + (stride - 1)) // stride, [size, start])
        for size, start, stride in zip(tensor.sizes_of(build, op.operands[-1]), starts, strides)
    ]
    for position, operand in enumerate(op.operands):
        if isinstance(operand.type, MemRefType):
            op.set_operand(position, build(memref.SubView, operand, starts, sizes, strides))


def _move_to_workgroup(op: memref.Alloc | memref.Alloca) -> None:
    build, type = Builder.before(op), op.result.type
    shared_type = replace(type, memory_space=gpu.address_space(gpu.WORKGROUP))
    shared = build(memref.Alloc, op.sizes, op.layout_symbols, type=shared_type)
    _erase_deallocations(op.result)
    rewriter.replace(op, [build(memref.MemorySpaceCast, shared, type=type)])


def _erase_deallocations(buffer: Value) -> None:
    for user in [user for user in buffer.users if isinstance(user, memref.Dealloc)]:
        user.erase()


def adopt_workgroup_buffers(launch: gpu.Launch) -> None:
    """A GPU cannot allocate workgroup memory as it runs, so each such buffer becomes an attribution of the launch."""
    if launch.private:  # new arguments can only go last
        return
    for op in [op for op in launch.walk() if isinstance(op, memref.Alloc | memref.Alloca) and not op.operands]:
        if gpu.space_of(op.result.type) == gpu.WORKGROUP:
            count = len(launch.workgroup) + 1
            _erase_deallocations(op.result)
            rewriter.replace(op, [rewriter.add_argument(launch.body.entry, op.result.type, f"shared{count}")])
            rewriter.set_attribute(launch, gpu.WORKGROUP_COUNT, IntegerAttr(count, i64))
