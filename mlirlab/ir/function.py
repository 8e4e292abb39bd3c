"""What the runtime and the passes need to know of a function, whichever dialect it comes from."""

from collections.abc import Sequence
from typing import Any

from mlirlab.ir.kinds import AnyAttr, Str, SymbolName, TypeAttr
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import DECLARATION, ISOLATED, MANY_BLOCKS
from mlirlab.ir.values import Region, Value


class Function(Op):
    traits = DECLARATION | ISOLATED | MANY_BLOCKS
    sym_name: SymbolName
    function_type: TypeAttr
    sym_visibility: Str | None = None
    arg_attrs: AnyAttr = None
    res_attrs: AnyAttr = None
    body: Region

    @property
    def is_public(self) -> bool:
        return self.sym_visibility in (None, "public")

    @property
    def is_external(self) -> bool:
        return not self.body.blocks

    def returned(self) -> Sequence[Value]:
        """The operands of one of its returns."""
        exits = (block.last for block in self.body.blocks if not block.successors)
        return next((terminator.operands for terminator in exits), ())

    def run_as_batch(self, run: Any, arguments: Sequence[Any]) -> bool:
        """Run a kernel for all of `run.grid` at once and return True, or return False having changed nothing."""
        return False
