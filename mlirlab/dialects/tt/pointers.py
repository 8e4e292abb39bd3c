"""Pointer arithmetic, loads and stores."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from mlirlab.dialects.families.elementwise import INTEGERS, Elementwise, Like
from mlirlab.dialects.tt.access import (
    Addresses,
    MaskedAccess,
    PointerAccess,
    StoringAccess,
    block_coordinates,
    window_addresses,
)
from mlirlab.dialects.tt.addresses import Reach, Window, moved
from mlirlab.dialects.tt.dialect import CONVERSION, FUNCTIONAL, kernel_example, tt
from mlirlab.dialects.tt.types import BlockPointerType, PointerType, WindowType, pointed_element, pointee_of
from mlirlab.ir import (
    EVEN_OPERANDS,
    PURE,
    READS,
    WRITES,
    Array,
    Bool,
    Enum,
    Evaluator,
    IntegerType,
    Ints32,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Type,
    i32,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.poison import MaybePoisoned
from mlirlab.syntax import Directive, OpState, Parser, Printer

Padding = Annotated[str, Enum("zero nan", i32, first=1)]

_COPY = kernel_example(
    """
    %lanes = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
    %three = arith.constant dense<3> : tensor<4xi32>
    %mask = arith.cmpi slt, %lanes, %three : tensor<4xi32>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
    %pointers = tt.addptr %base, %lanes : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
    %values = tt.load %pointers, %mask : tensor<4x!tt.ptr<f32>>
    %doubled = arith.addf %values, %values : tensor<4xf32>
    tt.store %pointers, %doubled, %mask : tensor<4x!tt.ptr<f32>>
    """
)


@tt.op("addptr", spellings=["tt.getelementptr"])
class AddPtr(Elementwise):
    """Moves each pointer by a number of elements."""

    syntax = "$pointer, $offset attr-dict : type($pointer), type($offset)"
    other_syntax = ("$pointer, $offset attr-dict : type($pointer)",)
    example = _COPY
    formula = "{} + {}"
    pointer: Operand[Like]
    offset: Operand[Like]
    result: Result[Like]

    def infer(self) -> Type:
        return self.pointer.type

    def verify(self) -> None:
        self.require_elements(self.pointer, (PointerType,))
        self.require_elements(self.offset, INTEGERS)
        self.require_same_shape(self.pointer, self.offset)

    def evaluator(self) -> Evaluator:
        itemsize, read = pointed_element(self.pointer).dtype.itemsize, numerics.signed(scalar_of(self.offset.type))
        return lambda pointers, offsets: moved(pointers, read(offsets), itemsize)


class AddressCast(Elementwise):
    syntax = f"$source {CONVERSION}"
    other_syntax = (FUNCTIONAL,)
    example = kernel_example(
        """
        %address = tt.ptr_to_int %x : !tt.ptr<f32> -> i64
        %again = tt.int_to_ptr %address : i64 -> !tt.ptr<f32>
        """
    )
    source: Operand[Like]
    result: Result[Like]

    def verify(self) -> None:
        super().verify()
        self.require_elements(self.result, (IntegerType if isinstance(self.element, PointerType) else PointerType,))
        self.require_same_shape(self.source, self.result)
        self.require(self.element.width == scalar_of(self.result.type).width, "an address is an i64")

    def evaluator(self) -> Evaluator:
        return numerics.same


@tt.op("ptr_to_int")
class PtrToInt(AddressCast):
    """The address, in bytes."""

    elements = (PointerType,)


@tt.op("int_to_ptr")
class IntToPtr(AddressCast):
    """The pointer to an address."""

    elements = (IntegerType,)


class CacheHints(Directive):
    """`cacheModifier = ca evictionPolicy = evict_last`, which are kept as attributes and change no result."""

    HINTS = {
        "cacheModifier": ("cache", Enum("none ca cg wb cs wt cv", i32, first=1)),
        "evictionPolicy": ("evict", Enum("evict_normal evict_first evict_last", i32, first=1)),
    }

    def parse(self, parser: Parser, state: OpState) -> None:
        while parser.token in self.HINTS:
            name, kind = self.HINTS[parser.advance()]
            parser.expect("=")
            state.attributes[name] = kind.write(kind.parse(parser))


class PointerOrPointee(Directive[PointerAccess]):
    """The pointer's type. Until 2024 the text had that of the value instead, or both."""

    def parse(self, parser: Parser, state: OpState) -> None:
        pointer, written = state.fields["pointer"], parser.type()
        if written != pointee_of(pointer.type):
            parser.check_type(pointer, written)
        if (parser.accept("->") or parser.accept(",")) and (second := parser.type()) != pointee_of(pointer.type):
            raise parser.error(f"{pointer.type} does not point to {second}")

    def print(self, printer: Printer, op: PointerAccess) -> None:
        printer.write(str(op.pointer.type))


