"""The passes and named pipelines that a pipeline can mention."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import Parameter, cleandoc, signature
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple, TypeVar

PassFunction = TypeVar("PassFunction", bound=Callable[..., object])


class Pass(NamedTuple):
    """Either a function that changes a module in place, or the text of a pipeline."""

    name: str
    doc: str
    body: Callable[..., object] | str
    is_builtin: bool
    whole_module: bool = False  # it cannot work on one function alone

    @property
    def options(self) -> dict[str, Parameter]:
        """By their name in a pipeline: the function's parameters after the root and the journal."""
        if isinstance(self.body, str):
            return {}
        parameters = list(signature(self.body, eval_str=True).parameters.values())[2:]
        return {parameter.name.replace("_", "-"): parameter for parameter in parameters}


_passes: dict[str, Pass] = {}


def compiler_pass(
    name: str, is_builtin: bool = True, whole_module: bool = False
) -> Callable[[PassFunction], PassFunction]:
    """Register `function(root, journal, **options)`. An option is a bool, int, str, or a tuple of ints or strs.

    `root` is each op that the pipeline anchors the pass on, in turn, and the pass must change nothing outside it.
    One that changes signatures, or adds or erases symbols, asks for the `whole_module`, and is given only modules.
    """

    def register(function: PassFunction) -> PassFunction:
        _passes[name] = Pass(name, cleandoc(function.__doc__ or ""), function, is_builtin, whole_module)
        return function

    return register


def named_pipeline(name: str, doc: str, *steps: str, is_builtin: bool = True) -> None:
    _passes[name] = Pass(name, doc, ",".join(steps), is_builtin)


@cache
def _import_all() -> None:
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")


def all_passes() -> dict[str, Pass]:
    _import_all()
    return _passes


def users_passes() -> list[Pass]:
    return [declared for declared in _passes.values() if not declared.is_builtin]


def adopt_passes(passes: list[Pass]) -> None:
    """Register the `users_passes` of another process, in place of this one's."""
    for declared in users_passes():
        del _passes[declared.name]
    _passes.update({declared.name: declared for declared in passes})
