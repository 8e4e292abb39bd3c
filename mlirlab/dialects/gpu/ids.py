"""Which thread this is, and how many there are."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.gpu.dialect import gpu, in_kernel
from mlirlab.dialects.gpu.simt.frames import DeviceOp, Frame, Step
from mlirlab.dialects.gpu.simt.threads import SUBGROUP_SIZE, Threads, coordinate
from mlirlab.dialects.gpu.simt.values import Held, PerThread
from mlirlab.ir import NEVER_FOLDED, PURE, Enum, IndexInt, IndexType, Result, Type, index

AXES = ("x", "y", "z")


def held(numbers: np.ndarray | int) -> Held:
    """Once, if it is the same for all threads."""
    array = np.asarray(numbers, np.int64)
    return array.flat[0] if (array == array.flat[0]).all() else PerThread(array)


class Query(DeviceOp):
    traits = PURE | NEVER_FOLDED
    is_count = False  # a count may equal its upper bound, and an id may not
    upper_bound: IndexInt | None = None
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    @abstractmethod
    def answer(self, threads: Threads) -> np.ndarray | int: ...

    def step(self) -> Step:
        def query(frame: Frame) -> Sequence[Held]:
            numbers = self.answer(frame.threads)
            if self.upper_bound is not None and np.max(numbers) >= self.upper_bound + self.is_count:
                raise MLIRError(f"it is {np.max(numbers)} in this launch, which breaks its upper_bound")
            return [held(numbers)]

        return query


class AxisQuery(Query):
    syntax = "$dimension {? upper_bound $upper_bound ?} attr-dict"
    example = in_kernel("%y = $OP x", blocks=2, threads=3)
    dimension: Annotated[str, Enum("x y z", "#gpu<dim {}>")]

    @classmethod
    @abstractmethod
    def along(cls, threads: Threads, axis: int) -> np.ndarray | int: ...

    def answer(self, threads: Threads) -> np.ndarray | int:
        return self.along(threads, AXES.index(self.dimension))


@gpu.op("thread_id")
class ThreadId(AxisQuery):
    """The thread's position in its block."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> np.ndarray:
        return coordinate(threads.thread, threads.geometry.block, axis)


@gpu.op("block_id")
class BlockId(AxisQuery):
    """The position of the thread's block in the grid."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> np.ndarray:
        return coordinate(threads.block, threads.geometry.grid, axis)


@gpu.op("global_id")
class GlobalId(AxisQuery):
    """The thread's position among all: `block_id * block_dim + thread_id`."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> np.ndarray:
        return BlockId.along(threads, axis) * threads.geometry.block[axis] + ThreadId.along(threads, axis)


@gpu.op("cluster_id")
class ClusterId(AxisQuery):
    """The position of the thread's cluster in the grid. Unless the launch says otherwise, a cluster is one block."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> np.ndarray:
        return BlockId.along(threads, axis) // threads.geometry.cluster[axis]


@gpu.op("cluster_block_id")
class ClusterBlockId(AxisQuery):
    """The position of the thread's block in its cluster."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> np.ndarray:
        return BlockId.along(threads, axis) % threads.geometry.cluster[axis]


class AxisCount(AxisQuery):
    is_count = True


@gpu.op("block_dim")
class BlockDim(AxisCount):
    """How many threads a block has."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> int:
        return threads.geometry.block[axis]


@gpu.op("grid_dim")
class GridDim(AxisCount):
    """How many blocks the grid has."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> int:
        return threads.geometry.grid[axis]


@gpu.op("cluster_dim")
class ClusterDim(AxisCount):
    """How many clusters the grid has."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> int:
        return threads.geometry.grid[axis] // threads.geometry.cluster[axis]


@gpu.op("cluster_dim_blocks")
class ClusterDimBlocks(AxisCount):
    """How many blocks a cluster has."""

    @classmethod
    def along(cls, threads: Threads, axis: int) -> int:
        return threads.geometry.cluster[axis]


class SubgroupQuery(Query):
    syntax = "{? upper_bound $upper_bound ?} attr-dict : type($result)"
    example = in_kernel("%y = $OP : index", threads=34)


@gpu.op("lane_id")
class LaneId(Query):
    """The thread's position in its subgroup, which is 32 consecutive threads of a block: a *warp*."""

    syntax = "{? upper_bound $upper_bound ?} attr-dict"
    example = in_kernel("%y = gpu.lane_id", threads=34)

    def answer(self, threads: Threads) -> np.ndarray:
        return threads.lane


@gpu.op("subgroup_id")
class SubgroupId(SubgroupQuery):
    """The position of the thread's subgroup in its block."""

    def answer(self, threads: Threads) -> np.ndarray:
        return threads.thread // SUBGROUP_SIZE


@gpu.op("num_subgroups")
class NumSubgroups(SubgroupQuery):
    """How many subgroups a block has."""

    is_count = True

    def answer(self, threads: Threads) -> int:
        return threads.geometry.subgroup_count


@gpu.op("subgroup_size")
class SubgroupSize(SubgroupQuery):
    """How many lanes a subgroup has: 32."""

    is_count = True

    def answer(self, threads: Threads) -> int:
        return SUBGROUP_SIZE
