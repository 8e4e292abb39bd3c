"""Functions, calls and returns."""

from collections.abc import Sequence

from mlirlab.dialects.families.functions import Calling, FunctionDefinition
from mlirlab.dialects.families.libm import math_on_lanes
from mlirlab.dialects.families.lockstep import RunsInLockstep
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.func.dialect import func
from mlirlab.dialects.func.runner_utils import library_function
from mlirlab.ir import (
    PASSES_POISON,
    PURE,
    USES_RUN,
    Evaluator,
    Function,
    FunctionType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Symbol,
    Type,
)
from mlirlab.ir.symbols import lookup
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import ShortName


@func.op("return", spellings=["return"])
class Return(Yielding, ShortName):
    """Ends a function and gives its results."""

    example = """
        func.func @main() -> i32 {
          %answer = arith.constant 42 : i32
          return %answer : i32
        }
    """

    def printed_name(self) -> str:
        return "return" if isinstance(self.parent, Func) else self.name


@func.op("func", spellings=["func", "builtin.func"])
class Func(FunctionDefinition, Bufferizable):
    """A named function. One with no body is only declared."""

    terminator = Return
    example = Return.example


_SQUARE = """
    func.func private @square(%x: f32) -> f32 {
      %y = arith.mulf %x, %x : f32
      return %y : f32
    }
    func.func @main() -> f32 {
      %three = arith.constant 3.0 : f32
      CALL
      return %nine : f32
    }
"""


@func.op("call", spellings=["call"])
class Call(Calling, ShortName, Bufferizable, RunsInLockstep):
    """Calls a function by name. Those of mlir-runner's library, such as `@printMemrefF32`, need only be declared."""

    example = _SQUARE.replace("CALL", "%nine = func.call @square(%three) : (f32) -> f32")

    def printed_name(self) -> str:
        return "call" if isinstance(self.parent, Func) else self.name

    def lockstep_semantics(self) -> Evaluator | None:
        return math_on_lanes(self)

    def semantics(self) -> Evaluator:
        target = self.target
        provided = library_function(target.sym_name, target.function_type) if target.is_external else None
        if provided is None:
            return super().semantics()

        def call(run: Run, arguments: tuple[RuntimeValue, ...]) -> Sequence[RuntimeValue]:
            require_clean(arguments, "is printed", self)
            return provided(*arguments)

        return call


@func.op("call_indirect", USES_RUN | PASSES_POISON, spellings=["call_indirect"])
class CallIndirect(Op):
    """Calls a function that is given as a value."""

    syntax = "$callee($arguments) attr-dict : type($callee)"
    example = _SQUARE.replace(
        "CALL", "%f = func.constant @square : (f32) -> f32\n      %nine = func.call_indirect %f(%three) : (f32) -> f32"
    )
    callee: Operand[FunctionType]
    arguments: Operands
    outputs: Results

    def infer(self) -> Sequence[Type]:
        return self.callee.type.results

    def verify(self) -> None:
        self.require_types(self.arguments, self.callee.type.inputs, "the arguments")

    def semantics(self) -> Evaluator:
        return lambda run, function, arguments: run.call(function, arguments)


@func.op("constant", PURE)
class Constant(Op):
    """A function as a value."""

    syntax = "attr-dict $value : type($result)"
    example = CallIndirect.example
    value: Symbol
    result: Result[FunctionType]

    def verify_symbols(self) -> None:
        function = lookup(self, self.value)
        if not isinstance(function, Function):
            raise self.error(f"{self.value} is not a function")
        found = function.function_type
        self.require(found == self.result.type, f"{self.value} has the type {found}, not {self.result.type}")

    def semantics(self) -> Evaluator:
        function = lookup(self, self.value)
        return lambda: function
