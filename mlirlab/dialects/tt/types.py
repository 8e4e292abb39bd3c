"""Pointers, block pointers and tensor descriptors."""

import re
from dataclasses import dataclass
from typing import overload

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.tt.dialect import tt
from mlirlab.ir import IntegerType, Op, ScalarType, TensorType, Type, Value, element_of, like, scalar_of
from mlirlab.ir.registry import PartReader
from mlirlab.syntax import Directive, OpState, Parser, Printer

_ADDRESS_SPACE = re.compile(r'\s*,\s*("\w+"|\w+)\s*$')


@dataclass(frozen=True, repr=False)
class PointerType(ScalarType):
    """At run time it is an address; see addresses.py."""

    noun = "a pointer"
    width = 64
    pointee: ScalarType
    space: str | None = None  # None for global memory

    def __str__(self) -> str:
        return f"!tt.ptr<{self.pointee}{f', {self.space}' if self.space else ''}>"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int64)


@dataclass(frozen=True, repr=False)
class WindowType(Type):
    """Points to one block of a larger strided array."""

    block: TensorType


class BlockPointerType(WindowType):
    noun = "a block pointer"

    def __str__(self) -> str:
        return f"!tt.ptr<{self.block}>"


class DescriptorType(WindowType):
    noun = "a tensor descriptor"

    def __str__(self) -> str:
        return f"!tt.tensordesc<{str(self.block).removeprefix('tensor<')}"


def _checked_block(block: Type) -> TensorType:
    if not (isinstance(block, TensorType) and block.is_static and block.rank and isinstance(block.element, ScalarType)):
        raise MLIRError(f"a block must be a tensor of numbers with a static shape, found {block}")
    return block


@tt.type("ptr")
def _read_pointer(body: str | None, parts: PartReader) -> Type:
    if not body:
        raise MLIRError("!tt.ptr needs the type that it points to, as in !tt.ptr<f32>")
    space = _ADDRESS_SPACE.search(body)
    pointee = parts.type(body[: space.start() if space else None].strip())
    if isinstance(pointee, TensorType):
        return BlockPointerType(_checked_block(pointee))
    if not isinstance(pointee, ScalarType):
        raise MLIRError(f"a pointer cannot point to {pointee}")
    return PointerType(pointee, space[1] if space and space[1] != "1" else None)


@tt.type("tensordesc")
def _read_descriptor(body: str | None, parts: PartReader) -> Type:
    if not body:
        raise MLIRError("!tt.tensordesc needs the shape of its block, as in !tt.tensordesc<16x16xf32>")
    body = body.strip()
    return DescriptorType(_checked_block(parts.type(body if body.startswith("tensor") else f"tensor<{body}>")))


def signless(element: Type) -> Type:
    return IntegerType(element.width) if isinstance(element, IntegerType) else element


@overload
def pointee_of(type: WindowType) -> TensorType: ...
@overload
def pointee_of(type: Type) -> Type | None: ...
def pointee_of(type: Type) -> Type | None:
    """The type of what a load from this gives, or None if it is no kind of pointer."""
    if isinstance(type, WindowType):
        return type.block.with_element(signless(type.block.element))
    element = element_of(type)
    return like(type, element.pointee) if isinstance(element, PointerType) else None


def pointed_element(pointer: Value) -> ScalarType:
    """The type of the numbers behind any kind of pointer."""
    pointee = pointee_of(pointer.type)
    if pointee is None:
        raise MLIRError(f"expected a pointer, but {pointer} is {pointer.type}")
    return scalar_of(pointee)


class ShortType(Directive):
    """The type of one field, where Triton leaves out its name: `<f32>` for `!tt.ptr<f32>`."""

    name = "!tt.ptr"
    is_printed_short = True

    def parse(self, parser: Parser, state: OpState) -> None:
        location = parser.at(parser.start)
        is_short = parser.token == "<"
        type = parser.attributes.type(self.name + parser.enclosed("<"), location) if is_short else parser.type()
        if self.names[0] == "result":
            state.types = [type]
        else:
            parser.check_type(state.fields[self.names[0]], type)

    def print(self, printer: Printer, op: Op) -> None:
        [value] = op.schema.fields[self.names[0]].values_in(op)
        printer.write(str(value.type).removeprefix(self.name if self.is_printed_short else ""))


class ShortDescriptorType(ShortType):
    name = "!tt.tensordesc"
