"""The compilers whose bugs can be reduced: mlirlab's own passes, mlir-opt and its kin, and iree-compile."""

import shlex
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from mlirlab.analysis.entry_points import find_function
from mlirlab.caps import limits
from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs.answers import Runner
from mlirlab.logs.processes import execute, find_tool, sibling
from mlirlab.logs.tool import driver_flags, is_iree_driver, opt_flags
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.reduction.case import Case, read_quietly
from mlirlab.reduction.failures import Failure, failure_of_pass, failure_of_tool
from mlirlab.reduction.iree_runtime import CompiledByIree
from mlirlab.reduction.pipelines import Stage, flags_of, pipeline_text, stages_of_flags
from mlirlab.syntax import to_text

Compiled = Callable[[str], Runner]
"""From the name of a function to what runs it."""
_PATIENCE, _LEAST_SECONDS = 5, 30  # a smaller program gets that many times as long as the first took


class Compiler(ABC):
    name: str
    has_passes = True  # rather than one fixed pipeline, and flags
    wants_generic_form = False  # as one may whose syntax is not LLVM 22's

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def stages(self, passes: str) -> list[Stage]: ...

    @abstractmethod
    def spelled(self, stages: Sequence[Stage]) -> str:
        """As on its command line."""

    @abstractmethod
    def transform(self, case: Case, stages: Sequence[Stage]) -> ModuleOp:
        """Raises Failure if the compiler fails on this program, and MLIRError if anything else goes wrong."""

    def prepare_for(self, case: Case) -> None:  # noqa: B027
        """Raises MLIRError if it does not even read the program."""

    def expect_smaller_programs(self) -> None:  # noqa: B027
        """From now on, a run that takes much longer than the earlier ones is taken to hang."""

    def compile(self, case: Case, stages: Sequence[Stage]) -> Compiled:
        root = self.transform(case, stages)
        return lambda name: Runner(find_function(root, name), case.grid, case.constants)


class OwnPasses(Compiler):
    name = "mlirlab"

    def version(self) -> str:
        return f"mlirlab {version('mlirlab')}"

    def stages(self, passes: str) -> list[Stage]:
        """The passes of a named pipeline each get one."""
        steps = parse_pipeline(passes)
        return [Stage(step.text, (ModuleOp.name, *step.anchors) if step.anchors else ()) for step in steps]

    def spelled(self, stages: Sequence[Stage]) -> str:
        return pipeline_text(stages)

    def transform(self, case: Case, stages: Sequence[Stage]) -> ModuleOp:
        steps, root = parse_pipeline(pipeline_text(stages)), case.root.clone()
        try:
            list(run_steps(root, steps))
        except MLIRError as error:
            raise failure_of_pass(error) from None
        return root


class OptTool(Compiler):
    """It prints IR, which mlirlab runs."""

    def __init__(self, path: str) -> None:
        self.path, self.name = path, Path(path).name
        self.is_iree = self.name.startswith("iree-")
        self._slowest = 0.0  # of its runs, in seconds
        self._seconds: float | None = None  # that a run may take

    def version(self) -> str:
        program = sibling(self.path, "iree-compile") if self.is_iree else self.path  # iree-opt tells only LLVM's
        finished = execute([program, "--version"])
        return (finished.output or finished.errors).strip()

    def stages(self, passes: str) -> list[Stage]:
        return stages_of_flags(opt_flags(passes))

    def flags(self, stages: Sequence[Stage]) -> list[str]:
        return flags_of(stages)

    def spelled(self, stages: Sequence[Stage]) -> str:
        return shlex.join(self.flags(stages))

    def transform(self, case: Case, stages: Sequence[Stage]) -> ModuleOp:
        printed = self._run(case, self.flags(stages))
        try:
            return read_quietly(printed)
        except MLIRError as error:
            raise CannotRun(f"what {self.name} printed cannot be read: {error.message}", error.location) from None

    def prepare_for(self, case: Case) -> None:
        if refusal := self._refusal(case):
            self.wants_generic_form = True
            if self._refusal(case):
                hint = "mlirlab gives it the program in LLVM 22's spelling, or else in generic form"
                raise CannotRun(f"{self.name} does not read the program: {refusal}", hint=hint)

    def expect_smaller_programs(self) -> None:
        self._seconds = min(_PATIENCE * self._slowest + _LEAST_SECONDS, limits.tool_seconds)

    def _refusal(self, case: Case) -> str | None:
        try:
            self._run(case, [])
        except Failure as failure:
            return None if failure.is_crash else failure.summary
        return None

    def _run(self, case: Case, flags: Sequence[str]) -> str:
        began = time.monotonic()
        text = to_text(case.root, generic=True) if self.wants_generic_form else case.text
        finished = execute([self.path, "-", *flags, "--mlir-disable-threading"], text, self._seconds)
        self._slowest = max(self._slowest, time.monotonic() - began)
        if finished.status:
            raise failure_of_tool(self.name, finished)
        return finished.output


class IreeDriver(OptTool):
    """Unless it is told to stop at some phase, what it makes is run by IREE's own runtime."""

    has_passes = False

    def stages(self, passes: str) -> list[Stage]:
        return stages_of_flags(driver_flags(passes))

    def prepare_for(self, case: Case) -> None:
        reader = OptTool(sibling(self.path, "iree-opt"))  # the driver cannot be told to do nothing
        reader.prepare_for(case)
        self.wants_generic_form = reader.wants_generic_form

    def flags(self, stages: Sequence[Stage]) -> list[str]:
        return driver_flags(shlex.join(flags_of(stages)))

    def compile(self, case: Case, stages: Sequence[Stage]) -> Compiled:
        if any(is_stop(stage) and not stage.text.endswith("=end") for stage in stages):
            return super().compile(case, stages)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "program.vmfb")
            self._run(case, [*self.flags(stages), "-o", str(path)])
            binary = path.read_bytes()

        def runner_of(name: str) -> Runner:
            runner = case.runner(name)
            runner.call_through(CompiledByIree(runner.function, binary, self.path, self._seconds))
            return runner

        return runner_of


def is_stop(stage: Stage) -> bool:
    return stage.text.startswith("--compile-to")


def compiler_named(tool: str | None) -> Compiler:
    if tool in (None, OwnPasses.name):
        return OwnPasses()
    path = find_tool(str(tool))
    return IreeDriver(path) if is_iree_driver(path) else OptTool(path)
