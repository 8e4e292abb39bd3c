"""Finds data races: two threads touch one element, at least one writes, not both are atomic, and nothing orders them.

Only a barrier orders threads, and only those of one block. So an access is summed up by a *stamp*: its block, how many
barriers that block has passed, its thread, and its op. Two accesses are unordered if their blocks differ, or else if
the barrier counts agree and the threads differ.

Each element keeps two stamps for each kind of access, however many there were: the greatest by (block, barriers,
thread), and the greatest by (-block, barriers, -thread). If two blocks have touched it, these two are of different
blocks. If not, they are of the latest phase, and of different threads if that had several. Either way, if any earlier
access is unordered with a new one, then one of these two is.
"""

import math
from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import CannotRun, MLIRError, Note
from mlirlab.dialects.gpu.simt.memory import GLOBAL, PRIVATE, WORKGROUP, Kind, Memory, Touch
from mlirlab.dialects.gpu.simt.threads import MOST_BLOCKS, MOST_THREADS, Threads
from mlirlab.ir import Op
from mlirlab.runtime.run import Run

# The fields of a stamp, from the lowest bit up. Ops count from 1, so that 0 means no access.
_THREAD_SHIFT, _PHASE_SHIFT, _BLOCK_SHIFT = 14, 24, 43
_MOST_OPS, _MOST_PHASES = 1 << _THREAD_SHIFT, 1 << (_BLOCK_SHIFT - _PHASE_SHIFT)
_MIRROR = (MOST_BLOCKS - 1) << _BLOCK_SHIFT | (MOST_THREADS - 1) << _THREAD_SHIFT  # reverses the order of those fields
_MOST_KEPT = 16  # ops
_MOST_DEFERRED = 1 << 21  # cells

_RIVALS = {
    Kind.READ: (Kind.WRITE, Kind.ATOMIC),
    Kind.ATOMIC: (Kind.WRITE, Kind.READ),
    Kind.WRITE: (Kind.READ, Kind.ATOMIC),  # two writes are judged by their values too
}


class _Conflict(NamedTuple):
    entry: int  # of the new access
    stamp: int  # of the other
    kind: Kind


