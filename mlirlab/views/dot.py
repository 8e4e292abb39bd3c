"""A dataflow graph as DOT."""

import re
import textwrap
from typing import TYPE_CHECKING

from mlirlab.analysis.graph import Cluster, Dataflow, Edge, Node
from mlirlab.views import style
from mlirlab.views.style import PICTURE_INK, PICTURE_PAPER

if TYPE_CHECKING:
    from graphviz import Digraph

_FONT = "Helvetica,Arial,sans-serif"
_MOST_REASONS_ON_EDGES = 4  # more would crowd the graph, so they become footnotes
_SMALL_PRINT, _LINE = "#555d6b", "#8a93a1"
NODE_TONES = {
    "compute": style.INFO,
    "reduce": style.ORANGE,
    "data": style.PLAIN,
    "dispatch": style.VIOLET,
    "fusion": style.GOOD,
}


def _tint(ink: str, strength: float) -> str:
    """The ink thinned with white. A wash would not do, as a cluster would show through its nodes."""
    channels = bytes.fromhex(ink.removeprefix("#"))
    return "#" + bytes(round(255 - (255 - channel) * strength) for channel in channels).hex()


def _kernel_look(ink: str, outline: str) -> dict[str, str]:
    return {"color": ink, "fillcolor": _tint(ink, 0.06), "style": f"rounded,filled,{outline}", "penwidth": "1.5"}


_CLUSTER_LOOKS = {
    "dispatch": _kernel_look(style.VIOLET.ink, "solid"),
    "fusion": _kernel_look(style.GOOD.ink, "dashed"),
    "layer": {"color": style.TEAL.ink, "fillcolor": _tint(style.TEAL.ink, 0.05), "style": "filled", "penwidth": "1.5"},
    "control": {"color": _SMALL_PRINT, "fillcolor": PICTURE_PAPER, "style": "rounded,filled"},
    "block": {"color": _LINE, "fillcolor": PICTURE_PAPER, "style": "filled,dotted"},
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


def footnotes_of(graph: Dataflow) -> list[str]:
    """The reasons that edges cite by number, from 1."""
    reasons = [edge.unfused for edge in graph.edges if edge.unfused]
    return list(dict.fromkeys(reasons)) if len(reasons) > _MOST_REASONS_ON_EDGES else []


def dot_source(graph: Dataflow, highlighted: str | None = None) -> str:
    """The nodes are named n0, n1 and so on, in the order of `graph.nodes`."""
    from graphviz import Digraph

    effort = {"nslimit": "4", "mclimit": "0.5"} if len(graph.nodes) > 120 else {}
    dot = Digraph(
        graph_attr={
            "fontname": _FONT,
            "bgcolor": PICTURE_PAPER,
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
        edge_attr={"fontname": _FONT, "color": _LINE, "arrowsize": "0.6"},
    )
    names = {node: f"n{number}" for number, node in enumerate(graph.nodes)}
    inside: dict[Cluster | None, dict[Cluster | Node, None]] = {}
    for node in graph.nodes:
        members: list[Cluster | Node] = [node, *node.clusters]
        for member, holder in zip(members, [*node.clusters, None]):
            inside.setdefault(holder, {})[member] = None
    numbers = {cluster: number for number, cluster in enumerate(inside)}

    def fill(target: "Digraph", holder: Cluster | None) -> None:
        for member in inside.get(holder, ()):
            if isinstance(member, Node):
                target.node(names[member], **_node_look(member, highlighted in member.names))
            else:
                with target.subgraph(name=f"cluster_{member.kind}_{numbers[member]}") as subgraph:
                    subgraph.attr(**_cluster_look(member))
                    fill(subgraph, member)

    fill(dot, None)
    footnotes = footnotes_of(graph)
    if footnotes:
        notes = (
            line for k, reason in enumerate(footnotes, 1) for line in textwrap.wrap(f"({k}) not fused: {reason}", 110)
        )
        dot.attr(
            label=_label([*(_font(line, 10, style.BAD.ink) for line in notes), _font("", 6, PICTURE_INK)], "left"),
            labelloc="t",
            labeljust="l",
        )
    for edge in graph.edges:
        upper, lower = edge.source, edge.target
        if edge.kind == "back":  # dot draws downward, so only the arrowhead is turned round
            upper, lower = lower, upper
        dot.edge(names[upper], names[lower], **_edge_look(edge, footnotes))
    return dot.source


def _node_look(node: Node, is_highlighted: bool) -> dict[str, str]:
    tone = NODE_TONES.get(node.kind)
    outline = _LINE if tone in (None, style.PLAIN) else NODE_TONES[node.kind].ink
    fill = _tint(outline, 0.14) if tone else PICTURE_PAPER
    lines = [_font(node.title, 11, PICTURE_INK, bold=node.kind not in ("data", "port"))]
    name = [name.partition("#")[0] for name in node.names[-1:] if node.kind != "port"]
    details = [" · ".join([*name, *node.lines[:1]]), *node.lines[1:]]
    lines += [_font(line, 9, _SMALL_PRINT) for line in details if line]
    look = {"label": _label(lines), "fillcolor": fill, "color": outline}
    if node.kind == "port":
        look |= {"shape": "oval", "style": "filled", "margin": "0.04,0.02"}
    return look | ({"penwidth": "3", "color": style.BAD.ink} if is_highlighted else {})


def _cluster_look(cluster: Cluster) -> dict[str, str]:
    look = _CLUSTER_LOOKS[cluster.kind]
    ink = _SMALL_PRINT if cluster.kind == "block" else look["color"]
    lines = [_font(cluster.title, 11, ink, bold=True), *(_font(line, 9, PICTURE_INK) for line in cluster.lines)]
    return {"label": _label(lines, "left"), "labeljust": "l", "penwidth": "1", **look}


def _edge_look(edge: Edge, footnotes: list[str]) -> dict[str, str]:
    if edge.kind == "order":
        return {"style": "invis", "weight": "0"}
    lines = [_font(f" {edge.label} ", 9, _SMALL_PRINT)] if edge.label else []
    look = {}
    if edge.unfused:
        why = f"not fused ({footnotes.index(edge.unfused) + 1})" if footnotes else f"not fused: {edge.unfused}"
        lines += [_font(f" {line} ", 9, style.BAD.ink) for line in textwrap.wrap(why, 30)]
        look = {"color": style.BAD.ink}
    if edge.kind != "value":
        look = {"style": "dashed", "color": PICTURE_INK} | ({"weight": "8"} if edge.kind == "jump" else {"dir": "back"})
    return look | ({"label": _label(lines, "left")} if lines else {})
