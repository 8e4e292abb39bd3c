"""Steps that tile and fuse."""

from collections.abc import Sequence

from mlirlab.diagnostics import plural
from mlirlab.dialects import linalg, scf
from mlirlab.ir import (
    DYNAMIC,
    AnyAttr,
    Bools,
    Flag,
    Ints,
    Op,
    Operand,
    OptionalOperand,
    Result,
    Results,
    Value,
)
from mlirlab.passes.tile.exact import Tiles, sizes_by_loop, tile_exactly
from mlirlab.passes.tile.loops import CountingForall, ForallLoop, ForLoops, ThreadedForall
from mlirlab.passes.tile.pulling import fuse_greedily, fuse_into, is_read_in
from mlirlab.passes.transform.base import Made, OnEach, Sizes, expect, size_from
from mlirlab.passes.transform.dialect import OpHandle, Payload, TransformType, transform
from mlirlab.passes.transform.examples import DENSE, on_matmul, scheduling
from mlirlab.passes.transform.state import State, Step
from mlirlab.rewrite import Decline
from mlirlab.syntax import Directive, OpState, Parser, Printer


def _require_loop_results(op: Op, sizes: Sequence[int | Value], found: int) -> None:
    wanted = sum(size != 0 for size in sizes)
    hint = "it gives the tiled op, and then a loop for each size that is not 0"
    op.require(found == wanted, f"it makes {plural(wanted, 'loop')}, but has results for {found}", hint)


def _by_loop(
    step: OnEach, op: Op, sizes: Sequence[int | Value], order: Sequence[int], state: State
) -> dict[int, int | Value]:
    found = step.sizes_for(op, sizes, state)
    if found.count(0) != sizes.count(0):
        raise Decline("a size that comes from a parameter must not be 0, as the step has a result for its loop")
    return sizes_by_loop(op, found, order)


def _note_coverage(tiles: Tiles, state: State) -> None:
    if tiles.visits_once and tiles.loops and isinstance(tiles.loops[0], scf.Forall):
        state.covering_loops.add(tiles.loops[0])


@transform.op("structured.tile_using_for")
class TileUsingFor(OnEach):
    """Cuts the target into tiles, with an `scf.for` for each size that is not 0. Gives the tile's op and the loops."""

    syntax = (
        "$target tile_sizes SizeList($sizes, $scalable_sizes) {? interchange = $interchange ?} "
        "attr-dict : functional-type"
    )
    example = on_matmul(
        "%tile, %i, %j = transform.structured.tile_using_for %mm tile_sizes [2, 3] : (!op) -> (!op, !op, !op)"
    )
    sizes: Sizes
    interchange: Ints = ()
    scalable_sizes: Bools = ()
    tiled: Result[OpHandle]
    loops: Results[OpHandle]

    def verify(self) -> None:
        self.require(len(self.scalable_sizes) == len(self.sizes), "scalable_sizes needs an entry for each size")
        _require_loop_results(self, self.sizes, len(self.loops))

    def apply_to(self, op: Op, state: State) -> Made:
        if any(self.scalable_sizes):
            raise Decline("mlirlab has no scalable sizes, such as [4]")
        tiles = tile_exactly(op, _by_loop(self, op, self.sizes, self.interchange, state), ForLoops, state.journal)
        return [tiles.op, *tiles.loops]


