"""`Module`, the program that users hold, and the functions that read one."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from mlirlab.analysis.entry_points import find_function, functions_of
from mlirlab.diagnostics import did_you_mean
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.files import read_text
from mlirlab.ir import Function
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.types import result_list
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.reading import read_module
from mlirlab.runtime.array_files import with_archives_read
from mlirlab.runtime.launch import launch, parameters
from mlirlab.runtime.nesting import nested_results
from mlirlab.runtime.run import Program
from mlirlab.syntax import to_text

if TYPE_CHECKING:
    from mlirlab.analysis.dataflow import Analysis
    from mlirlab.api.accesses import AccessMap
    from mlirlab.api.cost import Cost
    from mlirlab.api.dependences import Dependences
    from mlirlab.api.dispatches import Dispatches
    from mlirlab.api.facts import Facts
    from mlirlab.api.graph import Graph
    from mlirlab.api.layouts import Layouts
    from mlirlab.api.log import PassLog
    from mlirlab.api.native import NativeFunction
    from mlirlab.api.recording import Recording
    from mlirlab.api.source import SourceMap
    from mlirlab.api.speed import Speed, Version
    from mlirlab.api.threads import ThreadMap
    from mlirlab.api.tiles import TilingExplorer
    from mlirlab.api.tuning import MakeSchedule, Model, Space, Tuning


def parse(text: str, filename: str | None = None) -> "Module":
    """Read and verify MLIR. Raises MLIRError if it is wrong, and warns if it is suspect."""
    return Module(read_module(text, filename), is_as_written=True)


def load(path: str | PathLike[str]) -> "Module":
    """Read and verify a file of MLIR."""
    return parse(read_text(path), str(path))


class Module:
    """A parsed and verified program. It never changes: `apply` returns a new one."""

    def __init__(self, root: ModuleOp, remarks: Sequence[str] = (), *, is_as_written: bool = False) -> None:
        self.remarks = tuple(remarks)
        """What the passes that made this module left undone, and why."""
        self._root = root
        self._is_as_written = is_as_written  # so its reader has the text, and that text's line numbers
        self._program = Program()

    def run(
        self, entry: str, *args: object, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None
    ) -> Any:
        """Call a function. Returns None, one value, or a tuple. A kernel runs once for each point of `grid`."""
        function = self._function(entry)
        args = tuple(with_archives_read(function, args))
        return nested_results(function, launch(self._program, function, args, grid, constants))

    def __getitem__(self, name: str) -> "ModuleFunction":
        return ModuleFunction(self, self._function(name))

    def __getattr__(self, name: str) -> "ModuleFunction":
        if name.startswith("__") or "_root" not in self.__dict__ or name not in self._functions:
            known = self._functions if "_root" in self.__dict__ else ()
            raise AttributeError(
                f"this module has no function @{name}; {did_you_mean(name, known) or 'see dir() of it'}"
            )
        return self[name]

    def __reduce__(self) -> tuple[object, ...]:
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

        return module_html(self._root, self.remarks)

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
        from mlirlab.api.log import trace_passes

        return trace_passes(self, pipeline)

    def record(
        self, entry: str, *args: object, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None
    ) -> "Recording":
        """Run a function and keep every value, to step through. Buffers among `args` are left as they were."""
        from mlirlab.api.recording import Recording

        return Recording(self._function(entry), args, grid, constants, self._is_as_written)

    def graph(
        self,
        function: str | None = None,
        *,
        focus: str | None = None,
        collapse: bool | None = None,
        layers: bool = False,
    ) -> "Graph":
        """The dataflow graph. `focus` names a value to draw around; `collapse` draws one node per kernel.

        `layers` draws a box around what came from each layer of the model.
        """
        from mlirlab.api.graph import Graph

        return Graph(find_function(self._root, function or None), focus, collapse, layers)

    def tiles(
        self,
        entry: str | None = None,
        *args: object,
        sizes: Sequence[int] | None = None,
        grid: Sequence[int] | None = None,
        constants: Sequence[int] | None = None,
    ) -> "TilingExplorer | AccessMap | ThreadMap":
        """The tiling explorer. For a function with loops, a grid or a GPU launch, a map of what a run touches."""
        from mlirlab.api.tiles import tiles

        return tiles(find_function(self._root, entry or None), args, sizes, grid, constants, self._is_as_written)

    def op_counts(self) -> Counter[str]:
        """How often each op occurs, nested ones included."""
        return Counter(op.name for op in self._root.walk())

    def unsupported_ops(self) -> set[str]:
        """The names of the ops that were read but cannot run."""
        return {op.name for op in self._root.walk() if op.refusal()}

    @cached_property
    def _functions(self) -> dict[str, Function]:
        return functions_of(self._root)

    def _function(self, name: str) -> Function:
        return self._functions.get(str(name)) or find_function(self._root, str(name))


class ModuleFunction:
    """One function of a Module, to be called like a Python function."""

    def __init__(self, module: Module, function: Function) -> None:
        self._module, self._function = module, function
        self.__name__ = function.sym_name

    def __call__(self, *args: object, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None) -> Any:
        return self._module.run(self.__name__, *args, grid=grid, constants=constants)

    def analyze(self, analysis: "str | Analysis") -> "Facts":
        """What a dataflow analysis finds: "constants", "ranges", "liveness", or one of your own."""
        from mlirlab.api.facts import Facts

        return Facts(self._function, analysis)

    def cost(self, *args: object, grid: Sequence[int] | None = None) -> "Cost":
        """Its `.flops`, `.bytes` and `.misses(cache_bytes)`, by a model. Where the types say enough, omit `args`."""
        from mlirlab.api.cost import Cost

        return Cost(self._function, args, grid, self._module._is_as_written)

    def dependences(self) -> "Dependences":
        """Which iterations of its loops must keep their order, and so whether they may be interchanged or tiled."""
        from mlirlab.api.dependences import Dependences

        return Dependences(self._function, self._module._is_as_written)

    def dispatches(self, sort: str = "order") -> "Dispatches":
        """A table of its dispatches, with their layers and lines. It sorts by root, flops, bytes, layer or line."""
        from mlirlab.api.dispatches import Dispatches

        return Dispatches(self._function, sort)

    def native(self, pipeline: str | None = None) -> "NativeFunction":
        """The function as machine code, after `pipeline`. With none, a schedule that has not run yet is applied."""
        from mlirlab.api.native import NativeFunction

        return NativeFunction(self._function, pipeline)

    def layouts(self) -> "Layouts":
        """For a kernel in Triton's GPU dialect: which thread holds which element of each tensor."""
        from mlirlab.api.layouts import Layouts

        return Layouts(self._function)

    def threads(self, *args: object) -> "ThreadMap":
        """For the GPU kernels that it launches: who touches what, and `.transactions`, `.bank_conflicts` and so on."""
        from mlirlab.api.threads import ThreadMap

        return ThreadMap(self._function, args, self._module._is_as_written)

    def speed(
        self,
        *args: object,
        versions: "Mapping[str, Version] | None" = None,
        numpy: Callable[..., object] | None = None,
        grid: Sequence[int] | None = None,
    ) -> "Speed":
        """Time it as machine code, as written and in other `versions`, and check each answer against NumPy's.

        A version is a Schedule, a pipeline, or another function; by default, the module's own schedule. `numpy` is a
        Python function of the same arguments, to time in place of the NumPy engine. With no `args`, they are random.
        """
        from mlirlab.api.speed import Speed, own_schedule

        return Speed(self._function, own_schedule(self._function) if versions is None else versions, args, grid, numpy)

    def autotune(
        self,
        make_schedule: "MakeSchedule",
        space: "Space",
        *args: object,
        by: str = "model",
        model: "Model | None" = None,
        tries: int = 50,
    ) -> "Tuning":
        """Call `make_schedule` with up to `tries` choices from `space`, and find the best by model or by clock.

        `space` has the values of each parameter, or is a list of candidates: a dict of parameters for each.
        `model` takes a candidate's cost, and gives the figure to make least: by default, its misses in 32 KiB.
        """
        from mlirlab.api.tuning import Tuning

        return Tuning(self._function, make_schedule, space, args, by, model, tries)

    def source(self) -> "SourceMap":
        """The Python that it was traced or exported from, beside its IR."""
        from mlirlab.api.source import SourceMap

        return SourceMap(self._function)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{parameter.name}: {parameter.type}" for parameter in parameters(self._function))
        results = self._function.function_type.results
        return f"@{self.__name__}({inputs})" + (f" -> {result_list(results)}" if results else "")


# For the front ends. They are not attributes, as one of those would hide a user's function of the same name.


def ir_of(module: Module) -> ModuleOp:
    """The ops of a Module, to be read but not changed."""
    return module._root


def definition_of(function: ModuleFunction) -> Function:
    return function._function


def module_of(function: ModuleFunction) -> Module:
    return function._module


def entry_of(module: Module, name: str | None = None) -> ModuleFunction:
    """The function of that name, or with no name the default one."""
    return ModuleFunction(module, find_function(module._root, name or None))
