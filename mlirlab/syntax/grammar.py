"""The Lark parsers, built on first use."""

from functools import cache
from importlib.resources import files

from lark import Lark


def _load(name: str, *starts: str) -> Lark:
    return Lark(files(__package__).joinpath(name).read_text(encoding="utf-8"), parser="lalr", start=list(starts))


@cache
def mlir_grammar() -> Lark:
    return _load("mlir.lark", "start", "subscripts")


@cache
def format_grammar() -> Lark:
    return _load("format.lark", "start")


def terminal(name: str) -> str:
    """The regular expression of one of MLIR's tokens."""
    return mlir_grammar().get_terminal(name).pattern.to_regexp()
