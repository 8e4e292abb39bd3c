"""Patterns on slices, reshapes and empty tensors that `canonicalize` leaves out, because they do not always pay."""

from mlirlab.dialects import affine, linalg, memref, tensor
from mlirlab.dialects.families.slices import Windowed, kept_dims, static
from mlirlab.dialects.memref.views import subview_type
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.ir import DYNAMIC, MemRefType, Op, StridedLayout, Value, shape_of
from mlirlab.ir.affine import dim, symbol
from mlirlab.passes.canonicalize.sizes import size_from_maker
from mlirlab.passes.common.slices import composed, slice_of_slice
from mlirlab.rewrite import Builder, pattern


@pattern
def merge_extractions(op: tensor.ExtractSlice, build: Builder) -> Value | None:
    """A slice of a slice is one slice."""
    outer = op.source.owner
    return slice_of_slice(build, outer, op) if isinstance(outer, tensor.ExtractSlice) else None


@pattern
def merge_insertions(op: SliceInsertion, build: Builder) -> Op | None:
    """What an insertion overwrites entirely, before it is itself inserted, is not needed."""
    inner = op.source.owner
    if not isinstance(inner, tensor.InsertSlice) or not _covers(inner, inner.dest):
        return None
    if kept_dims(static(op.sizes), inner.source.type.shape) is None:
        return None
    op.update(source=inner.source)
    return op


def _covers(window: Windowed, whole: Value) -> bool:
    return whole.type.is_static and window.sizes == shape_of(whole.type) and set(window.strides) <= {1}


@pattern
def drop_rank_expansion(op: tensor.ExtractSlice, build: Builder) -> Value | None:
    """Dimensions of size 1 that an insertion adds, and that the next slice drops again."""
    inserted = op.source.owner
    if not isinstance(inserted, tensor.InsertSlice) or not _covers(inserted, inserted.dest):
        return None
    kept = inserted.kept_dims(inserted.source.type)
    window = [[items[axis] for axis in kept] for items in (op.offsets, op.sizes, op.strides)]
    others_are_whole = all(size == 1 for axis, size in enumerate(op.sizes) if axis not in kept)
    if not others_are_whole or kept_dims(static(window[1]), op.result.type.shape) is None:
        return None
    return build(tensor.ExtractSlice, inserted.source, *window, type=op.result.type)


@pattern
def reshape_empty(op: tensor.ExtractSlice | tensor.ExpandShape | tensor.CollapseShape, build: Builder) -> Value | None:
    """A slice or a reshape of an empty tensor is an empty tensor."""
    if not isinstance(op.source.owner, tensor.Empty):
        return None
    sizes = [
        size_from_maker(build, op.result, axis) for axis, size in enumerate(op.result.type.shape) if size == DYNAMIC
    ]
    known = [tensor.size_value(build, size) for size in sizes if size is not None]
    return build(tensor.Empty, known, type=op.result.type) if len(known) == len(sizes) else None


@pattern
def relayout_empty(op: linalg.Pack | linalg.UnPack, build: Builder) -> Value | None:
    """Packing or unpacking an empty tensor gives the destination, unless it pads."""
    pads = isinstance(op, linalg.Pack) and op.padding_value is not None
    return op.dest if isinstance(op.source.owner, tensor.Empty) and op.results and not pads else None


@pattern
def expand_slice(op: tensor.ExpandShape, build: Builder) -> Value | None:
    """An expansion that puts back the dimensions of size 1 which a slice dropped."""
    cut = op.source.owner
    if (
        not isinstance(cut, tensor.ExtractSlice)
        or static(cut.sizes) != op.result.type.shape
        or not op.result.type.is_static
    ):
        return None
    return build(tensor.ExtractSlice, cut.source, cut.offsets, cut.sizes, cut.strides, type=op.result.type)


@pattern
def insert_unreshaped(op: SliceInsertion, build: Builder) -> Op | None:
    """An insertion can itself add dimensions of size 1, or take them as they were before a collapse."""
    reshape = op.source.owner
    if not isinstance(reshape, tensor.ExpandShape | tensor.CollapseShape) or not reshape.source.type.is_static:
        return None
    if kept_dims(static(op.sizes), reshape.source.type.shape) is None or not op.source.type.is_static:
        return None
    op.update(source=reshape.source)
    return op


@pattern
def fold_subview(op: memref.Load | memref.Store, build: Builder) -> Op | None:
    """An access to a subview is an access to its source, further in."""
    view = op.memref.owner
    if not isinstance(view, memref.SubView) or view.kept is None:
        return None
    indices = list(view.offsets)
    for axis, position in zip(view.kept, op.indices):
        indices[axis] = affine.apply(
            build, symbol(0) + dim(0) * symbol(1), [position, indices[axis], view.strides[axis]]
        )
    op.update(memref=view.source, indices=[tensor.size_value(build, position) for position in indices])
    return op


@pattern
def merge_subviews(op: memref.SubView, build: Builder) -> Value | None:
    """A subview of a subview is one subview."""
    outer = op.source.owner
    if not isinstance(outer, memref.SubView) or outer.kept is None or op.kept is None:
        return None
    offsets, sizes, strides = composed(build, outer, outer.kept, op)
    type = subview_type(
        outer.source.type, tuple(offsets), tuple(sizes), tuple(strides), [outer.kept[axis] for axis in op.kept]
    )
    merged = build(memref.SubView, outer.source, offsets, sizes, strides, type=type)
    return merged if type == op.result.type else build(memref.Cast, merged, type=op.result.type)


@pattern
def expand_subview(op: memref.SubView, build: Builder) -> Value | None:
    """A subview is its source's memory, read from another offset with other strides."""
    source, wanted = op.source.type, op.result.type
    if op.kept is None or not isinstance(source.layout, StridedLayout | None):
        return None
    base, start, *metadata = build.op(memref.ExtractStridedMetadata, op.source).results
    offset: tensor.Size = start if source.strided.offset == DYNAMIC else source.strided.offset
    steps = [
        value if known == DYNAMIC else known for value, known in zip(metadata[source.rank :], source.strided.strides)
    ]
    for position, step in zip(op.offsets, steps):
        offset = affine.apply(build, dim(0) + dim(1) * symbol(0), [offset, position, step])
    strides = [affine.apply(build, symbol(0) * symbol(1), [steps[axis], op.strides[axis]]) for axis in op.kept]
    sizes = [op.sizes[axis] for axis in op.kept]
    type = MemRefType(
        static(sizes),
        source.element,
        layout=StridedLayout(static(strides), *static([offset])),
        memory_space=source.memory_space,
    )
    view = build(memref.ReinterpretCast, base, [offset], sizes, strides, type=type)
    return view if type == wanted else build(memref.Cast, view, type=wanted)
