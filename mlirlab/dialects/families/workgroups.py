"""What a kernel may ask about the grid of workgroups that runs it, in `flow` and in `hal`."""

import numpy as np

from mlirlab.ir import DEVICE_CODE, READS, USES_RUN, Evaluator, IndexInt, IndexType, Op, Result, Type, index

WORKGROUP_SIZE = 32
"""IREE's backends choose this, and a kernel that asks for it must be right for any value."""


class WorkgroupQuery(Op):
    traits = READS | USES_RUN | DEVICE_CODE
    syntax = "[$dimension] {? upper_bound $upper_bound ?} attr-dict : type($result)"
    dimension: IndexInt
    upper_bound: IndexInt | None = None
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def verify(self) -> None:
        self.require(0 <= self.dimension < 3, f"a grid has the dimensions 0, 1 and 2, but not {self.dimension}")


class IdQuery(WorkgroupQuery):
    def semantics(self) -> Evaluator:
        return lambda run: np.int64(run.program_id[self.dimension])


class CountQuery(WorkgroupQuery):
    def semantics(self) -> Evaluator:
        return lambda run: np.int64(run.grid[self.dimension])


class SizeQuery(WorkgroupQuery):
    def semantics(self) -> Evaluator:
        return lambda run: np.int64(WORKGROUP_SIZE)
