"""Ops that move elements become extracts and inserts of whole rows, and shuffles within a row."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import arith, vector
from mlirlab.dialects.vector.building import (
    assembled,
    broadcast,
    extract,
    from_rows,
    from_scalars,
    insert,
    picked,
    positions,
    reshaped,
    row_type,
    where,
    zeros,
)
from mlirlab.dialects.vector.origins import Position, raveled, unraveled
from mlirlab.ir import Value, VectorType, shape_of
from mlirlab.rewrite import Builder, Pattern, pattern


@pattern
def lower_broadcast(op: vector.Broadcast, build: Builder) -> Value | None:
    """Only a scalar is broadcast, and only to one row. Rows are repeated by inserting them."""
    source, type = op.source, op.result.type
    if isinstance(source.type, VectorType) and source.type.size == 1:
        source = extract(build, source, (0,) * source.type.rank)
    if isinstance(source.type, VectorType):
        return from_rows(build, type, lambda position: extract(build, op.result, position) if position else source)
    if type.rank <= 1:
        return None if source is op.source else broadcast(build, source, type)
    row = broadcast(build, source, row_type(type))
    return from_rows(build, type, lambda _: row)


def transpose_lowering(by_shuffle: bool) -> Pattern:
    @pattern
    def lower_transpose(op: vector.Transpose, build: Builder) -> Value:
        """Rows that stay whole are moved. Otherwise each element is, or one shuffle permutes the flattened vector."""
        source, type, order = op.source, op.result.type, op.permutation
        moved = [axis for axis in order if source.type.shape[axis] > 1]
        if moved == sorted(moved):
            return reshaped(build, source, type.shape)
        if order[-1] == type.rank - 1:
            return from_rows(build, type, lambda position: extract(build, op.result, position))
        if not by_shuffle:
            rows = {position: extract(build, source, position) for position in positions(build, source.type.shape[:-1])}

            def scalar_at(position: Position) -> Value:
                *row, lane = (position[order.index(axis)] for axis in range(type.rank))
                return extract(build, rows[tuple(row)], (lane,))

            return from_scalars(build, type, scalar_at)
        lanes = np.arange(type.size).reshape(source.type.shape).transpose(order).ravel().tolist()
        return reshaped(build, picked(build, reshaped(build, source, [type.size]), lanes), type.shape)

    return lower_transpose


@pattern
def lower_shape_cast(op: vector.ShapeCast, build: Builder) -> Value:
    """Each row of the result is pieces of the source's rows, joined."""
    source, type = op.source, op.result.type
    sizes = source.type.shape
    if type.rank == 0 or sizes[-1:] in ((), (1,)):
        return from_scalars(build, type, lambda at: extract(build, source, unraveled(raveled(at, type.shape), sizes)))
    rows = [extract(build, source, position) for position in positions(build, sizes[:-1])]
    old_length, new_length = sizes[-1], type.shape[-1]

    def row_at(position: Position) -> Value:
        start = raveled(position, type.shape) * new_length
        pieces, stop = [], start + new_length
        while start < stop:
            row, lane = divmod(start, old_length)
            count = min(old_length - lane, stop - start)
            pieces.append(picked(build, rows[row], range(lane, lane + count)))
            start += count
        return _joined(build, pieces)

    return from_rows(build, type, row_at)


