"""Outlined dispatches: each kernel is a function in an executable of its own, and `flow.dispatch` calls it."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from mlirlab.dialects.families.functions import reachable_ops
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.flow.dialect import flow
from mlirlab.dialects.flow.dispatches import Launching, Return, verify_count
from mlirlab.ir import (
    DECLARATION,
    ISOLATED,
    PURE,
    SYMBOL_TABLE,
    TERMINATOR,
    Evaluator,
    Function,
    Op,
    OpaqueOp,
    Region,
    Str,
    Symbol,
    SymbolName,
    SymbolRef,
    index,
)
from mlirlab.ir.attributes import quote
from mlirlab.ir.kinds import InstanceKind, KindParser, KindPrinter, ListKind
from mlirlab.ir.symbols import lookup, symbol_in
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive

_OUTLINED = """
    flow.executable private @ones {
      flow.executable.export public @fill
      builtin.module {
        func.func @fill(%out: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3xf32>>) {
          %ones = arith.constant dense<1.0> : tensor<3xf32>
          iree_tensor_ext.dispatch.tensor.store %ones, %out, offsets = [0], sizes = [3], strides = [1]
              : tensor<3xf32> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3xf32>>
          return
        }
      }
    }
    func.func @main() -> tensor<3xf32> {
      %ones = flow.dispatch @ones::@fill() : () -> tensor<3xf32>
      return %ones : tensor<3xf32>
    }
"""


@flow.op("executable_end", PURE | TERMINATOR)
class ExecutableEnd(Op):
    """Ends an executable. Only the generic form shows it."""

    syntax = "attr-dict"
    example = _OUTLINED


@flow.op("executable", DECLARATION | ISOLATED | SYMBOL_TABLE)
class Executable(Op):
    """Code for a device: a module of kernels, and the exports that name them."""

    syntax = "Visibility($sym_visibility) $sym_name attr-dict-with-keyword $body"
    example = _OUTLINED
    terminator = ExecutableEnd
    implicit_terminator = True
    sym_name: SymbolName
    sym_visibility: Str | None = None
    body: Region


class Alias(Directive["ExecutableExport"]):
    """`Alias($function_ref, $sym_name)`: `@function`, or `@function as("name")`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        name = parser.symbol_name()
        state.fields["function_ref"] = SymbolRef.to(name)
        if parser.accept("as"):
            parser.expect("(")
            name = parser.string()
            parser.expect(")")
        state.fields["sym_name"] = name

    def print(self, printer: Printer, op: "ExecutableExport") -> None:
        printer.write(str(op.function_ref))
        printer.words("" if op.function_ref.path == (op.sym_name,) else f"as({quote(op.sym_name)})")


@flow.op("executable.export", DECLARATION | ISOLATED, spellings=["flow.dispatch.entry"])
class ExecutableExport(Upgradable):
    """Makes a kernel callable, and says how many workgroups a workload needs."""

    syntax = (
        "Visibility($sym_visibility) Alias($function_ref, $sym_name)"
        " {? workgroups~Count($workgroup_count) ?} attr-dict-with-keyword"
    )
    example = _OUTLINED
    terminator = Return
    sym_name: SymbolName
    function_ref: Symbol
    sym_visibility: Str | None = None
    workgroup_count: Region

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.regions = state.regions or [Region()]

    @property
    def function(self) -> Function | None:
        modules = (op for op in self.parent_block if op.has(SYMBOL_TABLE))
        found = (symbol_in(module, self.function_ref.path[0]) for module in modules)
        return next((op for op in found if isinstance(op, Function) and not op.is_external), None)

    def verify(self) -> None:
        if self.workgroup_count.blocks:
            require_yields(self.workgroup_count, [index] * 3)


class _EntryPoints(ListKind[SymbolRef]):
    """`@a::@b`, or one for each target in braces."""

    def parse(self, parser: KindParser) -> tuple[SymbolRef, ...]:
        item = partial(self.item.parse, parser)
        return tuple(parser.bracketed("{", item, "}")) if parser.token == "{" else (item(),)

    def show(self, value: tuple[SymbolRef, ...], printer: KindPrinter) -> str:
        return str(value[0]) if len(value) == 1 else f"{{{', '.join(map(str, value))}}}"


@flow.op("dispatch")
class Dispatch(Launching, Upgradable):
    """Launches a kernel of an executable."""

    syntax = (
        "$entry_points{? [$workload] ?}($arguments) attr-dict"
        " : TiedFunctionType($arguments, $tied_operands, $argument_dims, $result_dims)"
    )
    example = _OUTLINED
    entry_points: Annotated[tuple[SymbolRef, ...], _EntryPoints(InstanceKind(SymbolRef, "a kernel such as @a::@b"))]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if "entry_point" in state.attributes:
            state.attributes["entry_points"] = (state.attributes.pop("entry_point"),)

    @property
    def export(self) -> ExecutableExport | None:
        """None if the executable is missing, as in a dump of one function, or is no longer a `flow.executable`."""
        outer, *inner = self.entry_points[0].path
        executables = (symbol_in(table, outer) for table in self.ancestors() if table.has(SYMBOL_TABLE))
        executable = next(filter(None, executables), None)
        found = symbol_in(executable, inner[0]) if isinstance(executable, Executable) and inner else None
        return found if isinstance(found, ExecutableExport) else None

    @property
    def kernel(self) -> Region | None:
        function = self.export.function if self.export else None
        return function.body if function else None

    @property
    def count_region(self) -> Region | None:
        return self.export.workgroup_count if self.export else None

    def verify(self) -> None:
        super().verify()
        self.require(self.entry_points, "it needs a kernel to launch")

    def verify_symbols(self) -> None:
        if isinstance(lookup(self, SymbolRef(self.entry_points[0].path[:1])), OpaqueOp):
            return
        export = lookup(self, self.entry_points[0])
        if not isinstance(export, ExecutableExport):
            raise self.error(f"{self.entry_points[0]} is not an export of an executable")
        verify_count(self, export.workgroup_count)
        if self.kernel:
            self.verify_parameters([argument.type for argument in self.kernel.args])

    def refusal(self) -> str | None:
        return None if self.kernel else f"{self.entry_points[0]} is not a function of a flow.executable in this module"

    def semantics(self) -> Evaluator:
        export = self.export
        assert export and export.function, "otherwise it has refused to run"
        function, region = export.function, export.workgroup_count
        launch = self.launcher(function.function_type.inputs, [*export.walk(), *reachable_ops(function)])

        def dispatch(run: Run, *operands: Sequence[RuntimeValue]) -> object:
            count = partial(run.program.compiled(region), run) if region.blocks else None
            return launch(run, *operands, lambda *arguments: run.call(function, arguments), count)

        return dispatch
