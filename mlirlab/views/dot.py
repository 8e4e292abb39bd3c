"""A dataflow graph as DOT."""

import re
import textwrap
from typing import Any

from mlirlab.analysis.graph import Cluster, Dataflow, Edge, Node
from mlirlab.views import style

_FONT = "Arial"
_MOST_REASONS_ON_EDGES = 4  # more would crowd the graph, so they become footnotes
_ORANGE, _VIOLET = style.SERIES[1], style.SERIES[3]
NODE_TONES = {"compute": style.INFO, "reduce": _ORANGE, "data": style.PLAIN, "dispatch": _VIOLET, "fusion": style.GOOD}
_CLUSTER_LOOKS = {
    "dispatch": {"color": _VIOLET.ink, "fillcolor": "#f8f3fe", "style": "rounded,filled", "penwidth": "1.5"},
    "fusion": {"color": style.GOOD.ink, "fillcolor": "#f0faf2", "style": "rounded,filled,dashed", "penwidth": "1.5"},
    "control": {"color": style.MUTED, "fillcolor": style.PAPER, "style": "rounded,filled"},
    "block": {"color": "#aab2be", "fillcolor": style.PAPER, "style": "filled,dotted"},
}


def _text(text: str) -> str:
    """Graphviz reads `\\N` and its kin even in an HTML label, and rejects control characters."""
    printable = "".join(c if c.isprintable() else "?" for c in text[:200])
    return style.escape(printable).replace("\\", "\\\\").replace("&#x27;", "&#39;") or " "


def _font(text: str, size: float, color: str, bold: bool = False) -> str:
    inner = f"<b>{_text(text)}</b>" if bold else re.sub("^ ", "&#160;", _text(text))  # SVG would drop that space
    return f'<font point-size="{size}" color="{color}">{inner}</font>'


def _label(lines: list[str], align: str = "center") -> str:
    end = f'<br align="{align}"/>'
    return f"<{end.join(lines)}{end}>"


def dot_source(graph: Dataflow, highlighted: str | None = None) -> str:
    from graphviz import Digraph

    effort = {"nslimit": "4", "mclimit": "0.5"} if len(graph.nodes) > 120 else {}
    dot = Digraph(
        graph_attr={
            "fontname": _FONT,
            "bgcolor": style.PAPER,
            "nodesep": "0.25",
            "ranksep": "0.22",
            "newrank": "true",
            "pad": "0.15",
            **effort,
        },
        node_attr={
            "fontname": _FONT,
            "shape": "box",
            "style": "rounded,filled",
            "margin": "0.12,0.05",
            "height": "0.3",
        },
        edge_attr={"fontname": _FONT, "color": "#8a93a1", "arrowsize": "0.6"},
    )
    names = {node: f"n{number}" for number, node in enumerate(graph.nodes)}
    inside: dict[Cluster | None, dict[Cluster | Node, None]] = {}
    for node in graph.nodes:
        chain: list[Any] = [node, *node.clusters, None]
        for member, holder in zip(chain, chain[1:]):
            inside.setdefault(holder, {})[member] = None
    numbers = {cluster: number for number, cluster in enumerate(inside)}

    def fill(target: Any, holder: Cluster | None) -> None:
        for member in inside.get(holder, ()):
            if isinstance(member, Node):
                target.node(names[member], **_node_look(member, highlighted in member.names))
            else:
                with target.subgraph(name=f"cluster_{member.kind}_{numbers[member]}") as subgraph:
                    subgraph.attr(**_cluster_look(member))
                    fill(subgraph, member)

    fill(dot, None)
    reasons = [edge.unfused for edge in graph.edges if edge.unfused]
    footnotes = list(dict.fromkeys(reasons)) if len(reasons) > _MOST_REASONS_ON_EDGES else []
    if footnotes:
        notes = (
            line for k, reason in enumerate(footnotes, 1) for line in textwrap.wrap(f"({k}) not fused: {reason}", 110)
        )
        dot.attr(
            label=_label([*(_font(line, 10, style.BAD.ink) for line in notes), _font("", 6, style.INK)], "left"),
            labelloc="t",
            labeljust="l",
        )
    for edge in graph.edges:
        ends = (edge.target, edge.source) if edge.kind == "back" else (edge.source, edge.target)  # dot draws downward
        dot.edge(names[ends[0]], names[ends[1]], **_edge_look(edge, footnotes))
    return dot.source


def _node_look(node: Node, is_highlighted: bool) -> dict[str, str]:
    tone = NODE_TONES.get(node.kind, style.Tone(style.INK, "#ffffff"))
    lines = [_font(node.title, 11, tone.ink, bold=node.kind not in ("data", "port"))]
    name = [name.partition("#")[0] for name in node.names[-1:] if node.kind != "port"]
    details = [" · ".join([*name, *node.lines[:1]]), *node.lines[1:]]
    lines += [_font(line, 9, style.MUTED) for line in details if line]
    look = {"label": _label(lines), "fillcolor": tone.wash, "color": "#aab2be" if tone.ink == style.INK else tone.ink}
    if node.kind == "port":
        look |= {"shape": "oval", "style": "filled", "margin": "0.04,0.02"}
    return look | ({"penwidth": "3", "color": style.BAD.ink} if is_highlighted else {})


def _cluster_look(cluster: Cluster) -> dict[str, str]:
    look = _CLUSTER_LOOKS[cluster.kind]
    ink = style.MUTED if cluster.kind == "block" else look["color"]
    lines = [_font(cluster.title, 11, ink, bold=True), *(_font(line, 9, style.INK) for line in cluster.lines)]
    return {"label": _label(lines, "left"), "labeljust": "l", "penwidth": "1", **look}


def _edge_look(edge: Edge, footnotes: list[str]) -> dict[str, str]:
    if edge.kind == "order":
        return {"style": "invis", "weight": "0"}
    lines = [_font(f" {edge.label} ", 9, style.MUTED)] if edge.label else []
    look = {}
    if edge.unfused:
        why = f"not fused ({footnotes.index(edge.unfused) + 1})" if footnotes else f"not fused: {edge.unfused}"
        lines += [_font(f" {line} ", 9, style.BAD.ink) for line in textwrap.wrap(why, 30)]
        look = {"color": style.BAD.ink}
    if edge.kind != "value":
        look = {"style": "dashed", "color": style.INK} | ({"weight": "8"} if edge.kind == "jump" else {"dir": "back"})
    return look | ({"label": _label(lines, "left")} if lines else {})
