"""Tuples, which bundle values."""

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.dialect import TYPES, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import PURE, STAYS_ON_HOST, Evaluator, Int32, Op, Operand, Operands, Result, TupleType, Type
from mlirlab.runtime.numerics import same
from mlirlab.syntax import Directive, OpState, Parser, Printer


class TupleOf(Directive):
    """The type of the result, which also gives those of the operands."""

    def parse(self, parser: Parser, state: OpState) -> None:
        type = parser.type()
        state.types = [type]
        if not isinstance(type, TupleType):
            raise MLIRError(f"expected a tuple type, found {type}")
        parser.check_types(state.fields.get(self.names[0], ()), type.members)

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(str(op.result.type))


@stablehlo.op("tuple", PURE)
class Tuple(Op):
    """Bundles values."""

    syntax = "$members attr-dict : TupleOf($members)"
    example = with_samples("""
        %pair = stablehlo.tuple %x, %c1 : tuple<tensor<3xf32>, tensor<i32>>
        %first = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<3xf32>, tensor<i32>>) -> tensor<3xf32>
    """)
    members: Operands
    result: Result[TupleType]

    def infer(self) -> Type:
        return TupleType(tuple(value.type for value in self.members))

    def semantics(self) -> Evaluator:
        return same


@stablehlo.op("get_tuple_element", PURE | STAYS_ON_HOST)
class GetTupleElement(Op):
    """One member of a tuple."""

    syntax = f"$operand[$index] {TYPES}"
    example = Tuple.example
    operand: Operand[TupleType]
    index: Int32
    result: Result

    def infer(self) -> Type:
        members = self.operand.type.members
        self.require(0 <= self.index < len(members), f"{self.operand.type} has no member {self.index}")
        return members[self.index]

    def semantics(self) -> Evaluator:
        return lambda members: members[self.index]
