"""Which symbols an op names."""

import re
from collections.abc import Iterator, Mapping

from mlirlab.ir import DialectAttr, Op, OpaqueOp, SymbolRef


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
