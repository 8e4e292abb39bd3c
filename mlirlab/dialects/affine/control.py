"""Loops and conditionals whose bounds are affine."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, product
from typing import Annotated, Any

import numpy as np

from mlirlab.dialects.affine.dialect import affine, application_text, parse_application, require_inputs
from mlirlab.dialects.families.conditionals import BRANCHES, Conditional, choose
from mlirlab.dialects.families.loops import CarryingLoop, steps
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.memref.accesses import COMBINERS, CombinerKind, combiner, require_combinable
from mlirlab.ir import (
    PURE,
    AffineMap,
    DenseElements,
    IndexInt,
    IndexType,
    IntegerSet,
    IntList,
    Kernel,
    Map,
    Op,
    Operands,
    Region,
    Results,
    TensorType,
    Type,
    Value,
    element_of,
    i32,
    index,
    shape_of,
)
from mlirlab.ir.affine import symbol
from mlirlab.ir.kinds import IntsKind, ListKind
from mlirlab.runtime.poison import require_clean
from mlirlab.syntax import OpState, Parser, Printer

_JUST_A_SYMBOL = AffineMap.of(0, [symbol(0)], 1)
GroupSizes = Annotated[
    tuple[int, ...], IntsKind(lambda sizes: DenseElements(TensorType((len(sizes),), i32), np.array(sizes, np.int32)))
]


@affine.op("yield")
class Yield(Yielding):
    """Hands values back to the op around it: to a loop's next iteration, or as results."""

    example = """
        %zero = arith.constant 0 : index
        %sum = affine.for %i = 0 to 10 step 2 iter_args(%partial = %zero) -> (index) {
          %next = arith.addi %partial, %i : index
          affine.yield %next : index
        }
    """

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        return self.parent.updated_in_place(is_overwritten) if isinstance(self.parent, For) else ()


def _parse_bound(parser: Parser, keyword: str) -> tuple[AffineMap, list[Value]]:
    has_keyword = parser.accept(keyword)
    if parser.token[:1] == "%":
        return _JUST_A_SYMBOL, [parser.operand()]
    if parser.token.lstrip("-")[:1].isdigit():
        return AffineMap.of(0, [parser.integer()]), []
    if parser.token[:1] != "#" and parser.token != "affine_map":
        raise parser.expected("a bound: a number, a value, or a map applied to values")
    map, inputs = parse_application(parser)
    if len(map.results) > 1 and not has_keyword:
        raise parser.error(f"this bound has several results, so it needs '{keyword}' before it")
    return map, inputs


def _bound_text(printer: Printer, keyword: str, map: AffineMap, inputs: Sequence[Value]) -> str:
    if map == _JUST_A_SYMBOL:
        return printer.value(inputs[0])
    if len(map.results) > 1:
        return f"{keyword} {application_text(printer, map, inputs)}"
    return application_text(printer, map, inputs) if inputs else str(map.results[0])


