"""The type of each value that a text defines, from as much of it as the parser accepts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from mlirlab.editor.outline import Definition, Outline, outline_of
from mlirlab.editor.recovery import Recovery
from mlirlab.ir import Block, Value
from mlirlab.ir.types import UNKNOWN
from mlirlab.syntax import read_ops

_WRITTEN_TYPE = re.compile(r"\s*:\s*([!\w.]+(?:<[^%\n]*?>(?=\s*[,){]|\s+loc))?)(?![\w.<])")


def types_of(definition: Definition, outline: Outline) -> list[str]:
    """One type, or several for a name such as `%pair:2`. Empty if the text does not tell."""
    if parsed := _parsed_types(outline.text).get(definition.token.start):
        return parsed
    written = _WRITTEN_TYPE.match(outline.text, definition.token.end)
    return [written[1]] if written and definition.token in definition.statement.arguments else []


@lru_cache(maxsize=4)
def _parsed_types(text: str) -> dict[int, list[str]]:
    """By the offset of the name that defines them."""
    closed = text + "\n}" * outline_of(text).open_regions
    recovery = Recovery(outline_of(closed), read_ops)
    if recovery.result is None:
        return {}
    types = defaultdict(list)
    for value in _values(recovery.result):
        if value.written_at and value.type is not UNKNOWN:
            types[recovery.offset_of(value.written_at)].append(str(value.type))
    return dict(types)


def _values(top: Block) -> Iterator[Value]:
    for outermost in top:
        for op in outermost.walk():
            yield from op.results
            for region in op.regions:
                for block in region.blocks:
                    yield from block.args
