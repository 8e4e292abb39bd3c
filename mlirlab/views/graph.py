"""`Graph`, which `Module.graph` returns, and its static form."""

import re
from functools import cached_property
from typing import Any

from mlirlab.analysis.fusion import Cost, plan_fusion
from mlirlab.analysis.graph import Dataflow, dataflow_of
from mlirlab.diagnostics import MLIRError, did_you_mean, plural
from mlirlab.dialects import flow, linalg
from mlirlab.ir import Function
from mlirlab.views import style
from mlirlab.views.dot import NODE_TONES, dot_source
from mlirlab.views.layout import svg_of

COLLAPSE_ABOVE, MOST_NODES, FOCUS_REACH = 100, 300, 3
_LEGEND = {
    "compute": "elementwise",
    "reduce": "reduction",
    "data": "moves data",
    "fusion": "fusion group",
    "dispatch": "dispatch",
}
_PAGE_WIDTH, _SMALLEST_SCALE = 1000, 0.55


class Graph:
    """The dataflow of one function. It displays inline; `source` is its DOT, and `svg()` its picture."""

    def __init__(self, function: Function, focus: str | None = None, collapse: bool | None = None) -> None:
        self._function = function
        self._dispatches = sum(isinstance(op, flow.Dispatching) for op in function.walk())
        can_fuse = not self._dispatches and any(
            isinstance(op, linalg.Structured) and op.results for op in function.walk()
        )
        self._plan = plan_fusion(function) if can_fuse else None
        self._whole = dataflow_of(function, self._plan)
        self._focus = focus and "%" + focus.strip().removeprefix("%")
        self._notes: list[str] = []
        self._collapsed = False
        self._shown = self._cut_down(collapse)

    def _cut_down(self, collapse: bool | None) -> Dataflow:
        graph = self._whole
        if self._focus:
            centres = [node for node in graph.nodes if self._focus in node.names]
            if not centres:
                names = {name for node in graph.nodes for name in node.names}
                raise MLIRError(f"no node of this graph defines {self._focus}", hint=did_you_mean(self._focus, names))
            graph = graph.around(centres, FOCUS_REACH)
            self._notes.append(f"Only what lies within {FOCUS_REACH} steps of {self._focus} is drawn.")
        if collapse or (collapse is None and len(graph.nodes) > COLLAPSE_ABOVE):
            before, graph = len(graph.nodes), graph.collapsed()
            self._collapsed = len(graph.nodes) < before or bool(collapse)
            self._notes += ["Each kernel is collapsed to one node."] * (len(graph.nodes) < before)
        if len(graph.nodes) > MOST_NODES:
            self._notes.append(
                f"Only the first {MOST_NODES} of {len(graph.nodes):,} nodes are drawn; focus on a value to see others."
            )
            graph = graph.only(graph.nodes[:MOST_NODES])
        return graph

    @cached_property
    def source(self) -> str:
        return dot_source(self._shown, self._focus)

    def svg(self) -> str:
        return self._svg

    @cached_property
    def _svg(self) -> str:
        return svg_of(self.source)

    def __repr__(self) -> str:
        return f"<graph of @{self._function.sym_name}: {self._summary()}>"

    def _summary(self) -> str:
        plan = self._plan
        if plan is None:
            return (
                plural(self._dispatches, "dispatch", "dispatches")
                if self._dispatches
                else plural(len(self._whole.nodes), "node")
            )
        before, after = plan.before, plan.after
        kernels = f"fusion takes {plural(before.kernels, 'kernel')} to {after.kernels}"
        return f"{kernels}, and intermediate tensors from {_intermediates(before)} to {_intermediates(after)}"

    def _caption(self) -> str:
        nodes = self._shown.nodes
        kinds = {node.kind for node in nodes} | {cluster.kind for node in nodes for cluster in node.clusters}
        badges = [style.badge(text, NODE_TONES[kind]) for kind, text in _LEGEND.items() if kind in kinds]
        return style.paragraph(" ".join([*badges, style.muted(" ".join(self._notes))])) if badges or self._notes else ""

    def _repr_html_(self) -> str:
        try:
            picture = self._picture()
        except MLIRError as error:
            picture = style.callout(style.escape(f"{error.message}. {error.hint or ''}"), style.WARN)
        return style.panel(self._caption() + picture, f"@{self._function.sym_name}", style.escape(self._summary()))

    def _picture(self) -> str:
        """Shrunk to the page while the words stay readable, and scrolled beyond that."""
        width = float(re.findall(r'width="([\d.]+)pt"', self._svg)[0]) * 4 / 3
        shown = max(min(width, _PAGE_WIDTH), width * _SMALLEST_SCALE)
        image = style.svg_image(
            self._svg, f"the dataflow of @{self._function.sym_name}", f"width:{shown:.0f}px;max-width:none"
        )
        return style.tag("div", image, "max-height:900px;overflow:auto")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mlirlab.widgets import mimebundle

        def live() -> Any:
            from mlirlab.widgets.graph_viewer import GraphViewer

            return GraphViewer(self)

        return mimebundle(self._repr_html_, live)


def _intermediates(cost: Cost) -> str:
    dynamic = f"{cost.dynamic_tensors} of dynamic size" if cost.dynamic_tensors else ""
    return " and ".join(filter(None, [style.bytes_text(cost.bytes) if cost.bytes or not dynamic else "", dynamic]))
