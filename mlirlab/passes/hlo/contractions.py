"""Lowering sums of products. Where linalg has a named op with the same maps, that is used."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import Any

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, kind_of
from mlirlab.dialects.stablehlo.contractions import accumulator_of, einsum_labels
from mlirlab.dialects.stablehlo.dialect import others, pick, replaced
from mlirlab.ir import AffineMap, ComplexType, Type, Value, f64, i64
from mlirlab.ir.affine import dim as loop
from mlirlab.passes.hlo import scalars
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, signless
from mlirlab.passes.hlo.indexing import converted
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.passes.hlo.movement import pad, refined, reshape, reverse
from mlirlab.passes.hlo.reductions import window_counts

# By the loops that index each input. The loops of the result come first.
_NAMED_PRODUCTS: dict[Any, str] = {
    (0, (0,), (0,)): "linalg.dot",
    (1, (0, 1), (1,)): "linalg.matvec",
    (1, (1,), (1, 0)): "linalg.vecmat",
    (2, (0, 2), (2, 1)): "linalg.matmul",
    (3, (0, 1, 3), (0, 3, 2)): "linalg.batch_matmul",
}
_NAMED_CONVOLUTIONS: dict[Any, str] = {
    ((0, 1, 2), (0, 1, 2), (0, 1, 2)): "linalg.conv_1d_nwc_wcf",
    ((0, 2, 1), (2, 1, 0), (0, 2, 1)): "linalg.conv_1d_ncw_fcw",
    ((0, 1, 2, 3), (0, 1, 2, 3), (0, 1, 2, 3)): "linalg.conv_2d_nhwc_hwcf",
    ((0, 2, 3, 1), (2, 3, 1, 0), (0, 2, 3, 1)): "linalg.conv_2d_nchw_fchw",
}


def _sum_products(
    emit: Emitter, inputs: Sequence[Value], reads: Any, sizes: Sequence[Size], element: Type, named: Any, **fields: Any
) -> Value:
    """The first loops of the maps `reads` are those of the result."""
    wide = accumulator_of(element)
    zeros = emit.filled(sizes, emit.constant(0, wide))
    elements = [wide, *(value.type.element for value in inputs)]
    is_one_kind = all(e == signless(e) and kind_of(e) == kind_of(wide) != BOOLEAN for e in elements)
    named_op_converts = is_one_kind and (kind_of(wide) != COMPLEX or len(set(elements)) == 1)
    if 0 in sizes:
        total = zeros
    elif named and named_op_converts:
        total = emit.build(named, inputs, [zeros], **fields)
    else:
        maps = [*reads, AffineMap.projection(reads[0].dim_count, range(len(sizes)))]
        total = emit.generic(
            inputs, [zeros], maps, lambda *xs: xs[-1] + reduce(mul, (scalars.convert(x, wide) for x in xs[:-1]))
        )[0]
    return converted(emit, total, element)


def einsum(
    emit: Emitter,
    inputs: Sequence[Value],
    labels: Sequence[Sequence[Any]],
    output: Sequence[Any],
    element: Type,
    summed: Sequence[Any] = (),
) -> Value:
    """`labels` names each dimension of each input. The loops that sum run in the order of `summed`, if given."""
    sizes: dict[Any, Size] = {}
    for source, names in zip(inputs, labels):
        sizes |= {name: size for name, size in zip(names, emit.sizes(source)) if not isinstance(sizes.get(name), int)}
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
    return einsum(emit, op.operands, [range(rank), rhs], output, op.result.type.element, lhs_summed)


@lowering
def lower_einsum(op: hlo.Einsum | hlo.UnaryEinsum, emit: Emitter) -> Value:
    """Each letter becomes a loop."""
    return einsum(emit, op.operands, *einsum_labels(op), op.result.type.element)


def _split(emit: Emitter, source: Value, dim: int, groups: int) -> Value:
    sizes = emit.sizes(source)
    return reshape(emit, source, [*sizes[:dim], groups, sizes[dim] // groups, *sizes[dim + 1 :]])


def _spread(items: Sequence[Any], order: Sequence[int]) -> list[Any]:
    """From the order [b, 0, 1, f] or [0, 1, i, o] to that of the tensor."""
    return [items[order.index(dim)] for dim in range(len(order))]


@lowering
def lower_convolution(op: hlo.Convolution | hlo.DynamicConv, emit: Emitter) -> Value:
    """The input is padded, and a named convolution or a generic reads it. Groups get a loop of their own."""
    orders = lhs_order, rhs_order, order = op.dimension_numbers.orders
    batch, *spatial, _ = pick(emit.sizes(op.lhs), lhs_order)
    *taps, _, features = pick(emit.sizes(op.rhs), rhs_order)
    if isinstance(op, hlo.DynamicConv):
        amounts = emit.listed(reshape(emit, op.padding, [2 * len(taps)]), 2 * len(taps))
        padding: Any = list(zip(amounts[::2], amounts[1::2]))
    else:
        padding = op.padding
    window = op.window(op.rhs.type.shape, padding)._replace(sizes=tuple(taps))
    counts = [batch // op.batch_group_count, *window_counts(window, spatial), features]
    sizes = refined(_spread(counts, order), op.result.type)
    margins = (_spread([0, *side, 0], lhs_order) for side in (window.lows, window.highs, window.interiors))
    lhs = pad(emit, op.lhs, emit.constant(0, op.element), *margins)
    rhs = reverse(emit, op.rhs, pick(rhs_order, op.reversed_dims))

    # The loops are the result's dimensions, with one for the groups before the features; then the window; then `i`.
    groups, feature_dim = op.feature_group_count * op.batch_group_count, order[-1]
    outer = len(order) + (groups > 1)
    b, *places, o = (loop(dim + (groups > 1 and dim >= feature_dim)) for dim in order)
    *offsets, i = map(loop, range(outer, outer + len(taps) + 1))
    under = [place * s + offset * d for place, s, offset, d in zip(places, window.strides, offsets, window.dilations)]
    reads = [_spread([b, *under, i], lhs_order), _spread([*offsets, i, o], rhs_order)]
    parts, named = sizes, _NAMED_CONVOLUTIONS.get(orders)
    if groups > 1:
        split_dims = lhs_order[0 if op.batch_group_count > 1 else -1], rhs_order[-1]
        lhs, rhs = (_split(emit, source, dim, groups) for source, dim in zip((lhs, rhs), split_dims))
        for read, dim in zip(reads, split_dims):
            read.insert(dim, loop(feature_dim))
        parts, named = [*sizes[:feature_dim], groups, sizes[feature_dim] // groups, *sizes[feature_dim + 1 :]], None
    maps = [AffineMap.of(outer + len(taps) + 1, read) for read in reads]
    steps = {"strides": window.strides, "dilations": window.dilations}
    result = _sum_products(emit, [lhs, rhs], maps, parts, op.result.type.element, named, **steps)
    return reshape(emit, result, sizes) if groups > 1 else result


def _fourier_matrix(emit: Emitter, rows: int, columns: int, length: int, is_inverse: bool) -> Value:
    def entry(at: list[Number]) -> Number:
        turns = (at[0] * at[1] % length).cast(i64).cast(f64)
        angle, scale = turns * ((2 if is_inverse else -2) * math.pi / length), 1 / length if is_inverse else 1.0
        if rows < length:  # in half a spectrum, most entries also stand for their mirror image
            scale = (at[0] * 2 % length).equals(0).choose(angle.like(scale), 2 * scale)  # type: ignore[assignment]
        return scalars.make_complex(angle.apply("math.cos") * scale, angle.apply("math.sin") * scale)

    return emit.tabulate([rows, columns], ComplexType(f64), entry)


@lowering
def lower_fft(op: hlo.Fft, emit: Emitter) -> Value:
    """Along each dimension, a product with the Fourier matrix: n² steps where a fast transform takes n log n."""
    rank, count, is_inverse = op.operand.type.rank, len(op.fft_length), op.fft_type.startswith("I")
    steps, value = list(zip(range(rank - count, rank), op.fft_length)), converted(emit, op.operand, ComplexType(f64))
    for dim, length in steps if is_inverse else reversed(steps):
        half = length and length // 2 + 1 if dim == rank - 1 else length
        rows, columns = (half if op.fft_type == kind else length for kind in ("IRFFT", "RFFT"))
        matrix = _fourier_matrix(emit, rows, columns, max(length, 1), is_inverse)
        output = replaced(range(rank), dim, rank)
        value = einsum(emit, [value, matrix], [range(rank), (dim, rank)], output, ComplexType(f64))
    return converted(emit, value, op.result.type.element)
