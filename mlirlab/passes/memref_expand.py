"""The ops on memrefs that stand for several simpler ones."""

from collections.abc import Sequence

from mlirlab.dialects import arith, bufferization, memref, scf, tensor
from mlirlab.dialects.memref.combiners import COMBINERS
from mlirlab.dialects.memref.layouts import Layout, is_strided
from mlirlab.ir import DYNAMIC, MemRefType, Op, Value
from mlirlab.ir.types import row_major_strides
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.one_shot_bufferize.buffers import allocate, copy_of
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, pattern


def _is_contiguous(type: MemRefType) -> bool:
    """Whether the type shows that its elements lie in row-major order, with no gaps."""
    if type.layout is None or not is_strided(type):
        return type.ranked and type.layout is None
    layout = Layout.of_type(type)
    axes = zip(layout.sizes, layout.strides, row_major_strides(layout.sizes))
    return all(size == 1 or DYNAMIC != stride == packed for size, stride, packed in axes)


def has_gaps(op: memref.Copy) -> bool:
    return not (_is_contiguous(op.source.type) and _is_contiguous(op.target.type))


def _needs_expanding(op: Op) -> bool:
    return not isinstance(op, memref.Copy) or has_gaps(op)


@pattern
def copy_to_loops(op: memref.Copy, build: Builder) -> Sequence[Value]:
    """A copy from or to a view with gaps goes element by element. Any other will be one `memmove`."""
    if not (op.source.type.ranked and op.target.type.ranked):
        raise Decline("a memref with no rank has no loops to copy it by")

    def copy_element(inside: Builder, indices: list[Value], _: Sequence[Value]) -> None:
        inside.op(memref.Store, inside(memref.Load, op.source, indices), op.target, indices)

    return loop_nest(build, [(0, size, 1) for size in tensor.sizes_of(build, op.source)], copy_element)


@pattern
def clone_to_copy(op: bufferization.Clone, build: Builder) -> Value:
    """clone -> alloc and copy"""
    if not op.source.type.ranked:
        raise Decline("a memref with no rank has no sizes to allocate it by")
    return memref.cast(build, copy_of(build, op.source), op.result.type)


@pattern
def realloc_to_copy(op: memref.Realloc, build: Builder) -> Value:
    """realloc -> alloc, a copy of what fits, and dealloc"""
    moved = allocate(build, op.operands[1:], op.result.type)
    lengths = (tensor.size_value(build, tensor.size_of(build, buffer, 0)) for buffer in (op.source, moved))
    kept = build(arith.MinSI, *lengths)
    build.op(memref.Copy, *(build(memref.SubView, buffer, [0], [kept], [1]) for buffer in (op.source, moved)))
    build.op(memref.Dealloc, op.source)
    return moved


@pattern
def scope_to_region(op: memref.AllocaScope, build: Builder) -> Op:
    """alloca_scope -> scf.execute_region. What it allocates lasts until the function returns."""
    types = [result.type for result in op.results]
    return build.op(scf.ExecuteRegion, types=types, body=build.take_region(op.body, scf.Yield))


@pattern
def atomic_to_plain(op: memref.AtomicRMW | memref.GenericAtomicRMW, build: Builder) -> Value:
    """atomic update -> load, combine, store"""
    old = build(memref.Load, op.memref, op.indices)
    if isinstance(op, memref.GenericAtomicRMW):
        (new,) = build.inline(op.body, [old])
    else:
        combiner = COMBINERS[op.kind]
        new = build(combiner, old, op.value) if combiner else op.value
    build.op(memref.Store, new, op.memref, op.indices)
    return old


@compiler_pass("memref-expand-atomics")
def expand_atomics(root: Op, journal: Journal) -> None:
    """Turns each atomic update into a load and a store, which is right once all that holds one runs on one core."""
    expand(root, [atomic_to_plain], journal)


@compiler_pass("memref-expand")
def memref_expand(root: Op, journal: Journal) -> None:
    """Spells out `memref.realloc`, `memref.alloca_scope`, `bufferization.clone`, and each copy that has gaps."""
    expand(root, [copy_to_loops, clone_to_copy, realloc_to_copy, scope_to_region], journal, _needs_expanding)
