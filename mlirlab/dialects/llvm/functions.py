"""Functions, calls and returns."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Annotated

from mlirlab.diagnostics import Note
from mlirlab.dialects.families.functions import FunctionDefinition, call_linked
from mlirlab.dialects.families.libm import math_on_lanes
from mlirlab.dialects.families.lockstep import RunsInLockstep
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.llvm.calling import SIGNATURE, Lowered
from mlirlab.dialects.llvm.dialect import FLAGS, FastMath, llvm
from mlirlab.dialects.llvm.library import library_function
from mlirlab.dialects.llvm.memory import Stack, Symbols
from mlirlab.dialects.llvm.types import LLVMFunctionType, PointerType, void
from mlirlab.ir import (
    ENDS_ANY_FUNCTION,
    PASSES_POISON,
    USES_RUN,
    Attribute,
    CallLike,
    Enum,
    Evaluator,
    Function,
    FunctionType,
    Ints32,
    Op,
    Operands,
    Results,
    Symbol,
    SymbolRef,
    Type,
    TypeAttr,
    Value,
)
from mlirlab.ir.kinds import InstanceKind
from mlirlab.ir.symbols import lookup
from mlirlab.runtime.launch import MayBeAdapted
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer, Upgradable
from mlirlab.syntax.directives import Parameter, Signature, parse_parameter

_LINKAGES = (
    "external available_externally linkonce linkonce_odr weak weak_odr appending internal private extern_weak common"
)
_CONVENTIONS = """
    ccc fastcc coldcc tailcc preserve_mostcc preserve_allcc swiftcc
    ptx_kernelcc ptx_devicecc spir_funccc spir_kernelcc amdgpu_kernelcc
"""
Linkage = Annotated[str, Enum(_LINKAGES, "#llvm.linkage<{}>")]
SymbolVisibility = Annotated[str, Enum("default hidden protected")]
UnnamedAddress = Annotated[str, Enum("none local_unnamed_addr unnamed_addr")]
Convention = Annotated[str, Enum(_CONVENTIONS, "#llvm.cconv<{}>")]
TailCall = Annotated[str, Enum("none tail musttail notail", "#llvm.tailcallkind<{}>")]

_SQUARE = """
    llvm.func @square(%x: f32) -> f32 {
      %y = llvm.fmul %x, %x : f32
      llvm.return %y : f32
    }
    func.func @main() -> f32 {
      %three = llvm.mlir.constant(3.0 : f32) : f32
      %nine = llvm.call @square(%three) : (f32) -> f32
      return %nine : f32
    }
"""


class _SignatureKind(InstanceKind[FunctionType]):
    """Passes may give a function a builtin function type, which is written as LLVM's."""

    def write(self, value: FunctionType) -> Attribute:
        return value if isinstance(value, LLVMFunctionType) else LLVMFunctionType(value.inputs, value.results)


class VariadicSignature(Signature):
    """Its last parameter may be `...`."""

    shown_before = ("sym_name", "linkage", "visibility_", "unnamed_addr", "CConv")

    def parse_parameters(self, parser: Parser, state: OpState) -> list[Parameter]:
        def parameter() -> Parameter | None:
            if parser.token != ".":
                return parse_parameter(parser)
            parser.expect(".", ".", ".")
            return None

        parameters = parser.bracketed("(", parameter, ")")
        state.fields["is_variadic"] = None in parameters
        return [parameter for parameter in parameters if parameter]

    def parse(self, parser: Parser, state: OpState) -> None:
        super().parse(parser, state)
        written = state.fields["function_type"]
        results = tuple(type for type in written.results if type != void)
        state.fields["function_type"] = LLVMFunctionType(written.inputs, results, state.fields["is_variadic"])

    def texts(self, printer: Printer, op: Function) -> tuple[list[str], list[str]]:
        inputs, results = super().texts(printer, op)
        return [*inputs, "..."] if is_variadic(op) else inputs, results


def is_variadic(function: Function) -> bool:
    return isinstance(function.function_type, LLVMFunctionType) and function.function_type.is_variadic


