"""Exercises that differ from one student to the next. docs/grading.md has an example."""

import hashlib
import unicodedata
from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeVar

from mlirlab.classroom.exercises import REGISTERED, Exercise
from mlirlab.diagnostics import MLIRError

Option = TypeVar("Option")


class Draw:
    """Choices that follow from a text. They come from SHA-256, so no version of Python or NumPy changes them."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._draws = count()

    def integer(self, least: int, most: int) -> int:
        """Both ends are included."""
        if most < least:
            raise MLIRError(f"cannot draw an integer from {least} up to {most}")
        digest = hashlib.sha256(f"{self._seed}\n{next(self._draws)}".encode(errors="replace")).digest()
        return int(least) + int.from_bytes(digest, "big") % (int(most) - int(least) + 1)

    def choice(self, options: Sequence[Option]) -> Option:
        """Not from a set, whose order differs between runs."""
        return options[self.integer(0, len(options) - 1)]


Definition = Callable[[Draw], Exercise]

_definitions: dict[str, Definition] = {}
_student = ""


def per_student(define: Definition) -> Definition:
    """Decorates a function that makes an exercise from a `Draw`. Each student gets the one that their id draws."""
    sample = define(Draw(""))  # for its name, and so that a mistake shows when the module is imported
    if not isinstance(sample, Exercise):
        raise MLIRError(f"{define.__name__} must return the exercise that it makes")
    _definitions[sample.name] = define
    _draw(sample.name)
    return define


def set_student(student: str) -> None:
    """Say whose variants this notebook shows and grades. `mlirlab grade` goes by who handed it in instead."""
    global _student
    _student = normal_id(student)
    for name in _definitions:
        if REGISTERED[name].drawn_for is not None:  # or a plain exercise has since taken the name
            _draw(name)


def normal_id(student: object) -> str:
    """Case, spaces at the ends and the way that accents are stored make no difference."""
    return unicodedata.normalize("NFC", str(student).strip().casefold())


def _draw(name: str) -> None:
    drawn = _definitions[name](Draw(f"{name}\n{_student}"))
    if drawn.name != name:
        raise MLIRError(f"the exercise {name} must have the same name for every student, but one is {drawn.name}")
    drawn.drawn_for = _student
