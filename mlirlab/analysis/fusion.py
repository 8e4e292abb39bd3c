"""Decides which linalg ops fuse into one kernel. The fusion pass carries the plan out, and the graph view draws it.

A producer fuses by moving its body into the loops of its consumer, so that its result never exists as a tensor.
Ops are visited from last to first. By the time that a producer is reached, each of its consumers has its kernel, so
one look at its uses decides it. That keeps the work linear in the size of the program.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.analysis.coordinates import (
    Point,
    element_read,
    is_view,
    source_element,
    whole_loops,
    with_cuts,
    without_units,
)
from mlirlab.analysis.dependences import is_elementwise
from mlirlab.dialects import arith, linalg
from mlirlab.ir import CONSTANT, TERMINATOR, Function, Op, ScalarType, TensorType, Type, Value, reads_contents, shape_of
from mlirlab.rewrite import Decline

MOST_COPIES = 8  # of one op in a chain of transposes and broadcasts, or the program could grow quadratically


@dataclass(eq=False)
class Member:
    """One op, computed inside one kernel."""

    op: linalg.Structured
    kernel: "Kernel"
    point: Point  # the op's loops, in terms of the kernel's
    sources: dict[int, tuple["Member", int]] = field(default_factory=dict)  # by operand: a member and its result


@dataclass(eq=False)
class Kernel:
    """One loop nest. It has the loops of `root`, and stands where `root` does."""

    root: Op
    members: list[Member] = field(default_factory=list)  # consumers first; none if the root cannot fuse
    exports: list[tuple[Member, int]] = field(default_factory=list)  # results of producers that later ops need too
    cuts: frozenset[tuple[int, int]] = frozenset()  # see `with_cuts`

    @property
    def ops(self) -> list[Op]:
        return list(dict.fromkeys([*(member.op for member in reversed(self.members)), self.root]))

    @property
    def results(self) -> list[Value]:
        return [*self.root.results, *(member.op.results[index] for member, index in self.exports)]


class Unfused(NamedTuple):
    """`value` is the consumer's operand: a result of the producer, or a reshape of one."""

    producer: Op
    consumer: Op
    value: Value
    reason: str


class Cost(NamedTuple):
    """An intermediate tensor is a kernel's result that the function does not return."""

    kernels: int
    bytes: int  # of the intermediate tensors whose shape is static
    dynamic_tensors: int  # how many others there are


class FusionPlan(NamedTuple):
    kernels: list[Kernel]  # in the order of the program
    unfused: list[Unfused]
    absorbed: list[Op]  # ops whose results no longer exist as tensors
    order: dict[Op, int]  # the position of each op in the text
    before: Cost
    after: Cost

    @property
    def groups(self) -> list[list[Op]]:
        """The ops of each kernel, its root last. A fill, a transpose or a broadcast may be copied into several."""
        return [kernel.ops for kernel in self.kernels]


def plan_fusion(function: Op) -> FusionPlan:
    """What `linalg-fuse-elementwise-ops` would do inside this op, which is not changed."""
    ops = list(_outside_bodies(function))
    planner = _Planner({op: position for position, op in enumerate(ops)})
    candidates = [op for op in ops if isinstance(op, linalg.Structured | linalg.Composite)]
    for op in reversed(candidates):
        planner.decide(op)
    kernels = planner.kernels[::-1]
    before = _cost(len(candidates), [result for op in candidates for result in op.results])
    after = _cost(len(kernels), [result for kernel in kernels for result in kernel.results])
    return FusionPlan(kernels, planner.unfused[::-1], planner.absorbed[::-1], planner.order, before, after)


def _outside_bodies(root: Op) -> Iterator[Op]:
    for op in (op for region in root.regions for block in region.blocks for op in block.ops):
        yield op
        if not isinstance(op, linalg.Structured):
            yield from _outside_bodies(op)


def _cost(kernels: int, results: list[Value]) -> Cost:
    def is_returned(value: Value) -> bool:
        return any(use.op.has(TERMINATOR) and isinstance(use.op.parent, Function) for use in _uses(value))

    types = [value.type_as(TensorType) for value in results if not is_returned(value)]
    sizes = [type.size * _bytes_of(type.element) for type in types if type.is_static]
    return Cost(kernels, sum(sizes), len(types) - len(sizes))


def _bytes_of(element: Type) -> int:
    """Anything but a number is taken to be a pointer."""
    return math.ceil(element.width / 8) if isinstance(element, ScalarType) else 8


class _Use(NamedTuple):
    result: Value
    views: tuple[Op, ...]  # the reshapes between the result and the operand
    op: Op
    position: int


