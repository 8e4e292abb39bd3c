"""Shared memory at run time.

Each allocation is an array of its own, so no program can see another's. In a batch it has a row for each program.
An asynchronous transfer moves its data at once, but keeps its elements busy until the program has waited for it.
So a missing wait shows, though nothing here runs concurrently.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Array, Op, TensorType
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.poison import MaybePoisoned, Poisoned, data_of
from mlirlab.runtime.run import Run, RunState
from mlirlab.runtime.values import DialectValue


class Allocation:
    def __init__(self, run: Run, block: TensorType) -> None:
        batch = np.broadcast_shapes(*map(np.shape, run.program_id))
        self.data = np.zeros(check_shape((*batch, block.size), block.dtype), block.dtype)
        self.is_defined = np.zeros(block.size, bool)
        self.writers = np.zeros(block.size, np.int32)  # for each element, the transfers that may still write it
        self.readers = np.zeros(block.size, np.int32)
        self.is_freed = False


@dataclass(frozen=True, eq=False)
class Transfer:
    """An asynchronous read or write that the program has not waited for."""

    counts: np.ndarray  # an allocation's `writers` or `readers`
    cells: np.ndarray

    def begin(self) -> Self:
        self.counts[self.cells] += 1
        return self

    def finish(self) -> None:
        self.counts[self.cells] -= 1


@dataclass(frozen=True, eq=False, repr=False)
class MemDesc(DialectValue):
    allocation: Allocation
    cells: np.ndarray  # has the view's shape, and holds each element's position in the allocation

    def __repr__(self) -> str:
        return f"{'x'.join(map(str, self.cells.shape))} elements of shared memory"

    def view(self, cells: np.ndarray) -> "MemDesc":
        return MemDesc(self.allocation, cells)

    def live(self) -> Allocation:
        if self.allocation.is_freed:
            raise MLIRError("this shared memory has been deallocated")
        return self.allocation

    def read(self, run: Run, op: Op) -> MaybePoisoned:
        """A pipelined loop reads ahead and drops what it does not need, so a bad read is poison, not yet an error."""
        memory = self.live()
        values = memory.data.take(self.cells, axis=-1)
        is_early, is_undefined = memory.writers.take(self.cells) > 0, ~memory.is_defined.take(self.cells)
        if is_early.any():
            reason = "it reads the destination of an asynchronous copy before the wait for that copy"
        elif is_undefined.any():
            reason = "it reads shared memory to which nothing valid has been written"
        else:
            return values
        return run.poison(op, values, is_early | is_undefined, lambda pick: reason)

    def write(self, values: MaybePoisoned) -> None:
        memory = self.live()
        for counts, verb in ((memory.writers, "writing"), (memory.readers, "reading")):
            if counts.take(self.cells).any():
                message = f"it overwrites shared memory that an asynchronous op may still be {verb}"
                raise MLIRError(message, hint="wait for that op first")
        memory.data[..., self.cells] = data_of(values)
        memory.is_defined[self.cells] = True
        for mask in values.masks.values() if isinstance(values, Poisoned) else ():
            memory.is_defined[self.cells] &= ~mask

    def start_write(self, values: MaybePoisoned) -> Transfer:
        self.write(values)
        return Transfer(self.allocation.writers, self.cells).begin()

    def start_read(self) -> Transfer:
        return Transfer(self.allocation.readers, self.cells).begin()


class ProgramState(RunState):
    """What lasts only as long as one program, or one batch of them."""

    program_id: tuple[int | Array, ...] | None = None

    @classmethod
    def of(cls, run: Run) -> Self:
        if run.state(cls).program_id is not run.program_id:
            del run.states[cls]
            run.state(cls).program_id = run.program_id
        return run.state(cls)


@dataclass
class Queue(ProgramState):
    """Transfers in groups, which finish in the order in which they were committed."""

    uncommitted: list[Transfer] = field(default_factory=list)
    groups: deque[list[Transfer]] = field(default_factory=deque)
    committed: int = 0

    def add(self, transfer: Transfer) -> Array:
        """Returns the token of the group that it will be in."""
        self.uncommitted.append(transfer)
        return np.array(self.committed + 1, np.int64)[()]

    def commit(self) -> Array:
        """Closes a group, and returns its token."""
        self.groups.append(self.uncommitted)
        self.uncommitted = []
        self.committed += 1
        return np.array(self.committed, np.int64)[()]

    def wait(self, pending: int) -> Array:
        """Finishes all but the newest `pending` groups, and returns the token of the last finished one."""
        while len(self.groups) > max(pending, 0):
            for transfer in self.groups.popleft():
                transfer.finish()
        return np.array(self.committed - len(self.groups), np.int64)[()]
