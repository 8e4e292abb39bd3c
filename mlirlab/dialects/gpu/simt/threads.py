"""A launch, and the threads of it that are active at an op."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects.gpu.simt.values import Rows
from mlirlab.ir import Op
from mlirlab.runtime.memory import MemRef

SUBGROUP_SIZE = 32
MOST_THREADS = 1024  # in a block, on all current hardware
MOST_BLOCKS = 1 << 20

Sizes = tuple[int, ...]
"""Along x, y and z. Numbering runs fastest along x."""


class Geometry(NamedTuple):
    grid: Sizes
    block: Sizes
    cluster: Sizes = (1, 1, 1)

    @property
    def block_count(self) -> int:
        return math.prod(self.grid)

    @property
    def block_size(self) -> int:
        return math.prod(self.block)

    @property
    def subgroup_count(self) -> int:
        """In each block. The last may have lanes to spare."""
        return -(-self.block_size // SUBGROUP_SIZE)

    def require_launchable(self) -> None:
        if min(self.grid) < 0 or min(self.block) < 1 or min(self.cluster) < 1:
            raise MLIRError(
                f"it cannot launch {self.grid} blocks of {self.block} threads, in clusters of {self.cluster}"
            )
        if self.block_size > MOST_THREADS:
            raise MLIRError(f"a block has at most {MOST_THREADS} threads, but {self.block} makes {self.block_size}")
        if any(blocks % size for blocks, size in zip(self.grid, self.cluster)):
            raise MLIRError(f"clusters of {self.cluster} blocks do not divide the grid {self.grid}")
        if self.block_count > MOST_BLOCKS:
            raise CannotRun(f"mlirlab runs at most {MOST_BLOCKS:,} blocks, but {self.grid} makes {self.block_count:,}")

    def thread_name(self, block: int, thread: int) -> str:
        return f"thread {position_text(thread, self.block)} of block {position_text(block, self.grid)}"


def coordinate(numbers: np.ndarray, sizes: Sizes, axis: int) -> np.ndarray:
    return numbers // math.prod(sizes[:axis]) % sizes[axis]


def position_text(number: int, sizes: Sizes) -> str:
    """`5`, or `(5, 1)` and so on where y or z has a size."""
    rank = max((axis + 1 for axis, size in enumerate(sizes) if size > 1), default=1)
    position = tuple(int(coordinate(np.asarray(number), sizes, axis)) for axis in range(rank))
    return str(position if rank > 1 else position[0])


class Batch:
    """Blocks that run together. Each has a *slot*: its position among them."""

    def __init__(self, geometry: Geometry, blocks: range) -> None:
        self.geometry, self.blocks = geometry, blocks
        self.size = len(blocks) * geometry.block_size
        self.barriers_passed: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(blocks), np.int64))
        """By the kind of memory that they order, and then by slot."""
        self.shared: dict[Hashable, MemRef] = {}  # the workgroup memory that ops have asked for so far


class Threads:
    """Some threads of a batch. Each array has a row for each of them."""

    def __init__(self, batch: Batch, numbers: np.ndarray) -> None:
        self.batch, self.geometry = batch, batch.geometry
        self.numbers = numbers  # within the batch, in ascending order

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Rows) -> Threads:
        return self if len(rows) == len(self) else Threads(self.batch, self.numbers[rows])

    @cached_property
    def slot(self) -> np.ndarray:
        return self.numbers // self.geometry.block_size

    @cached_property
    def block(self) -> np.ndarray:
        return self.slot + self.batch.blocks.start

    @cached_property
    def thread(self) -> np.ndarray:
        """Within its block."""
        return self.numbers - self.slot * self.geometry.block_size

    @cached_property
    def lane(self) -> np.ndarray:
        return self.thread % SUBGROUP_SIZE

    @cached_property
    def subgroup(self) -> np.ndarray:
        """Within the batch."""
        return self.slot * self.geometry.subgroup_count + self.thread // SUBGROUP_SIZE

    def name(self, row: int) -> str:
        return self.geometry.thread_name(self.block[row], self.thread[row])

    def require_whole_blocks(self, op: Op) -> None:
        if len(self) < self.batch.size:
            self._require_together(op, self.numbers - self.thread, self.geometry.block_size, "its block")

    def require_lanes(self, op: Op, width: int | np.ndarray = SUBGROUP_SIZE) -> None:
        """The first `width` lanes of each subgroup that is here, as far as it has so many."""
        if len(self) < self.batch.size:
            lane_count = self.geometry.block_size - (self.thread - self.lane)
            self._require_together(op, self.numbers - self.lane, np.minimum(width, lane_count), "its subgroup")

    def _require_together(self, op: Op, first: np.ndarray, count: int | np.ndarray, whose: str) -> None:
        """Each thread needs `count` threads with it, from the one numbered `first` on."""
        arrived = np.searchsorted(self.numbers, first + count) - np.searchsorted(self.numbers, first)
        if (arrived == count).all():
            return
        row = int(np.argmax(arrived != count))
        needed = first[row] + np.arange(np.broadcast_to(count, len(self))[row])
        absent = Threads(self.batch, np.setdiff1d(needed, self.numbers))
        raise op.error(
            f"only some threads reach it: {self.name(row)} does, but {absent.name(0)} does not "
            f"({arrived[row]} of the {len(needed)} that it needs from {whose} are here)",
            hint="on a GPU this hangs or gives garbage; move it out of control flow that depends on the thread",
        )
