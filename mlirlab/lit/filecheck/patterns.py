"""What one CHECK line matches: text, `{{regex}}`, `[[NAME:regex]]`, `[[NAME]]` and `[[#numbers]]`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.lit.filecheck.numbers import NAME, Format, Number, NumericBlock
from mlirlab.lit.filecheck.regexes import search_longest, translate

_OPENER = re.compile(r"\{\{|\[\[(?!\[)")  # in `[[[X]]]`, the outer brackets are text
_VARIABLE = re.compile(rf"(?P<name>{NAME})(?::(?P<regex>.*))?")
_PLAIN_BRACKETS = r"for two plain brackets, write {{\[\[}} or CHECK{LITERAL}:"


class Regex(NamedTuple):
    regex: str


class Definition(NamedTuple):
    name: str
    regex: str


class Use(NamedTuple):
    name: str


Piece = str | Regex | Definition | Use | NumericBlock


class Span(NamedTuple):
    start: int
    end: int


class Pattern(NamedTuple):
    pieces: list[Piece]
    line: int  # the value of @LINE
    ignore_case: bool = False

    def search(self, text: str, within: Span, variables: dict[str, str | Number]) -> Span | None:
        """The first match. What it defines is stored in `variables`."""
        regex = ""
        groups: dict[str, str] = {}  # for each variable that is defined here, the group that captures it
        formats: dict[str, Format] = {}
        for position, piece in enumerate(self.pieces):
            group = f"piece{position}"
            match piece:
                case str():
                    regex += re.escape(piece)
                case Regex():
                    regex += piece.regex
                case Definition():
                    regex += f"(?P<{group}>{piece.regex})"
                    groups[piece.name] = group
                case Use() if piece.name in groups:
                    regex += f"(?P={groups[piece.name]})"
                case Use():
                    regex += re.escape(_text_of(piece.name, variables))
                case NumericBlock():
                    if early := formats.keys() & piece.expression:
                        raise MLIRError(f"{early.pop()} cannot be used on the line that defines it")
                    digits, format = piece.resolve(variables, self.line)
                    regex += f"(?P<{group}>{digits})"
                    if piece.name:
                        groups[piece.name] = group
                        formats[piece.name] = format
        flags = re.MULTILINE | re.IGNORECASE if self.ignore_case else re.MULTILINE
        found = search_longest(regex, text[within.start : within.end], flags)  # sliced, so that ^ matches its start
        if found is None:
            return None
        for name, group in groups.items():
            if name in formats:
                variables[name] = Number(formats[name].read(found[group]), formats[name])
            else:
                variables[name] = found[group]
        return Span(within.start + found.start(), within.start + found.end())

    def variables_used(self) -> list[str]:
        return [piece.name for piece in self.pieces if isinstance(piece, Use)]

    def has_variables(self) -> bool:
        return any(
            isinstance(piece, Definition | Use) or (isinstance(piece, NumericBlock) and piece.expression)
            for piece in self.pieces
        )


def _text_of(name: str, variables: dict[str, str | Number]) -> str:
    value = variables.get(name)
    if isinstance(value, Number):
        raise MLIRError(f"{name} is a numeric variable", hint=f"write [[#{name}]]")
    if value is None:
        raise MLIRError(f"the variable {name} is not defined", hint=did_you_mean(name, variables))
    return value


def read_pieces(text: str) -> Iterator[Piece]:
    position = 0
    while opener := _OPENER.search(text, position):
        yield text[position : opener.start()]
        if opener[0] == "{{":
            end = text.find("}}", opener.end())
            if end < 0:
                raise MLIRError("this '{{' is never closed by '}}'")
            yield Regex(translate(text[opener.end() : end]))
        else:
            end = _end_of_variable(text, opener.end())
            yield _read_variable(text[opener.end() : end])
        position = end + 2
    yield text[position:]


def _end_of_variable(text: str, start: int) -> int:
    """Where the `]]` is. The regex before it may hold brackets of its own."""
    depth = 0
    for token in re.compile(r"\\.|[\[\]]").finditer(text, start):
        if token[0] == "[":
            depth += 1
        elif token[0] == "]" and depth:
            depth -= 1
        elif token[0] == "]" and text.startswith("]]", token.start()):
            return token.start()
        elif token[0] == "]":
            break
    raise MLIRError("this '[[' is not closed by ']]'", hint=_PLAIN_BRACKETS)


def _read_variable(inside: str) -> Piece:
    if inside.startswith("#") or re.fullmatch(r"@LINE(?:[+-]\d+)?", inside):
        return NumericBlock.read(inside.removeprefix("#"))
    found = _VARIABLE.fullmatch(inside)
    if found is None:
        raise MLIRError(f"expected [[NAME]] or [[NAME:regex]], found [[{inside}]]", hint=_PLAIN_BRACKETS)
    if found["regex"] is None:
        return Use(found["name"])
    return Definition(found["name"], translate(found["regex"]))
