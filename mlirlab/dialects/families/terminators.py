"""The terminator that only hands values back to the op around it."""

from collections.abc import Iterable

from mlirlab.diagnostics import Note
from mlirlab.ir import PASSES_POISON, PURE, TERMINATOR, Op, Operands, Region, Type
from mlirlab.ir.interfaces import exits_of
from mlirlab.ir.types import UNKNOWN


class Yielding(Op):
    traits = PURE | TERMINATOR | PASSES_POISON
    syntax = "attr-dict Typed($values)"
    other_syntax = ("$values attr-dict : type($values)",)
    values: Operands


def require_yields(region: Region, types: Iterable[Type]) -> None:
    """Check that each way out of the region hands back these types."""
    parent, expected = region.parent_op, list(types)
    for terminator in exits_of(region):
        if terminator.has(TERMINATOR) and all(value.type is not UNKNOWN for value in terminator.operands):
            written = terminator.location != parent.location
            notes = [Note(f"to match this {parent.name}", parent.location)] if written else []
            terminator.require_types(terminator.operands, expected, "the values that it hands back", *notes)
