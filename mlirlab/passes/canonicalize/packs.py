"""Packs and unpacks that need not move anything."""

from mlirlab.analysis.folding import splat_of
from mlirlab.dialects import arith, linalg
from mlirlab.dialects.linalg.packing import Relayout
from mlirlab.ir import Value
from mlirlab.rewrite import Builder, pattern


def _is_same_number(first: Value, second: Value) -> bool:
    one, other = splat_of(first), splat_of(second)
    return first is second or (one is not None and other is not None and one.tobytes() == other.tobytes())


@pattern
def pack_uniform(op: linalg.Pack, build: Builder) -> Value | None:
    """A tensor of one value, padded with no other, is the same when packed."""
    fill, number = op.source.owner, splat_of(op.source)
    uniform = fill.inputs[0] if isinstance(fill, linalg.Fill) else op.source
    padding = None if _fills_its_tiles(op) else op.padding_value
    if not op.is_on_tensors or (padding and not _is_same_number(uniform, padding)):
        return None
    if isinstance(fill, linalg.Fill):
        return build(linalg.Fill, fill.inputs, [op.dest])
    return arith.constant(build, number, op.dest.type) if number is not None and op.dest.type.is_static else None


def _fills_its_tiles(op: linalg.Pack) -> bool:
    return op.source.type.is_static and list(op.source.type.shape) == op.padded_shape(op.dest.type.shape)


def _have_one_layout(first: Relayout, second: Relayout) -> bool:
    return (first.groups, first.inner_tiles) == (second.groups, second.inner_tiles)


@pattern
def unpack_what_was_packed(op: linalg.UnPack, build: Builder) -> Value | None:
    """Unpacking into the same shape undoes a pack."""
    pack = op.source.owner
    if not isinstance(pack, linalg.Pack) or not op.results or not _have_one_layout(op, pack):
        return None
    is_same_shape = pack.source.type == op.dest.type and op.dest.type.is_static
    return pack.source if is_same_shape or (pack.source is op.dest) else None


@pattern
def pack_what_was_unpacked(op: linalg.Pack, build: Builder) -> Value | None:
    """Packing undoes an unpack that dropped nothing."""
    unpack = op.source.owner
    if not isinstance(unpack, linalg.UnPack) or not op.results or not _have_one_layout(op, unpack):
        return None
    return unpack.source if _fills_its_tiles(op) and unpack.source.type == op.dest.type else None
