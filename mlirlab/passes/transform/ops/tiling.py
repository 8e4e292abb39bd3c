"""Steps that tile, fuse and split."""

from collections.abc import Sequence

from mlirlab.diagnostics import plural
from mlirlab.dialects import affine, linalg, scf, tensor
from mlirlab.ir import (
    DYNAMIC,
    AnyAttr,
    Bools,
    Flag,
    Int,
    IntegerAttr,
    IntList,
    Ints,
    Op,
    Operand,
    OptionalOperand,
    Result,
    Results,
    Value,
    i64,
)
from mlirlab.ir.affine import ceil_div, symbol
from mlirlab.passes.tile import reductions
from mlirlab.passes.tile.exact import Tiles, loop_count, sizes_by_loop, split_op, tile_exactly
from mlirlab.passes.tile.loops import CountingForall, ForallLoop, ForLoops, ThreadedForall
from mlirlab.passes.tile.pulling import fuse_greedily, fuse_into, is_read_in
from mlirlab.passes.transform.base import Made, OnEach, Sizes, expect, size_from
from mlirlab.passes.transform.dialect import OpHandle, Parameter, Payload, TransformType, transform
from mlirlab.passes.transform.examples import DENSE, on_matmul, scheduling
from mlirlab.passes.transform.state import State, Step
from mlirlab.rewrite import Builder, Decline, Tileable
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


class _TileReduction(OnEach):
    reduction_dims: IntList = ()
    fills: Results[OpHandle]
    partial: Result[OpHandle]
    merge: Result[OpHandle]
    loop: Result[OpHandle]

    def reduction_sizes(self, op: Op, sizes: Sequence[int]) -> tuple[linalg.Structured, dict[int, int | Value]]:
        structured = expect(op, linalg.Structured, "a linalg op")
        by_loop = sizes_by_loop(op, sizes)
        if len(structured.inits) != len(self.fills):
            raise Decline(f"it needs a result for the fill of each of the {len(structured.inits)} outputs")
        if self.reduction_dims and not set(by_loop) <= set(self.reduction_dims):
            raise Decline("it has a size for a loop that reduction_dims does not name")
        return structured, by_loop


@transform.op("structured.tile_reduction_using_for")
class TileReductionUsingFor(_TileReduction):
    """Tiles a reduction into as many partial results as a tile is long, and merges those after the loop."""

    syntax = "$target {? reduction_dims = $reduction_dims ?} by tile_sizes = $tile_sizes attr-dict : functional-type"
    example = on_matmul("""
        %fill, %partial, %merge, %loop = transform.structured.tile_reduction_using_for %mm by tile_sizes = [0, 0, 2]
            : (!op) -> (!op, !op, !op, !op)
    """)
    tile_sizes: IntList = ()

    def apply_to(self, op: Op, state: State) -> Made:
        made = reductions.tile_reduction_with_for(*self.reduction_sizes(op, self.tile_sizes), state.journal)
        return [*made.fills, made.op, made.merges, made.loop]


@transform.op("structured.tile_reduction_using_forall")
class TileReductionUsingForall(_TileReduction):
    """Gives each thread a part of a reduction and a partial result of its own, and merges those after the loop."""

    syntax = (
        "$target {? reduction_dims = $reduction_dims ?} by {? num_threads = $num_threads ?} "
        "{? tile_sizes = $tile_sizes ?} {? mapping = $mapping ?} attr-dict : functional-type"
    )
    other_syntax = (
        "$target by num_threads = $num_threads {? , tile_sizes = $tile_sizes ?} {? , mapping = $mapping ?} "
        "attr-dict : functional-type",
    )
    example = TileReductionUsingFor.example.replace("using_for %mm by tile_sizes", "using_forall %mm by num_threads")
    num_threads: Ints = ()
    tile_sizes: Ints = ()
    mapping: AnyAttr | None = None

    def apply_to(self, op: Op, state: State) -> Made:
        structured, sizes = self.reduction_sizes(op, self.num_threads or self.tile_sizes)
        made = reductions.tile_reduction_with_forall(structured, sizes, bool(self.num_threads), state.journal)
        if made.loop:
            made.loop.update(mapping=self.mapping)
        return [*made.fills, made.op, made.merges, made.loop]


@transform.op("structured.split_reduction")
class SplitReduction(OnEach):
    """Turns the first reduction loop into a parallel one and a shorter reduction, and merges the partial results."""

    example = on_matmul("""
        %empty, %fill, %partial, %merge = transform.structured.split_reduction %mm {split_factor = 2}
            : (!op) -> (!op, !op, !op, !op)
    """)
    split_factor: Int = 0
    insert_split_dimension: Int = 0
    inner_parallel: Flag = False
    use_scaling_algorithm: Flag = False
    use_alloc: Flag = False
    room: Result[OpHandle]
    fill: Result[OpHandle]
    partial: Result[OpHandle]
    merge: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        if self.use_scaling_algorithm or self.use_alloc:
            raise Decline("mlirlab has neither use_scaling_algorithm nor use_alloc")
        options = self.split_factor, self.insert_split_dimension, self.inner_parallel
        made = reductions.split_reduction(expect(op, linalg.Structured, "a linalg op"), *options, state.journal)
        return [made.fills[0].operands[1].defining_op, made.fills, made.op, made.merges]


