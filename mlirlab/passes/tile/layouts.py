"""A part of a pad, a pack or an unpack. They only move elements, so their tiles are windows of their results."""

from collections.abc import Mapping

from mlirlab.dialects import affine, linalg, tensor
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.linalg.packing import Relayout
from mlirlab.dialects.tensor import Size
from mlirlab.ir import CONSTANT, DYNAMIC, Op, TensorType, Value, rewriter
from mlirlab.ir.affine import symbol
from mlirlab.passes.canonicalize.sizes import size_from_maker
from mlirlab.passes.tile.loops import TileLoops
from mlirlab.passes.tile.tiles import slice_fields
from mlirlab.rewrite import Builder, Decline, Span, Window, replace

Layout = tensor.Pad | linalg.Pack | linalg.UnPack

_FIRST, _SECOND, _THIRD = map(symbol, range(3))


def loop_count(op: Layout) -> int:
    """The inner tiles of a pack stay whole."""
    return op.dest.type.rank if isinstance(op, linalg.UnPack) else op.source.type.rank


def require_windows(op: Layout, window: Window | None = None) -> None:
    if not op.results:
        raise Decline(f"{op.name} can be tiled only on tensors")
    if isinstance(op, tensor.Pad):
        ops = op.body.entry.ops[:-1]
        if any(argument.users for argument in op.body.args) or not all(inner.has(CONSTANT) for inner in ops):
            raise Decline("it pads with more than one value")
        if any(map(any, op.cuts)):
            raise Decline("its padding is negative")
    if window and max(window) >= loop_count(op):
        raise Decline("the slice cuts an inner tile of the pack")


def tile_layout(op: Layout, sizes: Mapping[int, Size], kind: type[TileLoops]) -> tuple[Op, list[Op]]:
    """Returns the op of one tile, and the loops."""
    before = Builder.before(op)
    output = _empty_for(before, op) if isinstance(op, tensor.Pad) else op.dest
    extents = [tensor.size_of(before, output, axis) for axis in sizes]
    loops = kind(before, list(sizes.values()), extents, [output])
    build, window = loops.builders[-1], dict(zip(sizes, loops.spans))
    place = slice_fields(build, loops.outputs[0], window)
    part, value = compute_window(build, op, window, loops.outputs[0])
    part_type = op.result.type_as(TensorType).with_shape(static(place.sizes))
    loops.store([tensor.cast(build, value, part_type)], [place])
    replace(op, [tensor.cast(before, loops.ops[0].result, op.result.type)])
    return part, loops.ops


def _empty_for(build: Builder, op: tensor.Pad) -> Value:
    sizes = [
        size_from_maker(build, op.result, axis) if size == DYNAMIC else size
        for axis, size in enumerate(op.result.type.shape)
    ]
    return tensor.empty(build, [size for size in sizes if size is not None], op.result.type.element)


def compute_window(build: Builder, op: Layout, window: Window, dest: Value | None = None) -> tuple[Op, Value]:
    """The same op on a slice of its source, and the window of the result that this gives."""
    if isinstance(op, tensor.Pad):
        part: Op = _pad_window(build, op, window)
    elif isinstance(op, linalg.Pack):
        part = _pack_window(build, op, window, dest or op.dest)
    else:
        return _unpack_window(build, op, window)
    return part, part.result


def _sliced(build: Builder, whole: Value, window: Window) -> Value:
    return build(tensor.ExtractSlice, whole, *slice_fields(build, whole, window))


def _clamped(build: Builder, position: Size, limit: Size) -> Size:
    return affine.minimum(build, [_FIRST, _SECOND], [affine.maximum(build, [_FIRST, 0], [position]), limit])


def _pad_window(build: Builder, op: tensor.Pad, window: Window) -> Op:
    """A window that lies wholly in the padding pads an empty slice."""
    low, high, inside = list(op.low), list(op.high), {}
    for axis, (offset, size) in window.items():
        if low[axis] == high[axis] == 0:
            inside[axis] = Span(offset, size)
            continue
        extent = tensor.size_of(build, op.source, axis)
        start = affine.apply(build, _FIRST - _SECOND, [offset, low[axis]])
        first = _clamped(build, start, extent)
        end = _clamped(build, affine.apply(build, _FIRST + _SECOND, [start, size]), extent)
        inside[axis] = Span(first, affine.apply(build, _FIRST - _SECOND, [end, first]))
        low[axis] = _clamped(build, affine.apply(build, -_FIRST, [start]), size)
        high[axis] = affine.apply(build, _FIRST - _SECOND - _THIRD, [size, low[axis], inside[axis].size])
    whole = op.result.type
    shape = static([window[axis].size if axis in window else size for axis, size in enumerate(whole.shape)])
    source = _sliced(build, op.source, inside)
    part = build.op(tensor.Pad, source, low, high, body=op.body.clone(), nofold=op.nofold)
    known = (size if size != DYNAMIC else other for size, other in zip(part.result.type.shape, shape))
    rewriter.set_type(part.result, whole.with_shape(known))
    return part


def _pack_like(build: Builder, like: Relayout, source: Value, dest: Value, padding: Value | None) -> linalg.Pack:
    axes, outer = like.inner_dims_pos, like.outer_dims_perm
    return build.op(linalg.Pack, source, dest, padding, like.inner_tiles, inner_dims_pos=axes, outer_dims_perm=outer)


def unpack_like(build: Builder, like: Relayout, source: Value, dest: Value) -> linalg.UnPack:
    axes, outer = like.inner_dims_pos, like.outer_dims_perm
    return build.op(linalg.UnPack, source, dest, like.inner_tiles, inner_dims_pos=axes, outer_dims_perm=outer)


def _pack_window(build: Builder, op: linalg.Pack, window: Window, dest: Value) -> Op:
    tiles, plain = dict(zip(op.inner_dims_pos, op.inner_tiles)), {}
    for axis, (outer, *_) in enumerate(op.groups):
        if outer in window:
            offset, size = (
                affine.apply(build, _FIRST * _SECOND, [bound, tiles.get(axis, 1)]) for bound in window[outer]
            )
            if op.padding_value and axis in tiles:
                extent = tensor.size_of(build, op.source, axis)
                offset = affine.minimum(build, [_FIRST, _SECOND], [offset, extent])
                size = affine.minimum(build, [_FIRST, _SECOND - _THIRD], [size, extent, offset])
            plain[axis] = Span(offset, size)
    return _pack_like(build, op, _sliced(build, op.source, plain), _sliced(build, dest, window), op.padding_value)


def _unpack_window(build: Builder, op: linalg.UnPack, window: Window) -> tuple[Op, Value]:
    """Unpacks every tile that the window touches, and cuts the window out of those."""
    tiles = dict(zip(op.inner_dims_pos, op.inner_tiles))
    sizes, packed, within = tensor.sizes_of(build, op.dest), {}, {}
    for axis, (offset, size) in window.items():
        tile = tiles.get(axis, 1)
        first = affine.apply(build, _FIRST // _SECOND, [offset, tile])
        count = (
            affine.apply(build, (_FIRST + _SECOND).ceildiv(_THIRD) - _FIRST // _THIRD, [offset, size, tile])
            if axis in tiles
            else size
        )
        packed[op.groups[axis][0]] = Span(first, count)
        sizes[axis] = affine.apply(build, _FIRST * _SECOND, [count, tile])
        within[axis] = Span(affine.apply(build, _FIRST % _SECOND, [offset, tile]), size)
    room = tensor.empty(build, sizes, op.dest.type.element)
    part = unpack_like(build, op, _sliced(build, op.source, packed), room)
    return part, _sliced(build, part.result, within)
