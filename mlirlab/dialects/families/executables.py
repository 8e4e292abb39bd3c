"""What the executables of `flow`, `stream` and `hal` share: exports name kernels, and count their workgroups."""

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.ir import (
    DECLARATION,
    ISOLATED,
    PURE,
    SYMBOL_TABLE,
    TERMINATOR,
    Evaluator,
    Function,
    IndexInt,
    Op,
    Region,
    Str,
    Symbol,
    SymbolName,
    SymbolRef,
    Value,
    index,
)
from mlirlab.ir.attributes import quote
from mlirlab.ir.kinds import InstanceKind, KindParser, KindPrinter, ListKind
from mlirlab.ir.symbols import symbol_in
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive


class _EntryPointsKind(ListKind[SymbolRef]):
    """`@a::@b`, or one for each target in braces."""

    def parse(self, parser: KindParser) -> tuple[SymbolRef, ...]:
        item = partial(self.item.parse, parser)
        return tuple(parser.bracketed("{", item, "}")) if parser.token == "{" else (item(),)

    def show(self, value: tuple[SymbolRef, ...], printer: KindPrinter) -> str:
        return str(value[0]) if len(value) == 1 else f"{{{', '.join(map(str, value))}}}"


EntryPoints = Annotated[tuple[SymbolRef, ...], _EntryPointsKind(InstanceKind(SymbolRef, "a kernel such as @a::@b"))]


def upgrade_entry_point(state: OpState) -> None:
    """Until late 2023 a dispatch named only one."""
    if "entry_point" in state.attributes:
        state.attributes["entry_points"] = (state.attributes.pop("entry_point"),)


class Count(Directive):
    """`Count($workgroup_count)`: `(%n: index) -> (index, index, index) { ... }`."""

    results = "(index, index, index)"

    def parse(self, parser: Parser, state: OpState) -> None:
        arguments = parser.bracketed("(", parser.typed_argument, ")")
        parser.expect("->")
        parser.result_types()
        state.fields[self.names[0]] = parser.region(arguments)

    def print(self, printer: Printer, op: Op) -> None:
        region = getattr(op, self.names[0])
        printer.write(f"({', '.join(map(printer.argument, region.args))}) -> {self.results}")
        printer.region(region)


class Alias(Directive["FunctionExport"]):
    """`Alias($function_ref, $sym_name)`: `@function`, or `@function as("name")`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        name = parser.symbol_name()
        state.fields["function_ref"] = SymbolRef.to(name)
        if parser.accept("as"):
            parser.expect("(")
            name = parser.string()
            parser.expect(")")
        state.fields["sym_name"] = name

    def print(self, printer: Printer, op: "FunctionExport") -> None:
        printer.write(str(op.function_ref))
        printer.words("" if op.function_ref.path == (op.sym_name,) else f"as({quote(op.sym_name)})")


class Ending(Op):
    """The terminator of an executable, which only the generic form shows."""

    traits = PURE | TERMINATOR
    syntax = "attr-dict"


class KernelHolder(Op):
    traits = DECLARATION | ISOLATED | SYMBOL_TABLE
    syntax = "Visibility($sym_visibility) $sym_name attr-dict-with-keyword $body"
    implicit_terminator = True
    sym_name: SymbolName
    sym_visibility: Str | None = None
    body: Region


class Export(Op):
    traits = DECLARATION | ISOLATED
    sym_name: SymbolName
    sym_visibility: Str | None = None
    workgroup_count: Region

    @property
    def function_name(self) -> str:
        return self.sym_name

    @property
    def function(self) -> Function | None:
        modules = (op for op in self.parent_block if op.has(SYMBOL_TABLE))
        found = (symbol_in(module, self.function_name) for module in modules)
        return next((op for op in found if isinstance(op, Function) and not op.is_external), None)

    def verify(self) -> None:
        if self.workgroup_count.blocks:
            require_yields(self.workgroup_count, [index] * 3)


class FunctionExport(Export, Upgradable):
    """One whose name need not be that of its function."""

    syntax = (
        "Visibility($sym_visibility) Alias($function_ref, $sym_name)"
        " {? workgroups~Count($workgroup_count) ?} attr-dict-with-keyword"
    )
    function_ref: Symbol

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.regions = state.regions or [Region()]

    @property
    def function_name(self) -> str:
        return self.function_ref.path[0]


class CountOverride(Op):
    """Stands beside a kernel while it is compiled. Its region counts the workgroups, in place of the export's."""

    function_ref: Symbol
    workgroup_local_memory: IndexInt | None = None
    workgroup_count: Region


class CountHint(Op):
    """Stands in a kernel that has just been distributed, and says what its count is going to be."""

    @abstractmethod
    def hinted_sizes(self) -> Sequence[int | Value]:
        """From x on. Those that are left out are 1."""


def run_grid(run: Run, grid: Sequence[int], body: Evaluator, arguments: Sequence[RuntimeValue]) -> None:
    if min(grid) < 0:
        raise MLIRError(f"a workgroup count cannot be negative, but it is {list(map(int, grid))}")
    outer = run.grid, run.program_id
    run.grid = tuple(map(int, grid))
    for workgroup in itertools.product(*map(range, run.grid)):
        run.program_id = workgroup
        body(*arguments)
    run.grid, run.program_id = outer
