"""Every view is a buffer with an offset, sizes and strides. This pass spells out the arithmetic on those."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.dialects import memref
from mlirlab.dialects.memref.layouts import Layout, is_strided
from mlirlab.ir import DYNAMIC, MemRefType, Op, Value, index
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, plain, product
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, pattern


class Metadata(NamedTuple):
    """Element `[i, j]` lies at `offset + i * strides[0] + j * strides[1]` of the buffer under `base`."""

    base: Value
    offset: Size
    sizes: Sequence[Size]
    strides: Sequence[Size]

    def only(self, axes: Sequence[int]) -> "Metadata":
        return self._replace(sizes=[self.sizes[k] for k in axes], strides=[self.strides[k] for k in axes])


def _known_or(known: Layout, found: Sequence[int | Value]) -> list[int | Value]:
    """The offset, sizes and strides in one list: from the type wherever that has a number."""
    numbers = (known.offset, *known.sizes, *known.strides)
    return [found[position] if number == DYNAMIC else number for position, number in enumerate(numbers)]


def _metadata(emit: Emitter, buffer: Value) -> Metadata:
    type, maker = buffer.type_as(MemRefType), buffer.defining_op
    if not is_strided(type):
        raise Decline(f"{type} has no strides")
    known = Layout.of_type(type)
    found: Sequence[int | Value] = ()
    if isinstance(maker, memref.ReinterpretCast):
        buffer, found = maker.source, [*maker.offsets, *maker.sizes, *maker.strides]
    elif DYNAMIC in (known.offset, *known.sizes, *known.strides):
        buffer, *found = emit.build.op(memref.ExtractStridedMetadata, buffer).results
    offset, *rest = emit.numbers(_known_or(known, found))
    return Metadata(buffer, offset, rest[: type.rank], rest[type.rank :])


def _view(op: Op, build: Builder, view: Metadata) -> Value:
    type = op.result.type_as(MemRefType)
    offset, *rest = _known_or(Layout.of_type(type), plain([view.offset, *view.sizes, *view.strides]))
    return build(memref.ReinterpretCast, view.base, [offset], rest[: type.rank], rest[type.rank :], type=type)


def _row_major(sizes: Sequence[Size], innermost: Size = 1) -> list[Size]:
    return [product([*sizes[axis + 1 :], innermost]) for axis in range(len(sizes))]


@pattern
def expand_subview(op: memref.SubView, build: Builder) -> Value:
    """The offset grows by each of the window's offsets times its stride."""
    emit = Emitter(build)
    source = _metadata(emit, op.source)
    offset = source.offset
    for start, stride in zip(emit.numbers(op.offsets), source.strides):
        offset = offset if start == 0 else offset + start * stride
    strides = [step * stride for step, stride in zip(emit.numbers(op.strides), source.strides)]
    return _view(op, build, Metadata(source.base, offset, emit.numbers(op.sizes), strides).only(op.kept or ()))


@pattern
def expand_transpose(op: memref.Transpose, build: Builder) -> Value:
    """Sizes and strides change places."""
    return _view(op, build, _metadata(Emitter(build), op.source).only(op.order))


@pattern
def expand_collapse(op: memref.CollapseShape, build: Builder) -> Value:
    """A group is as long as the product of its sizes, and steps as its last dimension that has a second element."""
    emit = Emitter(build)
    source = _metadata(emit, op.source)
    sizes, strides = [], []
    for group in map(source.only, op.reassociation):
        step = group.strides[0]
        for size, stride in zip(group.sizes[1:], group.strides[1:]):
            if isinstance(size, Number):
                step = size.equals(1).choose(emit.index(step), emit.index(stride))
            elif size != 1:
                step = stride
        sizes.append(product(group.sizes))
        strides.append(step)
    return _view(op, build, source._replace(sizes=sizes, strides=strides))


@pattern
def expand_expand(op: memref.ExpandShape, build: Builder) -> Value:
    """Each group is row-major within the dimension that it comes from."""
    emit = Emitter(build)
    source, sizes = _metadata(emit, op.source), emit.numbers(op.output_shape)
    strides: list[Size] = []
    for group, stride in zip(op.reassociation, source.strides):
        strides += _row_major([sizes[axis] for axis in group], stride)
    return _view(op, build, source._replace(sizes=sizes, strides=strides or _row_major(sizes)))


@pattern
def expand_reshape(op: memref.Reshape, build: Builder) -> Value:
    """The sizes are loaded, and the strides are row-major."""
    if not op.result.type.ranked:
        raise Decline("its result has no rank")
    emit = Emitter(build)
    loaded = (build(memref.Load, op.shape, [emit.index(axis).value]) for axis in range(op.result.type.rank))
    sizes = [emit.number(size).cast(index) for size in loaded]
    return _view(op, build, Metadata(op.source, 0, sizes, _row_major(sizes)))


@compiler_pass("expand-strided-metadata")
def expand_strided_metadata(root: Op, journal: Journal) -> None:
    """Turns subviews, transposes and reshapes of memrefs into index arithmetic and `memref.reinterpret_cast`."""
    expand(root, [expand_subview, expand_transpose, expand_collapse, expand_expand, expand_reshape], journal)
