"""The live form of a graph. The browser zooms and pans; Python collapses, focuses and finds a node's IR."""

from pathlib import Path

from mlirlab.diagnostics import MLIRError
from mlirlab.frontends.layers import layer_of
from mlirlab.views import style
from mlirlab.views.graph import Drawing, Window, failure_html
from mlirlab.widgets.inputs import Checkbox, Pick, TextInput, live_only, row, saved_only
from mlirlab.widgets.live import Json, LiveView

_MOST_SUGGESTIONS = 2000
_ZOOM_BUTTONS = live_only(
    '<span class="ml-control ml-tabs">'
    '<button data-zoom="out" aria-label="Zoom out">−</button>'
    '<button data-zoom="in" aria-label="Zoom in">+</button>'
    '<button data-zoom="fit" title="Show the whole graph">Fit</button>'
    "</span>"
)
_HELP = "Click to zoom in, drag to move. Click a node to see its IR."
_KEYS = "The graph. Arrow keys go from node to node, Enter shows its IR, plus and minus zoom, and 0 fits."


class GraphViewer(LiveView):
    script = Path(__file__).with_suffix(".js")
    stylesheet = Path(__file__).with_suffix(".css")

    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self._drawing = drawing
        self._window: Window | None = None
        nodes = drawing.whole.nodes
        names = [name for node in nodes for name in node.names][:_MOST_SUGGESTIONS]
        self._can_collapse = len(drawing.whole.collapsed().nodes) < len(nodes)
        self.collapse = self.add(Checkbox("One node per kernel", drawing.is_collapsed, self._lay_out))
        self._has_layers = any(layer_of(op) for node in nodes for op in node.ops)
        self.layers = self.add(Checkbox("Group by layer", drawing.has_layer_boxes, self._lay_out))
        self.focused = self.add(TextInput("Focus on", drawing.focus or "", self._lay_out, "a value, as in %3", names))
        self.picked = self.add(Pick(), "node")

    def _lay_out(self) -> None:
        drawing = Drawing(self._drawing.function, self.focused.value, self.collapse.value, self.layers.value)
        if drawing.source != self._drawing.source:
            self._drawing = drawing
            self._window = None
            self.picked.set("")

    def draw(self) -> str:
        layers = self.layers if self._has_layers else ""
        controls = row(_ZOOM_BUTTONS, self.collapse if self._can_collapse else "", layers, self.focused)
        try:
            picture = live_only(self._canvas()) + saved_only(self._drawing.picture(self._window))
        except MLIRError as error:
            picture = failure_html(error)
        below = self._picked_ir() + self._drawing.footnotes_html()
        return self._drawing.panel(controls + self._drawing.caption() + picture + below)

    def _canvas(self) -> str:
        key = hash(self._drawing.source)
        attributes = f'class="ml-graph" data-key="{key}" tabindex="0" role="application" aria-label="{_KEYS}"'
        return f"<div {attributes}>{self._drawing.svg}</div>"

    def _picked_ir(self) -> str:
        if not self.picked.value:
            return live_only(style.paragraph(style.muted(_HELP)))
        node = self._drawing.shown.nodes[int(self.picked.value)]
        return f'<div data-place="{self.picked.value}">{self._drawing.node_html(node)}</div>'

    def answer(self, question: str, argument: Json) -> Json:
        """The browser says what part of the picture is in sight, and gets the form to save."""
        self._window = Window(*argument) if isinstance(argument, list) else None
        return self.saved(self.draw())
