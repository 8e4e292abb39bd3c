"""What grading reports. It is plain data, because it crosses from the process that ran the answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import Diagnostic


class Labelled(NamedTuple):
    label: str
    value: np.ndarray
    type: str


class Difference(NamedTuple):
    expected: Labelled
    actual: Labelled
    wrong: np.ndarray | None  # a mask, or None if the shapes differ


class Listing(NamedTuple):
    caption: str
    text: str


class PythonLine(NamedTuple):
    filename: str
    number: int


@dataclass(frozen=True)
class Finding:
    """One requirement, and whether the answer meets it. Text may hold `code` in backquotes.

    While `passed` is None the check is under way, and it takes the blame if the budget runs out.
    """

    requirement: str
    passed: bool | None
    detail: str = ""
    error: Diagnostic | None = None
    inputs: tuple[Labelled, ...] = ()
    difference: Difference | None = None
    listings: tuple[Listing, ...] = ()
    python_line: PythonLine | None = None  # where the student's Python raised
    hint: str = ""  # about this failure, unlike the exercise's own hints
    was_stopped: bool = False  # it went over the budget, or crashed
