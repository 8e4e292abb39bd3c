"""Tiling a reduction into partial results, which do not wait for one another and are merged at the end."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from mlirlab.dialects import arith, linalg, tensor
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.dialects.tensor import Size
from mlirlab.ir import DYNAMIC, AffineMap, Op, TensorType, Value, element_of, monoid_of, scalar_of, shape_of
from mlirlab.ir.affine import dim
from mlirlab.passes.tile.exact import require_empty_tiles
from mlirlab.passes.tile.loops import CountingForall, ForLoops, ThreadedForall, ceil_divided, leaves_threads_idle
from mlirlab.passes.tile.tiles import Cutter, SliceFields, slice_fields
from mlirlab.rewrite import Builder, Decline, Journal, Span, replace


class Partials(NamedTuple):
    fills: list[Op]  # one for each output
    op: Op  # computes the partial results
    merges: list[Op]
    loop: Op | None


def tile_reduction_with_for(op: linalg.Structured, sizes: Mapping[int, Size], journal: Journal) -> Partials:
    """Each position in a tile has a partial result of its own, so the op in the loop is parallel."""
    _require_reduction(op, list(sizes), journal)
    before = Builder.before(op)
    fills = _neutral_tensors(before, op, list(sizes.values()))
    extents = [op.loop_size(before, loop) for loop in sizes]
    loops = ForLoops(before, list(sizes.values()), extents, [fill.result for fill in fills])
    build, tile = loops.builders[-1], dict(zip(sizes, loops.spans))
    places = [_last_axes(build, output, [Span(0, span.size) for span in loops.spans]) for output in loops.outputs]
    slices = [build(tensor.ExtractSlice, output, *place) for output, place in zip(loops.outputs, places)]
    generic = linalg.generalize(Builder.before(op), op)
    part = Cutter(loops.builders).tile(generic, tile, build, slices)
    generic.erase()
    widened = [AffineMap.of(op.loop_count, [*map_.results, *map(dim, sizes)]) for map_ in op.output_maps]
    iterators = ["parallel" if loop in sizes else kind for loop, kind in enumerate(op.iterator_kinds())]
    part.update(indexing_maps=[*op.maps[: len(op.inputs)], *widened], iterator_types=iterators)
    loops.store(part.results, places)
    return Partials(fills, part, _merge(op, loops.ops[0].results), loops.ops[0])


def tile_reduction_with_forall(
    op: linalg.Structured, sizes: Mapping[int, Size], are_counts: bool, journal: Journal
) -> Partials:
    """Each tile reduces into a partial result of its own. `sizes` are those of the tiles, or else count them."""
    for loop, count in sizes.items() if are_counts else ():
        if leaves_threads_idle(count, op.extents[loop]):
            require_empty_tiles(op, loop)
    _require_reduction(op, list(sizes), journal)
    before, given = Builder.before(op), list(sizes.values())
    extents = [op.loop_size(before, loop) for loop in sizes]
    counts = given if are_counts else [ceil_divided(before, *pair) for pair in zip(extents, given)]
    fills = _neutral_tensors(before, op, counts)
    loops = (ThreadedForall if are_counts else CountingForall)(before, given, extents, [fill.result for fill in fills])
    build = loops.builders[-1]
    own = [Span(number, 1) for number in build.block.args[: len(sizes)]]
    places = [_last_axes(build, output, own) for output in loops.outputs]
    parts = zip(loops.outputs, places, op.inits)
    slices = [build(tensor.ExtractSlice, output, *place, type=init.type) for output, place, init in parts]
    part = Cutter(loops.builders).tile(op, dict(zip(sizes, loops.spans)), build, slices)
    loops.store(part.results, places)
    return Partials(fills, part, _merge(op, loops.ops[0].results), loops.ops[0])


def split_reduction(op: linalg.Structured, factor: int, axis: int, inner_parallel: bool, journal: Journal) -> Partials:
    """The first reduction loop becomes two, of which one is parallel and runs `factor` times. No loop op is made.

    `axis` is where the partial results have that loop.
    """
    if not op.carried_loops or len(op.inits) != 1:
        raise Decline(f"{op.name} must be a reduction with one output")
    loop, rank = op.carried_loops[0], len(op.output_maps[0].results)
    extent = op.extents[loop]
    if factor < 2 or extent == DYNAMIC or extent % factor:
        raise Decline(f"the split factor must be at least 2, and divide a known length of the loop d{loop}")
    if not 0 <= axis <= rank or not all(map_.is_projected_permutation for map_ in op.maps):
        raise Decline(f"each index must be one loop, and insert_split_dimension must be from 0 to {rank}")
    _require_reduction(op, [loop], journal)
    build = Builder.before(op)
    lengths = [extent // factor, factor] if inner_parallel else [factor, extent // factor]
    moved = [dim(old + (old > loop)) for old in range(op.loop_count)]
    inputs, maps = [], []
    for operand, map_ in zip(op.inputs, op.maps):
        indices = [moved[old] for old in map_.projected_dims]
        if loop in map_.projected_dims:
            at = map_.projected_dims.index(loop)
            indices.insert(at + 1, dim(loop + 1))
            operand = _expanded(build, operand, at, lengths)
        inputs.append(operand)
        maps.append(AffineMap.of(op.loop_count + 1, indices))
    sizes, indices = tensor.sizes_of(build, op.inits[0]), [moved[old] for old in op.output_maps[0].projected_dims]
    sizes.insert(axis, factor)
    indices.insert(axis, dim(loop + 1 if inner_parallel else loop))
    (combiner,) = filter(None, combiners(op))
    fill = _neutral_tensor(build, combiner, sizes)
    maps.append(AffineMap.of(op.loop_count + 1, indices))
    part = linalg.generic(build, inputs, [fill.result], maps, lambda inside, *args: inside.inline(op.body, args))
    moved[loop] = dim(loop) * lengths[1] + dim(loop + 1)
    for index_op in part.index_ops():
        replace(index_op, [linalg.index_at(Builder.before(index_op), moved[index_op.dim])])
    kept = AffineMap.projection(rank + 1, [other for other in range(rank + 1) if other != axis])
    maps = [AffineMap.identity(rank + 1), kept]
    merge = linalg.generic(build, part.results, op.inits, maps, partial(_combined, combiner))
    replace(op, merge.results)
    return Partials([fill], part, [merge], None)


def _expanded(build: Builder, value: Value, axis: int, lengths: Sequence[int]) -> Value:
    type, sizes = value.type_as(TensorType), tensor.sizes_of(build, value)
    groups = [[old + (old > axis)] for old in range(type.rank)]
    groups[axis].append(axis + 1)
    shape = list(type.shape)
    shape[axis] = lengths[0] * lengths[1]
    sizes[axis : axis + 1] = lengths
    return build(tensor.ExpandShape, tensor.cast(build, value, type.with_shape(shape)), sizes, reassociation=groups)


def _require_reduction(op: linalg.Structured, loops: Sequence[int], journal: Journal) -> None:
    if not op.is_on_tensors or op.effects():
        raise Decline("partial results need an op on tensors that touches no memory")
    if not loops:
        raise Decline("all its sizes are 0")
    for loop in loops:
        if any(loop in index.dims for map_ in op.output_maps for index in map_.results):
            raise Decline(f"its loop d{loop} indexes an output, so it is no reduction; give it the size 0")
        if obstacle := op.tiling_obstacle(loop):
            raise Decline(f"its loop d{loop} cannot be tiled: {obstacle}")
    monoids = list(map(monoid_of, combiners(op)))
    if not all(monoids) or not all(map_.is_projected_permutation for map_ in op.output_maps):
        raise Decline("its body must combine each output with a term by one op whose order is free, such as a sum")
    if any(monoid and monoid.rounds for monoid in monoids):
        journal.remark(op, "partial results combine its terms in another order, which may change the last bits")
    journal.match(op, "tile_reduction", "The terms are combined into partial results, which are then merged.")


def _neutral_tensor(build: Builder, combiner: Op, sizes: Sequence[Size]) -> Op:
    monoid, element = monoid_of(combiner), scalar_of(combiner.result.type)
    assert monoid is not None
    neutral = arith.constant(build, monoid.neutral(element), element)
    return build.op(linalg.Fill, [neutral], [tensor.empty(build, sizes, element)])


def _neutral_tensors(build: Builder, op: linalg.Structured, extra: Sequence[Size]) -> list[Op]:
    pairs = zip(filter(None, combiners(op)), op.inits)
    return [_neutral_tensor(build, combiner, [*tensor.sizes_of(build, init), *extra]) for combiner, init in pairs]


def _last_axes(build: Builder, whole: Value, spans: Sequence[Span]) -> SliceFields:
    return slice_fields(build, whole, dict(enumerate(spans, len(shape_of(whole.type)) - len(spans))))


def _combined(combiner: Op, build: Builder, term: Value, total: Value) -> Value:
    copy = build.clone(combiner)
    copy.set_operand(0, term)
    copy.set_operand(1, total)
    return copy.result


def _merge(op: linalg.Structured, partials: Sequence[Value]) -> list[Op]:
    """Replace the op by reductions of the last dimensions of the partial results into its own outputs."""
    build = Builder.before(op)
    merges: list[Op] = []
    for combiner, source, init in zip(filter(None, combiners(op)), partials, op.inits):
        body = build.region([element_of(init.type)] * 2, partial(_combined, combiner), linalg.Yield)
        dimensions = range(len(shape_of(init.type)), len(shape_of(source.type)))
        merges.append(build.op(linalg.Reduce, [source], [init], dimensions=dimensions, body=body))
    replace(op, [merge.result for merge in merges])
    return merges
