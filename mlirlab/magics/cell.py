"""What an option of `%%mlir` is given, and how one is declared."""

import ast
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, TypedDict, TypeVar, Unpack

from mlirlab.api.module import Module, ModuleFunction, definition_of, entry_of, parse
from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.runtime.random_inputs import random_arguments


class Launch(TypedDict, total=False):
    grid: Sequence[int]
    constants: Sequence[int]


class Call(NamedTuple):
    function: ModuleFunction
    arguments: list[object]
    launch: Launch
    seed: int | None  # if the arguments are random


class Cell:
    """One use of the magic. In `text`, blank lines stand for the magic's own, so that line numbers are the cell's."""

    def __init__(self, text: str, filename: str | None, options: Namespace, variables: dict[str, object]) -> None:
        self.text = text
        self.filename = filename
        self.options = options
        self.variables = variables

    @cached_property
    def module(self) -> Module:
        return parse(self.text, self.filename)

    def call(self, text: str) -> Call:
        """Read "f(a, b, grid=4)" over the notebook's variables. A bare "f", or "" for the entry, gets random inputs."""
        name, bracket, rest = text.strip().partition("(")
        function = entry_of(self.module, name.strip())
        arguments, launch = self._evaluate(text, bracket + rest if bracket else "()")
        if unknown := launch.keys() - {"grid", "constants"}:
            raise MLIRError(f"{text}: arguments go by position, so {min(unknown)}= means nothing here")
        if arguments or (bracket and not launch):
            return Call(function, arguments, launch, None)
        return Call(function, random_arguments(definition_of(function), self.options.seed), launch, self.options.seed)

    def _evaluate(self, text: str, brackets: str) -> tuple[list[object], Launch]:
        try:
            tree = ast.parse(f"_collect{brackets}", mode="eval")
            if not (isinstance(tree.body, ast.Call) and isinstance(tree.body.func, ast.Name)):
                raise SyntaxError("something follows the call")
            scope = self.variables | {"_collect": lambda *arguments, **launch: (list(arguments), launch)}
            return eval(compile(tree, "<call>", "eval"), scope)
        except MLIRError:
            raise
        except SyntaxError as error:
            raise MLIRError(f'expected a call such as "f(a, b)", found "{text}" ({error.msg})') from None
        except NameError as error:
            hint = did_you_mean(error.name or "", self.variables) or "define it in a Python cell, and run that first"
            raise MLIRError(f"{text}: the notebook has no variable {error.name}", hint=hint) from None
        except Exception as error:
            raise MLIRError(f"{text}: {type(error).__name__}: {error}") from None


Show = TypeVar("Show", bound=Callable[..., object])


class Settings(TypedDict, total=False):
    """For argparse's add_argument."""

    action: str
    choices: Sequence[object]
    const: object
    default: object
    help: str | None
    metavar: str
    nargs: int | str
    type: Callable[[str], object]


class Option(NamedTuple):
    settings: Settings
    show: Callable[..., object] | None = None
    reads_text: bool = False


OPTIONS: dict[str, Option] = {}


def option(flag: str, reads_text: bool = False, **settings: Unpack[Settings]) -> Callable[[Show], Show]:
    """Declare `show(cell, value)`, whose result is displayed unless it is None. Its docstring is the help.

    An option that `reads_text` is called even if the cell does not parse, and reports that itself.
    """

    def declare(show: Show) -> Show:
        OPTIONS[flag] = Option(Settings(help=show.__doc__, default=None) | settings, show, reads_text)
        return show

    return declare


def setting(flag: str, **settings: Unpack[Settings]) -> None:
    """Declare a flag that shows nothing itself. Options find its value in `cell.options`."""
    OPTIONS[flag] = Option(settings)
