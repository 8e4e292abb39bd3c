"""Exercises whose answer is a schedule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlirlab.api.module import definition_of, entry_of
from mlirlab.api.schedule import Schedule
from mlirlab.classroom.behaviour import SEED, Behaviour
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.kinds.common import AboutProgram, new_warning, not_an_answer, unindented, what_it_gives
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.rules import Rule
from mlirlab.diagnostics import MLIRError


@dataclass(eq=False, repr=False, kw_only=True)
class WriteSchedule(Behaviour, AboutProgram[Schedule], PythonExercise[Schedule]):
    """The answer is a `Schedule`. After it and the passes in `then`, `source` obeys `rules` and means the same."""

    rules: Sequence[Rule]
    then: str = ""
    variable: str = "s"

    @property
    def cell(self) -> str:
        return (
            f'import mlirlab\n\nprogram = mlirlab.exercise("{self.name}").program  '
            f"# try {self.variable}.trace(program) in a new cell\n"
            f'{unindented(self.starter)}\nmlirlab.grade("{self.name}", {self.variable})'
        )

    def accept(self, answer: object) -> Schedule:
        if not isinstance(answer, Schedule):
            raise not_an_answer(answer, "a `mlirlab.Schedule`")
        return answer

    def check(self, answer: Schedule) -> Iterator[Finding]:
        before = self.program
        name = entry_of(before).__name__
        applies = Finding("The schedule applies", None)
        yield applies
        try:
            scheduled = answer.apply(before)
            after = scheduled.apply(self.then) if self.then else scheduled
            function = after[name]
        except MLIRError as error:
            yield replace(applies, passed=False, error=error)
            return
        yield replace(applies, passed=True, listings=(what_it_gives(scheduled),))
        if definition_of(scheduled[name]).function_type != definition_of(before[name]).function_type:
            yield Finding(f"Keeps the signature `{before[name]!r}`", False, f"found `{scheduled[name]!r}`")
            return
        if warning := new_warning(before, after):
            yield Finding("Draws no warning", False, error=warning)
        for rule in self.rules:
            yield from rule.check(after)
        # A schedule moves work and never looks at a number, so a few inputs of each shape tell as much as many.
        yield from self.compare(function, before[name], "The program gives the same answers", few_from=SEED)
