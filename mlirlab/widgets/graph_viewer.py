"""The live form of a graph: zoom and pan in the browser, collapse and focus through the kernel."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from mlirlab.diagnostics import MLIRError
from mlirlab.views import style
from mlirlab.views.graph import Graph

_MOST_SUGGESTIONS = 2000


class GraphViewer(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    page = traitlets.Unicode().tag(sync=True)
    names = traitlets.List(traitlets.Unicode()).tag(sync=True)
    can_collapse = traitlets.Bool().tag(sync=True)
    collapse = traitlets.Bool().tag(sync=True)
    focused = traitlets.Unicode().tag(sync=True)

    def __init__(self, graph: Graph) -> None:
        nodes = graph._whole.nodes
        super().__init__(
            page=graph._repr_html_(),
            names=[name for node in nodes for name in node.names][:_MOST_SUGGESTIONS],
            can_collapse=len(graph._whole.collapsed().nodes) < len(nodes),
            collapse=graph._collapsed,
            focused=graph._focus or "",
        )
        self._function = graph._function
        self.observe(self._redraw, ["collapse", "focused"])

    def _redraw(self, change: Any) -> None:
        try:
            self.page = Graph(self._function, self.focused or None, self.collapse)._repr_html_()
        except MLIRError as error:
            self.page = style.panel(
                style.callout(style.escape(f"{error.message}; {error.hint or 'try another'}"), style.WARN)
            )
