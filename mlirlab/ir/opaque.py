"""Ops that no dialect declares. They print, diff and draw, and fail only when run."""

from collections.abc import Hashable

from mlirlab.ir.fields import Operands, Regions, Results, Successors
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import MANY_BLOCKS, NO_TERMINATOR

Template = tuple[str | tuple[str, int] | tuple[str, int, int], ...]
"""An op's custom form: text, between slots such as ("operands", 0)."""


class OpaqueOp(Op):
    traits = MANY_BLOCKS | NO_TERMINATOR
    inputs: Operands
    outputs: Results
    bodies: Regions
    targets: Successors
    template: Template | None = None  # if it came in custom form
    sym_name: str | None = None

    def refusal(self) -> str:
        return "mlirlab does not know this op, so it can be read but not run"

    def signature(self) -> tuple[Hashable, ...]:
        return *super().signature(), self.template
