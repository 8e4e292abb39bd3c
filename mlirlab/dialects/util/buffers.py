"""Constant bytes on the host. IREE packs a program's weights into them."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.reinterpret import packed_bytes
from mlirlab.dialects.util.dialect import util
from mlirlab.ir import (
    NEVER_FOLDED,
    PURE,
    AnyAttr,
    Attribute,
    DialectAttr,
    Evaluator,
    IndexInt,
    IndexType,
    Op,
    Operand,
    Result,
    ShapedType,
    Str,
    Type,
    index,
    scalar_of,
)
from mlirlab.ir.attributes import attribute_data, attribute_type
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable
from mlirlab.syntax.attributes import AttributeReader

_COMPOSITE = "#util.composite"
_COMPOSITE_BODY = re.compile(r"\s*(\d+)\s*x\s*i8\s*,\s*\[")
_EXAMPLE = """
    %bytes = util.buffer.constant : !util.buffer = #util.composite<10xi8, [
      dense<[1, 2]> : tensor<2xi32>,
      dense<0> : vector<2xi8>,
    ]>
    %ten = util.buffer.size %bytes : !util.buffer
"""


@dataclass(frozen=True)
class Composite(DialectAttr):
    """`#util.composite<10xi8, [a, b]>`: the bytes of some constants, one after another."""

    size: int = field(default=0, compare=False)
    parts: tuple[Attribute, ...] = field(default=(), compare=False)

    @staticmethod
    def read(attribute: DialectAttr, reader: AttributeReader) -> "Composite":
        """The reader knows the blobs that the parts may name."""
        body = attribute.body or ""
        head = _COMPOSITE_BODY.match(body)
        if head is None:
            raise MLIRError(f"expected a size and a list in {_COMPOSITE}, as in <8xi8, [...]>")
        parts = reader.attribute(f"[{body[head.end() :].rstrip().removesuffix(']').rstrip().removesuffix(',')}]")
        assert isinstance(parts, tuple)
        return Composite(attribute.name, body, attribute.type, int(head[1]), parts)

    @cached_property
    def data(self) -> np.ndarray:
        check_shape([self.size], np.dtype(np.uint8))
        data = np.concatenate([np.zeros(0, np.uint8), *map(constant_bytes, self.parts)])
        if data.size != self.size:
            raise MLIRError(f"the parts of this constant hold {data.size:,} bytes, not {self.size:,}")
        return data


def constant_bytes(value: Attribute) -> np.ndarray:
    """As IREE serializes a constant. The array cannot be written."""
    type = attribute_type(value)
    if isinstance(value, str):
        data = np.frombuffer(value.encode(errors="surrogateescape"), np.uint8)
    elif isinstance(value, Composite):
        data = value.data
    elif isinstance(value, DialectAttr) and value.name == _COMPOSITE:
        data = Composite.read(value, AttributeReader()).data
    else:
        if isinstance(type, ShapedType):
            check_shape(type.shape, type.dtype)
        numbers = attribute_data(value)
        assert type is not None, "otherwise it would hold no numbers"
        data = packed_bytes(numbers, scalar_of(type))
    data = data.view()
    data.flags.writeable = False
    return data


@util.op("buffer.constant", PURE | NEVER_FOLDED)
class BufferConstant(CustomSyntax, Upgradable):
    """The bytes of a constant."""

    example = _EXAMPLE
    ir_names = {"label": "name"}
    value: AnyAttr
    label: Str | None = None
    alignment: IndexInt | None = None
    mime_type: Str | None = None
    result: Result

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        if parser.token[:1] == '"':
            state.fields["label"] = parser.string()
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        state.types = [parser.type()]
        parser.expect("=")
        value = parser.attribute()
        if isinstance(value, DialectAttr) and value.name == _COMPOSITE:
            value = Composite.read(value, parser.attributes)
        state.fields["value"] = value

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """The generic form has a composite as mere text."""
        value = state.attributes.get("value")
        if state.is_generic and isinstance(value, DialectAttr) and value.name == _COMPOSITE:
            state.attributes["value"] = Composite.read(value, AttributeReader())

    def print(self, printer: Printer) -> None:
        value = self.value
        if isinstance(value, Composite):  # part by part, so that the printer keeps their blobs
            text = f"{_COMPOSITE}<{value.size}xi8, [{', '.join(map(printer.attribute_text, value.parts))}]>"
        else:
            text = printer.attribute_text(value)
        label = "" if self.label is None else printer.attribute_text(self.label)
        printer.words(label, printer.properties(self, ["label", "value"]), printer.dictionary(self, self.schema.fields))
        printer.words(f": {self.result.type} = {text}")

    def semantics(self) -> Evaluator:
        data = constant_bytes(self.value)
        return lambda: data


@util.op("buffer.size", PURE)
class BufferSize(Op):
    """How many bytes a buffer has."""

    syntax = "$operand : type($operand) attr-dict-with-keyword"
    example = _EXAMPLE
    operand: Operand
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda data: np.int64(data.size)
