"""What the warps of a GPU kernel ask of memory, and where they diverge, counted over a whole run.

The model is NVIDIA's, less its caches. A *request* is one warp's load or store, of up to 16 aligned bytes a thread.
Global memory serves it in one transaction for each 32-byte *sector* that it touches. Workgroup memory has 32 *banks*,
over which its 4-byte words are dealt in turn, and a transaction fetches one word from each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlirlab.dialects import gpu
from mlirlab.dialects.families.functions import reachable_ops
from mlirlab.dialects.gpu.simt.frames import Device, Observer
from mlirlab.dialects.gpu.simt.memory import Kind, Touch, row_length
from mlirlab.dialects.gpu.simt.threads import SUBGROUP_SIZE, Geometry, Threads
from mlirlab.ir import Function, MemRefType, Op, Value
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program, Run

SECTOR_BYTES, WIDEST_ACCESS, BANKS, WORD_BYTES = 32, 16, 32, 4


class Sample(NamedTuple):
    """What one block touched when the op made its most wasteful request. The arrays have an entry for each element."""

    block: int
    warp: int  # that made the request
    threads: np.ndarray
    elements: np.ndarray  # counted from the start of the memory
    is_in_request: np.ndarray
    itemsize: int
    row_length: int  # 0 if the memory has no rows
    waste: int  # that request's transactions beyond the fewest


@dataclass
class Access:
    """One op's use of one buffer."""

    op: Op
    buffer: Value  # of which the op may have a view
    kind: Kind
    space: str
    sample: Sample
    requests: int = 0
    transactions: int = 0
    fewest: int = 0  # transactions, if the same bytes lay side by side


@dataclass
class Branch:
    op: Op
    decisions: int = 0  # one for each time that a warp gets here
    divergent: int = 0


@dataclass
class Kernel:
    """All the runs of one launch op."""

    op: Op
    geometries: list[Geometry] = field(default_factory=list)
    accesses: dict[tuple[Op, Value, Kind, str], Access] = field(default_factory=dict)
    branches: dict[Op, Branch] = field(default_factory=dict)


def launches_kernel(function: Function) -> bool:
    return any(isinstance(op, gpu.Launching) for op in reachable_ops(function))


def profile(function: Function, arguments: Sequence[object]) -> list[Kernel]:
    """The run works on copies of the arguments."""
    profiler = _Profiler()
    launch(profiler, function, with_arrays_copied(arguments))
    return list(profiler.kernels.values())


class _Profiler(Program, Observer):
    def __init__(self) -> None:
        super().__init__()
        self.kernels: dict[Op, Kernel] = {}

    def new_run(self) -> Run:
        run = super().new_run()
        run.state(Device).observer = self
        return run

    def launched(self, op: Op, geometry: Geometry) -> None:
        self._kernel = self.kernels.setdefault(op, Kernel(op))
        self._kernel.geometries.append(geometry)

    def branched(self, op: Op, threads: Threads, ways: np.ndarray) -> None:
        branch = self._kernel.branches.setdefault(op, Branch(op))
        starts = np.flatnonzero(_changes(threads.subgroup))
        branch.decisions += len(starts)
        branch.divergent += int((np.minimum.reduceat(ways, starts) != np.maximum.reduceat(ways, starts)).sum())

    def accessed(self, touches: Sequence[Touch]) -> None:
        by_access: dict[tuple[Op, Value, Kind, str], list[Touch]] = {}
        for touch in touches:
            if touch.memory.space != gpu.PRIVATE and len(touch.threads):
                by_access.setdefault((touch.op, touch.operand, touch.kind, touch.memory.space), []).append(touch)
        for key, alike in by_access.items():
            op, operand, kind, space = key
            entries = _Entries(alike)
            requests, transactions, fewest = entries.costs()
            worst = np.argmax(transactions - fewest)
            request, waste = int(requests[worst]), int(transactions[worst] - fewest[worst])
            access = self._kernel.accesses.get(key)
            if access is None:
                access = Access(op, _viewed(operand), kind, space, entries.sample(request, waste))
                self._kernel.accesses[key] = access
            elif waste > access.sample.waste:
                access.sample = entries.sample(request, waste)
            access.requests += len(requests)
            access.transactions += int(transactions.sum())
            access.fewest += int(fewest.sum())


