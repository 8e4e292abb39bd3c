"""Loads, stores and subviews on lanes. A vector's own axes come after those of the lanes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from mlirlab.dialects import memref, vector
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import stretched
from mlirlab.dialects.stream.lockstep.vectors import flattened
from mlirlab.ir import Array, Evaluator, MemRefType, Op, ScalarType, Value, element_of, shape_of
from mlirlab.runtime.access import outside
from mlirlab.runtime.addresses import BYTE
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.memory import MemRef

_MOST_ELEMENTS = 1 << 56  # so that an offset in bytes cannot overflow


class Shifted(NamedTuple):
    """A memref that starts this many elements further on in each lane."""

    window: MemRef
    shift: Array | int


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
    if isinstance(op, memref.Load):
        return _reader(op, base, op.indices, _element)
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
    if isinstance(op, vector.TransferRead):
        return _reader(op, base, op.indices, _box(op), op.mask, op.padding)
    if isinstance(op, vector.TransferWrite):
        return _writer(op, base, op.indices, _box(op), op.value, op.mask)
    return None


def _as_shifted(base: Base) -> Shifted:
    return base if isinstance(base, Shifted) else Shifted(base, 0)


def _subview(op: memref.SubView) -> Evaluator:
    plain, pack = evaluator_of(op), argument_packer(op)

    def subview(lanes: Lanes, *operands: object) -> Shifted:
        source, *groups = pack(operands)
        window, shift = _as_shifted(cast(Base, source))
        offsets, sizes, steps = cast(list[Sequence[Array]], groups)
        sizes, steps = ([lanes.common(each) for each in group] for group in (sizes, steps))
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


def _box(op: vector.TransferRead | vector.TransferWrite) -> Locate:
    shape = op.vector_type.shape
    if op.mask and not op.is_in_memory_order:
        raise NotInLockstep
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
    window, shift = _as_shifted(base)
    elements, active = locate(window, indices, mask)
    elements = elements + stretched(shift, len(shape))
    if elements.min() < -_MOST_ELEMENTS or elements.max() > _MOST_ELEMENTS:
        raise NotInLockstep
    whole = np.broadcast_shapes(elements.shape, shape, () if active is None else np.shape(active))
    data = window.buffer.view(BYTE)
    buffer = MemRef(data, 0, data.shape, [1], window.allocation)
    addresses = flattened(elements * window.buffer.itemsize, whole, len(shape))
    return _Places(buffer, addresses, None if active is None else flattened(active, whole, len(shape)), whole)


def _reader(
    op: Op,
    base: Value,
    indices: Sequence[Value],
    locate: Locate,
    mask: Value | None = None,
    otherwise: Value | None = None,
) -> Evaluator:
    shape, dtype = shape_of(op.result.type), op.result.type.dtype

    def read(lanes: Lanes, *operands: Array) -> Array:
        given = dict(zip(op.operands, operands))
        at, wanted = [given[each] for each in indices], given[mask] if mask else None
        buffer, addresses, active, whole = _places(cast(Base, given[base]), at, wanted, locate, shape)
        if active is None or active.any():
            found = lanes.read(addresses, dtype.itemsize, active, buffer).view(dtype).reshape(whole)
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
    shape, dtype = shape_of(value.type), value.type.dtype

    def write(lanes: Lanes, *operands: Array) -> None:
        given = dict(zip(op.operands, operands))
        at, wanted = [given[each] for each in indices], given[mask] if mask else None
        numbers = np.asarray(given[value], dtype)
        buffer, addresses, active, _ = _places(cast(Base, given[base]), at, wanted, locate, shape)
        if active is None or active.any():
            lanes.write(addresses, flattened(numbers, numbers.shape, len(shape)), dtype.itemsize, active, buffer)

    return write
