"""One op becomes a nest of loops over its tiles."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from mlirlab.dialects import tensor
from mlirlab.ir import Op
from mlirlab.passes.tile.fusion import fuse_producers, is_cheap, readers, tile_to_fuse
from mlirlab.passes.tile.legality import plan_tiling
from mlirlab.passes.tile.loops import ForallLoop, ForLoops, TileLoops
from mlirlab.passes.tile.tiles import Cutter, slice_fields
from mlirlab.rewrite import Builder, Decline, Journal, Tile, Tileable, Window, replace


class Tiled(NamedTuple):
    loops: list[Op]  # outermost first; none if nothing could be tiled
    op: Op  # what computes one tile
    sizes: dict[int, int]  # the tile size of each of the op's loops that was tiled, outermost first


def tile_op(
    op: Tileable,
    sizes: Sequence[int],
    order: Sequence[int] = (),
    fuse: bool = False,
    forall: bool = False,
    journal: Journal | None = None,
) -> Tiled:
    """Replace one op, in place, by loops over its tiles.

    The journal gets a remark for each loop left whole, and for each producer that was to be fused and is not.
    """
    journal = journal or Journal()
    plan = plan_tiling(op, sizes, order)
    for remark in plan.remarks:
        journal.remark(op, remark)
    if not plan.sizes:
        return Tiled([], op, {})
    journal.match(op, "tile", "The op becomes loops around the same op on slices.")
    # Only loops that visit each output element once can be parallel, or have the output's start values fused in.
    # So those get a nest of their own, and the op in it is tiled again along the others.
    outer: dict[int, int] = {}
    if forall:
        outer = {loop: size for loop, size in plan.sizes.items() if loop not in plan.ordered}
    elif fuse:
        outer = {loop: plan.sizes[loop] for loop in takewhile(lambda loop: loop not in plan.ordered, plan.sizes)}
    inner = {loop: size for loop, size in plan.sizes.items() if loop not in outer}

    nest = Nest(op, outer or inner, ForallLoop if forall and outer else ForLoops)
    if fuse:
        left_out = nest.fill_and_fuse(journal, visits_once=bool(outer))
        for producer, reason in left_out.items():
            journal.remark(producer, f"not fused into the loops of {_named_with_line(op)}: {reason}")
    else:
        nest.fill()
    loops = nest.loops.ops
    if outer and inner:
        if not isinstance(nest.tiled_op, Tileable):
            raise op.error(f"its tile is a {nest.tiled_op.name}, which must be Tileable for its reduction to be tiled")
        nest = Nest(nest.tiled_op, inner, ForLoops)
        if fuse:
            nest.fill_and_fuse(journal, visits_once=False)  # what stays out of these loops is still in the outer ones
        else:
            nest.fill()
        loops = [*loops, *nest.loops.ops]
    return Tiled(loops, nest.tiled_op, outer | inner)


def _named_with_line(op: Op) -> str:
    return f"{op.name} on line {op.location.line}" if op.location else op.name


class Nest:
    """Builds the loops before an op. `fill` or `fill_and_fuse` then builds their body, and erases the op."""

    tiled_op: Op

    def __init__(self, op: Tileable, sizes: Mapping[int, tensor.Size], kind: type[TileLoops]) -> None:
        before = Builder.before(op)
        domain = op.iteration_domain(before)
        outputs = [op.destination_of(result) for result in op.results]
        self.op, self.home = op, before.block
        self.loops = kind(before, list(sizes.values()), [domain[loop] for loop in sizes], outputs)
        self.tile: Tile = dict(zip(sizes, self.loops.spans))
        self.cutter = Cutter(self.loops.builders)
        positions = op.destination_positions() if op.results else ()
        self.windows = [self.cutter.window(op, position, self.tile) for position in positions]
        # For each output: the ops that write it before `op` does and that move into the loops, earliest first.
        self.initializers: list[list[tuple[Tileable, Tile]]] = [[] for _ in outputs]

    def fill(self) -> None:
        build = self.loops.builders[-1]
        places = [slice_fields(build, output, window) for output, window in zip(self.loops.outputs, self.windows)]
        destinations = []
        for output, place, initializers in zip(self.loops.outputs, places, self.initializers):
            part = build(tensor.ExtractSlice, output, *place)
            for initializer, tile in initializers:
                part = self.cutter.tile(initializer, tile, build, [part]).result
            destinations.append(part)
        self.tiled_op = self.cutter.tile(self.op, self.tile, build, destinations)
        self.loops.store(self.tiled_op.results, places)
        replace(self.op, self.loops.ops[0].results)

    def fill_and_fuse(self, journal: Journal, visits_once: bool) -> dict[Op, str]:
        """Returns the producers that stay out, and why."""
        left_out: dict[Op, str] = {}
        for result, window, initializers in zip(self.op.results, self.windows, self.initializers):
            start = self.op.destination_of(result)
            while isinstance(maker := start.owner, Tileable) and maker.block is self.home:
                try:
                    if not visits_once or self.op.tile_producing(result, window) is None:
                        raise Decline("it sets an output of which the tiles do not visit each element exactly once")
                    initializers.insert(0, (maker, self._initializer_tile(maker, window)))
                except Decline as reason:
                    left_out[maker] = str(reason)
                    break
                start = maker.destination_of(start)
            self.loops.start_from(result.index, start)
        self.fill()
        fused = [maker for initializers in self.initializers for maker, _ in reversed(initializers)]
        return left_out | fuse_producers(self.cutter, self.home, fused, journal)

    def _initializer_tile(self, maker: Tileable, window: Window) -> Tile:
        if len(maker.results) != 1:
            raise Decline("it sets an output, and has other results too")
        others = [reader for reader in readers(maker) if reader is not self.loops.ops[0]]
        if len(others) > 1 and not is_cheap(maker):
            raise Decline("it sets an output that is also read elsewhere, so it would be computed twice")
        return tile_to_fuse(maker, maker.result, window)
