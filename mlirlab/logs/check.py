"""Runs every snapshot on the same inputs, to find the first pass that changed the answer."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from numbers import Real
from os import PathLike
from typing import NamedTuple

from mlirlab.analysis.entry_points import entry_candidates, find_function, functions_of
from mlirlab.diagnostics import Diagnostic, MLIRError, plural
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.workgroups import WorkgroupQuery
from mlirlab.dialects.tt.programs import GridQuery
from mlirlab.ir import ISOLATED, CallLike, Function, Op, OpaqueOp
from mlirlab.logs import tolerance
from mlirlab.logs.answers import Runner
from mlirlab.logs.input_sets import InputSet, random_input_sets
from mlirlab.logs.log import Log
from mlirlab.logs.reference import Difference, Reference
from mlirlab.logs.reproducer import save_reproducer
from mlirlab.logs.restarts import restarts
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.verdict import DIFFERENT, NOT_RUNNABLE, SAME, Check, Divergence, Mark
from mlirlab.runtime import arguments
from mlirlab.syntax import scalable

Progress = Callable[[Sequence[Snapshot]], Iterable[Snapshot]]
_CRASH = re.compile(r"(?m)^(?:PLEASE submit a bug|Please report issues|Stack dump|LLVM ERROR)")


class Request(NamedTuple):
    """What to check. `Log.entry_candidates` lists the likely entries."""

    entry: str | None = None
    arguments: Sequence[object] = ()  # none: random ones
    grid: Sequence[int] | None = None
    constants: Sequence[int] | None = None
    rtol: float | None = None
    atol: float | None = None
    seed: int = 0
    reproducer: str | PathLike[str] | None = None


def check_log(log: Log, request: Request, progress: Progress = iter) -> Check:
    """Raises MLIRError if the request itself is wrong: no such function, or arguments that fit no snapshot."""
    for name, value in (("rtol", request.rtol), ("atol", request.atol)):
        if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):  # NaN would let all pass
            raise MLIRError(f"{name} must be a finite number from 0 up, but it is {value!r}")
    checker = Checker(log, request)
    for snapshot in progress(log):
        checker.examine(snapshot)
    return checker.finish()


class _Finding(NamedTuple):
    mark: Mark
    divergence: Divergence | None = None
    doubt: str = ""  # why the check as a whole cannot say "same"


class Checker:
    """Give it every snapshot in order, then call `finish`."""

    def __init__(self, log: Log, request: Request) -> None:
        self._log, self._request = log, request
        self._entry = self._first_entry()
        self._restarts = restarts(log)
        self._findings: list[_Finding] = []
        self._reference: Reference | None = None
        self._references: dict[int, Reference] = {}  # by snapshot: one, unless the log is of several programs
        self._wrong_call: MLIRError | None = None
        self._is_call_right = False

    def _first_entry(self) -> str:
        if self._request.entry:
            return str(self._request.entry).removeprefix("@")
        return self._log.entry().sym_name if self._log.entry_candidates() else ""

    def examine(self, snapshot: Snapshot) -> None:
        previous = self._findings[-1] if self._findings else None
        ran_before = previous is not None and previous.mark.status != NOT_RUNNABLE
        if previous and ran_before and not snapshot.truncated and not snapshot.changed:
            self._findings.append(previous)
            return
        try:
            root = snapshot.require_ir()
        except MLIRError as error:
            self._findings.append(_Finding(Mark(NOT_RUNNABLE, _in_words(error)), doubt=self._unreadable(snapshot)))
            return
        try:
            self._findings.append(self._run(snapshot, root))
        except MLIRError as error:
            if isinstance(error, arguments.Mismatch):
                self._wrong_call = self._wrong_call or error
            doubt = self._unreadable(snapshot) if _stopped_at_misread_op(root, error) else ""
            self._findings.append(_Finding(Mark(NOT_RUNNABLE, _in_words(error)), doubt=doubt))

    def _unreadable(self, snapshot: Snapshot) -> str:
        """That may be the pass's fault or ours, so it is a doubt."""
        if self._reference is None or snapshot.truncated:
            return ""
        doubt = f"the IR after {snapshot.cause} (snapshot {snapshot.index}) does not parse or verify"
        if self._log.had_pretty_locations:
            doubt += "; try a log printed without --mlir-pretty-debuginfo"
        return doubt

    def _run(self, snapshot: Snapshot, root: ModuleOp) -> _Finding:
        may_be_another = snapshot.index in self._restarts
        if may_be_another and self._is_another_program(snapshot, root):
            self._reference = None
            if not self._request.entry and (candidates := entry_candidates(root)):
                self._entry = candidates[0].sym_name
        self._follow_rename(snapshot, root)
        runner = self._runner(root)
        if self._reference is None:
            self._start(snapshot, runner)
            return _Finding(Mark(SAME))
        difference = self._reference.difference(runner)
        if difference is None:
            return _Finding(Mark(SAME))
        if may_be_another and self._findings[-1].mark.status != DIFFERENT:
            doubt = (
                f"the answer changes at snapshot {snapshot.index}, where the pipeline starts again: either that is "
                f"the next program of a --split-input-file run, or {snapshot.cause} is at fault"
            )
            self._start(snapshot, runner)
            return _Finding(Mark(SAME), doubt=doubt)
        return self._judge(snapshot, runner, difference)

    def _follow_rename(self, snapshot: Snapshot, root: ModuleOp) -> None:
        if self._reference is None or self._entry in functions_of(root):
            return
        first_name = self._reference.runner.function.sym_name
        if first_name in functions_of(root):  # the renamed one was in a module compiled on the side
            self._entry = first_name
        else:
            self._entry = snapshot.diff().renames.get(self._entry, self._entry)

    def _runner(self, root: ModuleOp) -> Runner:
        try:
            function = find_function(root, self._entry or None)
        except MLIRError as error:
            if self._entry and not error.location:
                self._wrong_call = self._wrong_call or error
            raise
        return Runner(function, self._request.grid, self._request.constants)

    def _is_another_program(self, snapshot: Snapshot, root: ModuleOp) -> bool:
        """The first pass of a pipeline does not take away the entry or change its type, if it did not before."""
        if self._reference is None:
            return not snapshot.placement.root or not snapshot.placement.root.is_stand_in
        function = functions_of(root).get(self._entry)
        return function is None or function.function_type != self._reference.runner.function.function_type

    def _start(self, snapshot: Snapshot, runner: Runner) -> None:
        request = self._request
        try:
            if request.arguments:
                sets = [InputSet(runner.run(request.arguments))]
            else:
                sets = random_input_sets(runner, request.seed)
        except MLIRError as error:
            self._is_call_right |= not isinstance(error, arguments.Mismatch)
            raise
        self._reference = self._references[snapshot.index] = Reference(runner, sets, request.rtol, request.atol)

    def _judge(self, snapshot: Snapshot, runner: Runner, difference: Difference) -> _Finding:
        """A difference is the pass's fault only if the comparison was fair."""
        assert self._reference is not None
        cause, where = difference.cause, f"{snapshot.cause} (snapshot {snapshot.index})"
        reason = _in_words(cause) if isinstance(cause, MLIRError) else str(cause)
        if self._lacks_grid(runner.function) and not self._lacks_grid(self._reference.runner.function):
            doubt = f"from {where} on, the kernel shares its work among workgroups; pass its grid"
            return _Finding(Mark(NOT_RUNNABLE, "it does only a part of its work without a grid"), doubt=doubt)
        if difference.undefined:
            doubt = f"the answer changes at {where}, but MLIR leaves it undefined: {_in_words(difference.undefined)}"
            return _Finding(Mark(NOT_RUNNABLE, f"{reason}, but the reference's answer is undefined"), doubt=doubt)
        divergence = Divergence(snapshot.index, self._entry, difference.inputs, isinstance(cause, MLIRError))
        return _Finding(Mark(DIFFERENT, reason, None if isinstance(cause, MLIRError) else cause), divergence)

    def _lacks_grid(self, function: Function) -> bool:
        return self._request.grid is None and _reads_grid(function)

    def finish(self) -> Check:
        """Saves a reproducer if there is a divergence, and tells the log's listeners."""
        check, request = self._conclusion(), self._request
        if check.divergence:
            check.reproducer = save_reproducer(check, request.reproducer, request.grid, request.constants)
        self._log.latest_check = check
        for listener in list(self._log.listeners):
            listener.show_check()
        return check

    def _conclusion(self) -> Check:
        if not self._references and self._wrong_call and not self._is_call_right:
            message = f"none of the {plural(len(self._log), 'snapshot')} can run: {self._wrong_call.message}"
            raise MLIRError(message, self._wrong_call.location, hint=self._wrong_call.hint)
        self._excuse_mixtures()
        marks = tuple(finding.mark for finding in self._findings)
        divergence = next((finding.divergence for finding in self._findings if finding.divergence), None)
        doubts: dict[str, None] = {}  # one for each stretch of snapshots that have the same trouble
        for previous, finding in pairwise([_Finding(Mark(SAME)), *self._findings]):
            if finding.doubt and not (previous.doubt and previous.mark.status == finding.mark.status == NOT_RUNNABLE):
                doubts[finding.doubt] = None
        if not doubts and (reason := self._why_nothing_was_compared()):
            doubts[f"nothing was compared, as {reason}"] = None
        if loss := self._loss_of_entry():
            doubts[loss] = None
        return Check(self._log, marks, self._subject(), divergence, list(doubts), self._gaps())

    def _excuse_mixtures(self) -> None:
        """Before dumps reveal what a module pass did one function at a time, so for a while old parts meet new ones."""
        log, findings = self._log, self._findings
        whole = [snapshot.index for snapshot in log if snapshot.placement.new is snapshot.placement.root]
        for start, end in pairwise(whole):
            if log[start].header.before and findings[start].mark.status == findings[end].mark.status == SAME:
                suspects = [
                    index for index in range(start + 1, end) if findings[index].divergence or findings[index].doubt
                ]
                if suspects and start in log[suspects[0]].summary.culprits:
                    reason = f"it mixes parts from before and after {log[start].pass_name}"
                    for index in suspects:
                        findings[index] = _Finding(Mark(NOT_RUNNABLE, reason))

    def _loss_of_entry(self) -> str:
        """A check may end because a pass took the function away, and not because it lowered it beyond our reach."""
        if self._reference is None or self._findings[-1].mark.status != NOT_RUNNABLE:
            return ""
        function = self._reference.runner.function
        if not function.is_public or len(list(function.ancestors())) > 1:  # it may have been inlined, or serialized
            return ""
        last_run = max(index for index, finding in enumerate(self._findings) if finding.mark.status != NOT_RUNNABLE)
        snapshot = self._log[last_run + 1]
        where = f"{snapshot.cause} (snapshot {snapshot.index})"
        if snapshot.error or snapshot.truncated:
            return ""
        if found := functions_of(snapshot.require_ir()).get(self._entry):
            old, new = function.function_type, found.function_type
            is_callable = (len(old.inputs), len(old.results)) == (len(new.inputs), len(new.results))
            return "" if is_callable else f"from {where} on, @{self._entry} has other arguments or results"
        if any(self._entry in later.text for later in self._log[snapshot.index :]):
            return ""
        return f"from {where} on, there is no @{self._entry}"

    def _why_nothing_was_compared(self) -> str:
        if not self._references:
            return "no snapshot runs"
        trials = (trial for reference in self._references.values() for trial in reference.trials)
        if all(trial.expected.is_empty for trial in trials):
            return "the function returns and prints nothing, and changes no buffer"
        for snapshot, finding in zip(self._log, self._findings):
            is_compared = finding.mark.status != NOT_RUNNABLE and snapshot.index not in self._references
            # The first dump of some other function says nothing about any pass.
            if is_compared and snapshot.placement.old is not None:
                return ""
        return "only one version of the program runs"

    def _subject(self) -> str:
        references = list(self._references.values())
        names = dict.fromkeys(f"@{reference.runner.function.sym_name}" for reference in references)
        subject = ", ".join(names) or (f"@{self._entry}" if self._entry else "The log")
        if references and references[0].runner.types and not self._request.arguments:
            count = sum(len(reference.trials) for reference in references)
            subject += f" on {plural(count, 'set')} of random inputs (seed {self._request.seed})"
        return subject

    def _gaps(self) -> list[str]:
        gaps = []
        for reference in self._references.values():
            answers = [trial.expected for trial in reference.trials if not trial.expected.is_empty]
            if reference.runner.types and answers and not any(tolerance.variety(a.produced) for a in answers):
                gaps.append(
                    "The answer is all zero or NaN, which could hide a fault. Pass inputs that suit the function."
                )
            if self._lacks_grid(reference.runner.function):
                gaps.append("With no grid, only the kernel's first program ran. Pass its grid to check the rest.")
            if not self._request.entry and (others := _other_entries(reference.runner.function)):
                gaps.append(f"@{others[0].sym_name} is public too, and did not run. Name it to check it.")
            if warning := reference.trials[0].warning:
                gaps.append(f"A part of the answer is undefined: {_in_words(warning)}.")
        for snapshot in self._log:
            if snapshot.header.failed:
                gaps.append(f"{snapshot.pass_name} failed (snapshot {snapshot.index}), so the pipeline did not finish.")
                break
        if _CRASH.search(self._log[-1].messages):
            gaps.append(f"The compiler crashed after snapshot {len(self._log) - 1}, so the pipeline did not finish.")
        return list(dict.fromkeys(gaps))


