"""Tries the suspects in turn: first single ops, then several together, then whole steps."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import TypeVar

import numpy as np

from mlirlab.caps import limits
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import CONSTANT, Op, scalar_of
from mlirlab.ir.collector import collector_paused
from mlirlab.logs.answers import Answer
from mlirlab.logs.culprit.experiments import Experiments, MakeRunner, Watched
from mlirlab.logs.culprit.lookalikes import Lookalikes, changed_constants
from mlirlab.logs.culprit.pairing import Pairing
from mlirlab.logs.culprit.repairs import Repair, literal_of, unit_of
from mlirlab.logs.culprit.result import Contrast, Culprit, Diagnosis, Quote, dispatch_of, quote
from mlirlab.logs.culprit.steps import StepMatch, are_alike
from mlirlab.logs.culprit.trace import MOST_OPS, Output, Step, Trace
from mlirlab.logs.reference import Trial
from mlirlab.logs.tolerance import differing

_MOST_BY_VALUE, _MOST_TRIED = 12, 40  # repairs
_FEW = 12  # edits; a pass that made more has rewritten the function, and then values say more than structure
_MOST_TOGETHER = 6  # repairs that are found one after the other
_MOST_STEPS, _MOST_ORIGINS = 12, 2
_RIGHT_ANSWER, _LATER_VALUES = "the answer is right", "later values come right"

Suspect = TypeVar("Suspect")


@collector_paused()
def diagnose(before: ModuleOp, after: ModuleOp, make_runner: MakeRunner, trial: Trial) -> Diagnosis:
    """`before` gives the answer that `trial` expects, and `after` does not."""
    search = _Search(before, after.clone(), make_runner, trial)
    return search.by_one_repair() or search.by_several_repairs() or search.by_steps()


class _Search:
    def __init__(self, before: ModuleOp, after: ModuleOp, make_runner: MakeRunner, trial: Trial) -> None:
        self._trial = trial
        self._start = time.process_time()
        self._pairing = Pairing(before, after)
        self._experiments = Experiments(after, make_runner, trial, self._pairing.new_ops)
        old = Experiments(before, make_runner, trial, self._pairing.old_ops)
        self._budget = _budget(old.answer, self._experiments.answer)
        self._before = old.watch()
        self._after = self._experiments.watch()
        self._lookalikes = Lookalikes(self._before.trace)
        self._edits = sorted(filter(self._has_right_inputs, self._pairing.repairs()), key=self._rank)
        self._steps = StepMatch(self._before.trace, self._after.trace)

    def _has_time(self, share: float) -> bool:
        return time.process_time() - self._start < share * limits.culprit_seconds

    def _in_time(self, suspects: Iterable[Suspect], share: float) -> Iterator[Suspect]:
        """Until that share of the time is used up, so that some is left for the later ways of searching."""
        return takewhile(lambda _: self._has_time(share), suspects)

    def _rank(self, repair: Repair) -> tuple[bool, float]:
        """First the ops whose numbers have changed, in the order in which they were first needed."""
        seen = self._after.trace.seen
        needers = repair.site.result.users if repair.site.has(CONSTANT) else [repair.site]
        order = min((seen[op].order for op in needers if op in seen), default=np.inf)
        return self._give_the_same(repair.old, repair.new), order

    def _give_the_same(self, old_op: Op | None, new_op: Op | None) -> bool:
        old = self._before.trace.seen.get(old_op) if old_op else None
        new = self._after.trace.seen.get(new_op) if new_op else None
        return bool(old and new and new.result.numbers.size and new.result.equals(old.result))

    def _has_right_inputs(self, repair: Repair) -> bool:
        """A repair that goes round a wrong operand would cure the program, and blame the op after the wrong one."""
        makers = filter(None, (value.defining_op for value in repair.bypassed))
        pairing = self._pairing
        return all(pairing.is_kept(op) or self._give_the_same(pairing.old_of.get(op), op) for op in makers)

    # Ops.

    def by_one_repair(self) -> Diagnosis | None:
        constants = changed_constants(self._pairing.old_ops, self._pairing.new_ops)
        by_value = chain(
            *(islice(each, _MOST_BY_VALUE) for each in (self._lookalikes.repairs(self._after.trace), constants))
        )
        suspects = chain(self._edits, by_value) if len(self._edits) <= _FEW else chain(by_value, self._edits)
        for repair in self._in_time(islice(suspects, _MOST_TRIED), 0.5):
            if self._experiments.is_right_with([repair], self._budget):
                return self._blame_op([repair], _RIGHT_ANSWER)
        return None

    def by_several_repairs(self) -> Diagnosis | None:
        """A faulty pattern strikes wherever it matches. The first of its victims must be needed for the cure."""
        edits = [edit for edit in self._edits if edit.new and edit.old and not self._give_the_same(edit.old, edit.new)]
        for repairs in self._in_time(chain([edits], self._chains()), 0.7):
            cure = self._cure(self._experiments.watch(repairs)) if repairs else ""
            if cure and not self._cure(self._experiments.watch(repairs[1:])):
                return self._blame_op(repairs, cure)
        return None

    def _chains(self) -> Iterator[list[Repair]]:
        """Each repair lets the values be matched a little further."""
        repairs: list[Repair] = []
        for _ in range(_MOST_TOGETHER):
            done = {repair.new for repair in repairs}
            trace = self._experiments.watch(repairs).trace if repairs else self._after.trace
            proposed = (repair for repair in self._lookalikes.repairs(trace) if repair.new not in done)
            if (repair := next(proposed, None)) is None:
                return
            repairs = [*repairs, repair]
            yield repairs

    def _cure(self, watched: Watched, given: np.ndarray | None = None) -> str:
        """What got better, if anything. To find the `given` array again proves nothing."""
        if watched.is_right:
            return _RIGHT_ANSWER
        recovered = StepMatch(self._before.trace, watched.trace).recovered
        gained = map(self._steps.old_output, recovered - self._steps.recovered)
        telling = [array for array in gained if given is None or not are_alike(array, given)]
        # A repaired op that is a step makes its old result by construction, so one gain is too few.
        is_better = len(telling) > (given is None) and recovered >= self._steps.recovered
        return _LATER_VALUES if is_better else ""

    def _blame_op(self, repairs: Sequence[Repair], cure: str) -> Diagnosis:
        repair = repairs[0]
        op = repair.new or repair.old
        assert op is not None
        right = self._experiments.watch(repairs, focus=repair.site).trace
        wrong = self._experiments.watch(focus=repair.site).trace
        own = list(islice(_own_contrasts(right, wrong), 1)) if repair.new else []
        if not own and repair.number is not None and (literal := literal_of(op)):
            numbers = (np.asarray(number, scalar_of(literal.type).dtype) for number in (repair.number, literal.number))
            own = [Contrast("Its number", *numbers)]
        contrasts = own
        if not own or own[0].found.size == 1 or op not in (step.op for step in wrong.steps):
            contrasts = own + list(islice(chain(_step_contrasts(right, wrong), self._output_contrasts()), 1))
        others = f" and {len(repairs) - 1} more like it" if len(repairs) > 1 else ""
        related = _place_of(repair.new) if repair.new else []
        if repair.old and repair.new:
            label = "it stands for" if repair.number is None else "before the pass, see"
            related.insert(0, (label, quote(repair.old)))
        return _naming(op, f"{_deed(repair)} With that{others} undone, {cure}.", contrasts, related)

    def _output_contrasts(self) -> Iterator[Contrast]:
        found = self._experiments.answer.outputs if self._experiments.answer else {}
        for name, expected in self._trial.wanted.items():
            is_comparable = name in found and found[name].shape == expected.shape and expected.dtype.kind not in "OU"
            if is_comparable and differing(expected, found[name], rtol=0.0).any():
                yield Contrast(f"The function's {name}", expected, found[name])

    # Steps.

    def by_steps(self) -> Diagnosis:
        for number, position in self._in_time(self._steps.strangers[:_MOST_STEPS], 1):
            step = self._after.trace.steps[number]
            for origin in self._steps.likeliest_origins(step.outputs[position])[:_MOST_ORIGINS]:
                expected = self._steps.old_output(origin)
                if cure := self._cure(self._experiments.watch(replacements={(number, position): expected}), expected):
                    return self._blame_step(step, step.outputs[position], origin, cure)
        explanation = "The values of the two programs cannot be matched, and no repair that was tried mends the answer."
        if not (self._before.is_whole and self._after.is_whole):
            explanation += f" Only the start of the run was followed, {MOST_OPS:,} ops at most."
        if not self._has_time(0.5):
            explanation += f" The search was cut short by mlirlab.limits.culprit_seconds = {limits.culprit_seconds}."
        lost = self._steps.first_lost()
        related = [("the first old value that is no longer made came from", quote(lost.op))] if lost else []
        return Diagnosis(None, explanation, list(islice(self._output_contrasts(), 1)), related)

    def _blame_step(self, step: Step, found: np.ndarray, origin: Output, cure: str) -> Diagnosis:
        expected = self._steps.old_output(origin)
        shape = max(found.shape, expected.shape, key=len)  # one of them may have been flattened
        contrast = Contrast(_made_by(step.op), expected.reshape(shape), found.reshape(shape))
        was = "it stands for", quote(self._before.trace.steps[origin[0]].op)
        if feeders := self._steps.unmatched_feeders(step):
            explanation = (
                f"That is the first wrong value that can be matched: with the old one in its place, {cure}. "
                "But what it was computed from has no counterpart before the pass, so the fault may lie earlier."
            )
            related = [("it goes wrong by", quote(step.op)), was, ("it reads from", quote(feeders[-1].op))]
            return Diagnosis(None, explanation, [contrast], related)
        explanation = f"The arrays that it reads agree. With the old value in place of what it makes, {cure}."
        if step.op.regions or dispatch_of(step.op):
            explanation += " No one op inside it can be blamed."
        return _naming(step.op, explanation, [contrast], [was] if was[1] != quote(step.op) else [])


def _budget(before: Answer | None, after: Answer | None) -> float:
    """A wrong repair often makes a loop endless. The right one takes about as long as one of the two programs."""
    return 8 * max(before.meter.steps, after.meter.steps) + 1000 if before and after else np.inf


def _naming(op: Op, explanation: str, contrasts: list[Contrast], related: list[tuple[str, Quote]]) -> Diagnosis:
    """A program that fails may have no values to show."""
    line, text = quote(op)
    _, expected, found = contrasts[0] if contrasts else ("", np.empty(0), np.empty(0))
    return Diagnosis(Culprit(text, line, dispatch_of(op), expected, found), explanation, contrasts, related)


def _deed(repair: Repair) -> str:
    if repair.new is None:
        return "The pass dropped this op, so its line is one from before the pass."
    if repair.old is None:
        return "The pass added this op."
    if repair.anchor:
        return "The pass moved this op."
    if repair.number is not None:
        return f"This constant should be {repair.number:.7g}."
    if repair.new.signature() == repair.old.signature():
        return "The pass gave this op other operands."
    return "The pass changed this op."


def _place_of(op: Op) -> list[tuple[str, Quote]]:
    """What helps to find one's way: the op that a constant is for, and the body or loop around."""
    if op.has(CONSTANT):
        return [("it is used at", quote(user)) for user in islice(op.result.users, 1)]
    return [("it is inside", quote(op.parent_op))] if unit_of(op) not in (op, op.parent) else []


def _made_by(op: Op) -> str:
    return f"What {op.spelling or op.name} at line {quote(op).line} makes"


def _differ(expected: np.ndarray, found: np.ndarray) -> bool:
    is_comparable = expected.shape == found.shape and found.dtype != object
    return is_comparable and expected.tobytes() != found.tobytes() and bool(differing(expected, found, 0.0).any())


def _own_contrasts(right: Trace, wrong: Trace) -> Iterator[Contrast]:
    for run, results in enumerate(zip(right.focused, wrong.focused), 1):
        first = "Its first result" if len(wrong.focused) > 1 else "Its result"
        title = f"Its result, in run {run:,} of this op" if run > 1 else first
        yield from (Contrast(title, *pair) for pair in zip(*results) if _differ(*pair))


def _step_contrasts(right: Trace, wrong: Trace) -> Iterator[Contrast]:
    """A splat that is wrong all over shows nothing."""
    for right_step, wrong_step in zip(right.steps, wrong.steps):
        if right_step.op is not wrong_step.op:
            return
        for expected, found in zip(right_step.outputs, wrong_step.outputs):
            if _differ(expected, found) and (expected != expected.flat[0]).any():
                yield Contrast(_made_by(wrong_step.op), expected, found)
