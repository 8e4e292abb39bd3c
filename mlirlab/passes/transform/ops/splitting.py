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
from mlirlab.passes.transform.dialect import OpHandle, Parameter, Payload, TransformType, transform
from mlirlab.passes.transform.examples import on_matmul
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Builder, Decline, Tileable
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