@affine.op("for")
class For(CarryingLoop):
    """Counts by a constant step, from the greatest result of one map up to the least result of another."""

    example = Yield.example
    terminator = Yield
    operand_order = ("lower_inputs", "upper_inputs")
    ir_names = {"lower_map": "lowerBoundMap", "upper_map": "upperBoundMap"}
    lower_inputs: Operands[IndexType]
    upper_inputs: Operands[IndexType]
    lower_map: Map
    upper_map: Map
    step: IndexInt

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        variable = parser.argument(index)
        for word, side, keyword in (("=", "lower", "max"), ("to", "upper", "min")):
            parser.expect(word)
            state.fields[f"{side}_map"], state.fields[f"{side}_inputs"] = _parse_bound(parser, keyword)
        state.fields["step"] = parser.integer() if parser.accept("step") else 1
        state.fields["body"] = parser.region([variable, *cls.parse_iter_args(parser, state)])
        state.attributes.update(parser.dictionary())

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until 2023 only the maps told which operands were whose."""
        bounds = [state.attributes.get(name) for name in ("lower_bound", "upper_bound")]
        counts = [bound.input_count for bound in bounds if isinstance(bound, AffineMap)]
        if len(counts) == 2:
            state.segments = (*counts, len(state.operands) - sum(counts))
            state.rename("lower_bound", "lowerBoundMap")
            state.rename("upper_bound", "upperBoundMap")

    def print(self, printer: Printer) -> None:
        lower = _bound_text(printer, "max", self.lower_map, self.lower_inputs)
        upper = _bound_text(printer, "min", self.upper_map, self.upper_inputs)
        printer.words(f"{printer.value(self.induction_variable)} = {lower} to {upper}")
        printer.words(f"step {self.step}" if self.step != 1 else "")
        self.print_iter_args(printer)
        printer.region(self.body)
        printer.words(printer.dictionary(self, {"lower_map", "upper_map", "step"}))

    def verify(self) -> None:
        for map, inputs in ((self.lower_map, self.lower_inputs), (self.upper_map, self.upper_inputs)):
            require_inputs(self, map, inputs)
            self.require(map.results, "the map of a bound needs a result")
        self.require(self.step > 0, f"the step must be positive, but it is {self.step}")
        self.verify_body(index)

    def trips(self) -> Callable[..., range]:
        lower, upper, step = self.lower_map.evaluate, self.upper_map.evaluate, self.step

        def positions(lower_inputs: Any, upper_inputs: Any) -> range:
            require_clean(lower_inputs + upper_inputs, "is used", self)
            return range(max(lower(lower_inputs)), min(upper(upper_inputs)), step)

        return positions


@affine.op("if")
class If(Conditional):
    """Runs the first region if the values lie in a set, and otherwise the second."""

    syntax = f"AppliedSet($condition, $inputs) {BRANCHES}"
    example = """
        %m = memref.alloc() : memref<8xindex>
        affine.for %i = 0 to 8 {
          affine.if affine_set<(i) : (i mod 2 == 0, i - 3 >= 0)>(%i) {
            affine.store %i, %m[%i] : memref<8xindex>
          }
        }
    """
    terminator = Yield
    inputs: Operands[IndexType]
    condition: IntegerSet

    def verify(self) -> None:
        require_inputs(self, self.condition.constraints, self.inputs)
        super().verify()

    def semantics(self) -> Kernel:
        def branch(run: Any, inputs: tuple[Any, ...], then_region: Kernel, else_region: Kernel | None) -> Any:
            require_clean(inputs, "is used", self)
            return choose(run, self.condition.contains(inputs), then_region, else_region)

        return branch


def grouped(items: Sequence[Any], sizes: Sequence[int]) -> list[Sequence[Any]]:
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def _parse_grouped_bounds(parser: Parser, keyword: str) -> tuple[AffineMap, list[Value], list[int]]:
    """`(max(0, %i), 4)`: the map with a result per expression, its inputs, and how many results each loop has."""

    def expression() -> str:
        start = parser.start
        while parser.token not in (",", ")", ""):
            parser.enclosed("(") if parser.token == "(" else parser.advance()
        return parser.code[start : parser.previous_end]

    def group() -> list[str]:
        return parser.bracketed("(", expression, ")") if parser.accept(keyword) else [expression()]

    location, groups = parser.at(parser.start + 1), parser.bracketed("(", group, ")")
    map, names = parser.attributes.subscripts(", ".join(text for texts in groups for text in texts), location)
    inputs = [parser.scopes.values.get(name) or parser.scopes.stand_in(name, location) for name in names]
    return map, inputs, [len(texts) for texts in groups]


@affine.op("parallel", PURE)
class Parallel(Op):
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

    def bounds(self, inputs: Sequence[Any]) -> list[tuple[AffineMap, Sequence[Any], Sequence[int]]]:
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

    def print(self, printer: Printer) -> None:
        printer.words(f"({printer.values(self.body.args)})")
        for (map, inputs, sizes), word, keyword in zip(self.bounds(self.inputs), ("=", "to"), ("max", "min")):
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
        for map, inputs, sizes in self.bounds(self.inputs):
            require_inputs(self, map, inputs)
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

    def semantics(self) -> Kernel:
        pairs = [(kind, result.type) for kind, result in zip(self.reductions, self.results)]
        combiners, neutrals = [combiner(*pair) for pair in pairs], [neutral(*pair) for pair in pairs]

        def loop(inputs: tuple[Any, ...], body: Kernel) -> list[Any]:
            lower, upper = (grouped(map.evaluate(part), sizes) for map, part, sizes in self.bounds(inputs))
            totals = neutrals
            for point in product(*(steps(max(a), min(b), k, np.int64) for a, b, k in zip(lower, upper, self.steps))):
                values = body(*point)
                require_clean(values, "is used", self)
                totals = [combine(total, value) for combine, total, value in zip(combiners, totals, values)]
            return totals

        return loop


def neutral(kind: str, type: Type) -> Any:
    """Where a reduction of `affine.parallel` starts. A sum of nothing is +0.0."""
    value = type.dtype.type(0) if kind == "addf" else COMBINERS[kind].monoid.neutral(element_of(type))
    return np.broadcast_to(value, shape_of(type))[()]
