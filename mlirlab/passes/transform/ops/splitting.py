"""Steps that split a reduction into partial results, or a loop into parts."""

from collections.abc import Sequence

from mlirlab.dialects import affine, linalg, tensor
from mlirlab.ir import (
    DYNAMIC,
    AnyAttr,
    Flag,
    Int,
    IntegerAttr,
    IntList,
    Ints,
    Op,
    OptionalOperand,
    Result,
    Results,
    Value,
    i64,
)
from mlirlab.ir.affine import ceil_div, symbol
from mlirlab.passes.tile import reductions
from mlirlab.passes.tile.exact import loop_count, sizes_by_loop, split_op
from mlirlab.passes.transform.base import Made, OnEach, expect, size_from
from mlirlab.passes.transform.dialect import Item, OpHandle, Parameter, Payload, TransformType, transform
from mlirlab.passes.transform.examples import on_matmul
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Builder, Decline, Tileable, integer_of
from mlirlab.syntax import Directive, OpState, Parser, Printer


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
                    size = size_from(item, self.chunk_sizes)
                    part, rest = split_op(rest, self.dimension, integer_of(size) or size, state.journal)
                    parts.append(part)
            return [[*parts, rest] if rest else parts]
        halves = [self.apply_to(op, state) for op in targets]
        return [[half for side in zip(*halves) for half in side if isinstance(half, Op)]]

    def apply_to(self, op: Op, state: State) -> Made:
        (point,) = self.sizes_for(op, [self.chunk_sizes or self.static_chunk_sizes], state)
        return split_op(expect(op, Tileable, "a linalg op"), self.dimension, point, state.journal)


class SameForAllResults(Directive["_ComputesSizes"]):
    """`SameForAllResults($low, $high)` is `(!op) -> !param`: the type of the target, and one for all these results."""

    def parse(self, parser: Parser, state: OpState) -> None:
        signature = parser.function_type()
        parser.check_types([state.fields["target"]], signature.inputs)
        state.types = list(signature.results) * len(self.names)

    def print(self, printer: Printer, op: "_ComputesSizes") -> None:
        printer.write(f"({op.target.type}) -> {op.results[0].type}")


class _ComputesSizes(OnEach):
    consumes_target = False
    dimension: Int
    target_size: Int

    def verify(self) -> None:
        self.require(self.target_size > 0, "target_size must be positive")

    def loop_length(self, op: Op) -> int | Value:
        structured = expect(op, linalg.Structured, "a linalg op")
        if not 0 <= self.dimension < loop_count(op):
            raise Decline(f"{op.name} has no dimension {self.dimension}")
        extent = structured.extents[self.dimension]
        if extent == 0 or (extent == DYNAMIC and isinstance(self.results[0].type, Parameter)):
            raise Decline(f"the loop d{self.dimension} must have a known length above 0")
        return structured.loop_size(Builder.before(op), self.dimension) if extent == DYNAMIC else extent

    def as_items(self, op: Op, sizes: Sequence[int | Value]) -> list[Item]:
        """Parameters, or else ops that compute the sizes."""
        type = self.results[0].type
        if isinstance(type, Parameter):
            return [IntegerAttr(size, type.integer or i64) for size in sizes if isinstance(size, int)]
        makers = (tensor.size_value(Builder.before(op), size).defining_op for size in sizes)
        return [maker for maker in makers if maker]


@transform.op("structured.multitile_sizes")
class MultiTileSizes(_ComputesSizes):
    """Two tile sizes near `target_size` that together cover a loop, and the point where the second takes over."""

    syntax = "$target attr-dict : SameForAllResults($low_size, $high_size, $split_point)"
    example = on_matmul("""
        %low, %high, %point = transform.structured.multitile_sizes %mm {dimension = 0, target_size = 3}
            : (!op) -> !transform.param<i64>
        %parts = transform.structured.split %mm after %low {dimension = 0} : !op, !transform.param<i64>
    """)
    divisor: Int = 1
    low_size: Result[TransformType]
    high_size: Result[TransformType]
    split_point: Result[TransformType]

    def verify(self) -> None:
        self.require(min(self.target_size, self.divisor) > 0, "target_size and divisor must be positive")

    def apply_to(self, op: Op, state: State) -> Made:
        length, build = self.loop_length(op), Builder.before(op)
        if isinstance(length, int) and length % self.divisor:
            raise Decline(f"the loop d{self.dimension} must have a known length that {self.divisor} divides")
        units = affine.apply(build, symbol(0) // self.divisor, [length])
        count = affine.apply(build, symbol(0).ceildiv(ceil_div(self.target_size, self.divisor)), [units])
        low = symbol(0) // symbol(1) * self.divisor
        formulas = [low, low + self.divisor, low * (symbol(1) - symbol(0) % symbol(1))]
        return self.as_items(op, [affine.apply(build, formula, [units, count]) for formula in formulas])


@transform.op("structured.continuous_tile_sizes")
class ContinuousTileSizes(_ComputesSizes):
    """Tile sizes that cover a loop exactly: `target_size`, then falling powers of two. Also how much each covers."""

    syntax = "$target attr-dict : SameForAllResults($tile_sizes, $chunk_sizes)"
    example = on_matmul("""
        %sizes, %chunks = transform.structured.continuous_tile_sizes %mm {dimension = 0, target_size = 3} : (!op) -> !op
        %parts = transform.structured.split %mm after %chunks {dimension = 0, multiway} : !op, !op
        transform.foreach %parts, %sizes : !op, !op {
        ^bb0(%part: !op, %size: !op):
          %tile, %i = transform.structured.tile_using_for %part tile_sizes [%size] : (!op, !op) -> (!op, !op)
        }
    """)
    tile_sizes: Result[TransformType]
    chunk_sizes: Result[TransformType]

    def apply_to(self, op: Op, state: State) -> Made:
        length, build = self.loop_length(op), Builder.before(op)
        powers = [2**exponent for exponent in reversed(range((self.target_size - 1).bit_length()))]
        left, chunks = symbol(0), {}
        for size in (self.target_size, *powers):
            chunk = affine.apply(build, left // size * size, [length])
            if chunk != 0:
                chunks[size] = chunk
            left = left % size
        return [self.as_items(op, list(chunks)), self.as_items(op, list(chunks.values()))]
