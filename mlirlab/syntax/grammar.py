"""The Lark parsers, built on first use."""

from functools import cache, lru_cache
from importlib.resources import files

from lark import Lark, ParseTree

_LONGEST_REMEMBERED = 200


def _load(name: str, *starts: str) -> Lark:
    return Lark(files(__package__).joinpath(name).read_text(encoding="utf-8"), parser="lalr", start=list(starts))


@cache
def mlir_grammar() -> Lark:
    return _load("mlir.lark", "start", "subscripts")


@cache
def format_grammar() -> Lark:
    return _load("format.lark", "start")


def tree_of(text: str, rule: str) -> ParseTree:
    """The same few types stand in cell after cell and dump after dump. A tree does not depend on a file's aliases."""
    if len(text) <= _LONGEST_REMEMBERED:
        return _remembered_tree(text, rule)
    return mlir_grammar().parse(text, start=rule)


@lru_cache(maxsize=1024)
def _remembered_tree(text: str, rule: str) -> ParseTree:
    return mlir_grammar().parse(text, start=rule)


def terminal(name: str) -> str:
    """The regular expression of one of MLIR's tokens."""
    return mlir_grammar().get_terminal(name).pattern.to_regexp()
