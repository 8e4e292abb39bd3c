"""`Graph`, which `Module.graph` returns."""

from typing import TYPE_CHECKING

from mlirlab.api.display import Displayable
from mlirlab.ir import Function
from mlirlab.views.graph import Drawing

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView


class Graph(Displayable):
    """The dataflow of one function. It displays inline; `source` is its DOT, and `svg()` its picture."""

    def __init__(
        self, function: Function, focus: str | None = None, collapse: bool | None = None, layers: bool = False
    ) -> None:
        self._drawing = Drawing(function, focus, collapse, layers)

    @property
    def source(self) -> str:
        return self._drawing.source

    def svg(self) -> str:
        return self._drawing.svg

    def __repr__(self) -> str:
        return f"<graph of @{self._drawing.function.sym_name}: {self._drawing.summary()}>"

    def _repr_html_(self) -> str:
        return self._drawing.html()

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.graph_viewer import GraphViewer

        return GraphViewer(self._drawing)
