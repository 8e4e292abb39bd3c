"""Turns the findings on each snapshot into one verdict, with all that it does not cover."""

import re
from itertools import pairwise

from mlirlab.analysis.entry_points import functions_of
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import llvm
from mlirlab.ir import CallLike, Function
from mlirlab.logs import tolerance
from mlirlab.logs.findings import Finding, in_words, pass_at
from mlirlab.logs.judge import Judge
from mlirlab.logs.log import Log
from mlirlab.logs.request import Request
from mlirlab.logs.verdict import NOT_RUNNABLE, SAME, SKIPPED, Check, Mark

_CRASH = re.compile(r"(?m)^(?:PLEASE submit a bug|Please report issues|Stack dump|LLVM ERROR)")


def conclude(log: Log, request: Request, judge: Judge, findings: list[Finding]) -> Check:
    """Raises MLIRError if the call fitted no snapshot."""
    examined = {
        index: finding
        for index, finding in enumerate(findings)
        if finding.mark.status != SKIPPED and finding.unneeded is None
    }
    if not judge.references and (error := judge.wrong_call) and not judge.is_call_right:
        message = f"none of the {plural(len(examined), 'snapshot')} can run: {error.message}"
        raise MLIRError(message, error.location, hint=error.hint)
    _excuse_mixtures(log, examined)
    return Check(
        log,
        request,
        marks=tuple(examined.get(index, finding).mark for index, finding in enumerate(findings)),
        unneeded={index: finding.unneeded for index, finding in enumerate(findings) if finding.unneeded},
        subject=_subject(request, judge),
        divergence=next((finding.divergence for finding in examined.values() if finding.divergence), None),
        doubts=_doubts(log, request, judge, examined),
        gaps=[*(finding.gap for finding in examined.values() if finding.gap), *_gaps(log, request, judge)],
        stand_in_seed=request.seed if judge.stand_ins.were_used else None,
        has_source=request.source is not None,
    )


def _excuse_mixtures(log: Log, examined: dict[int, Finding]) -> None:
    """Before dumps reveal what a module pass did one function at a time, so for a while old parts meet new ones."""
    whole = [index for index in examined if log[index].placement.new is log[index].placement.root]
    for start, end in pairwise(whole):
        if log[start].header.before and examined[start].mark.status == examined[end].mark.status == SAME:
            between = (index for index in range(start + 1, end) if index in examined)
            suspects = [index for index in between if examined[index].divergence or examined[index].doubt]
            if suspects and start in log[suspects[0]].summary.culprits:
                reason = f"it mixes parts from before and after {log[start].pass_name}"
                for index in suspects:
                    examined[index] = Finding(Mark(NOT_RUNNABLE, reason))


def _doubts(log: Log, request: Request, judge: Judge, examined: dict[int, Finding]) -> list[str]:
    doubts: dict[str, None] = {}  # one for each stretch of snapshots that have the same trouble
    for previous, finding in pairwise([Finding(Mark(SAME)), *examined.values()]):
        is_repeat = previous.doubt and previous.mark.status == finding.mark.status != SAME
        if finding.doubt and not is_repeat:
            doubts[finding.doubt] = None
    if not doubts and (reason := _why_nothing_was_compared(log, request, judge, examined)):
        doubts[f"nothing was compared, as {reason}"] = None
    if loss := _loss_of_entry(log, judge, examined):
        doubts[loss] = None
    return list(doubts)


