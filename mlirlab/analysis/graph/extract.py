"""Walks a function and decides what becomes a node, what a cluster, and what is folded into an edge."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import count

from mlirlab.analysis.boundaries import Boundaries, Crossing
from mlirlab.analysis.fusion import FusionPlan
from mlirlab.analysis.graph import labels
from mlirlab.analysis.graph.formula import input_name
from mlirlab.analysis.graph.model import Cluster, Dataflow, Edge, Node
from mlirlab.dialects import flow, iree_tensor_ext, linalg, tensor
from mlirlab.ir import (
    CONSTANT,
    TERMINATOR,
    WRITES,
    Block,
    BranchLike,
    DrawnInline,
    Function,
    LoopLike,
    MemRefType,
    Op,
    OpaqueOp,
    Region,
    RegionBranch,
    ScalarType,
    ShapedType,
    Value,
    exits_of,
    index,
)
from mlirlab.runtime.footprints import MemoryAccess
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.syntax import Printer, printed_name

_ALIASES = (flow.DispatchTieShape, flow.TensorTieShape, tensor.Cast, iree_tensor_ext.ComputeBarrier)
_NOT_KNOWN = "the IR does not say why"

Origin = Node | tuple["_Scope", Value]
"""A value comes from a node, or else from wherever another value does."""


def dataflow_of(function: Function, plan: FusionPlan | None = None, boundaries: Boundaries | None = None) -> Dataflow:
    """Constants and empty tensors are left out, and so is index arithmetic where there are tensors to follow."""
    return _Extraction(function, plan, boundaries or Boundaries()).graph


class _Scope:
    """Where the values of one function come from. A kernel that is dispatched twice has two of these."""

    def __init__(self, root: Op) -> None:
        self._printer = Printer()
        self._printer.file(root)
        self.origins: dict[Value, list[Origin]] = {}

    def name(self, value: Value) -> str:
        """As in the printed text."""
        return self._printer.printed.get(value, "%_")

    def nodes_for(self, value: Value) -> Iterator[Node]:
        pending: list[Origin] = [(self, value)]
        seen = set(pending)
        while pending:
            origin = pending.pop()
            if isinstance(origin, Node):
                yield origin
            else:
                scope, later = origin
                found = [earlier for earlier in scope.origins.get(later, ()) if earlier not in seen]
                seen.update(found)
                pending += found


class _Extraction:
    def __init__(self, function: Function, plan: FusionPlan | None, boundaries: Boundaries) -> None:
        self.graph = Dataflow()
        self._hides_indices = any(isinstance(r.type, ShapedType) for op in function.walk() for r in op.results)
        groups, unfused = (plan.groups, plan.unfused) if plan else ([], [])
        self._group_of = {op: group for group in map(tuple, groups) if len(group) > 1 for op in group}
        self._unfused = {(edge.value, edge.consumer): edge.reason for edge in unfused}
        self._boundaries = boundaries
        self._dispatches: dict[Cluster, flow.Dispatching] = {}
        self._fusion_clusters: dict[tuple[Op, ...], Cluster] = {}
        self._dispatch_numbers = count()
        self._heads: dict[Cluster, Node] = {}
        self._stores: dict[Value, list[Origin]] = {}
        self._uses: list[tuple[_Scope, Value, Node, str]] = []
        scope = _Scope(function)
        for argument in function.body.args if function.body.blocks else ():
            if argument.users:
                self._add(Node("port", scope.name(argument)), scope, [argument])
        self._region(function.body, scope, None)
        self._connect()

    def _add(self, node: Node, scope: _Scope, defines: Sequence[Value] = ()) -> Node:
        self.graph.nodes.append(node)
        node.names = tuple(map(scope.name, defines))
        scope.origins.update((value, [node]) for value in defines)
        return node

    def _use(self, scope: _Scope, value: Value, node: Node, prefix: str = "") -> None:
        """A buffer's contents come from whatever last wrote it, so look that up now."""
        if isinstance(value.owner, DrawnInline):
            for part in value.owner.operands:
                self._use(scope, part, node, prefix)
        elif isinstance(value.type, MemRefType):
            label = prefix + labels.type_text(value.type)
            self.graph.edges += [Edge(source, node, label) for source in scope.nodes_for(value)]
        else:
            self._uses.append((scope, value, node, prefix))

    def _connect(self) -> None:
        for scope, value, target, prefix in self._uses:
            for source in scope.nodes_for(value):
                reason = self._why_apart(source, target, value)
                is_ambiguous = source.kind == "port" and len(source.names) > 1 and not prefix
                label = (f"{scope.name(value)}: " if is_ambiguous else prefix) + labels.type_text(value.type)
                self.graph.edges.append(Edge(source, target, label, unfused=reason))
        self.graph.edges = list(dict.fromkeys(self.graph.edges))
        self._hang_blocks_from_their_heads()

    def _why_apart(self, source: Node, target: Node, value: Value) -> str:
        if not target.ops:
            return ""
        before, dispatch = self._dispatch_around(source), self._dispatch_around(target)
        if dispatch is None:
            return self._unfused.get((value, target.ops[0]), "")
        if before is dispatch:
            return ""
        op = dispatch.kernel.entry.ancestor_of(target.ops[0]) if dispatch.kernel else None
        reason = self._boundaries.reasons.get(Crossing(dispatch, op, value)) if op else None
        if reason is None:
            return _NOT_KNOWN if before else ""
        return reason if self._boundaries.follows_the_rules else f"{_NOT_KNOWN}; by our rules, {reason}"

    def _dispatch_around(self, node: Node) -> flow.Dispatching | None:
        return next((self._dispatches[cluster] for cluster in node.clusters if cluster in self._dispatches), None)

    def _hang_blocks_from_their_heads(self) -> None:
        """Or a block whose ops use only earlier values would be drawn above the branch that leads to it."""
        fed = {(edge.target, cluster) for edge in self.graph.edges for cluster in edge.source.clusters}
        for node in self.graph.nodes:
            block = next((cluster for cluster in node.clusters if cluster in self._heads), None)
            if block and (node, block) not in fed and node is not self._heads[block]:
                self.graph.edges.append(Edge(self._heads[block], node, kind="order"))

    def _region(self, region: Region, scope: _Scope, parent: Cluster | None) -> None:
        if len(region.blocks) <= 1:
            for op in region.entry if region.blocks else ():
                self._op(op, scope, parent)
            return
        heads: dict[Block, Node] = {}
        exits: dict[Block, Node | None] = {}
        for number, block in enumerate(region.blocks):
            label = f"^{block.name or f'bb{number}'}"
            cluster = Cluster("block", label, parent=parent)
            inner = scope
            if block is not region.entry:
                inner = self._block_scope(block, scope, cluster)
                head = Node("port", label, [labels.listed(map(scope.name, block.args))], cluster)
                heads[block] = self._heads[cluster] = self._add(head, inner, block.args)
            for op in block:
                exits[block] = self._op(op, inner, cluster)
        position = {block: number for number, block in enumerate(region.blocks)}
        for block, branch in exits.items():
            if branch is None:
                continue
            for way, successor in enumerate(block.successors):
                label = block.last.successor_label(way) if isinstance(block.last, BranchLike) else ""
                kind = "back" if position[successor] <= position[block] else "jump"
                self.graph.edges.append(Edge(branch, heads[successor], label, kind))

    def _block_scope(self, block: Block, outer: _Scope, cluster: Cluster) -> _Scope:
        """A value from another block enters by name. An edge from there would stretch across the whole picture."""
        scope = copy(outer)
        scope.origins = {}
        used = (value for op in block for inner in op.walk() for value in inner.operands)
        for value in dict.fromkeys(used):
            is_hidden = isinstance(value.owner, Op) and self._is_hidden(value.owner)
            if value.block is not block and not block.ancestor_of(value.parent_block.parent) and not is_hidden:
                self._add(Node("port", scope.name(value), cluster=cluster), scope, [value])
        return scope

    def _op(self, op: Op, scope: _Scope, cluster: Cluster | None) -> Node | None:
        if isinstance(op, iree_tensor_ext.DispatchTensorStore) and op.is_whole:
            self._stores.setdefault(flow.storage_of(op.target), []).append((scope, op.value))
        elif isinstance(op, _ALIASES) or (isinstance(op, iree_tensor_ext.DispatchTensorLoad) and op.is_whole):
            scope.origins[op.result] = [(scope, op.operands[0])]
        elif isinstance(op, DrawnInline):
            scope.origins.update((result, [(scope, value) for value in op.operands]) for result in op.results)
        elif isinstance(op, flow.Dispatching):
            self._dispatch(op, scope, cluster)
        elif op.regions and (isinstance(op, LoopLike | RegionBranch | OpaqueOp) or op.has(TERMINATOR)):
            self._control(op, scope, cluster)
        elif not self._is_hidden(op):
            return self._node(op, scope, cluster)
        else:  # an index that is computed from data still depends on it
            scalars: list[Origin] = [(scope, value) for value in op.operands if isinstance(value.type, ScalarType)]
            scope.origins.update((result, scalars) for result in op.results if result.type == index)
        return None

    def _shown(self, values: Sequence[Value]) -> list[Value]:
        return [value for value in values if not (self._hides_indices and value.type == index)]

    def _is_hidden(self, op: Op) -> bool:
        if op.has(TERMINATOR):
            return not op.successors and not (isinstance(op.parent, Function) and op.operands)
        if op.has(CONSTANT) or isinstance(op, MakesEmpty | DrawnInline):
            return True
        return bool(op.results) and not self._shown(op.results) and not op.effects() & WRITES

    def _node(self, op: Op, scope: _Scope, cluster: Cluster | None) -> Node:
        if group := self._group_of.get(op):
            title = f"fusion group {len(self._fusion_clusters) + 1}"
            cluster = self._fusion_clusters.setdefault(group, Cluster("fusion", title, parent=cluster))
        if op.has(TERMINATOR):
            node = Node("port", printed_name(op), cluster=cluster)
        else:
            node = Node(labels.node_kind(op), *labels.node_text(op, scope.name), cluster=cluster)
        node.ops = (op,)
        for position, operand in enumerate(op.operands):
            self._use(scope, operand, node, _role(op, position))
        for captured in (value for region in op.regions for value in region.captured()):
            self._use(scope, captured, node, f"{scope.name(captured)}: ")
        self._add(node, scope, op.results)
        scope.origins.update((buffer, [node]) for buffer in _written_buffers(op))
        if isinstance(op, iree_tensor_ext.DispatchTensorStore):
            self._stores.setdefault(flow.storage_of(op.target), []).append(node)
        return node

    def _control(self, op: Op, scope: _Scope, parent: Cluster | None) -> None:
        cluster = Cluster("control", labels.control_title(op, scope.name), parent=parent)
        regions = [region for region in op.regions if region.blocks]
        operands = self._shown(op.operands)
        arguments = self._shown(regions[0].args) if regions else []
        head = None
        if operands or arguments:
            title = ", ".join(map(scope.name, arguments[:4])) or op.name
            head = self._add(Node("port", title, cluster=cluster, ops=(op,)), scope, arguments)
            for value in operands:
                self._use(scope, value, head)
        ways = _ways_through(op)
        ends: dict[Region | None, Node] = {}
        for region in regions:
            inner = Cluster("block", _region_title(op, region), parent=cluster) if len(regions) > 1 else cluster
            if region is not regions[0]:
                feeds: list[Origin] = [ends[source] for source, target in ways if target is region and source in ends]
                scope.origins.update((argument, feeds or ([head] if head else [])) for argument in region.args)
            drawn = len(self.graph.nodes)
            self._region(region, scope, inner)
            if end := self._exit(region.blocks[-1], scope, inner):
                ends[region] = end
                if head and (region, regions[0]) in ways:
                    self.graph.edges.append(Edge(end, head, "next", "back"))
            is_chosen = (None, region) in ways and not isinstance(op, LoopLike)
            if head and is_chosen and len(self.graph.nodes) > drawn:
                self.graph.edges.append(Edge(head, self.graph.nodes[drawn], kind="jump"))
        exits: list[Origin] = [end for region, end in ends.items() if (region, None) in ways]
        scope.origins.update((result, exits) for result in op.results)

    def _exit(self, block: Block, scope: _Scope, cluster: Cluster) -> Node | None:
        last = block.last
        if not (last and last.has(TERMINATOR)):
            return None
        inserted = [value for region in last.regions for op in region.walk() for value in op.operands[:1]]
        values = [*last.operands, *inserted]  # an scf.forall yields by inserting
        if not values:
            return None
        node = self._add(Node("port", last.name.rpartition(".")[2], cluster=cluster, ops=(last,)), scope)
        node.names = tuple(map(scope.name, block.parent_op.results))
        for value in values:
            self._use(scope, value, node)
        return node

    def _dispatch(self, op: flow.Dispatching, scope: _Scope, parent: Cluster | None) -> None:
        number, kernel = next(self._dispatch_numbers), op.kernel
        if kernel is None:
            self._node(op, scope, parent)
            return
        outlined = kernel.parent if isinstance(kernel.parent, Function) else None
        title = f"dispatch @{outlined.sym_name}" if outlined else f"dispatch {number}"
        cluster = Cluster("dispatch", title, labels.dispatch_lines(op, scope.name), parent, op)
        self._dispatches[cluster] = op
        inner = _Scope(outlined) if outlined else scope
        drawn = len(self.graph.nodes)
        if isinstance(op, flow.Launching):
            inner.origins.update((argument, [(scope, value)]) for argument, value in zip(kernel.args, op.arguments))
        self._region(kernel, inner, cluster)
        written: list[list[Origin]]
        if isinstance(op, flow.Launching):
            written = [self._stores.pop(kernel.args[place], []) for place in op.result_places]
        else:
            written = [[(scope, value) for value in values] for values in zip(*(e.operands for e in exits_of(kernel)))]
        if len(self.graph.nodes) == drawn:  # it only loads and stores
            mover = self._add(Node("data", "copy", cluster=cluster, ops=(op,)), scope)
            for value, mode in op.accesses():
                if mode != "write":
                    self._use(scope, value, mover)
            written = [[mover]] * len(op.results)
        scope.origins.update(zip(op.results, written))
        self.graph.nodes[-1].names += tuple(map(scope.name, op.results))


