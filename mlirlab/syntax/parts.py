"""Files of several parts, with a `// -----` line between them, as `mlir-opt --split-input-file` takes."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from itertools import groupby

from mlirlab.diagnostics import MLIRWarning, Source
from mlirlab.ir import SYMBOL_TABLE, Block, Function, Op, OpaqueOp
from mlirlab.ir.symbols import symbol_name, symbols_in
from mlirlab.syntax.paste import normalize_newlines
from mlirlab.syntax.renaming import rename_uses

SEPARATOR = "// -----\n"
SEPARATOR_LINE = re.compile(r"^[^\S\n]*//[^\S\n]-----[^\S\n]*$", re.MULTILINE)
_MOST_LISTED = 5


def split_parts(source: Source) -> Iterator[Source]:
    """Each keeps the line numbers that it has in the whole."""
    first_line = source.first_line
    for text in SEPARATOR_LINE.split(normalize_newlines(source.text)):
        yield Source(text, source.filename, first_line)
        first_line += text.count("\n")


def part_ends(text: str) -> list[int]:
    """The offset at which each part ends."""
    may_have_parts = "/" in text and "-----" in text  # many times quicker than the pattern
    separators = SEPARATOR_LINE.finditer(text) if may_have_parts else ()
    return [*(separator.start() for separator in separators), len(text)]


def name_in_part(name: str, number: int) -> str:
    """For a name that an earlier part has taken."""
    return f"{name}_part{number}"


def join_parts(block: Block) -> list[MLIRWarning]:
    """Let the top-level ops of all parts stand in one module. Returns a warning that names what had to be renamed.

    A symbol whose name an earlier part has taken gets the number of its part, and its uses in that part follow it.
    """
    location = block.first.location if block.first else None
    ends = part_ends(location.source.text if location else "")
    if len(ends) == 1:
        return []
    taken: dict[str, Op] = {}
    in_use = {symbol_name(op) for scope in _scopes(block.ops) for op in scope}
    renamed: list[tuple[Op, str]] = []
    for index, part in groupby(block.ops, lambda op: bisect_right(ends, op.location.offset if op.location else 0)):
        own: dict[str, Op] = {}
        for scope in _scopes(list(part)):
            is_top_level = scope[0].block is block
            new_names = {}
            for op in scope:
                name = symbol_name(op)
                if name is None or not (is_top_level or _has_body(op)):
                    continue
                if name not in taken or isinstance(op, OpaqueOp):
                    own[name] = op
                elif _repeats_declaration(op, taken[name], block):
                    op.erase()
                else:
                    new_names[name] = _unused(name_in_part(name, index + 1), in_use)
                    op.update(sym_name=new_names[name])
                    renamed.append((op, f"@{name} of part {index + 1} is now @{new_names[name]}"))
            for op in scope if new_names else ():
                rename_uses(op, new_names)
        taken = own | taken
    return [_warning(renamed)] if renamed else []


def _scopes(ops: list[Op]) -> Iterator[list[Op]]:
    """The ops themselves, then those of each module among them: Python calls a function by its bare name."""
    if ops:
        yield ops
    for op in ops:
        if op.has(SYMBOL_TABLE) and (inside := list(symbols_in(op).values())):
            yield inside


def _has_body(op: Op) -> bool:
    return isinstance(op, Function) and not op.is_external


def _repeats_declaration(op: Op, earlier: Op, top_level: Block) -> bool:
    both_declare = all(isinstance(one, Function) and one.is_external for one in (op, earlier))
    return both_declare and earlier.block is top_level and op.signature() == earlier.signature()


def _unused(name: str, in_use: Container[str | None]) -> str:
    while name in in_use:
        name += "_"
    return name


def _warning(renamed: list[tuple[Op, str]]) -> MLIRWarning:
    changes = ", ".join(change for _, change in renamed[:_MOST_LISTED])
    if len(renamed) > _MOST_LISTED:
        changes += f", and so on for {len(renamed) - _MOST_LISTED} more"
    first, _ = renamed[0]
    return MLIRWarning(f"parts that // ----- divides define the same names, so {changes}", first.location)
