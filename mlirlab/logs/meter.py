"""Counts the blocks that a run enters, to end one that would never end and to know which code it reached.

A count, unlike a clock, gives the same verdict on every machine.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.arith.integers import Wrapping
from mlirlab.dialects.linalg.structured import Structured
from mlirlab.ir import DYNAMIC, ELEMENTWISE, Block, Op, ShapedType
from mlirlab.runtime.lanes import BatchedLoops
from mlirlab.runtime.run import Run

# A run counts as endless when it takes many times the steps that its predecessors would take as scalar loops.
# The margin is for branches, and for the loops of one trip that tiling leaves.
_MARGIN, _LEAST_BUDGET = 32, 100_000


class OutOfSteps(MLIRError):
    pass


def budget_for(expected_steps: int) -> int:
    return _MARGIN * expected_steps + _LEAST_BUDGET


class Meter:
    def __init__(self, budget: float = math.inf) -> None:
        self.steps = 0
        self._budget = budget
        self._visits = defaultdict[Block, int](int)
        self._run: Run | None = None

    def enter(self, run: Run, block: Block) -> None:
        self._run = self._run or run
        self.steps += 1
        if self.steps > self._budget:
            raise OutOfSteps(f"it is still running after {self._budget:,} steps")
        # A batch of loop iterations enters its body only once.
        lanes = run.state(BatchedLoops).lanes
        self._visits[block] += math.prod(lanes.values()) if lanes else 1

    def saw_overflow(self) -> bool:
        """Of an op marked `nsw` or `nuw`. No warning tells of it where every stand-in gives the same answer."""
        return self._run is not None and any(isinstance(op, Wrapping) for op in self._run.undefined.suspects())

    def reached_ops(self) -> Iterator[Op]:
        for block in self._visits:
            for op in block:
                yield op
                if len(op.regions) == 1 and op.regions[0].blocks and op.regions[0].entry not in self._visits:
                    yield from op.regions[0].walk()  # a fast path computes a body without entering it

    def scalar_steps(self, dynamic_size: int) -> int:
        """About how many steps the run would take if every op on arrays were lowered to loops over scalars."""
        total = 0
        for block, visits in self._visits.items():
            total += visits * (1 + sum(_points(op, dynamic_size) for op in block))
        return total


def _points(op: Op, dynamic_size: int) -> int:
    """The iterations of the loop nest that an op stands for."""

    def count(shape: list[int] | tuple[int, ...]) -> int:
        return math.prod(dynamic_size if size == DYNAMIC else size for size in shape)

    if isinstance(op, Structured):
        return count(op.extents)
    operands = [count(value.type.shape) for value in op.operands if isinstance(value.type, ShapedType)]
    results = [count(value.type.shape) for value in op.results if isinstance(value.type, ShapedType)]
    if not results:  # an access to one element, or a copy between two buffers
        return max(operands) if len(operands) > 1 else 0
    if len(operands) == 2 and not op.has(ELEMENTWISE):  # it may be a contraction: MK * KN * MN is MNK squared
        return max(*operands, *results, math.isqrt(math.prod(operands) * results[0]))
    return max(operands + results)
