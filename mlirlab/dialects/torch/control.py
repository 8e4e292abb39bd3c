"""Conditionals, loops and assertions, and the regions in which the compiler works out shapes and dtypes."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.torch.dialect import LITERAL, VECTOR, torch
from mlirlab.dialects.torch.types import BOOL, INT
from mlirlab.ir import (
    PURE,
    Bounds,
    Carried,
    Edge,
    Evaluator,
    KnownValues,
    LoopLike,
    Op,
    Operand,
    Operands,
    Region,
    RegionBranch,
    Results,
    Str,
)
from mlirlab.runtime.values import Body, RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer

_CHOICE = """
    %false = torch.constant.bool false
    %int2 = torch.constant.int 2
    %int3 = torch.constant.int 3
    %chosen = torch.prim.If %false -> (!torch.int) {
      torch.prim.If.yield %int2 : !torch.int
    } else {
      torch.prim.If.yield %int3 : !torch.int
    }
    %seen = torch_c.to_i64 %chosen
"""
_SUM = """
    %true = torch.constant.bool true
    %int5 = torch.constant.int 5
    %sum = torch.prim.Loop %int5, %true, init(%int5) {
    ^bb0(%i: !torch.int, %so_far: !torch.int):
      %next = torch.aten.add.int %so_far, %i : !torch.int, !torch.int -> !torch.int
      torch.prim.Loop.condition %true, iter(%next : !torch.int)
    } : (!torch.int, !torch.bool, !torch.int) -> !torch.int
    %seen = torch_c.to_i64 %sum
