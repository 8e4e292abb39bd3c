"""What the name under the cursor is, and where else it stands."""

import re
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.editor.ops import documentation_of, example_of
from mlirlab.editor.outline import Definition, Outline, outline_of
from mlirlab.editor.pipelines import option_lines
from mlirlab.editor.tokens import LONGEST_TEXT, Span, Token, line_at, line_start
from mlirlab.editor.value_types import types_of
from mlirlab.ir.registry import find_op, is_not_modelled
from mlirlab.passes.registry import all_passes

_NAMES_PASSES = re.compile(r"\s*(?:%%mlir\s.*?--passes|// *RUN:)")
_LONGEST_QUOTE = 300


class Description(NamedTuple):
    start: int
    end: int
    title: str  # code
    prose: str
    code: str  # an op's example, or the line that defines a name


def describe(text: str, cursor: int) -> Description | None:
    if len(text) > LONGEST_TEXT:
        return None
    if _NAMES_PASSES.match(text, line_start(text, cursor), cursor):
        return _describe_pass(text, cursor)
    outline = outline_of(text)
    token = outline.token_at(cursor)
    if token is None:
        return None
    if token in outline.definitions:
        return _describe_name(token, outline.definitions[token], outline)
    statement = outline.statement_before(token.start)
    return _describe_op(token, statement.op_name) if statement and statement.op is token else None


def describe_nearest(text: str, cursor: int) -> Description | None:
    """For someone in the middle of typing an op, who asks how it goes on."""
    if (description := describe(text, cursor)) or len(text) > LONGEST_TEXT:
        return description
    statement = outline_of(text).statement_before(cursor)
    if statement is None or statement.op is None or "\n" in text[statement.last.end : cursor]:
        return None
    return _describe_op(statement.op, statement.op_name)


def occurrences(text: str, cursor: int) -> list[Span]:
    """The definition of the name at the cursor, and then its uses."""
    if len(text) > LONGEST_TEXT:
        return []
    outline = outline_of(text)
    token = outline.token_at(cursor)
    if token not in outline.definitions:
        return []
    definition = outline.definitions[token]
    return [Span(mention.start, mention.end) for mention in (definition.token, *definition.uses)]


def _describe_op(token: Token, name: str) -> Description | None:
    op_class = find_op(name)
    if op_class is not None:
        return Description(token.start, token.end, op_class.name, documentation_of(op_class), example_of(op_class))
    if is_not_modelled(name):
        return Description(token.start, token.end, name, "A real op, which mlirlab only reads and prints.", "")
    return None


def _describe_name(token: Token, definition: Definition, outline: Outline) -> Description:
    title = token.text
    if token.kind == "value":
        types = types_of(definition, outline)
        if number := token.text.partition("#")[2]:
            types = [type for position, type in enumerate(types) if str(position) == number]
        if types:
            title += f" : {', '.join(types)}"
    line = outline.text.count("\n", 0, definition.token.start) + 1
    prose = f"Defined on line {line}, with {plural(len(definition.uses), 'use')}."
    quote = line_at(outline.text, definition.token.start).strip()
    if len(quote) > _LONGEST_QUOTE:
        quote = quote[:_LONGEST_QUOTE] + " …"
    return Description(token.start, token.end, title, prose, quote)


def _describe_pass(text: str, cursor: int) -> Description | None:
    start = line_start(text, cursor)
    for word in re.finditer(r"\w[\w-]*", line_at(text, cursor)):
        if word.start() <= cursor - start <= word.end() and (definition := all_passes().get(word[0])):
            options = "\n".join(option_lines(definition))
            return Description(start + word.start(), start + word.end(), definition.name, definition.doc, options)
    return None
