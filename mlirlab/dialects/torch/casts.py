"""Ops that change what a type says of a value, and those between value tensors and mutable ones."""

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.torch.dialect import LITERAL, VECTOR, torch
from mlirlab.dialects.torch.types import MutableTensorType, ValueTensorType
from mlirlab.ir import (
    ALLOCATES,
    MOVES_DATA,
    PURE,
    READS,
    WRITES,
    Array,
    DrawnInline,
    Evaluator,
    Op,
    Operand,
    Result,
    ScalarType,
    ShapedType,
    Type,
)

_MUTABLE = "!torch.tensor<[3],f32>"
_OVERWRITING = f"""
    {LITERAL}
    %other = torch.vtensor.literal(dense<[4.0, 5.0, 6.0]> : tensor<3xf32>) : {VECTOR}
    %mutable = torch.copy.to_tensor %t : {_MUTABLE}
    %before = torch.copy.to_vtensor %mutable : {VECTOR}
    torch.overwrite.tensor.contents %other overwrites %mutable : {VECTOR}, {_MUTABLE}
    %after = torch.copy.to_vtensor %mutable : {VECTOR}
"""


def checked_against(type: Type, value: object) -> object:
    """The value, unless it is a tensor of which the type says something untrue."""
    if isinstance(type, ShapedType) and isinstance(value, np.ndarray):
        if not type.admits(value.shape):
            raise MLIRError(f"the result has the shape {list(value.shape)}, but its type is {type}")
        if isinstance(type.element, ScalarType) and value.dtype != type.dtype:
            raise MLIRError(f"the result holds {value.dtype}, but its type is {type}")
    return value


class Cast(DrawnInline):
    traits = PURE
    syntax = "$source attr-dict : type($source) to type($result)"
    source: Operand
    result: Result

    def inline_text(self, operands: list[str]) -> str:
        return operands[0]

    def semantics(self) -> Evaluator:
        return lambda value: checked_against(self.result.type, value)


@torch.op("tensor_static_info_cast")
class TensorStaticInfoCast(Cast):
    """The same tensor, with more or less known of its sizes and dtype."""

    example = f"{LITERAL}\n%vague = torch.tensor_static_info_cast %t : {VECTOR} to !torch.vtensor<[?],f32>"
    source: Operand[ValueTensorType | MutableTensorType]
    result: Result[ValueTensorType | MutableTensorType]


@torch.op("derefine")
class Derefine(Cast):
    """The same value in a wider type, such as an int as an optional int."""

    example = "%int3 = torch.constant.int 3\n%maybe = torch.derefine %int3 : !torch.int to !torch.optional<int>"


class Copy(Op):
    syntax = "$source attr-dict : type($result)"
    example = _OVERWRITING

    def semantics(self) -> Evaluator:
        return lambda value: checked_against(self.result.type, np.array(value, order="C"))


@torch.op("copy.to_tensor", ALLOCATES | MOVES_DATA)
class CopyToMutableTensor(Copy):
    """A new mutable tensor with these contents."""

    source: Operand[ValueTensorType]
    result: Result[MutableTensorType]


@torch.op("copy.to_vtensor", READS | MOVES_DATA)
class CopyToValueTensor(Copy):
    """What a mutable tensor holds now."""

    source: Operand[MutableTensorType]
    result: Result[ValueTensorType]


@torch.op("overwrite.tensor.contents", WRITES | MOVES_DATA)
class OverwriteTensorContents(Op):
    """Replaces all the elements of a mutable tensor. This is how an exported model updates an input or a buffer."""

    syntax = "$value overwrites $overwritten attr-dict : type($value), type($overwritten)"
    example = _OVERWRITING
    value: Operand[ValueTensorType]
    overwritten: Operand[MutableTensorType]

    def semantics(self) -> Evaluator:
        def overwrite(value: Array, tensor: np.ndarray) -> None:
            if (value.shape, value.dtype) != (tensor.shape, tensor.dtype):
                found, wanted = (f"{array.dtype} in the shape {list(array.shape)}" for array in (value, tensor))
                raise MLIRError(f"it writes {found} over {wanted}")
            tensor[...] = value

        return overwrite