def _uses(result: Value) -> Iterator[_Use]:
    """The operands that need the elements of `result`. One that needs only its shape does not keep it alive."""
    pending: list[tuple[Value, tuple[Op, ...]]] = [(result, ())]
    for value, views in pending:
        for user in value.users:
            if is_view(user):
                pending.append((user.result, (*views, user)))
                continue
            for position, operand in enumerate(user.operands):
                if operand is value and _needs_elements(user, position):
                    yield _Use(result, views, user, position)


def _needs_elements(op: Op, position: int) -> bool:
    if not isinstance(op, linalg.Structured):
        return reads_contents(op, op.operands[position])
    return op.reads(position) or (position >= len(op.inputs) and not op.maps[position].is_permutation)


def _only_moves(op: linalg.Structured) -> bool:
    """True of a fill, a transpose, a broadcast or an iota, which cost nothing to repeat."""
    body = op.body.entry.ops[:-1]
    return all(inner.has(CONSTANT) or isinstance(inner, linalg.Index | arith.IndexCast) for inner in body)


def _why_alone(op: Op) -> str | None:
    """Why this op fuses neither as a producer nor as a consumer."""
    if isinstance(op, linalg.Composite):
        return f"{op.name} is not a single loop nest"
    if not isinstance(op, linalg.Structured):
        return f"{op.name} is not a linalg loop nest, so it needs the whole tensor"
    if not op.is_on_tensors:
        return f"{op.name} works on memrefs, which other ops may change"
    if op.effects():
        return f"the body of {op.name} has side effects, which must stay in order"
    return None


def _why_no_producer(op: Op) -> str | None:
    if reason := _why_alone(op):
        return reason
    assert isinstance(op, linalg.Structured)
    if op.carried_loops:
        return "the producer is a reduction: an element is not ready until a whole loop has ended"
    if not is_elementwise(op):
        return "the producer writes through a map that does not invert"
    if not _is_replaceable(op):
        return "the producer's result and its outs differ in type"
    return None


def _is_replaceable(op: Op) -> bool:
    """Whether its outs can stand in for its results, for ops that want only their shape."""
    is_pure = isinstance(op, linalg.Structured) and op.results and not op.effects()
    return bool(is_pure) and [result.type for result in op.results] == op.infer()


class _Link(NamedTuple):
    """A use that can fuse: `consumer` needs the producer's iteration at `point`."""

    use: _Use
    consumer: Member
    point: Point