class SplitPoint(Directive["Split"]):
    """`4`, or a handle or a parameter."""

    def parse(self, parser: Parser, state: OpState) -> None:
        point = parser.index_or_operand()
        is_dynamic = isinstance(point, Value)
        state.fields.update(
            chunk_sizes=point if is_dynamic else None, static_chunk_sizes=DYNAMIC if is_dynamic else point
        )

    def print(self, printer: Printer, op: "Split") -> None:
        printer.write(printer.value(op.chunk_sizes or op.static_chunk_sizes))


@transform.op("structured.split")
class Split(OnEach):
    """Cuts one loop of the target at a point, into two ops. With `multiway`, a handle gives the lengths of several."""

    syntax = (
        "$target after SplitPoint($chunk_sizes, $static_chunk_sizes) attr-dict : "
        "type($target, $result){? , type($chunk_sizes) ?}"
    )
    example = on_matmul("%parts = transform.structured.split %mm after 3 {dimension = 0} : !op")
    chunk_sizes: OptionalOperand[TransformType]
    dimension: Int
    static_chunk_sizes: Int
    multiway: Flag = False
    result: Result[OpHandle]

    def apply(self, state: State) -> Sequence[Payload]:
        """All the first parts come before all the second."""
        targets = [expect(op, Tileable, "a linalg op") for op in state.ops(self.target)]
        if self.multiway and self.chunk_sizes:
            rest: Op | None = state.one_op(self.target)
            parts = []
            for item in state.payload(self.chunk_sizes):
                if isinstance(rest, Tileable):
                    part, rest = split_op(rest, self.dimension, size_from(item, self.chunk_sizes), state.journal)
                    parts.append(part)
            return [[*parts, rest] if rest else parts]
        halves = [self.apply_to(op, state) for op in targets]
        return [[half for side in zip(*halves) for half in side if isinstance(half, Op)]]

    def apply_to(self, op: Op, state: State) -> Made:
        (point,) = self.sizes_for(op, [self.chunk_sizes or self.static_chunk_sizes], state)
        return split_op(expect(op, Tileable, "a linalg op"), self.dimension, point, state.journal)


class SameForAllResults(Directive["MultiTileSizes"]):
    """`(!op) -> !param`: the type of the target, and one for all three results."""

    def parse(self, parser: Parser, state: OpState) -> None:
        signature = parser.function_type()
        parser.check_types([state.fields["target"]], signature.inputs)
        state.types = list(signature.results) * 3

    def print(self, printer: Printer, op: "MultiTileSizes") -> None:
        printer.write(f"({op.target.type}) -> {op.low_size.type}")


@transform.op("structured.multitile_sizes")
class MultiTileSizes(OnEach):
    """Two tile sizes near `target_size` that together cover a loop, and the point where the second takes over."""

    syntax = "$target attr-dict : SameForAllResults()"
    consumes_target = False
    example = on_matmul("""
        %low, %high, %point = transform.structured.multitile_sizes %mm {dimension = 0, target_size = 3}
            : (!op) -> !transform.param<i64>
        %parts = transform.structured.split %mm after %low {dimension = 0} : !op, !transform.param<i64>
    """)
    dimension: Int
    target_size: Int
    divisor: Int = 1
    low_size: Result[TransformType]
    high_size: Result[TransformType]
    split_point: Result[TransformType]

    def verify(self) -> None:
        self.require(min(self.target_size, self.divisor) > 0, "target_size and divisor must be positive")

    def apply_to(self, op: Op, state: State) -> Made:
        structured, build = expect(op, linalg.Structured, "a linalg op"), Builder.before(op)
        if not 0 <= self.dimension < loop_count(op):
            raise Decline(f"{op.name} has no dimension {self.dimension}")
        extent, type = structured.extents[self.dimension], self.low_size.type
        if extent == 0 or (extent % self.divisor if extent != DYNAMIC else isinstance(type, Parameter)):
            raise Decline(f"the loop d{self.dimension} must have a known length that {self.divisor} divides")
        units = affine.apply(build, symbol(0) // self.divisor, [structured.loop_size(build, self.dimension)])
        count = affine.apply(build, symbol(0).ceildiv(ceil_div(self.target_size, self.divisor)), [units])
        low = symbol(0) // symbol(1) * self.divisor
        formulas = [low, low + self.divisor, low * (symbol(1) - symbol(0) % symbol(1))]
        sizes = [affine.apply(build, formula, [units, count]) for formula in formulas]
        if isinstance(type, Parameter):
            return [IntegerAttr(size, type.integer or i64) for size in sizes if isinstance(size, int)]
        return [tensor.size_value(build, size).defining_op for size in sizes]
