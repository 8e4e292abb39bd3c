"""A window of a window."""

from mlirlab.dialects import affine, tensor
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.tensor import Size
from mlirlab.ir import ShapedType, Value
from mlirlab.ir.affine import symbol
from mlirlab.rewrite import Builder


def composed(build: Builder, outer: Windowed, part: ShapedType, inner: Windowed) -> tuple[list[Size], ...]:
    """The offsets, sizes and strides of `inner`, a window of `part`, in what `outer` cut that part from."""
    offsets, sizes, strides = list(outer.offsets), list(outer.sizes), list(outer.strides)
    for axis, offset, size, stride in zip(outer.kept_dims(part), inner.offsets, inner.sizes, inner.strides):
        offsets[axis] = affine.apply(build, symbol(0) + symbol(1) * symbol(2), [offsets[axis], offset, strides[axis]])
        sizes[axis] = size
        strides[axis] = affine.apply(build, symbol(0) * symbol(1), [strides[axis], stride])
    return offsets, sizes, strides


def slice_of_slice(build: Builder, outer: tensor.ExtractSlice, inner: tensor.ExtractSlice) -> Value:
    window = composed(build, outer, outer.result.type, inner)
    return build(tensor.ExtractSlice, outer.source, *window, type=inner.result.type)
