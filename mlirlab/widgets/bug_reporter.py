"""The pass viewer's controls for a failed check: they reduce the program in short turns, and show the report."""

import time
from collections.abc import Iterator

from mlirlab.diagnostics import MLIRError
from mlirlab.logs.log import Log
from mlirlab.logs.verdict import Check
from mlirlab.reduction.bugs import BugSearch
from mlirlab.reduction.from_check import bug_of_check, needs_tool
from mlirlab.reduction.report import report_of
from mlirlab.views import style
from mlirlab.views.bug_report import report_html
from mlirlab.views.graph import failure_html
from mlirlab.views.logs.pages import Selection
from mlirlab.widgets.inputs import Button, TextInput
from mlirlab.widgets.live import LiveView

_TURN_SECONDS = 0.1


class BugReporter:
    def __init__(self, view: LiveView, log: Log) -> None:
        self._view, self._log = view, log
        self._check: Check | None = None  # what the rest is about
        self._working: Iterator[str] | None = None
        self._starts = 0
        self._is_stopping = False
        self.report = ""  # as HTML
        self._problem = ""  # why there is none
        self._is_open = False
        self._shown_at: Selection | None = None
        self.tool = view.add(TextInput("Printed by", placeholder="mlir-opt"))
        self.passes = view.add(TextInput("with", placeholder="the guilty pass alone"))
        hint = "Shrink the program while the compiler still gets it wrong, and write a page to file"
        self.button = view.add(Button("", self._press, hint))

    def controls(self) -> str:
        check = self._log.latest_check
        if check is not self._check:
            self._check, self._working, self._is_open = check, None, False
            self.report = self._problem = ""
        if check is None or check.divergence is None:
            return ""
        if self._working:
            self.button.label = "Stop and report"
            return f'{self.button}<span class="ml-progress" data-key="reduction {self._starts}"></span>'
        if self.report:
            self.button.label = "Back to the pass" if self._is_open else "Show the bug report"
            return str(self.button)
        self.button.label = "Reduce to a bug report"
        fields = f"{self.tool}{self.passes}" if needs_tool(check) else ""
        problem = self._problem and f'<div style="flex-basis:100%">{self._problem}</div>'
        return f"{self.button}{fields}{problem}"

    def page(self, selection: Selection) -> str:
        """The report, until the user turns to something else."""
        place = Selection(selection.snapshot, tab=selection.tab)
        self._is_open &= self._shown_at in (None, place)
        self._shown_at = place if self._is_open else None
        return self.report if self._is_open else ""

    def _press(self) -> None:
        if self._working:
            self._is_stopping = True
        elif self.report:
            self._is_open = not self._is_open
        elif self._check:
            if needs_tool(self._check) and not self.tool.value:
                self._problem = style.callout(
                    "The log does not say which compiler printed it. Name that first.", style.WARN
                )
                return
            self._starts += 1
            self._working, self._is_stopping, self._problem = self._work(self._check), False, ""

    def _work(self, check: Check) -> Iterator[str]:
        yield "Running the compiler…"
        bug = bug_of_check(check, self.tool.value or None, self.passes.value or None)
        search = BugSearch(bug)
        for _ in search.run():
            if self._is_stopping:
                break
            yield search.progress
        yield "Writing the report…"
        self.report = report_html(report_of(search.best, bug.case.lines, not self._is_stopping))
        self._is_open = True

    def work_on(self) -> str:
        """One turn. The answer says how far it is, and is empty once it is over."""
        if self._working is None:
            return ""
        deadline = time.monotonic() + _TURN_SECONDS
        try:
            for progress in self._working:
                if time.monotonic() > deadline or progress.endswith("…"):
                    return progress
        except MLIRError as error:
            self._problem = failure_html(error)
        self._working = None
        self._view.refresh()
        return ""
