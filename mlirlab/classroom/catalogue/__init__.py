"""The tutorials' exercises: a module for each tutorial. Their model solutions are not installed."""

from importlib import import_module
from pkgutil import iter_modules

from mlirlab.classroom.exercises import REGISTERED, Exercise
from mlirlab.diagnostics import MLIRError

TUTORIALS = range(1, 13)


def for_tutorial(number: int) -> list[Exercise]:
    """That tutorial's exercises, from the easiest."""
    if number not in TUTORIALS:
        raise MLIRError(f"the tutorials are numbered from 1 to {TUTORIALS[-1]}, so there is none with number {number}")
    own = dict(REGISTERED)
    names = [found.name for found in iter_modules(__path__) if found.name.startswith(f"t{number:02}_")]
    exercises = [one for name in names for one in import_module(f"{__name__}.{name}").EXERCISES]
    REGISTERED.update(own)  # an instructor's exercise keeps its name, even if one of these has it too
    return exercises


def everything() -> list[Exercise]:
    return [one for number in TUTORIALS for one in for_tutorial(number)]
