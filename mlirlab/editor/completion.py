"""What may be typed at the cursor."""

import re

from mlirlab.editor.candidates import Candidate, Completions, starting_with
from mlirlab.editor.ops import documentation_of, syntax_of
from mlirlab.editor.outline import Definition, Outline, outline_of
from mlirlab.editor.pipelines import complete_pipeline
from mlirlab.editor.tokens import LONGEST_TEXT, line_at, line_start
from mlirlab.editor.value_types import types_of
from mlirlab.ir.registry import all_ops

_TYPES = "index i1 i8 i16 i32 i64 f16 bf16 f32 f64 tensor< memref< vector< complex<".split()
_AWAITS_TYPE = re.compile(r"(?::|->|\bto|\binto)[\s(]*(?:[^:%=\n]*,\s*)?$")
_RUN_FLAG = re.compile(r"// *RUN:[^|]*?\s(?P<flags>--?[^|]*)$")
_ELEMENT_TYPE = re.compile(r"\b(?:tensor|memref|vector|complex)<(?:(?:\d+|\?)x)*(?P<typed>[a-z]\w*|)$")
_LONGEST_CONTEXT = 500  # characters before the cursor
_LONGEST_DETAIL = 80


def complete(text: str, cursor: int) -> Completions:
    """On a magic's own line there is nothing: its flags are known only to the magic."""
    nothing = Completions(cursor, [])
    if len(text) > LONGEST_TEXT:
        return nothing
    outline = outline_of(text)
    start = max(line_start(text, cursor), cursor - _LONGEST_CONTEXT)
    before = outline.text[start:cursor]
    if before != text[start:cursor]:
        return nothing
    token = outline.token_at(cursor)
    if token is None or token.start == cursor or token.kind == "mark":
        kind, typed = "word", ""
    else:
        kind, typed = token.kind, text[token.start : cursor]

    if kind == "comment":
        run = _RUN_FLAG.match(typed)
        return complete_pipeline(run["flags"], cursor) if run else nothing
    if kind in ("value", "symbol", "block", "alias"):
        return starting_with(typed, cursor, _names(outline, cursor, sigil=typed[0]))
    if element := _ELEMENT_TYPE.search(before):
        return starting_with(element["typed"], cursor, [Candidate(name, "type") for name in _TYPES if "<" not in name])
    if kind in ("word", "string") and _awaits_op(outline, cursor - len(typed)):
        return _ops(typed.removeprefix('"'), cursor)
    if kind == "word" and _AWAITS_TYPE.search(before.removesuffix(typed)):
        return starting_with(typed, cursor, _types(outline, cursor))
    return nothing if typed else Completions(cursor, _names(outline, cursor, sigil="%"))


def _awaits_op(outline: Outline, offset: int) -> bool:
    statement = outline.statement_before(offset)
    if statement is None or (statement.op and statement.op.start == offset):
        return True
    if statement.equals and not outline.text[statement.equals.end : offset].strip():
        return statement.equals.end <= offset
    starts_line = not outline.text[line_start(outline.text, offset) : offset].strip()
    return starts_line and statement.last.start <= offset and not statement.brackets


def _ops(typed: str, cursor: int) -> Completions:
    """`mat` finds linalg.matmul as well as math.exp. An older spelling is offered only if nothing else fits."""
    ops = all_ops()
    current = sorted(name for name, op_class in ops.items() if name == op_class.name)
    names = [name for name in current if name.startswith(typed)]
    if typed:
        names += [name for name in current if name.partition(".")[2].startswith(typed) and name not in names]
    names = names or sorted(name for name in ops if name.startswith(typed))
    candidates = [Candidate(name, syntax_of(ops[name]), documentation_of(ops[name])) for name in names]
    return Completions(cursor - len(typed), candidates)


def _names(outline: Outline, cursor: int, sigil: str) -> list[Candidate]:
    candidates = []
    for definition in outline.visible_at(cursor, sigil):
        name = definition.token.text
        if definition.token.start < cursor <= definition.token.end:  # it is being typed
            continue
        if sigil != "%":
            candidates.append(Candidate(name, _rest_of_line(definition, outline)))
        elif len(types := types_of(definition, outline)) > 1:
            candidates += [Candidate(f"{name}#{number}", type) for number, type in enumerate(types)]
        else:
            candidates.append(Candidate(name, types[0] if types else "value"))
    return candidates


def _rest_of_line(definition: Definition, outline: Outline) -> str:
    """A function's signature, a block's arguments, or what an alias stands for."""
    line = line_at(outline.text, definition.token.start)
    return line.partition(definition.token.text)[2].strip(" ={:")[:_LONGEST_DETAIL]


def _types(outline: Outline, cursor: int) -> list[Candidate]:
    """Those of the values in scope come first, as they are the long ones."""
    in_scope = [type for definition in outline.visible_at(cursor, "%") for type in types_of(definition, outline)]
    return [Candidate(name, "type") for name in dict.fromkeys([*in_scope, *_TYPES])]
