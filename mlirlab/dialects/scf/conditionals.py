"""Ops that run one of their regions once."""

from collections.abc import Sequence

from mlirlab.dialects.families.conditionals import BRANCHES, Conditional, choose
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.scf.dialect import CONTROL, Yield, scf
from mlirlab.ir import (
    MANY_BLOCKS,
    Array,
    Edge,
    Evaluator,
    Flag,
    IndexType,
    IntegerType,
    Ints,
    KnownValues,
    Operand,
    Region,
    RegionBranch,
    Regions,
    Results,
    i1,
)
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.values import Body, RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer


@scf.op("if")
class If(Conditional):
    """Runs one of two regions. Its results are what that region yields."""

    syntax = f"$condition {BRANCHES}"
    example = """
        %x = arith.constant -3.0 : f32
        %zero = arith.constant 0.0 : f32
        %positive = arith.cmpf ogt, %x, %zero : f32
        %relu = scf.if %positive -> (f32) {
          scf.yield %x : f32
        } else {
          scf.yield %zero : f32
        }
    """
    terminator = Yield
    condition: Operand[IntegerType]

    def verify(self) -> None:
        self.require_types([self.condition], [i1], "the condition")
        super().verify()

    def known_condition(self, known: KnownValues) -> bool | None:
        holds = known(self.condition)
        return None if holds is None else bool(holds)

    def semantics(self) -> Evaluator:
        return choose


class Cases(Directive["IndexSwitch"]):
    """`case 1 { ... } case 2 { ... } default { ... }`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        cases, regions = [], []
        while parser.accept("case"):
            cases.append(parser.integer())
            regions.append(parser.region())
        parser.expect("default")
        state.fields.update(zip(self.names, (cases, regions, parser.region())))

    def print(self, printer: Printer, op: "IndexSwitch") -> None:
        labels = [*(f"case {case}" for case in op.cases), "default"]
        for label, region in zip(labels, [*op.case_regions, op.default_region]):
            printer.newline()
            printer.write(label)
            printer.region(region)


@scf.op("index_switch", CONTROL)
class IndexSwitch(RegionBranch, Bufferizable):
    """Runs the region whose case equals the index, or else the default."""

    syntax = "$selector attr-dict {? -> type($outputs) ?} Cases($cases, $case_regions, $default_region)"
    example = """
        %c2 = arith.constant 2 : index
        %r = scf.index_switch %c2 -> i32
        case 2 {
          %ten = arith.constant 10 : i32
          scf.yield %ten : i32
        }
        default {
          %zero = arith.constant 0 : i32
          scf.yield %zero : i32
        }
    """
    terminator, implicit_terminator = Yield, True
    selector: Operand[IndexType]
    outputs: Results
    cases: Ints
    default_region: Region
    case_regions: Regions

    def verify(self) -> None:
        self.require(
            len(set(self.cases)) == len(self.cases) == len(self.case_regions),
            "each case must stand once, with a region",
        )
        for region in self.regions:
            self.require(region.blocks and not region.args, "each region must be a block with no arguments")
            require_yields(region, (result.type for result in self.results))

    def edges(self) -> list[Edge]:
        return self.alternative_edges()

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        selector = known(self.selector) if edge.source is None else None
        by_case = dict(zip(self.cases, self.case_regions))
        return selector is None or edge.target is by_case.get(int(selector), self.default_region)

    def region_label(self, region: Region) -> str:
        return "default" if region is self.default_region else f"case {self.cases[self.case_regions.index(region)]}"

    def semantics(self) -> Evaluator:
        def switch(selector: Array, default: Body, regions: tuple[Body, ...]) -> Sequence[RuntimeValue]:
            case = int(selector)
            chosen = regions[self.cases.index(case)] if case in self.cases else default
            return chosen()

        return switch


@scf.op("execute_region", CONTROL | MANY_BLOCKS)
class ExecuteRegion(RegionBranch, Bufferizable):
    """Runs its region once. The region may branch, even inside an op that allows only one block."""

    syntax = "Arrow($results) {? no_inline$no_inline ?} $body attr-dict"
    example = Yield.example
    terminator = Yield
    outputs: Results
    no_inline: Flag = False
    body: Region

    def verify(self) -> None:
        self.require(self.body.blocks and not self.body.args, "it needs a body with no arguments")
        require_yields(self.body, (result.type for result in self.results))

    def edges(self) -> list[Edge]:
        return self.alternative_edges()

    def semantics(self) -> Evaluator:
        return lambda body: body()
