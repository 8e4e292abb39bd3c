"""Lowering convolutions and pools."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, linalg, tosa
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, accumulator_of, kind_of
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.dialects.tosa.dialect import stored_element
from mlirlab.dialects.tosa.pools import Pool
from mlirlab.dialects.tosa.products import Convolution
from mlirlab.ir import DYNAMIC, Op, Value, i32, i64
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, lesser, product, refined
from mlirlab.passes.hlo.movement import pad, reshape, reverse, transpose
from mlirlab.passes.hlo.reductions import slide, window_counts
from mlirlab.passes.tosa_to_linalg.lowering import apply_scale, lowering, maximum, saturated, zero_point
from mlirlab.passes.tosa_to_linalg.reductions import add_bias, centred, sum_type
from mlirlab.rewrite import Decline


def _result_sizes(op: Pool | Convolution, emit: Emitter, window: Window) -> list[Size]:
    """All but the channels."""
    batch, *spatial, _ = emit.sizes(op.input)
    return refined([batch, *window_counts(spatial, window, window.sizes, window.lows, window.highs)], op.result.type)


@lowering
def lower_convolution(op: Convolution, emit: Emitter) -> Value:
    """The factors lose their zero points, the input is padded, and a named convolution reads it.

    A transposed convolution is one with mirrored weights, of an input with zeros between its elements.
    """
    window, wide = op.window(op.input.type.shape, op.weight.type.shape), sum_type(op)
    if DYNAMIC in window.sizes:
        raise Decline("the size of its kernel is not known")
    input, weight = centred(emit, op.input, op.input_zp, wide), centred(emit, op.weight, op.weight_zp, wide)
    margins = window.with_idle_ends()
    input = pad(emit, input, emit.constant(0, stored_element(input)), margins.lows, margins.highs, margins.interiors)
    places, weight_sizes = _result_sizes(op, emit, window), emit.sizes(weight)

    def convolve(named: type[Op], kernel: Value, channels: Sequence[Size]) -> Value:
        zeros = emit.filled([*places, *channels], emit.constant(0, wide))
        steps = {"strides": window.strides, "dilations": window.dilations}
        return emit.build(named, [input, kernel], [zeros], type=zeros.type, **steps)

    match op:
        case tosa.DepthwiseConv2D():
            sums = convolve(linalg.DepthwiseConv2DNhwcHwcm, weight, weight_sizes[2:])
            sums = reshape(emit, sums, [*places, product(weight_sizes[2:])])
        case tosa.Conv3D():
            sums = convolve(linalg.Conv3DNdhwcDhwcf, transpose(emit, weight, [1, 2, 3, 4, 0]), weight_sizes[:1])
        case tosa.TransposeConv2D():
            sums = convolve(linalg.Conv2DNhwcFhwc, reverse(emit, weight, [1, 2]), weight_sizes[:1])
        case _:
            sums = convolve(linalg.Conv2DNhwcFhwc, weight, weight_sizes[:1])
    return add_bias(op, emit, sums, op.bias)


def _pool(op: Pool, emit: Emitter, fill: Number, start: Number, combine: Callable[[Number, Number], Number]) -> Value:
    window = op.window()
    starts = [emit.filled([*_result_sizes(op, emit, window), emit.sizes(op.input)[-1]], start)]
    (pooled,) = slide(
        emit, window.with_idle_ends(), [op.input], [fill], starts, lambda x, _, so_far: [combine(so_far, x)]
    )
    return pooled


@lowering
def lower_max_pool(op: tosa.MaxPool2D, emit: Emitter) -> Value:
    """The input is padded with what loses against every element, and a generic slides over it."""
    least = emit.constant(op.below_all(), op.element)
    return _pool(op, emit, least, least, lambda so_far, x: maximum(op, so_far, x))


def _element_count(op: tosa.AvgPool2D, emit: Emitter, extents: Sequence[Size]) -> Size:
    """Inside a generic over the result: how much of the window here is not padding."""
    window, count = op.window(), product(op.kernel)
    if any(op.pad):
        count = 1
        for at, extent, size, stride, low in zip(emit.position(3)[1:], extents, op.kernel, op.stride, window.lows):
            first = at * stride - low
            count = count * (lesser(first + size, extent) - greater(first, 0))
    return count


def _divide(total: Number, count: Number) -> Number:
    """By a multiplier and a shift, as `reciprocal_scale` in the dialect chooses them."""
    bits = 64 - (count - 1).apply(math_ops.CountLeadingZeros)
    return apply_scale(total, count.like(2**30 + 1).apply(arith.ShLI, bits) / count, bits + 30)


@lowering
def lower_avg_pool(op: tosa.AvgPool2D, emit: Emitter) -> Value:
    """One generic sums each window, and another divides by how many elements of the input lay under it."""
    element, extents = op.element, emit.sizes(op.input)[1:3]
    is_float = kind_of(element) == FLOAT
    wide = accumulator_of(element) if is_float else i32
    sums = _pool(op, emit, emit.constant(0, element), emit.constant(0, wide), lambda so_far, x: so_far + x.cast(wide))

    def mean(total: Number) -> Number:
        count = emit.index(_element_count(op, emit, extents)).cast(i64)
        if is_float:
            return (total / count.cast(wide)).cast(element)
        input_zp, output_zp = (zero_point(emit, source, element, i64) for source in (op.input_zp, op.output_zp))
        return saturated(_divide(total.cast(i64) - count * input_zp, count) + output_zp, element)

    return emit.map([sums], emit.sizes(sums), element, mean)
