"""Steps that tile."""

from mlirlab.ir import Bools, Ints, Op, Result, Results
from mlirlab.passes.tile.nests import tile_op
from mlirlab.passes.transform.base import Made, OnEach, Sizes, expect
from mlirlab.passes.transform.dialect import OpHandle, transform
from mlirlab.passes.transform.examples import MATMUL, scheduling
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Decline, Tileable


@transform.op("structured.tile_using_for")
class TileUsingFor(OnEach):
    """Cuts the target into tiles, with an `scf.for` for each size that is not 0. Gives the tile's op and the loops."""

    syntax = (
        "$target tile_sizes SizeList($sizes, $scalable_sizes) {? interchange = $interchange ?} "
        "attr-dict : functional-type"
    )
    example = scheduling(
        MATMUL,
        "%tile, %i, %j = transform.structured.tile_using_for %mm tile_sizes [2, 3] : (!op) -> (!op, !op, !op)",
        mm="linalg.matmul",
    )
    sizes: Sizes
    interchange: Ints = ()
    scalable_sizes: Bools = ()
    tiled: Result[OpHandle]
    loops: Results[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        sizes = [size for size in self.sizes_for(op, self.sizes, state) if isinstance(size, int)]
        if len(sizes) < len(self.sizes):
            raise Decline("its sizes must be numbers")
        tiled = tile_op(expect(op, Tileable, "an op that can be tiled"), sizes, self.interchange, journal=state.journal)
        return [tiled.op, *tiled.loops]
