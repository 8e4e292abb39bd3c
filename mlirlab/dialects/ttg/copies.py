"""Asynchronous copies into shared memory: start some, commit them as a group, and wait for the older groups."""

from mlirlab.dialects.tt.access import Access, Addresses, MaskedAccess
from mlirlab.dialects.tt.addresses import Reach
from mlirlab.dialects.tt.dialect import TakesBatches, kernel_example
from mlirlab.dialects.ttg.dialect import (
    TOKEN,
    MemDescType,
    TokenType,
    block_of,
    require_mutable,
    require_same_block,
    shared,
    ttg,
)
from mlirlab.dialects.ttg.memory import MemDesc, Queue
from mlirlab.ir import (
    MOVES_DATA,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    Int32,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    TensorType,
    Type,
)

_COPY = kernel_example(
    f"""
    %lanes = tt.make_range {{start = 0 : i32, end = 4 : i32}} : tensor<4xi32>
    %mask = arith.constant dense<[true, true, true, false]> : tensor<4xi1>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
    %pointers = tt.addptr %base, %lanes : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
    %buffer = ttg.local_alloc : () -> {shared("4xf32")}
    %copy = ttg.async_copy_global_to_local %pointers, %buffer mask %mask : tensor<4x!tt.ptr<f32>> -> {shared("4xf32")}
    %group = ttg.async_commit_group tokens %copy
    %done = ttg.async_wait %group {{num = 0 : i32}}
    %values = ttg.local_load %buffer token %done : {shared("4xf32")} -> tensor<4xf32>
    """
)


class Copies(Queue):
    pass


class CopyToShared(Access):
    """Reads global memory, and writes shared memory."""

    traits = Access.traits | READS | WRITES | MOVES_DATA
    destination: Operand[MemDescType]

    @property
    def writes_global_memory(self) -> bool:
        return False

    def verify(self) -> None:
        super().verify()
        self.require(isinstance(self.accessed, TensorType), "it copies a tensor, not one element")
        assert isinstance(self.accessed, TensorType)
        require_same_block(self, self.accessed, block_of(self.destination))
        require_mutable(self, self.destination)


class GroupedCopy(CopyToShared):
    """Joins the group that the next `ttg.async_commit_group` closes."""

    other: OptionalOperand[TensorType]
    token: Result[TokenType]

    def infer(self) -> Type:
        return TOKEN

    def verify(self) -> None:
        super().verify()
        if self.other:
            require_same_block(self, block_of(self.other), block_of(self.destination))

    def start(self, reach: Reach, destination: MemDesc, other: Array | None) -> Array:
        values = self.loaded(reach, self.padding_value(None) if other is None else other)
        return Copies.of(reach.run).add(destination.start_write(values))


@ttg.op("async_copy_global_to_local")
class AsyncCopyGlobalToLocal(GroupedCopy, MaskedAccess):
    """Starts a masked load into shared memory. The elements may be read only after a wait for its group."""

    syntax = (
        "$pointer, $destination {? mask $mask ?} {? other $other ?} CacheHints() attr-dict"
        " : type($pointer) -> ShortMemDescType($destination)"
    )
    example = _COPY
    operand_order = ("pointer", "destination", "mask", "other")

    def addresses(self, pointers: Array, destination: MemDesc, mask: Array | None, other: Array | None) -> Addresses:
        return Addresses(pointers, mask).with_lanes_of(other)

    def perform(
        self, reach: Reach, pointers: Array, destination: MemDesc, mask: Array | None, other: Array | None
    ) -> Array:
        return self.start(reach, destination, other)


class OnGroups(TakesBatches):
    traits = USES_RUN | WRITES
    example = _COPY
    tokens: Operands[TokenType]
    result: Result[TokenType]

    def infer(self) -> Type:
        return TOKEN


@ttg.op("async_commit_group")
class AsyncCommitGroup(OnGroups):
    """Makes one group of all the copies that were started since the last commit."""

    syntax = "{? tokens $tokens ?} attr-dict"
    other_syntax = ("$tokens attr-dict",)

    def semantics(self) -> Evaluator:
        return lambda run, tokens: Copies.of(run).commit()


@ttg.op("async_wait")
class AsyncWait(OnGroups):
    """Waits until at most `num` groups of copies are unfinished. As on a GPU, the tokens play no part in that."""

    syntax = "$tokens attr-dict"
    num: Int32

    def semantics(self) -> Evaluator:
        return lambda run, tokens: Copies.of(run).wait(self.num)
