"""The greedy driver: applies patterns until none applies."""

from collections.abc import Iterable

from mlirlab.caps import limits
from mlirlab.ir import Function, Op, OpaqueOp, rewriter
from mlirlab.ir.types import UNKNOWN
from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.dead_code import is_dead
from mlirlab.rewrite.journal import Journal
from mlirlab.rewrite.patterns import Decline, Pattern, PatternSet


def apply_patterns(root: Op, patterns: Iterable[Pattern], journal: Journal | None = None) -> bool:
    """Rewrite the ops inside `root`, erasing those that die. Returns whether anything changed.

    If `root` is a function, patterns are shown it too, so that a pass does the same to it under any anchor.
    """
    driver = _Driver(root, PatternSet(patterns), journal or Journal())
    with rewriter.listening(root, driver):
        return driver.run()


class RewriteBudget:
    """Stops patterns that would go on for ever."""

    def __init__(self, root: Op) -> None:
        self._left = limits.rewrites_per_op * sum(1 for _ in root.walk())

    def spend(self, op: Op, pattern: Pattern) -> None:
        self._left -= 1
        if self._left < 0:
            message = f"rewriting does not converge: {pattern.name} still fires"
            error = limits.exceeded("rewrites_per_op", message, op.location)
            error.hint = "a pattern must not match what it builds, and two patterns must not undo each other"
            raise error


class _Driver(rewriter.Listener):
    """It listens to the rewriter to learn which ops deserve another look."""

    def __init__(self, root: Op, patterns: PatternSet, journal: Journal) -> None:
        self.root, self.journal = root, journal
        self.patterns = patterns
        self.pending: dict[Op, None] = {}  # a stack without repeats
        self.touched: list[Op] = []  # by the rewrite under way
        self.declined: dict[Op, str] = {}
        self.budget = RewriteBudget(root)

    def inserted(self, op: Op) -> None:
        self.touched += op.walk()

    def modified(self, op: Op) -> None:
        self.touched.append(op)

    def run(self) -> bool:
        """A change can enable a match far away, so sweep until a whole sweep changes nothing."""
        changed = False
        while self._sweep():
            changed = True
        for op, reason in self.declined.items():
            self.journal.remark(op, reason)
        return changed

    def _sweep(self) -> bool:
        self.declined.clear()
        self._schedule(self.root.walk())
        changed = False
        while self.pending:
            op, _ = self.pending.popitem()
            if not self._is_in_reach(op):
                continue
            producers = [operand.owner for operand in op.operands if isinstance(operand.owner, Op)]
            if self._visit(op):
                self._schedule([*producers, *self.touched])  # a producer may have lost its last user
                changed = True
            self.touched.clear()
        return changed

    def _is_in_reach(self, op: Op) -> bool:
        if op is self.root:
            return isinstance(op, Function) and op.block is not None
        return self.root in op.ancestors()

    def _schedule(self, ops: Iterable[Op]) -> None:
        self.pending.update(dict.fromkeys(reversed(list(ops))))

    def _visit(self, op: Op) -> bool:
        if is_dead(op):
            op.erase()
            return True
        if isinstance(op, OpaqueOp) or any(operand.type is UNKNOWN for operand in op.operands):
            return False
        for pattern in self.patterns.shown(op):
            try:
                outcome = pattern.attempt(op, Builder.before(op))
            except Decline as decline:
                self.declined[op] = str(decline)
                continue
            if outcome is None:
                continue
            self.journal.match(op, pattern.name, pattern.doc)
            self.budget.spend(op, pattern)
            if isinstance(outcome, Op):
                self.touched += [op, *(user for result in op.results for user in result.users)]
            else:
                rewriter.replace(op, outcome)
            return True
        return False
