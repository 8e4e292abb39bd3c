"""Control flow, tuples and tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.functions import Calling
from mlirlab.dialects.stablehlo.dialect import TYPES, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.regions import Return
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    AnyAttr,
    Dialect,
    Int32,
    Kernel,
    Op,
    OpaqueType,
    Operand,
    Operands,
    Region,
    Regions,
    Result,
    Results,
    Str,
    TensorType,
    TupleType,
    Type,
    Value,
    i1,
    i32,
)
from mlirlab.ir.types import type_list, types_agree
from mlirlab.runtime.arguments import to_python, to_runtime
from mlirlab.runtime.numerics import same
from mlirlab.syntax import Directive, OpState, Parser, Printer

mhlo = Dialect("mhlo")


class ControlFlow(Op):
    traits = PURE
    terminator = Return
    outputs: Results

    def require_region(self, region: Region, inputs: Sequence[Type], outputs: Sequence[Type]) -> None:
        """A size may be static on one side and dynamic on the other."""
        self.require(region.blocks, "it needs a region to run")
        ends = region.entry.last
        for op, values, types, what in ((self, region.args, inputs, "take"), (ends, region.yielded, outputs, "return")):
            found = [value.type for value in values]
            if len(found) != len(types) or not all(map(types_agree, found, types)):
                raise op.error(f"expected the region to {what} ({type_list(types)}), found ({type_list(found)})")

    def require_branches(self, selector: Type) -> None:
        self.require_types(self.operands, [TensorType((), selector)], "its operand")
        self.require(self.regions, "it needs at least one branch")
        for region in self.regions:
            self.require_region(region, [], [result.type for result in self.results])


@stablehlo.op("if")
class If(ControlFlow):
    """Runs the first region if the condition holds, and the second if not."""

    example = Return.example
    pred: Operand[TensorType]
    true_branch: Region
    false_branch: Region

    def verify(self) -> None:
        self.require_branches(i1)

    def semantics(self) -> Kernel:
        return lambda pred, true_branch, false_branch: true_branch() if pred else false_branch()


@stablehlo.op("case")
class Case(ControlFlow):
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

    def semantics(self) -> Kernel:
        return lambda index, branches: branches[int(index) if 0 <= index < len(branches) else -1]()


@stablehlo.op("while", MAY_FAIL)
class While(ControlFlow):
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
    inits: Operands
    cond: Region
    body: Region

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

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def verify(self) -> None:
        self.require_region(self.cond, self.infer(), [TensorType((), i1)])
        self.require_region(self.body, self.infer(), self.infer())

    def semantics(self) -> Kernel:
        def loop(carried: Sequence[Any], cond: Kernel, body: Kernel) -> Sequence[Any]:
            while cond(*carried)[0]:
                carried = body(*carried)
            return carried

        return loop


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
    composite_attributes: AnyAttr = None
    version: Int32 = 0


@stablehlo.op("optimization_barrier", PURE)
class OptimizationBarrier(Op):
    """Returns its operands. A compiler may not move computation across it."""

    syntax = "attr-dict Typed($inputs)"
    other_syntax = ("attr-dict ()",)
    example = with_samples("%r = stablehlo.optimization_barrier %x : tensor<3xf32>")
    inputs: Operands
    outputs: Results

    def infer(self) -> list[Type]:
        return [value.type for value in self.inputs]

    def semantics(self) -> Kernel:
        return same


@mhlo.op("copy", PURE)
class Copy(Op):
    """Returns its operand."""

    syntax = "$operand attr-dict : SameType($operand)"
    example = with_samples("%r = mhlo.copy %x : tensor<3xf32>")
    operand: Operand
    result: Result

    def infer(self) -> Type:
        return self.operand.type

    def semantics(self) -> Kernel:
        return same


class TupleOf(Directive):
    """The type of the result, which also gives those of the operands."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.types = [type := parser.type()]
        if not isinstance(type, TupleType):
            raise MLIRError(f"expected a tuple type, found {type}")
        parser.check_types(state.fields.get(self.names[0], ()), type.members)

    def print(self, printer: Printer, op: Any) -> None:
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

    def semantics(self) -> Kernel:
        return same


@stablehlo.op("get_tuple_element", PURE)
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

    def semantics(self) -> Kernel:
        return lambda members: members[self.index]


class TokenType(OpaqueType):
    """Orders side effects, and holds nothing."""

    noun = "a token"


TOKEN = TokenType("!stablehlo.token")
_NOTHING = np.zeros(0, bool)  # as JAX passes a token
stablehlo.type("token", spellings=["mhlo.token"])(lambda body, attributes: TOKEN)
to_runtime.register(TokenType, lambda type, value, run: _NOTHING)
to_python.register(TokenType, lambda type, value: _NOTHING)


class TokenTypes(Directive):
    """The token type, once for all, or else a function type."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.types = list(parser.function_type().results) if parser.token == "(" else [parser.type()]

    def print(self, printer: Printer, op: Any) -> None:
        printer.write(str(TOKEN))


@stablehlo.op("after_all", PURE, spellings=["stablehlo.create_token", "mhlo.create_token"])
class AfterAll(Op):
    """A token that is ready when all these are. With no operand it is a new token."""

    syntax = "$inputs attr-dict : TokenTypes()"
    example = """
        %first = stablehlo.create_token : !stablehlo.token
        %second = stablehlo.after_all %first : !stablehlo.token
    """
    inputs: Operands[TokenType]
    result: Result[TokenType]

    def infer(self) -> Type:
        return TOKEN

    def semantics(self) -> Kernel:
        return lambda tokens: _NOTHING


@mhlo.op("add_dependency", PURE)
class AddDependency(Copy):
    """Returns its operand, once a token is ready."""

    syntax = f"$operand, $token {TYPES}"
    example = with_samples("""
        %token = mhlo.create_token : !mhlo.token
        %r = mhlo.add_dependency %x, %token : (tensor<3xf32>, !mhlo.token) -> tensor<3xf32>
    """)
    token: Operand[TokenType]

    def semantics(self) -> Kernel:
        return lambda operand, token: operand


class ProcessId(Op):
    traits = PURE
    syntax = "attr-dict : type($result)"
    result: Result[TensorType]

    def semantics(self) -> Kernel:
        zero = np.zeros((), self.result.type.dtype)
        return lambda: zero


ReplicaId, PartitionId = (
    stablehlo.member(
        ProcessId,
        f"{unit}_id",
        f"The number of this {unit}. There is only one, so it is 0.",
        example=f"%id = stablehlo.{unit}_id : tensor<ui32>",
    )
    for unit in ("replica", "partition")
)
