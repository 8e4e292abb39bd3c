"""What a compiler's bug looks like from outside, and whether two programs show the same one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.logs.answers import Answer
from mlirlab.logs.input_sets import InputSet
from mlirlab.logs.reference import Reference
from mlirlab.logs.tolerance import Drift, Mismatch, is_inexact
from mlirlab.reduction.case import Case
from mlirlab.reduction.compilers import Compiled, Compiler
from mlirlab.reduction.failures import Failure, in_general
from mlirlab.reduction.pipelines import Stage


class Tolerances(NamedTuple):
    """None follows the element type, as in the check of a log."""

    rtol: float | None = None
    atol: float | None = None


class WrongAnswer(NamedTuple):
    entry: str
    expected: Answer
    cause: Mismatch | MLIRError  # a wrong element, or the fault that ended the run
    compiled: Compiled

    @property
    def key(self) -> str:
        """A wrong number must not slip into an argument about what becomes of a NaN."""
        if isinstance(self.cause, MLIRError):
            return in_general(self.cause.message)
        expected = np.asarray(self.cause.expected)
        return "not a number" if is_inexact(expected.dtype) and not np.isfinite(expected) else "a number"


Symptom = Failure | WrongAnswer


def are_alike(first: Symptom, second: Symptom) -> bool:
    return type(first) is type(second) and first.key == second.key


def symptom_of(
    compiler: Compiler, stages: Sequence[Stage], case: Case, answers: Mapping[str, Answer], tolerances: Tolerances
) -> Symptom | None:
    """Raises MLIRError if it cannot be told."""
    try:
        compiled = compiler.compile(case, stages)
    except Failure as failure:
        return failure
    for entry, answer in answers.items():
        if wrong := wrong_answer(case, entry, InputSet(answer), compiled, tolerances):
            return wrong
    return None


def wrong_answer(
    case: Case, entry: str, input_set: InputSet, compiled: Compiled, tolerances: Tolerances
) -> WrongAnswer | None:
    difference = Reference(case.runner(entry), [input_set], *tolerances).difference(compiled(entry))
    if difference is None or isinstance(difference.cause, Drift):
        return None
    return WrongAnswer(entry, input_set.answer, difference.cause, compiled)
