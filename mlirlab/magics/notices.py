"""Shows MLIRWarnings as diagnostics, once in each run of a cell however often they are raised."""

import warnings
from collections.abc import Callable

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.display import display

from mlirlab.diagnostics import MLIRWarning
from mlirlab.views.diagnostics import diagnostic_view
from mlirlab.views.style import WARN, View, panel

MOST_IN_A_CELL = 10


class WarningDisplay:
    def __init__(self, show_others: Callable[..., None]) -> None:
        self._show_others = show_others
        self._shown: dict[str, str] = {}  # from the whole text of each to its message

    def forget(self, info: ExecutionInfo) -> None:
        self._shown.clear()

    def __call__(self, message: object, *details: object, **keywords: object) -> None:
        if not isinstance(message, MLIRWarning):
            self._show_others(message, *details, **keywords)
        elif str(message) not in self._shown and len(self._shown) <= MOST_IN_A_CELL:
            display(self._view(message))
            self._shown[str(message)] = message.message

    def _view(self, warning: MLIRWarning) -> View:
        if len(self._shown) == MOST_IN_A_CELL:
            note = "further warnings from this cell are not shown"
        elif warning.location and warning.message in list(self._shown.values())[-1:]:
            note = f"the same warning for line {warning.line}"
        else:
            return diagnostic_view(warning)
        return View(panel("", aside=note, tone=WARN), note)


def register(shell: InteractiveShell) -> None:
    warnings.filterwarnings("always", category=MLIRWarning, append=True)  # last, so that the user's filters win
    if not isinstance(warnings.showwarning, WarningDisplay):
        warning_display = WarningDisplay(warnings.showwarning)
        warnings.showwarning = warning_display
        shell.events.register("pre_run_cell", warning_display.forget)
