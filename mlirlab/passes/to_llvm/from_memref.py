"""Buffers: where they come from, their descriptors, and their elements."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import llvm, memref
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.llvm.layout import size_of
from mlirlab.dialects.llvm.types import ArrayType, ptr
from mlirlab.dialects.memref.allocation import Allocating
from mlirlab.ir import (
    UNIT,
    ComplexType,
    DenseElements,
    Function,
    MemRefType,
    Op,
    TensorType,
    Value,
    element_of,
    i64,
    scalar_of,
)
from mlirlab.ir.attributes import attribute_data
from mlirlab.passes.memref_expand import has_gaps
from mlirlab.passes.to_llvm.building import assembled, call_library, constant, member
from mlirlab.passes.to_llvm.descriptors import (
    ALIGNED,
    ALLOCATED,
    Descriptor,
    Extent,
    advanced,
    as_value,
    described,
    load,
    plus,
    require_strided,
    row_major,
    store,
    times,
)
from mlirlab.passes.to_llvm.types import lowered, stored
from mlirlab.rewrite import Builder, ConversionBuilder, Decline, integer_of, pattern

CACHE_LINE = 64
"""Every buffer begins on one, so that no vector straddles two."""


def _extents(build: ConversionBuilder, items: Sequence[int | Value]) -> list[Extent]:
    return [build.converted(item) if isinstance(item, Value) else item for item in items]


def _new_layout(build: Builder, type: MemRefType, sizes: Sequence[Extent]) -> tuple[list[Extent], Extent]:
    """The offset, sizes and strides of a new buffer, and how many elements it spans."""
    require_strided(type)
    if type.layout is None:
        strides, count = row_major(build, sizes)
        return [0, *sizes, *strides], count
    layout = type.strided
    if min(layout.offset, *layout.strides) < 0:
        raise Decline(f"the layout of a new buffer must be known, with no negative stride, unlike that of {type}")
    count = layout.offset + 1
    for size, stride in zip(sizes, layout.strides):
        count = plus(build, count, times(build, size, stride))
    return [layout.offset, *sizes, *layout.strides], count


def _null(build: Builder) -> Value:
    """The allocated pointer of what is not on the heap, since `free` ignores it."""
    return build(llvm.Zero, type=ptr)


@pattern
def lower_allocation(op: Allocating, build: ConversionBuilder) -> Value:
    """alloc -> aligned_alloc; alloca -> room on the stack"""
    type, boundary = op.result.type, max(op.alignment or 1, CACHE_LINE)
    layout, count = _new_layout(build, type, filled_in(type.shape, build.converted(op.sizes)))
    if isinstance(op, memref.Alloca):
        start = build(llvm.Alloca, as_value(build, count), elem_type=stored(type.element), alignment=boundary, type=ptr)
        return described(build, [_null(build), start], layout)
    size = times(build, count, size_of(stored(type.element)))
    if isinstance(size, int):  # it must be a multiple of the boundary, and not 0
        whole = constant(build, min((size | (boundary - 1)) + 1, 2**62))
    else:
        whole = build(llvm.Add, build(llvm.Or, size, constant(build, boundary - 1)), constant(build, 1))
    start = call_library(build, "aligned_alloc", [constant(build, boundary), whole], [ptr]).result
    return described(build, [start, start], layout)


@pattern
def lower_dealloc(op: memref.Dealloc, build: ConversionBuilder) -> Op:
    """dealloc -> free"""
    return call_library(build, "free", [Descriptor(build, op.memref).field(ALLOCATED)])


@pattern
def lower_global(op: memref.Global, build: ConversionBuilder) -> Op:
    """A global is one flat array, whatever its shape."""
    type = op.buffer_type
    if type.layout is not None:
        raise Decline("a global with a layout is not supported")
    element = scalar_of(element_of(type.element))
    part = scalar_of(stored(element.part if isinstance(element, ComplexType) else element))
    count = type.size * size_of(stored(type.element)) // size_of(part)
    value = None
    if op.initial_value not in (None, UNIT) and count:
        numbers = np.ascontiguousarray(attribute_data(op.initial_value)).reshape(-1)
        value = DenseElements(TensorType((count,), part), numbers if part.width > 64 else numbers.view(part.dtype))
    is_declared = op.initial_value is None and op.sym_visibility != "private"
    return build.op(
        llvm.Global,
        sym_name=op.sym_name,
        global_type=ArrayType(count, part),
        linkage="external" if is_declared else "private",
        constant=op.constant,
        value=value,
        alignment=CACHE_LINE,
    )


@pattern
def lower_get_global(op: memref.GetGlobal, build: ConversionBuilder) -> Value:
    """get_global -> its address"""
    layout, _ = _new_layout(build, op.result.type, op.result.type.shape)
    return described(build, [_null(build), build(llvm.AddressOf, global_name=op.variable, type=ptr)], layout)


@pattern
def lower_load(op: memref.Load, build: ConversionBuilder) -> Value:
    """load -> the element's address, and llvm.load"""
    return load(build, Descriptor(build, op.memref).address(op.indices), op.result.type)


