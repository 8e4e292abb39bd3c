"""Tiles perfectly nested affine loops."""

from collections.abc import Sequence

from mlirlab.analysis.polyhedral.bands import BandBounds, Range, bands_in
from mlirlab.analysis.polyhedral.legality import carried_values, tiling
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine
from mlirlab.ir import Op, Value, index
from mlirlab.passes.common.bands import Header, rebuild_band
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Decline, Journal, constant_of

_FILLER = 4  # MLIR's size for the loops that `tile-sizes` leaves out
_DEFAULT = 32


@compiler_pass("affine-loop-tile")
def tile_loops(root: Op, journal: Journal, tile_size: int = 0, tile_sizes: tuple[int, ...] = ()) -> None:
    """Tiles each outermost perfect nest of `affine.for`, unless tiles of these sizes would reverse a dependence.

    `tile-size` is for all loops, and is 32 if neither option is given. `tile-sizes` has one for each loop, and 4 for
    those that it leaves out. Loops over the tiles come first, then loops within a tile.
    """
    if tile_size < 0 or min(tile_sizes, default=1) < 1:
        raise MLIRError(
            "affine-loop-tile: a tile size must be positive", hint="a size of 1 leaves a loop's order as it is"
        )
    outermost = [band for band in bands_in(root) if not any(isinstance(op, affine.For) for op in band[0].ancestors())]
    for band in outermost:
        if tile_size or not tile_sizes:
            sizes = [tile_size or _DEFAULT] * len(band)
        else:
            sizes = [*tile_sizes, *[_FILLER] * len(band)][: len(band)]
        try:
            _tile(band, sizes, journal)
        except Decline as reason:
            journal.remark(band[0], str(reason))


def _tile(band: Sequence[affine.For], sizes: Sequence[int], journal: Journal) -> None:
    if reason := carried_values(band) or tiling(band, sizes).obstacle():
        raise Decline(reason)
    bounds = BandBounds(band)
    over_tiles, within_tile = [], []
    for depth, (loop, size) in enumerate(zip(band, sizes)):
        counter, (starts, stops) = loop.induction_variable, bounds.ranges[depth]
        corner = Value(index, name=f"{counter.name}_tile" if counter.name and counter.name[0].isalpha() else None)
        tiles, first, length = bounds.tile_range(depth), bounds.dim_for(corner), size * loop.step
        trips = loop.trip_count(constant_of)
        tiles_are_full = trips is not None and trips % size == 0 and starts == tiles.starts
        own_starts = [start for start in starts if start not in tiles.starts]
        own_stops = [] if tiles_are_full else stops
        over_tiles.append(Header(corner, tiles, length))
        within_tile.append(Header(counter, Range([first, *own_starts], [first + length, *own_stops]), loop.step))
    journal.match(band[0], "tile", "No dependence leads from a tile to one that runs earlier.")
    rebuild_band(bounds, over_tiles + within_tile)
