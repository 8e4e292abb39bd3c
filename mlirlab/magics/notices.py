"""Shows MLIRWarnings as diagnostics, once in each run of a cell however often they are raised."""

import warnings
from typing import Any

from IPython.display import display

from mlirlab.diagnostics import MLIRWarning
from mlirlab.views.diagnostics import diagnostic_view
from mlirlab.views.style import View, panel

MOST_IN_A_CELL = 5


class WarningDisplay:
    def __init__(self, show_others: Any) -> None:
        self._show_others = show_others
        self._shown: set[str] = set()

    def forget(self, info: Any) -> None:
        self._shown.clear()

    def __call__(self, message: Any, *details: Any, **keywords: Any) -> None:
        if not isinstance(message, MLIRWarning):
            self._show_others(message, *details, **keywords)
        elif str(message) not in self._shown:
            self._shown.add(str(message))
            if len(self._shown) <= MOST_IN_A_CELL:
                display(diagnostic_view(message))
            elif len(self._shown) == MOST_IN_A_CELL + 1:
                note = "further warnings from this cell are not shown"
                display(View(panel("", aside=note), note))


def register(shell: Any) -> None:
    warnings.filterwarnings("always", category=MLIRWarning, append=True)  # last, so that the user's filters win
    if not isinstance(warnings.showwarning, WarningDisplay):
        warnings.showwarning = shower = WarningDisplay(warnings.showwarning)
        shell.events.register("pre_run_cell", shower.forget)
