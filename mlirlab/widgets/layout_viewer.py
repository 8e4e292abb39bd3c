"""The live form of a kernel's layouts."""

from collections.abc import Sequence
from contextlib import suppress

from mlirlab.analysis.triton_layouts import Distributed
from mlirlab.diagnostics import MLIRError
from mlirlab.views.layouts import WINDOW, LaidOut, layout_panel
from mlirlab.widgets.inputs import Select, Slider, row
from mlirlab.widgets.live import LiveView


class LayoutViewer(LiveView):
    def __init__(self, types: Sequence[LaidOut]) -> None:
        super().__init__()
        self.shown = self.add(Select("Tensor", [(each.title, each) for each in types], types[0], self._fit_sliders))
        self._fit_sliders()

    def _fit_sliders(self) -> None:
        shown, rows, columns, threads = self.shown.value, 1, 1, 0
        with suppress(MLIRError):  # the panel will say what is wrong
            rows, columns = shown.numbers.shape
            threads = len(shown.layout.held) if isinstance(shown.layout, Distributed) else 0
        self.thread = self.add(Slider("thread", 0, 0, threads - 1), "thread") if threads else None
        self.row = self.add(Slider("from row", 0, 0, (rows - 1) // WINDOW, readout=_first_in_sight), "row")
        self.column = self.add(Slider("from column", 0, 0, (columns - 1) // WINDOW, readout=_first_in_sight), "column")

    def draw(self) -> str:
        sliders = [slider for slider in (self.thread, self.row, self.column) if slider and slider.high > 0]
        corner = self.row.value * WINDOW, self.column.value * WINDOW
        thread = self.thread.value if self.thread else None
        return layout_panel(self.shown.value, row(self.shown) + row(*sliders), corner, thread)


def _first_in_sight(window: int) -> str:
    return str(window * WINDOW)