class _Planner:
    def __init__(self, order: dict[Op, int]) -> None:
        self.order = order
        self.members: dict[Op, list[Member]] = {}  # where each op that was decided is computed
        self.gone: set[Op] = set()  # those that are computed nowhere
        self.kernels: list[Kernel] = []
        self.absorbed: list[Op] = []
        self.unfused: list[Unfused] = []

    def decide(self, op: Op) -> None:
        uses = [use for result in op.results for use in _uses(result) if use.op not in self.gone]
        self.members[op] = []
        if not uses and _is_replaceable(op):
            self.gone.add(op)
            self.absorbed.append(op)
            return
        if reason := _why_no_producer(op):
            self._keep(op, dict.fromkeys(uses, reason))
            return
        assert isinstance(op, linalg.Structured)
        links, blocked = self._links(op, uses)
        places: dict[tuple[Kernel, Point], list[_Link]] = {}
        for link in links:
            places.setdefault((link.consumer.kernel, without_units(link.point)), []).append(link)
        may_repeat = _only_moves(op) and (len(places) <= MOST_COPIES or _heads_its_chain(op))
        if may_repeat or (len(places) == 1 and not blocked):
            for place in places.values():
                self._join(op, place, blocked)
            if blocked:
                self._keep(op, blocked)
            else:
                self.absorbed.append(op)
        elif not self._export(op, list(places.values()), blocked):
            reason = "its result is needed in several places, so fusing would compute it more than once"
            self._keep(op, {link.use: reason for link in links} | blocked)

    def _links(self, op: linalg.Structured, uses: list[_Use]) -> tuple[list[_Link], dict[_Use, str]]:
        """The uses that could fuse, once for each kernel that holds their op, and why the others cannot."""
        links, blocked, is_free = [], {}, _only_moves(op)
        for use in uses:
            try:
                links += [_link(op, is_free, use, consumer) for consumer in self._consumers(op, is_free, use)]
            except Decline as decline:
                blocked[use] = str(decline)
        return links, blocked

    def _consumers(self, op: linalg.Structured, is_free: bool, use: _Use) -> list[Member]:
        user = use.op
        consumers = self.members.get(user)
        if not consumers:
            is_inside = user not in self.order
            reason = "the consumer's body reads it at indices that it computes" if is_inside else _why_alone(user)
            raise Decline(reason or "the consumer is in another block")
        assert isinstance(user, linalg.Structured)
        if use.position >= len(user.inputs) and not is_elementwise(user):
            raise Decline("it is the starting value of a reduction, so it must exist before the loops begin")
        if isinstance(user, linalg.Contraction | linalg.Convolution | linalg.Pooling):
            raise Decline(f"{user.name} reads each element many times, and is faster on a finished tensor")
        if not is_free and any(consumer.kernel.root.block is not op.block for consumer in consumers):
            raise Decline("the consumer is in another block, which may run more often")
        return consumers

    def _join(self, op: linalg.Structured, links: list[_Link], blocked: dict[_Use, str]) -> Member | None:
        kernel, point = links[0].consumer.kernel, links[0].point
        try:
            kernel.cuts = with_cuts(kernel.cuts, point)
        except Decline as decline:  # an earlier copy of `op` has cut the loops another way
            blocked.update({link.use: str(decline) for link in links})
            return None
        member = Member(op, kernel, point)
        kernel.members.append(member)
        self.members[op].append(member)
        for link in links:
            link.consumer.sources[link.use.position] = member, link.use.result.index
        return member

    def _export(self, op: linalg.Structured, places: list[list[_Link]], blocked: dict[_Use, str]) -> bool:
        """Fuse `op` into the first kernel that needs it, as a further result for the ops after that kernel."""
        if not places:
            return False
        first = min(places, key=lambda links: self.order[links[0].consumer.kernel.root])
        root = first[0].consumer.kernel.members[0]
        if not is_elementwise(root.op) or sorted(first[0].point) != list(root.point):
            return False
        others = [link for links in places if links is not first for link in links]
        readers = [link.use.views[0] if link.use.views else link.consumer.kernel.root for link in others]
        readers += [use.views[0] if use.views else use.op for use in blocked]
        if not all(comes_after(reader, root.op, self.order) for reader in readers):
            return False
        member = self._join(op, first, blocked)
        assert member, "whole loops need no cuts"
        reason = "its result is needed in several places: the first kernel computes it, and stores it for the others"
        left = {link.use: reason for link in others} | blocked
        member.kernel.exports += [(member, index) for index in sorted({use.result.index for use in left})]
        self._explain(op, left)
        self.absorbed.append(op)
        return True

    def _keep(self, op: Op, reasons: dict[_Use, str]) -> None:
        """Make `op` the root of a kernel."""
        kernel = Kernel(op)
        self.kernels.append(kernel)
        if isinstance(op, linalg.Structured) and not _why_alone(op):
            kernel.members.append(Member(op, kernel, whole_loops(op.extents)))
            self.members[op].append(kernel.members[0])
        self._explain(op, reasons)

    def _explain(self, op: Op, reasons: dict[_Use, str]) -> None:
        edges = (Unfused(op, use.op, use.op.operands[use.position], reason) for use, reason in reasons.items())
        self.unfused += dict.fromkeys(edge for edge in edges if not edge.consumer.has(TERMINATOR))


def _heads_its_chain(op: linalg.Structured) -> bool:
    """Whether no producer could fuse into it, so that copying it copies nothing else."""
    owners = [operand.owner for operand in _operands_read(op) if isinstance(operand.owner, Op)]
    return not any(isinstance(owner, linalg.Structured) or is_view(owner) for owner in owners)


def _link(op: linalg.Structured, is_free: bool, use: _Use, consumer: Member) -> _Link:
    is_uniform = is_free and not any(shape_of(operand.type) for operand in _operands_read(op)) and not op.index_ops()
    if is_uniform:  # every element is the same, so it does not matter which is read
        return _Link(use, consumer, ((),) * op.loop_count)
    operand = consumer.op.operands[use.position]
    element = element_read(consumer.op.maps[use.position], consumer.point, shape_of(operand.type))
    for view in reversed(use.views):
        element = source_element(view, element)
    written = op.output_maps[use.result.index].plain_dims
    point = tuple(element[written.index(loop)] for loop in range(op.loop_count))
    with_cuts(consumer.kernel.cuts, point)

    root, loops = consumer.kernel.members[0], [digit.loop for coordinate in point for digit in coordinate]
    repeats = any(digit.size != 1 and digit.loop not in loops for (digit,) in root.point)
    if repeats and not is_free and root.op.carried_loops:
        raise Decline("the consumer is a reduction that reads each element many times, so fusing would repeat work")
    computes_indices = any(result.dims and result.dim is None for map in op.maps for result in map.results)
    if computes_indices and not (all(point) and len(set(point)) == len(point)):
        raise Decline("the producer reads through a map that does not invert, and the consumer drops one of its loops")
    return _Link(use, consumer, point)


def _operands_read(op: linalg.Structured) -> list[Value]:
    return [operand for position, operand in enumerate(op.operands) if op.reads(position)]


def comes_after(op: Op, anchor: Op, order: dict[Op, int]) -> bool:
    """For an op that uses a value of the anchor's block. An op that was built after planning counts as later."""
    beside = anchor.parent_block.ancestor_of(op)
    return beside is None or beside not in order or order[beside] > order[anchor]