def _in_words(diagnostic: Diagnostic) -> str:
    return f"line {diagnostic.line}: {diagnostic.message}" if diagnostic.line else diagnostic.message


def _other_entries(entry: Function) -> list[Function]:
    """The public functions beside it that nothing calls."""
    beside = list(entry.block or ())
    called = {op.callee.path[-1] for outer in beside for op in outer.walk() if isinstance(op, CallLike)}
    functions = (op for op in beside if isinstance(op, Function) and op is not entry)
    return [op for op in functions if op.is_public and not op.is_external and op.sym_name not in called]


def _stopped_at_misread_op(root: ModuleOp, error: MLIRError) -> bool:
    """In a log, a known op that is written in an unknown way stays opaque. A broken one looks just the same."""
    misread = (op for op in root.walk() if isinstance(op, OpaqueOp) and op.reason and op.reason != scalable.REFUSAL)
    return any(op.location and op.location.line == error.line for op in misread)


def _reads_grid(op: Op) -> bool:
    """A dispatch in the function, which is isolated, brings a grid of its own."""
    inner = (nested for region in op.regions for block in region.blocks for nested in block)
    return any(
        isinstance(nested, WorkgroupQuery | GridQuery) or (not nested.has(ISOLATED) and _reads_grid(nested))
        for nested in inner
    )
