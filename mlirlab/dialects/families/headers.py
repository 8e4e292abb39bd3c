"""The maps and iterator types that stand at the head of `linalg.generic` and `vector.contract`."""

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.attributes import Dictionary
from mlirlab.syntax import Parser

_WANTED = "{indexing_maps = [...], iterator_types = [...]}"


def header_of(parser: Parser) -> Dictionary:
    """Reads a dictionary, or an alias of one."""
    if parser.token[:1] not in ("{", "#"):
        raise parser.expected(_WANTED)
    alias = parser.token
    header = parser.attribute()
    if not isinstance(header, Dictionary):
        raise MLIRError(f"expected {_WANTED}, but {alias} is no dictionary")
    return header
