"""Whether a scalar region can run many iterations at once, with an array (one lane each) in place of each scalar."""

from collections.abc import Iterable, Sequence

import numpy as np

from mlirlab.ir.operation import Op
from mlirlab.ir.traits import ALLOCATES, ELEMENTWISE, LANEWISE, TERMINATOR, WRITES
from mlirlab.ir.types import ScalarType, TensorType
from mlirlab.ir.values import Region, Value
from mlirlab.runtime.interfaces import RunsOnLanes
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import RunState

_ROOM_FOR_TEMPORARIES = 8 << 20  # bytes


class BatchedLoops(RunState):
    def __init__(self) -> None:
        # Each trip frees a few temporaries. Until glibc has seen a larger block freed, it hands them back to the system
        # and faults them in again, which can take eight times as long as the trip. No page of this block is touched.
        np.empty(_ROOM_FOR_TEMPORARIES, np.uint8)
        self.lanes: dict[int, int] = {}  # for each batched loop around, its axis (from the last) and its length
        self.found_apart: dict[int, Sequence[MemRef]] = {}  # by a loop's id, the memrefs that last passed its check


def runs_on_lanes(region: Region) -> bool:
    """True if its arguments may be arrays that broadcast against each other. 0-d tensors count as scalars."""
    if len(region.blocks) != 1 or any(op.own_effects() & (WRITES | ALLOCATES) for op in region.walk()):
        return False
    return all_lanewise(region, set(region.args))


def all_lanewise(region: Region, varying: set[Value]) -> bool:
    """Whether each op can take what it is given. Effects are the caller's concern. `varying` grows as it goes."""
    for op in (op for block in region.blocks for op in block.ops):
        if op.has(TERMINATOR) or not any(_varies(inner, varying) for inner in op.walk()):
            continue
        inner_args = [arg for inner in op.regions for block in inner.blocks for arg in block.args]
        if op.regions:
            capable = isinstance(op, RunsOnLanes) and op.runs_on_lanes(varying.__contains__)
        else:
            capable = op.has(LANEWISE | ELEMENTWISE)
        if not capable or not _are_scalars([*op.results, *inner_args, *filter(varying.__contains__, op.operands)]):
            return False
        varying.update(op.results, inner_args)
        if not all(all_lanewise(inner, varying) for inner in op.regions):
            return False
    return True


def _varies(op: Op, varying: set[Value]) -> bool:
    """A lanewise op with no operands is one that tells the lanes apart, such as a loop index."""
    return not varying.isdisjoint(op.operands) if op.operands else op.has(LANEWISE)


def _are_scalars(values: Iterable[Value]) -> bool:
    types = (value.type for value in values)
    return all(isinstance(type, ScalarType) or (isinstance(type, TensorType) and type.admits(())) for type in types)
