"""Branches, loops and calls."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from mlirlab.dialects.families.functions import Calling
from mlirlab.dialects.families.shapes import require_shape
from mlirlab.dialects.stablehlo.counting import counted_trips
from mlirlab.dialects.stablehlo.dialect import TYPES, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.regions import Return
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    AnyAttr,
    Array,
    Carried,
    Edge,
    Evaluator,
    Int32,
    KnownValues,
    LoopLike,
    Op,
    Operand,
    Operands,
    Region,
    RegionBranch,
    Regions,
    Results,
    Str,
    TensorType,
    Type,
    Value,
    i1,
    i32,
)
from mlirlab.ir.types import type_list, types_agree
from mlirlab.runtime.interfaces import ClaimsSizes
from mlirlab.runtime.values import ArrayBody
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer


class ControlFlow(ClaimsSizes):
    """An op whose regions work on whole tensors."""

    traits = PURE
    terminator: ClassVar[type[Op] | None] = Return
    outputs: Results

    def require_region(self, region: Region, inputs: Sequence[Type], outputs: Sequence[Type]) -> None:
        """A size may be static on one side and dynamic on the other."""
        self.require(region.blocks, "it needs a region to run")
        _require_agreement(self, region.args, inputs, "take")
        _require_agreement(region.entry.terminator, region.yielded, outputs, "return")

    def claims_sizes(self) -> bool:
        return not all(value.type.is_static for region in self.regions for value in region.yielded)


def _require_agreement(op: Op, values: Sequence[Value], types: Sequence[Type], verb: str) -> None:
    found = [value.type for value in values]
    if len(found) != len(types) or not all(map(types_agree, found, types)):
        raise op.error(f"expected the region to {verb} ({type_list(types)}), found ({type_list(found)})")


class Conditional(ControlFlow, RegionBranch):
    """Runs the one region that its operand chooses."""

    @abstractmethod
    def chosen(self, selector: Array) -> int:
        """The position of the region that runs."""

    def edges(self) -> list[Edge]:
        return self.alternative_edges()

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        selector = known(self.operands[0]) if edge.source is None else None
        return selector is None or edge.target is self.regions[self.chosen(selector)]

    def require_branches(self, selector: Type) -> None:
        self.require_types(self.operands, [TensorType((), selector)], "its operand")
        self.require(self.regions, "it needs at least one branch")
        for region in self.regions:
            self.require_region(region, [], [result.type for result in self.results])


@stablehlo.op("if")
class If(Conditional):
    """Runs the first region if the condition holds, and the second if not."""

    example = Return.example
    pred: Operand[TensorType]
    true_branch: Region
    false_branch: Region

    def verify(self) -> None:
        self.require_branches(i1)

    def chosen(self, selector: Array) -> int:
        return 0 if selector else 1

    def region_label(self, region: Region) -> str:
        return "then" if region is self.true_branch else "else"

    def semantics(self) -> Evaluator:
        return lambda pred, true_branch, false_branch: true_branch() if pred else false_branch()


@stablehlo.op("case")
class Case(Conditional):
    """Runs the region that an index names, or the last one if there is no such region."""

    example = with_samples("""
        %r = "stablehlo.case"(%c1) ({
          stablehlo.return %zero : tensor<f32>
        }, {
          stablehlo.return %one : tensor<f32>
        }) : (tensor<i32>) -> tensor<f32>
    """)
    index: Operand[TensorType]
    branches: Regions

    def verify(self) -> None:
        self.require_branches(i32)

    def chosen(self, selector: Array) -> int:
        return int(selector) if 0 <= selector < len(self.regions) else len(self.regions) - 1

    def region_label(self, region: Region) -> str:
        label = f"case {self.regions.index(region)}"
        return f"{label} or any other" if region is self.regions[-1] else label

    def semantics(self) -> Evaluator:
        return lambda index, branches: branches[self.chosen(index)]()


class TestedLoop(ControlFlow, RegionBranch, LoopLike):
    """A loop whose first region only says whether to go on."""

    inits: Operands
    cond: Region
    body: Region

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def carried(self) -> list[Carried]:
        return list(map(Carried, self.inits, self.body.args, self.results))

    def edges(self) -> list[Edge]:
        """The condition returns only its verdict: what it was given goes on to the body, or out."""
        return [
            Edge(None, self.cond, self.inits, self.cond.args),
            Edge(self.cond, self.body, self.cond.args, self.body.args),
            Edge(self.cond, None, self.cond.args, self.results),
            Edge(self.body, self.cond, self.body.yielded, self.cond.args),
        ]

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        goes_on = known(self.cond.yielded[0]) if edge.source is self.cond else None
        return goes_on is None or bool(goes_on) == (edge.target is self.body)

    def region_label(self, region: Region) -> str:
        return "condition" if region is self.cond else "body"

    def semantics(self) -> Evaluator:
        # The body may return a dynamic size where it takes a static one.
        pairs = zip(self.body.args, self.body.yielded)
        narrowed = {
            arg.index: arg.type for arg, value in pairs if arg.type != value.type and isinstance(arg.type, TensorType)
        }

        def loop(carried: Sequence[Array], cond: ArrayBody, body: ArrayBody) -> Sequence[Array]:
            while cond(*carried)[0]:
                carried = body(*carried)
                for position, type in narrowed.items():
                    require_shape(carried[position], type)
            return carried

        return loop


@stablehlo.op("while", MAY_FAIL)
class While(TestedLoop, CustomSyntax):
    """While the first region returns true, replaces the carried values by what the second returns."""

    example = with_samples("""
        %limit = stablehlo.constant dense<100.0> : tensor<f32>
        %power = stablehlo.while(%n = %one) : tensor<f32>
        cond {
          %small = stablehlo.compare LT, %n, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
          stablehlo.return %small : tensor<i1>
        } do {
          %doubled = stablehlo.add %n, %n : tensor<f32>
          stablehlo.return %doubled : tensor<f32>
        }
    """)

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        arguments, inits = parser.assignments()
        state.types = parser.types() if parser.accept(":") and inits else []
        parser.check_types(inits, state.types)
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())
        state.fields["inits"] = inits
        for keyword, name in (("cond", "cond"), ("do", "body")):
            own = [Value(type, name=argument.name) for argument, type in zip(arguments, state.types)]
            for value, argument in zip(own, arguments):
                value.written_at = argument.written_at
            parser.expect(keyword)
            state.fields[name] = parser.region(own)

    def print(self, printer: Printer) -> None:
        printer.write(printer.assignments(self.body.args, self.inits))
        printer.printed.update(zip(self.cond.args, map(printer.value, self.body.args)))  # one name serves both regions
        printer.words(f": {printer.types(self.inits)}" if self.inits else "")
        printer.words(f"attributes {printer.dictionary(self)}" if self.attributes else "")
        printer.newline()
        printer.write("cond")
        printer.region(self.cond)
        printer.words("do")
        printer.region(self.body)

    def verify(self) -> None:
        self.require_region(self.cond, self.infer(), [TensorType((), i1)])
        self.require_region(self.body, self.infer(), self.infer())

    def trip_count(self, known: KnownValues) -> int | None:
        goes_on = known(self.cond.yielded[0])
        if goes_on is not None and not goes_on:
            return 0
        return counted_trips(self.inits, self.cond, self.body, known)


@stablehlo.op("composite")
class Composite(Calling):
    """A named op that a backend may know. Its meaning is that of the function `decomposition`."""

    syntax = f"$composite_name $arguments {TYPES}"
    example = """
        func.func private @double(%x: tensor<f32>) -> tensor<f32> {
          %y = stablehlo.add %x, %x : tensor<f32>
          return %y : tensor<f32>
        }
        func.func @main() -> tensor<f32> {
          %one = stablehlo.constant dense<1.0> : tensor<f32>
          %two = stablehlo.composite "my.double" %one {decomposition = @double} : (tensor<f32>) -> tensor<f32>
          return %two : tensor<f32>
        }
    """
    ir_names = {"callee": "decomposition", "composite_name": "name"}
    composite_name: Str
    composite_attributes: AnyAttr | None = None
    version: Int32 = 0
