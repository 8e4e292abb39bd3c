"""The commands that show a bug to somebody who has only the compiler's own tools. Each is run before it is listed."""

import io
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.entry_points import functions_of
from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import CallLike, SymbolRef
from mlirlab.ir.symbols import symbols_in
from mlirlab.logs import headers, tolerance
from mlirlab.logs.lines import op_counts
from mlirlab.logs.processes import Finished, execute, sibling
from mlirlab.logs.tolerance import Mismatch
from mlirlab.reduction.bugs import Bug
from mlirlab.reduction.case import Case
from mlirlab.reduction.compilers import Compiler, IreeDriver, OptTool, is_stop
from mlirlab.reduction.iree_runtime import input_flag
from mlirlab.reduction.pipelines import Stage, flags_of, stages_of_flags
from mlirlab.reduction.printing_main import PrintingMain
from mlirlab.reduction.symptoms import WrongAnswer
from mlirlab.runtime.launch import launch, parameters
from mlirlab.runtime.run import Program
from mlirlab.syntax import to_text

FILE = "bug.mlir"
Pipe = Sequence[Sequence[str]]
"""Commands, each of which reads what the one before it prints."""

_TO_LLVM = """--pass-pipeline=builtin.module(
    func.func(tosa-optional-decompositions, tosa-to-scf, tosa-to-linalg-named, tosa-to-linalg,
    tosa-to-arith{include-apply-rescale}, tosa-to-tensor, lower-vector-mask), convert-elementwise-to-linalg,
    one-shot-bufferize{bufferize-function-boundaries}, convert-bufferization-to-memref, convert-linalg-to-loops,
    scf-forall-to-for, func.func(lower-vector-multi-reduction), convert-vector-to-scf, expand-realloc, memref-expand,
    expand-strided-metadata, lower-affine, convert-scf-to-cf, convert-vector-to-llvm, convert-complex-to-standard,
    arith-expand, convert-math-to-llvm, convert-math-to-libm, convert-to-llvm, reconcile-unrealized-casts)"""
_LOWERED = {"llvm", "builtin"}
_PLAIN_MODULE = re.compile(r'^(?:module |"builtin.module"\(\) \()\{\n(.*?)^\}(?:\) : \(\) -> \(\))?\n', re.S | re.M)
_PRINTED_BY_IREE = 1024  # elements, unless it is asked for more
_LABEL = re.compile(r"^(?:EXEC .*|result\[\d+\]: hal.*|.*=)", re.MULTILINE)  # all that stands before an array's numbers
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)", re.IGNORECASE)


class Command(NamedTuple):
    text: str  # for a shell
    printed: str = ""  # if it was run


class Demonstration(NamedTuple):
    program: str
    wrong: Command  # shows the bug
    right: Command | None = None  # the same without the passes


def _shell_text(pipe: Pipe) -> str:
    return " \\\n  | ".join(shlex.join([_short_name(program), *arguments]) for program, *arguments in pipe)


def _short_name(path: str) -> str:
    name = Path(path).name
    found = shutil.which(name)
    return name if found and Path(found).resolve() == Path(path).resolve() else path


def _bare_text(root: ModuleOp, compiler: Compiler) -> str:
    """Without a `module` around it that says nothing."""
    text = to_text(root, compiler.wants_generic_form)
    found = _PLAIN_MODULE.search(text)
    if not found:
        return text
    return text[: found.start()] + re.sub(r"(?m)^  ", "", found[1]) + text[found.end() :]


def _compiling(bug: Bug) -> list[str]:
    if isinstance(bug.compiler, OptTool):
        return [bug.compiler.path, FILE, *bug.compiler.flags(bug.stages)]
    return ["mlirlab", "opt", FILE, bug.compiler.spelled(bug.stages)]


def failing_command(bug: Bug) -> Demonstration:
    output = ["-o", "bug.vmfb"] if isinstance(bug.compiler, IreeDriver) else []
    return Demonstration(_bare_text(bug.case.root, bug.compiler), Command(_shell_text([[*_compiling(bug), *output]])))


