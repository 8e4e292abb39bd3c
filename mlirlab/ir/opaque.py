"""Ops that no dialect declares. They print, diff and draw, and fail only when run."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

from mlirlab.ir.fields import Operands, Regions, Results, Successors
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import GRAPH_REGIONS, MANY_BLOCKS, NO_TERMINATOR


class Slot(NamedTuple):
    """Where an op's text names one of its operands, successors or regions, or an argument of a region."""

    kind: Literal["operands", "successors", "regions", "arguments"]
    position: int  # for an argument, that of its region
    argument: int = 0


Template = tuple[str | Slot, ...]
"""An op's custom form."""


class OpaqueOp(Op):
    traits = MANY_BLOCKS | NO_TERMINATOR | GRAPH_REGIONS
    inputs: Operands
    outputs: Results
    bodies: Regions
    targets: Successors
    template: Template | None = None  # if it came in custom form
    sym_name: str | None = None
    reason: str | None = None  # why it is opaque, though a dialect declares an op of its name

    def refusal(self) -> str:
        return self.reason or "mlirlab does not know this op, so it can be read but not run"

    def signature(self) -> tuple[Hashable, ...]:
        return *super().signature(), self.template
