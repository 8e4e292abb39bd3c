"""`Schedule`: the steps of the transform dialect as Python calls, and applying them to a module."""

from typing import TYPE_CHECKING

from mlirlab.api.module import Module, ir_of
from mlirlab.diagnostics import MLIRError
from mlirlab.passes.transform.drafting import remove_schedule
from mlirlab.passes.transform.writing import Writer

if TYPE_CHECKING:
    from mlirlab.api.log import PassLog

_INTERPRETER = "transform-interpreter"


class Schedule(Writer):
    """A list of steps, each added by the method that has its name. It prints as the transform IR that it stands for.

        schedule = mlirlab.Schedule()
        tile, i, j = schedule.tile_using_for(schedule.match("linalg.matmul"), [8, 8])
        tiled = schedule.apply(module)

    A method returns the handles that its step gives. Nothing is looked for, or changed, before `apply`.
    """

    def attach(self, module: Module) -> Module:
        """The module as it is, holding this schedule in place of any other. mlir-opt can run its text."""
        if not isinstance(module, Module):
            raise MLIRError(
                f"a schedule applies to a Module, not to a {type(module).__name__}", hint="use mlirlab.parse"
            )
        root = ir_of(module).clone()
        self.add_to(root)
        return Module(root)

    def apply(self, module: Module) -> Module:
        """A new Module: that one after these steps. It holds no schedule."""
        done = self.attach(module).apply(_INTERPRETER)
        remove_schedule(ir_of(done))
        return done

    def trace(self, module: Module) -> "PassLog":
        """A PassLog: the module, then a snapshot after each step."""
        return self.attach(module).trace(_INTERPRETER)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from mlirlab.views import highlight, style

        return style.panel(highlight.listing(str(self)), "Schedule")
