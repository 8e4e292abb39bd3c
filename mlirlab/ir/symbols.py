"""Symbols: ops that others refer to by name, such as functions and globals. As in MLIR, `sym_name` makes one."""

import re
from collections.abc import Iterator, Mapping

from mlirlab.diagnostics import did_you_mean
from mlirlab.ir.attributes import DialectAttr, SymbolRef
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import SYMBOL_TABLE


def symbol_name(op: Op) -> str | None:
    name = op.__dict__.get("sym_name")
    return name if isinstance(name, str) else None


def is_private(op: Op) -> bool:
    return op.__dict__.get("sym_visibility") == "private"


def symbols_in(table: Op) -> dict[str, Op]:
    """The named ops directly inside this one."""
    inside = (op for region in table.regions for block in region.blocks for op in block.ops)
    return {name: op for op in inside if (name := symbol_name(op))}


def symbol_in(table: Op, name: str) -> Op | None:
    """The table keeps an index, which is renewed when it turns out to be stale."""
    index: dict[str, Op] = table.__dict__.get("_symbol_index", {})
    found = index.get(name)
    if found is None or found.parent is not table or symbol_name(found) != name:
        index = table.__dict__["_symbol_index"] = symbols_in(table)
    return index.get(name)


def lookup(user: Op, reference: SymbolRef) -> Op:
    """The op that a symbol names, searching from the nearest symbol table outward. An unknown op may be one."""
    tables = [op for op in user.ancestors() if op.has(SYMBOL_TABLE) or isinstance(op, OpaqueOp)]
    for table in tables:
        if found := _follow(table, reference):
            return found
    known = [name for table in tables for name in symbols_in(table)]
    raise user.error(f"nothing is named {reference}", hint=did_you_mean(reference.path[0], known, "@"))


def _follow(table: Op, reference: SymbolRef) -> Op | None:
    for name in reference.path:
        found = symbol_in(table, name)
        if found is None:
            return None
        table = found
    return table


def referenced_names(root: Op) -> Iterator[str]:
    return (name for op in root.walk() for name in names_mentioned_by(op))


def names_mentioned_by(op: Op) -> Iterator[str]:
    yield from names_in([op.attributes, [field.value_in(op) for field in op.schema.properties]])
    if isinstance(op, OpaqueOp):
        yield from _names_in_text(str(op.template))


def names_in(attribute: object) -> Iterator[str]:
    if isinstance(attribute, SymbolRef):
        yield from attribute.path
    elif isinstance(attribute, DialectAttr):
        yield from _names_in_text(attribute.body or "")
    elif isinstance(attribute, Mapping):
        yield from names_in(list(attribute.values()))
    elif isinstance(attribute, tuple | list):
        for item in attribute:
            yield from names_in(item)


def _names_in_text(text: str) -> Iterator[str]:
    return (quoted or bare for quoted, bare in re.findall(r'@(?:"([^"]*)"|([\w.$]+))', text))