def _loss_of_entry(log: Log, judge: Judge, examined: dict[int, Finding]) -> str:
    """A check may end because a pass took the function away, and not because it lowered it beyond our reach."""
    if judge.reference is None:
        return ""
    function, entry = judge.reference.runner.function, judge.entry
    if not function.is_public or len(list(function.ancestors())) > 1:  # it may have been inlined, or serialized
        return ""
    ran = [index for index, finding in examined.items() if finding.mark.status != NOT_RUNNABLE]
    last_run = max([*ran, *judge.references])
    snapshot = next((log[index] for index in examined if index > last_run), None)
    if snapshot is None or snapshot.error or snapshot.truncated:
        return ""
    if found := functions_of(snapshot.require_ir()).get(entry):
        old, new = function.function_type, found.function_type
        is_callable = (len(old.inputs), len(old.results)) == (len(new.inputs), len(new.results))
        is_lowered = isinstance(found, llvm.Func)  # which has other arguments by design
        return (
            "" if is_callable or is_lowered else f"from {pass_at(snapshot)} on, @{entry} has other arguments or results"
        )
    if any(entry in later.dump.text for later in log[snapshot.index :]):
        return ""
    return f"from {pass_at(snapshot)} on, there is no @{entry}"


def _why_nothing_was_compared(log: Log, request: Request, judge: Judge, examined: dict[int, Finding]) -> str:
    if not judge.references:
        return "no snapshot runs"
    trials = (trial for reference in judge.references.values() for trial in reference.trials)
    if all(trial.expected.is_empty for trial in trials):
        return "the function returns and prints nothing, and changes no buffer"
    if request.source or request.expected is not None:
        return "" if any(finding.mark.status == SAME for finding in examined.values()) else "no snapshot runs"
    for index, finding in examined.items():
        is_compared = finding.mark.status != NOT_RUNNABLE and index not in judge.references
        # The first dump of some other function says nothing about any pass.
        if is_compared and log[index].placement.old is not None:
            return ""
    return "only one version of the program runs"


def _subject(request: Request, judge: Judge) -> str:
    references = list(judge.references.values())
    names = dict.fromkeys(f"@{reference.runner.function.sym_name}" for reference in references)
    subject = ", ".join(names) or (f"@{judge.entry}" if judge.entry else "The log")
    if references and references[0].runner.types and not request.arguments:
        count = sum(len(reference.trials) for reference in references)
        subject += f" on {plural(count, 'set')} of random inputs (seed {request.seed})"
    outside = {"the source": request.source, "the expected results": request.expected}
    given = [name for name, reference in outside.items() if reference is not None]
    return f"{subject}, against {' and '.join(given)}" if given else subject


def _gaps(log: Log, request: Request, judge: Judge) -> list[str]:
    gaps = []
    for reference in judge.references.values():
        answers = [trial.expected for trial in reference.trials if not trial.expected.is_empty]
        if reference.runner.types and answers and not any(tolerance.variety(a.produced) for a in answers):
            gaps.append("The answer is all zero or NaN, which could hide a fault. Pass inputs that suit the function.")
        if reference.drowned:
            gaps.append(
                f"On {plural(len(reference.drowned), 'set')} of larger inputs the answer changes, but rounding alone "
                "moves it as far. A fault that shows only on such inputs could hide there."
            )
        if judge.lacks_grid(reference.runner.function):
            gaps.append("With no grid, only the kernel's first program ran. Pass its grid to check the rest.")
        if not request.entry and (others := _other_entries(reference.runner.function)):
            gaps.append(f"@{others[0].sym_name} is public too, and did not run. Name it to check it.")
        if warning := reference.trials[0].warning:
            gaps.append(f"A part of the answer is undefined: {in_words(warning)}.")
    for snapshot in log:
        if snapshot.header.failed:
            gaps.append(f"{snapshot.pass_name} failed (snapshot {snapshot.index}), so the pipeline did not finish.")
            break
    if _CRASH.search(log[-1].messages):
        gaps.append(f"The compiler crashed after snapshot {len(log) - 1}, so the pipeline did not finish.")
    return list(dict.fromkeys(gaps))


def _other_entries(entry: Function) -> list[Function]:
    """The public functions beside it that nothing calls."""
    beside = list(entry.block or ())
    called = {op.callee.path[-1] for outer in beside for op in outer.walk() if isinstance(op, CallLike)}
    functions = (op for op in beside if isinstance(op, Function) and op is not entry)
    return [op for op in functions if op.is_public and not op.is_external and op.sym_name not in called]
