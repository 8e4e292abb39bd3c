"""`Module`, the program that users hold, and the functions that read one."""

import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.files import read_text
from mlirlab.ir import DECLARATION, Block, Function, OpaqueOp, Region, SymbolRef, verify
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.types import result_list
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.runtime.launch import launch, parameters
from mlirlab.runtime.run import Program
from mlirlab.syntax import read_ops, to_text

if TYPE_CHECKING:
    from mlirlab.logs import PassLog
    from mlirlab.recording import Recording


def parse(text: str, filename: str | None = None) -> "Module":
    """Read and verify MLIR. Raises MLIRError if it is wrong, and warns if it is suspect."""
    block = read_ops(text, filename)
    for op in block:
        if not (op.has(DECLARATION) or isinstance(op, OpaqueOp)):
            raise op.error("this must stand inside a function", hint="wrap it in func.func @main() { ... return }")
    root = as_module(block)
    try:
        verify(root)
    except MLIRError as error:
        if "IR Dump" in text and error.message.endswith("defined twice"):
            error.hint = "this looks like a pass log: open it with %%mlir_log or mlirlab.parse_log"
        raise
    for op in root.walk():
        for warning in op.suspicions():
            warnings.warn(warning, stacklevel=2)
    return Module(root)


def load(path: str | PathLike[str]) -> "Module":
    """Read and verify a file of MLIR."""
    return parse(read_text(path), str(path))


def as_module(block: Block) -> ModuleOp:
    """The one module in `block`, or a new module around its ops."""
    if isinstance(block.first, ModuleOp) and block.first is block.last:
        root = block.first
        block.remove(root)
        return root
    return ModuleOp({"body": Region([block])}, location=block.first and block.first.location)


class Module:
    """A parsed and verified program. It never changes: `apply` returns a new one."""

    def __init__(self, root: ModuleOp, remarks: Sequence[str] = ()) -> None:
        self.remarks = tuple(remarks)
        """What the passes that made this module left undone, and why."""
        self._root = root
        self._program = Program()

    def run(
        self, entry: str, *args: Any, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None
    ) -> Any:
        """Call a function. Returns None, one value, or a tuple. A kernel runs once for each point of `grid`."""
        results = launch(self._program, self._function(entry), args, grid, constants)
        return results if len(results) > 1 else results[0] if results else None

    def __getitem__(self, name: str) -> "ModuleFunction":
        return ModuleFunction(self, self._function(name))

    def __getattr__(self, name: str) -> "ModuleFunction":
        if name.startswith("__") or "_root" not in self.__dict__ or name not in self._functions:
            known = self._functions if "_root" in self.__dict__ else ()
            raise AttributeError(
                f"this module has no function @{name}; {did_you_mean(name, known) or 'see dir() of it'}"
            )
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (str(self),)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._functions)]

    def to_text(self, generic: bool = False, locations: bool = False) -> str:
        """The program in LLVM 22's spelling."""
        return to_text(self._root, generic, locations)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<mlirlab.Module with {', '.join(f'@{name}' for name in self._functions) or 'no function'}>"

    def _repr_html_(self) -> str:
        from mlirlab.views.modules import module_html

        return module_html(self)

    @collector_paused()
    def apply(self, pipeline: str) -> "Module":
        """A new Module: this one after a pipeline such as "canonicalize,tile{sizes=4,4}"."""
        steps, root = parse_pipeline(pipeline), self._root.clone()
        remarks = [
            f"{step.definition.name}: {remark}"
            for step, journal in run_steps(root, steps)
            for remark in journal.remarks
        ]
        return Module(root, remarks)

    def trace(self, pipeline: str) -> "PassLog":
        """A PassLog: this module, then a snapshot after each pass of the pipeline."""
        from mlirlab.logs.log import trace

        return trace(self, pipeline)

    def record(
        self, entry: str, *args: Any, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None
    ) -> "Recording":
        """Run a function and keep every value, to step through. Buffers among `args` are left as they were."""
        from mlirlab.recording import Recording

        return Recording(self._root, self._function(entry), args, grid, constants)

    def graph(self, function: str | None = None, *, focus: str | None = None, collapse: bool | None = None) -> Any:
        """The dataflow graph. `focus` names a value to draw around; `collapse` draws one node per kernel."""
        from mlirlab.views.graph import Graph

        return Graph(self._function(function) if function else self._entry(), focus, collapse)

    def tiles(
        self,
        entry: str | None = None,
        *args: Any,
        sizes: Sequence[int] | None = None,
        grid: Sequence[int] | None = None,
        constants: Sequence[int] | None = None,
    ) -> Any:
        """The tiling explorer. For a function with loops or a grid already, a map of what a run touches."""
        from mlirlab.views.tiling import tiling_view

        return tiling_view(self._function(entry) if entry else self._entry(), args, sizes, grid, constants)

    def op_counts(self) -> Counter[str]:
        """How often each op occurs, nested ones included."""
        return Counter(op.name for op in self._root.walk())

    def unsupported_ops(self) -> set[str]:
        """The names of the ops that were read but cannot run."""
        return {op.name for op in self._root.walk() if op.refusal()}

    @cached_property
    def _functions(self) -> dict[str, Function]:
        """By name. Those of the outermost module come first, and hide nested ones of the same name."""
        found: dict[str, Function] = {}
        level: list[Any] = [self._root]
        while level:
            level = [op for table in level for region in table.regions for block in region.blocks for op in block]
            for function in (op for op in level if isinstance(op, Function)):
                found.setdefault(function.sym_name, function)
            level = [op for op in level if not isinstance(op, Function)]
        return found

    def _function(self, name: str) -> Function:
        name = str(name).removeprefix("@")
        if name not in self._functions:
            if (other := self._root.symbol(name)) and (reason := other.refusal()):  # such as an llvm.func
                raise other.error(reason)
            listed = ", ".join(f"@{known}" for known in list(self._functions)[:10]) or "none"
            hint = did_you_mean(name, self._functions, "@") or f"its functions: {listed}"
            raise MLIRError(f"this module has no function @{name}", hint=hint)
        return self._functions[name]

    def _entry(self) -> Function:
        """The function to use when none is named: @main, or else the one that stands out."""
        found = [function for function in self._functions.values() if not function.is_external]
        callees = (getattr(op, "callee", None) for op in self._root.walk())
        called = {callee.path[-1] for callee in callees if isinstance(callee, SymbolRef)}
        found = [function for function in found if function.sym_name == "main"] or found
        found = [function for function in found if function.parent is self._root] or found
        found = [function for function in found if function.is_public] or found
        found = [function for function in found if function.sym_name not in called] or found
        if len(found) != 1:
            listed = ", ".join(f"@{function.sym_name}" for function in found[:10])
            raise MLIRError(f"name the function to use: one of {listed}" if found else "this module has no function")
        return found[0]


class ModuleFunction:
    """One function of a Module, to be called like a Python function."""

    def __init__(self, module: Module, function: Function) -> None:
        self._module, self._function = module, function
        self.__name__ = function.sym_name

    def __call__(self, *args: Any, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None) -> Any:
        return self._module.run(self.__name__, *args, grid=grid, constants=constants)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{parameter.name}: {parameter.type}" for parameter in parameters(self._function))
        results = self._function.function_type.results
        return f"@{self.__name__}({inputs})" + (f" -> {result_list(results)}" if results else "")
