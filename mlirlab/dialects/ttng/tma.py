"""The tensor memory accelerator (TMA), which moves a descriptor's blocks between global and shared memory."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.tt.addresses import Reach, Window
from mlirlab.dialects.tt.atomics import UPDATES, update
from mlirlab.dialects.tt.descriptors import BlockAccess, BlockReduction
from mlirlab.dialects.tt.dialect import TakesBatches, kernel_example
from mlirlab.dialects.ttg.copies import CopyToShared
from mlirlab.dialects.ttg.dialect import MemDescType, block_of, shared
from mlirlab.dialects.ttg.memory import MemDesc, Queue
from mlirlab.dialects.ttng.barriers import AWAITED_COPY, barrier_in, is_enabled
from mlirlab.dialects.ttng.dialect import ttng
from mlirlab.ir import MOVES_DATA, READS, USES_RUN, WRITES, Array, Evaluator, Int32, IntegerType, Operand, TensorType
from mlirlab.runtime.run import Run

_STORES = kernel_example(
    f"""
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %row = arith.constant dense<[[10.0, 20.0, 30.0, 40.0]]> : tensor<1x4xf32>
    %buffer = ttg.local_alloc %row : (tensor<1x4xf32>) -> {shared("1x4xf32")}
    ttng.async_tma_copy_local_to_global %array[%c0, %c0] %buffer : !tt.tensordesc<1x4xf32>, {shared("1x4xf32")}
    ttng.async_tma_reduce add, %array[%c1, %c0] %buffer : !tt.tensordesc<1x4xf32>, {shared("1x4xf32")}
    ttng.async_tma_store_wait {{pendings = 0 : i32}}
    """,
    "%array: !tt.tensordesc<1x4xf32>",
)


class _Stores(Queue):
    pass


@ttng.op("async_tma_copy_global_to_local")
class AsyncTMACopyGlobalToLocal(CopyToShared, BlockAccess):
    """If the predicate holds, starts to copy a block. It may be read after a wait on the barrier."""

    syntax = (
        "$descriptor[$indices] $destination, $barrier, $predicate CacheHints() attr-dict"
        " : type($descriptor), ShortMemDescType($barrier) -> ShortMemDescType($destination)"
    )
    example = AWAITED_COPY
    operand_order = ("descriptor", "indices", "barrier", "destination", "predicate")
    barrier: Operand[MemDescType]
    predicate: Operand[IntegerType]

    @property
    def accessed(self) -> TensorType:
        return block_of(self.destination)

    def perform(
        self, reach: Reach, descriptor: Window, _: Sequence[Array], barrier: MemDesc, buffer: MemDesc, predicate: Array
    ) -> None:
        if is_enabled(predicate):
            transfer = buffer.start_write(self.loaded(reach, self.padding_value(descriptor.padding)))
            barrier_in(reach.run, barrier).deliver(transfer, buffer.cells.size * reach.dtype.itemsize)


class CopyFromShared(BlockAccess):
    """Its source must stay as it is until a `ttng.async_tma_store_wait`."""

    example = _STORES
    source: Operand[MemDescType]

    @property
    def accessed(self) -> TensorType:
        return block_of(self.source)

    def start(self, run: Run, source: MemDesc) -> Array:
        stores = _Stores.of(run)
        stores.add(source.start_read())
        stores.commit()
        return np.asarray(source.read(run, self))


@ttng.op("async_tma_copy_local_to_global", WRITES | MOVES_DATA)
class AsyncTMACopyLocalToGlobal(CopyFromShared):
    """Starts to write the block at these indices, as far as the array reaches."""

    syntax = "$descriptor[$indices] $source attr-dict : type($descriptor), ShortMemDescType($source)"

    def perform(self, reach: Reach, descriptor: Window, indices: Sequence[Array], source: MemDesc) -> None:
        reach.write(self.start(reach.run, source))


@ttng.op("async_tma_reduce", READS | WRITES)
class AsyncTMAReduce(CopyFromShared, BlockReduction):
    """Starts to combine shared memory, atomically, into the block at these indices."""

    syntax = "$kind, $descriptor[$indices] $source attr-dict : type($descriptor), type($source)"

    def perform(self, reach: Reach, descriptor: Window, indices: Sequence[Array], source: MemDesc) -> None:
        update(reach, UPDATES[self.update_kind], self.start(reach.run, source))


@ttng.op("async_tma_store_wait", WRITES | USES_RUN)
class AsyncTMAStoreWait(TakesBatches):
    """Waits until at most `pendings` copies to global memory are still reading their sources."""

    syntax = "attr-dict"
    example = _STORES
    pendings: Int32

    def semantics(self) -> Evaluator:
        def wait(run: Run) -> None:
            _Stores.of(run).wait(self.pendings)

        return wait
