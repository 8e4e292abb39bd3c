"""From a large program to a small one that is still interesting, or to a bug report."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from mlirlab.api.module import Module
from mlirlab.api.progress import status_line
from mlirlab.diagnostics import MLIRError, MLIRWarning, plural
from mlirlab.logs.answers import Answer
from mlirlab.logs.request import validate_numbers
from mlirlab.reduction.bugs import Bug, BugSearch, Call, find_bug
from mlirlab.reduction.case import Case
from mlirlab.reduction.compilers import compiler_named
from mlirlab.reduction.report import Report, report_of
from mlirlab.reduction.search import Search
from mlirlab.reduction.symptoms import Tolerances
from mlirlab.views.bug_report import report_html, report_markdown


def reduce(
    module: Module,
    is_interesting: Callable[[Module], object],
    *,
    entry: str | None = None,
    inputs: Sequence[object] | None = None,
    seed: int = 0,
) -> Module:
    """A small Module for which `is_interesting` still holds. An interrupt returns the smallest so far.

    Each candidate verifies, and runs without undefined behaviour on what has become of `inputs`, which are random
    unless they are given. Its signature and shapes may differ. One on which `is_interesting` raises is not interesting.
    """
    case = _case_of(module).with_calls(entry, inputs, seed)
    if not callable(is_interesting):
        raise MLIRError(f"is_interesting must be a function of a Module, but it is a {type(is_interesting).__name__}")
    if not is_interesting(module):
        raise MLIRError("is_interesting does not hold for the module itself, so there is nothing to keep")
    if not case.calls:
        message = "the module has no well-defined answer on random inputs, so candidates are verified but not run"
        warnings.warn(MLIRWarning(message, hint="pass inputs=[...] on which it runs"), stacklevel=2)

    def holds(candidate: Case, answers: dict[str, Answer]) -> bool:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return bool(is_interesting(Module(candidate.root)))
        except Exception:  # as when it passes arguments that no longer fit
            return False

    search = Search(case, holds)
    _follow(search.run(), lambda: search.progress)
    return Module(search.best.root)


def bug_report(
    module: Module,
    passes: str = "",
    *,
    tool: str | None = None,
    entry: str | None = None,
    inputs: Sequence[object] | None = None,
    grid: Sequence[int] | None = None,
    constants: Sequence[int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
) -> "BugReport":
    """Reduce a module on which `passes` crash or change the answer. They are mlirlab's own unless a `tool` is named.

    Without `inputs`, random ones are tried. An interrupt gives the report of the smallest program so far.
    """
    validate_numbers(rtol, atol, seed)
    case, call = _case_of(module, grid, constants), Call(entry, inputs, seed)
    return reduced_report(find_bug(compiler_named(tool), passes, case, call, Tolerances(rtol, atol)))


def reduced_report(bug: Bug) -> "BugReport":
    search = BugSearch(bug)
    is_finished = _follow(search.run(), lambda: search.progress)
    return BugReport(search.best, report_of(search.best, bug.case.lines, is_finished))


def _case_of(module: Module, grid: Sequence[int] | None = None, constants: Sequence[int] | None = None) -> Case:
    if not isinstance(module, Module):
        raise MLIRError(f"expected a Module, found a {type(module).__name__}", hint="mlirlab.parse(text) makes one")
    return Case(str(module), grid=grid, constants=constants)


def _follow(steps: Iterator[None], progress: Callable[[], str]) -> bool:
    """Whether it came to its end."""
    try:
        with status_line() as show:
            for _ in steps:
                show(progress())
    except KeyboardInterrupt:
        return False
    return True


class BugReport:
    """A small program that shows a compiler's bug, and the page to file about it. `str` gives that as Markdown."""

    def __init__(self, bug: Bug, report: Report) -> None:
        self._bug, self._report = bug, report

    @property
    def module(self) -> Module:
        """The reduced program, without the `@main` that the page may add."""
        return Module(self._bug.case.root)

    @property
    def inputs(self) -> list[object]:
        """For the function that gives the wrong answer."""
        return list(next(iter(self._bug.case.calls.values()), ()))

    @property
    def passes(self) -> str:
        """Those that are left of the pipeline."""
        return self._report.passes

    @property
    def is_finished(self) -> bool:
        """False if the reduction was interrupted."""
        return self._report.is_finished

    @property
    def summary(self) -> str:
        report = self._report
        return f"{report.title}; from {plural(report.lines_before, 'line')} to {report.lines_after:,}"

    def save(self, path: str | PathLike[str]) -> None:
        try:
            Path(path).write_text(str(self), encoding="utf-8")
        except OSError as error:
            raise MLIRError(f"cannot write {path}: {error.strerror}") from None

    def __str__(self) -> str:
        return report_markdown(self._report)

    def __repr__(self) -> str:
        return f"<bug report: {self.summary}>"

    def _repr_html_(self) -> str:
        return report_html(self._report)
