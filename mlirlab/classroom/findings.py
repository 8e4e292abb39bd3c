"""What grading reports. It is plain data, because it crosses from the process that ran the answer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mlirlab.diagnostics import Diagnostic


class Labelled(NamedTuple):
    label: str
    value: Any
    type: str


class Difference(NamedTuple):
    expected: Labelled
    actual: Labelled
    wrong: Any  # a mask, or None if the shapes differ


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
    listings: tuple[tuple[str, str], ...] = ()  # IR, each under a caption
    python_line: tuple[str, int] | None = None  # the file and line where the student's Python raised
