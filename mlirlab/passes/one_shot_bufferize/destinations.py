"""Spells ops that make a tensor out of nothing as writes into a `tensor.empty`."""

from collections.abc import Callable, Sequence
from itertools import product

from mlirlab.dialects import affine, arith, linalg, tensor
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.tensor.gathers import Addressing
from mlirlab.ir import DYNAMIC, AffineMap, Op, TensorType, Value, index, scalar_of
from mlirlab.ir.affine import dim
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.passes.one_shot_bufferize.roles import has_only_plain_tensors, is_plain
from mlirlab.rewrite import Builder, Pattern, pattern, replace
from mlirlab.rewrite.patterns import Replacement


def _empty(build: Builder, op: Op, sizes: Sequence[tensor.Size]) -> Value:
    """An empty tensor of the op's result type."""
    type = op.result.type_as(TensorType)
    dynamic = [tensor.size_value(build, size) for size, known in zip(sizes, type.shape) if known == DYNAMIC]
    return build(tensor.Empty, dynamic, type=type)


def _tabulated(build: Builder, dest: Value, element: Callable[[Builder, list[Value]], Value]) -> Value:
    rank = dest.type_as(TensorType).rank

    def body(inside: Builder, _: Value) -> Value:
        return element(inside, [inside(linalg.Index, dim=axis) for axis in range(rank)])

    return linalg.generic(build, [], [dest], [AffineMap.identity(rank)], body).result


def _generated(build: Builder, dest: Value, op: tensor.Generate | tensor.Pad) -> Value:
    """The op's body at each position. A `linalg.index` of a loop further out must not end up in the new generic."""
    for inner in op.body.walk():
        if isinstance(inner, linalg.Index) and inner.loop_nest in list(op.ancestors()):
            replace(inner, build.clone(inner).results)
    return _tabulated(build, dest, lambda inside, indices: inside.inline(op.body, indices)[0])


def _inserted(build: Builder, source: Value, dest: Value, offsets: Sequence[tensor.Size]) -> Value:
    return build(tensor.InsertSlice, source, dest, offsets, tensor.sizes_of(build, source), [1] * len(offsets))


@pattern
def splat_to_fill(op: tensor.Splat, build: Builder) -> Value:
    """splat(x) -> fill(x, empty)"""
    return build(linalg.Fill, [op.scalar], [build(tensor.Empty, op.sizes, type=op.result.type)])


@pattern
def elements_to_inserts(op: tensor.FromElements, build: Builder) -> Value:
    """from_elements(a, b) -> insert(b, insert(a, empty))"""
    result, shape = _empty(build, op, ()), op.result.type.shape
    positions = [arith.constant(build, position) for position in range(max(shape, default=0))]
    for element, indices in zip(op.elements, product(*(positions[:size] for size in shape))):
        result = build(tensor.Insert, element, result, indices)
    return result


@pattern
def generate_to_generic(op: tensor.Generate, build: Builder) -> Value:
    """generate(body) -> a linalg.generic that runs the body on linalg.index"""
    dest = _empty(build, op, filled_in(op.result.type.shape, op.sizes))
    return _generated(build, dest, op)


@pattern
def pad_to_insert(op: tensor.Pad, build: Builder) -> Value:
    """pad(x) -> insert_slice(x, a tensor full of padding)"""
    parts = zip(op.low, tensor.sizes_of(build, op.source), op.high)
    dest = _empty(build, op, [affine.apply(build, dim(0) + dim(1) + dim(2), sizes) for sizes in parts])
    if any(arg.users for arg in op.body.args):
        padding = _generated(build, dest, op)
    else:
        padding = build(linalg.Fill, build.inline(op.body, ()), [dest])
    source: Value = op.source
    before, after = op.cuts
    if any(before + after):
        parts = zip(before, tensor.sizes_of(build, source), after)
        kept = [affine.apply(build, dim(1) - dim(0) - dim(2), sizes) for sizes in parts]
        source = build(tensor.ExtractSlice, source, before, kept, [1] * len(kept))
    return _inserted(build, source, padding, [0 if cut else low for cut, low in zip(before, op.low)])


