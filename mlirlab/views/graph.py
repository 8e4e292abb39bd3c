"""The dataflow of a function as a picture, with its caption and the IR behind each node."""

import re
from functools import cached_property
from typing import NamedTuple

from mlirlab.analysis.boundaries import Boundaries, explain_boundaries
from mlirlab.analysis.fusion import Cost, plan_fusion
from mlirlab.analysis.graph import Dataflow, Node, dataflow_of
from mlirlab.analysis.launches import launches_of
from mlirlab.diagnostics import MLIRError, did_you_mean, plural
from mlirlab.dialects import flow, linalg
from mlirlab.frontends.layers import commonest_layer, layers_of
from mlirlab.ir import Function, Op
from mlirlab.views import style
from mlirlab.views.dot import NODE_TONES, dot_source, footnotes_of
from mlirlab.views.highlight import listing
from mlirlab.views.layout import svg_of
from mlirlab.views.readable import Readable

COLLAPSE_ABOVE, MOST_NODES, FOCUS_REACH = 100, 300, 3
_LEGEND = {
    "compute": "elementwise",
    "reduce": "reduction",
    "data": "moves data",
    "fusion": "fusion group",
    "dispatch": "dispatch",
}
_PAGE_WIDTH, _PAGE_HEIGHT = 800, 560  # pixels
_PIXELS_PER_POINT = 4 / 3
_READABLE_SCALE = 0.7
_SIZE = re.compile(r'width="([\d.]+)pt" height="([\d.]+)pt"\s+viewBox="[^"]*"')


class Window(NamedTuple):
    """The part of a picture that is in sight, in the picture's own units."""

    left: float
    top: float
    width: float
    height: float