"""
_SHAPE = f"""
    {LITERAL}
    %same = torch.shape.calculate {{
      torch.shape.calculate.yield %t : {VECTOR}
    }} shapes {{
      %int3 = torch.constant.int 3
      %sizes = torch.prim.ListConstruct %int3 : (!torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %sizes : !torch.list<int>
    }} : {VECTOR}
"""
_DTYPE = f"""
    {LITERAL}
    %same = torch.dtype.calculate {{
      torch.dtype.calculate.yield %t : {VECTOR}
    }} dtypes {{
      %float32 = torch.constant.int 6
      torch.dtype.calculate.yield.dtypes %float32 : !torch.int
    }} : {VECTOR}
"""


@torch.op("prim.If.yield")
class IfYield(Yielding):
    """Ends a branch of `torch.prim.If`."""

    example = _CHOICE


@torch.op("prim.If", PURE)
class If(RegionBranch):
    """Runs one of its two regions."""

    syntax = "$condition -> (type($outputs)) $then_region else $else_region attr-dict"
    example = _CHOICE
    terminator = IfYield
    condition: Operand
    outputs: Results
    then_region: Region
    else_region: Region

    def verify(self) -> None:
        self.require_types([self.condition], [BOOL], "the condition")
        self.require(all(region.blocks and not region.args for region in self.regions), "it needs two plain regions")

    def edges(self) -> list[Edge]:
        return self.alternative_edges()

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        holds = known(self.condition) if edge.source is None else None
        return holds is None or bool(holds) == (edge.target is self.then_region)

    def region_label(self, region: Region) -> str:
        return "then" if region is self.then_region else "else"

    def semantics(self) -> Evaluator:
        return lambda condition, then_region, else_region: then_region() if condition else else_region()


class LoopState(Directive["LoopCondition"]):
    """`%go_on, iter(%a, %b : types)`, which are all in one field."""

    def parse(self, parser: Parser, state: OpState) -> None:
        go_on = parser.operand()
        parser.check_type(go_on, BOOL)
        parser.expect(",", "iter", "(")
        state.fields["values"] = [go_on, *parser.typed_operands()]
        parser.expect(")")

    def print(self, printer: Printer, op: "LoopCondition") -> None:
        printer.write(f"{printer.value(op.values[0])}, iter({printer.typed_values(op.values[1:])})")


@torch.op("prim.Loop.condition")
class LoopCondition(Yielding):
    """Ends a trip of `torch.prim.Loop`: whether to go on, and the values to go on with."""

    syntax = "LoopState($values) attr-dict"
    example = _SUM

    def verify(self) -> None:
        self.require_types(self.values[:1], [BOOL], "the condition")


@torch.op("prim.Loop", PURE)
class Loop(LoopLike, RegionBranch):
    """A `for` and a `while` in one: it makes at most `most_trips` trips, and stops when the condition is false."""

    syntax = "$most_trips, $condition, init($inits) $body attr-dict : functional-type"
    example = _SUM
    terminator = LoopCondition
    most_trips: Operand
    condition: Operand
    inits: Operands
    outputs: Results
    body: Region

    def verify(self) -> None:
        self.require_types([self.most_trips, self.condition], [INT, BOOL], "the trip count and the condition")
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args[:1], [INT], "the body's first argument")

    def bounds(self) -> Sequence[Bounds]:
        return [Bounds(self.body.args[0], 0, self.most_trips, 1)]

    def trip_count(self, known: KnownValues) -> int | None:
        always_goes_on = known(self.condition) and known(self.body.yielded[0])
        return super().trip_count(known) if always_goes_on else None

    def carried(self) -> Sequence[Carried]:
        return list(map(Carried, self.inits, self.body.args[1:], self.results))

    def edges(self) -> list[Edge]:
        arguments, yielded = self.body.args[1:], self.body.yielded[1:]
        return [
            Edge(None, self.body, self.inits, arguments),
            Edge(None, None, self.inits, self.results),
            Edge(self.body, self.body, yielded, arguments),
            Edge(self.body, None, yielded, self.results),
        ]

    def semantics(self) -> Evaluator:
        def loop(most_trips: int, go_on: object, carried: Sequence[RuntimeValue], body: Body) -> object:
            trip = 0
            while go_on and trip < most_trips:
                go_on, *carried = body(trip, *carried)
                trip += 1
            return carried

        return loop


@torch.op("runtime.assert")
class RuntimeAssert(Op):
    """Stops the program with a message unless the condition holds."""

    syntax = "$condition, $message attr-dict"
    example = '%true = torch.constant.bool true\ntorch.runtime.assert %true, "this never fails"'
    condition: Operand
    message: Str

    def verify(self) -> None:
        self.require_types([self.condition], [BOOL], "the condition")

    def semantics(self) -> Evaluator:
        def check(condition: bool) -> None:
            if not condition:
                raise MLIRError(f"the assertion failed: {self.message}")

        return check


class Calculate(Op):
    """Its second region is for the compiler, which evaluates it to refine types. A run needs only the first."""

    traits = PURE
    outputs: Results
    body: Region
    calculation: Region

    def verify(self) -> None:
        self.require(len(self.body.blocks) == 1 and not self.body.args, "its body must be one plain block")
        self.require(len(self.body.yielded) == len(self.results), "its body must yield a value for each result")

    def semantics(self) -> Evaluator:
        return lambda body, calculation: body()


@torch.op("shape.calculate")
class ShapeCalculate(Calculate):
    """Gives what its first region yields. The second, which works out the shapes of that, is not run."""

    syntax = "$body shapes $calculation attr-dict : type($outputs)"
    example = _SHAPE


@torch.op("shape.calculate.yield")
class ShapeCalculateYield(Yielding):
    """Ends the first region of `torch.shape.calculate`, with its results."""

    example = _SHAPE


@torch.op("shape.calculate.yield.shapes")
class ShapeCalculateYieldShapes(Yielding):
    """Ends the second region of `torch.shape.calculate`, with a list of sizes for each result."""

    example = _SHAPE


@torch.op("dtype.calculate")
class DtypeCalculate(Calculate):
    """Gives what its first region yields. The second, which works out the dtypes of that, is not run."""

    syntax = "$body dtypes $calculation attr-dict : type($outputs)"
    example = _DTYPE


@torch.op("dtype.calculate.yield")
class DtypeCalculateYield(Yielding):
    """Ends the first region of `torch.dtype.calculate`, with its results."""

    example = _DTYPE


@torch.op("dtype.calculate.yield.dtypes")
class DtypeCalculateYieldDtypes(Yielding):
    """Ends the second region of `torch.dtype.calculate`, with the number of each result's dtype."""

    example = _DTYPE
