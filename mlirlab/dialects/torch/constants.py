"""Constant scalars and tensors."""

from typing import Annotated, ClassVar

import numpy as np

from mlirlab.dialects.torch.dialect import LITERAL, torch
from mlirlab.dialects.torch.types import (
    BOOL,
    DEVICE,
    FLOAT,
    INT,
    NONE,
    NUMBER,
    STR,
    UNKNOWN_DTYPE,
    MutableTensorType,
    ValueTensorType,
)
from mlirlab.ir import (
    ALLOCATES,
    CONSTANT,
    PURE,
    AnyAttr,
    Bool,
    DrawnInline,
    Evaluator,
    FloatAttr,
    Int,
    IntegerAttr,
    Op,
    Result,
    ShapedType,
    Str,
    Type,
    element_of,
    f64,
)
from mlirlab.ir.attributes import attribute_data, attribute_type
from mlirlab.ir.bits import number_text
from mlirlab.ir.kinds import InstanceKind, KindParser, KindPrinter
from mlirlab.syntax import literals


class ScalarConstant(DrawnInline):
    traits = PURE | CONSTANT
    syntax = "$value attr-dict"
    result_type: ClassVar[Type]
    result: Result

    def infer(self) -> Type:
        return self.result_type

    def python_value(self) -> object:
        value = self.schema.contents(self).get("value")
        return value.value if isinstance(value, IntegerAttr | FloatAttr) else value

    def inline_text(self, operands: list[str]) -> str:
        value = self.python_value()
        return f"{value:.4g}" if isinstance(value, float) else repr(value)

    def semantics(self) -> Evaluator:
        value = self.python_value()
        return lambda: value


@torch.op("constant.none")
class ConstantNone(ScalarConstant):
    """Python's `None`, for an optional argument that is left out."""

    syntax = "attr-dict"
    example = "%none = torch.constant.none"
    result_type = NONE


@torch.op("constant.int")
class ConstantInt(ScalarConstant):
    """An integer. It also names a dtype, a layout or a memory format, by PyTorch's numbering."""

    example = "%int3 = torch.constant.int 3\n%seen = torch_c.to_i64 %int3"
    result_type = INT
    value: Int


class _BareFloat(InstanceKind[FloatAttr]):
    """An f64 that is written without its type. In hex it gives the bits, as an infinity must."""

    def parse(self, parser: KindParser) -> FloatAttr:
        if not literals.is_number(parser.token):
            raise parser.expected("a float")
        return FloatAttr.of(literals.numbers([literals.with_signs_joined(parser.advance())], f64)[0], f64)

    def show(self, value: FloatAttr, printer: KindPrinter) -> str:
        return number_text(value.data, f64)


@torch.op("constant.float")
class ConstantFloat(ScalarConstant):
    """A float of 64 bits."""

    example = "%lowest = torch.constant.float 0xFFF0000000000000\n%seen = torch_c.to_f64 %lowest"
    result_type = FLOAT
    value: Annotated[FloatAttr, _BareFloat(FloatAttr, "a float")]


@torch.op("constant.number")
class ConstantNumber(ScalarConstant):
    """An integer or a float, where the type does not say which."""

    example = "%half = torch.constant.number 0.5 : f64"
    result_type = NUMBER
    value: AnyAttr

    def verify(self) -> None:
        self.require(isinstance(self.value, IntegerAttr | FloatAttr), "its value must be an integer or a float")


@torch.op("constant.bool")
class ConstantBool(ScalarConstant):
    """True or false."""

    example = "%true = torch.constant.bool true\n%seen = torch_c.to_i1 %true"
    result_type = BOOL
    value: Bool


@torch.op("constant.str")
class ConstantStr(ScalarConstant):
    """A string, such as a rounding mode."""

    example = '%mode = torch.constant.str "floor"'
    result_type = STR
    value: Str


@torch.op("constant.device")
class ConstantDevice(ScalarConstant):
    """A device. Whichever it names, everything runs on the CPU here."""

    example = '%cpu = torch.constant.device "cpu"'
    result_type = DEVICE
    value: Str


class Literal(Op):
    syntax = "($value) attr-dict : type($result)"
    value: AnyAttr

    def verify(self) -> None:
        given, wanted = attribute_type(self.value), self.result.type_as(ShapedType)
        has_shape = isinstance(given, ShapedType) and wanted.admits(given.shape)
        has_dtype = given is not None and wanted.element in (element_of(given), UNKNOWN_DTYPE)
        self.require(has_shape and has_dtype, f"its value is not a {wanted}")


@torch.op("vtensor.literal", PURE | CONSTANT)
class ValueTensorLiteral(Literal):
    """A constant tensor, such as a layer's weights."""

    example = LITERAL
    result: Result[ValueTensorType]

    def semantics(self) -> Evaluator:
        data = attribute_data(self.value)
        return lambda: data


@torch.op("tensor.literal", ALLOCATES)
class MutableTensorLiteral(Literal):
    """A new tensor with these contents, which in-place operators may then change."""

    example = "%t = torch.tensor.literal(dense<[1.0, 2.0]> : tensor<2xf32>) : !torch.tensor<[2],f32>"
    result: Result[MutableTensorType]

    def semantics(self) -> Evaluator:
        data = attribute_data(self.value)
        return lambda: np.array(data, order="C")
