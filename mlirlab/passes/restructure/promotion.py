"""Promotion: an op works on contiguous copies of the subviews that it is given."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.dependences import body_writes, has_overlap
from mlirlab.dialects import arith, gpu, linalg, memref, tensor
from mlirlab.dialects.families.slices import static
from mlirlab.ir import DYNAMIC, Attribute, MemRefType, Value, element_of, shape_of
from mlirlab.passes.restructure.bounds import largest_dimension
from mlirlab.passes.restructure.harmless import require_harmless
from mlirlab.rewrite import Builder, Decline


class Room(NamedTuple):
    """How the copies are allocated."""

    on_stack: bool = False
    memory_space: Attribute | None = None
    alignment: int | None = None
    is_exact: bool = False  # as large as each tile, rather than as the largest
    on_gpu: str | None = None  # workgroup or private memory, which a kernel never frees


def promote(op: linalg.Structured, positions: Collection[int], whole: Collection[int], room: Room) -> None:
    """Copy in those of the operands that are subviews, and copy the outputs back.

    The op works on all of the buffers of the operands in `whole`, which are padded with zeros.
    """
    if op.results:
        raise Decline("only an op on memrefs can be promoted; pad is for tensors")
    chosen = [
        k for k, operand in enumerate(op.operands) if k in positions and isinstance(operand.owner, memref.SubView)
    ]
    if not chosen:
        raise Decline("none of these operands is a memref.subview: tile it first")
    if has_overlap(op) or body_writes(op) or any(op.operands.count(init) > 1 for init in op.inits):
        raise Decline("it may write memory that it also reads by another way, which a copy would hide")
    shapes = {position: _buffer_shape(op.operands[position], room) for position in chosen}
    _require_whole_buffers_harmless(op, {position: shapes[position] for position in chosen if position in whole})
    if room.on_gpu and any(DYNAMIC in shape for shape in shapes.values()):
        raise Decline(f"{room.on_gpu} memory needs a static size, but nothing bounds the size of its tiles")
    before, after = Builder.before(op), Builder.after(op)
    space = gpu.address_space(room.on_gpu) if room.on_gpu else room.memory_space
    # All threads of a block share the buffer: the last use must end before it is filled, and that before the next.
    fences = [before, *([after] if max(shapes) >= len(op.inputs) else [])] if room.on_gpu == gpu.WORKGROUP else []
    for build in fences:
        build.op(gpu.Barrier)
    for position, shape in shapes.items():
        source, element = op.operands[position], element_of(op.operands[position].type)
        sizes = tensor.sizes_of(before, source)
        dynamic = [size for size, bound in zip(sizes, shape) if bound == DYNAMIC]
        type = MemRefType(shape, element, memory_space=space)
        buffer = before(memref.Alloca if room.on_stack else memref.Alloc, dynamic, type=type, alignment=room.alignment)
        part = buffer
        if shape != static(sizes):
            part = before(memref.SubView, buffer, [0] * len(sizes), sizes, [1] * len(sizes))
        if position in whole:
            before.op(linalg.Fill, [arith.constant(before, 0, element)], [buffer])
        _copy(before, source, part, room)
        op.set_operand(position, buffer if position in whole else part)
        if position >= len(op.inputs):
            _copy(after, part, source, room)
        if not (room.on_stack or room.on_gpu):
            after.op(memref.Dealloc, buffer)
    for build in fences:
        build.op(gpu.Barrier)


def _copy(build: Builder, source: Value, target: Value, room: Room) -> None:
    if room.on_gpu:
        build.op(memref.Copy, source, target)
    else:
        build.op(linalg.Copy, [source], [target])


def _buffer_shape(operand: Value, room: Room) -> tuple[int, ...]:
    shape = shape_of(operand.type)
    bounds = [None if room.is_exact else largest_dimension(operand, axis) for axis in range(len(shape))]
    return tuple(size if bound is None else bound for size, bound in zip(shape, bounds))


def _require_whole_buffers_harmless(op: linalg.Structured, shapes: dict[int, tuple[int, ...]]) -> None:
    grown: set[int] = set()
    for position, shape in shapes.items():
        for index, old, new in zip(op.maps[position].results, shape_of(op.operands[position].type), shape):
            grown |= index.dims if old != new else set()
    for loop in grown:
        lengths = {
            shapes[position][axis] if position in shapes and index.dim == loop else DYNAMIC
            for position, map_ in enumerate(op.maps)
            for axis, index in enumerate(map_.results)
            if loop in index.dims
        }
        if len(lengths) > 1 or DYNAMIC in lengths:
            raise Decline(f"its loop d{loop} would grow in some operands only: give full tiles to all that it indexes")
    require_harmless(op, grown, [np.zeros((), element_of(operand.type).dtype) for operand in op.operands])
