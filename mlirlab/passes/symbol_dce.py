"""Dead symbol elimination."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import DialectAttr, Op, OpaqueOp, SymbolRef
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal


@compiler_pass("symbol-dce")
def symbol_dce(module: ModuleOp, journal: Journal) -> None:
    """Erases the private functions and globals that nothing public refers to, directly or in turn."""
    for table in reversed([op for op in module.walk() if isinstance(op, ModuleOp)]):
        private = {name: op for name, op in table.symbols().items() if getattr(op, "sym_visibility", None) == "private"}
        unreached = set(private.values())
        pending = [op for op in table.body.entry if op not in unreached]
        mentioned = list(_names_in(table.attributes))
        while pending or mentioned:
            pending += [private.pop(name) for name in mentioned if name in private]
            mentioned = list(referenced_names(pending.pop())) if pending else []
        for op in private.values():
            journal.match(op, "erase_unused_symbol", "Nothing refers to this private symbol.")
            op.erase()


def referenced_names(root: Op) -> Iterator[str]:
    return (name for op in root.walk() for name in names_mentioned_by(op))


def names_mentioned_by(op: Op) -> Iterator[str]:
    yield from _names_in([*op.attributes.values(), *(getattr(op, field.name) for field in op.schema.properties)])
    if isinstance(op, OpaqueOp):
        yield from _names_in_text(str(op.template))


def _names_in(attribute: Any) -> Iterator[str]:
    if isinstance(attribute, SymbolRef):
        yield from attribute.path
    elif isinstance(attribute, DialectAttr):
        yield from _names_in_text(attribute.body or "")
    elif isinstance(attribute, tuple | list | Mapping):
        for item in attribute.values() if isinstance(attribute, Mapping) else attribute:
            yield from _names_in(item)


def _names_in_text(text: str) -> Iterator[str]:
    return (quoted or bare for quoted, bare in re.findall(r'@(?:"([^"]*)"|([\w.$]+))', text))
