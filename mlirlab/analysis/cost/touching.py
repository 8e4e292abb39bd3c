"""The elements that one op touches, in order."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from mlirlab.analysis.cost.arrays import Placed
from mlirlab.analysis.cost.formulas import Number, formula, guess, is_guessed, product
from mlirlab.analysis.cost.placing import window_of
from mlirlab.analysis.cost.scope import NeedsRun, Scope
from mlirlab.analysis.cost.tree import Loop
from mlirlab.analysis.tiling import Nest
from mlirlab.analysis.work import ShapeOf, arrays_read_and_written, is_array, is_in_place, loop_lengths, moved_value
from mlirlab.dialects import linalg, tensor, vector
from mlirlab.dialects.affine.accesses import AffineAccess
from mlirlab.dialects.memref.accesses import ElementAccess
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.dialects.vector.gathers import IndexedAccess
from mlirlab.dialects.vector.loads import Consecutive, MaskedAccess
from mlirlab.dialects.vector.transfers import Transfer
from mlirlab.ir import DestinationStyle, Op, Shape, Value, shape_of


def note_touches(scope: Scope, op: Op) -> None:
    """Its results must have been placed."""
    if moved := moved_value(op):
        _load_or_store(scope, op, moved)
    elif isinstance(op, linalg.Structured):
        _structured(scope, op)
    elif isinstance(op, SliceInsertion):
        if not is_in_place(op):
            scope.sweep(op, scope.array(op, op.source))
            scope.sweep(op, window_of(scope, op, _written(op, op.dest), range(len(op.sizes))))
    else:
        read, written = arrays_read_and_written(op)
        for array in [*read, *(_written(op, array) for array in written)]:
            scope.sweep(op, scope.array(op, array))


def _written(op: Op, array: Value) -> Value:
    """A result need not lie in its destination."""
    if not isinstance(op, DestinationStyle):
        return array
    return next((result for result in op.results if op.destination_of(result) is array), array)


def _structured(scope: Scope, op: linalg.Structured) -> None:
    """Each point touches each operand once."""
    outer, body = scope.loops[-1], op.body.entry
    arrays = [*op.inputs, *(op.results or op.inits)]
    touched = [k for k, array in enumerate(arrays) if is_array(array) and (k >= len(op.inputs) or op.reads(k))]
    shapes = [tuple(scope.sizes(op, array)) for array in arrays]
    lengths = loop_lengths(op, cast(ShapeOf, dict(zip(op.operands, shapes)).get))
    loads = [inner for inner in op.body.walk() if moved_value(inner)]
    count_before = len(outer.body)
    with scope.nest(op, lengths) as point:
        scope.integers.forget(body.args)
        for position in touched:
            if position == len(op.inputs) and loads:
                _loads_of_body(scope, op, point)
            indices = scope.integers.mapped(op.maps[position], point)
            scope.integers.load(body.args[position], scope.touch(op, scope.array(op, arrays[position]), indices))
    for loop in outer.body[count_before:]:
        if isinstance(loop, Loop) and not loads and len(scope.loops) == 1:
            _describe(
                loop, op, {position: scope.arrays[arrays[position]] for position in touched}, cast(list[Shape], shapes)
            )


def _describe(loop: Loop, op: linalg.Structured, arrays: Mapping[int, Placed], shapes: Sequence[Shape]) -> None:
    """Notes what spares the cache model a sample of an op that stands in no loop."""
    starts = [array.start for array in arrays.values() if array.start is not None]
    if len(set(starts)) == len(arrays):
        loop.nest, loop.starts = Nest.of(op, [""] * len(shapes), shapes), tuple(starts)
    buffers = {array.locate: array.ascends_in for array in arrays.values()}
    are_apart = len(set(buffers.values()) - {None}) == len(buffers)
    if are_apart and all(op.maps[position].is_identity for position in arrays):
        loop.streams = len(buffers)


def _loads_of_body(scope: Scope, op: linalg.Structured, point: Sequence[Number]) -> None:
    for inner in op.body.entry:
        scope.integers.compute(inner)
        if isinstance(inner, linalg.Index):
            scope.integers[inner.result] = point[inner.dim]
        elif moved := moved_value(inner):
            _load_or_store(scope, inner, moved)
        elif any(map(moved_value, inner.walk())):
            raise NeedsRun(inner, "whether it loads depends on the data")


def _load_or_store(scope: Scope, op: Op, moved: Value) -> None:
    first = _first_indices(scope, op)
    array = scope.array(op, _written(op, next(filter(is_array, op.operands))))
    lanes: list[Number] = list(shape_of(moved.type))
    axes: Sequence[int | None] = range(len(first) - len(lanes), len(first))  # along which each side of a vector lies
    if isinstance(op, Transfer):
        axes = op.permutation_map.plain_dims
        lanes = _transferred_lanes(scope, op, first, array.sizes)
    elif isinstance(op, MaskedAccess | IndexedAccess):
        lanes = _corner(scope, op, op.mask)
    with scope.nest(op, lanes) as lane:
        steps = dict(zip(axes, lane))
        indices = [index + steps.get(axis, 0) for axis, index in enumerate(first)]
        if isinstance(op, IndexedAccess):
            array, indices = array.reshaped([product(array.sizes)]), [guess(scope.counters())]
        address = scope.touch(op, array, indices)
    if moved in op.results:
        scope.integers.load(moved, address)


def _first_indices(scope: Scope, op: Op) -> list[Number]:
    if isinstance(op, AffineAccess):
        return scope.integers.mapped(op.map, scope.integers.of(op.inputs))
    if isinstance(op, ElementAccess | tensor.Extract | tensor.Insert | Transfer | Consecutive | IndexedAccess):
        return scope.integers.of(op.indices)
    raise NeedsRun(op, "only a run can tell what it touches")


def _transferred_lanes(scope: Scope, op: Transfer, first: Sequence[Number], sizes: Sequence[Number]) -> list[Number]:
    """How many lanes take part, along each side of the vector."""
    axes = op.permutation_map.plain_dims
    mask = op.parent.mask if isinstance(op.parent, vector.Mask) else op.mask
    in_memory_order = sorted(axis for axis in axes if axis is not None)
    allowed = dict(zip(in_memory_order, _corner(scope, op, mask))) if mask else {}
    lanes: list[Number] = []
    for axis, length, is_inside in zip(axes, op.vector_type.shape, op.in_bounds):
        count: Number = 1 if axis is None else allowed.get(axis, length)
        if axis is not None and not is_inside:
            count = formula(lambda count, size, start: np.minimum(count, size - start), count, sizes[axis], first[axis])
        lanes.append(_or_all(scope, op, count, length))
    return lanes


def _corner(scope: Scope, op: Op, mask: Value) -> list[Number]:
    """The sides of the box in which a mask is set."""
    maker, shape = mask.defining_op, shape_of(mask.type)
    if isinstance(maker, vector.ConstantMask):
        return list(maker.mask_dim_sizes)
    sides = scope.integers.of(maker.sizes) if isinstance(maker, vector.CreateMask) else [guess([])] * len(shape)
    return [_or_all(scope, op, formula(np.minimum, side, length), length) for side, length in zip(sides, shape)]


def _or_all(scope: Scope, op: Op, count: Number, length: int) -> Number:
    """Where only a run could tell, all lanes are taken to be on."""
    if is_guessed(count):
        scope.doubt(op)
        return length
    return count
