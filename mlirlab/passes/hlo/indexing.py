"""Lowering gather, scatter and sort, whose places depend on data. No affine map can say that, so bodies extract."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import arith
from mlirlab.dialects import math as math_ops
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.attributes import IndexDims
from mlirlab.dialects.stablehlo.dialect import others, pick, replaced
from mlirlab.dialects.stablehlo.indexing import batch_positions, window_sources
from mlirlab.ir import AffineMap, Region, ScalarType, Value, i1, i64, index
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, lesser, rank_of, refined
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.passes.hlo.movement import as_index, clamped
from mlirlab.passes.hlo.scalars import apply_region, convert


def _coordinates(
    emit: Emitter, dims: IndexDims, rank: int, indices: Value, at: Sequence[Number], highest: Sequence[Size] = ()
) -> list[Size]:
    """The index in the operand of the element `at` of the slices. Starts are clamped if `highest` is given."""
    vector_dim, which = dims.index_vector_dim, pick(at, others(len(at), dims.window))
    coordinates: list[Size] = [0] * rank
    for component, dim in enumerate(dims.index_map):
        has_vectors = vector_dim < rank_of(indices)
        start = emit.extract(indices, [*which[:vector_dim], component, *which[vector_dim:]] if has_vectors else which)
        coordinates[dim] = clamped(start, highest[dim]) if highest else as_index(start)
    for dim, position in zip(dims.operand_batching, batch_positions(dims)):
        coordinates[dim] = which[position]
    for dim, offset in zip(window_sources(dims, rank), pick(at, dims.window)):
        coordinates[dim] += offset
    return coordinates


@lowering
def lower_gather(op: hlo.Gather | hlo.DynamicGather, emit: Emitter) -> Value:
    """A gather becomes a generic that works out where each element comes from, and extracts it."""
    dims, rank, indices = op.dimension_numbers, op.operand.type.rank, op.start_indices
    box = op.slice_sizes if isinstance(op, hlo.Gather) else emit.listed(op.slice_sizes, rank)
    sizes = list(pick(emit.sizes(indices), others(indices.type.rank, [dims.index_vector_dim])))
    for dim, size in zip(dims.window, pick(box, window_sources(dims, rank))):
        sizes.insert(dim, size)
    highest = [extent - greater(size, 1) for extent, size in zip(emit.sizes(op.operand), box)]
    return emit.tabulate(
        refined(sizes, op.result.type),
        op.element,
        lambda at: emit.extract(op.operand, _coordinates(emit, dims, rank, indices, at, highest)),
    )


@lowering
def lower_index_select(op: hlo.TorchIndexSelect, emit: Emitter) -> Value:
    """The indices are an input of the generic, and the body extracts what they name."""
    dim, batch = op.axes(op.operand.type.rank, op.index.type.rank)
    sizes = emit.sizes(op.operand)
    shape = [*sizes[:dim], *emit.sizes(op.index)[batch:], *sizes[dim + 1 :]]
    after = dim + op.index.type.rank - batch

    def select(chosen: Number) -> Number:
        at = emit.position(len(shape))
        return emit.extract(op.operand, [*at[:dim], clamped(chosen, sizes[dim] - 1), *at[after:]])

    read = AffineMap.projection(len(shape), [*range(batch), *range(dim, after)])
    return emit.map([op.index], shape, op.element, select, [read])


def converted(emit: Emitter, source: Value, element: ScalarType) -> Value:
    if scalar_of(source.type) == element:
        return source
    return emit.map([source], emit.sizes(source), element, lambda number: convert(number, element))


def scatter(
    emit: Emitter,
    targets: Sequence[Value],
    updates: Sequence[Value],
    locate: Callable[[list[Number]], Sequence[Size]],
    combine: Region,
) -> Sequence[Value]:
    """Updates may meet in one place, so they go in one at a time. One that is outside leaves element 0 as it is."""
    extents, counts = emit.sizes(targets[0]), emit.sizes(updates[0])

    def update(at: list[Number], *tensors: Value) -> Sequence[Value]:
        if len(at) < len(counts):
            return emit.loop(counts[len(at)], tensors, lambda i, *carried: update([*at, i], *carried))
        coordinates, inside = list(map(emit.index, locate(at))), emit.constant(True, i1)
        for coordinate, extent in zip(coordinates, extents):
            inside &= coordinate.apply(arith.CmpI, extent, predicate="ult")  # as unsigned, a negative one is huge
        place = [inside.choose(coordinate, 0) for coordinate in coordinates]
        olds = [emit.extract(target, place) for target in tensors]
        news = apply_region(emit, combine, [*olds, *(emit.extract(source, at) for source in updates)])
        return [emit.insert(inside.choose(new, old), target, place) for new, old, target in zip(news, olds, tensors)]

    if counts:  # an empty target has no element 0, so then the outer loop must not run
        for extent in extents:
            counts[0] = counts[0] * lesser(extent, 1)
    return update([], *targets)


@lowering
def lower_scatter(op: hlo.Scatter, emit: Emitter) -> Sequence[Value]:
    """A scatter becomes loops over the updates."""
    dims, rank = op.scatter_dimension_numbers, op.inputs[0].type.rank
    targets = [converted(emit, source, scalar_of(result.type)) for source, result in zip(op.inputs, op.results)]
    if 0 in op.inputs[0].type.shape:
        return targets
    return scatter(
        emit,
        targets,
        op.slices,
        lambda at: _coordinates(emit, dims, rank, op.scatter_indices, at),
        op.update_computation,
    )


def _bit_length(size: Size) -> Size:
    return (
        size.bit_length()
        if isinstance(size, int)
        else (64 - size.cast(i64).apply(math_ops.CountLeadingZeros)).cast(index)
    )


@lowering
def lower_sort(op: hlo.Sort, emit: Emitter) -> list[Value]:
    """A sort becomes a bitonic network: log² n generics, in each of which every position is compared with a partner."""
    sizes = emit.sizes(op.inputs[0])
    dim = op.dimension % len(sizes)

    def precedes(at: list[Number], first: Number, second: Number) -> Number:
        """For positions in the input. Ties keep their order."""
        pairs = [[emit.extract(source, replaced(at, dim, i)) for i in (first, second)] for source in op.inputs]
        forward = apply_region(emit, op.comparator, [side for pair in pairs for side in pair])[0]
        backward = apply_region(emit, op.comparator, [side for pair in pairs for side in pair[::-1]])[0]
        return forward.equals(backward).choose(first < second, forward)

    def stage(level: Number, step: Number, order: Value) -> Value:
        bit = emit.constant(1).apply(arith.ShLI, level - step)
        mask = step.equals(0).choose(bit * 2 - 1, bit)

        def exchange(at: list[Number]) -> Number:
            own, partner = at[dim], at[dim] ^ mask
            partner = (partner < sizes[dim]).choose(partner, own)
            mine, other = (emit.extract(order, replaced(at, dim, i)) for i in (own, partner))
            return precedes(at, mine, other).equals(own < partner).choose(mine, other)

        return emit.tabulate(sizes, index, exchange)

    def merge(level: Number, order: Value) -> list[Value]:
        return emit.loop(level + 1, [order], lambda step, order: stage(level, step, order))

    unsorted = emit.tabulate(sizes, index, lambda at: at[dim])
    order = emit.loop(_bit_length(greater(sizes[dim] - 1, 0)), [unsorted], merge)[0]

    def permuted(source: Value) -> Value:
        element = scalar_of(source.type)
        return emit.map(
            [order], sizes, element, lambda i: emit.extract(source, replaced(emit.position(len(sizes)), dim, i))
        )

    return list(map(permuted, op.inputs))
