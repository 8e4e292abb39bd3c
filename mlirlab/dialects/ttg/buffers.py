"""Allocating shared memory, and moving tensors in and out of it."""

import numpy as np

from mlirlab.dialects.tt.dialect import TakesBatches
from mlirlab.dialects.ttg.dialect import (
    MemDescType,
    TokenType,
    block_of,
    require_mutable,
    require_same_block,
    shared,
    ttg,
)
from mlirlab.dialects.ttg.memory import Allocation, MemDesc
from mlirlab.ir import (
    ALLOCATES,
    MOVES_DATA,
    PASSES_POISON,
    READS,
    USES_RUN,
    WRITES,
    Evaluator,
    Operand,
    OptionalOperand,
    Result,
    TensorType,
)
from mlirlab.runtime.poison import MaybePoisoned
from mlirlab.runtime.run import Run

_THERE_AND_BACK = f"""
    %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
    %buffer = ttg.local_alloc : () -> {shared("4xi32")}
    ttg.local_store %t, %buffer : tensor<4xi32> -> {shared("4xi32")}
    %back = ttg.local_load %buffer : {shared("4xi32")} -> tensor<4xi32>
    ttg.local_dealloc %buffer : {shared("4xi32")}
"""


@ttg.op("local_alloc", ALLOCATES | USES_RUN | PASSES_POISON | MOVES_DATA)
class LocalAlloc(TakesBatches):
    """Shared memory that only this program sees. It starts as a copy of the tensor, if there is one."""

    syntax = "$source attr-dict : functional-type"
    example = _THERE_AND_BACK
    source: OptionalOperand[TensorType]
    result: Result[MemDescType]

    def verify(self) -> None:
        if self.source:
            require_same_block(self, block_of(self.source), block_of(self.result))

    def semantics(self) -> Evaluator:
        block = self.result.type.block

        def allocate(run: Run, source: MaybePoisoned | None) -> MemDesc:
            buffer = MemDesc(Allocation(run, block), np.arange(block.size).reshape(block.shape))
            if source is not None:
                buffer.write(source)
            return buffer

        return allocate


@ttg.op("local_dealloc", WRITES)
class LocalDealloc(TakesBatches):
    """Frees shared memory. Any later access to it is an error."""

    syntax = "$source attr-dict : type($source)"
    example = _THERE_AND_BACK
    source: Operand[MemDescType]

    def semantics(self) -> Evaluator:
        def free(buffer: MemDesc) -> None:
            buffer.live().is_freed = True

        return free


@ttg.op("local_load", READS | USES_RUN | MOVES_DATA)
class LocalLoad(TakesBatches):
    """Reads shared memory into a tensor. The token only orders it after a wait."""

    syntax = "$source {? token $token ?} attr-dict : type($source) -> type($result)"
    example = _THERE_AND_BACK
    source: Operand[MemDescType]
    token: OptionalOperand[TokenType]
    result: Result[TensorType]

    def verify(self) -> None:
        require_same_block(self, block_of(self.source), block_of(self.result))

    def semantics(self) -> Evaluator:
        return lambda run, buffer, token: buffer.read(run, self)


@ttg.op("local_store", WRITES | PASSES_POISON | MOVES_DATA)
class LocalStore(TakesBatches):
    """Writes a tensor to shared memory."""

    syntax = "$source, $destination attr-dict : type($source) -> type($destination)"
    example = _THERE_AND_BACK
    source: Operand[TensorType]
    destination: Operand[MemDescType]

    def verify(self) -> None:
        require_same_block(self, block_of(self.source), block_of(self.destination))
        require_mutable(self, self.destination)

    def semantics(self) -> Evaluator:
        return lambda values, buffer: buffer.write(values)
