"""Makes the uses of symbols follow their new names."""

import re
from collections.abc import Mapping

from mlirlab.ir import SYMBOL_TABLE, Attribute, Dictionary, Op, OpaqueOp, SymbolRef, rewriter
from mlirlab.ir.symbols import symbols_in
from mlirlab.syntax.attributes import symbol_name
from mlirlab.syntax.grammar import terminal


def rename_uses(op: Op, new_names: Mapping[str, str]) -> None:
    """In `op` and inside it, except where a nested symbol table has its own symbol of that name."""
    for field in op.schema.properties:
        value = field.value_in(op)
        if isinstance(value, SymbolRef | tuple | Dictionary) and (new := _renamed(value, new_names)) != value:
            op.update(**{field.name: new})
    for name, attribute in op.attributes.items():
        rewriter.set_attribute(op, name, _renamed(attribute, new_names))
    if isinstance(op, OpaqueOp) and op.template:
        op.template = tuple(
            _renamed_text(piece, new_names) if isinstance(piece, str) else piece for piece in op.template
        )
    if op.has(SYMBOL_TABLE):
        hidden = symbols_in(op)
        new_names = {old: new for old, new in new_names.items() if old not in hidden}
    for region in op.regions:
        for block in region.blocks:
            for inner in block:
                rename_uses(inner, new_names)


def _renamed(attribute: Attribute, new_names: Mapping[str, str]) -> Attribute:
    if isinstance(attribute, SymbolRef):
        first, *rest = attribute.path
        return SymbolRef.to(new_names.get(first, first), *rest)
    if isinstance(attribute, Dictionary):
        return Dictionary({name: _renamed(value, new_names) for name, value in attribute.items()})
    if type(attribute) is tuple:
        return tuple(_renamed(item, new_names) for item in attribute)
    return attribute


def _renamed_text(text: str, new_names: Mapping[str, str]) -> str:
    def renamed(found: re.Match[str]) -> str:
        name = symbol_name(found["symbol"]) if found["symbol"] else ""
        return str(SymbolRef.to(new_names[name])) if name in new_names else found[0]

    return re.sub(f"{terminal('STRING')}|(?<!::)(?P<symbol>{terminal('SYMBOL')})", renamed, text)
