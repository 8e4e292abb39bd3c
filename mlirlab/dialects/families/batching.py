"""Vectorizes a loop over memrefs as it runs: the body runs once, with an array of lanes for the induction variable.

That is legal if the loop carries no dependence. As in a compiler's loop vectorizer, a dependence test on the
subscripts shows it for each written buffer, and a run-time alias check that no other buffer overlaps one of those.
Where that check fails, the scalar loop runs. Each loop of a nest gets an array axis of its own.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mlirlab.dialects.families.subscripts import LoadOrStore, Subscripts
from mlirlab.ir import WRITES, IndexType, Region, ScalarType, Value
from mlirlab.ir.types import element_of
from mlirlab.runtime.lanes import BatchedLoops, all_lanewise
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import Body

MOST_LANES = 1 << 18
FEWEST_TRIPS = 4  # below this, arrays cost more than they save


class Batching(NamedTuple):
    """What the dependence test found out about a loop that passed it."""

    buffers: list[Value]  # all that it accesses, the written ones first
    written_count: int
    axis: int  # of the first buffer, from the last, along which the induction variable runs

    def try_run(self, run: Run, memrefs: Sequence[MemRef], positions: range, body: Body) -> bool:
        """Run all iterations and return True, or else run none. `memrefs` are what the buffers hold."""
        loops = run.state(BatchedLoops)
        outer = loops.lanes
        width = MOST_LANES // math.prod(outer.values())
        if min(len(positions), width) < FEWEST_TRIPS:
            return False
        if loops.found_apart.get(id(self)) != memrefs:  # a loop inside another mostly gets the same ones again
            if _may_alias(memrefs, self.written_count):
                return False
            loops.found_apart[id(self)] = memrefs
        # Lanes that lie as the written buffer does keep every temporary in one memory order.
        axis = self.axis if self.axis not in outer else min(set(range(len(outer) + 1)) - outer.keys())
        for start in range(0, len(positions), width):
            strip = positions[start : start + width]
            loops.lanes = {**outer, axis: len(strip)}
            body(_lanes(strip, axis))
        loops.lanes = outer
        return True


@lru_cache(maxsize=8)
def _lanes(strip: range, axis: int) -> np.ndarray:
    """The same array each time, by which loads and stores know that they have seen it before."""
    lanes = np.arange(strip.start, strip.stop, strip.step, dtype=np.int64).reshape((-1,) + (1,) * axis).copy()
    lanes.flags.writeable = False
    return lanes


def batching_of(body: Region, induction_variable: Value) -> Batching | None:
    """None unless the loop only loads and stores scalars, and provably carries no dependence."""
    with_effects = [op for op in body.walk() if op.own_effects()]
    accesses = [op for op in with_effects if isinstance(op, LoadOrStore)]
    written = list(dict.fromkeys(op.reference().buffer for op in accesses if op.own_effects() & WRITES))
    if not written or len(accesses) < len(with_effects):
        return None
    references = [op.reference() for op in accesses]
    buffers = list(dict.fromkeys([*written, *(reference.buffer for reference in references)]))
    if any(body.defines(buffer) or not isinstance(element_of(buffer.type), ScalarType) for buffer in buffers):
        return None
    if not isinstance(induction_variable.type, IndexType) or not all_lanewise(body, set(body.args)):
        return None
    subscripts, axes = Subscripts(body, induction_variable), []
    for buffer in written:
        axis = subscripts.independent_axis([reference for reference in references if reference.buffer is buffer])
        if axis is None:
            return None
        axes.append(axis)
    return Batching(buffers, len(written), axes[0])


def _may_alias(memrefs: Sequence[MemRef], written_count: int) -> bool:
    """Whether one of the first `written_count` may share an element with another, or with itself."""
    if not all(memref.fits for memref in memrefs):
        return True
    arrays = [memref.unlogged for memref in memrefs]
    for position in range(written_count):
        overlaps = any(np.may_share_memory(arrays[position], other) for other in arrays[position + 1 :])
        if overlaps or memrefs[position].repeats_elements:
            return True
    return False