def with_mlirlab(bug: Bug, wrong: WrongAnswer) -> Demonstration:
    """For our own passes, and where the compiler's own tools do not show the bug."""
    compiler, case = bug.compiler, bug.case
    call = [f"--entry={wrong.entry}", *_input_flags(case, wrong)]
    for flag, numbers in ("--grid", case.grid), ("--constants", case.constants):
        if numbers is not None:
            call.append(f"{flag}={','.join(map(str, np.atleast_1d(numbers)))}")
    after, before = [_compiling(bug), ["mlirlab", "run", "-", *call]], [["mlirlab", "run", FILE, *call]]
    return Demonstration(_bare_text(case.root, compiler), Command(_shell_text(after)), Command(_shell_text(before)))


def _input_flags(case: Case, wrong: WrongAnswer) -> list[str]:
    pairs = zip(wrong.expected.inputs, parameters(case.function(wrong.entry)))
    return [input_flag(given, parameter.type) for given, parameter in pairs]


def with_own_tools(bug: Bug, tool: OptTool, wrong: WrongAnswer) -> Demonstration:
    """Raises MLIRError if they are missing, or if they do not show the bug."""
    return (_with_iree if tool.is_iree else _with_runner)(bug, tool, wrong)


def _with_iree(bug: Bug, tool: OptTool, wrong: WrongAnswer) -> Demonstration:
    """iree-run-module prints the results of any function, and constant inputs would be folded away."""
    root = _renamed(bug.case.root, wrong.entry, "main")
    results = [wrong.expected.outputs[name] for name in wrong.expected.results]
    run = [sibling(tool.path, "iree-run-module"), "--module=-", "--function=main", *_input_flags(bug.case, wrong)]
    if (longest := max((result.size for result in results), default=0)) > _PRINTED_BY_IREE:
        run.append(f"--output_max_element_count={longest}")
    expected = np.array([number for result in results for number in tolerance.widened(result).flat])
    trial = _Trial(_bare_text(root, tool), expected, wrong)
    if isinstance(tool, IreeDriver):
        flags = tool.flags([stage for stage in bug.stages if not is_stop(stage)])
        return trial.demonstration([[tool.path, FILE, *flags], run], None)
    driver = IreeDriver(sibling(tool.path, "iree-compile"))
    passes = _compiling(bug)
    after, before = ([driver.path, source, *driver.flags([])] for source in ("-", FILE))
    return trial.demonstration([passes, after, run], [before, run])


def _with_runner(bug: Bug, tool: OptTool, wrong: WrongAnswer) -> Demonstration:
    program = _with_printing_main(bug.case, tool, wrong)
    with redirect_stdout(io.StringIO()) as printed:
        launch(Program(), Case(program).function("main"), [])
    trial = _Trial(program, _numbers_in(printed.getvalue()), wrong)
    opt, runner = sibling(tool.path, "mlir-opt"), sibling(tool.path, "mlir-runner")
    run = [runner, "-e", "main", "-entry-point-result=void", f"-shared-libs={_runner_libraries(runner)}"]
    passes = _compiling(bug)
    after = [opt, *_lowering(opt, trial.output_of([passes]).output)]
    return trial.demonstration([passes, after, run], [[opt, FILE, *_lowering(opt, program)], run])


def _with_printing_main(case: Case, tool: OptTool, wrong: WrongAnswer) -> str:
    signature = case.function(wrong.entry).function_type
    if not signature.inputs and not signature.results:
        return _bare_text(_renamed(case.root, wrong.entry, "main"), tool)
    name = "reduced" if wrong.entry == "main" else wrong.entry
    root = _renamed(case.root, wrong.entry, name)
    if "main" in symbols_in(root):
        root = _renamed(root, "main", "old_main")
    output = wrong.cause.output if isinstance(wrong.cause, Mismatch) else _first_output(wrong)
    main = PrintingMain(functions_of(root)[name], wrong.expected.inputs, output, set(symbols_in(root)))
    return _bare_text(root, tool) + str(main)


def _first_output(wrong: WrongAnswer) -> str:
    return next((name for name, array in wrong.expected.outputs.items() if array.size), "")


