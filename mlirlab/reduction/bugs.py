"""Finds what a compiler does wrong with a program, then makes both the program and the pipeline small."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.logs.answers import Answer
from mlirlab.logs.input_sets import InputSet, random_input_sets
from mlirlab.reduction.case import Case, Inputs, require_defined
from mlirlab.reduction.compilers import Compiler, is_stop
from mlirlab.reduction.failures import Failure
from mlirlab.reduction.pipelines import Stage
from mlirlab.reduction.search import Search
from mlirlab.reduction.symptoms import Symptom, Tolerances, are_alike, symptom_of, wrong_answer
from mlirlab.syntax import to_text

_SHORT_ENOUGH = 16  # lines; a program may grow to this in return for needing fewer passes


class NoBug(MLIRError):
    """The compiler gets the program right."""


class Call(NamedTuple):
    """What the user said about how to run the program. With no `inputs` they are random."""

    entry: str | None = None
    inputs: Inputs | None = None
    seed: int = 0


class Bug(NamedTuple):
    compiler: Compiler
    stages: Sequence[Stage]
    case: Case
    symptom: Symptom
    tolerances: Tolerances

    def shown_by(self, case: Case, stages: Sequence[Stage], answers: dict[str, Answer] | None = None) -> "Bug | None":
        """The same bug, with that program and those passes."""
        with suppress(MLIRError):
            symptom = symptom_of(self.compiler, stages, case, answers or case.run(), self.tolerances)
            if symptom is not None and are_alike(symptom, self.symptom):
                return self._replace(stages=stages, case=case, symptom=symptom)
        return None


def find_bug(compiler: Compiler, passes: str, case: Case, call: Call, tolerances: Tolerances) -> Bug:
    stages = compiler.stages(passes)
    compiler.prepare_for(case)
    try:
        compiled = compiler.compile(case, stages)
    except Failure as failure:
        return Bug(compiler, stages, case.with_calls(*call), failure, tolerances)
    obstacle, compared = None, []
    for entry in _entries(case, call):
        try:
            for input_set in _defined_sets(case, entry, call):
                if wrong := wrong_answer(case, entry, input_set, compiled, tolerances):
                    return Bug(
                        compiler, stages, replace(case, calls={entry: input_set.answer.inputs}), wrong, tolerances
                    )
            compared.append(f"@{entry}")
        except MLIRError as error:
            obstacle = obstacle or error
    if obstacle or not compared:
        raise obstacle or MLIRError("this module has no function")
    if call.inputs is None:
        hint = "if it takes special inputs to show the bug, give them"
        raise NoBug(f"{compiler.name} does not crash, and keeps the answer of {', '.join(compared)}", hint=hint)
    raise NoBug(f"{compiler.name} does not crash, and keeps the answer of {compared[0]} on these inputs")


def _entries(case: Case, call: Call) -> list[str]:
    is_one = call.entry or call.inputs is not None
    return [case.function(call.entry).sym_name] if is_one else case.entries()


def _defined_sets(case: Case, entry: str, call: Call) -> list[InputSet]:
    runner = case.runner(entry)
    sets = random_input_sets(runner, call.seed) if call.inputs is None else [InputSet(runner.run(call.inputs))]
    require_defined(sets[0].answer)
    return [input_set for input_set in sets if not input_set.answer.flaws]


class BugSearch:
    """`best` shows the bug at every moment, so the search may be left at any."""

    def __init__(self, bug: Bug) -> None:
        bug.compiler.expect_smaller_programs()
        self.best = bug
        self.tests = 0

    @property
    def progress(self) -> str:
        lines, passes = plural(self.best.case.lines, "line"), plural(len(self.best.stages), "pass", "passes")
        left = f"{lines} and {passes}" if self.best.compiler.has_passes else lines
        return f"Reducing: {left} after {plural(self.tests, 'test')}"

    def run(self) -> Iterator[None]:
        """Pauses after each candidate."""
        yield from self._drop_last_passes()
        yield from self._shrink(self.best, lambda smaller: True)
        stages = self.best.stages
        yield from self._drop_passes()
        if self.best.stages != stages:
            yield from self._shrink(self.best, lambda smaller: True)
        yield from self._start_later()

    def _shown_by(self, case: Case, stages: Sequence[Stage], answers: dict[str, Answer] | None = None) -> Bug | None:
        self.tests += 1
        return self.best.shown_by(case, stages, answers)

    def _keeps(self, stages: Sequence[Stage]) -> bool:
        shorter = self._shown_by(self.best.case, stages)
        self.best = shorter or self.best
        return shorter is not None

    def _shrink(self, start: Bug, is_better: Callable[[Bug], bool]) -> Iterator[None]:
        def is_interesting(case: Case, answers: dict[str, Answer]) -> bool:
            smaller = self._shown_by(case, start.stages, answers)
            if smaller and is_better(smaller):
                self.best = smaller
            return smaller is not None

        return Search(start.case, is_interesting).run()

    def _drop_last_passes(self) -> Iterator[None]:
        """By bisection, and first of all, since it makes every later test quicker."""
        too_few = 0
        while self.best.compiler.has_passes and too_few + 1 < len(self.best.stages):
            count = (too_few + len(self.best.stages)) // 2
            if not self._keeps(self.best.stages[:count]):
                too_few = count
            yield

    def _drop_passes(self) -> Iterator[None]:
        """A pass that refuses a program may do so rightly, once those that prepare for it are gone."""
        if isinstance(self.best.symptom, Failure) and not self.best.symptom.is_crash:
            return
        for position in reversed(range(len(self.best.stages))):
            stages = self.best.stages
            if not is_stop(stages[position]):
                self._keeps([*stages[:position], *stages[position + 1 :]])
                yield

    def _start_later(self) -> Iterator[None]:
        """The first passes may only bring the program into the form that the guilty one gets wrong."""
        compiler, stages, case, _, _ = self.best
        allowed = max(case.lines, _SHORT_ENOUGH)
        for count in reversed(range(1, len(stages) if compiler.has_passes else 0)):
            later = None
            with suppress(Failure, MLIRError):
                later = self._shown_by(
                    replace(case, text=to_text(compiler.transform(case, stages[:count]))), stages[count:]
                )
            yield
            if later:
                if later.case.lines <= allowed:
                    self.best = later
                yield from self._shrink(later, lambda smaller: smaller.case.lines <= allowed)
                return
