"""Tiling and splitting as a schedule asks for them: exactly so, or not at all."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.dialects import affine, linalg, tensor
from mlirlab.dialects.tensor import Size
from mlirlab.ir import DYNAMIC, Op, Value
from mlirlab.ir.affine import symbol
from mlirlab.ir.types import is_permutation
from mlirlab.passes.common.scopes import is_available_at
from mlirlab.passes.tile import layouts
from mlirlab.passes.tile.legality import require_legal
from mlirlab.passes.tile.loops import ForallLoop, ThreadedForall, TileLoops, leaves_threads_idle
from mlirlab.passes.tile.nests import Nest
from mlirlab.passes.tile.tiles import Cutter, slice_fields
from mlirlab.rewrite import Builder, Decline, Journal, Span, Tileable, replace


class Tiles(NamedTuple):
    op: Op  # what computes one tile
    loops: list[Op]  # outermost first
    visits_once: bool  # each element of each output is written by exactly one iteration


def loop_count(op: Op) -> int:
    if isinstance(op, Tileable):
        return len(op.iterator_kinds())
    if isinstance(op, layouts.Layout):
        return layouts.loop_count(op)
    raise Decline(f"{op.name} is no loop nest, so it cannot be tiled")


def sizes_by_loop(op: Op, sizes: Sequence[Size], order: Sequence[int] = ()) -> dict[int, Size]:
    """The sizes that are not 0, from the outermost loop. Loops that `order` leaves out come last."""
    count = loop_count(op)
    if len(sizes) > count:
        raise Decline(f"it has {len(sizes)} sizes, but {op.name} has only {plural(count, 'loop')}")
    whole_order = [*order, *range(len(order), count)]
    if not is_permutation(whole_order, count):
        raise Decline(f"the interchange {list(order)} must name each of the first {len(order)} loops once")
    require_sizes(op, sizes)
    return {loop: sizes[loop] for loop in whole_order if loop < len(sizes) and sizes[loop] != 0}


def require_sizes(op: Op, sizes: Sequence[Size]) -> None:
    for size in sizes:
        if isinstance(size, Value) and not is_available_at(size, op):
            raise Decline(f"the size {size} is not computed before {op.name}")
        if isinstance(size, int) and not 0 <= size < 1 << 31:
            raise Decline(f"a size must be from 0 to {(1 << 31) - 1}, but one is {size}")


def tile_exactly(op: Op, sizes: dict[int, Size], kind: type[TileLoops], journal: Journal) -> Tiles:
    """A loop for each of the `sizes`, even one that runs once."""
    if not sizes:
        return Tiles(op, [], True)
    if isinstance(op, layouts.Layout):
        layouts.require_windows(op)
        journal.match(op, "tile", "The op becomes loops around the same op on slices.")
        return Tiles(*layouts.tile_layout(op, sizes, kind), visits_once=True)
    assert isinstance(op, Tileable), "`sizes_by_loop` has checked that"
    tile_sizes = _sizes_of_threads(op, sizes) if kind is ThreadedForall else sizes
    for remark in require_legal(op, tile_sizes, in_parallel=issubclass(kind, ForallLoop)):
        journal.remark(op, remark)
    journal.match(op, "tile", "The op becomes loops around the same op on slices.")
    is_parallel = all(op.iterator_kinds()[loop] == "parallel" for loop in sizes)
    nest = Nest(op, sizes, kind)
    is_covered = all(op.tile_producing(result, window) is not None for result, window in zip(op.results, nest.windows))
    nest.fill()
    return Tiles(nest.tiled_op, nest.loops.ops, is_parallel and is_covered)


def _sizes_of_threads(op: Tileable, counts: dict[int, Size]) -> dict[int, Size]:
    """For legality, it only matters whether a loop is cut at all."""
    extents = op.static_domain()
    for loop, count in counts.items():
        if leaves_threads_idle(count, extents[loop]):
            require_empty_tiles(op, loop)
    return {loop: 1 for loop, count in counts.items() if count != 1}


def require_empty_tiles(op: Tileable, loop: int) -> None:
    """Under a stride, the window of an empty tile would end before it starts, or lie outside the operand."""
    indices = [index for map in op.maps for index in map.results] if isinstance(op, linalg.Structured) else []
    if any(index.coefficient(loop) > 1 for index in indices):
        raise Decline(f"a part of its loop d{loop} may be empty, which an index with a stride does not allow")


def split_op(op: Tileable, loop: int, point: Size, journal: Journal) -> tuple[Op, Op | None]:
    """Two ops, for the iterations of a loop before the point and for the rest. The second is None if that is none."""
    extents = op.static_domain()
    if not 0 <= loop < len(extents):
        raise Decline(f"{op.name} has {plural(len(extents), 'loop')}, so it has no dimension {loop}")
    require_sizes(op, [point])
    if isinstance(point, int) and extents[loop] != DYNAMIC and not 0 < point < extents[loop]:
        return op, None
    if isinstance(point, Value) or extents[loop] == DYNAMIC:
        require_empty_tiles(op, loop)
    for remark in require_legal(op, {loop: point}, in_parallel=False):
        journal.remark(op, remark)
    journal.match(op, "split", "The op becomes two, each on a part of one loop.")
    build = Builder.before(op)
    extent = op.iteration_domain(build)[loop]
    middle = affine.minimum(build, [symbol(0), symbol(1)], [point, extent])
    rest = affine.apply(build, symbol(0) - symbol(1), [extent, middle])
    outputs = [op.destination_of(result) for result in op.results]
    parts = []
    for span in (Span(0, middle), Span(middle, rest)):
        cutter, tile = Cutter([build]), {loop: span}
        windows = [cutter.window(op, position, tile) for position in op.destination_positions()]
        places = [slice_fields(build, output, window) for output, window in zip(outputs, windows)]
        slices = [build(tensor.ExtractSlice, output, *place) for output, place in zip(outputs, places)]
        parts.append(cutter.tile(op, tile, build, slices))
        stores = zip(parts[-1].results, outputs, places)
        outputs = [build(tensor.InsertSlice, part, output, *place) for part, output, place in stores]
    replace(op, outputs)
    return parts[0], parts[1]
