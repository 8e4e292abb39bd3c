"""Branches and loops."""

from collections.abc import Sequence

from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.stablehlo.control import Conditional, ControlFlow, TestedLoop
from mlirlab.dialects.tosa.dialect import tosa
from mlirlab.dialects.tosa.examples import sample
from mlirlab.dialects.tosa.tensor_ops import Tensor
from mlirlab.ir import (
    DYNAMIC,
    MAY_FAIL,
    Array,
    Edge,
    Evaluator,
    Operands,
    Region,
    TensorType,
    Value,
    i1,
)
from mlirlab.ir.types import FunctionType, result_list
from mlirlab.runtime.values import ArrayBody
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer

_BRANCHES = f"""
{sample("x")[0]}
%yes = "tosa.const"() <{{values = dense<true> : tensor<i1>}}> : () -> tensor<i1>
%r = tosa.cond_if %yes : tensor<i1> -> tensor<4xf32> {{
  %size = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  tosa.yield %size : tensor<4xf32>
}} else {{
  tosa.yield %x : tensor<4xf32>
}}"""


@tosa.op("yield")
class Yield(Yielding, CustomSyntax):
    """Hands values back to the conditional or the loop around it."""

    example = _BRANCHES

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        if not parser.accept(":"):  # which MLIR prints even after no values
            super().parse(parser, state)


class TosaControlFlow(ControlFlow, CustomSyntax):
    terminator = Yield
    implicit_terminator = True

    def require_condition(self, condition: Value) -> None:
        type = condition.type
        is_one_flag = isinstance(type, TensorType) and type.element == i1 and set(type.shape) <= {1, DYNAMIC}
        self.require(is_one_flag, f"expected the condition to be a tensor of one i1, but {condition} is {type}")

    @staticmethod
    def parse_signature(parser: Parser, state: OpState, inputs: Sequence[Value]) -> FunctionType:
        signature = parser.function_type()
        parser.check_types(inputs, signature.inputs)
        state.types = list(signature.results)
        return signature

    def signature_text(self, inputs: Sequence[Value]) -> str:
        return str(FunctionType(*(tuple(value.type for value in values) for values in (inputs, self.results))))


@tosa.op("cond_if")
class If(TosaControlFlow, Conditional):
    """Runs the first region if the condition holds, and the second if not. Both are given the other operands."""

    example = _BRANCHES
    condition: Tensor
    inputs: Operands[TensorType]
    then_graph: Region
    else_graph: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        condition = parser.operand()
        _, inputs = parser.assignments() if parser.token == "(" else ([], [])
        if parser.accept(":"):  # left out until 2025
            parser.check_type(condition, parser.type())
        if parser.token == "(":
            cls.parse_signature(parser, state, inputs)
        else:
            state.types = parser.result_types() if parser.accept("->") else []
        state.fields.update(condition=condition, inputs=inputs, then_graph=parser.region())
        parser.expect("else")
        state.fields["else_graph"] = parser.region()
        state.attributes.update(parser.dictionary())

    def print(self, printer: Printer) -> None:
        printer.words(printer.value(self.condition))
        if self.inputs:
            assignments = printer.assignments(self.then_graph.args, self.inputs)
            printer.words(assignments, f": {self.condition.type}", self.signature_text(self.inputs))
        else:
            printer.words(f": {self.condition.type} -> {result_list([result.type for result in self.results])}")
        printer.region(self.then_graph, label=True)
        printer.words("else")
        printer.region(self.else_graph, label=True)
        printer.words(printer.dictionary(self))

    def verify(self) -> None:
        self.require_condition(self.condition)
        for region in self.regions:
            self.require_region(region, [value.type for value in self.inputs], [value.type for value in self.results])

    def edges(self) -> list[Edge]:
        entries = [Edge(None, region, self.inputs, region.args) for region in self.regions]
        return entries + [Edge(region, None, region.yielded, self.results) for region in self.regions]

    def chosen(self, selector: Array) -> int:
        self.require(selector.size == 1, f"its condition has {selector.size} elements, not one")
        return 0 if selector else 1

    def region_label(self, region: Region) -> str:
        return "then" if region is self.then_graph else "else"

    def semantics(self) -> Evaluator:
        def branch(condition: Array, inputs: Sequence[Array], *regions: ArrayBody) -> Sequence[Array]:
            return regions[self.chosen(condition)](*inputs)

        return branch


@tosa.op("while_loop", MAY_FAIL)
class While(TosaControlFlow, TestedLoop):
    """While the first region yields true, replaces the carried values by what the second yields."""

    example = """
        %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
        %limit = "tosa.const"() <{values = dense<100> : tensor<i32>}> : () -> tensor<i32>
        %power = tosa.while_loop (%n = %one) : (tensor<i32>) -> tensor<i32> {
          %small = tosa.greater %limit, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
          tosa.yield %small : tensor<i1>
        } do {
        ^bb0(%n: tensor<i32>):
          %doubled = tosa.add %n, %n : (tensor<i32>, tensor<i32>) -> tensor<i32>
          tosa.yield %doubled : tensor<i32>
        }
    """

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        arguments, inits = parser.assignments() if parser.token == "(" else ([], [])
        parser.expect(":")
        for argument, type in zip(arguments, cls.parse_signature(parser, state, inits).inputs):
            argument.type = type
        state.fields.update(inits=inits, cond=parser.region(arguments))
        parser.expect("do")
        state.fields["body"] = parser.region()
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())

    def print(self, printer: Printer) -> None:
        printer.words(printer.assignments(self.cond.args, self.inits), f": {self.signature_text(self.inits)}")
        printer.region(self.cond)
        printer.words("do")
        printer.region(self.body, label=True)
        printer.words(f"attributes {printer.dictionary(self)}" if self.attributes else "")

    def verify(self) -> None:
        self.require(self.cond.blocks and len(self.cond.yielded) == 1, "its first region must yield one condition")
        self.require_condition(self.cond.yielded[0])
        self.require_region(self.cond, self.infer(), [self.cond.yielded[0].type])
        self.require_region(self.body, self.infer(), self.infer())