def _viewed(value: Value) -> Value:
    while (view := value.defining_op) and not view.regions and view.operands:
        if not isinstance(view.operands[0].type, MemRefType):
            break
        value = view.operands[0]
    return value


def _changes(numbers: np.ndarray) -> np.ndarray:
    """Where a number differs from the one before it."""
    return np.concatenate([[True], numbers[1:] != numbers[:-1]])


class _Entries:
    """The elements that one op touched, in the order of the threads, and the request that each belongs to."""

    def __init__(self, touches: Sequence[Touch]) -> None:
        first = self._first = touches[0]
        self._itemsize = itemsize = first.memref.buffer.itemsize
        numbers = np.concatenate([touch.threads.numbers for touch in touches])
        offsets = np.concatenate([t.memory.offset_of(t.memref.buffer) + t.addresses * itemsize for t in touches])
        sources = np.repeat(np.arange(len(touches)), [len(touch.threads) for touch in touches])
        order = np.argsort(numbers, kind="stable")
        self._threads, self._offsets = Threads(first.threads.batch, numbers[order]), offsets[order]
        # A thread moves its elements in pieces. The k-th pieces of a warp's threads make one request.
        is_new_thread = _changes(self._threads.numbers)
        is_apart = _changes(self._offsets - np.arange(len(order)) * itemsize) | _changes(sources[order])
        pieces = np.cumsum(is_new_thread | is_apart | _changes(self._offsets // WIDEST_ACCESS))
        turns = pieces - np.maximum.accumulate(np.where(is_new_thread, pieces, 0))
        self._requests = self._threads.subgroup * (turns.max() + 1) + turns
        memories = list(dict.fromkeys(touch.memory for touch in touches))  # several, if threads chose between buffers
        self._span = _round_up(max(memory.size for memory in memories) + 1, BANKS * WORD_BYTES)
        self._memories = np.array([memories.index(touch.memory) for touch in touches])[sources[order]]

    def sample(self, request: int, waste: int) -> Sample:
        threads, first, is_in_request = self._threads, self._first, self._requests == request
        entry = is_in_request.argmax()
        block, warp = int(threads.block[entry]), int(threads.thread[entry]) // SUBGROUP_SIZE
        chosen = (threads.block == block) & (self._memories == self._memories[entry])
        row = first.memory.row_bytes // self._itemsize or row_length(first.memref)
        elements = self._offsets[chosen] // self._itemsize
        return Sample(block, warp, threads.thread[chosen], elements, is_in_request[chosen], self._itemsize, row, waste)

    def costs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each request: its number, its transactions, and the fewest that it could take."""
        # One number says which request touches which byte, so that sorting finds the distinct ones.
        span = self._span * (int(self._memories.max()) + 1)
        places = _distinct(self._requests * span + self._memories * self._span + self._offsets)
        requests, element_counts = np.unique(places // span, return_counts=True)
        is_global = self._first.memory.space == gpu.GLOBAL
        size = SECTOR_BYTES if is_global else WORD_BYTES
        units = self._units(places, size)
        owners = np.cumsum(_changes(units * size // span)) - 1
        if is_global:
            return requests, np.bincount(owners), -(-element_counts * self._itemsize // SECTOR_BYTES)
        by_bank = np.bincount(owners * BANKS + units % BANKS, minlength=len(requests) * BANKS).reshape(-1, BANKS)
        return requests, by_bank.max(axis=1), -(-by_bank.sum(axis=1) // BANKS)

    def _units(self, places: np.ndarray, size: int) -> np.ndarray:
        """The distinct sectors or words that the elements lie in."""
        starts = range(0, self._itemsize, size)
        return _distinct(np.concatenate([(places + start) // size for start in starts]))


def _distinct(numbers: np.ndarray) -> np.ndarray:
    in_order = np.sort(numbers)
    distinct: np.ndarray = in_order[_changes(in_order)]
    return distinct


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