class _History:
    """The stamps of one memory, which is cut into cells that no access so far has split."""

    def __init__(self, size: int, cell_size: int) -> None:
        self._size, self._cell_size = size, cell_size
        self.stamps: dict[Kind, np.ndarray] = {}  # two rows: the greatest, and the greatest in the mirror
        self._recent_kinds: set[Kind] = set()  # only these can conflict with what comes
        self._deferred_reads: list[tuple[np.ndarray, np.ndarray]] = []  # most are never asked about
        self._is_all_written: bool | None = None  # looked at again only after a barrier

    def settle(self) -> None:
        """Call it when every access so far is ordered before all that will come."""
        self._recent_kinds.clear()
        self._deferred_reads.clear()
        self._is_all_written = self._is_all_written or None

    def cells(self, touch: Touch) -> np.ndarray:
        """A row of cells for each part of an element, which mostly has just one."""
        offset, itemsize = touch.memory.offset_of(touch.memref.buffer), touch.memref.buffer.itemsize
        finer = math.gcd(self._cell_size, offset, itemsize)
        if finer < self._cell_size:
            self._enter_reads()
            self.stamps = {kind: pair.repeat(self._cell_size // finer, axis=1) for kind, pair in self.stamps.items()}
            self._cell_size = finer
        parts = itemsize // finer
        if parts == 1 and offset == 0:
            return touch.positions[None]
        return touch.positions * parts + (offset // finer + np.arange(parts)[:, None])

    def add(self, kind: Kind, cells: np.ndarray, stamps: np.ndarray) -> None:
        self._recent_kinds.add(kind)
        if kind != Kind.READ:
            return self._enter(kind, cells, stamps)
        self._deferred_reads.append((cells, stamps))
        if len(self._deferred_reads) * cells.size > _MOST_DEFERRED:
            self._enter_reads()

    def _enter_reads(self) -> None:
        while self._deferred_reads:
            self._enter(Kind.READ, *self._deferred_reads.pop())

    def _enter(self, kind: Kind, cells: np.ndarray, stamps: np.ndarray) -> None:
        if kind not in self.stamps:
            shape = 2, -(-self._size // self._cell_size)
            require_room(math.prod(shape) * 8)
            self.stamps[kind] = np.zeros(shape, np.int64)
        greatest, mirrored = self.stamps[kind]
        for row in cells:
            np.maximum.at(greatest, row, stamps)
            np.maximum.at(mirrored, row, stamps ^ _MIRROR)

    def conflict(
        self, kind: Kind, cells: np.ndarray, stamps: np.ndarray, among: np.ndarray | None = None
    ) -> _Conflict | None:
        """With an earlier access of that kind. `among` says which entries to look at."""
        if kind not in self._recent_kinds:
            return None
        if kind == Kind.READ:
            self._enter_reads()
        for kept, mirror in zip(self.stamps[kind], (0, _MIRROR)):
            for row in cells:
                found = kept.take(row)
                difference = found ^ (stamps ^ mirror if mirror else stamps)
                is_other_block = difference >= 1 << _BLOCK_SHIFT
                is_other_thread_in_phase = (difference >= 1 << _THREAD_SHIFT) & (difference < 1 << _PHASE_SHIFT)
                is_unordered = (is_other_block | is_other_thread_in_phase) & (found != 0)
                if among is not None:
                    is_unordered &= among
                if is_unordered.any():
                    entry = int(is_unordered.argmax())
                    return _Conflict(entry, int(found[entry]) ^ mirror, kind)
        return None

    def is_unwritten(self, cells: np.ndarray) -> np.ndarray | None:
        """For each entry. None if all are written."""
        if self._is_all_written is None:
            self._is_all_written = Kind.WRITE in self.stamps and bool(self.stamps[Kind.WRITE][0].all())
        if self._is_all_written:
            return None
        if Kind.WRITE not in self.stamps:
            return np.ones(cells.shape[1], bool)
        found = self.stamps[Kind.WRITE][0].take(cells)
        return None if found.all() else np.logical_not(found.all(axis=0))


class RaceDetector:
    """For one launch. It also warns of reading workgroup or private memory that nothing has written."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._histories: WeakKeyDictionary[Memory, _History] = WeakKeyDictionary()
        self._op_numbers: dict[Op, int] = {}
        self._latest_stamps: dict[tuple[Op, str], tuple[Threads, np.ndarray]] = {}  # a loop asks for them again
        self._unfenced: set[str] = set()  # the kinds of memory that the latest barrier did not order

    def barrier(self, threads: Threads, spaces: Collection[str]) -> None:
        """Whole blocks pass a barrier that orders these kinds of memory."""
        self._latest_stamps.clear()
        self._unfenced = {GLOBAL, WORKGROUP}.difference(spaces)
        for space in spaces:
            passed = threads.batch.barriers_passed[space]
            passed[threads.slot[:: threads.geometry.block_size]] += 1
            if passed.max() >= _MOST_PHASES:
                raise CannotRun(f"mlirlab follows a block through fewer than {_MOST_PHASES:,} barriers")
        if WORKGROUP in spaces and len(threads) == threads.batch.size:
            for memory, history in self._histories.items():
                if memory.space == WORKGROUP:
                    history.settle()

    def read(self, touch: Touch) -> None:
        """Also for an atomic update."""
        history, cells, stamps = self._checked(touch)
        if touch.memory.space != GLOBAL and touch.op not in self._run.warnings:
            self._warn_if_unwritten(touch, history.is_unwritten(cells))
        if touch.memory.space != PRIVATE:
            history.add(touch.kind, cells, stamps)

    def write(self, touch: Touch, values: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
        """The arrays hold, for each entry, what its thread wrote, and what the element held around the whole op."""
        history, cells, stamps = self._checked(touch)

        def conflict(among: np.ndarray | None = None) -> _Conflict | None:
            return history.conflict(Kind.WRITE, cells, stamps, among)

        if conflict() and (found := conflict(_differ(values, before))):
            raise self._race(touch, found)
        history.add(Kind.WRITE, cells, stamps)
        if harmless := conflict():
            if found := conflict(_differ(values, after)):
                raise self._race(touch, self._with_last_writer(touch, found, stamps))
            message, note = self._describe(touch, harmless)
            warning = touch.op.warning(f"{message}; both write the same value, which hides the race", note)
            self._run.warnings.setdefault(touch.op, warning)

    def _checked(self, touch: Touch) -> tuple[_History, np.ndarray, np.ndarray]:
        memory = touch.memory
        if memory not in self._histories:
            self._histories[memory] = _History(memory.size, touch.memref.buffer.itemsize)
        history = self._histories[memory]
        cells, stamps = history.cells(touch), self._stamps(touch)
        for kind in _RIVALS[touch.kind] if memory.space != PRIVATE else ():
            if found := history.conflict(kind, cells, stamps):
                raise self._race(touch, found)
        return history, cells, stamps

    def _stamps(self, touch: Touch) -> np.ndarray:
        threads, key = touch.threads, (touch.op, touch.memory.space)
        if key not in self._latest_stamps or self._latest_stamps[key][0] is not threads:
            number = self._op_numbers.setdefault(touch.op, len(self._op_numbers) + 1)
            if number >= _MOST_OPS:
                raise CannotRun(f"mlirlab follows fewer than {_MOST_OPS:,} loads and stores in one kernel")
            phases = threads.batch.barriers_passed[touch.memory.space]
            by_slot = np.array(threads.batch.blocks) << _BLOCK_SHIFT | phases << _PHASE_SHIFT | number
            if len(self._latest_stamps) >= _MOST_KEPT:
                self._latest_stamps.clear()
            self._latest_stamps[key] = threads, by_slot.take(threads.slot) | threads.thread << _THREAD_SHIFT
        return self._latest_stamps[key][1]

    @staticmethod
    def _with_last_writer(touch: Touch, found: _Conflict, stamps: np.ndarray) -> _Conflict:
        """The entry's value was lost to that of the last thread that wrote there, which is the one to name."""
        last = np.flatnonzero(touch.positions == touch.positions[found.entry])[-1]
        return found._replace(stamp=int(stamps[last]))

    def _warn_if_unwritten(self, touch: Touch, is_unwritten: np.ndarray | None) -> None:
        if is_unwritten is not None:
            entry = int(is_unwritten.argmax())
            self._run.warnings[touch.op] = touch.op.warning(
                f"{touch.threads.name(entry)} {touch.kind.verb} {touch.element_name(entry)}, "
                f"which is unwritten {touch.memory.space} memory",
                hint="it holds zero here, but on a GPU whatever an earlier kernel left",
            )

    def _op_of(self, stamp: int) -> Op:
        return list(self._op_numbers)[stamp % _MOST_OPS - 1]

    def _describe(self, touch: Touch, found: _Conflict) -> tuple[str, Note]:
        block, thread = found.stamp >> _BLOCK_SHIFT, (found.stamp >> _THREAD_SHIFT) % MOST_THREADS
        other, op = touch.threads.geometry.thread_name(block, thread), self._op_of(found.stamp)
        is_same_block = block == touch.threads.block[found.entry]
        message = (
            f"data race in {touch.memory.space} memory: {touch.threads.name(found.entry)} {touch.kind.verb} "
            f"{touch.element_name(found.entry)}, which {other} {found.kind.verb}, "
            + ("with no barrier in between" if is_same_block else "and no barrier can order two blocks")
        )
        return message, Note(f"{other} {found.kind.verb} it in this {op.name}", op.location)

    def _race(self, touch: Touch, found: _Conflict) -> MLIRError:
        message, note = self._describe(touch, found)
        return touch.op.error(message, note, hint=self._remedy(touch, found))

    def _remedy(self, touch: Touch, found: _Conflict) -> str:
        earlier, threads, space = self._op_of(found.stamp), touch.threads, touch.memory.space
        is_in_block = threads.block == found.stamp >> _BLOCK_SHIFT
        if not is_in_block[found.entry]:
            return "give each block its own elements, use memref.atomic_rmw, or launch a second kernel"
        at_element = np.unique(threads.numbers[touch.positions == touch.positions[found.entry]])
        if touch.kind == Kind.WRITE and (len(at_element) > 1 or (earlier is touch.op and found.kind == Kind.WRITE)):
            return "give each thread its own element, let only one of them write, or use memref.atomic_rmw"
        hint = f"a gpu.barrier is missing {_between(earlier, touch.op)}"
        if len(np.unique(threads.thread[is_in_block])) < threads.geometry.block_size:
            hint += ", at a place that every thread of the block reaches"
        if space in self._unfenced:
            hint += f"; the memfence of an earlier one leaves out {space} memory"
        return hint


def _between(earlier: Op, later: Op) -> str:
    if not (earlier.location and later.location) or earlier.location.line == later.location.line:
        return f"between the {earlier.name} and the {later.name}"
    first, second = earlier.location.line, later.location.line
    return (
        f"between line {first} and line {second}"
        if first < second
        else f"after line {first}, before line {second} next runs"
    )


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Bit for bit, so that a NaN equals itself."""
    bits = object if first.dtype.hasobject else f"V{first.itemsize}"
    differ: np.ndarray = first.view(bits) != second.view(bits)
    return differ
