"""Applies patterns until none applies, and keeps a journal of what they did."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from mlirlab.caps import limits
from mlirlab.diagnostics import plural
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import ALLOCATES, DECLARATION, NO_TERMINATOR, READS, TERMINATOR
from mlirlab.ir.types import UNKNOWN
from mlirlab.ir.values import Value
from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.patterns import Decline, Pattern


class Match(NamedTuple):
    pattern: str
    doc: str
    op_name: str
    line: int | None


class Remark(NamedTuple):
    message: str
    op_name: str
    line: int | None

    def __str__(self) -> str:
        return f"{f'line {self.line}: ' if self.line else ''}{self.op_name}: {self.message}"


class Journal:
    """What one pass did, and what it left undone and why."""

    def __init__(self) -> None:
        self.matches: list[Match] = []
        self.remarks: list[Remark] = []

    def match(self, op: Op, name: str, doc: str = "") -> None:
        self.matches.append(Match(name, doc, op.name, op.location.line if op.location else None))

    def remark(self, op: Op, message: str) -> None:
        self.remarks.append(Remark(message, op.name, op.location.line if op.location else None))


def is_dead(op: Op) -> bool:
    if any(result.users for result in op.results) or op.has(TERMINATOR | DECLARATION):
        return False
    if op.parent and op.parent.has(TERMINATOR) and op.parent.has(NO_TERMINATOR):
        return False  # it is part of what its parent yields, as in scf.forall.in_parallel
    return not op.effects() & ~(READS | ALLOCATES)


def erase_dead_ops(root: Op) -> None:
    for op in reversed(list(root.walk())[1:]):
        if is_dead(op):
            op.erase()


def replace(op: Op, values: Sequence[Value]) -> None:
    """Give the users of the op's results these values instead, and erase it."""
    if len(values) != len(op.results) or not all(isinstance(value, Value) for value in values):
        raise op.error(f"a rewrite must return {plural(len(op.results), 'value')} to replace it, but returned {values}")
    for result, value in zip(op.results, values):
        if value.name is None and len(values) == 1 and len(getattr(value.owner, "results", ())) == 1:
            value.name = result.name
        result.replace_with(value)
    op.erase()


def apply_patterns(root: Op, patterns: Iterable[Pattern], journal: Journal | None = None) -> bool:
    """Rewrite the ops inside `root`, erasing those that die. Returns whether anything changed."""
    return _Driver(root, list(patterns), journal or Journal()).run()


class _Driver:
    def __init__(self, root: Op, patterns: list[Pattern], journal: Journal) -> None:
        self.root, self.journal = root, journal
        self.patterns_for: Any = cache(lambda cls: [pattern for pattern in patterns if issubclass(cls, pattern.roots)])
        self.pending: dict[Op, None] = {}  # a stack without repeats
        self.declined: dict[Op, str] = {}
        self.budget = limits.rewrites_per_op * sum(1 for _ in root.walk())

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
            if self.root in op.ancestors():
                changed |= self._visit(op)
        return changed

    def _schedule(self, ops: Iterable[Op]) -> None:
        self.pending.update(dict.fromkeys(reversed(list(ops))))

    def _visit(self, op: Op) -> bool:
        producers = [operand.owner for operand in op.operands if isinstance(operand.owner, Op)]
        if is_dead(op):
            op.erase()
            self._schedule(producers)
            return True
        if isinstance(op, OpaqueOp) or any(operand.type is UNKNOWN for operand in op.operands):
            return False
        for pattern in self.patterns_for(type(op)):
            build = Builder.before(op)
            try:
                outcome = pattern.rewrite(op, build)
            except Decline as decline:
                outcome, self.declined[op] = None, str(decline)
            if outcome is None:
                for built in reversed(build.built):
                    built.erase()
                continue
            self._spend(op, pattern)
            users = [user for result in op.results for user in result.users]
            if outcome is not op:
                values = outcome.results if isinstance(outcome, Op) else outcome
                replace(op, [values] if isinstance(values, Value) else values)
            self._schedule([*producers, *(inner for built in build.built for inner in built.walk()), op, *users])
            return True
        return False

    def _spend(self, op: Op, pattern: Pattern) -> None:
        self.journal.match(op, pattern.name, pattern.doc)
        self.budget -= 1
        if self.budget < 0:
            error = limits.exceeded(
                "rewrites_per_op", f"rewriting does not converge: {pattern.name} still fires", op.location
            )
            error.hint = "a pattern must not match what it builds, and two patterns must not undo each other"
            raise error
