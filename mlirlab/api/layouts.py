"""What `ModuleFunction.layouts` returns."""

from typing import TYPE_CHECKING

import numpy as np

from mlirlab.analysis.triton_layouts import Distributed, Shared
from mlirlab.api.display import Displayable
from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir import Function
from mlirlab.views.layouts import LaidOut, laid_out_values, layout_panel

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView


class Layouts(Displayable):
    """Displays which thread holds which element of each tensor of a Triton kernel."""

    def __init__(self, function: Function) -> None:
        self._types = laid_out_values(function)

    def elements_held(self, value: str) -> np.ndarray:
        """For each thread and each of its registers, the row-major position of the element of `value` that it holds."""
        layout = self._named(value).layout
        if not isinstance(layout, Distributed):
            raise MLIRError(f"{value} lies in shared memory, so no thread holds it", hint="ask for its offsets")
        return layout.held.copy()

    def offsets(self, value: str) -> np.ndarray:
        """For each element of a value in shared memory, how many lie before it."""
        layout = self._named(value).layout
        if not isinstance(layout, Shared):
            raise MLIRError(f"{value} is held in registers", hint="ask for its elements_held")
        return layout.offsets.copy()

    def _named(self, value: str) -> LaidOut:
        name = f"%{str(value).removeprefix('%')}"
        found = [each for each in self._types if name in each.names]
        if len(found) != 1:
            known = [name for each in self._types for name in each.names]
            count = "several values of different layouts" if found else "no value with a layout"
            raise MLIRError(f"{name} names {count}", hint=did_you_mean(name, known))
        return found[0]

    def __repr__(self) -> str:
        return "\n".join(each.title for each in self._types)

    def _repr_html_(self) -> str:
        return layout_panel(self._types[0])

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.layout_viewer import LayoutViewer

        return LayoutViewer(self._types)
