"""Loads, stores and atomic updates, for all active threads at once."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mlirlab.caps import require_array
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine, linalg, memref, vector
from mlirlab.dialects.families.subscripts import LoadOrStore
from mlirlab.dialects.gpu.simt.frames import Frame, Step
from mlirlab.dialects.gpu.simt.memory import Kind, Touch
from mlirlab.dialects.gpu.simt.threads import Threads
from mlirlab.dialects.gpu.simt.values import Held, PerThread, bare, groups, placed, ranks, spread
from mlirlab.dialects.memref.combiners import combiner
from mlirlab.ir import MemRefType, Op, Shape, Value, shape_of
from mlirlab.ir.iteration import loop_extents
from mlirlab.runtime.access import outside
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.structured import LoopIndices


class Reference(NamedTuple):
    """What each thread moves: a scalar, or a vector of this shape.

    Each index, and the mask, is broadcast to an axis for the threads followed by that shape.
    """

    op: Op
    operand: Value
    indices: Sequence[Index]  # into the memref seen as scalars
    shape: Shape = ()
    mask: np.ndarray | None = None
    crosses_rows: bool = False  # an index past the end of a row means the next row


def locate(frame: Frame, reference: Reference, kind: Kind) -> Touch:
    """Checks the bounds. The entries are in the order of the threads."""
    whole, shifts = placed(frame[reference.operand])
    whole.require_alive()
    source, threads, full = whole.as_scalars(), frame.threads, (len(frame), *reference.shape)
    if source is not whole:
        shifts = shifts * whole.buffer[:1].size
    indices = list(reference.indices)
    if reference.shape or reference.mask is not None:
        require_array(full, 8)
        rows = per_thread(np.arange(len(frame)), reference.shape)
        is_moved = np.broadcast_to(True if reference.mask is None else reference.mask, full)
        rows, *indices = (np.broadcast_to(index, full)[is_moved] for index in (rows, *indices))
        threads = Threads(threads.batch, threads.numbers[rows])
        shifts = shifts[rows] if isinstance(shifts, np.ndarray) else shifts
    positions = _addresses(source, indices, shifts, len(threads))
    is_inside = reference.crosses_rows or all(map(_is_below, indices, source.shape))
    may_leave_buffer = reference.crosses_rows or isinstance(shifts, np.ndarray) or not source.fits
    if not is_inside or (may_leave_buffer and not _is_below(positions, len(source.buffer))):
        is_outside = outside([positions], source.buffer.shape) if is_inside else outside(indices, source.shape)
        raise _out_of_bounds(source, indices, threads, int(np.argmax(is_outside)))
    memory = frame.execution.memories.under(source)
    positions += memory.origins(threads, source.buffer.itemsize)
    touch = Touch(reference.op, reference.operand, kind, memory, source, threads, positions, shifts)
    if frame.execution.observer:
        frame.execution.touches.append(touch)
    return touch


def _addresses(source: MemRef, indices: Sequence[Index], shifts: Index, count: int) -> np.ndarray:
    """Most of a kernel's time goes here, so it makes as few arrays as it can."""
    common, varying = source.offset, []
    for index, stride in zip((*indices, shifts), (*source.strides, 1)):
        if isinstance(index, np.ndarray) and index.ndim:
            varying.append(index if stride == 1 else index * stride)
        else:
            common += int(index) * stride
    addresses = varying[0] + common if varying else np.full(count, common)
    for part in varying[1:]:
        addresses += part
    return addresses


def _out_of_bounds(source: MemRef, indices: Sequence[Index], threads: Threads, entry: int) -> MLIRError:
    at = [int(np.broadcast_to(index, len(threads))[entry]) for index in indices]
    where = f"for the shape {list(source.shape)}" if outside(at, source.shape) else "of the buffer that it views"
    return MLIRError(f"in {threads.name(entry)}, the index {at} is out of bounds {where}")


def _is_below(index: Index, size: int) -> bool:
    """And not negative, which as an unsigned number is very large."""
    numbers = np.asarray(index, np.int64)
    return numbers.size == 0 or int(numbers.view(np.uint64).max()) < size


def per_thread(numbers: np.ndarray, shape: Shape) -> np.ndarray:
    """Scalars, made ready to be broadcast against each thread's vector of this shape."""
    return numbers.reshape(-1, *[1] * len(shape)) if numbers.ndim else numbers


def elements_of(touch: Touch) -> np.ndarray:
    return touch.memory.elements(touch.memref.buffer)


def _log(touch: Touch) -> None:
    """Tells a buffer from the host, if it still follows which of its elements are written."""
    source = touch.memref
    if source.allocation.log:
        flat = source.window(0, [len(source.buffer)], [1])
        if touch.kind == Kind.WRITE:
            flat.log_write((touch.addresses,), len(touch.addresses))
        else:
            flat.log_read((touch.addresses,))


def load(frame: Frame, reference: Reference, padding: Held = None) -> PerThread:
    touch = locate(frame, reference, Kind.READ)
    frame.execution.races.read(touch)
    _log(touch)
    found, full = elements_of(touch).take(touch.positions), (len(frame), *reference.shape)
    if reference.mask is None:
        return PerThread(found.reshape(full))
    padded = np.empty(full, found.dtype)
    padded[...] = per_thread(bare(padding), reference.shape)
    padded[np.broadcast_to(reference.mask, full)] = found
    return PerThread(padded)


