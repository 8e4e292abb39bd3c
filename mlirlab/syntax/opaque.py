"""Reads the custom form of an op that no dialect declares.

Its grammar is unknown, so this goes by layout: the op ends where a line starts with something that
begins an op. Values, blocks and regions are picked out, and the rest is kept as text.
"""

import re
from typing import Any

from mlirlab.ir.types import UNKNOWN
from mlirlab.ir.values import Value
from mlirlab.syntax.attributes import symbol_name
from mlirlab.syntax.paste import on_one_line
from mlirlab.syntax.state import OpState

_DICTIONARY_START = re.compile(r'\{\s*(?:[\w.$]+|"[^"\n]*")\s*[=,]|\{[^\S\n]*[\w.$]*[^\S\n]*\}')
_REGION_START = re.compile(r'\{[^\S\n]*\n\s*(?:[%^}"]|\w+\.|(?:module|return|call|func)\b)')


def read_opaque(parser: Any, state: OpState) -> None:
    found: dict[str, list[Any]] = {"operands": [], "regions": [], "successors": []}
    template: list[Any] = []
    undefined: dict[int, Value] = {}  # by place in the template: arguments of the next region, if one comes
    parameters: set[int] = set()  # those of them that a declaration names, and which are only text without a body
    depth, copied_to = 0, parser.previous_end

    def slot(kind: str, item: Any) -> tuple[str, int]:
        found[kind].append(item)
        return kind, len(found[kind]) - 1

    while parser.token and (depth or not _at_end(parser)):
        start, token = parser.start, parser.token
        piece: Any = ""
        if token[0] == "%" and token not in parser.scopes.values and "#" not in token:
            if depth and "sym_name" in state.fields and parser.peek() == ":":
                parameters.add(len(template) + 1)
            undefined[len(template) + 1] = parser.argument()
        elif token[0] == "%":
            piece = slot("operands", parser.operand())
        elif token == '"':
            raise parser.expected("a whole string")
        elif token[0] == "^":
            piece = slot("successors", parser.successor())
        elif _opens_region(parser, start):
            piece = slot("regions", parser.region(list(undefined.values())))
            for place, argument in undefined.items():
                template[place] = ("arguments", piece[1], argument.index)
            undefined = {}
        elif parser.origin() is None:
            if token[0] == "@" and len(token) > 1 and not state.result_count and not found["operands"]:
                state.fields.setdefault("sym_name", symbol_name(token))
            depth += (token in "([{") - (token in ")]}")
            if depth < 0:
                raise parser.expected("the end of the op")
            parser.advance()
            continue
        before = _text(parser, copied_to, start)
        template += [before.rstrip() if token == "loc" else before, piece]
        copied_to = parser.previous_end
    if depth:
        raise parser.expected("a closing bracket")
    for place, value in undefined.items():
        if place in parameters:
            template[place] = repr(value)
        else:
            template[place] = slot("operands", parser.scopes.stand_in(repr(value), value.location))
    template.append(_text(parser, copied_to, parser.previous_end))
    state.types = [UNKNOWN] * state.result_count
    state.fields.update(
        template=tuple(template), inputs=found["operands"], bodies=found["regions"], targets=found["successors"]
    )


def _text(parser: Any, start: int, end: int) -> str:
    return parser.attributes.expand(on_one_line(parser.code[start:end]))


def _at_end(parser: Any) -> bool:
    if parser.token in ("}", "loc"):
        return True
    return parser.starts_line and parser.code[parser.previous_end - 1] not in ",=" and parser.at_op_boundary()


def _opens_region(parser: Any, offset: int) -> bool:
    return bool(_REGION_START.match(parser.code, offset)) and not _DICTIONARY_START.match(parser.code, offset)
