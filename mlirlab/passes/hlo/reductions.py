"""Lowering the ops that fold elements with a region."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.dialect import others, pick
from mlirlab.dialects.stablehlo.reductions import Reducing
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.ir import AffineMap, Value, element_of, index, shape_of
from mlirlab.ir.affine import dim as loop
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, product, refined
from mlirlab.passes.hlo.indexing import scatter
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.passes.hlo.movement import pad, padded_size, reshape
from mlirlab.passes.hlo.scalars import apply_region, convert


def _starts(op: Reducing, emit: Emitter, sizes: Sequence[Size]) -> list[Value]:
    return [
        emit.filled(refined(sizes, result.type), convert(emit.extract(init), scalar_of(result.type)))
        for init, result in zip(op.init_values, op.results)
    ]


def _combining(op: Reducing, emit: Emitter) -> Callable[..., list[Number]]:
    """linalg puts the accumulators last, and StableHLO first."""
    count = len(op.inputs)
    return lambda *numbers: apply_region(emit, op.body, [*numbers[-count:], *numbers[:count]])


@lowering
def lower_reduce(op: hlo.Reduce, emit: Emitter) -> list[Value]:
    """A reduce becomes a fill with the initial value, and a generic whose innermost loops are reductions."""
    sizes, count = emit.sizes(op.inputs[0]), len(op.inputs)
    kept = others(len(sizes), op.dimensions)
    loops = [*kept, *sorted(op.dimensions)]
    read = AffineMap.projection(len(loops), [loops.index(dim) for dim in range(len(loops))])
    write = AffineMap.projection(len(loops), range(len(kept)))
    starts = _starts(op, emit, pick(sizes, kept))
    return emit.generic(op.inputs, starts, [read] * count + [write] * count, _combining(op, emit))


def window_counts(
    sizes: Sequence[Size], window: Window, taps: Sequence[Size], lows: Sequence[Size], highs: Sequence[Size]
) -> list[Size]:
    """`Window.counts`, where the window's own sizes (`taps`) and its padding may be values too."""
    extents = map(padded_size, sizes, lows, highs, window.interiors)
    return [
        greater(extent - (size - 1) * dilation - 1 + stride, 0) // stride
        for extent, size, stride, dilation in zip(extents, taps, window.strides, window.dilations)
    ]


def slide(
    emit: Emitter,
    window: Window,
    inputs: Sequence[Value],
    fills: Sequence[Number],
    starts: Sequence[Value],
    body: Callable[..., list[Number]],
) -> Sequence[Value]:
    """A generic with a loop for each dimension of the result, then one for each in which the window is not thin."""
    if 0 in shape_of(starts[0].type):
        return starts
    rank, wide = len(window.sizes), [dim for dim, size in enumerate(window.sizes) if size > 1]
    reads = [loop(dim) * stride for dim, stride in enumerate(window.strides)]
    for position, dim in enumerate(wide, rank):
        reads[dim] += loop(position) * window.dilations[dim]
    loops = rank + len(wide)
    padded = [pad(emit, x, fill, window.lows, window.highs, window.interiors) for x, fill in zip(inputs, fills)]
    extents = emit.empty(pick(window.sizes, wide), element_of(inputs[0].type))  # only its shape is used
    maps = [AffineMap.of(loops, reads)] * len(inputs) + [AffineMap.projection(loops, range(rank, loops))]
    maps += [AffineMap.projection(loops, range(rank))] * len(starts)
    return emit.generic([*padded, extents], starts, maps, body)


@lowering
def lower_reduce_window(op: hlo.ReduceWindow, emit: Emitter) -> Sequence[Value]:
    """The input is padded, and a generic reads it at `position * stride + offset * dilation`."""
    window = op.window
    counts = window_counts(emit.sizes(op.inputs[0]), window, window.sizes, window.lows, window.highs)
    starts = _starts(op, emit, counts)
    fills = [convert(emit.extract(init), scalar_of(source.type)) for init, source in zip(op.init_values, op.inputs)]
    return slide(emit, window, op.inputs, fills, starts, _combining(op, emit))


@lowering
def lower_select_and_scatter(op: hlo.SelectAndScatter, emit: Emitter) -> Value:
    """A generic finds the place that each window chooses, and loops add the source there."""
    sizes, counts = emit.sizes(op.operand), emit.sizes(op.source)

    def row_major_place(at: list[Number]) -> Number:
        return emit.index(sum(i * product(sizes[dim + 1 :]) for dim, i in enumerate(at)))

    places = emit.tabulate(sizes, index, row_major_place)
    nothing = [emit.constant(0, op.element), emit.constant(-1)]  # padding has the place -1, and is never chosen

    def select(value: Number, place: Number, _: Number, best: Number, chosen: Number) -> list[Number]:
        keeps = (place < 0) | ((chosen >= 0) & apply_region(emit, op.select, [best, value])[0])
        return [keeps.choose(best, value), keeps.choose(chosen, place)]

    starts = [emit.filled(counts, number) for number in nothing]
    chosen = slide(emit, op.window, [op.operand, places], nothing, starts, select)[1]
    flat = emit.filled([product(sizes)], convert(emit.extract(op.init_value), op.result_element))
    (scattered,) = scatter(emit, [flat], [op.source], lambda at: [emit.extract(chosen, at)], op.scatter)
    return reshape(emit, scattered, sizes)


@lowering
def lower_map(op: hlo.Map, emit: Emitter) -> Value:
    """The region becomes the body of a generic."""
    sizes, element = emit.sizes(op.inputs[0]), op.result_element
    return emit.map(op.inputs, sizes, element, lambda *numbers: apply_region(emit, op.computation, numbers)[0])
