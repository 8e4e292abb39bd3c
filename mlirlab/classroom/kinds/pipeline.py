"""Exercises whose answer is a pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlirlab.api.module import entry_of
from mlirlab.classroom.behaviour import Behaviour
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.kinds.common import AboutProgram, new_warning, not_an_answer, what_it_gives, without_comments
from mlirlab.classroom.rules import Rule
from mlirlab.diagnostics import MLIRError


@dataclass(eq=False, repr=False, kw_only=True)
class FindPipeline(Behaviour, AboutProgram[str]):
    """The answer is a pipeline, after which `source` obeys `rules` and means the same."""

    rules: Sequence[Rule]
    starter: str = ""

    @property
    def cell(self) -> str:
        return self.python_cell("pipeline", f'"{self.starter}"', "program.trace(pipeline)")

    def accept(self, answer: object) -> str:
        if isinstance(answer, list | tuple) and all(isinstance(step, str) for step in answer):
            answer = ",".join(answer)
        if not isinstance(answer, str):
            raise not_an_answer(answer, 'a pipeline such as "canonicalize,cse"')
        return without_comments(answer)

    def check(self, answer: str) -> Iterator[Finding]:
        before = self.program
        name = entry_of(before).__name__
        runs = Finding("The pipeline runs", None)
        yield runs
        try:
            after = before.apply(answer)
            function = after[name]
        except MLIRError as error:
            yield replace(runs, passed=False, error=error)
            return
        yield replace(runs, passed=True, listings=(what_it_gives(after),))
        if warning := new_warning(before, after):
            yield Finding("Draws no warning", False, error=warning)
        yield from self.compare(function, before[name], "The program gives the same answers")
        for rule in self.rules:
            yield from rule.check(after)
