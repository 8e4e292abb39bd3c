"""Functions whose results may be tied to their arguments. A tie only lets the compiler reuse storage."""

from mlirlab.dialects.families.dims import UNTIED, Ties, parse_tied_type, require_ties, tied_type_text
from mlirlab.dialects.families.functions import Calling, FunctionDefinition
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.util.dialect import util
from mlirlab.ir import (
    DECLARATION,
    INITIALIZER,
    ISOLATED,
    MANY_BLOCKS,
    Function,
    FunctionType,
    Region,
    Type,
    TypeAttr,
    Value,
)
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable
from mlirlab.syntax.directives import Signature

_DOUBLE = """
    util.func private @double(%x: tensor<2xf32>) -> %x {
      %y = arith.addf %x, %x : tensor<2xf32>
      util.return %y : tensor<2xf32>
    }
    util.func public @main() -> tensor<2xf32> {
      %x = arith.constant dense<[1.0, 3.0]> : tensor<2xf32>
      %doubled = util.call @double(%x) : (tensor<2xf32>) -> %x
      util.return %doubled : tensor<2xf32>
    }
"""
INITIALIZED = """
    util.global private mutable @count : i32
    util.initializer {
      %seven = arith.constant 7 : i32
      util.global.store %seven, @count : i32
      util.return
    }
    util.func public @main() -> i32 {
      %count = util.global.load @count : i32
      util.return %count : i32
    }
"""


@util.op("return", spellings=["util.initializer.return"])
class Return(Yielding):
    """Ends a function or an initializer."""

    example = _DOUBLE


class TiedSignature(Signature):
    def parse_result(self, parser: Parser, state: OpState, arguments: list[Value]) -> Type:
        type, tie = parse_tied_type(parser, arguments)
        state.fields.setdefault("tied_operands", []).append(tie)
        return type

    def texts(self, printer: Printer, op: Function) -> tuple[list[str], list[str]]:
        types = op.function_type.inputs
        names = [printer.value(op.body.args[k]) if op.body.blocks else f"%arg{k}" for k in range(len(types))]
        ties = (op.tied_operands if isinstance(op, Func) else None) or [UNTIED] * len(op.function_type.results)
        results = [
            str(type) if tie == UNTIED else tied_type_text(type, names[tie], types[tie])
            for type, tie in zip(op.function_type.results, ties)
        ]
        return [f"{name}: {type}" for name, type in zip(names, types)], results


@util.op("func")
class Func(FunctionDefinition):
    """A named function. A result written as an argument's name may reuse that argument's storage."""

    syntax = (
        "Visibility($sym_visibility)"
        " $sym_name~TiedSignature($function_type, $arg_attrs, $res_attrs, $body, $tied_operands)"
    )
    example = _DOUBLE
    terminator = Return
    tied_operands: Ties | None = None

    def verify(self) -> None:
        super().verify()
        require_ties(self, self.tied_operands, len(self.function_type.inputs), len(self.function_type.results))


@util.op("call")
class Call(Calling):
    """Calls a function by name."""

    syntax = "$callee($arguments) attr-dict : TiedFunctionType($arguments, $tied_operands)"
    example = _DOUBLE
    tied_operands: Ties | None = None

    def verify(self) -> None:
        require_ties(self, self.tied_operands, len(self.arguments), len(self.results))


@util.op("initializer", DECLARATION | INITIALIZER | ISOLATED | MANY_BLOCKS)
class Initializer(CustomSyntax, Upgradable):
    """Runs before any function, to set globals."""

    example = INITIALIZED
    terminator = Return
    function_type: TypeAttr
    body: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.attributes.update(parser.dictionary() if parser.accept("attributes") else {})
        state.fields["body"] = parser.region()

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.fields["function_type"] = FunctionType((), ())

    def print(self, printer: Printer) -> None:
        extras = printer.dictionary(self, ["function_type"])
        printer.words(extras and f"attributes {extras}")
        printer.region(self.body)

    def verify(self) -> None:
        self.require(self.body.blocks and not self.body.args, "it needs a body that takes no arguments")
        require_yields(self.body, [])
