"""The casts that join torch's types to the builtin ones while torch-mlir lowers a program."""

from typing import ClassVar

import numpy as np

from mlirlab.dialects.torch.arguments import BUILTIN_SCALARS
from mlirlab.dialects.torch.casts import Cast, checked_against
from mlirlab.dialects.torch.dialect import LITERAL, VECTOR
from mlirlab.dialects.torch.types import BOOL, FLOAT, INT, ValueTensorType
from mlirlab.ir import Array, Dialect, Evaluator, IntegerType, Operand, Result, ScalarType, TensorType, Type

torch_c = Dialect("torch_c")


class TensorCast(Cast):
    """A builtin tensor's integers have no sign, so the bits stay and the dtype may change."""

    syntax = "$source attr-dict : type($source) -> type($result)"
    example = f"""
        {LITERAL}
        %builtin = torch_c.to_builtin_tensor %t : {VECTOR} -> tensor<3xf32>
        %again = torch_c.from_builtin_tensor %builtin : tensor<3xf32> -> {VECTOR}
    """
    source: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        old, new = self.source.type.element, self.result.type.element
        differ_in_sign = isinstance(old, IntegerType) and isinstance(new, IntegerType) and old.width == new.width
        is_quantized = not (isinstance(old, ScalarType) and isinstance(new, ScalarType))
        self.require(old == new or differ_in_sign or is_quantized, f"it cannot turn {old} into {new}")

    def refusal(self) -> str | None:
        is_plain = all(isinstance(value.type.element, ScalarType) for value in (self.source, self.result))
        return None if is_plain else "on a quantized tensor it can be read, but not run"

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda tensor: checked_against(type, np.asarray(tensor).view(type.dtype))


@torch_c.op("to_builtin_tensor")
class ToBuiltinTensor(TensorCast):
    """A `!torch.vtensor` as a builtin tensor."""

    source: Operand[ValueTensorType]


@torch_c.op("from_builtin_tensor")
class FromBuiltinTensor(TensorCast):
    """A builtin tensor as a `!torch.vtensor`."""

    result: Result[ValueTensorType]


def _there_and_back(constant: str, builtin: str) -> str:
    return f"""
        %builtin = arith.constant {constant}
        %torch = torch_c.from_{builtin} %builtin
        %again = torch_c.to_{builtin} %torch
    """


class ScalarCast(Cast):
    syntax = "$source attr-dict"
    torch_type: ClassVar[Type]


class ToBuiltin(ScalarCast):
    def infer(self) -> Type:
        return BUILTIN_SCALARS[self.torch_type]

    def verify(self) -> None:
        self.require_types([self.source], [self.torch_type], "the operand")

    def semantics(self) -> Evaluator:
        return self.result.type.dtype.type


class FromBuiltin(ScalarCast):
    def infer(self) -> Type:
        return self.torch_type

    def verify(self) -> None:
        self.require_types([self.source], [BUILTIN_SCALARS[self.torch_type]], "the operand")

    def semantics(self) -> Evaluator:
        def to_python(number: Array) -> object:
            return number.item()

        return to_python


@torch_c.op("to_i1")
class ToI1(ToBuiltin):
    """A `!torch.bool` as an i1."""

    example, torch_type = _there_and_back("true", "i1"), BOOL


@torch_c.op("from_i1")
class FromI1(FromBuiltin):
    """An i1 as a `!torch.bool`."""

    example, torch_type = ToI1.example, BOOL


@torch_c.op("to_i64")
class ToI64(ToBuiltin):
    """A `!torch.int` as an i64."""

    example, torch_type = _there_and_back("-7 : i64", "i64"), INT


@torch_c.op("from_i64")
class FromI64(FromBuiltin):
    """An i64 as a `!torch.int`."""

    example, torch_type = ToI64.example, INT


@torch_c.op("to_f64")
class ToF64(ToBuiltin):
    """A `!torch.float` as an f64."""

    example, torch_type = _there_and_back("2.5 : f64", "f64"), FLOAT


@torch_c.op("from_f64")
class FromF64(FromBuiltin):
    """An f64 as a `!torch.float`."""

    example, torch_type = ToF64.example, FLOAT
