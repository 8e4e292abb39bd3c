"""All that a bug report says, as plain data."""

from dataclasses import dataclass, field

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.logs.tolerance import Mismatch
from mlirlab.passes.registry import users_passes
from mlirlab.reduction import commands
from mlirlab.reduction.bugs import Bug
from mlirlab.reduction.commands import Demonstration
from mlirlab.reduction.compilers import IreeDriver, OptTool
from mlirlab.reduction.failures import Failure
from mlirlab.reduction.symptoms import WrongAnswer

_MOST_IN_TITLE = 3  # passes


@dataclass
class Report:
    title: str
    finding: str  # the wrong element, the fault, or the compiler's message
    version: str
    passes: str
    demonstration: Demonstration
    lines_before: int
    lines_after: int
    is_finished: bool
    details: str = ""  # what a compiler that failed printed
    expected: np.ndarray | None = None
    found: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


def report_of(bug: Bug, lines_before: int, is_finished: bool) -> Report:
    compiler, symptom = bug.compiler, bug.symptom
    report = Report(
        title=f"{_subject(bug)} {_deed(bug)}",
        finding=symptom.summary if isinstance(symptom, Failure) else _finding(symptom),
        version=compiler.version(),
        passes=compiler.spelled(bug.stages),
        demonstration=commands.failing_command(bug),
        lines_before=lines_before,
        lines_after=bug.case.lines,
        is_finished=is_finished,
    )
    if isinstance(symptom, Failure):
        report.details = symptom.details
        if not bug.case.calls:
            report.notes.append(
                "The program verifies, but mlirlab could not show it to be free of undefined behaviour."
            )
    else:
        _add_answers(report, bug, symptom)
    own = [each.name for each in users_passes() if each.name in _pass_names(bug)]
    if own and not isinstance(compiler, OptTool):
        report.notes.append(f"{', '.join(own)} was declared in Python, so run the passes there, with Module.apply.")
    return report


def _add_answers(report: Report, bug: Bug, wrong: WrongAnswer) -> None:
    if isinstance(wrong.cause, Mismatch):
        report.expected = wrong.expected.outputs[wrong.cause.output]
        report.found = wrong.compiled(wrong.entry).run(wrong.expected.inputs).outputs[wrong.cause.output]
    report.demonstration = commands.with_mlirlab(bug, wrong)
    if isinstance(bug.compiler, OptTool):
        try:
            report.demonstration = commands.with_own_tools(bug, bug.compiler, wrong)
        except MLIRError as error:
            report.notes.append(
                f"Only mlirlab's interpreter has shown this, so the commands use it. Without it, {error.message}."
            )


def _pass_names(bug: Bug) -> list[str]:
    return [stage.text.lstrip("-").partition("{")[0].partition("=")[0] for stage in bug.stages]


def _subject(bug: Bug) -> str:
    names = _pass_names(bug)
    if isinstance(bug.compiler, IreeDriver) or not 0 < len(names) <= _MOST_IN_TITLE:
        return bug.compiler.name
    return f"{bug.compiler.name}: {', '.join(names)}"


def _deed(bug: Bug) -> str:
    if isinstance(bug.symptom, Failure):
        return "crashes" if bug.symptom.is_crash else "fails"
    return "changes the answer" if isinstance(bug.symptom.cause, Mismatch) else "breaks the program"


def _finding(wrong: WrongAnswer) -> str:
    cause = wrong.cause
    if isinstance(cause, MLIRError):
        return cause.message
    if cause.index is None:
        return f"{cause.output} has shape {cause.found}, but should have shape {cause.expected}"
    return str(cause).replace(", but was ", ", but should be ")