def _joined(build: Builder, rows: Sequence[Value]) -> Value:
    """In pairs, so that no lane is moved more than a few times."""
    if len(rows) == 1:
        return rows[0]
    first, second = _joined(build, rows[: len(rows) // 2]), _joined(build, rows[len(rows) // 2 :])
    return _shuffled(build, first, second, range(_length(first) + _length(second)))


def _length(row: Value) -> int:
    return shape_of(row.type)[0]


def _shuffled(build: Builder, first: Value, second: Value, lanes: Sequence[int]) -> Value:
    """LLVM shuffles only rows of one length, so the shorter one is stretched."""
    length = max(_length(first), _length(second))
    gap = length - _length(first)
    lanes = [lane if lane < _length(first) else lane + gap for lane in lanes]
    first, second = (picked(build, row, [k % _length(row) for k in range(length)]) for row in (first, second))
    return build(vector.Shuffle, first, second, mask=lanes)


@pattern
def lower_shuffle(op: vector.Shuffle, build: Builder) -> Value | None:
    """Only two rows of one length are shuffled."""
    first, second, type = op.v1, op.v2, op.result.type
    if first.type.rank == 1:
        return None if first.type == second.type else _shuffled(build, first, second, op.mask)
    parts = [(whole, position) for whole in (first, second) for position in positions(build, whole.type.shape[:1])]
    return assembled(build, type, 1, lambda position: extract(build, *parts[op.mask[position[0]]]))


@pattern
def lower_extract_slice(op: vector.ExtractStridedSlice, build: Builder) -> Value:
    """Each row of the window is some lanes of one of the source's."""
    type = op.result.type
    *corner, first = (*op.offsets, *[0] * (type.rank - len(op.offsets)))
    lanes = range(first, first + type.shape[-1])
    return from_rows(build, type, lambda at: picked(build, extract(build, op.source, _shifted(at, corner)), lanes))


@pattern
def lower_insert_slice(op: vector.InsertStridedSlice, build: Builder) -> Value:
    """Each row of the window is shuffled into one of the destination's."""
    whole: Value = op.dest
    sizes = op.sizes
    if op.source.type.rank == 0:
        return build(vector.Insert, extract(build, op.source, ()), whole, op.offsets)
    *corner, first = op.offsets
    length, added = op.dest.type.shape[-1], len(sizes) - op.source.type.rank
    lanes = [length + lane - first if first <= lane < first + sizes[-1] else lane for lane in range(length)]
    for position in positions(build, sizes[:-1]):
        row, place = extract(build, op.source, position[added:]), _shifted(position, corner)
        if sizes[-1] < length:
            row = _shuffled(build, extract(build, op.dest, place), row, lanes)
        whole = insert(build, row, whole, place)
    return whole


def _shifted(position: Position, offsets: Sequence[int]) -> Position:
    return tuple(at + offset for at, offset in zip(position, offsets))


@pattern
def unroll_into_rows(
    op: vector.BitCast | vector.Interleave | vector.Deinterleave, build: Builder
) -> list[Value] | None:
    """An op that works along the last dimension is done for each row."""
    types = [result.type_as(VectorType) for result in op.results]
    if len(shape_of(op.operands[0].type)) < 2:
        return None
    done = {}
    for position in positions(build, types[0].shape[:-1]):
        rows = [extract(build, operand, position) for operand in op.operands]
        done[position] = build.op(type(op), *rows, types=[row_type(whole) for whole in types]).results
    columns = [{position: rows[k] for position, rows in done.items()} for k in range(len(types))]
    return [from_rows(build, whole, rows.__getitem__) for whole, rows in zip(types, columns)]


@pattern
def interleave_by_shuffle(op: vector.Interleave, build: Builder) -> Value | None:
    """Interleaving two rows is a shuffle."""
    if op.lhs.type.rank > 1:
        return None
    length = op.lhs.type.size
    return build(vector.Shuffle, op.lhs, op.rhs, mask=[side + lane for lane in range(length) for side in (0, length)])


@pattern
def deinterleave_by_shuffles(op: vector.Deinterleave, build: Builder) -> list[Value] | None:
    """The even lanes of a row are one shuffle, and the odd lanes another."""
    if op.source.type.rank > 1:
        return None
    return [picked(build, op.source, range(first, op.source.type.size, 2)) for first in (0, 1)]


@pattern
def unroll_from_elements(op: vector.FromElements, build: Builder) -> Value | None:
    """Each row is made from its own scalars."""
    type = op.result.type
    return None if type.rank == 1 else from_scalars(build, type, lambda at: op.elements[raveled(at, type.shape)])


@pattern
def lower_to_elements(op: vector.ToElements, build: Builder) -> list[Value]:
    """Each element is extracted."""
    return [extract(build, op.source, position) for position in positions(build, op.source.type.shape)]


@pattern
def select_dynamic_row(op: vector.Extract | vector.Insert, build: Builder) -> Value | None:
    """Rows live in different registers, so a row that is chosen at run time is selected from all of them."""
    whole = op.source if isinstance(op, vector.Extract) else op.dest
    type, position = whole.type_as(VectorType), list(op.position)
    axis = next((axis for axis, at in enumerate(position[: type.rank - 1]) if isinstance(at, Value)), None)
    if axis is None or not isinstance(chosen := position[axis], Value):
        return None
    result = zeros(build, op.result.type)
    for candidate in range(type.shape[axis]):
        attempt = build.clone(op)
        attempt.update(position=[*position[:axis], candidate, *position[axis + 1 :]])
        is_chosen = build(arith.CmpI, chosen, arith.constant(build, candidate), predicate="eq")
        result = where(build, is_chosen, attempt.result, result)
    return result