@pattern
def lower_store(op: memref.Store, build: ConversionBuilder) -> Sequence[Value]:
    """store -> the element's address, and llvm.store"""
    store(build, build.converted(op.value), Descriptor(build, op.memref).address(op.indices), op.value.type)
    return ()


@pattern
def lower_copy(op: memref.Copy, build: ConversionBuilder) -> Op:
    """A copy with no gaps on either side -> memmove"""
    if has_gaps(op):
        raise Decline("a view may have gaps: run memref-expand first")
    source, target = Descriptor(build, op.source), Descriptor(build, op.target)
    size = times(build, row_major(build, source.sizes())[1], size_of(stored(op.source.type.element)))
    return build.op(llvm.Memmove, target.address(), source.address(), as_value(build, size), isVolatile=False)


@pattern
def lower_prefetch(op: memref.Prefetch, build: ConversionBuilder) -> Op:
    """prefetch -> the intrinsic"""
    address = Descriptor(build, op.memref).address(op.indices)
    return build.op(llvm.Prefetch, address, rw=int(op.isWrite), hint=op.localityHint, cache=int(op.isDataCache))


@pattern
def lower_reinterpret_cast(op: memref.ReinterpretCast, build: ConversionBuilder) -> Value:
    """The same pointers, in a descriptor with other numbers."""
    layout = _extents(build, [*op.offsets, *op.sizes, *op.strides])
    return described(build, Descriptor(build, op.source).pointers(), layout)


@pattern
def lower_view(op: memref.View, build: ConversionBuilder) -> Value:
    """The aligned pointer moves on by some bytes."""
    source, type = Descriptor(build, op.source), op.result.type
    layout, _ = _new_layout(build, type, filled_in(type.shape, build.converted(op.sizes)))
    return described(build, [source.field(ALLOCATED), source.address([op.byte_shift])], layout)


@pattern
def lower_cast(op: memref.Cast, build: ConversionBuilder) -> Value:
    """Between ranked types, nothing changes. An unranked memref points at a descriptor on the stack."""
    source, target, struct = op.source.type, op.result.type, build.converted(op.source)
    require_strided(source)
    require_strided(target)
    if source.ranked and target.ranked:
        return struct
    if target.ranked:
        return build(llvm.Load, member(build, struct, (1,)), type=lowered(target))
    entry = next(outer for outer in op.ancestors() if isinstance(outer, Function)).body.entry
    top = build.at(entry, entry.first)  # in a loop, it would take more stack on every trip
    slot = top(llvm.Alloca, constant(top, 1), elem_type=struct.type, type=ptr)
    build.op(llvm.Store, struct, slot)
    return assembled(build, lowered(target), [((0,), constant(build, source.rank)), ((1,), slot)])


@pattern
def drop_promise(
    op: memref.AssumeAlignment | memref.DistinctObjects | memref.MemorySpaceCast, build: ConversionBuilder
) -> list[Value]:
    """These give their operands back."""
    return build.converted(op.operands)


@pattern
def lower_metadata(op: memref.ExtractStridedMetadata, build: ConversionBuilder) -> list[Value]:
    """Each result is a field of the descriptor."""
    source = Descriptor(build, op.source)
    numbers = [as_value(build, extent) for extent in (source.offset(), *source.sizes(), *source.strides())]
    return [described(build, source.pointers(), [0]), *numbers]


@pattern
def lower_address(op: memref.ExtractAlignedPointerAsIndex, build: ConversionBuilder) -> Value:
    """The aligned pointer, as a number."""
    return build(llvm.PtrToInt, Descriptor(build, op.source).field(ALIGNED), type=i64)


@pattern
def lower_rank(op: memref.Rank, build: ConversionBuilder) -> Value:
    """An unranked memref holds its rank."""
    type = op.source.type
    return constant(build, type.rank) if type.ranked else member(build, build.converted(op.source), (0,))


@pattern
def lower_dim(op: memref.Dim, build: ConversionBuilder) -> Value:
    """One of the sizes in the descriptor."""
    axis = build.converted(op.index)
    if not op.source.type.ranked:
        after_offset = advanced(build, member(build, build.converted(op.source), (1,)), i64, 3)
        return load(build, advanced(build, after_offset, i64, axis), i64)
    sizes = Descriptor(build, op.source).sizes()
    if (known := integer_of(op.index)) is not None and 0 <= known < len(sizes):
        return as_value(build, sizes[known])
    chosen = constant(build, 0)
    for position, size in enumerate(sizes):
        is_asked = build(llvm.ICmp, axis, constant(build, position), predicate="eq")
        chosen = build(llvm.Select, is_asked, as_value(build, size), chosen)
    return chosen
