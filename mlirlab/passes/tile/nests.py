"""The loops around the tiles."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from mlirlab.dialects import affine, linalg, scf, tensor
from mlirlab.ir import Block, Op, Region, Value, index
from mlirlab.ir.affine import dim, symbol
from mlirlab.passes.tile.legality import plan_tiling
from mlirlab.passes.tile.tiles import (
    Cutter,
    Span,
    Spans,
    is_cheap,
    loop_size,
    loops_behind,
    readers,
    window_fields,
)
from mlirlab.rewrite import Builder, Journal, replace


class Tiled(NamedTuple):
    loops: list[Op]  # outermost first; none if nothing could be tiled
    op: linalg.Structured  # what computes one tile
    sizes: dict[int, int]  # the tile size of each of the op's loops that was tiled, outermost first


def tile_op(
    op: linalg.Structured,
    sizes: Sequence[int],
    order: Sequence[int] = (),
    fuse: bool = False,
    forall: bool = False,
    journal: Journal | None = None,
) -> Tiled:
    """Replace one op, in place, by loops over its tiles. The journal gets a remark for each loop left whole."""
    journal = journal or Journal()
    plan = plan_tiling(op, sizes, order)
    for remark in plan.remarks:
        journal.remark(op, remark)
    if plan.sizes:
        journal.match(op, "tile", "The op becomes loops around the same op on slices.")
    # Only loops that visit each output element once can be parallel, or have the output's start values fused in.
    independent = [loop for loop in plan.sizes if loop not in plan.ordered]
    leading = list(takewhile(independent.__contains__, plan.sizes))
    first = independent if forall else leading
    outer = {loop: plan.sizes[loop] for loop in first} if forall or fuse else {}
    inner = {loop: size for loop, size in plan.sizes.items() if loop not in outer}
    loops: list[Op] = []
    for level in filter(None, (outer, inner)):
        nest = _Forall if forall and level is outer else _ForNest
        made, op = _tile_level(op, level, nest, journal if fuse else None, fuse and level is outer)
        loops += made
    return Tiled(loops, op, outer | inner)


def tile_span(build: Builder, start: Value, size: int, extent: tensor.Size, depth: int) -> Span:
    """The last tile is smaller, unless the size is known to divide the extent."""
    if size > 1 and (isinstance(extent, Value) or extent % size):
        size = affine.minimum(build, [symbol(0) - dim(0), size], [start, extent])
    return Span(start, size, frozenset([depth]))


def _start_chain(op: linalg.Structured, position: int, loops: Sequence[int]) -> list[linalg.Structured]:
    """The ops that write one output before `op` does and that can do so tile by tile, latest first."""
    map, value = op.output_maps[position], op.inits[position]
    window: Any = {axis: None for axis, loop in enumerate(map.plain_dims) if loop in loops}
    chain: list[linalg.Structured] = []
    while map.is_projected_permutation and isinstance(maker := value.owner, linalg.Structured):
        is_ours = maker.block is op.block and len(maker.results) == 1 and (is_cheap(maker) or len(readers(maker)) == 1)
        if not is_ours or loops_behind(maker, value, window) is None:
            break
        chain.append(maker)
        value = maker.inits[0]
    return chain


def _tile_chain(cutter: Cutter, chain: Sequence[Any], start: Value, window: Spans, build: Builder) -> Value:
    for maker in reversed(chain):
        start = cutter.tile(maker, loops_behind(maker, maker.result, window) or {}, build, [start]).result
    return start


class _ForNest:
    """An `scf.for` for each tiled loop. Each carries the outputs."""

    def __init__(self, build: Builder, steps: Sequence[int], extents: Sequence[Any], outputs: Sequence[Value]) -> None:
        self.loops: list[Any] = []
        self.builders: list[Builder] = []
        self.spans: list[Span] = []
        zero = tensor.size_value(build, 0)
        bounds = [[tensor.size_value(build, item) for item in pair] for pair in zip(extents, steps)]
        for depth, (extent, step) in enumerate(zip(extents, steps)):
            body = Block([index, *(output.type for output in outputs)])
            self.loops.append(build.op(scf.For, zero, *bounds[depth], outputs, body=Region([body])))
            if depth:
                build.anchor.update(values=self.loops[-1].results)  # type: ignore[union-attr]
                self.builders[-1] = build.at(build.block, self.loops[-1])
            build = build.at(body, build.at(body).op(scf.Yield, ()))
            self.builders.append(build)
            self.spans.append(tile_span(build, body.args[0], step, extent, depth))
            outputs = body.args[1:]
        self.outputs = outputs

    def store(self, tiles: Sequence[Value], windows: Sequence[Any]) -> None:
        build: Any = self.builders[-1]
        parts = zip(tiles, self.outputs, windows)
        build.anchor.update(values=[build(tensor.InsertSlice, tile, output, *at) for tile, output, at in parts])


class _Forall:
    """One `scf.forall` for all tiled loops. Its iterations share the outputs."""

    def __init__(self, build: Builder, steps: Sequence[int], extents: Sequence[Any], outputs: Sequence[Value]) -> None:
        body = Block([*[index] * len(steps), *(output.type for output in outputs)])
        self.loops: list[Any] = [build.op(scf.Forall, [0] * len(steps), extents, steps, outputs, body=Region([body]))]
        end = build.at(body).op(scf.InParallel, body=Region([Block()]))
        self.builders = [build.at(body, end)]
        self.spans = [tile_span(self.builders[0], *bounds, 0) for bounds in zip(body.args, steps, extents)]
        self.outputs = body.args[len(steps) :]
        self._stores = build.at(end.body.entry)

    def store(self, tiles: Sequence[Value], windows: Sequence[Any]) -> None:
        for tile, output, window in zip(tiles, self.outputs, windows):
            self._stores.op(tensor.ParallelInsertSlice, tile, output, *window)


def _tile_level(
    op: linalg.Structured, sizes: dict[int, int], nest_type: Any, fusing: Journal | None, fuse_starts: bool
) -> tuple[list[Op], linalg.Structured]:
    before = Builder.before(op)
    chains = [_start_chain(op, k, list(sizes)) if fuse_starts else [] for k in range(len(op.results))]
    starts = [chain[-1].inits[0] if chain else init for chain, init in zip(chains, op.inits)]
    nest = nest_type(before, list(sizes.values()), [loop_size(before, op, loop) for loop in sizes], starts)
    cutter, build, loops = Cutter(nest.builders, fusing), nest.builders[-1], dict(zip(sizes, nest.spans))
    windows = [cutter.window(op, len(op.inputs) + k, loops) for k in range(len(op.results))]
    fields = [window_fields(build, output, window) for output, window in zip(nest.outputs, windows)]
    inits = [
        _tile_chain(cutter, chain, build(tensor.ExtractSlice, output, *at), window, build)
        for chain, output, at, window in zip(chains, nest.outputs, fields, windows)
    ]
    tile = cutter.tile(op, loops, build, inits)
    nest.store(tile.results, fields)
    replace(op, nest.loops[0].results)
    cutter.fuse_producers(before.block, [maker for chain in chains for maker in chain])
    return nest.loops, tile
