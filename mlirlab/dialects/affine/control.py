"""Loops and conditionals whose bounds are affine."""

from collections.abc import Callable, Sequence

from mlirlab.dialects.affine.dialect import (
    affine,
    application_text,
    known_results,
    parse_application,
    plain_bound,
    require_affine_inputs,
)
from mlirlab.dialects.families.conditionals import BRANCHES, Conditional, choose
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.ir import (
    AffineMap,
    Array,
    Bounds,
    Evaluator,
    IndexInt,
    IndexType,
    IntegerSet,
    KnownValues,
    Map,
    Operands,
    Value,
    index,
)
from mlirlab.ir.affine import ceil_div, symbol
from mlirlab.runtime.interfaces import UpdatesInPlace
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import Body, RuntimeValue
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable
from mlirlab.syntax.literals import is_number

_JUST_A_SYMBOL = AffineMap.of(0, [symbol(0)], 1)


@affine.op("yield")
class Yield(Yielding, UpdatesInPlace):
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
    if is_number(parser.token):
        return AffineMap.of(0, [parser.integer()]), []
    if parser.token[:1] != "#" and parser.token != "affine_map":
        raise parser.expected("a bound: a number, a value, or a map applied to values")
    map, inputs = parse_application(parser, AffineMap)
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
class For(CarryingLoop, CustomSyntax, Upgradable):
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
        parser.origin()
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
            require_affine_inputs(self, map, inputs)
            self.require(map.results, "the map of a bound needs a result")
        self.require(self.step > 0, f"the step must be positive, but it is {self.step}")
        self.verify_body(index)

    def bounds(self) -> list[Bounds]:
        lower = plain_bound(self.lower_map.results, self.lower_inputs, self.lower_map.dim_count)
        upper = plain_bound(self.upper_map.results, self.upper_inputs, self.upper_map.dim_count)
        return [Bounds(self.induction_variable, lower, upper, self.step)]

    def trip_count(self, known: KnownValues) -> int | None:
        lower = known_results(self.lower_map, self.lower_inputs, known)
        upper = known_results(self.upper_map, self.upper_inputs, known)
        if lower is None or upper is None:
            return None
        return max(0, ceil_div(min(upper) - max(lower), self.step))

    def trips(self) -> Callable[..., range]:
        lower, upper, step = self.lower_map.evaluate, self.upper_map.evaluate, self.step
        if self.trip_count(lambda _: None) is not None:
            fixed = range(max(lower(())), min(upper(())), step)
            return lambda lower_inputs, upper_inputs: fixed

        def positions(lower_inputs: tuple[int, ...], upper_inputs: tuple[int, ...]) -> range:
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
        require_affine_inputs(self, self.condition.constraints, self.inputs)
        super().verify()

    def known_condition(self, known: KnownValues) -> bool | None:
        values = known_results(self.condition.constraints, self.inputs, known)
        return None if values is None else bool(self.condition.is_met_by(values))

    def semantics(self) -> Evaluator:
        def branch(
            run: Run, inputs: Sequence[Array], then_region: Body, else_region: Body | None
        ) -> Sequence[RuntimeValue]:
            require_clean(inputs, "is used", self)
            return choose(run, self.condition.contains(inputs), then_region, else_region)

        return branch
