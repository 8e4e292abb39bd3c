"""Tensors on lanes. A tensor's own axes come after those of the lanes.

While a loop fills a tensor tile by tile, that tensor is *held* in memory, and so is a `Shifted` rather than an array.
Its iterations can then have lanes too, and are checked like those of a loop over a memref.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np

from mlirlab.dialects import iree_codegen, iree_linalg_ext, scf, tensor, vector
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.stream.lockstep import memrefs
from mlirlab.dialects.stream.lockstep.memrefs import Base, Box, Shifted
from mlirlab.ir import Array, Evaluator, Op, ScalarType, TensorType, Value, shape_of
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import slices

_MOST_BYTES = 1 << 27  # of one tensor, over all lanes

Tensor = Array | Shifted


def on_lanes(op: Op) -> Evaluator | None:
    types = [value.type for value in (*op.operands, *op.results) if isinstance(value.type, TensorType)]
    if not types or not all(isinstance(type.element, ScalarType) and not type.dtype.hasobject for type in types):
        return None
    if isinstance(op, iree_codegen.LoadFromBuffer):
        return memrefs.read_whole
    if isinstance(op, iree_codegen.StoreToBuffer):
        return lambda lanes, value, buffer: memrefs.write_whole(lanes, buffer, value)
    if isinstance(op, tensor.ExtractSlice):
        return _extract_slice(op)
    if isinstance(op, tensor.InsertSlice | tensor.ParallelInsertSlice):
        return accessing(op, op.dest, _insert_slice(op), writes=True)
    if isinstance(op, vector.TransferRead | vector.TransferWrite):
        return accessing(op, op.base, memrefs.transfer(op), writes=isinstance(op, vector.TransferWrite))
    if isinstance(op, tensor.Extract):
        return accessing(op, op.operands[0], memrefs.element_reader(op, op.operands[0], op.indices), writes=False)
    if isinstance(op, tensor.Dim | tensor.Cast | tensor.CollapseShape | tensor.ExpandShape):
        return _from_shape(op)
    return None


# Holding a tensor in memory.


def hold(lanes: Lanes, array: Array, rank: int) -> Shifted:
    """A copy for each lane."""
    shape = lanes.shape + own_shape(array, rank)
    if math.prod(shape) * array.itemsize > _MOST_BYTES:
        raise NotInLockstep(max(len(lanes.shape) - 1, 0))
    return _as_memory(np.broadcast_to(array, shape).copy(), rank)


def release(lanes: Lanes, held: Tensor) -> Array:
    array = contents(held)
    lanes.forget(array)
    return array


def contents(value: Tensor) -> Array:
    """Not a copy, and not logged."""
    if not isinstance(value, Shifted):
        return value
    return value.window.buffer.reshape(np.shape(value.shift) + value.window.shape)


def own_shape(value: Tensor, rank: int) -> tuple[int, ...]:
    return value.window.shape if isinstance(value, Shifted) else value.shape[value.ndim - rank :]


def _as_memory(array: Array, rank: int) -> Shifted:
    shape, lanes = own_shape(array, rank), array.shape[: array.ndim - rank]
    starts = np.arange(math.prod(lanes)).reshape(lanes) * math.prod(shape)
    return Shifted(MemRef(array.ravel(), 0, shape, row_major_strides(shape)), starts)


def stays_in_place(loop: scf.For | scf.Forall, position: int) -> bool:
    """Whether each version of a tensor that the loop carries is dead once the next is made, and the last is kept."""
    block = loop.body.entry
    value = loop.carried()[position].argument
    if isinstance(loop, scf.For):
        ending, last = block.terminator, loop.body.yielded[position]
    else:
        insertions = [op for op in value.users if isinstance(op, tensor.ParallelInsertSlice) and op.dest is value]
        if all(op in insertions and op.source is not value for op in value.users if not _only_reads(op)):
            return True
        if len(insertions) != 1:
            return False
        ending, last = insertions[0], insertions[0].source
    order = {op: place for place, op in enumerate(block)}
    while True:
        updates = [op for op in value.users if not _only_reads(op) and op is not ending]
        if value is last:
            return not updates and (isinstance(loop, scf.Forall) or value.users[ending] == 1)
        if len(updates) != 1 or updates[0] not in order or value.users[updates[0]] != 1:
            return False
        (update,) = updates
        readers = (block.ancestor_of(op) for op in value.users if _only_reads(op))
        is_also_yielded = isinstance(loop, scf.For) and ending in value.users
        following = _next_version(update, value)
        if following is None or is_also_yielded or not all(op and order[op] < order[update] for op in readers):
            return False
        value = following


def _next_version(update: Op, value: Value) -> Value | None:
    if isinstance(update, scf.For | scf.Forall):
        position = update.inits.index(value)
        return update.results[position] if isinstance(update, scf.Forall) or stays_in_place(update, position) else None
    is_partial = isinstance(update, vector.TransferWrite | tensor.InsertSlice | iree_linalg_ext.MapStore)
    return update.result if is_partial and update.operands[1] is value else None


def _only_reads(op: Op) -> bool:
    return isinstance(op, tensor.ExtractSlice | tensor.Dim | vector.TransferRead)


# The ops.


def accessing(op: Op, base: Value, access: Evaluator, writes: bool) -> Evaluator:
    """`access` takes memory in place of the tensor `base`. Nothing else can see a copy, so it needs no log."""
    position, rank = len(op.operands) - 1 - op.operands[::-1].index(base), len(shape_of(base.type))

    def evaluate(lanes: Lanes, *operands: Tensor) -> object:
        given = operands[position]
        if isinstance(given, Shifted):
            found = access(lanes, *operands)
            return given if writes else found
        memory = hold(lanes, given, rank) if writes else _as_memory(given, rank)
        found = access(Lanes(lanes.run), *operands[:position], memory, *operands[position + 1 :])
        return contents(memory) if writes else found

    return evaluate


def _window_of(op: Op) -> Callable[[Lanes, Sequence[Tensor]], Box]:
    pack = argument_packer(op)
    names = [field.name for field in op.schema.operands]
    positions = [names.index(name) for name in ("offsets", "sizes", "strides")]

    def window(lanes: Lanes, operands: Sequence[Tensor]) -> Box:
        groups = cast(list[Sequence[Array]], pack(operands))
        offsets, sizes, steps = (groups[position] for position in positions)
        return Box(offsets, *(tuple([int(lanes.common(each)) for each in group]) for group in (sizes, steps)))

    return window


def _extract_slice(op: tensor.ExtractSlice) -> Evaluator:
    window, kept, rank = _window_of(op), op.kept_dims(op.result.type), len(op.sizes)

    def extract(lanes: Lanes, *operands: Tensor) -> Array:
        source, box = operands[0], window(lanes, operands)
        if isinstance(source, Shifted):
            part = memrefs.read_box(lanes, source, box)
        elif np.ndarray in map(type, box.offsets):
            part = memrefs.read_box(Lanes(lanes.run), _as_memory(source, rank), box)
        else:
            within = slices(cast(Sequence[int], box.offsets), box.sizes, box.steps, own_shape(source, rank))
            part = source[(slice(None),) * (source.ndim - rank) + within]
        return part.reshape(*part.shape[: part.ndim - rank], *[box.sizes[axis] for axis in kept])

    return extract


def _insert_slice(op: tensor.InsertSlice | tensor.ParallelInsertSlice) -> Evaluator:
    window, kept = _window_of(op), op.kept_dims(op.source.type)

    def insert(lanes: Lanes, *operands: Tensor) -> None:
        source, dest, box = operands[0], cast(Base, operands[1]), window(lanes, operands)
        if own_shape(source, len(kept)) != tuple(box.sizes[axis] for axis in kept):
            raise NotInLockstep
        if isinstance(source, Shifted):  # a shared output that was updated in place, and is now inserted into itself
            if source is not dest or set(box.steps) - {1} or any(np.any(offset) for offset in box.offsets):
                raise NotInLockstep
            return
        memrefs.write_box(lanes, dest, box, source.reshape(source.shape[: source.ndim - len(kept)] + box.sizes))

    return insert


def _from_shape(op: Op) -> Evaluator | None:
    """For an op that keeps the elements in their order, or does not look at them. It runs on a blank tensor."""
    source = op.operands[0].type
    if not all(value.type.ranked for value in (*op.operands, *op.results) if isinstance(value.type, TensorType)):
        return None
    plain, pack, rank = evaluator_of(op), argument_packer(op), len(shape_of(source))
    blank = partial(np.broadcast_to, np.zeros((), source.dtype))

    def evaluate(lanes: Lanes, value: Array, *sizes: Array) -> Array:
        found = cast(Array, plain(*pack([blank(own_shape(value, rank)), *map(lanes.common, sizes)])))
        return found if isinstance(op, tensor.Dim) else value.reshape(value.shape[: value.ndim - rank] + found.shape)

    return evaluate
