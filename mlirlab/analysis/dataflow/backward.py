"""Backward analysis: a value's fact is the join of what each of its uses asks of it."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Generic

from mlirlab.analysis.dataflow.flows import Calls, are_paired
from mlirlab.analysis.dataflow.lattice import Analysis, Fact, Solution
from mlirlab.ir import TERMINATOR, Function, Op, RegionBranch, Value, exits_of, successor_operands
from mlirlab.ir.operation import defined_by


class BackwardAnalysis(Analysis[Fact]):
    """Define `transfer` for the ops that compute. Branches, regions and calls are followed for you.

    A value that leaves the program, or steers its control flow, is `unknown`: anything may depend on it.
    """

    @abstractmethod
    def unused(self, value: Value) -> Fact:
        """The bottom of the lattice: the fact about a value of which nothing is asked."""

    @abstractmethod
    def transfer(self, op: Op, results: Sequence[Fact]) -> Sequence[Fact] | None:
        """What the op asks of its operands, given what is asked of its results. None if that is unknown."""

    def solve(self, root: Op) -> Solution[Fact]:
        return _Solver(self, root).run()


class _Solver(Generic[Fact]):
    def __init__(self, analysis: BackwardAnalysis[Fact], root: Op) -> None:
        self.analysis, self.root, self.calls = analysis, root, Calls(root)
        self.solution: Solution[Fact] = Solution()
        self.sources: dict[Value, list[Value]] = defaultdict(list)  # the values that are handed on to each
        self.computing: dict[Op, None] = {}
        self.changed: list[Value] = []

    def run(self) -> Solution[Fact]:
        ops = list(self.root.walk())
        for op in ops:
            for value in (*op.operands, *defined_by(op)):
                self.solution.facts[value] = self.analysis.unused(value)
        for op in ops:
            self._connect(op)
        for op in reversed(self.computing):
            self._transfer(op)
        while self.changed:
            value = self.changed.pop()
            for source in self.sources[value]:
                self._learn(source, self.solution.facts[value], may_widen=True)
            if isinstance(value.owner, Op) and value.owner in self.computing:
                self._transfer(value.owner)
        return self.solution

    def _connect(self, op: Op) -> None:
        """Note where the op hands its operands on to. The rest of them steer it, or leave the program."""
        if op.successors:
            ways = [(successor_operands(op, k), successor.args) for k, successor in enumerate(op.successors)]
            self._hand_on(op, ways)
        elif op in self.calls.targets:
            self._hand_on(op, [(op.operands, self.calls.targets[op].body.args)])
        elif isinstance(op, RegionBranch):
            edges = op.edges()
            for edge in edges:
                self._link(edge.passed, edge.received)
            self._give_up_on_rest(op, [edge.passed for edge in edges if edge.source is None])
        elif op.has(TERMINATOR):
            self._connect_exit(op, op.parent_op)
        else:
            self.computing[op] = None

    def _connect_exit(self, end: Op, parent: Op) -> None:
        if isinstance(parent, RegionBranch):
            region = end.parent_block.region
            self._give_up_on_rest(end, [edge.passed for edge in parent.edges() if edge.source is region])
        elif isinstance(parent, Function) and end in exits_of(parent.body) and not self.calls.is_entry(parent):
            self._hand_on(end, [(end.operands, call.results) for call in self.calls.callers[parent]])
        else:
            self._give_up_on_rest(end, [])

    def _hand_on(self, op: Op, ways: Sequence[tuple[Sequence[Value], Sequence[Value]]]) -> None:
        for passed, received in ways:
            self._link(passed, received)
        passed_along = [passed for passed, _ in ways]
        if op.successors:  # each successor has operands of its own, where other ways share theirs
            passed_along = [[value for passed in passed_along for value in passed]]
        self._give_up_on_rest(op, passed_along)

    def _link(self, passed: Sequence[Value], received: Sequence[Value]) -> None:
        if are_paired(passed, received):
            for source, target in zip(passed, received):
                self.sources[target].append(source)
        else:
            for source in passed:
                self._learn(source, self.analysis.unknown(source))

    def _give_up_on_rest(self, op: Op, ways: Sequence[Sequence[Value]]) -> None:
        """A value may be handed on and steer as well, as the lower bound that is also a loop's first sum does."""
        for operand in op.operands:
            handed_on = max((list(passed).count(operand) for passed in ways), default=0)
            if op.operands.count(operand) > handed_on:
                self._learn(operand, self.analysis.unknown(operand))

    def _transfer(self, op: Op) -> None:
        facts = self.analysis.transfer(op, [self.solution.facts[result] for result in op.results])
        if facts is None:
            facts = [self.analysis.unknown(operand) for operand in op.operands]
        op.require(len(facts) == len(op.operands), "the analysis must give one fact for each of its operands")
        for operand, fact in zip(op.operands, facts):
            self._learn(operand, fact)

    def _learn(self, value: Value, fact: Fact, may_widen: bool = False) -> None:
        if self.analysis.merge(self.solution, value, fact, may_widen):
            self.changed.append(value)
