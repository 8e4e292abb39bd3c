"""Exercises whose answer is something that a cell of Python defines."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from mlirlab.classroom.behaviour import SEED
from mlirlab.classroom.exercises import Answer, Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.kinds.common import not_an_answer, unindented
from mlirlab.classroom.slips import raised

Defined = TypeVar("Defined", bound=Callable[..., object])


@dataclass(eq=False, repr=False, kw_only=True)
class PythonExercise(Exercise[Answer]):
    """`starter` is Python. The answer is its `variable`, or else its last function or class."""

    starter: str
    variable: str = ""

    @property
    def answer_name(self) -> str:
        return self.variable or re.findall(r"^(?:def|class) (\w+)", unindented(self.starter), re.MULTILINE)[-1]

    @property
    def cell(self) -> str:
        starter = unindented(self.starter)
        gap = "" if starter.startswith(("import ", "from ")) else "\n\n"
        return f'import mlirlab\n{gap}{starter}\n\n\nmlirlab.grade("{self.name}", {self.answer_name})'


@dataclass(frozen=True)
class Requirement(Generic[Defined]):
    """`fault(answer, rng)` tries the answer, and says what is wrong with it. If nothing is, it returns None."""

    text: str
    fault: Callable[[Defined, np.random.Generator], str | None]


@dataclass(eq=False, repr=False, kw_only=True)
class WritePython(PythonExercise[Callable[..., object]]):
    """The answer is a function or a class, which must meet each of `requirements`."""

    requirements: Sequence[Requirement]

    def accept(self, answer: object) -> Callable[..., object]:
        if not callable(answer):
            raise not_an_answer(answer, f"`{self.answer_name}` itself")
        return answer

    def check(self, answer: Callable[..., object]) -> Iterator[Finding]:
        for requirement in self.requirements:
            yield Finding(requirement.text, None)
            try:
                fault = requirement.fault(answer, np.random.default_rng(SEED))
            except (Exception, SystemExit) as error:
                yield raised(requirement.text, error)
            else:
                yield Finding(requirement.text, not fault, fault or "")