def _ways_through(op: Op) -> list[tuple[Region | None, Region | None]]:
    """From where to where control can go. None is the op itself. An op that does not tell may run any region."""
    if isinstance(op, RegionBranch):
        return [(edge.source, edge.target) for edge in op.edges()]
    ways: list[tuple[Region | None, Region | None]] = []
    for region in op.regions:
        ways += [(None, region), (region, None)]
        # A terminator with regions combines iterations that are independent of one another.
        if isinstance(op, LoopLike) and not any(end.regions for end in exits_of(region)):
            ways.append((region, region))
    return ways


def _role(op: Op, position: int) -> str:
    """The name that the op's formula gives this operand."""
    if not isinstance(op, linalg.Structured):
        return ""
    if position >= len(op.inputs):
        return "out: " if len(op.inits) == 1 else f"out{position - len(op.inputs)}: "
    return f"{input_name(position)}: " if len(op.inputs) > 1 else ""


def _written_buffers(op: Op) -> list[Value]:
    """An op that does not tell which, such as a call, may write to any that it is given."""
    if not op.own_effects() & WRITES:
        return []
    written = op.written_operands() if isinstance(op, MemoryAccess) else op.operands
    return [value for value in written if isinstance(value.type, MemRefType)]


def _region_title(op: Op, region: Region) -> str:
    return op.region_label(region) if isinstance(op, RegionBranch) else f"region {op.regions.index(region)}"
