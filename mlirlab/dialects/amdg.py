"""Triton's ops for AMD's GPUs. Most are *buffer* accesses, through one base pointer and a tensor of offsets."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.tt.access import Access, Addresses
from mlirlab.dialects.tt.addresses import Reach, moved
from mlirlab.dialects.tt.atomics import UPDATES, Scope, Semantic, Update, require_updatable, update
from mlirlab.dialects.tt.dialect import kernel_example, lifted
from mlirlab.dialects.tt.types import PointerType
from mlirlab.dialects.ttg.copies import Copies, GroupedCopy, OnGroups
from mlirlab.dialects.ttg.dialect import block_of, require_same_block, shared
from mlirlab.dialects.ttg.layouts import ConvertLayout
from mlirlab.dialects.ttg.memory import MemDesc
from mlirlab.ir import (
    DEVICE_CODE,
    READS,
    WRITES,
    Array,
    Dialect,
    Evaluator,
    IntegerType,
    Operand,
    OptionalOperand,
    Result,
    TensorType,
    i1,
    i32,
)
from mlirlab.runtime.poison import MaybePoisoned
from mlirlab.runtime.run import Run

amdg = Dialect("amdg", also=["amdgpu"], traits=DEVICE_CODE)

_STRIDE = "{? stride = $stride ?}"  # a hint for the cache
_LANES = """
    %offsets = arith.constant dense<[6, 4, 2, 0]> : tensor<4xi32>
    %mask = arith.constant dense<[true, true, true, false]> : tensor<4xi1>
    %tens = arith.constant dense<[10.0, 20.0, 30.0, 40.0]> : tensor<4xf32>
    """
_COPY = kernel_example(
    f"""{_LANES}%buffer = ttg.local_alloc : () -> {shared("4xf32")}
    %copy = amdg.buffer_load_to_local %x[%offsets] mask = %mask other = %tens into %buffer
        : !tt.ptr<f32>[tensor<4xi32>] tensor<4xf32> -> {shared("4xf32")}
    %group = ttg.async_commit_group tokens %copy
    %done = amdg.async_wait %group {{num_inst = 0 : i32}}
    %values = ttg.local_load %buffer token %done : {shared("4xf32")} -> tensor<4xf32>
    """
)


class BufferAccess(Access):
    pointer: Operand[PointerType]
    offsets: Operand[TensorType]
    mask: OptionalOperand[TensorType]
    stride: OptionalOperand[IntegerType]

    @property
    def accessed(self) -> TensorType:
        return self.offsets.type.with_element(self.pointer.type.pointee)

    def verify(self) -> None:
        super().verify()
        self.require(self.offsets.type.element == i32 and self.offsets.type.size > 0, "it needs a block of i32 offsets")
        if self.mask:
            self.require_types([self.mask], [self.offsets.type.with_element(i1)], "the mask")

    def addresses(self, base: Array, offsets: Array, mask: Array | None, *others: object) -> Addresses:
        """The hardware takes an offset as unsigned, so a negative one reaches nothing."""
        pointers = moved(lifted(base, self.accessed.rank), offsets, self.accessed.dtype.itemsize)
        return Addresses(np.where(offsets < 0, 0, pointers), mask)


@amdg.op("buffer_load", READS)
class BufferLoad(BufferAccess):
    """Reads `pointer[offsets]`. Lanes that the mask switches off give `other`, or else zero."""

    syntax = (
        f"$pointer[$offsets]{{? , $mask ?}}{{? , $other ?}} CacheHints() {_STRIDE} attr-dict"
        " : type($pointer) -> type($result)"
    )
    other_syntax = (syntax.replace("type($pointer) -> ", ""),)
    example = kernel_example(f"{_LANES}%values = amdg.buffer_load %x[%offsets], %mask : !tt.ptr<f32> -> tensor<4xf32>")
    other: OptionalOperand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        super().verify()
        for value in filter(None, (self.result, self.other)):
            require_same_block(self, self.accessed, block_of(value))

    def perform(
        self, reach: Reach, base: Array, offsets: Array, mask: Array | None, stride: Array | None, other: Array | None
    ) -> MaybePoisoned:
        return self.loaded(reach, self.padding_value(None) if other is None else other)


@amdg.op("buffer_load_to_local")
class BufferLoadToLocal(GroupedCopy, BufferAccess):
    """Starts a masked load of `pointer[offsets]` into shared memory, as `ttg.async_copy_global_to_local` does."""

    syntax = (
        f"$pointer[$offsets] {{? mask = $mask ?}} {{? other = $other ?}} {_STRIDE} CacheHints() into $destination"
        " attr-dict : type($pointer)[type($offsets)] {? type($other) ?} -> ShortMemDescType($destination)"
    )
    other_syntax = (syntax.replace("type($pointer)", "ShortType($pointer)"),)
    example = _COPY
    operand_order = ("pointer", "offsets", "mask", "destination", "other", "stride")

    def perform(
        self,
        reach: Reach,
        base: Array,
        offsets: Array,
        mask: Array | None,
        destination: MemDesc,
        other: Array | None,
        stride: Array | None,
    ) -> Array:
        return self.start(reach, destination, other)


class BufferWrite(BufferAccess):
    value: Operand[TensorType]

    def verify(self) -> None:
        super().verify()
        require_same_block(self, block_of(self.value), self.accessed)


@amdg.op("buffer_store", WRITES)
class BufferStore(BufferWrite):
    """Writes to `pointer[offsets]`, except in the lanes that the mask switches off."""

    syntax = (
        f"$value, $pointer[$offsets]{{? , $mask ?}} CacheHints() {_STRIDE} attr-dict : type($pointer) -> type($value)"
    )
    other_syntax = (syntax.replace("type($pointer) -> ", ""),)
    example = kernel_example(f"{_LANES}amdg.buffer_store %tens, %x[%offsets], %mask : !tt.ptr<f32> -> tensor<4xf32>")

    def perform(
        self, reach: Reach, base: Array, offsets: Array, mask: Array | None, stride: Array | None, value: Array
    ) -> None:
        reach.write(value)


@amdg.op("buffer_atomic_rmw", READS | WRITES)
class BufferAtomicRMW(BufferWrite):
    """Combines values into `pointer[offsets]`, each in one indivisible step, and returns what was there."""

    syntax = (
        f"$kind, $sem, $scope, $value, $pointer[$offsets]{{? , $mask ?}} {_STRIDE} attr-dict"
        " : type($pointer) -> type($value, $result)"
    )
    other_syntax = (syntax.replace("type($pointer) -> ", ""),)
    example = kernel_example(
        f"""{_LANES}%before = amdg.buffer_atomic_rmw fadd, acq_rel, gpu, %tens, %x[%offsets]
        : !tt.ptr<f32> -> tensor<4xf32>"""
    )
    ir_names = {"kind": "atomic_rmw_op"}
    is_atomic = True
    result: Result[TensorType]
    kind: Update
    sem: Semantic
    scope: Scope

    def verify(self) -> None:
        super().verify()
        require_updatable(self, self.kind)

    def perform(
        self, reach: Reach, base: Array, offsets: Array, mask: Array | None, stride: Array | None, value: Array
    ) -> Array:
        return update(reach, UPDATES[self.kind], value)


@amdg.op("async_wait")
class AsyncWait(OnGroups):
    """Waits for the groups of copies up to those of its tokens, or with no token for all.

    The hardware goes by `num_inst`, a count of machine instructions, which is not checked here.
    """

    syntax = "$tokens attr-dict"
    example = _COPY

    def semantics(self) -> Evaluator:
        def wait(run: Run, tokens: Sequence[Array]) -> Array:
            copies = Copies.of(run)
            newest = max((int(token.max()) for token in tokens), default=copies.committed)
            return copies.wait(copies.committed - newest)

        return wait


@amdg.op("in_thread_transpose")
class InThreadTranspose(ConvertLayout):
    """Changes the order of each thread's registers. The tensor stays the same."""

    example = ConvertLayout.example.replace("ttg.convert_layout", "$OP")


@amdg.op("cond_barrier")
class CondBarrier(Synchronization):
    """A barrier for just the threads in which the condition holds."""

    syntax = "$condition attr-dict"
    example = """
        %true = arith.constant true
        amdg.cond_barrier %true
    """
    condition: Operand[IntegerType]
