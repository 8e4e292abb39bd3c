"""The bufferization dialect: the border between tensors, which are values, and memrefs, which are memory."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import memref
from mlirlab.dialects.families.empties import empty_maker
from mlirlab.dialects.families.shapes import require_dynamic_sizes
from mlirlab.dialects.memref.accesses import copy_into
from mlirlab.dialects.memref.layouts import filled_with
from mlirlab.dialects.memref.metadata import CONVERSION
from mlirlab.ir import (
    ALLOCATES,
    MAY_FAIL,
    PURE,
    READS,
    STAYS_ON_HOST,
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Dialect,
    Evaluator,
    Flag,
    IndexType,
    IntegerType,
    MayIgnoreContents,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    ShapedType,
    TensorType,
    Type,
    Value,
    i1,
)
from mlirlab.ir.types import types_agree
from mlirlab.rewrite import BufferBuilder, Bufferizable
from mlirlab.runtime.footprints import MemoryAccess, TouchesNoElement, ViewLike
from mlirlab.runtime.interfaces import ClaimsSizes, MakesEmpty, TakesTensorsOfVectors
from mlirlab.runtime.memory import MemRef

bufferization = Dialect("bufferization", traits=STAYS_ON_HOST)
_THERE_AND_BACK = """
    %t = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %m = bufferization.to_buffer %t read_only : tensor<2xf32> to memref<2xf32>
    %again = bufferization.to_tensor %m restrict : memref<2xf32> to tensor<2xf32>
"""
_BUFFER = "%m = memref.alloc() : memref<2xf32>"


def tensor_type(type: ShapedType) -> TensorType:
    return TensorType(type.shape, type.element, type.ranked)


def buffer_type(type: ShapedType) -> MemRefType:
    """The type of a new buffer for such a tensor."""
    return MemRefType(type.shape, type.element, type.ranked)


def _require_alike(op: Op, first: ShapedType, second: ShapedType) -> None:
    alike = types_agree(tensor_type(first), tensor_type(second))
    op.require(alike, f"{first} and {second} must have one shape and element type")


@bufferization.op("to_tensor", READS, spellings=["memref.tensor_load"])
class ToTensor(ViewLike, TakesTensorsOfVectors):
    """What a memref holds now, as a tensor. `restrict` promises that no other `to_tensor` reads that memory."""

    syntax = "$source {? restrict$restrict ?} {? writable$writable ?} attr-dict : type($source) to type($result)"
    other_syntax = (syntax.removesuffix(" to type($result)"),)
    example = _THERE_AND_BACK
    source: Operand[MemRefType]
    result: Result[TensorType]
    restrict: Flag = False
    writable: Flag = False

    def infer(self) -> Type:
        return tensor_type(self.source.type)

    def is_read_only(self) -> bool:
        return not self.writable

    def semantics(self) -> Evaluator:
        return lambda source: source.array.copy()


@bufferization.op("to_buffer", ALLOCATES, spellings=["bufferization.to_memref", "memref.buffer_cast"])
class ToBuffer(ClaimsSizes, ViewLike):
    """A memref that holds a tensor's elements. `read_only` promises that nothing writes to it."""

    syntax = "$source {? read_only$read_only ?} attr-dict : type($source) to type($result)"
    other_syntax = (syntax.replace("type($source) to ", ""),)
    example = _THERE_AND_BACK
    source: Operand[TensorType]
    result: Result[MemRefType]
    read_only: Flag = False

    def infer(self) -> Type | None:
        return None if self.results else buffer_type(self.source.type)

    def verify(self) -> None:
        _require_alike(self, self.source.type, self.result.type)

    def claims_sizes(self) -> bool:
        return not self.source.type.is_static

    def semantics(self) -> Evaluator:
        type = self.result.type
        if self.read_only:
            return lambda source: filled_with(source, type).read_only()
        return lambda source: filled_with(source, type)


@bufferization.op("alloc_tensor", PURE | USES_RUN)
class AllocTensor(MakesEmpty, Bufferizable):
    """A tensor that is to get a buffer of its own. Its contents are undefined, unless it copies another."""

    syntax = "($sizes) {? copy($source) ?} {? size_hint = $size_hint ?} attr-dict : type($result)"
    example = """
        %t = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %own = bufferization.alloc_tensor() copy(%t) : tensor<2xf32>
    """
    sizes: Operands[IndexType]
    source: OptionalOperand[TensorType]
    size_hint: OptionalOperand[IndexType]
    result: Result[TensorType]
    memory_space: AnyAttr | None = None

    def verify(self) -> None:
        if self.source:
            self.require(not self.sizes, "a copy takes its sizes from what it copies")
            self.require_types([self.source], [self.result.type], "the tensor to copy")
        else:
            require_dynamic_sizes(self, self.result.type, self.sizes)

    def bufferize(self, build: BufferBuilder) -> Value:
        if self.source:
            return build.copy_of(self.source, "the program asks for that")
        return build.allocate(self.result.type, self.sizes)

    def semantics(self) -> Evaluator:
        empty = empty_maker(self)
        return lambda run, sizes, source, size_hint: empty(run, sizes) if source is None else source