class ListOrHandle(Directive):
    """`ListOrHandle($sizes, $packed_sizes)`: `[4, %n]`, or `*(%all)` for one handle that holds them all."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("*"):
            parser.expect("(")
            state.fields[self.names[1]] = parser.operand()
            parser.expect(")")
        else:
            state.fields[self.names[0]] = parser.bracketed("[", parser.index_or_operand, "]")

    def print(self, printer: Printer, op: Op) -> None:
        listed, packed = (getattr(op, name) for name in self.names)
        printer.write(f"*({printer.value(packed)})" if packed else f"[{printer.values(listed)}]")


@transform.op("structured.tile_using_forall")
class TileUsingForall(OnEach):
    """Cuts the target into parallel tiles of one `scf.forall`: so many of them, or of these sizes."""

    syntax = (
        "$target {? num_threads ListOrHandle($num_threads, $packed_num_threads) ?} "
        "{? tile_sizes ListOrHandle($tile_sizes, $packed_tile_sizes) ?} {? (mapping = $mapping) ?} "
        "attr-dict : functional-type"
    )
    example = on_matmul(
        "%tile, %loop = transform.structured.tile_using_forall %mm num_threads [2, 3] : (!op) -> (!op, !op)"
    )
    num_threads: Sizes
    tile_sizes: Sizes
    packed_num_threads: OptionalOperand[TransformType]
    packed_tile_sizes: OptionalOperand[TransformType]
    mapping: AnyAttr | None = None
    tiled: Result[OpHandle]
    loop: Result[OpHandle]

    def verify(self) -> None:
        given = [self.num_threads, self.tile_sizes, self.packed_num_threads, self.packed_tile_sizes]
        self.require(sum(map(bool, given)) == 1, "it needs either num_threads or tile_sizes")

    def apply_to(self, op: Op, state: State) -> Made:
        if packed := self.packed_num_threads or self.packed_tile_sizes:
            given = [size_from(item, packed) for item in state.payload(packed)]
        else:
            given = self.sizes_for(op, self.num_threads or self.tile_sizes, state)
        sizes = sizes_by_loop(op, given)
        if isinstance(self.mapping, tuple) and len(self.mapping) != len(sizes):
            raise Decline(f"it makes {plural(len(sizes), 'loop')}, but its mapping is for {len(self.mapping)}")
        kind = ThreadedForall if self.num_threads or self.packed_num_threads else CountingForall
        tiles = tile_exactly(op, sizes, kind, state.journal)
        for loop in tiles.loops:
            loop.update(mapping=self.mapping)
        _note_coverage(tiles, state)
        return [tiles.op, tiles.loops]


@transform.op("structured.scalarize")
class Scalarize(OnEach):
    """Tiles by 1 each loop whose length is not known."""

    example = on_matmul("""
        %tile, %i = transform.structured.tile_using_for %mm tile_sizes [3] : (!op) -> (!op, !op)
        %row = transform.structured.scalarize %tile : (!op) -> !op
    """)
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        extents = expect(op, linalg.Structured, "a linalg op").extents
        sizes = sizes_by_loop(op, [int(extent == DYNAMIC) for extent in extents])
        return [tile_exactly(op, sizes, ForLoops, state.journal).op]


@transform.op("structured.fuse")
class Fuse(OnEach):
    """Tiles the target, and computes inside its loops the tiles of all the ops that lead to it."""

    syntax = "$target {? tile_sizes [$tile_sizes] ?} {? interchange [$tile_interchange] ?} attr-dict : functional-type"
    other_syntax = (
        "$target interchange [$tile_interchange] tile_sizes [$tile_sizes] attr-dict : functional-type",
        "$target [$tile_sizes] {? interchange [$tile_interchange] ?} attr-dict : functional-type",
    )
    example = scheduling(
        DENSE,
        "%tile, %i, %j = transform.structured.fuse %last tile_sizes [2, 3] : (!op) -> (!op, !op, !op)",
        last="linalg.square",
    )
    tile_sizes: Sizes
    tile_interchange: Sizes
    apply_cleanup: Flag = False
    use_forall: Flag = False
    tiled: Result[OpHandle]
    loops: Results[OpHandle]

    def verify(self) -> None:
        if self.use_forall:
            self.require(len(self.loops) == 1, "with use_forall it makes one loop")
        else:
            _require_loop_results(self, self.tile_sizes, len(self.loops))

    def apply_to(self, op: Op, state: State) -> Made:
        order = self.numbers_for(op, self.tile_interchange, state)
        sizes = _by_loop(self, op, self.tile_sizes, order, state)
        tiles = tile_exactly(op, sizes, ForallLoop if self.use_forall else ForLoops, state.journal)
        if tiles.loops:
            fuse_greedily(tiles, state.journal, through_slices=self.apply_cleanup)
        _note_coverage(tiles, state)
        return [tiles.op, tiles.loops] if self.use_forall else [tiles.op, *tiles.loops]


@transform.op("structured.fuse_into_containing_op")
class FuseIntoContainingOp(Step):
    """Computes inside a loop the slices of a producer that it reads. The producer stays, and is often dead."""

    syntax = "$producer_op into $containing_op attr-dict : functional-type"
    example = scheduling(
        DENSE,
        """
        %tile, %loop = transform.structured.tile_using_forall %last tile_sizes [2, 3] : (!op) -> (!op, !op)
        %fused, %same = transform.structured.fuse_into_containing_op %mm into %loop : (!op, !op) -> (!op, !op)
        """,
        last="linalg.square",
        mm="linalg.matmul",
    )
    producer_op: Operand[OpHandle]
    containing_op: Operand[OpHandle]
    fused: Result[OpHandle]
    container: Result[OpHandle]

    def consumed(self) -> Sequence[Value]:
        return [self.producer_op]

    def apply(self, state: State) -> Sequence[Payload]:
        container, waiting = state.one_op(self.containing_op), state.ops(self.producer_op)
        is_covering = container in state.covering_loops
        fused: list[Op] = []
        while waiting:
            ready = [op for op in waiting if container not in op.ancestors() and is_read_in(op, container)]
            if not ready:
                raise self.failure(f"{container.name} does not read the result of {waiting[0].name}", waiting[0])
            producer = ready[-1]  # a match lists ops in order, so this is after its own producers
            waiting.remove(producer)
            parts, container = fuse_into(producer, container, is_covering, state.journal)
            fused += parts
        if is_covering:
            state.covering_loops.add(container)
        return [fused, [container]]
