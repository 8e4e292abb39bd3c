"""Outlined dispatches: each kernel is a function in an executable of its own, and `flow.dispatch` calls it."""

from collections.abc import Sequence
from functools import partial

from mlirlab.dialects.families.executables import Ending, EntryPoints, FunctionExport, KernelHolder, upgrade_entry_point
from mlirlab.dialects.families.functions import reachable_ops
from mlirlab.dialects.flow.dialect import flow
from mlirlab.dialects.flow.dispatches import Launching, Return, verify_count
from mlirlab.ir import (
    SYMBOL_TABLE,
    Evaluator,
    OpaqueOp,
    Region,
    SymbolRef,
)
from mlirlab.ir.symbols import lookup, symbol_in
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import OpState, Upgradable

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


@flow.op("executable_end")
class ExecutableEnd(Ending):
    """Ends an executable. Only the generic form shows it."""

    example = _OUTLINED


@flow.op("executable")
class Executable(KernelHolder):
    """Code for a device: a module of kernels, and the exports that name them."""

    example = _OUTLINED
    terminator = ExecutableEnd


@flow.op("executable.export", spellings=["flow.dispatch.entry"])
class ExecutableExport(FunctionExport):
    """Makes a kernel callable, and says how many workgroups a workload needs."""

    example = _OUTLINED
    terminator = Return


@flow.op("dispatch")
class Dispatch(Launching, Upgradable):
    """Launches a kernel of an executable."""

    syntax = (
        "$entry_points{? [$workload] ?}($arguments) attr-dict"
        " : TiedFunctionType($arguments, $tied_operands, $argument_dims, $result_dims)"
    )
    example = _OUTLINED
    entry_points: EntryPoints

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        upgrade_entry_point(state)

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
