"""Reads the custom form of an op that no dialect declares.

Its grammar is unknown, so this goes by layout: the op ends where a line starts with something that
begins an op. Values, blocks and regions are picked out, and the rest is kept as text.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mlirlab.ir import Block, Region, Value
from mlirlab.ir.opaque import Slot, Template
from mlirlab.ir.types import UNKNOWN
from mlirlab.syntax.attributes import symbol_name
from mlirlab.syntax.old_forms import old_forms
from mlirlab.syntax.paste import on_one_line
from mlirlab.syntax.state import OpState

if TYPE_CHECKING:
    from mlirlab.syntax.parser import Parser

_DICTIONARY_START = re.compile(r'\{\s*(?:[\w.$]+|"[^"\n]*")\s*[=,]|\{[^\S\n]*[\w.$]*[^\S\n]*\}')
_REGION_START = re.compile(
    r'\{\s*(?:\^|%[\w$.:-]+ = (?:[a-z_]\w*\.|"))|\{[^\S\n]*\n\s*(?:[%^}"]|\w+\.|(?:module|return|call|func)\b)'
)
_FIRST_WORD = re.compile(r"\{[^\S\n]*\n\s*(\w+) [%^]")


def read_opaque(parser: Parser, state: OpState) -> Template:
    return _Reading(parser, state).template()


class _Reading:
    def __init__(self, parser: Parser, state: OpState) -> None:
        self._parser = parser
        self._state = state
        self._operands: list[Value] = []
        self._regions: list[Region] = []
        self._successors: list[Block] = []
        self._pieces: list[str | Slot] = []
        self._undefined: dict[int, Value] = {}  # by place in the template: arguments of the next region, if one comes
        self._parameters: set[int] = set()  # those of them that a declaration names; without a body they are only text
        self._depth = 0  # of brackets

    def template(self) -> Template:
        parser = self._parser
        copied_to = parser.previous_end
        while parser.token and (self._depth or not self._at_end()):
            start = parser.start
            if parser.token[0] in "%^" or self._opens_region():
                self._pieces.append(self._text(copied_to, start))
                self._pieces.append(self._slot())
            elif parser.origin() is not None:
                self._pieces.append(self._text(copied_to, start).rstrip())
            else:
                self._skip_token()
                continue
            copied_to = parser.previous_end
        if self._depth:
            raise parser.expected("a closing bracket")
        self._resolve_undefined()
        self._pieces.append(self._text(copied_to, parser.previous_end))
        self._state.types = [UNKNOWN] * self._state.result_count
        self._state.fields.update(inputs=self._operands, bodies=self._regions, targets=self._successors)
        return tuple(self._pieces)

    def _slot(self) -> str | Slot:
        parser = self._parser
        if parser.token[0] == "^":
            self._successors.append(parser.successor())
            return Slot("successors", len(self._successors) - 1)
        if parser.token == "{":
            return self._region()
        if parser.token in parser.scopes.values or "#" in parser.token:
            return self._operand(parser.operand())
        if self._depth and "sym_name" in self._state.fields and parser.peek() == ":":
            self._parameters.add(len(self._pieces))
        self._undefined[len(self._pieces)] = parser.argument()
        return ""  # until we know what it is

    def _operand(self, value: Value) -> Slot:
        self._operands.append(value)
        return Slot("operands", len(self._operands) - 1)

    def _region(self) -> Slot:
        position = len(self._regions)
        self._regions.append(self._parser.region(list(self._undefined.values())))
        for place, argument in self._undefined.items():
            self._pieces[place] = Slot("arguments", position, argument.index)
        self._undefined = {}
        return Slot("regions", position)

    def _resolve_undefined(self) -> None:
        """No region came after these names, so each is a value that the text defines later."""
        for place, value in self._undefined.items():
            if place in self._parameters:
                self._pieces[place] = repr(value)
            else:
                stand_in = self._parser.scopes.stand_in(repr(value), value.location or self._state.location)
                self._pieces[place] = self._operand(stand_in)

    def _skip_token(self) -> None:
        parser, token = self._parser, self._parser.token
        if token == '"':
            raise parser.expected("a whole string")
        if token[0] == "@" and len(token) > 1 and not self._state.result_count and not self._operands:
            self._state.fields.setdefault("sym_name", symbol_name(token))
        if token in ("(", "[", "{"):
            self._depth += 1
        elif token in (")", "]", "}"):
            self._depth -= 1
        if self._depth < 0:
            raise parser.expected("the end of the op")
        parser.advance()

    def _text(self, start: int, end: int) -> str:
        return self._parser.attributes.expand(on_one_line(self._parser.code[start:end]))

    def _at_end(self) -> bool:
        parser = self._parser
        if parser.token in ("}", "loc"):
            return True
        return parser.starts_line and parser.code[parser.previous_end - 1] not in ",=" and parser.at_op_boundary()

    def _opens_region(self) -> bool:
        code, offset = self._parser.code, self._parser.start
        first_word = _FIRST_WORD.match(code, offset)
        if first_word and first_word[1] in old_forms():  # `store %x` is an op, and stream's `ro %x` is not
            return True
        return bool(_REGION_START.match(code, offset)) and not _DICTIONARY_START.match(code, offset)
