"""Cuts any text into tokens. Unlike the parser's scanner, it never objects."""

import re
from typing import NamedTuple

LONGEST_TEXT = 1_000_000
"""In characters. A longer text is not examined, as the answer would come too late to help."""

MAGIC_LINE = re.compile(r"\A\s*%%(?P<magic>mlir|mlir_log)(?!\S).*")

_TOKEN = re.compile(
    r"""
      (?P<comment> //.* )
    | (?P<string>  "(?:[^"\\\n]++|\\.)*+"? )
    | (?P<value>   %(?:\d+|[\w$.-]*) (?:\#\d+)? )
    | (?P<symbol>  @(?:"[^"\n]*"|[\w$.]*) )
    | (?P<block>   \^[\w$.-]* )
    | (?P<alias>   [\#!][\w$.]* )
    | (?P<word>    [^\W\d][\w$.]* )
    | (?P<number>  \d[\w.]* )
    | (?P<mark>    ->|[^\s\ufeff] )
    """,
    re.VERBOSE,
)


class Span(NamedTuple):
    start: int
    end: int


class Token(NamedTuple):
    kind: str  # the name of a group in _TOKEN
    text: str
    start: int
    end: int
    starts_line: bool

    @property
    def name(self) -> str:
        """As it is defined: `%pair#1` is a use of `%pair`."""
        return self.text.partition("#")[0] if self.kind == "value" else self.text


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    previous_end = 0
    for match in _TOKEN.finditer(text):
        starts_line = not tokens or "\n" in text[previous_end : match.start()]
        tokens.append(Token(str(match.lastgroup), match[0], match.start(), match.end(), starts_line))
        previous_end = match.end()
    return tokens


def without_magic(text: str) -> str:
    """The MLIR of a cell, at the offsets that it has in the cell."""
    return MAGIC_LINE.sub(lambda match: blanked(match[0]), text)


def blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_at(text: str, offset: int) -> str:
    end = text.find("\n", offset)
    return text[line_start(text, offset) : end if end >= 0 else len(text)]