def store(frame: Frame, reference: Reference, value: Held) -> None:
    touch = locate(frame, reference, Kind.WRITE)
    elements, values = elements_of(touch), spread(value, len(frame))
    values = values.ravel() if reference.mask is None else values[np.broadcast_to(reference.mask, values.shape)]
    values, before = values.astype(elements.dtype), elements.take(touch.positions)
    elements[touch.positions] = values
    _log(touch)
    frame.execution.races.write(touch, values, before, elements.take(touch.positions))


def _access(op: Op, refer: Callable[[Frame], Reference], padding: Value | None = None) -> Step:
    """A load if the op has a result, and otherwise a store of its first operand."""

    def step(frame: Frame) -> Sequence[Held]:
        if op.results:
            return [load(frame, refer(frame), frame[padding] if padding else None)]
        store(frame, refer(frame), frame[op.operands[0]])
        return ()

    return step


def _along_last_axes(first: Sequence[Index], type: MemRefType, shape: Shape) -> list[Index]:
    return vector.loads.lane_indices(type, [per_thread(np.asarray(index), shape) for index in first], shape)


def element_access(op: LoadOrStore) -> Step:
    buffer, subscripts, inputs = op.reference()
    type = buffer.type_as(MemRefType)
    shape, is_direct = shape_of(type.element), subscripts.is_identity

    def refer(frame: Frame) -> Reference:
        given = list(map(bare, frame.each(inputs)))
        first = given if is_direct else subscripts.evaluate(given)
        return Reference(op, buffer, _along_last_axes(first, type, shape) if shape else first, shape)

    return _access(op, refer)


def vector_access(op: vector.Load | vector.Store | affine.VectorLoad | affine.VectorStore) -> Step:
    shape = shape_of((op.results or op.operands)[0].type)

    def refer(frame: Frame) -> Reference:
        first: Sequence[Index]
        if isinstance(op, vector.Load | vector.Store):
            buffer, first = op.base, list(map(bare, frame.each(op.indices)))
        else:
            buffer, first = op.memref, op.map.evaluate(list(map(bare, frame.each(op.inputs))))
        return Reference(op, buffer, _along_last_axes(first, buffer.type, shape), shape, crosses_rows=True)

    return _access(op, refer)


def transfer(op: vector.TransferRead | vector.TransferWrite) -> Step:
    """Of scalars in a memref, with no mask."""
    shape = op.vector_type.shape
    lanes = list(zip(op.permutation_map.plain_dims, np.indices(shape, sparse=True), op.in_bounds))

    def refer(frame: Frame) -> Reference:
        indices = [per_thread(bare(index), shape) for index in frame.each(op.indices)]
        sizes, mask = placed(frame[op.base]).memref.shape, np.ones(shape, bool)
        for axis, steps, is_promised_inside in lanes:
            if axis is not None:
                indices[axis] = indices[axis] + steps
                mask = mask if is_promised_inside else mask & (indices[axis] < sizes[axis])
        return Reference(op, op.base, indices, shape, None if all(op.in_bounds) else mask)

    return _access(op, refer, op.padding if isinstance(op, vector.TransferRead) else None)


def atomic(op: memref.AtomicRMW | memref.GenericAtomicRMW) -> Step:
    """Threads that update one element take turns, in the order of their numbers."""
    combine = combiner(op.kind, op.value.type) if isinstance(op, memref.AtomicRMW) else None

    def step(frame: Frame) -> Sequence[Held]:
        touch = locate(frame, Reference(op, op.memref, list(map(bare, frame.each(op.indices)))), Kind.ATOMIC)
        frame.execution.races.read(touch)
        _log(touch)
        elements = elements_of(touch)
        found = np.empty(len(frame), elements.dtype)
        values = spread(frame[op.operands[0]], len(frame)) if combine else found
        for rows in groups(ranks(touch.positions)):
            positions = touch.positions[rows]
            old = found[rows] = elements[positions]
            if combine:
                elements[positions] = combine(old, values[rows])
            else:
                elements[positions] = bare(*frame.only(rows).run_block(op.regions[0].entry, [PerThread(old)]))
        return [PerThread(found)]

    return step


def copy(op: memref.Copy) -> Step:
    def step(frame: Frame) -> Sequence[Held]:
        shape, target_shape = (placed(frame[operand]).memref.shape for operand in op.operands)
        if shape != target_shape:
            raise MLIRError(f"the source has the shape {list(shape)}, but the target has {list(target_shape)}")
        for indices in np.ndindex(*shape, *shape_of(op.source.type.element)):
            store(frame, Reference(op, op.target, indices), load(frame, Reference(op, op.source, indices)))
            frame.execution.report_touches()
        return ()

    return step


def structured(op: linalg.Structured) -> Step:
    """On memrefs of scalars. It runs as the loops that it stands for."""
    body, maps = op.body.entry, op.maps

    def step(frame: Frame) -> Sequence[Held]:
        operands = frame.each(op.operands)
        is_buffer = [isinstance(operand.type, MemRefType) for operand in op.operands]
        shapes = [placed(held).memref.shape if buffer else () for held, buffer in zip(operands, is_buffer)]
        for point in product(*map(range, loop_extents(maps, shapes))):
            frame.execution.run.state(LoopIndices).current = np.array(point, np.int64).__getitem__
            references = [Reference(op, operand, map.evaluate(point)) for operand, map in zip(op.operands, maps)]
            arguments = [
                load(frame, reference) if buffer and argument.users else held
                for reference, buffer, argument, held in zip(references, is_buffer, body.args, operands)
            ]
            for reference, value in zip(references[len(op.inputs) :], frame.run_block(body, arguments)):
                store(frame, reference, value)
            frame.execution.report_touches()
        return ()

    return step