def _renamed(root: ModuleOp, old: str, new: str) -> ModuleOp:
    copy = root.clone()
    functions_of(copy)[old].update(sym_name=new, sym_visibility=None)
    for op in copy.walk():
        if isinstance(op, CallLike) and op.callee.path == (old,):
            op.update(callee=SymbolRef((new,)))
    copy.attributes.clear()
    copy.update(sym_name=None)
    return copy


def _lowering(opt: str, program: str) -> list[str]:
    """Of the passes that lead to the llvm dialect, those without which this program does not get there."""

    def gets_there(stages: Sequence[Stage]) -> bool:
        finished = execute([opt, *flags_of(stages)], program)
        return not finished.status and {name.partition(".")[0] for name in op_counts(finished.output)} <= _LOWERED

    stages = stages_of_flags([_TO_LLVM])
    log = execute([opt, *flags_of(stages), "--mlir-print-ir-after-all", "--mlir-print-ir-after-change"], program)
    changing = {entry.header.argument for entry in headers.split([log.errors])}
    needed = [stage for stage in stages if stage.text.partition("{")[0] in changing]
    if not gets_there(needed):
        return flags_of(stages)
    for stage in list(needed):  # some only fold a constant
        fewer = [other for other in needed if other != stage]
        if gets_there(fewer):
            needed = fewer
    return flags_of(needed)


def _runner_libraries(runner: str) -> str:
    folder, found = Path(runner).resolve().parent.parent / "lib", []
    for name in ("runner_utils", "c_runner_utils"):
        paths = sorted([*folder.glob(f"libmlir_{name}.so*"), *folder.glob(f"libmlir_{name}.dylib")])
        if not paths:
            raise CannotRun(f"libmlir_{name} is not in {folder}")
        found.append(str(paths[0]))
    return ",".join(found)


def _numbers_in(printed: str) -> np.ndarray:
    return np.array(_NUMBER.findall(_LABEL.sub("", printed)), float)


class _Trial:
    """Runs commands on a program, and tells whether they print the numbers that are expected."""

    def __init__(self, program: str, expected: np.ndarray, wrong: WrongAnswer) -> None:
        self._program, self._expected = program, expected
        epsilons = [tolerance.epsilon(array.dtype) for array in wrong.expected.produced]
        self._epsilon = max([tolerance.epsilon(np.dtype(np.float32)), *epsilons])  # they print six digits
        self._is_exact = not any(tolerance.is_inexact(array.dtype) for array in wrong.expected.produced if array.size)

    def demonstration(self, with_passes: Pipe, without: Pipe | None) -> Demonstration:
        wrong = self.output_of(with_passes, may_crash=True)
        if self._is_right(wrong):
            raise MLIRError(f"{Path(with_passes[-1][0]).name} prints the expected numbers, as far as its digits go")
        right = None
        if without:
            with suppress(MLIRError):  # the lowering may need the very pass that is at fault
                finished = self.output_of(without)
                right = _command(without, finished) if self._is_right(finished) else None
        return Demonstration(self._program, _command(with_passes, wrong), right)

    def output_of(self, pipe: Pipe, may_crash: bool = False) -> Finished:
        """Only the last command, which runs the program, `may_crash`."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, FILE).write_text(self._program, encoding="utf-8")
            finished = Finished(0, "", "")
            for command in pipe:
                finished = execute(command, finished.output, folder=Path(folder))
                if finished.status and not (may_crash and command is pipe[-1] and finished.signal):
                    reason = finished.errors.strip().partition("\n")[0][:200] or finished.signal
                    raise CannotRun(f"{Path(command[0]).name} fails: {reason}")
        return finished

    def _is_right(self, finished: Finished) -> bool:
        found, allowed = _numbers_in(finished.output), 0 if self._is_exact else None
        mismatch = tolerance.compare("", self._expected, found, self._epsilon, allowed, allowed, lambda *_: 0.0)
        return not finished.status and mismatch is None


def _command(pipe: Pipe, finished: Finished) -> Command:
    ending = f"\n(ends with {finished.signal})" if finished.signal else ""
    return Command(_shell_text(pipe), (finished.output.strip() + ending).strip())
