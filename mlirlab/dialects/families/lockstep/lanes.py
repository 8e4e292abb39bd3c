"""The lanes that are running, and their way to memory."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.lockstep.accesses import Access, AccessLog
from mlirlab.dialects.families.lockstep.scratch import Scratch
from mlirlab.ir import Array, Evaluator, Op
from mlirlab.runtime.access import outside
from mlirlab.runtime.addresses import BYTE, AddressSpace, bytes_in
from mlirlab.runtime.lanes import BatchedLoops
from mlirlab.runtime.memory import Allocation, Index, MemRef
from mlirlab.runtime.run import Run

_MOST_SCRATCH_BYTES = 1 << 23  # over all lanes


class RunsInLockstep(Op):
    """An op that is not elementwise, and yet can run for many iterations at once."""

    @abstractmethod
    def lockstep_semantics(self) -> Evaluator | None:
        """A function of the `Lanes` and each operand, any of which may have axes for lanes. It gives the result."""


class NotInLockstep(Exception):
    """The loop at this depth must run one iteration at a time. The outermost has the depth 0."""

    def __init__(self, depth: int = 0, agreeing: int = 0) -> None:
        self.depth, self._agreeing = depth, agreeing

    def narrower(self, width: int) -> int:
        """How many iterations are worth another try: those before a remainder tile, say. Otherwise 0."""
        return self._agreeing if max(2, width // 4) <= self._agreeing < width else 0


class Lanes:
    def __init__(self, run: Run, history: AccessLog | None = None) -> None:
        """`history` gets the writes that no loop can take back any more."""
        self.run, self._history = run, history
        self.logs: list[AccessLog] = []  # one for each loop that has lanes, from the outermost
        self.count = 1  # over all those loops
        self.shape: tuple[int, ...] = ()
        self._scratch: dict[Allocation, Scratch] = {}

    def room(self, most: int) -> int:
        """For how many iterations of one more loop, if there may be `most` lanes in all."""
        scratch_bytes = sum(scratch.buffer.buffer.nbytes for scratch in self._scratch.values())
        return min(most, _MOST_SCRATCH_BYTES // max(scratch_bytes, 1)) // self.count

    @contextmanager
    def frame(self) -> Iterator[None]:
        """The life of the buffers that `add_scratch` is given."""
        try:
            yield
            for scratch in self._scratch.values():
                if scratch.was_read_unwritten():
                    scratch.buffer.report_unwritten()
        finally:
            self._scratch.clear()

    def add_scratch(self, buffer: MemRef) -> None:
        """A new buffer on the stack, which each lane has allocated for itself."""
        if not 0 < buffer.buffer.nbytes * self.count <= 16 * _MOST_SCRATCH_BYTES:
            raise NotInLockstep
        self._scratch[buffer.allocation] = Scratch(buffer, self.shape)

    @contextmanager
    def strip(self, count: int) -> Iterator[None]:
        """One more axis, for this many iterations. If they turn out not to be independent, they leave no trace."""
        batched, log = self.run.state(BatchedLoops), AccessLog()
        depth, outer_count, outer_lanes = len(self.logs), self.count, batched.lanes
        warned = len(self.run.warnings)
        self.logs.append(log)
        self.count, self.shape = count * self.count, (count, *self.shape)
        batched.lanes = {**outer_lanes, -1 - depth: count}
        try:
            yield
            numbers = np.arange(1, count + 1, dtype=np.int32).reshape(-1, *[1] * depth)
            if any(scratch.lanes_meet(self.shape) for scratch in self._scratch.values()) or log.lanes_meet(numbers):
                raise NotInLockstep(depth)
            for scratch in self._scratch.values():
                scratch.keep(self.shape)
        except (NotInLockstep, MLIRError) as failure:  # the scalar loop will meet a true error again, and place it
            log.undo()
            for scratch in self._scratch.values():
                scratch.discard(self.shape)
            self.forget_warnings(warned)
            raise failure if isinstance(failure, NotInLockstep) else NotInLockstep() from None
        finally:
            self.logs.pop()
            self.count, self.shape, batched.lanes = outer_count, self.shape[1:], outer_lanes
        for access in log.accesses:
            self._log(access)

    def forget_warnings(self, kept: int) -> None:
        """In place, as a kernel's run shares them with the host's."""
        while len(self.run.warnings) > kept:
            self.run.warnings.popitem()

    def forget(self, memory: np.ndarray) -> None:
        """Drops the accesses to a temporary array, of which each lane had its own part."""
        if log := self.logs[-1] if self.logs else self._history:
            log.forget(memory)

    def common(self, value: Array) -> Array:
        """The one value that all lanes must have."""
        if not isinstance(value, np.ndarray):
            return value
        for axis in range(value.ndim):
            differs = value != value.take([0], axis)
            if differs.any():
                raise NotInLockstep(value.ndim - 1 - axis, int(differs.nonzero()[axis].min()))
        return value.flat[0]

    def read(
        self, addresses: np.ndarray, size: int, mask: np.ndarray | None = None, within: MemRef | None = None
    ) -> np.ndarray:
        """The bytes at each lane's addresses, which lie along the last axis, one after another.

        With `within`, a buffer of bytes, the addresses count from its start.
        """
        access, offsets, scratch = self._locate(addresses, size, mask, within, writes=False)
        if scratch:
            return np.ascontiguousarray(scratch.read(self.shape, offsets, size, access.mask)).view(BYTE)
        self._log(access)
        return np.ascontiguousarray(access.items()[offsets]).view(BYTE)

    def write(
        self,
        addresses: np.ndarray,
        values: np.ndarray,
        size: int,
        mask: np.ndarray | None = None,
        within: MemRef | None = None,
    ) -> None:
        access, offsets, scratch = self._locate(addresses, size, mask, within, writes=True)
        items = np.ascontiguousarray(values).view(f"V{size}")
        if scratch:
            return scratch.write(self.shape, offsets, items, access.mask)
        self._log_write(access, offsets)
        access.items()[access.counted(offsets)] = access.counted(np.broadcast_to(items, offsets.shape))

    def touch(self, memref: MemRef, indices: Sequence[Index], writes: bool) -> None:
        """Call this before an access to an element of a memref."""
        if not memref.fits or np.any(outside(indices, memref.shape)) or memref.buffer.dtype.hasobject:
            raise NotInLockstep
        if memref.allocation in self._scratch:  # the plain access would miss the lanes' copies
            raise NotInLockstep
        size = memref.buffer.itemsize
        offsets = np.asarray(memref.address(indices))[..., None] * size
        lowest, highest = int(offsets.min()), int(offsets.max())
        window = memref.buffer.view(BYTE)[lowest : highest + size]
        offsets -= lowest
        access = Access(window, window.ctypes.data, size, offsets)
        if not writes:
            self._log(access)
        elif not window.flags.writeable:
            raise NotInLockstep
        else:
            access.on_undo = _unwriter(memref, memref.address(indices))
            self._log_write(access, offsets)

    def _locate(
        self, addresses: np.ndarray, size: int, mask: np.ndarray | None, within: MemRef | None, writes: bool
    ) -> tuple[Access, np.ndarray, Scratch | None]:
        """The offsets count from the start of the access's window, or else from that of the scratch buffer."""
        if mask is not None:
            addresses, mask = np.broadcast_arrays(addresses, mask)
            addresses = np.where(mask, addresses, addresses[mask][0])
        lowest, highest = int(addresses.min()), int(addresses.max())
        buffer, start = (within, lowest) if within else self.run.state(AddressSpace).locate(lowest)
        window = bytes_in(buffer, start, highest - lowest + size)
        if writes and not window.flags.writeable:
            raise NotInLockstep
        scratch = self._scratch.get(buffer.allocation)
        offsets = addresses - (lowest - start if scratch else lowest)
        return Access(window, window.ctypes.data, size, offsets, mask), offsets, scratch

    def _log(self, access: Access) -> None:
        if self.logs:
            self.logs[-1].add(access)
        elif self._history and access.overwritten is not None:
            self._history.add(access)

    def _log_write(self, access: Access, offsets: np.ndarray) -> None:
        lane_sizes = (*reversed(offsets.shape[:-1]), *[1] * len(self.logs))
        for depth in reversed(range(len(self.logs))):
            if lane_sizes[depth] == 1:  # all its iterations write to one place
                raise NotInLockstep(depth)
        access.overwritten = access.items()[access.counted(offsets)]
        self._log(access)


def _unwriter(memref: MemRef, elements: Index) -> Callable[[], None] | None:
    """Takes a coming write back out of a new buffer's log of what is written."""
    allocation, log = memref.allocation, memref.allocation.log
    if log is None or log.is_written.shape != memref.buffer.shape:  # through any other view, a write ends the log
        return None
    before = log.is_written[elements]

    def unwrite() -> None:
        log.is_written[elements] = before
        allocation.log = log

    return unwrite
