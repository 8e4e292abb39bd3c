"""A window of a window."""

from collections.abc import Sequence

from mlirlab.dialects import affine, tensor
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.tensor import Size
from mlirlab.ir import Value
from mlirlab.ir.affine import symbol
from mlirlab.rewrite import Builder


def composed(build: Builder, outer: Windowed, kept: Sequence[int], inner: Windowed) -> tuple[list[Size], ...]:
    """The offsets, sizes and strides of `inner`, which is a window of the `kept` dimensions of `outer`."""
    offsets, sizes, strides = list(outer.offsets), list(outer.sizes), list(outer.strides)
    for axis, offset, size, stride in zip(kept, inner.offsets, inner.sizes, inner.strides):
        offsets[axis] = affine.apply(build, symbol(0) + symbol(1) * symbol(2), [offsets[axis], offset, strides[axis]])
        sizes[axis] = size
        strides[axis] = affine.apply(build, symbol(0) * symbol(1), [strides[axis], stride])
    return offsets, sizes, strides


def slice_of_slice(build: Builder, outer: tensor.ExtractSlice, inner: tensor.ExtractSlice) -> Value:
    window = composed(build, outer, outer.kept_dims(outer.result.type), inner)
    return build(tensor.ExtractSlice, outer.source, *window, type=inner.result.type)
