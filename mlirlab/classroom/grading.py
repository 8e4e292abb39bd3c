"""`grade`, and the `Grade` that it returns."""

import linecache
from collections.abc import Sequence
from dataclasses import replace

from mlirlab.classroom import catalogue
from mlirlab.classroom.exercises import REGISTERED, Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.tracking import note_pass
from mlirlab.diagnostics import MLIRError, did_you_mean

_LATEST = object()
_answers: dict[str, object] = {}


class _Interrupted(KeyboardInterrupt):
    """It stops Run All, as any interrupt does."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a Python traceback."""
        return [str(self)]


class Grade:
    """True if the answer passed. It displays as the feedback, and `str` gives that as text."""

    def __init__(self, graded: Exercise, findings: Sequence[Finding], notices: Sequence[str] = ()) -> None:
        self._exercise = graded
        self._findings = tuple(findings)
        self._notices = notices
        self.passed = all(finding.passed for finding in findings)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        from mlirlab.classroom.feedback import feedback_text

        return "\n".join([feedback_text(self._exercise, self._findings), *self._notices])

    def _repr_html_(self) -> str:
        from mlirlab.classroom.feedback import feedback_html
        from mlirlab.views import style

        notices = (style.callout(style.escape(notice), style.WARN) for notice in self._notices)
        return feedback_html(self._exercise, self._findings) + "".join(notices)


def exercise(name: str) -> Exercise:
    """One of the tutorials' exercises, or one that has been defined since."""
    known = {built_in.name: built_in for built_in in catalogue.everything()} | REGISTERED
    if name not in known:
        hint = did_you_mean(str(name), known) or "if it is your course's own, first import the module that defines it"
        raise MLIRError(f"there is no exercise named {name}", hint=hint)
    if known[name].drawn_for == "":
        hint = 'run mlirlab.classroom.set_student("your id") first, with the id that your instructor gave you'
        raise MLIRError(f"each student has their own variant of {name}", hint=hint)
    return known[name]


def grade(name: str, answer: object = _LATEST) -> Grade:
    """Grade IR (text or a Module), a pipeline, tile sizes or a pattern. A wrong answer never raises.

    With no answer, the one last given for this exercise is graded, whether by `%%mlir --exercise` or by this call.
    """
    try:
        return _grade(name, answer)
    except KeyboardInterrupt:
        raise _Interrupted(f"Grading {name} was interrupted, so there is no grade. Run the cell again.") from None


def _grade(name: str, answer: object) -> Grade:
    from mlirlab.classroom import sandbox

    graded = exercise(name)
    if answer is not _LATEST:
        _answers[name] = answer
    if name not in _answers:
        return Grade(graded, [Finding("Is answered", False, "run the exercise's cell first")])
    try:
        accepted = graded.accept(_answers[name])
    except MLIRError as error:
        return Grade(graded, [Finding("Is the right kind of answer", False, error.message)])
    findings = [_for_student(finding) for finding in sandbox.check(graded, accepted)]
    # A cell that only grades the last answer again does not hold that answer.
    if answer is not _LATEST and all(finding.passed for finding in findings):
        return Grade(graded, findings, note_pass(graded, answer, accepted))
    return Grade(graded, findings)


def _for_student(finding: Finding) -> Finding:
    if finding.error and "mlirlab.limits" in (finding.error.hint or ""):
        finding.error.hint = None  # the notebook's limits do not reach the grader
    if finding.python_line and (text := linecache.getline(*finding.python_line).strip()):
        # Only this process knows the text of the notebook's cells.
        return replace(finding, detail=f"{finding.detail}, at line {finding.python_line.number}: `{text}`")
    return finding
