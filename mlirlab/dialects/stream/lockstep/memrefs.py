"""Loads, stores and subviews on lanes. A vector's own axes come after those of the lanes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from mlirlab.dialects import memref, vector
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import stretched
from mlirlab.dialects.stream.lockstep.vectors import flattened, mask_around, operands_and_mask
from mlirlab.ir import Array, Evaluator, MemRefType, Op, ScalarType, Value, element_of, shape_of
from mlirlab.runtime.access import outside
from mlirlab.runtime.addresses import BYTE
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.memory import MemRef

_MOST_ELEMENTS = 1 << 56  # so that an offset in bytes cannot overflow
_SAME_FOR_ALL_LANES = memref.Cast, memref.AssumeAlignment, memref.Dim, memref.CollapseShape, memref.ExpandShape


class Shifted(NamedTuple):
    """A memref that starts this many elements further on in each lane."""

    window: MemRef
    shift: Array | int


class Box(NamedTuple):
    """A slice. Only where it starts may differ from lane to lane."""

    offsets: Sequence[Array | int]
    sizes: tuple[int, ...]
    steps: tuple[int, ...]


Base = MemRef | Shifted
Mask = np.ndarray | None
Locate = Callable[[MemRef, Sequence[Array], Mask], tuple[Array | int, Mask]]
"""From the indices and the mask of an access: where in the buffer each element lies, and whether it takes part."""


def on_lanes(op: Op) -> Evaluator | None:
    base = next((value for value in op.operands if isinstance(value.type, MemRefType)), None)
    if base is None or not isinstance(element_of(base.type), ScalarType) or base.type.dtype.hasobject:
        return None
    if isinstance(op, memref.SubView):
        return _subview(op)
    if isinstance(op, _SAME_FOR_ALL_LANES):
        return _on_window(op)
    if isinstance(op, memref.Copy):
        return _copy
    if isinstance(op, memref.Load):
        return element_reader(op, base, op.indices)
    if isinstance(op, memref.Store):
        return _writer(op, base, op.indices, _element, op.value)
    if isinstance(op, vector.Load):
        return _reader(op, base, op.indices, _row(op.result))
    if isinstance(op, vector.Store):
        return _writer(op, base, op.indices, _row(op.value), op.value)
    if isinstance(op, vector.MaskedLoad):
        return _reader(op, base, op.indices, _row(op.result), op.mask, op.value)
    if isinstance(op, vector.MaskedStore):
        return _writer(op, base, op.indices, _row(op.value), op.value, op.mask)
    return transfer(op) if isinstance(op, vector.TransferRead | vector.TransferWrite) else None


def element_reader(op: Op, base: Value, indices: Sequence[Value]) -> Evaluator:
    return _reader(op, base, indices, _element)


def transfer(op: vector.TransferRead | vector.TransferWrite) -> Evaluator:
    mask = mask_around(op) or op.mask
    if mask and not op.is_in_memory_order:
        raise NotInLockstep
    if isinstance(op, vector.TransferRead):
        return _reader(op, op.base, op.indices, _vector_box(op), mask, op.padding)
    return _writer(op, op.base, op.indices, _vector_box(op), op.value, mask)


def shifted(base: Base) -> Shifted:
    return base if isinstance(base, Shifted) else Shifted(base, 0)


def may_overlap(first: Base, second: Base, unless_same: bool) -> bool:
    """In any one lane."""
    pair = shifted(first), shifted(second)
    starts = [each.buffer.ctypes.data + (each.offset + shift) * each.buffer.itemsize for each, shift in pair]
    layouts = {(each.shape, each.strides, each.buffer.dtype) for each, _ in pair}
    if unless_same and len(layouts) == 1 and np.all(starts[0] == starts[1]):
        return False
    if any(stride < 0 for each, _ in pair for stride in each.strides):
        return True
    lengths = [(each.address([n - 1 for n in each.shape]) - each.offset + 1) * each.buffer.itemsize for each, _ in pair]
    return bool(np.any((starts[0] < starts[1] + lengths[1]) & (starts[1] < starts[0] + lengths[0])))


def _on_window(op: Op) -> Evaluator:
    plain, pack = evaluator_of(op), argument_packer(op)

    def evaluate(lanes: Lanes, source: Base, *sizes: Array) -> object:
        window, shift = shifted(source)
        found = plain(*pack([window, *map(lanes.common, sizes)]))
        return Shifted(found, shift) if isinstance(found, MemRef) and isinstance(source, Shifted) else found

    return evaluate


def _copy(lanes: Lanes, source: Base, target: Base) -> None:
    if may_overlap(source, target, unless_same=True):
        raise NotInLockstep
    write_whole(lanes, target, read_whole(lanes, source))


def _subview(op: memref.SubView) -> Evaluator:
    plain, pack = evaluator_of(op), argument_packer(op)

    def subview(lanes: Lanes, *operands: object) -> Shifted:
        source, *groups = pack(operands)
        window, shift = shifted(cast(Base, source))
        offsets, sizes, steps = cast(list[Sequence[Array]], groups)
        sizes, steps = ([lanes.common(each) for each in group] for group in (sizes, steps))
        if np.ndarray not in map(type, offsets):
            return Shifted(cast(MemRef, plain(window, offsets, sizes, steps)), shift)
        lowest, highest = ([pick(offset) for offset in offsets] for pick in (np.min, np.max))
        plain(window, highest, sizes, steps)  # for its errors
        shift = shift + window.address(offsets) - window.address(lowest)
        return Shifted(cast(MemRef, plain(window, lowest, sizes, steps)), shift)

    return subview


# Where the elements lie.


def _element(window: MemRef, indices: Sequence[Array], active: Mask) -> tuple[Array | int, Mask]:
    strays = outside(indices, window.shape)
    if np.any(strays if active is None else strays & active):
        raise NotInLockstep
    return window.address(indices), active


def _row(moved: Value) -> Locate:
    """Such an access may run over the end of a row, so only the buffer bounds it."""
    if len(shape_of(moved.type)) != 1:
        raise NotInLockstep
    steps = np.arange(shape_of(moved.type)[0])
    return lambda window, indices, active: (stretched(window.address(indices), 1) + steps, active)


def _slice(box: Box) -> Locate:
    if min(box.sizes + box.steps, default=1) < 1:
        raise NotInLockstep

    def locate(window: MemRef, offsets: Sequence[Array], active: Mask) -> tuple[Array | int, Mask]:
        ends = [extent - (size - 1) * step for extent, size, step in zip(window.shape, box.sizes, box.steps)]
        if np.any(outside(offsets, ends)):
            raise NotInLockstep
        strides = tuple([stride * step for stride, step in zip(window.strides, box.steps)])
        return stretched(window.address(offsets), len(offsets)) + _distances(box.sizes, strides), active

    return locate


@lru_cache(maxsize=32)
def _distances(sizes: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    """Of each element from the first."""
    return np.asarray(sum(steps * stride for steps, stride in zip(np.indices(sizes, sparse=True), strides)))


def _vector_box(op: vector.TransferRead | vector.TransferWrite) -> Locate:
    shape = op.vector_type.shape
    axes = list(zip(np.indices(shape, sparse=True), op.permutation_map.plain_dims, op.in_bounds))

    def locate(window: MemRef, indices: Sequence[Array], active: Mask) -> tuple[Array | int, Mask]:
        at = [stretched(start, len(shape)) for start in indices]
        for steps, dim, is_in_bounds in axes:
            if dim is not None:
                at[dim] = at[dim] + steps
                if not is_in_bounds:
                    is_inside = at[dim] < window.shape[dim]
                    active = is_inside if active is None else active & is_inside
        return _element(window, at, active)

    return locate


# Moving them.


class _Places(NamedTuple):
    """As `Lanes` wants them: in bytes, with all of a vector on the last axis."""

    buffer: MemRef
    addresses: np.ndarray
    active: Mask
    shape: tuple[int, ...]  # of the lanes and the vector


def _places(base: Base, indices: Sequence[Array], mask: Mask, locate: Locate, shape: tuple[int, ...]) -> _Places:
    window, shift = shifted(base)
    elements, active = locate(window, indices, mask)
    elements = elements + stretched(shift, len(shape))
    if elements.min() < -_MOST_ELEMENTS or elements.max() > _MOST_ELEMENTS:
        raise NotInLockstep
    whole = np.broadcast_shapes(elements.shape, shape, () if active is None else np.shape(active))
    data = window.buffer.view(BYTE)
    buffer = MemRef(data, 0, data.shape, [1], window.allocation)
    addresses = flattened(elements * window.buffer.itemsize, whole, len(shape))
    return _Places(buffer, addresses, None if active is None else flattened(active, whole, len(shape)), whole)


def read_box(lanes: Lanes, base: Base, box: Box) -> Array:
    dtype = shifted(base).window.buffer.dtype
    buffer, addresses, _, _ = _places(base, cast(Sequence[Array], box.offsets), None, _slice(box), box.sizes)
    return _unflattened(lanes.read(addresses, dtype.itemsize, None, buffer).view(dtype), box.sizes)


def write_box(lanes: Lanes, base: Base, box: Box, values: Array) -> None:
    buffer, addresses, _, _ = _places(base, cast(Sequence[Array], box.offsets), None, _slice(box), box.sizes)
    lanes.write(addresses, flattened(values, values.shape, len(box.sizes)), values.itemsize, None, buffer)


def scatter(lanes: Lanes, base: Base, indices: Sequence[Array], values: Array, chosen: Array, rank: int) -> None:
    """The last `rank` axes of the indices, the values and the choices go over the elements of one lane."""
    shape = values.shape[values.ndim - rank :]
    buffer, addresses, active, _ = _places(base, list(map(np.asarray, indices)), np.asarray(chosen), _element, shape)
    if np.any(active):
        lanes.write(addresses, flattened(values, values.shape, rank), values.itemsize, active, buffer)


def read_whole(lanes: Lanes, base: Base) -> Array:
    return read_box(lanes, base, _whole(base))


def write_whole(lanes: Lanes, base: Base, values: Array) -> None:
    box = _whole(base)
    if values.shape[values.ndim - len(box.sizes) :] != box.sizes:
        raise NotInLockstep
    write_box(lanes, base, box, values)


def _whole(base: Base) -> Box:
    shape = shifted(base).window.shape
    return Box((0,) * len(shape), shape, (1,) * len(shape))


def _unflattened(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return values.reshape(values.shape[:-1] + shape)


def _reader(
    op: Op,
    base: Value,
    indices: Sequence[Value],
    locate: Locate,
    mask: Value | None = None,
    otherwise: Value | None = None,
) -> Evaluator:
    shape, dtype, taken = shape_of(op.result.type), op.result.type.dtype, operands_and_mask(op)

    def read(lanes: Lanes, *operands: Array) -> Array:
        given = dict(zip(taken, operands))
        at, wanted = [given[each] for each in indices], given[mask] if mask else None
        buffer, addresses, active, whole = _places(cast(Base, given[base]), at, wanted, locate, shape)
        if active is None or active.any():
            found = _unflattened(lanes.read(addresses, dtype.itemsize, active, buffer).view(dtype), shape)
        else:
            found = np.zeros(whole, dtype)
        if active is None or otherwise is None:
            return found[()]
        padding = stretched(given[otherwise], len(shape) - len(shape_of(otherwise.type)))
        return np.where(active.reshape(whole), found, padding)

    return read


def _writer(
    op: Op, base: Value, indices: Sequence[Value], locate: Locate, value: Value, mask: Value | None = None
) -> Evaluator:
    shape, dtype, taken = shape_of(value.type), value.type.dtype, operands_and_mask(op)

    def write(lanes: Lanes, *operands: Array) -> None:
        given = dict(zip(taken, operands))
        at, wanted = [given[each] for each in indices], given[mask] if mask else None
        numbers = np.asarray(given[value], dtype)
        buffer, addresses, active, _ = _places(cast(Base, given[base]), at, wanted, locate, shape)
        if active is None or active.any():
            lanes.write(addresses, flattened(numbers, numbers.shape, len(shape)), dtype.itemsize, active, buffer)

    return write
