"""Goes through a log to find the first pass that changed the answer.

request.py says what to check, programs.py gives each snapshot's IR, judge.py runs and compares it, and conclusion.py
turns the findings into the `Check` of verdict.py.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from mlirlab.logs.conclusion import conclude
from mlirlab.logs.findings import Finding
from mlirlab.logs.judge import Judge
from mlirlab.logs.log import Log
from mlirlab.logs.reproducer import save_reproducer
from mlirlab.logs.request import Request
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.stages import NEED_NOT_RUN, Stage
from mlirlab.logs.verdict import DRIFTED, NOT_RUNNABLE, SKIPPED, SOURCE, Check, Mark

Progress = Callable[[Sequence[Snapshot]], Iterable[Snapshot]]


def check_log(log: Log, request: Request, progress: Progress = iter) -> Check:
    """Raises MLIRError if the request itself is wrong: no such function, or arguments that fit no snapshot."""
    checker = Checker(log, request)
    for snapshot in progress(log):
        checker.examine(snapshot)
    return checker.finish()


class Checker:
    """Give it every snapshot in order, then call `finish`."""

    def __init__(self, log: Log, request: Request) -> None:
        request.validate(log)
        request = request.with_files_read(log)
        self._log, self._request = log, request
        self._judge = Judge(log, request)
        self._findings: list[Finding] = []
        self._has_stopped = False

    def examine(self, snapshot: Snapshot) -> None:
        self._findings.append(self._finding(snapshot))
        self._has_stopped |= self._request.stop_at_first and self._findings[-1].divergence is not None

    def _finding(self, snapshot: Snapshot) -> Finding:
        if self._has_stopped:
            return Finding(Mark(SKIPPED, "the check stopped at the first divergence"))
        if not self._request.scope.holds(snapshot) and not snapshot.is_on_side:
            return Finding(Mark(SKIPPED, "it was not asked for"))
        if reason := _why_it_need_not_run(snapshot):
            return Finding(Mark(NOT_RUNNABLE, reason), unneeded=snapshot.group.stage)
        before = snapshot.predecessor
        if before and self._findings[before.index].mark.status == SKIPPED and not _why_it_need_not_run(before):
            self._findings[before.index] = self._judge.resume_at(before)  # it is what this pass was given
        return self._judge.examine(snapshot)

    def finish(self) -> Check:
        """Saves a reproducer if there is a divergence, and tells the log's listeners."""
        check = conclude(self._log, self._request, self._judge, self._findings)
        if check.divergence:
            had_drifted = check.last_same != SOURCE and check.marks[check.last_same] == DRIFTED
            check.search = partial(self._judge.diagnose, check.divergence, check.last_same, had_drifted)
            check.reproducer = save_reproducer(check, self._request, self._judge.stand_ins)
        self._log.latest_check = check
        for listener in list(self._log.listeners):
            listener.show_check()
        return check


def _why_it_need_not_run(snapshot: Snapshot) -> str:
    stage = snapshot.group.stage
    if stage is Stage.CONSTANTS:
        return "it is not the program, but a module in which IREE evaluates constants"
    return f"{NEED_NOT_RUN[stage]} need not run, and was not checked" if stage in NEED_NOT_RUN else ""