@bufferization.op("dealloc_tensor", WRITES)
class DeallocTensor(TouchesNoElement, Bufferizable):
    """Says that the buffer which a tensor is to get can be freed here."""

    syntax = "$source attr-dict : type($source)"
    example = f"{AllocTensor.example}    bufferization.dealloc_tensor %own : tensor<2xf32>"
    source: Operand[TensorType]

    def bufferize(self, build: BufferBuilder) -> Sequence[Value]:
        return ()  # buffers are not freed

    def semantics(self) -> Evaluator:
        return lambda source: None


@bufferization.op(
    "materialize_in_destination", MAY_FAIL, spellings=["bufferization.copy_tensor", "memref.tensor_store"]
)
class MaterializeInDestination(MayIgnoreContents, MemoryAccess, Bufferizable):
    """Puts a tensor's elements into a memref, or into the buffer that another tensor is to get."""

    syntax = "$source in {? restrict$restrict ?} {? writable$writable ?} $dest attr-dict : functional-type"
    other_syntax = ("$source, $dest attr-dict : type($dest)",)
    example = f"""{_BUFFER}
%t = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
bufferization.materialize_in_destination %t in writable %m : (tensor<2xf32>, memref<2xf32>) -> ()"""
    source: Operand[TensorType]
    dest: Operand[TensorType | MemRefType]
    outputs: Results[TensorType]
    restrict: Flag = False
    writable: Flag = False

    def complete(self) -> None:
        self.writable = self.writable or isinstance(self.dest.type, MemRefType)

    def infer(self) -> list[Type]:
        return [self.dest.type] if isinstance(self.dest.type, TensorType) else []

    def verify(self) -> None:
        _require_alike(self, self.source.type, self.dest.type)

    def own_effects(self) -> int:
        return 0 if self.results else WRITES

    def ignores_contents(self, value: Value) -> bool:
        return value is not self.source

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def written_operands(self) -> Sequence[Value]:
        return [self.dest]

    def written_positions(self) -> Sequence[int]:
        return [1] if self.results else []

    def bufferize(self, build: BufferBuilder) -> Sequence[Value]:
        source, dest = build.buffer(self.source), build.destinations[0] if self.results else self.dest
        if source is not dest:
            build.op(memref.Copy, source, dest)
        return build.destinations

    def semantics(self) -> Evaluator:
        def materialize(source: Array, dest: Array | MemRef) -> list[Array]:
            if isinstance(dest, MemRef):
                copy_into(dest, source)
                return []
            if source.shape != dest.shape:
                raise MLIRError(f"the source has the shape {list(source.shape)}, but the target has {list(dest.shape)}")
            return [source]

        return materialize


@bufferization.op("clone", READS | ALLOCATES, spellings=["memref.clone"])
class Clone(ClaimsSizes, MemoryAccess):
    """A new buffer with the same contents."""

    syntax = CONVERSION
    example = f"{_BUFFER}\n%twin = bufferization.clone %m : memref<2xf32> to memref<2xf32>"
    source: Operand[MemRefType]
    result: Result[MemRefType]

    def verify(self) -> None:
        _require_alike(self, self.source.type, self.result.type)

    def claims_sizes(self) -> bool:
        return not self.source.type.is_static

    def semantics(self) -> Evaluator:
        return lambda source: filled_with(source.array, self.result.type)


@bufferization.op("dealloc", WRITES)
class Dealloc(TouchesNoElement):
    """Frees each buffer whose condition holds, unless it is retained. Each result says if one was spared so."""

    syntax = "{? (Typed($buffers)) if ($conditions) ?} {? retain (Typed($retained)) ?} attr-dict"
    example = f"{_BUFFER}\n%true = arith.constant true\nbufferization.dealloc (%m : memref<2xf32>) if (%true)"
    buffers: Operands[MemRefType]
    conditions: Operands[IntegerType]
    retained: Operands[MemRefType]
    ownerships: Results[IntegerType]

    def infer(self) -> list[Type]:
        return [i1] * len(self.retained)

    def verify(self) -> None:
        self.require_types(self.conditions, [i1] * len(self.buffers), "the conditions")

    def semantics(self) -> Evaluator:
        def dealloc(
            buffers: Sequence[MemRef], conditions: Sequence[Array], retained: Sequence[MemRef]
        ) -> list[np.bool_]:
            owned = {buffer.allocation: buffer for buffer, condition in zip(buffers, conditions) if condition}
            for allocation in owned.keys() - {buffer.allocation for buffer in retained}:
                owned[allocation].free(self)
            return [np.bool_(buffer.allocation in owned) for buffer in retained]

        return dealloc
