"""What an option of `%%mlir` is given, and how one is declared."""

import ast
from argparse import Namespace
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from mlirlab.api.module import Module, ModuleFunction, definition_of, entry_of, parse
from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.runtime.random_inputs import random_arguments


class Call(NamedTuple):
    function: ModuleFunction
    arguments: list[Any]
    launch: dict[str, Any]  # grid and constants
    seed: int | None  # if the arguments are random


class Cell:
    """One use of the magic. In `text`, blank lines stand for the magic's own, so that line numbers are the cell's."""

    def __init__(self, text: str, filename: str | None, options: Namespace, variables: dict[str, Any]) -> None:
        self.text, self.filename, self.options, self.variables = text, filename, options, variables

    @cached_property
    def module(self) -> Module:
        return parse(self.text, self.filename)

    def call(self, text: str) -> Call:
        """Read "f(a, b, grid=4)" over the notebook's variables. A bare "f", or "" for the entry, gets random inputs."""
        name, bracket, rest = text.strip().partition("(")
        function = entry_of(self.module, name.strip())
        arguments, launch = self._evaluate(text, bracket + rest) if bracket else ([], {})
        if unknown := launch.keys() - {"grid", "constants"}:
            raise MLIRError(f"{text}: arguments go by position, so {min(unknown)}= means nothing here")
        if arguments or (bracket and not launch):
            return Call(function, arguments, launch, None)
        return Call(function, random_arguments(definition_of(function), self.options.seed), launch, self.options.seed)

    def _evaluate(self, text: str, brackets: str) -> tuple[list[Any], dict[str, Any]]:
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


Show = Callable[[Cell, Any], Any]


class Option(NamedTuple):
    settings: dict[str, Any]  # for argparse's add_argument
    show: Show | None = None
    reads_text: bool = False


OPTIONS: dict[str, Option] = {}


def option(flag: str, reads_text: bool = False, **settings: Any) -> Callable[[Show], Show]:
    """Declare `show(cell, value)`, whose result is displayed unless it is None. Its docstring is the help.

    An option that `reads_text` is called even if the cell does not parse, and reports that itself.
    """

    def declare(show: Show) -> Show:
        OPTIONS[flag] = Option({"help": show.__doc__, "default": None, **settings}, show, reads_text)
        return show

    return declare


def setting(flag: str, **settings: Any) -> None:
    """Declare a flag that shows nothing itself. Options find its value in `cell.options`."""
    OPTIONS[flag] = Option(settings)
