"""What a program asks of the buffer views that it is passed, before it reads them as bytes."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.hal.buffers import BufferType, BufferViewType
from mlirlab.dialects.hal.dialect import hal
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    WRITES,
    Array,
    Evaluator,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    Str,
    Type,
    TypeAttr,
    i1,
    i32,
    scalar_of,
)
from mlirlab.ir.kinds import Enum
from mlirlab.ir.types import ComplexType, ScalarType

_VIEW = """
    %t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
    %view = hal.tensor.export %t : tensor<2x3xi32> -> !hal.buffer_view
"""
_ASSERTING = f"""{_VIEW}
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %element = hal.element_type<i32> : i32
    %encoding = hal.encoding_type<dense_row_major> : i32
    hal.buffer_view.assert<%view : !hal.buffer_view> message("x") shape([%c2, %c3]) type(%element) encoding(%encoding)
"""
_MEASURING = f"""{_VIEW}
    %buffer = hal.buffer_view.buffer<%view : !hal.buffer_view> : !hal.buffer
    %bytes = hal.buffer.length<%buffer : !hal.buffer> : index
"""
_INTEGER_KINDS = {"": 0x10, "s": 0x11, "u": 0x12}
_BOOLEAN, _COMPLEX = 0x13, 0x23
_FLOAT_KINDS = {
    **dict.fromkeys(("f16", "f32", "f64"), 0x21),
    "bf16": 0x22,
    "f8E5M2": 0x24,
    "f8E4M3FN": 0x25,
    "f8E5M2FNUZ": 0x26,
    "f8E4M3FNUZ": 0x27,
    "f8E8M0FNU": 0x28,
}


def _element_code(type: ScalarType) -> int:
    """The kind of number in the top byte, and its width in the lowest."""
    if type == i1:
        return _BOOLEAN << 24 | 8
    if isinstance(type, IntegerType):
        return _INTEGER_KINDS[type.sign] << 24 | type.width
    kind = _COMPLEX if isinstance(type, ComplexType) else _FLOAT_KINDS.get(str(type), 0)
    return kind << 24 | type.width


class _Code(Op):
    traits = PURE
    example = _ASSERTING
    result: Result[IntegerType]

    def infer(self) -> Type:
        return i32


@hal.op("element_type")
class ElementType(_Code):
    """The number by which IREE's runtime knows an element type."""

    syntax = "<$element> attr-dict : type($result)"
    ir_names = {"element": "type"}
    element: TypeAttr

    def semantics(self) -> Evaluator:
        code = np.int32(_element_code(scalar_of(self.element)))
        return lambda: code


_ENCODINGS = Enum("opaque dense_row_major", i32)


@hal.op("encoding_type")
class EncodingType(_Code):
    """The number by which IREE's runtime knows a layout."""

    syntax = "<$encoding> attr-dict : type($result)"
    encoding: Annotated[str, _ENCODINGS] = "dense_row_major"

    def semantics(self) -> Evaluator:
        code = np.int32(_ENCODINGS.words.index(self.encoding))
        return lambda: code


@hal.op("buffer_view.assert", WRITES)
class BufferViewAssert(Op):
    """Stops the program unless a buffer view has this shape. Here it is the import that checks the element type."""

    syntax = (
        "<$view : type($view)> message($message) shape([$shape]) type~($element_type) encoding($encoding_type)"
        " attr-dict-with-keyword"
    )
    example = _ASSERTING
    view: Operand[BufferViewType]
    element_type: Operand[IntegerType]
    encoding_type: Operand[IntegerType]
    shape: Operands[IndexType]
    message: Str

    def semantics(self) -> Evaluator:
        def require(view: Array | None, element_type: int, encoding_type: int, shape: Sequence[int]) -> None:
            if view is None or np.shape(view) != tuple(shape):
                found = "is null" if view is None else f"has {list(np.shape(view))}"
                raise MLIRError(f"{self.message} must have the shape {list(map(int, shape))}, but it {found}")

        return require


@hal.op("buffer_view.buffer", PURE)
class BufferViewBuffer(Op):
    """The bytes of a buffer view."""

    syntax = "<$view : type($view)> : type($result) attr-dict-with-keyword"
    example = _MEASURING
    view: Operand[BufferViewType]
    result: Result[BufferType]

    def semantics(self) -> Evaluator:
        return np.ascontiguousarray


@hal.op("buffer.length", PURE | MAY_FAIL)
class BufferLength(Op):
    """How many bytes a buffer has."""

    syntax = "<$buffer : type($buffer)> : type($result) attr-dict-with-keyword"
    example = _MEASURING
    buffer: Operand[BufferType]
    result: Result[IndexType]

    def semantics(self) -> Evaluator:
        return lambda buffer: np.int64(buffer.nbytes)