class Drawing:
    """As much of a function's graph as can be drawn. `focus` names a value to draw around."""

    def __init__(
        self, function: Function, focus: str | None = None, collapse: bool | None = None, layers: bool = False
    ) -> None:
        self.function = function
        self._dispatches = sum(isinstance(op, flow.Dispatching) for op in function.walk())
        has_tensor_ops = any(isinstance(op, linalg.Structured) and op.results for op in function.walk())
        self._plan = plan_fusion(function) if has_tensor_ops and not self._dispatches else None
        self._boundaries = explain_boundaries(function) if self._dispatches else None
        self.whole = dataflow_of(function, self._plan, self._boundaries)
        self.focus = "%" + focus.strip().removeprefix("%") if focus else None
        self.is_collapsed = False
        self._notes: list[str] = []
        self._texts: dict[Op, Readable] = {}
        self.has_layer_boxes = layers
        if layers:
            self._box_layers()
        self.shown = self._cut_down(collapse)

    def _box_layers(self) -> None:
        """A dispatch goes where its row of the table of dispatches says."""
        of_dispatch: dict[Op, list[str]] = {launch.op: layers_of(launch) for launch in launches_of(self.function)}
        self.whole.box_layers(lambda ops: next(iter(of_dispatch.get(ops[0], ())), commonest_layer(ops)) if ops else "")
        if not any(cluster.kind == "layer" for node in self.whole.nodes for cluster in node.clusters):
            self._notes.append("No loc(...) of this function names a layer.")

    def _cut_down(self, collapse: bool | None) -> Dataflow:
        graph = self.whole
        if self.focus:
            centres = [node for node in graph.nodes if self.focus in node.names]
            if not centres:
                names = {name for node in graph.nodes for name in node.names}
                raise MLIRError(f"no node of this graph defines {self.focus}", hint=did_you_mean(self.focus, names))
            graph = graph.around(centres, FOCUS_REACH)
            self._notes.append(f"Only what lies within {FOCUS_REACH} steps of {self.focus} is drawn.")
        if collapse or (collapse is None and len(graph.nodes) > COLLAPSE_ABOVE):
            collapsed = graph.collapsed()
            if len(collapsed.nodes) < len(graph.nodes):
                self._notes.append("Each kernel is collapsed to one node.")
            self.is_collapsed = True
            graph = collapsed
        if len(graph.nodes) > MOST_NODES:
            self._notes.append(
                f"Only the first {MOST_NODES} of {len(graph.nodes):,} nodes are drawn; focus on a value to see others."
            )
            graph = graph.only(graph.nodes[:MOST_NODES])
        return graph

    @cached_property
    def source(self) -> str:
        return dot_source(self.shown, self.focus)

    @cached_property
    def svg(self) -> str:
        return svg_of(self.source)

    def summary(self) -> str:
        if self._plan:
            before, after = self._plan.before, self._plan.after
            if before == after:
                return f"{plural(before.kernels, 'kernel')}, and nothing to fuse"
            kernels = f"fusion takes {plural(before.kernels, 'kernel')} to {after.kernels}"
            return f"{kernels}, and intermediate tensors from {_intermediates(before)} to {_intermediates(after)}"
        if self._dispatches:
            return plural(self._dispatches, "dispatch", "dispatches")
        return plural(len(self.whole.nodes), "node")

    def html(self) -> str:
        try:
            picture = self.picture()
        except MLIRError as error:
            picture = failure_html(error)
        return self.panel(self.caption() + picture + self.footnotes_html())

    def panel(self, body: str) -> str:
        return style.panel(body, f"@{self.function.sym_name}", style.escape(self.summary()))

    def caption(self) -> str:
        nodes = self.shown.nodes
        kinds = {node.kind for node in nodes} | {cluster.kind for node in nodes for cluster in node.clusters}
        parts = [style.badge(text, NODE_TONES[kind]) for kind, text in _LEGEND.items() if kind in kinds]
        parts += map(style.muted, self._notes)
        html = style.paragraph(" ".join(parts))
        if self._boundaries and any(edge.unfused for edge in self.shown.edges):
            html += style.paragraph(style.muted(_origin_of_reasons(self._boundaries)))
        return html

    def footnotes_html(self) -> str:
        """The picture has them too, but too small while it is fitted, and out of sight once it is zoomed."""
        notes = [
            [style.colored(f"({number})", style.BAD.ink), style.escape(reason)]
            for number, reason in enumerate(footnotes_of(self.shown), 1)
        ]
        return style.details("Why a red edge is not fused", style.table(notes), is_open=True) if notes else ""

    def picture(self, window: Window | None = None) -> str:
        """All of it, or the `window`, fitted to the page. If that hides anything, a fold holds it at full size."""
        size = _SIZE.search(self.svg)
        assert size, "Graphviz states the size of every picture"
        width, height = float(size[1]) * _PIXELS_PER_POINT, float(size[2]) * _PIXELS_PER_POINT
        scale = min(1, _PAGE_WIDTH / width, _PAGE_HEIGHT / height)
        alt = f"the dataflow of @{self.function.sym_name}"
        if window:
            box = " ".join(f"{number:g}" for number in window)
            frame = f'width="{_PAGE_WIDTH}" height="{_PAGE_WIDTH * window.height / window.width:g}" viewBox="{box}"'
            fitted = style.svg_image(self.svg.replace(size[0], frame, 1), alt)
        else:
            fitted = style.svg_image(self.svg, alt, f"width:{width * scale:.0f}px;max-width:100%")
        html = style.tag("div", fitted, "text-align:center")
        if window or scale < _READABLE_SCALE:
            full = style.svg_image(self.svg, alt, f"width:{width * _READABLE_SCALE:.0f}px;max-width:none")
            html += style.details("The whole graph, large", style.tag("div", full, "max-height:900px;overflow:auto"))
        return html

    def node_html(self, node: Node) -> str:
        """The IR that a node stands for, under the names that the picture uses."""
        excerpts = [self._text_around(op).excerpt(op) for op in node.ops]
        if not excerpts:
            return style.paragraph(f"{style.code(node.title)} is not an op: it is where a value enters.")
        ir = listing("\n".join(excerpts), max_height=270, numbered=False)
        return style.heading(f"The IR of {node.title}") + ir + self._unfused_html(node)

    def _unfused_html(self, node: Node) -> str:
        """In a large graph these reasons are footnotes, far from the node."""
        reasons = []
        for edge in self.shown.edges:
            if edge.unfused and node in (edge.source, edge.target):
                other = edge.target if node is edge.source else edge.source
                reasons.append(f"Not fused with {other.title}: {edge.unfused}")
        return "".join(style.paragraph(style.colored(reason, style.BAD.ink)) for reason in dict.fromkeys(reasons))

    def _text_around(self, op: Op) -> Readable:
        """An op of an outlined dispatch lies in another function than the one that is drawn."""
        function = op
        while not isinstance(function, Function) and function.parent:
            function = function.parent
        if function not in self._texts:
            self._texts[function] = Readable(function)
        return self._texts[function]


def _origin_of_reasons(boundaries: Boundaries) -> str:
    if not boundaries.follows_the_rules:
        return (
            "These dispatches were not formed by our rules, and the IR does not record why they were."
            " A red edge says only whether our form-dispatch-regions would cut there too."
        )
    text = "A red edge says which rule of form-dispatch-regions keeps two ops apart."
    if not boundaries.is_complete:
        text += " No reason can be found for a kernel that is tiled already, or is not in this text."
    return text


def failure_html(error: MLIRError) -> str:
    return style.callout(style.escape(f"{error.message}. {error.hint or ''}"), style.WARN)


def _intermediates(cost: Cost) -> str:
    if not cost.dynamic_tensors:
        return style.bytes_text(cost.bytes)
    dynamic = f"{cost.dynamic_tensors} of dynamic size"
    return f"{style.bytes_text(cost.bytes)} and {dynamic}" if cost.bytes else dynamic
