"""Ops that no dialect declares. They print, diff and draw, and fail only when run."""

from typing import Any

from mlirlab.ir.fields import Operands, Regions, Results, Successors
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import MANY_BLOCKS, NO_TERMINATOR


class OpaqueOp(Op):
    """`template` is its custom form, if it came in one: text, between slots such as ("operands", 0)."""

    traits = MANY_BLOCKS | NO_TERMINATOR
    inputs: Operands
    outputs: Results
    bodies: Regions
    targets: Successors
    template: tuple[Any, ...] | None = None
    sym_name: str | None = None

    def refusal(self) -> str:
        return "mlirlab does not know this op, so it can be read but not run"

    def signature(self) -> tuple[Any, ...]:
        return *super().signature(), self.template
