"""Ops that only move elements become one read, perhaps a change of shape, and one write."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import affine, arith, linalg, memref, tensor, vector
from mlirlab.dialects.vector.building import mask_for, masked, reshaped, transposed, zeros
from mlirlab.ir import DYNAMIC, AffineMap, Op, Value, VectorType, scalar_of, shape_of
from mlirlab.ir.affine import dim
from mlirlab.passes.vectorize.sizes import vector_sizes
from mlirlab.rewrite import Builder, Decline, integer_of, is_constant, pattern


def read_corner(build: Builder, source: Value, shape: Sequence[int], padding: Value | None = None) -> Value:
    """A vector of the first elements of a tensor or a memref. Where that is smaller, the rest is padding."""
    type = VectorType(tuple(shape), scalar_of(source.type))
    mask = _overhang_mask(build, source, shape)
    origin, inside = [arith.constant(build, 0)] * type.rank, [True] * type.rank
    padding = padding or zeros(build, type.element)
    read = build.op(vector.TransferRead, source, origin, padding, in_bounds=inside, type=type)
    return masked(build, mask, read).result


def write_corner(build: Builder, value: Value, dest: Value) -> list[Value]:
    """The reverse of `read_corner`. Returns the new tensor, if `dest` is one."""
    shape = shape_of(value.type)
    mask = _overhang_mask(build, dest, shape)
    origin, inside = [arith.constant(build, 0)] * len(shape), [True] * len(shape)
    return masked(build, mask, build.op(vector.TransferWrite, value, dest, origin, in_bounds=inside)).results


def _overhang_mask(build: Builder, base: Value, shape: Sequence[int]) -> Value | None:
    sizes = zip(tensor.sizes_of(build, base), shape)
    return mask_for(build, [size if isinstance(size, Value) else min(size, lanes) for size, lanes in sizes], shape)


def _padding_of(build: Builder, op: tensor.Pad) -> Value | None:
    """The one value that it pads with, usable outside its body."""
    value = op.body.yielded[0]
    if op.padding_value is None and is_constant(value) and value.defining_op:
        return build.clone(value.defining_op).result
    return op.padding_value


def _padded_sizes(build: Builder, op: tensor.Pad) -> list[Value | int]:
    """As static as the result's type."""
    parts = zip(op.low, tensor.sizes_of(build, op.source), op.high)
    sums = [affine.apply(build, dim(0) + dim(1) + dim(2), part) for part in parts]
    shape = shape_of(op.result.type)
    return [tensor.size_value(build, total) if size == DYNAMIC else size for total, size in zip(sums, shape)]


def _pads_only_the_end(op: tensor.Pad) -> bool:
    return all(integer_of(low) == 0 for low in op.low)


def vectorized_pad(op: tensor.Pad, build: Builder, sizes: Sequence[int]) -> list[Value]:
    shape, padding = vector_sizes(sizes, shape_of(op.result.type)), _padding_of(build, op)
    if padding is None:
        raise Decline("it does not pad with one value")
    if not _pads_only_the_end(op):
        raise Decline("it pads at the start of a dimension, and a read pads only at the end")
    padded = read_corner(build, op.source, shape, padding)
    return write_corner(build, padded, tensor.empty(build, _padded_sizes(build, op), padding.type))


@pattern
def read_through_pad(op: vector.TransferRead, build: Builder) -> Op | None:
    """A read of a tensor that was padded at its end is a read past the end of the unpadded one."""
    pad = op.base.owner
    if not (isinstance(pad, tensor.Pad) and op.is_whole and _pads_only_the_end(pad)):
        return None
    padding, dims = _padding_of(build, pad), op.permutation_map.plain_dims
    if padding is None or any(axis not in dims and integer_of(high) != 0 for axis, high in enumerate(pad.high)):
        return None
    inside = [axis is None or integer_of(pad.high[axis]) == 0 for axis in dims]
    return op.rebuilt(build, op.vector_type, base=pad.source, padding=padding, in_bounds=inside)


@pattern
def fill_and_insert(op: tensor.Pad, build: Builder) -> Value | None:
    """A pad is a fill, into which the source is inserted."""
    padding = _padding_of(build, op)
    if padding is None or any(map(any, op.cuts)):
        return None
    filled, sizes = linalg.filled(build, _padded_sizes(build, op), padding), tensor.sizes_of(build, op.source)
    return build(tensor.InsertSlice, op.source, filled, op.low, sizes, [1] * len(sizes))


def _packed_shape(op: linalg.Pack | linalg.UnPack, packed: Value, sizes: Sequence[int]) -> list[int]:
    """`sizes` are those of the vector that holds the packed tensor. Until LLVM 22 they left out the tiles'."""
    rank = len(op.groups)
    tiles = shape_of(packed.type)[rank:]
    if DYNAMIC in tiles:
        raise Decline("the size of its tiles is not static")
    if tuple(sizes[rank:]) not in ((), tiles):
        raise Decline("its last vector sizes must be those of its tiles")
    outer = vector_sizes(sizes[:rank], shape_of(packed.type)[:rank])
    return list(vector_sizes([], [*outer, *tiles]))


def vectorized_pack(op: linalg.Pack, build: Builder, sizes: Sequence[int]) -> list[Value]:
    packed, order = _packed_shape(op, op.dest, sizes), op.split_order
    plain = read_corner(build, op.source, op.padded_shape(packed), op.padding_value)
    split = reshaped(build, plain, [packed[axis] for axis in order])
    return write_corner(build, transposed(build, split, np.argsort(order).tolist()), op.dest)


def vectorized_unpack(op: linalg.UnPack, build: Builder, sizes: Sequence[int]) -> list[Value]:
    packed = _packed_shape(op, op.source, sizes)
    split = transposed(build, read_corner(build, op.source, packed), op.split_order)
    return write_corner(build, reshaped(build, split, op.padded_shape(packed)), op.dest)


def vectorized_insert_slice(op: tensor.InsertSlice, build: Builder, sizes: Sequence[int]) -> list[Value]:
    if set(op.strides) != {1}:
        raise Decline("it has a stride other than 1")
    shape = vector_sizes(sizes, op.source.type.shape)
    value, mask = read_corner(build, op.source, shape), _overhang_mask(build, op.source, shape)
    indices = [tensor.size_value(build, offset) for offset in op.offsets]
    map = AffineMap.projection(len(indices), op.kept_dims(op.source.type))
    write = build.op(vector.TransferWrite, value, op.dest, indices, permutation_map=map, in_bounds=[True] * len(shape))
    return masked(build, mask, write).results


def vectorized_copy(op: memref.Copy, build: Builder) -> list[Value]:
    return write_corner(build, read_corner(build, op.source, vector_sizes([], op.source.type.shape)), op.target)