@pattern
def concat_to_inserts(op: tensor.Concat, build: Builder) -> Value:
    """concat(a, b) -> insert_slice(b, insert_slice(a, empty))"""
    starts: list[tensor.Size] = [0]
    for part in op.inputs:
        starts.append(affine.apply(build, dim(0) + dim(1), [starts[-1], tensor.size_of(build, part, op.dim)]))
    sizes = tensor.sizes_of(build, op.inputs[0])
    sizes[op.dim] = starts[-1]
    result = _empty(build, op, sizes)
    for part, start in zip(op.inputs, starts):
        result = _inserted(build, part, result, [start if axis == op.dim else 0 for axis in range(len(sizes))])
    return result


@pattern
def bitcast_to_generic(op: tensor.Bitcast | UnrealizedConversionCast, build: Builder) -> Value | None:
    """bitcast(x) -> a linalg.generic of arith.bitcast, as does a cast that changes only the sign of the elements"""
    types = [value.type for value in (*op.operands, *op.results)]
    if len(types) != 2 or not all(is_plain(type) and type.ranked for type in types) or op.refusal():
        return None
    (source,), element, emit = op.operands, scalar_of(op.result.type), Emitter(build)
    cast = emit.map([source], emit.sizes(source), element, lambda x: x.read_as(element))
    return tensor.cast(build, cast, op.result.type)


def _addressed(build: Builder, op: Addressing, whole: Value, indices: Value, position: list[Value]) -> list[Value]:
    """Where in `whole` the element at this position of the slices lies."""
    row_rank = indices.type_as(TensorType).rank - 1
    row, within = position[:row_rank], position[row_rank:]
    if len(within) == whole.type_as(TensorType).rank:
        within = [value for axis, value in enumerate(within) if axis not in op.dims]
    for column, axis in enumerate(op.dims):
        coordinate = build(tensor.Extract, indices, [*row, arith.constant(build, column)])
        within.insert(axis, arith.convert(build, coordinate, index))
    return within


@pattern
def gather_to_generic(op: tensor.Gather, build: Builder) -> Value:
    """gather(x, indices) -> a linalg.generic that extracts each element"""
    keeps_units = op.result.type.rank == op.indices.type.rank - 1 + op.source.type.rank
    sizes = op.slices_shape(tensor.sizes_of(build, op.source), tensor.sizes_of(build, op.indices), keeps_units)

    def element(inside: Builder, position: list[Value]) -> Value:
        return inside(tensor.Extract, op.source, _addressed(inside, op, op.source, op.indices, position))

    return _tabulated(build, _empty(build, op, sizes), element)


@pattern
def scatter_to_loops(op: tensor.Scatter, build: Builder) -> Sequence[Value]:
    """scatter(x, dest, indices) -> loops that insert each element"""

    def body(inside: Builder, position: list[Value], carried: Sequence[Value]) -> list[Value]:
        element = inside(tensor.Extract, op.source, position)
        return [inside(tensor.Insert, element, carried[0], _addressed(inside, op, op.dest, op.indices, position))]

    return loop_nest(build, [(0, size, 1) for size in tensor.sizes_of(build, op.source)], body, [op.dest])


@pattern
def decompose_packing(op: linalg.Pack | linalg.UnPack, build: Builder) -> Value | None:
    """pack -> pad, expand_shape and transpose; unpack -> transpose, collapse_shape and extract_slice"""
    return tensor.cast(build, op.decompose(build), op.dest.type) if op.is_on_tensors else None


def _on_plain_tensors(original: Pattern) -> Pattern:
    def rewrite(op: Op, build: Builder) -> Replacement:
        return original.rewrite(op, build) if has_only_plain_tensors(op) else None

    return original._replace(rewrite=rewrite)


DESTINATION_PATTERNS = [
    _on_plain_tensors(original)
    for original in (
        splat_to_fill,
        elements_to_inserts,
        generate_to_generic,
        pad_to_insert,
        concat_to_inserts,
        bitcast_to_generic,
        gather_to_generic,
        scatter_to_loops,
        decompose_packing,
    )
]