@llvm.op("return", USES_RUN | ENDS_ANY_FUNCTION)
class Return(Yielding):
    """Ends a function and gives its result, if it has one. The function's stack slots die."""

    example = _SQUARE

    def semantics(self) -> Evaluator:
        def leave(run: Run, values: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
            run.state(Stack).pop_frame(run, self)
            return values

        return leave


@llvm.op("func")
class Func(FunctionDefinition, MayBeAdapted):
    """A named function, with at most one result. One with no body is only declared."""

    syntax = (
        "{? $linkage ?} {? $visibility_ ?} {? $unnamed_addr ?} {? $CConv ?}"
        " $sym_name~VariadicSignature($function_type, $arg_attrs, $res_attrs, $body)"
    )
    example = _SQUARE
    terminator = Return
    function_type: Annotated[FunctionType, _SignatureKind(FunctionType, "a function type")]
    linkage: Linkage = "external"
    visibility_: SymbolVisibility = "default"
    unnamed_addr: UnnamedAddress = "none"
    CConv: Convention = "ccc"

    def verify(self) -> None:
        self.require(len(self.function_type.results) <= 1, "it can have only one result", hint="return a struct")
        super().verify()

    def adapter(self) -> Lowered | None:
        return Lowered(self) if SIGNATURE in self.attributes else None


class CallTypes(Directive["AnyCall"]):
    """`(f32) -> f32`, after the type of the pointer if the call is through one."""

    def parse(self, parser: Parser, state: OpState) -> None:
        pointer = state.fields.pop("pointer", None)
        if pointer and parser.token != "(":
            parser.check_type(pointer, parser.type())
            parser.expect(",")

        def decorated_type() -> Type:
            type = parser.type()
            parser.dictionary()  # such as {llvm.noundef}, a promise that changes no result
            return type

        parser.check_types(state.fields["arguments"], parser.bracketed("(", decorated_type, ")"))
        parser.expect("->")
        state.types = parser.bracketed("(", decorated_type, ")") if parser.token == "(" else [parser.type()]
        if pointer:
            state.fields["arguments"] = [pointer, *state.fields["arguments"]]

    def print(self, printer: Printer, op: "AnyCall") -> None:
        pointer = f"{op.arguments[0].type}, " if isinstance(op, IndirectCall) else ""
        signature = FunctionType(tuple(value.type for value in op.passed), tuple(value.type for value in op.results))
        printer.write(f"{pointer}{signature}")


class Callee(Directive["AnyCall"]):
    """`@f(%x)` or `%pointer(%x)`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token[:1] == "%":
            state.fields["pointer"] = parser.operand()
        else:
            state.fields["callee"] = SymbolRef.to(parser.symbol_name())
        state.fields["arguments"] = parser.bracketed("(", parser.operand, ")")

    def print(self, printer: Printer, op: "AnyCall") -> None:
        callee = printer.value(op.arguments[0]) if isinstance(op, IndirectCall) else op.callee
        printer.write(f"{callee}({printer.values(op.passed)})")


_NO_CALLEE = SymbolRef(())


class AnyCall(Op):
    traits = USES_RUN | PASSES_POISON
    syntax = (
        "{? $CConv ?} {? $TailCallKind ?} Callee($callee, $arguments, $bundles, $op_bundle_sizes)"
        f" {{? vararg($var_callee_type) ?}} {FLAGS} : CallTypes()"
    )
    callee: Symbol = _NO_CALLEE
    arguments: Operands
    bundles: Operands
    outputs: Results
    var_callee_type: TypeAttr | None = None
    op_bundle_sizes: Ints32 | None = None
    CConv: Convention = "ccc"
    TailCallKind: TailCall = "none"
    fastmathFlags: FastMath = "none"

    @property
    def passed(self) -> Sequence[Value]:
        return self.arguments

    def complete(self) -> None:
        self.op_bundle_sizes = self.op_bundle_sizes or ()  # the generic form must have them

    def require_fitting(self, function: Function) -> None:
        signature, definition = function.function_type, Note("the function is defined here", function.location)
        passed = self.passed[: len(signature.inputs)] if is_variadic(function) else self.passed
        self.require_types(passed, signature.inputs, "the arguments", definition)
        self.require_types(self.results, signature.results, "the results", definition)

    def caller(self, function: Function) -> Callable[[Run, Sequence[RuntimeValue]], Sequence[RuntimeValue]]:
        if not function.is_external:
            count = len(function.function_type.inputs)
            return lambda run, arguments: run.call(function, arguments[:count])
        provided = library_function(function, self)
        if provided is None:
            return partial(call_linked, function)

        def call_library(run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
            require_clean(arguments, "is used", self)
            return provided(run, *arguments)

        return call_library


class IndirectCall(AnyCall):
    """What `llvm.call` is read as when its first operand points at the function."""

    name, dialect = "llvm.call", llvm

    @property
    def passed(self) -> Sequence[Value]:
        return self.arguments[1:]

    def verify(self) -> None:
        is_pointer = self.arguments and isinstance(self.arguments[0].type, PointerType)
        self.require(is_pointer, "it needs the name of a function, or a pointer to one")

    def semantics(self) -> Evaluator:
        @cache
        def checked_caller(function: Function) -> Callable[[Run, Sequence[RuntimeValue]], Sequence[RuntimeValue]]:
            self.require_fitting(function)
            return self.caller(function)

        def call(run: Run, arguments: tuple[int, ...], bundles: tuple[()]) -> Sequence[RuntimeValue]:
            return checked_caller(run.state(Symbols).function_at(arguments[0]))(run, arguments[1:])

        return call


@llvm.op("call")
class Call(AnyCall, CallLike, Upgradable, RunsInLockstep):
    """Calls a function, by name or through a pointer. Those of libc and of mlir-runner need only be declared."""

    example = _SQUARE

    def superseded(self) -> Op:
        if self.callee != _NO_CALLEE:
            return self
        types = [result.type for result in self.results]
        indirect = IndirectCall(self.schema.contents(self), types, self.attributes, self.location)
        self.parent_block.insert(indirect)
        self.erase()
        return indirect

    def verify_symbols(self) -> None:
        if isinstance(found := lookup(self, self.callee), Function):
            self.require_fitting(found)

    def lockstep_semantics(self) -> Evaluator | None:
        return math_on_lanes(self)

    def semantics(self) -> Evaluator:
        call = self.caller(self.target)
        return lambda run, arguments, bundles: call(run, arguments)
