"""Between a kernel's buffers, which are memrefs from the start, and the tensors that it still computes on."""

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.iree_codegen.dialect import iree_codegen
from mlirlab.dialects.memref.metadata import ExtractStridedMetadata as UpstreamMetadata
from mlirlab.ir import PURE, READS, WRITES, Array, Evaluator, MemRefType, Op, Operand, Result, TensorType, Type
from mlirlab.ir.traits import MOVES_DATA
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import same

_ROUND_TRIP = """
    %t = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
    %m = memref.alloc() : memref<3xi32>
    iree_codegen.store_to_buffer %t, %m : tensor<3xi32> into memref<3xi32>
    %again = iree_codegen.load_from_buffer %m : memref<3xi32> -> tensor<3xi32>
"""


def _require_alike(op: Op, tensor: TensorType, buffer: MemRefType) -> None:
    alike = tensor.element == buffer.element and shapes_agree(tensor.shape, buffer.shape)
    op.require(alike, f"{tensor} and {buffer} must have one shape and one element type")


@iree_codegen.op("load_from_buffer", READS | MOVES_DATA)
class LoadFromBuffer(Op):
    """What a buffer holds now, as a tensor."""

    syntax = "$buffer attr-dict : type($buffer) -> type($result)"
    example = _ROUND_TRIP
    buffer: Operand[MemRefType]
    result: Result[TensorType]

    def verify(self) -> None:
        _require_alike(self, self.result.type, self.buffer.type)

    def semantics(self) -> Evaluator:
        return lambda buffer: buffer.array.copy()


@iree_codegen.op("store_to_buffer", WRITES | MOVES_DATA)
class StoreToBuffer(Op):
    """Writes a tensor to a buffer of its shape."""

    syntax = "$tensor, $buffer attr-dict : type($tensor) into type($buffer)"
    example = _ROUND_TRIP
    tensor: Operand[TensorType]
    buffer: Operand[MemRefType]

    def verify(self) -> None:
        _require_alike(self, self.tensor.type, self.buffer.type)

    def semantics(self) -> Evaluator:
        def store(tensor: Array, buffer: MemRef) -> None:
            if np.shape(tensor) != buffer.shape:
                raise MLIRError(f"it writes the shape {list(np.shape(tensor))} to a buffer of {list(buffer.shape)}")
            buffer.part_to_write(...)[...] = tensor

        return store


@iree_codegen.op("extract_strided_metadata")
class ExtractStridedMetadata(UpstreamMetadata):
    """As `memref.extract_strided_metadata`, but never folded into the ops that made the memref."""

    example = UpstreamMetadata.example.replace("memref.extract_strided", "iree_codegen.extract_strided")


@iree_codegen.op("fusion_barrier", PURE)
class FusionBarrier(Op):
    """Its operand. What made it is not fused into what uses it."""

    syntax = "$source attr-dict : type($source)"
    example = """
        %t = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
        %same = iree_codegen.fusion_barrier %t : tensor<3xi32>
    """
    source: Operand[TensorType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.source.type

    def semantics(self) -> Evaluator:
        return same
