"""Forward analysis. It is conditional: a block counts only once some path that can be taken leads to it."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Generic

from mlirlab.analysis.dataflow.flows import Calls, are_paired
from mlirlab.analysis.dataflow.lattice import Analysis, Fact, Solution
from mlirlab.ir import (
    TERMINATOR,
    Array,
    Block,
    Bounds,
    BranchLike,
    Edge,
    Function,
    LoopLike,
    Op,
    Region,
    RegionBranch,
    Value,
    exits_of,
    successor_operands,
)


class ForwardAnalysis(Analysis[Fact]):
    """Define `transfer` for the ops that compute. Branches, regions and calls are followed for you."""

    @abstractmethod
    def transfer(self, op: Op, operands: Sequence[Fact]) -> Sequence[Fact] | None:
        """The facts about the op's results, given those about its operands. None if they are unknown."""

    def constant(self, fact: Fact, value: Value) -> Array | None:
        """What the value, or each of its elements, is sure to hold. Branches that it rules out are left out."""
        return None

    def induction_variable(self, bounds: Bounds, facts: dict[Value, Fact]) -> Fact:
        return self.unknown(bounds.variable)

    def solve(self, root: Op) -> Solution[Fact]:
        return _Solver(self, root).run()


class _Solver(Generic[Fact]):
    def __init__(self, analysis: ForwardAnalysis[Fact], root: Op) -> None:
        self.analysis, self.root, self.calls = analysis, root, Calls(root)
        self.solution: Solution[Fact] = Solution()
        self.facts = self.solution.facts
        self.reached: set[Block] = set()
        self.exits_reached: set[Op] = set()
        self.queue: deque[Op] = deque()
        self.queued: set[Op] = set()

    def run(self) -> Solution[Fact]:
        for region in self.root.regions:
            self._give_up_on(region.captured())
            self._enter_blindly(region)
        while self.queue:
            op = self.queue.popleft()
            self.queued.remove(op)
            # An op waits until all its operands have facts, and is queued again when one gets a new one.
            if op.block in self.reached and all(operand in self.facts for operand in op.operands):
                self._visit(op)
        blocks = {block for op in self.root.walk() for region in op.regions for block in region.blocks}
        self.solution.unreachable = blocks - self.reached
        return self.solution

    def _visit(self, op: Op) -> None:
        if isinstance(op, Function):
            if not op.is_external and self.calls.is_entry(op):
                self._enter_blindly(op.body)
        elif op.successors:
            self._branch(op)
        elif op in self.calls.targets:
            self._call(op, self.calls.targets[op])
        elif isinstance(op, RegionBranch):
            self._follow_edges(op)
        else:
            self._compute(op)
        if op.has(TERMINATOR) and not op.successors:
            self.exits_reached.add(op)
            parent = op.parent_op
            self._schedule(self.calls.callers.get(parent, ()) if isinstance(parent, Function) else [parent])

    def _compute(self, op: Op) -> None:
        for region in op.regions:
            if region.blocks:
                self._start_arguments(op, region, fed=set())
                self._reach(region.entry)
        facts = self.analysis.transfer(op, [self.facts[operand] for operand in op.operands])
        if facts is None:
            self._give_up_on(op.results)
            return
        op.require(len(facts) == len(op.results), "the analysis must give one fact for each of its results")
        for result, fact in zip(op.results, facts):
            self._learn(result, fact)

    def _branch(self, op: Op) -> None:
        taken = op.taken_successor(self._known) if isinstance(op, BranchLike) else None
        for position, successor in enumerate(op.successors):
            if taken in (None, position):
                self._pass(successor_operands(op, position), successor.args)
                self._reach(successor)

    def _call(self, call: Op, function: Function) -> None:
        self._pass(call.operands, function.body.args)
        self._reach(function.body.entry)
        for end in self._exits_reached(function.body):
            self._pass(end.operands, call.results)

    def _follow_edges(self, op: RegionBranch) -> None:
        edges = op.edges()
        fed = {value for edge in edges for value in edge.received}
        for edge in edges:
            if self._is_taken(op, edge):
                self._pass(edge.passed, edge.received)
                if edge.target is None:
                    self._give_up_on(result for result in op.results if result not in fed)
                else:
                    self._start_arguments(op, edge.target, fed)
                    self._reach(edge.target.entry)

    def _is_taken(self, op: RegionBranch, edge: Edge) -> bool:
        if edge.source is not None and not self._exits_reached(edge.source):
            return False
        return op.can_take(edge, self._known)

    def _exits_reached(self, region: Region) -> list[Op]:
        return [end for end in exits_of(region) if end in self.exits_reached]

    def _start_arguments(self, op: Op, region: Region, fed: set[Value]) -> None:
        """The arguments that the op makes up itself, such as an induction variable."""
        counters = {bounds.variable: bounds for bounds in op.bounds()} if isinstance(op, LoopLike) else {}
        for argument in region.args:
            if argument in counters:
                self._learn(argument, self.analysis.induction_variable(counters[argument], self.facts))
            elif argument not in fed:
                self._give_up_on([argument])

    def _enter_blindly(self, region: Region) -> None:
        if region.blocks:
            self._give_up_on(region.args)
            self._reach(region.entry)

    def _pass(self, passed: Sequence[Value], received: Sequence[Value]) -> None:
        if not are_paired(passed, received):
            self._give_up_on(received)
            return
        for source, target in zip(passed, received):
            if source in self.facts:
                self._learn(target, self.facts[source], may_widen=True)

    def _give_up_on(self, values: Iterable[Value]) -> None:
        for value in values:
            self._learn(value, self.analysis.unknown(value))

    def _learn(self, value: Value, fact: Fact, may_widen: bool = False) -> None:
        if self.analysis.merge(self.solution, value, fact, may_widen):
            self._schedule(value.users)
            if isinstance(value.owner, Block) and isinstance(value.owner.parent, RegionBranch):
                self._schedule([value.owner.parent])  # it may hand the argument on without any op using it

    def _known(self, value: Value) -> Array | None:
        return self.analysis.constant(self.facts[value], value) if value in self.facts else None

    def _reach(self, block: Block) -> None:
        if block not in self.reached:
            self.reached.add(block)
            self._schedule(block)

    def _schedule(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if op not in self.queued:
                self.queued.add(op)
                self.queue.append(op)
