"""Lowering sums of products. Where linalg has a named op with the same maps, that is used."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import mul

from mlirlab.dialects import linalg
from mlirlab.dialects import math as math_ops
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, accumulator_of, kind_of
from mlirlab.dialects.stablehlo.attributes import Dims
from mlirlab.dialects.stablehlo.dialect import Item, others, pick, replaced
from mlirlab.dialects.stablehlo.linear_algebra import half_spectrum
from mlirlab.ir import (
    AffineMap,
    ComplexType,
    Op,
    ScalarType,
    Value,
    f64,
    i64,
)
from mlirlab.ir.affine import dim as loop
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo import scalars
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, refined, signless
from mlirlab.passes.hlo.indexing import converted
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.passes.hlo.movement import pad, reshape, reverse
from mlirlab.passes.hlo.reductions import window_counts

Label = int | str
"""Names a dimension. Those with one label share a loop."""

# By the rank of the result, and the loops that index each input. The loops of the result come first.
_NAMED_PRODUCTS: dict[tuple[int | Dims, ...], type[Op]] = {
    (0, (0,), (0,)): linalg.Dot,
    (1, (0, 1), (1,)): linalg.Matvec,
    (1, (1,), (1, 0)): linalg.Vecmat,
    (2, (0, 2), (2, 1)): linalg.Matmul,
    (3, (0, 1, 3), (0, 3, 2)): linalg.BatchMatmul,
}
# By `ConvDims.orders`.
_NAMED_CONVOLUTIONS: dict[tuple[Dims, Dims, Dims], type[Op]] = {
    ((0, 1, 2), (0, 1, 2), (0, 1, 2)): linalg.Conv1DNwcWcf,
    ((0, 2, 1), (2, 1, 0), (0, 2, 1)): linalg.Conv1DNcwFcw,
    ((0, 1, 2, 3), (0, 1, 2, 3), (0, 1, 2, 3)): linalg.Conv2DNhwcHwcf,
    ((0, 2, 3, 1), (2, 3, 1, 0), (0, 2, 3, 1)): linalg.Conv2DNchwFchw,
}


def _named_op_can_convert(elements: Sequence[ScalarType], wide: ScalarType) -> bool:
    """Whether linalg's own casts take the inputs to the type of the sum as StableHLO would."""
    kind = kind_of(wide)
    if kind == COMPLEX:
        return all(element == wide for element in elements)
    return kind != BOOLEAN and all(kind_of(each) == kind and each == signless(each) for each in (*elements, wide))


def _sum_products(
    emit: Emitter,
    inputs: Sequence[Value],
    reads: Sequence[AffineMap],
    sizes: Sequence[Size],
    element: ScalarType,
    named: type[Op] | None,
    fields: Mapping[str, Dims] | None = None,
) -> Value:
    """The first loops of the maps `reads` are those of the result."""
    wide = accumulator_of(element)
    zeros = emit.filled(sizes, emit.constant(0, wide))

    def multiply_add(*numbers: Number) -> Number:
        *factors, so_far = numbers
        return so_far + reduce(mul, (scalars.convert(factor, wide) for factor in factors))

    if 0 in sizes:
        total = zeros
    elif named and _named_op_can_convert([scalar_of(value.type) for value in inputs], wide):
        total = emit.build(named, inputs, [zeros], type=zeros.type, **(fields or {}))
    else:
        maps = [*reads, AffineMap.projection(reads[0].dim_count, range(len(sizes)))]
        (total,) = emit.generic(inputs, [zeros], maps, multiply_add)
    return converted(emit, total, element)


def einsum(
    emit: Emitter,
    inputs: Sequence[Value],
    labels: Sequence[Sequence[Label]],
    output: Sequence[Label],
    element: ScalarType,
    summed: Sequence[Label] = (),
) -> Value:
    """`labels` names each dimension of each input. The loops that sum run in the order of `summed`, if given."""
    sizes: dict[Label, Size] = {}
    for source, names in zip(inputs, labels):
        for name, size in zip(names, emit.sizes(source)):
            if not isinstance(sizes.get(name), int):  # a size that is known beats one that is not
                sizes[name] = size
    loops = list(dict.fromkeys([*output, *summed, *sizes]))
    used = [tuple(map(loops.index, names)) for names in labels]
    reads = [AffineMap.projection(len(loops), dims) for dims in used]
    return _sum_products(
        emit, inputs, reads, [sizes[name] for name in output], element, _NAMED_PRODUCTS.get((len(output), *used))
    )


@lowering
def lower_dot(op: hlo.Dot | hlo.DotGeneral, emit: Emitter) -> Value:
    """A dot becomes a fill with zero, and `linalg.matmul`, one of its kin, or a generic."""
    rank = op.lhs.type.rank
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = op.dims(rank)
    shared = dict(zip(rhs_batch + rhs_summed, lhs_batch + lhs_summed))
    rhs = [shared.get(dim, rank + dim) for dim in range(op.rhs.type.rank)]
    output = [*lhs_batch, *others(rank, lhs_batch, lhs_summed), *(label for label in rhs if label >= rank)]
    return einsum(emit, op.operands, [range(rank), rhs], output, op.result_element, lhs_summed)


@lowering
def lower_einsum(op: hlo.Einsum | hlo.UnaryEinsum, emit: Emitter) -> Value:
    """Each letter becomes a loop."""
    return einsum(emit, op.operands, *op.labels(), op.result_element)


