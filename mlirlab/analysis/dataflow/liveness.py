"""Liveness: which values can bear on a result, an effect or a branch. Being used is not enough."""

from collections.abc import Sequence

from mlirlab.analysis.dataflow.backward import BackwardAnalysis
from mlirlab.ir import WRITES, Op, Value


class Liveness(BackwardAnalysis[bool]):
    def unknown(self, value: Value) -> bool:
        return True

    def unused(self, value: Value) -> bool:
        return False

    def join(self, first: bool, second: bool) -> bool:
        return first or second

    def transfer(self, op: Op, results: Sequence[bool]) -> Sequence[bool]:
        # The operands of an op with a body may reach a yield, which counts as live, through the body's arguments.
        matters = any(results) or bool(op.effects() & WRITES) or bool(op.regions)
        return [matters for _ in op.operands]

    def describe(self, fact: bool, value: Value) -> str:
        return "live" if fact else "dead"
