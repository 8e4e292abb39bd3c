"""What several kinds of exercise share."""

import re
from dataclasses import dataclass
from inspect import cleandoc
from textwrap import dedent

from mlirlab.api.module import Module, ir_of, parse
from mlirlab.classroom.exercises import Answer, Exercise
from mlirlab.classroom.findings import Listing
from mlirlab.diagnostics import MLIRError, MLIRWarning


@dataclass(eq=False, repr=False, kw_only=True)
class AboutProgram(Exercise[Answer]):
    """An exercise whose answer says how to transform `source`."""

    source: str

    @property
    def program(self) -> Module:
        """The program that the exercise is about, to experiment on."""
        return parse(unindented(self.source))

    @property
    def prompt(self) -> str:
        return f"{super().prompt}\n\n{fenced(self.source)}"

    def python_cell(self, variable: str, starter: str, experiment: str) -> str:
        return (
            f'import mlirlab\n\nprogram = mlirlab.exercise("{self.name}").program  # try {experiment} in a new cell\n'
            f'{variable} = {starter}\nmlirlab.grade("{self.name}", {variable})'
        )


def new_warning(before: Module, after: Module) -> MLIRWarning | None:
    """What `parse` would warn of in a transformed program, unless the original was suspect already."""
    if _first_warning(before):
        return None
    return _first_warning(after)


def _first_warning(module: Module) -> MLIRWarning | None:
    return next((warning for op in ir_of(module).walk() for warning in op.suspicions()), None)


def what_it_gives(after: Module) -> Listing:
    """A transformed program, below the remarks that say what was left undone."""
    return Listing("what it gives", "".join(f"// {remark}\n" for remark in after.remarks[:5]) + unwrapped(after))


def fenced(text: str) -> str:
    return f"```mlir\n{unindented(text)}\n```"


def unwrapped(module: Module) -> str:
    """Its text without the `module { }` around it, as the student's own has none."""
    return re.sub(r"(?ms)^module \{\n(.*)^\}\s*", lambda found: dedent(found[1]), str(module))


def unindented(text: str) -> str:
    return cleandoc("\n" + text)


def without_comments(text: str) -> str:
    return re.sub("//.*", "", text).strip()


def not_an_answer(answer: object, wanted: str) -> MLIRError:
    return MLIRError(f"expected {wanted}, but got {repr(answer)[:80]}")
