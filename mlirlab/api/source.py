"""What `ModuleFunction.source` returns."""

from typing import TYPE_CHECKING

from mlirlab.api.display import Displayable
from mlirlab.ir import Function
from mlirlab.views.source import SideBySide

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView


class SourceMap(Displayable):
    """Displays Python beside its IR. A click on either marks its part of the other."""

    def __init__(self, function: Function) -> None:
        self._view = SideBySide(function)

    def __repr__(self) -> str:
        return self._view.text()

    def _repr_html_(self) -> str:
        return self._view.html()

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.source_viewer import SourceViewer

        return SourceViewer(self._view)
