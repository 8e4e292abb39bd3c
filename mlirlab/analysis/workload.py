"""How the work of a function that launches GPU kernels is shared out, between the host and among the threads."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from mlirlab.dialects import gpu
from mlirlab.dialects.gpu.simt.frames import Device, Observer
from mlirlab.dialects.gpu.simt.memory import Touch
from mlirlab.dialects.gpu.simt.threads import Geometry, Threads
from mlirlab.ir import READS, WRITES, CallLike, Function, MemRefType, Op, reads_contents
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.footprints import TouchesNoElement
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program, Run


def host_accesses(function: Function) -> Iterator[Op]:
    """The ops outside any kernel that read or write the elements of a buffer, here or in what it calls."""
    pending, seen = [function], {function}
    while pending:
        for op in pending.pop().body.walk():
            if any(isinstance(outer, gpu.Launching) for outer in (op, *op.ancestors())):
                continue
            if isinstance(op, CallLike):
                if op.target not in seen:
                    seen.add(op.target)
                    pending.append(op.target)
            elif _touches_elements(op):
                yield op


def _touches_elements(op: Op) -> bool:
    if isinstance(op, TouchesNoElement):
        return False
    buffers = [operand for operand in op.operands if isinstance(operand.type, MemRefType)]
    return bool(op.own_effects() & (READS | WRITES)) and any(reads_contents(op, buffer) for buffer in buffers)


def accesses_by_thread(function: Function, arguments: Sequence[object]) -> Counter[tuple[int, int]]:
    """How many elements of global and workgroup memory each (block, thread) reads or writes, over all the launches."""
    counter = _AccessCounter()
    launch(counter, function, with_arrays_copied(arguments))
    return counter.counts


class _AccessCounter(Program, Observer):
    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[tuple[int, int]] = Counter()

    def new_run(self) -> Run:
        run = super().new_run()
        run.state(Device).observer = self
        return run

    def accessed(self, touches: Sequence[Touch]) -> None:
        for touch in touches:
            if touch.memory.space != gpu.PRIVATE:
                self.counts.update(zip(touch.threads.block.tolist(), touch.threads.thread.tolist()))

    def launched(self, op: Op, geometry: Geometry) -> None:
        pass

    def branched(self, op: Op, threads: Threads, ways: np.ndarray) -> None:
        pass
