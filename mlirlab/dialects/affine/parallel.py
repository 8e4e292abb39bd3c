"""`affine.parallel`: a nest of independent iterations, with reductions."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Annotated

import numpy as np

from mlirlab.dialects.affine.control import Yield
from mlirlab.dialects.affine.dialect import affine, known_results, plain_bound, require_affine_inputs
from mlirlab.dialects.families.batching import batching_of
from mlirlab.dialects.families.shapes import Item, grouped
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.memref.combiners import CombinerKind, combiner, named_kind, neutral, require_combinable
from mlirlab.ir import (
    PURE,
    AffineMap,
    Array,
    Bounds,
    DenseElements,
    Evaluator,
    IndexType,
    IntList,
    KnownValues,
    LoopLike,
    Map,
    Operands,
    Region,
    Results,
    TensorType,
    Value,
    i32,
    index,
)
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.kinds import IntsKind, ListKind
from mlirlab.runtime.interfaces import BatchedLoop, RunsOnLanes
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import ArrayBody
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable

GroupSizes = Annotated[
    tuple[int, ...], IntsKind(lambda sizes: DenseElements(TensorType((len(sizes),), i32), np.array(sizes, np.int32)))
]


def _parse_grouped_bounds(parser: Parser, keyword: str) -> tuple[AffineMap, list[Value], list[int]]:
    """`(max(0, %i), 4)`: the map with a result per expression, its inputs, and how many results each loop has."""

    def expression() -> str:
        start = parser.start
        while parser.token not in (",", ")", ""):
            if parser.token == "(":
                parser.enclosed("(")
            else:
                parser.advance()
        return parser.code[start : parser.previous_end]

    def group() -> list[str]:
        return parser.bracketed("(", expression, ")") if parser.accept(keyword) else [expression()]

    location, groups = parser.at(parser.start + 1), parser.bracketed("(", group, ")")
    map, names = parser.attributes.subscripts(", ".join(text for texts in groups for text in texts), location)
    inputs = [parser.scopes.values.get(name) or parser.scopes.stand_in(name, location) for name in names]
    return map, inputs, [len(texts) for texts in groups]


@affine.op("parallel", PURE)
class Parallel(LoopLike, RunsOnLanes, BatchedLoop, CustomSyntax, Upgradable):
    """A nest of loops with independent iterations. Each result combines what all the iterations yield."""

    example = """
        %sum = affine.parallel (%i, %j) = (0, 0) to (4, 6) step (1, 2) reduce ("addi") -> (i32) {
          %column = arith.index_cast %j : index to i32
          affine.yield %column : i32
        }
    """
    terminator, implicit_terminator = Yield, True
    ir_names = {
        "lower_map": "lowerBoundsMap",
        "lower_groups": "lowerBoundsGroups",
        "upper_map": "upperBoundsMap",
        "upper_groups": "upperBoundsGroups",
    }
    inputs: Operands[IndexType]
    outputs: Results
    lower_map: Map
    lower_groups: GroupSizes
    upper_map: Map
    upper_groups: GroupSizes
    steps: IntList
    reductions: Annotated[tuple[str, ...], ListKind(CombinerKind())]
    body: Region

    def bounds(self) -> list[Bounds]:
        lower, upper = (
            [plain_bound(group, inputs, map.dim_count) for group in grouped(map.results, sizes)]
            for map, inputs, sizes in self.bound_maps(self.inputs)
        )
        return list(map(Bounds, self.body.args, lower, upper, self.steps))

    def trip_count(self, known: KnownValues) -> int | None:
        lower, upper = (known_results(map, inputs, known) for map, inputs, _ in self.bound_maps(self.inputs))
        if lower is None or upper is None:
            return None
        return math.prod(max(0, ceil_div(loop.stop - loop.start, loop.step)) for loop in self._ranges(lower, upper))

    def _ranges(self, lower: Sequence[int], upper: Sequence[int]) -> list[range]:
        """From the results of the two maps, the values of each induction variable."""
        starts = map(max, grouped(lower, self.lower_groups))
        stops = map(min, grouped(upper, self.upper_groups))
        return list(map(range, starts, stops, self.steps))

    def bound_maps(self, inputs: Sequence[Item]) -> list[tuple[AffineMap, Sequence[Item], Sequence[int]]]:
        """The map, its share of `inputs`, and the group sizes: for the lower bounds, then for the upper."""
        split = self.lower_map.input_count
        return [
            (self.lower_map, inputs[:split], self.lower_groups),
            (self.upper_map, inputs[split:], self.upper_groups),
        ]

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        variables, fields = parser.bracketed("(", lambda: parser.argument(index), ")"), state.fields
        fields["inputs"] = []
        for word, side, keyword in (("=", "lower", "max"), ("to", "upper", "min")):
            parser.expect(word)
            fields[f"{side}_map"], inputs, fields[f"{side}_groups"] = _parse_grouped_bounds(parser, keyword)
            fields["inputs"] += inputs
        fields["steps"] = parser.bracketed("(", parser.integer, ")") if parser.accept("step") else [1] * len(variables)
        reduces = parser.accept("reduce")
        fields["reductions"] = parser.bracketed("(", lambda: CombinerKind().parse(parser), ")") if reduces else []
        state.types = parser.result_types() if parser.accept("->") else []
        fields["body"] = parser.region(variables)
        state.attributes.update(parser.dictionary())

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        kinds, types = state.attributes.get("reductions"), state.types or ()
        if isinstance(kinds, tuple) and len(kinds) == len(types):
            state.attributes["reductions"] = tuple(named_kind(state, *pair) for pair in zip(kinds, types))

    def print(self, printer: Printer) -> None:
        printer.words(f"({printer.values(self.body.args)})")
        for (map, inputs, sizes), word, keyword in zip(self.bound_maps(self.inputs), ("=", "to"), ("max", "min")):
            groups = grouped(printer.subscripts(map, inputs).split(", "), sizes)
            texts = (group[0] if len(group) == 1 else f"{keyword}({', '.join(group)})" for group in groups)
            printer.words(f"{word} ({', '.join(texts)})")
        if set(self.steps) - {1}:
            printer.words(f"step ({printer.values(self.steps)})")
        if self.results:
            kinds = ", ".join(f'"{kind}"' for kind in self.reductions)
            printer.words(f"reduce ({kinds}) -> ({printer.types(self.results)})")
        printer.region(self.body)
        printer.words(printer.dictionary(self, self.schema.fields))

    def verify(self) -> None:
        for map, inputs, sizes in self.bound_maps(self.inputs):
            require_affine_inputs(self, map, inputs)
            fits = len(sizes) == len(self.steps) and sum(sizes) == len(map.results) and min(sizes, default=1) > 0
            self.require(fits, "each loop needs two bounds and a step")
        self.require(min(self.steps, default=1) > 0, "each step must be positive")
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, [index] * len(self.steps), "the induction variables")
        self.require(len(self.reductions) == len(self.results), "each result needs one kind of reduction")
        for kind, result in zip(self.reductions, self.results):
            self.require(kind != "assign", "assign is not a reduction")
            require_combinable(self, kind, result.type)
        require_yields(self.body, (result.type for result in self.results))

    def semantics(self) -> Evaluator:
        pairs = [(kind, result.type) for kind, result in zip(self.reductions, self.results)]
        combiners, neutrals = [combiner(*pair) for pair in pairs], [neutral(*pair) for pair in pairs]

        def loop(inputs: tuple[int, ...], body: ArrayBody) -> list[Array]:
            lower, upper = (bounds.evaluate(part) for bounds, part, _ in self.bound_maps(inputs))
            totals = neutrals
            for point in product(*(map(np.int64, positions) for positions in self._ranges(lower, upper))):
                values = body(*point)
                require_clean(values, "is used", self)
                totals = [combine(total, value) for combine, total, value in zip(combiners, totals, values)]
            return totals

        return loop

    def batched(self) -> tuple[Evaluator, Sequence[Value]] | None:
        """A loop of one counter, as `affine-parallelize` makes it, is tested and batched as `affine.for` is."""
        batching = None if self.results or len(self.steps) != 1 else batching_of(self.body, self.body.args[0])
        if batching is None:
            return None
        scalar_loop = self.semantics()

        def loop(run: Run, memrefs: Sequence[MemRef], inputs: tuple[int, ...], body: ArrayBody) -> object:
            require_clean(inputs, "is used", self)
            (positions,) = self._ranges(*(bounds.evaluate(part) for bounds, part, _ in self.bound_maps(inputs)))
            return () if batching.try_run(run, memrefs, positions, body) else scalar_loop(inputs, body)

        return loop, batching.buffers

    def runs_on_lanes(self, varies: Callable[[Value], bool]) -> bool:
        return not self.results and not any(map(varies, self.inputs))
