"""IREE's former public input dialect. Most of its ops are spellings of those in `flow`, `hal` and `util`."""

from mlirlab.dialects.hal.buffers import BufferViewType, as_tensor
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    STAYS_ON_HOST,
    Dialect,
    Evaluator,
    IndexType,
    Op,
    Operand,
    Operands,
    Result,
    TensorType,
    Type,
    Value,
)
from mlirlab.runtime.interfaces import ImportsArgument

iree_input = Dialect("iree_input", traits=STAYS_ON_HOST)

_THERE_AND_BACK = """
    %x = arith.constant dense<[1, 2]> : tensor<2xi32>
    %view = iree_input.cast.tensor_to_buffer_view %x : tensor<2xi32> -> !iree_input.buffer_view
    %y = iree_input.cast.buffer_view_to_tensor %view : !iree_input.buffer_view -> tensor<?xi32>
"""


@iree_input.op("cast.buffer_view_to_tensor", PURE | MAY_FAIL)
class BufferViewToTensor(ImportsArgument):
    """The contents of a caller's buffer view, as a tensor."""

    syntax = "$source : type($source) -> Dimmed($result, $target_dims) attr-dict-with-keyword"
    example = _THERE_AND_BACK
    source: Operand[BufferViewType]
    target_dims: Operands[IndexType]
    result: Result[TensorType]

    def imported_type(self, argument: Value) -> Type | None:
        return self.result.type if argument is self.source else None

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda view, dims: as_tensor(view, type)


@iree_input.op("cast.tensor_to_buffer_view", PURE)
class TensorToBufferView(Op):
    """A tensor as a buffer view for the caller."""

    syntax = "$source : Dimmed($source, $source_dims) -> type($result) attr-dict-with-keyword"
    example = _THERE_AND_BACK
    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    result: Result[BufferViewType]

    def semantics(self) -> Evaluator:
        return lambda source, dims: source
