"""Nodes, edges and nested clusters, and the ways to show fewer of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.ir import Op

_LISTED_WHEN_COLLAPSED = 4


@dataclass(eq=False)
class Cluster:
    kind: str  # "dispatch", "fusion", "control", "block" or "layer"
    title: str
    lines: list[str] = field(default_factory=list)
    parent: "Cluster | None" = None
    op: Op | None = None  # of a dispatch

    def and_outer(self) -> Iterator["Cluster"]:
        cluster: Cluster | None = self
        while cluster:
            yield cluster
            cluster = cluster.parent


@dataclass(eq=False)
class Node:
    kind: str  # "port" where values enter or leave, "compute", "reduce", "data", "other", or a collapsed cluster's
    title: str
    lines: list[str] = field(default_factory=list)
    cluster: Cluster | None = None
    names: tuple[str, ...] = ()  # of the values that it defines
    ops: tuple[Op, ...] = ()  # that it stands for

    @property
    def clusters(self) -> list[Cluster]:
        """From the innermost outward."""
        return list(self.cluster.and_outer()) if self.cluster else []


class Edge(NamedTuple):
    source: Node
    target: Node
    label: str = ""
    kind: str = "value"  # or "jump", "back" for one that closes a loop, or "order" for one that is not drawn
    unfused: str = ""  # why fusion stops here


@dataclass
class Dataflow:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    def only(self, nodes: Iterable[Node]) -> "Dataflow":
        kept = set(nodes)
        edges = [edge for edge in self.edges if edge.source in kept and edge.target in kept]
        return Dataflow([node for node in self.nodes if node in kept], edges)

    def around(self, centres: Iterable[Node], reach: int) -> "Dataflow":
        """What lies at most `reach` edges upstream or downstream."""
        kept = set(centres)
        upstream, downstream = set(kept), set(kept)
        edges = [edge for edge in self.edges if edge.kind != "order"]
        for _ in range(reach):
            upstream |= {edge.source for edge in edges if edge.target in upstream}
            downstream |= {edge.target for edge in edges if edge.source in downstream}
        return self.only(upstream | downstream)

    def box_layers(self, layer_of: Callable[[Sequence[Op]], str]) -> None:
        """Puts each outermost node or cluster in a cluster for the layer of its ops, if they have one."""
        members: dict[Cluster | Node, list[Op]] = {}
        for node in self.nodes:
            members.setdefault(node.clusters[-1] if node.cluster else node, []).extend(node.ops)
        boxes: dict[str, Cluster] = {}
        for member, ops in members.items():
            if layer := layer_of([member.op] if isinstance(member, Cluster) and member.op else ops):
                box = boxes.setdefault(layer, Cluster("layer", layer))
                if isinstance(member, Cluster):
                    member.parent = box
                else:
                    member.cluster = box

    def collapsed(self) -> "Dataflow":
        """With one node for each dispatch and each fusion group."""
        members: dict[Cluster | Node, list[Node]] = {}
        for node in self.nodes:
            kernels = [cluster for cluster in node.clusters if cluster.kind in ("dispatch", "fusion")]
            members.setdefault(kernels[-1] if kernels else node, []).append(node)
        merged = {key: key if isinstance(key, Node) else _summary(key, nodes) for key, nodes in members.items()}
        stand_in = {node: merged[key] for key, nodes in members.items() for node in nodes}
        edges = []
        for edge in self.edges:
            source, target = stand_in[edge.source], stand_in[edge.target]
            if source is not target:
                label = edge.label if target is edge.target else edge.label.rpartition(": ")[2]
                edges.append(edge._replace(source=source, target=target, label=label))
        return Dataflow(list(merged.values()), list(dict.fromkeys(edges)))


def _summary(cluster: Cluster, nodes: list[Node]) -> Node:
    counts = Counter(node.title.partition("  ")[0] for node in nodes if node.kind != "port")
    lines = [title if count == 1 else f"{count} × {title}" for title, count in counts.most_common()]
    if len(lines) > _LISTED_WHEN_COLLAPSED:
        lines[_LISTED_WHEN_COLLAPSED - 1 :] = [f"and {len(lines) - _LISTED_WHEN_COLLAPSED + 1} more kinds"]
    names = tuple(name for node in nodes for name in node.names)
    ops = tuple(op for node in nodes for op in node.ops)
    return Node(cluster.kind, cluster.title, lines, cluster.parent, names, ops)
