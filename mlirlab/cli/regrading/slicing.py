"""Picks the statements that an answer depends on, so that a tutorial's demonstrations need not run.

It errs towards running a statement: one that only might change an object that the answer uses is kept.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import TypeVar

from mlirlab.cli.regrading.steps import DECLARED, HAND_IN, Effects, Step

Node = TypeVar("Node")


@dataclass
class _Variable:
    kind: str = "constant"  # of the step that bound it
    writer: Step | None = None  # the last step that may have changed it, which depends on those before
    reads_later: set[str] = field(default_factory=set)  # what the functions in it read when they are called
    later: Effects = field(default_factory=Effects)  # and what they change
    shares: set[str] = field(default_factory=set)  # variables whose objects it may hold


def slices(steps: Sequence[Step], own_modules: Set[str]) -> dict[Step, set[Step]]:
    """For each step that hands in an answer, all that must run for it. Importing `own_modules` may declare passes."""
    flow = _Flow()
    needs, answers = {}, []
    for step in steps:
        hands_in = bool(step.exercises) and step.kind != "definition"
        reads = flow.read_by(step)
        if hands_in or (HAND_IN in reads and step.kind != "definition"):
            answers.append(step)
            reads |= flow.closure([DECLARED])
        changed = flow.changed_by(step, flow.read_by(step))
        if step.imports & own_modules:
            changed.add(DECLARED)
        needs[step] = flow.record(step, reads, changed)
    return {answer: _reachable([answer], needs.__getitem__) for answer in answers}


class _Flow:
    """What is known of the notebook's variables after the steps so far."""

    def __init__(self) -> None:
        self._variables: defaultdict[str, _Variable] = defaultdict(_Variable)

    def closure(self, names: Iterable[str]) -> set[str]:
        return _reachable(names, lambda name: self._variables[name].reads_later)

    def read_by(self, step: Step) -> set[str]:
        return self.closure(step.reads)

    def changed_by(self, step: Step, reads: Set[str]) -> set[str]:
        effects = step.now
        if step.kind == "definition":  # of all that it reads, only its decorators run
            reads = self.closure(step.reads - step.reads_later)
        elif step.kind != "magic":
            effects |= step.later
        for name in reads - {DECLARED} if step.kind != "magic" else ():
            effects |= self._variables[name].later
        changed = effects.stored | {name for name in effects.passed if self._is_data(name)}
        changed |= {name for name in effects.called if self._is_data(name) or self._is_definition(name)}
        return _reachable(changed, lambda name: self._variables[name].shares)

    def record(self, step: Step, reads: Set[str], changed: Set[str]) -> set[Step]:
        """Returns the steps that this one depends on directly."""
        inputs = [self._variables[name] for name in reads | changed | (step.binds - step.replaces)]
        needs = {variable.writer for variable in inputs if variable.writer}
        sources = [self._variables[name] for name in step.reads]
        reads_later = set(step.reads_later).union(*(source.reads_later for source in sources))
        later = step.later
        for source in sources:
            later |= source.later
        shares = {name for name in step.reads - step.reads_later if self._is_data(name)}
        for name in step.replaces:
            self._variables[name] = _Variable()
        for name in step.binds:
            variable = self._variables[name]
            variable.kind = variable.kind if step.kind == "magic" else step.kind
            variable.shares |= shares
        for name in step.binds | changed:
            variable = self._variables[name]
            variable.writer = step
            if step.kind != "magic":
                variable.reads_later |= reads_later
                variable.later |= later
        return needs

    def _is_data(self, name: str) -> bool:
        return self._variables[name].kind in ("assignment", "other")

    def _is_definition(self, name: str) -> bool:
        return self._variables[name].kind == "definition"


def _reachable(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = set(following(waiting.pop())) - found
        found |= new
        waiting += new
    return found