def _split(emit: Emitter, source: Value, dim: int, groups: int) -> Value:
    sizes = emit.sizes(source)
    return reshape(emit, source, [*sizes[:dim], groups, sizes[dim] // groups, *sizes[dim + 1 :]])


def _spread(items: Sequence[Item], order: Sequence[int]) -> list[Item]:
    """From the order [b, 0, 1, f] or [0, 1, i, o] to that of the tensor."""
    return [items[order.index(dim)] for dim in range(len(order))]


def _margins(op: hlo.Convolution | hlo.DynamicConv, emit: Emitter, count: int) -> tuple[Sequence[Size], Sequence[Size]]:
    """The padding before and after each spatial dimension."""
    if isinstance(op, hlo.Convolution):
        window = op.window(op.rhs.type.shape, op.padding)
        return window.lows, window.highs
    amounts = emit.listed(reshape(emit, op.padding, [2 * count]), 2 * count)
    return amounts[::2], amounts[1::2]


@lowering
def lower_convolution(op: hlo.Convolution | hlo.DynamicConv, emit: Emitter) -> Value:
    """The input is padded, and a named convolution or a generic reads it. Groups get a loop of their own."""
    lhs_order, rhs_order, order = op.dimension_numbers.orders
    batch, *spatial, _ = pick(emit.sizes(op.lhs), lhs_order)
    *taps, _, features = pick(emit.sizes(op.rhs), rhs_order)
    window = op.window(op.rhs.type.shape, padding=None)
    lows, highs = _margins(op, emit, len(taps))
    counts = [batch // op.batch_group_count, *window_counts(spatial, window, taps, lows, highs), features]
    sizes = refined(_spread(counts, order), op.result.type)
    margins = (_spread([0, *side, 0], lhs_order) for side in (lows, highs, window.interiors))
    lhs = pad(emit, op.lhs, emit.constant(0, op.element), *margins)
    rhs = reverse(emit, op.rhs, pick(rhs_order, op.reversed_dims))

    # The loops are the result's dimensions, with one for the groups before the features; then the window; then `i`.
    groups, feature_dim = op.feature_group_count * op.batch_group_count, order[-1]
    result_loops = [dim + 1 if groups > 1 and dim >= feature_dim else dim for dim in order]
    first_reduction = max(result_loops) + 1
    loop_count = first_reduction + len(taps) + 1
    b, *places, o = map(loop, result_loops)
    *offsets, i = map(loop, range(first_reduction, loop_count))
    under = [place * s + offset * d for place, s, offset, d in zip(places, window.strides, offsets, window.dilations)]
    reads = [_spread([b, *under, i], lhs_order), _spread([*offsets, i, o], rhs_order)]
    if groups == 1:
        maps = [AffineMap.of(loop_count, read) for read in reads]
        named = _NAMED_CONVOLUTIONS.get(op.dimension_numbers.orders)
        steps = {"strides": window.strides, "dilations": window.dilations}
        return _sum_products(emit, [lhs, rhs], maps, sizes, op.result_element, named, steps)

    split_dims = lhs_order[0 if op.batch_group_count > 1 else -1], rhs_order[-1]
    lhs, rhs = (_split(emit, source, dim, groups) for source, dim in zip((lhs, rhs), split_dims))
    for read, dim in zip(reads, split_dims):
        read.insert(dim, loop(feature_dim))
    parts = [*sizes[:feature_dim], groups, sizes[feature_dim] // groups, *sizes[feature_dim + 1 :]]
    maps = [AffineMap.of(loop_count, read) for read in reads]
    return reshape(emit, _sum_products(emit, [lhs, rhs], maps, parts, op.result_element, named=None), sizes)


def fourier_matrix(emit: Emitter, rows: int, columns: int, length: int, is_inverse: bool) -> Value:
    def entry(at: list[Number]) -> Number:
        turns = (at[0] * at[1] % length).cast(i64).cast(f64)
        angle = turns * ((2 if is_inverse else -2) * math.pi / length)
        weight = 1 / length if is_inverse else 1.0
        scale: Number | float = weight
        if rows < length:  # in half a spectrum, most entries also stand for their mirror image
            scale = (at[0] * 2 % length).equals(0).choose(angle.like(weight), 2 * weight)
        return scalars.make_complex(angle.apply(math_ops.Cos) * scale, angle.apply(math_ops.Sin) * scale)

    return emit.tabulate([rows, columns], ComplexType(f64), entry)


@lowering
def lower_fft(op: hlo.Fft, emit: Emitter) -> Value:
    """Along each dimension, a product with the Fourier matrix: n² steps where a fast transform takes n log n."""
    rank, count, is_inverse = op.operand.type.rank, len(op.fft_length), op.fft_type.startswith("I")
    steps = list(zip(range(rank - count, rank), op.fft_length))
    value = converted(emit, op.operand, ComplexType(f64))
    for dim, length in steps if is_inverse else reversed(steps):
        half = half_spectrum(length) if dim == rank - 1 else length
        rows = half if op.fft_type == "IRFFT" else length
        columns = half if op.fft_type == "RFFT" else length
        matrix = fourier_matrix(emit, rows, columns, max(length, 1), is_inverse)
        output = replaced(range(rank), dim, rank)
        value = einsum(emit, [value, matrix], [range(rank), (dim, rank)], output, ComplexType(f64))
    return converted(emit, value, op.result_element)
