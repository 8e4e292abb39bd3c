"""Ops that say when and where work is done, and compute nothing: barriers, tokens and process ids."""

import numpy as np

from mlirlab.dialects.stablehlo.dialect import TYPES, mhlo, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    NEVER_FOLDED,
    PURE,
    Evaluator,
    Op,
    OpaqueType,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    Type,
)
from mlirlab.runtime.arguments import to_python, to_runtime
from mlirlab.runtime.numerics import same
from mlirlab.syntax import Directive, OpState, Parser, Printer


@stablehlo.op("optimization_barrier", PURE | NEVER_FOLDED)
class OptimizationBarrier(Op):
    """Returns its operands. A compiler may not move computation across it."""

    syntax = "attr-dict Typed($inputs)"
    other_syntax = ("attr-dict ()",)
    example = with_samples("%r = stablehlo.optimization_barrier %signed : tensor<4xf32>")
    inputs: Operands
    outputs: Results

    def infer(self) -> list[Type]:
        return [value.type for value in self.inputs]

    def semantics(self) -> Evaluator:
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

    def semantics(self) -> Evaluator:
        return same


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

    def print(self, printer: Printer, op: Op) -> None:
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

    def semantics(self) -> Evaluator:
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

    def semantics(self) -> Evaluator:
        return lambda operand, token: operand


class ProcessId(Op):
    traits = PURE
    syntax = "attr-dict : type($result)"
    example = "%id = $OP : tensor<ui32>"
    result: Result[TensorType]

    def semantics(self) -> Evaluator:
        zero = np.zeros((), self.result.type.dtype)
        return lambda: zero


@stablehlo.op("replica_id")
class ReplicaId(ProcessId):
    """The number of this replica. There is only one, so it is 0."""


@stablehlo.op("partition_id")
class PartitionId(ProcessId):
    """The number of this partition. There is only one, so it is 0."""
