"""Lowering the ops that only move elements about."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects import tensor
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.stablehlo.dialect import pick, replaced
from mlirlab.dialects.stablehlo.shapes import Shaping
from mlirlab.ir import (
    DYNAMIC,
    AffineMap,
    IntegerType,
    TensorType,
    Value,
    i32,
    i64,
    index,
    shape_of,
)
from mlirlab.ir.affine import dim as loop
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo import scalars
from mlirlab.passes.hlo.emitter import (
    Emitter,
    Number,
    Size,
    greater,
    lesser,
    plain,
    refined,
)
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.runtime.numerics import same


def _result_sizes(op: Shaping, emit: Emitter) -> list[Size]:
    type = op.result.type
    return list(type.shape) if type.is_static else refined(emit.listed(op.operands[-1], type.rank), type)


@lowering
def lower_iota(op: hlo.Iota | hlo.DynamicIota, emit: Emitter) -> Value:
    """An iota becomes a generic that yields `linalg.index`."""
    element = op.result_element

    def count(at: list[Number]) -> Number:
        position = at[op.iota_dimension]
        if isinstance(element, IntegerType) and element.width > 1:
            return position.cast(element)
        return scalars.convert(position.cast(i64), element)

    return emit.tabulate(_result_sizes(op, emit), element, count)


def broadcast(emit: Emitter, source: Value, dims: Sequence[int], sizes: Sequence[Size], stays: Sequence[int]) -> Value:
    """`stays` lists the dynamic dimensions that are known not to be stretched."""
    shape, element = shape_of(source.type), scalar_of(source.type)
    if all(size != DYNAMIC or axis in stays for axis, size in enumerate(shape)):
        reads = [0 if size == 1 and sizes[dim] != 1 else loop(dim) for size, dim in zip(shape, dims)]
        return emit.map([source], sizes, element, same, [AffineMap.of(len(sizes), reads)])
    # No affine map can say "0 if the size is 1", so the body reads the element itself.
    last = [size - 1 for size in emit.sizes(source)]
    return emit.tabulate(sizes, element, lambda at: emit.extract(source, list(map(lesser, pick(at, dims), last))))


@lowering
def lower_broadcast_in_dim(op: hlo.BroadcastInDim | hlo.DynamicBroadcastInDim, emit: Emitter) -> Value:
    """A broadcast becomes a generic whose input map leaves out the new dimensions."""
    stays = op.known_nonexpanding_dimensions if isinstance(op, hlo.DynamicBroadcastInDim) else ()
    return broadcast(emit, op.operand, op.broadcast_dimensions, _result_sizes(op, emit), stays or ())


@lowering
def lower_broadcast(op: hlo.Broadcast, emit: Emitter) -> Value:
    """A broadcast becomes a generic whose input map leaves out the new dimensions."""
    sizes, rank = [*op.broadcast_sizes, *emit.sizes(op.operand)], op.operand.type.rank
    return broadcast(emit, op.operand, range(len(sizes) - rank, len(sizes)), sizes, range(rank))


def transpose(emit: Emitter, source: Value, permutation: Sequence[int]) -> Value:
    read = AffineMap.projection(len(permutation), np.argsort(permutation).tolist())
    return emit.map([source], pick(emit.sizes(source), permutation), scalar_of(source.type), same, [read])


@lowering
def lower_transpose(op: hlo.Transpose, emit: Emitter) -> Value:
    """A transpose becomes a generic that reads through the inverse permutation."""
    return transpose(emit, op.operand, op.permutation)


def reverse(emit: Emitter, source: Value, dims: Sequence[int]) -> Value:
    sizes = emit.sizes(source)

    def mirrored(at: list[Number]) -> Number:
        return emit.extract(source, [sizes[dim] - 1 - i if dim in dims else i for dim, i in enumerate(at)])

    return emit.tabulate(sizes, scalar_of(source.type), mirrored) if dims else source


@lowering
def lower_reverse(op: hlo.Reverse, emit: Emitter) -> Value:
    """A reverse becomes a generic that reads from the other end."""
    return reverse(emit, op.operand, op.dimensions)


def _groups(fine: Sequence[int], coarse: Sequence[int]) -> list[list[int]] | None:
    """Runs of the static sizes `fine` whose products are the sizes `coarse`, if there are such."""
    groups: list[list[int]] = []
    unused = list(range(len(fine)))
    for size in coarse:
        groups.append([])
        while unused and (not groups[-1] or math.prod(pick(fine, groups[-1])) < size):
            groups[-1].append(unused.pop(0))
        if not groups[-1] or math.prod(pick(fine, groups[-1])) != size:
            return None
    if groups:
        groups[-1] += unused  # these have size 1
    return groups


def reshape(emit: Emitter, source: Value, sizes: Sequence[Size]) -> Value:
    """One collapse or one expansion if that will do, or else both, through a vector."""
    build, before, after = emit.build, shape_of(source.type), tuple(static(plain(sizes)))
    type = TensorType(after, scalar_of(source.type))
    if 0 in after:
        return emit.empty(sizes, type.element)
    if DYNAMIC not in (*before, *after):
        if before == after:
            return source
        if (groups := _groups(before, after)) is not None:
            return build(tensor.CollapseShape, source, reassociation=groups, type=type)
        if (groups := _groups(after, before)) is not None:
            return build(tensor.ExpandShape, source, after, reassociation=groups, type=type)
    if not before:
        source = reshape(emit, source, [1])
    elif len(before) > 1:
        flat = type.with_shape([source.type_as(TensorType).size])
        source = build(tensor.CollapseShape, source, reassociation=[range(len(before))], type=flat)
    source = tensor.cast(build, source, type.with_shape([type.size]))
    if len(after) < 2:
        return source if after else reshape(emit, source, [])
    return build(tensor.ExpandShape, source, plain(sizes), reassociation=[range(len(after))], type=type)


@lowering
def lower_reshape(op: hlo.Reshape | hlo.DynamicReshape, emit: Emitter) -> Value:
    """A reshape becomes `collapse_shape`, `expand_shape`, or both."""
    return reshape(emit, op.operand, _result_sizes(op, emit))


@lowering
def lower_concatenate(op: hlo.Concatenate, emit: Emitter) -> Value:
    """stablehlo.concatenate -> tensor.concat"""
    return emit.build(tensor.Concat, op.inputs, dim=op.dimension)


@lowering
def lower_dimension_size(op: hlo.GetDimensionSize | hlo.SetDimensionSize, emit: Emitter) -> Value:
    """Asking for a size becomes `tensor.dim`, and setting one becomes a slice."""
    sizes = emit.sizes(op.operand)
    if isinstance(op, hlo.SetDimensionSize):
        return emit.slice(
            op.operand, [0] * len(sizes), replaced(sizes, op.dimension, emit.extract(op.size).cast(index))
        )
    return emit.build(tensor.FromElements, [emit.index(sizes[op.dimension]).cast(i32).value], type=op.result.type)


@lowering
def lower_slice(op: hlo.Slice | hlo.RealDynamicSlice, emit: Emitter) -> Value:
    """A slice becomes `tensor.extract_slice`."""
    starts: Sequence[Size]
    limits: Sequence[Size]
    strides: Sequence[Size]
    if isinstance(op, hlo.Slice):
        starts, limits, strides = op.start_indices, op.limit_indices, op.strides
    else:
        starts, limits, strides = (emit.listed(operand, op.operand.type.rank) for operand in op.operands[1:])
    sizes = [(limit - start + stride - 1) // stride for start, limit, stride in zip(starts, limits, strides)]
    return emit.slice(op.operand, starts, refined(sizes, op.result.type), strides)


def as_index(number: Number) -> Number:
    """A huge unsigned number must not turn negative."""
    is_wide = is_unsigned(number.element) and number.element.width == 64
    return (lesser(number, 1 << 61) if is_wide else number).cast(index)


def clamped(start: Number, highest: Size) -> Size:
    return 0 if highest == 0 else greater(lesser(as_index(start), highest), 0)


@lowering
def lower_dynamic_slice(op: hlo.DynamicSlice | hlo.DynamicUpdateSlice, emit: Emitter) -> Value:
    """The starts are clamped, and a slice is extracted or inserted there."""
    box = op.slice_sizes if isinstance(op, hlo.DynamicSlice) else emit.sizes(op.replacement)
    ranges = zip(op.start_indices, emit.sizes(op.operand), box)
    starts = [clamped(emit.extract(start), extent - size) for start, extent, size in ranges]
    if isinstance(op, hlo.DynamicSlice):
        return emit.slice(op.operand, starts, box)
    return emit.insert_slice(op.replacement, op.operand, starts)


def padded_size(size: Size, low: Size, high: Size, interior: Size) -> Size:
    return low + size + high + (0 if interior == 0 else greater(size - 1, 0) * interior)


def pad(
    emit: Emitter, source: Value, value: Number, lows: Sequence[Size], highs: Sequence[Size], interiors: Sequence[Size]
) -> Value:
    """`tensor.pad` can neither cut nor put values between elements, so those take slices."""
    sizes = emit.sizes(source)
    before, after = [greater(low, 0) for low in lows], [greater(high, 0) for high in highs]
    if any(interior != 0 for interior in interiors):
        background = emit.filled(list(map(padded_size, sizes, before, after, interiors)), value)
        source = emit.insert_slice(source, background, before, [interior + 1 for interior in interiors])
    elif any(amount != 0 for amount in before + after):
        source = tensor.pad(emit.build, source, plain(before), plain(after), value.stored)
    if before + after == [*lows, *highs]:
        return source
    cuts = [greater(0 - low, 0) for low in lows]
    return emit.slice(source, cuts, list(map(padded_size, sizes, lows, highs, interiors)))


@lowering
def lower_pad(op: hlo.Pad | hlo.DynamicPad, emit: Emitter) -> Value:
    """Padding becomes `tensor.pad`, or a strided insertion into a filled tensor."""
    rank = op.operand.type.rank
    amounts = op.amounts if isinstance(op, hlo.Pad) else [emit.listed(amount, rank) for amount in op.operands[2:]]
    return pad(emit, op.operand, emit.extract(op.padding_value), *amounts)
