"""Takes the lanes through the blocks of a loop."""

from collections.abc import Mapping
from functools import cache
from typing import cast

import numpy as np

from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import Counting, Plan, may_count, plan_of, take_steps
from mlirlab.ir import Array, Block, BranchLike, Evaluator, Value
from mlirlab.ir.natural_loops import NaturalLoop
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run, RunState

MOST_LANES = 1 << 16
FEWEST_LANES = 12  # on average; below this, arrays cost more than they save


class ScalarLoops(RunState):
    """The headers of the loops for which lockstep has failed, or has not paid."""

    def __init__(self) -> None:
        self.headers: set[Block] = set()  # as the outermost
        self.inner_headers: set[Block] = set()


def lockstep_runner(loop: NaturalLoop, loops: Mapping[Block, NaturalLoop]) -> tuple[Evaluator, list[Value]] | None:
    """A function of the run, the first counter and these values. It gives the first counter that it has not run."""
    if not may_count(loop):
        return None
    captured, planned = loop.captured(), cache(lambda: plan_of(loop, loops))

    def run_many(run: Run, start: Array, *values: Array) -> Array:
        scalar = run.state(ScalarLoops).headers
        if loop.header in scalar:
            return start
        plan = planned()
        if plan is None or loop.header not in plan.countings or Poisoned in map(type, (start, *values)):
            scalar.add(loop.header)
            return start
        counter = plan.countings[loop.header].counter
        nest = Nest(Lanes(run), plan, loops, {counter: start, **dict(zip(captured, values))})
        nest.advance(loop)
        if not nest.has_paid():
            scalar.add(loop.header)
        return nest.values[counter]

    return run_many, captured


class Nest:
    blocks_of_grace = 64  # before the average number of lanes counts
    fewest_lanes = FEWEST_LANES

    def __init__(
        self, lanes: Lanes, plan: Plan, loops: Mapping[Block, NaturalLoop], values: dict[Value, Array]
    ) -> None:
        self._lanes, self._plan, self._loops, self.values = lanes, plan, loops, values
        self._run, self._scalar = lanes.run, lanes.run.state(ScalarLoops)
        self._blocks_run = self._lanes_run = 0

    def has_paid(self) -> bool:
        return self._lanes_run > self.fewest_lanes * self._blocks_run

    def advance(self, loop: NaturalLoop) -> None:
        """Runs as many iterations as it can, in strips, and moves the counter past them."""
        counting, depth = self._plan.countings[loop.header], len(self._lanes.logs)
        failed = self._scalar.inner_headers if depth else self._scalar.headers
        is_nest = depth or sum(block in self._loops for block in loop.blocks) > 1
        narrower = 0
        while loop.header not in failed:
            start = self.values[counting.counter]
            counters = self._coming_counters(counting, narrower or self._lanes.room(MOST_LANES))
            narrower = 0
            self.values[counting.counter] = start
            if len(counters) - 1 < (2 if is_nest else FEWEST_LANES):
                return
            try:
                self.values[counting.counter] = counters[:-1]
                with self._lanes.strip(len(counters) - 1):
                    self._run_blocks(loop)
                self.values[counting.counter] = _squeezed(counters[-1])
            except NotInLockstep as failure:
                if failure.depth < depth:
                    raise
                self.values[counting.counter] = start
                narrower = failure.narrower(len(counters) - 1)
                if not narrower:
                    failed.add(loop.header)

    def _coming_counters(self, counting: Counting, most: int) -> np.ndarray:
        """Along a new first axis, with one more at the end. We guess that they are evenly spaced, and check that."""
        start, depth = np.asarray(self.values[counting.counter]), len(self._lanes.logs)
        take_steps(counting.steps, self._lanes, self.values)
        step = self.values[counting.following] - start
        most = min(max(most, 1), np.iinfo(start.dtype).max - 1)
        tried = 16
        while True:
            tried = min(tried, most)
            counters = start + step * np.arange(tried + 1, dtype=start.dtype).reshape(-1, *[1] * depth)
            self.values[counting.counter] = counters[:-1]
            take_steps(counting.steps, self._lanes, self.values)
            is_right = self.values[counting.following] == counters[1:]
            runs = (is_right & (self.values[counting.condition] == counting.goes_on_if)).reshape(tried, -1).all(axis=1)
            if not runs.all():
                return counters[: runs.argmin() + 1]
            if tried == most:
                return counters
            tried *= 16

    def _run_blocks(self, loop: NaturalLoop) -> None:
        """From the header until control gets back there."""
        block = loop.header
        while True:
            self._enter(block)
            previous, block = block, self._branch(cast(BranchLike, block.last))
            if block is loop.header:
                return
            if block not in loop.blocks:
                raise NotInLockstep(len(self._lanes.logs) - 1)
            self._advance_if_entering(previous, block)

    def _advance_if_entering(self, previous: Block, block: Block) -> None:
        if block in self._plan.countings and previous not in self._loops[block].blocks:
            self.advance(self._loops[block])

    def _enter(self, block: Block) -> None:
        """Runs all of it but the terminator."""
        if self._run.program.on_block:
            self._run.program.on_block(self._run, block)
        self._blocks_run += 1
        self._lanes_run += self._lanes.count
        if self._blocks_run > self.blocks_of_grace and not self.has_paid():
            raise NotInLockstep
        take_steps(self._plan.steps[block], self._lanes, self.values)

    def _branch(self, branch: BranchLike) -> Block:
        taken = branch.taken_successor(lambda value: self._lanes.common(self.values[value]))
        if taken is None:
            raise NotInLockstep
        block = branch.successors[taken]
        self.values.update(zip(block.args, [self.values[value] for value in branch.successor_operands(taken)]))
        return block


def _squeezed(value: Array) -> Array:
    """Without the axes on the left that are only one lane long."""
    while value.ndim and len(value) == 1:
        value = value[0]
    return value
