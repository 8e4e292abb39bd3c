"""Fusion: a slice of a producer's result is replaced by the tile of the producer that computes it."""

from collections.abc import Hashable, Sequence

from mlirlab.dialects import tensor
from mlirlab.dialects.iree_tensor_ext import DispatchTensorStore
from mlirlab.ir import Block, Op, TensorType, Value, shape_of
from mlirlab.passes.tile.legality import reduction_loops
from mlirlab.passes.tile.tiles import Cutter
from mlirlab.rewrite import Builder, Decline, Journal, Tile, Tileable, Window, is_dead, replace


def fuse_producers(cutter: Cutter, home: Block, fused: Sequence[Tileable], journal: Journal) -> dict[Op, str]:
    """Fuse what the cutter's tiles read, and so on up the graph. Returns the producers that stay out, and why.

    Only ops of `home`, where the nest stands, are fused. Those in `fused` have their tiles already.
    """
    for op in fused:
        _retire(op, journal)
    left_out: dict[Op, str] = {}
    while cutter.sources:
        source = cutter.sources.pop()
        producer = source.defining_op
        if producer is None or producer.block is not home or not _computes(producer, source):
            continue
        # An op that is declined is met again when another of its readers has been fused, which may settle it.
        try:
            _fuse(cutter, producer, journal)
        except Decline as reason:
            left_out[producer] = str(reason)
    shrink_empty_tensors(cutter)
    return {op: reason for op, reason in left_out.items() if op.block}


def tile_to_fuse(producer: Tileable, result: Value, window: Window) -> Tile:
    """The tile of the producer that makes just this part of its result. Declines if there is none."""
    if producer.effects():
        raise Decline("it touches memory, so it must run where it stands")
    tile = producer.tile_producing(result, window)
    if tile is None:
        raise Decline("no tile of it computes just the slice that is read")
    for loop in tile:
        if obstacle := producer.tiling_obstacle(loop):
            raise Decline(f"the slice cuts its loop d{loop}, but {obstacle}")
        if loop in reduction_loops(producer):
            raise Decline(f"the slice cuts its loop d{loop}, which is a reduction")
    return tile


def is_cheap(op: Tileable) -> bool:
    """True of a fill, which reads no tensor and computes nothing."""
    inputs = [value for position, value in enumerate(op.operands) if position not in op.destination_positions()]
    only_yields = all(block.first is block.last for region in op.regions for block in region.blocks)
    return only_yields and not any(shape_of(value.type) for value in inputs)


def readers(op: Op) -> list[Op]:
    """The users of its results' elements, once for each use. A store from a dispatch gets a loop nest of its own."""
    uses = (user for result in op.results for user, count in result.users.items() for _ in range(count))
    return [user for user in uses if not isinstance(user, tensor.Dim | DispatchTensorStore)]


def _computes(producer: Op, result: Value) -> bool:
    """Whether there is work to fuse. A constant, a load or a slice only fetches its result."""
    if isinstance(producer, Tileable):
        return True
    has_tensor_operand = any(isinstance(operand.type, TensorType) for operand in producer.operands)
    return isinstance(result.type, TensorType) and has_tensor_operand and not isinstance(producer, tensor.ExtractSlice)


def _fuse(cutter: Cutter, producer: Op, journal: Journal) -> None:
    slices = [user for result in producer.results for user in result.users if user in cutter.windows]
    if not slices:
        if any(reader.block is build.block for reader in readers(producer) for build in cutter.builders):
            raise Decline("every tile reads all of its result")
        return
    if not isinstance(producer, Tileable):
        raise Decline("it cannot be computed a tile at a time")
    tiles = {cut: tile_to_fuse(producer, cut.operands[0], cutter.windows[cut]) for cut in slices}
    if not is_cheap(producer):
        _require_computed_once(cutter, producer, tiles)
    built: dict[Hashable, Op] = {}
    for cut, tile in tiles.items():
        key = frozenset(tile.items())
        if key not in built:
            built[key] = cutter.tile(producer, tile, _place_for(cutter, tile, tiles))
        part = built[key].results[cut.operands[0].index]
        replace(cut, [tensor.cast(Builder.before(cut), part, cut.result.type)])
    _retire(producer, journal)


def _require_computed_once(cutter: Cutter, producer: Tileable, tiles: dict[Op, Tile]) -> None:
    for reader in readers(producer):
        if reader not in tiles:
            raise Decline(f"{reader.name} needs its whole result, so it would be computed twice")
    tile, *others = tiles.values()
    if any(other != tile for other in others):
        raise Decline("each tile reads several slices of its result, so it would be computed more than once")
    depths = cutter.depths(tile.values())
    is_revisited = any(depth not in depths for depth in range(max(depths, default=0) + 1))
    if is_revisited and reduction_loops(producer):
        raise Decline("an outer loop comes back to the same slice, so its reduction would be repeated")


def _place_for(cutter: Cutter, tile: Tile, tiles: dict[Op, Tile]) -> Builder:
    """In the outermost loop that knows which tile is needed, ahead of the slices that it stands for."""
    body = cutter.builders[max(cutter.depths(tile.values()), default=0)]
    first_slice = next((op for op in body.block if tiles.get(op) == tile), body.anchor)
    return body.at(body.block, first_slice)


def _retire(op: Tileable, journal: Journal) -> None:
    """Erase an op that has been fused, unless it is still read. Its sizes are those of its destinations."""
    if op.block is None:
        return
    journal.match(op, "fuse_producer", "Each tile computes the part of this op that it needs.")
    for result in op.results:
        result.replace_with(op.destination_of(result), lambda user: isinstance(user, tensor.Dim))
    if is_dead(op):
        op.erase()


def shrink_empty_tensors(cutter: Cutter) -> None:
    """A fused producer needs room for a tile only, so that its whole result never exists."""
    for cut in cutter.windows:
        if cut.block and isinstance(cut, tensor.ExtractSlice) and isinstance(cut.source.owner, tensor.Empty):
            dynamic_sizes = [size for size in cut.sizes if isinstance(size, Value)]
            replace(cut, [Builder.before(cut)(tensor.Empty, dynamic_sizes, type=cut.result.type)])
