"""Kernels and calls, a program's place in the grid, and printing and asserting."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.functions import Calling, FunctionDefinition
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.tt.dialect import tt
from mlirlab.dialects.tt.types import PointerType
from mlirlab.ir import (
    PURE,
    USES_RUN,
    Array,
    Bool,
    Enum,
    Evaluator,
    FloatType,
    Ints32,
    Op,
    Operand,
    Operands,
    Result,
    Str,
    Type,
    element_of,
    i1,
    i32,
)
from mlirlab.runtime.run import Run
from mlirlab.syntax import Directive, OpState, Parser

_CALL = """
    tt.func private @twice(%x: i32) -> i32 {
      %y = arith.addi %x, %x : i32
      tt.return %y : i32
    }
    tt.func public @main() {
      %id = tt.get_program_id x : i32
      %even = tt.call @twice(%id) : (i32) -> i32
      tt.return
    }
"""


@tt.op("return")
class Return(Yielding):
    """Ends a Triton function."""

    example = _CALL


@tt.op("func")
class Func(FunctionDefinition):
    """A Triton function. A public one is a kernel: it runs once for each point of the grid, as one *program*."""

    terminator = Return
    example = _CALL


@tt.op("call")
class Call(Calling):
    """Calls a Triton function, within the same program."""

    example = _CALL


class GridQuery(Op):
    traits = PURE | USES_RUN
    syntax = "$axis attr-dict : type($result)"
    other_syntax = ("attr-dict : type($result)",)
    axis: Annotated[str, Enum("x y z", i32)]
    result: Result

    @property
    def dim(self) -> int:
        return "xyz".index(self.axis)

    def infer(self) -> Type:
        return i32


@tt.op("get_program_id")
class GetProgramId(GridQuery):
    """This program's position along one axis of the grid."""

    example = "%id = tt.get_program_id x : i32"

    def semantics(self) -> Evaluator:
        dim = self.dim
        return lambda run: np.int32(run.program_id[dim])


@tt.op("get_num_programs")
class GetNumPrograms(GridQuery):
    """The size of the grid along one axis."""

    example = "%count = tt.get_num_programs x : i32"

    def semantics(self) -> Evaluator:
        dim = self.dim
        return lambda run: np.int32(run.grid[dim])


class Synchronization(Op):
    """Orders threads or kernels on a GPU. A program runs here as one thread, so there is nothing to wait for."""

    syntax = "attr-dict"

    def semantics(self) -> Evaluator:
        return lambda *operands: None


@tt.op("grid_dependency_wait")
class GridDependencyWait(Synchronization):
    """Waits for the previous kernel."""

    example = "tt.grid_dependency_wait"


@tt.op("grid_dependency_launch_dependents")
class GridDependencyLaunchDependents(Synchronization):
    """Lets the next kernel start."""

    example = "tt.grid_dependency_launch_dependents"


@tt.op("print", USES_RUN, spellings=["tt.printf"])
class Print(Op):
    """Prints a line for each element, with the program's id and the element's index."""

    syntax = "$prefix attr-dict {? : $values : type($values) ?}"
    other_syntax = ("$prefix attr-dict {? , $values : type($values) ?}",)
    example = """
        %id = tt.get_program_id x : i32
        tt.print " id: " {hex = false, isSigned = array<i32: 1>} : %id : i32
    """
    values: Operands
    prefix: Str
    hex: Bool | None = None
    isSigned: Ints32 | None = None

    def semantics(self) -> Evaluator:
        def show(run: Run, values: Sequence[Array]) -> None:
            program = f"pid ({', '.join(map(str, run.program_id))})"
            if not values:
                print(f"{program}{self.prefix}")
            for position, value in enumerate(map(np.asarray, values)):
                label = f"(operand {position}) " if len(values) > 1 else ""
                for index in np.ndindex(value.shape):
                    text = self._element_text(position, value[index])
                    print(f"{program} idx ({', '.join(map(str, index))}){self.prefix}{label}{text}")

        return show

    def _element_text(self, position: int, number: Array) -> str:
        element, bits = element_of(self.values[position].type), int(number.view(f"u{number.itemsize}"))
        if self.hex or isinstance(element, PointerType):
            return f"0x{bits:0{2 * number.itemsize}x}"
        if isinstance(element, FloatType):
            return f"{float(number):f}"
        signs = self.isSigned or ()
        is_unsigned = position < len(signs) and not signs[position]
        return str(bits if is_unsigned else int(number))


class PythonSource(Directive):
    """The file, function and line that `tt.assert` named until 2024. They are read and dropped."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept(","):
            for _ in range(2):
                parser.string()
                parser.expect(",")
            parser.integer()


@tt.op("assert")
class Assert(Op):
    """Stops the kernel with a message unless the condition holds in every lane."""

    syntax = "$condition, $message~PythonSource() attr-dict : type($condition)"
    example = """
        %true = arith.constant dense<true> : tensor<4xi1>
        tt.assert %true, "this never fails" : tensor<4xi1>
    """
    condition: Operand
    message: Str

    def verify(self) -> None:
        self.require(element_of(self.condition.type) == i1, f"the condition must be i1, found {self.condition.type}")

    def semantics(self) -> Evaluator:
        def check(condition: Array) -> None:
            if not condition.all():
                lane = f" in lane {np.argwhere(~condition)[0].tolist()}" if condition.ndim else ""
                raise MLIRError(f"the assertion failed{lane}: {self.message}")

        return check