class LoadOrStore(MaskedAccess):
    boundaryCheck: Ints32 = ()

    def verify(self) -> None:
        super().verify()
        if isinstance(self.pointer.type, BlockPointerType):
            rank = self.pointer.type.block.rank
            self.require(not self.mask, "a block pointer takes boundaryCheck in place of a mask")
            self.require(
                set(self.boundaryCheck) <= set(range(rank)), f"boundaryCheck must name dimensions below {rank}"
            )

    def masked(self, pointer: Array | Window, mask: Array | None) -> Addresses:
        if not isinstance(pointer, Window):
            return Addresses(pointer, mask)
        block = self.pointer.type_as(BlockPointerType).block
        coordinates = block_coordinates(pointer.offsets, block.shape)
        return window_addresses(pointer, coordinates, self.boundaryCheck, block.dtype.itemsize)


@tt.op("load", READS)
class Load(LoadOrStore):
    """Reads through each pointer. Lanes that the mask switches off read nothing, and give `other` or else zero."""

    syntax = "$pointer{? , $mask ?}{? , $other ?} CacheHints() attr-dict : PointerOrPointee()"
    example = _COPY
    other: OptionalOperand
    result: Result
    padding: Padding | None = None
    isVolatile: Bool = False

    def infer(self) -> Type:
        return self.accessed

    def verify(self) -> None:
        super().verify()
        self.require_accessed(self.other, "the value for lanes that are masked off")

    def addresses(self, pointer: Array | Window, mask: Array | None, other: Array | None) -> Addresses:
        return self.masked(pointer, mask).with_lanes_of(other)

    def perform(self, reach: Reach, pointer: Array | Window, mask: Array | None, other: Array | None) -> MaybePoisoned:
        return self.loaded(reach, self.padding_value(self.padding) if other is None else other)


@tt.op("store", WRITES)
class Store(LoadOrStore, StoringAccess):
    """Writes through each pointer, except in the lanes that the mask switches off."""

    syntax = "$pointer, $value{? , $mask ?} CacheHints() attr-dict : PointerOrPointee()"
    example = _COPY
    operand_order = ("pointer", "value", "mask")

    def addresses(self, pointer: Array | Window, value: Array, mask: Array | None) -> Addresses:
        return self.masked(pointer, mask)

    def perform(self, reach: Reach, pointer: Array | Window, value: Array, mask: Array | None) -> None:
        reach.write(value)


_BLOCKS = kernel_example(
    """
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %size = arith.constant 6 : i64
    %stride = arith.constant 1 : i64
    %first = tt.make_tensor_ptr %x, [%size], [%stride], [%c0] {order = array<i32: 0>} : <tensor<4xf32>>
    %second = tt.advance %first, [%c4] : <tensor<4xf32>>
    %tail = tt.load %second {boundaryCheck = array<i32: 0>, padding = 1 : i32} : !tt.ptr<tensor<4xf32>>
    """
)


class MakesWindow(Op):
    traits = PURE
    base: Operand[PointerType]
    shape: Operands[IntegerType]
    strides: Operands[IntegerType]

    def verify(self) -> None:
        block = pointee_of(self.result.type_as(WindowType))
        self.require(block.element == self.base.type.pointee, f"{self.base.type} does not point to {block.element}")
        for field in self.schema.varying_operands:
            count = len(field.values_in(self))
            self.require(count == block.rank, f"the block has rank {block.rank}, but its {field.name} list has {count}")


@tt.op("make_tensor_ptr", EVEN_OPERANDS)
class MakeTensorPtr(MakesWindow):
    """A pointer to the block that starts at these offsets, in an array with this shape and these strides."""

    syntax = "$base, [$shape], [$strides], [$offsets] attr-dict : ShortType($result)"
    example = _BLOCKS
    offsets: Operands[IntegerType]
    result: Result[BlockPointerType]
    order: Ints32 = ()

    def semantics(self) -> Evaluator:
        return Window


@tt.op("advance", PURE)
class Advance(Op):
    """Moves a block pointer by a number of elements along each dimension."""

    syntax = "$pointer, [$offsets] attr-dict : ShortType($pointer)"
    example = _BLOCKS
    pointer: Operand[BlockPointerType]
    offsets: Operands[IntegerType]
    result: Result[BlockPointerType]

    def infer(self) -> Type:
        return self.pointer.type

    def verify(self) -> None:
        rank = self.pointer.type.block.rank
        self.require(len(self.offsets) == rank, f"the block has rank {rank}, but it moves along {len(self.offsets)}")

    def semantics(self) -> Evaluator:
        return lambda window, steps: replace(window, offsets=tuple(map(np.add, window.offsets, steps)))
