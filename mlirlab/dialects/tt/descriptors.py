"""Tensor descriptors: blocks move in and out of a strided array, and whatever lies past its edge is left alone."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.tt.access import Access, Addresses, block_coordinates, window_addresses
from mlirlab.dialects.tt.addresses import Reach, Window
from mlirlab.dialects.tt.atomics import UPDATES, require_updatable, update
from mlirlab.dialects.tt.dialect import batch_of, kernel_example, lifted, tt
from mlirlab.dialects.tt.pointers import MakesWindow, Padding
from mlirlab.dialects.tt.types import DescriptorType, pointee_of
from mlirlab.ir import (
    EVEN_OPERANDS,
    READS,
    WRITES,
    Array,
    Enum,
    Evaluator,
    IntegerType,
    Operand,
    Operands,
    Result,
    TensorType,
    i32,
    scalar_of,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime.poison import MaybePoisoned

_BLOCKS = kernel_example(
    """
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %size = arith.constant 6 : i32
    %stride = arith.constant 1 : i64
    %array = tt.make_tensor_descriptor %x, [%size], [%stride] : <f32>, <4xf32>
    %tail = tt.descriptor_load %array[%c4] : !tt.tensordesc<4xf32> -> tensor<4xf32>
    tt.descriptor_store %array[%c0], %tail : !tt.tensordesc<4xf32>, tensor<4xf32>
    tt.descriptor_reduce add, %array[%c0], %tail : !tt.tensordesc<4xf32>, tensor<4xf32>
    """
)
_ROWS = kernel_example(
    """
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %rows = arith.constant dense<[1, 0]> : tensor<2xi32>
    %left = tt.descriptor_gather %array[%rows, %c0] : (!tt.tensordesc<1x4xf32>, tensor<2xi32>, i32) -> tensor<2x4xf32>
    tt.descriptor_scatter %array[%rows, %c4], %left : !tt.tensordesc<1x4xf32>, tensor<2xi32>, i32, tensor<2x4xf32>
    """,
    "%array: !tt.tensordesc<1x4xf32>",
)


@tt.op("make_tensor_descriptor", EVEN_OPERANDS)
class MakeTensorDesc(MakesWindow):
    """Describes the array that has this base, shape and strides. The type gives the shape of a block."""

    syntax = "$base, [$shape], [$strides] attr-dict : ShortType($base), ShortDescriptorType($result)"
    example = _BLOCKS
    result: Result[DescriptorType]
    padding: Padding = "zero"

    def semantics(self) -> Evaluator:
        return lambda base, shape, strides: Window(base, shape, strides, padding=self.padding)


class DescriptorAccess(Access):
    descriptor: Operand[DescriptorType]

    @property
    def accessed(self) -> TensorType:
        return (self.results or self.operands)[-1].type_as(TensorType)

    @property
    def described(self) -> TensorType:
        return pointee_of(self.descriptor.type)

    def addresses_at(self, descriptor: Window, coordinates: list[Array]) -> Addresses:
        rank, moving = self.described.rank, self.accessed
        pointers, mask = window_addresses(descriptor, coordinates, range(rank), moving.dtype.itemsize)
        pointers, mask = np.broadcast_arrays(pointers, np.asarray(mask))
        shape = batch_of(pointers, self.described) + moving.shape
        return Addresses(pointers.reshape(shape), mask.reshape(shape))


class BlockAccess(DescriptorAccess):
    """The tensor that moves may leave out the block's dimensions of size 1."""

    indices: Operands[IntegerType]

    def verify(self) -> None:
        block, moving = self.described, self.accessed
        self.require(len(self.indices) == block.rank, f"expected {block.rank} indices, found {len(self.indices)}")
        fits = moving.element == block.element and moving.size == block.size
        self.require(fits, f"the descriptor's block is {block}, but this moves {moving}")

    def addresses(self, descriptor: Window, indices: Sequence[Array], *others: object) -> Addresses:
        return self.addresses_at(descriptor, block_coordinates(indices, self.described.shape))


@tt.op("descriptor_load", READS, spellings=["tt.experimental_descriptor_load"])
class DescriptorLoad(BlockAccess):
    """Reads the block that starts at these indices. Past the array's edge it gives the descriptor's padding."""

    syntax = "$descriptor[$indices] CacheHints() attr-dict : type($descriptor) -> type($result)"
    example = _BLOCKS
    result: Result[TensorType]

    def perform(self, reach: Reach, descriptor: Window, indices: Sequence[Array]) -> MaybePoisoned:
        return self.loaded(reach, self.padding_value(descriptor.padding))


@tt.op("descriptor_store", WRITES, spellings=["tt.experimental_descriptor_store"])
class DescriptorStore(BlockAccess):
    """Writes the block that starts at these indices, as far as the array reaches."""

    syntax = "$descriptor[$indices], $value attr-dict : type($descriptor), type($value)"
    example = _BLOCKS
    value: Operand[TensorType]

    def perform(self, reach: Reach, descriptor: Window, indices: Sequence[Array], value: Array) -> None:
        reach.write(value)


class BlockReduction(BlockAccess):
    is_atomic = True
    kind: Annotated[str, Enum("add min max inc dec and or xor", i32, first=1)]

    @property
    def update_kind(self) -> str:
        """As `tt.atomic_rmw` would name it."""
        has_unsigned_twin = self.kind in ("min", "max") and is_unsigned(scalar_of(self.descriptor.type.block))
        return f"u{self.kind}" if has_unsigned_twin else self.kind

    def verify(self) -> None:
        super().verify()
        require_updatable(self, self.kind)


@tt.op("descriptor_reduce", READS | WRITES)
class DescriptorReduce(BlockReduction):
    """Atomically combines a tensor into the block that starts at these indices."""

    syntax = "$kind, $descriptor[$indices], $value attr-dict : type($descriptor), type($value)"
    example = _BLOCKS
    value: Operand[TensorType]

    def perform(self, reach: Reach, descriptor: Window, indices: Sequence[Array], value: Array) -> None:
        update(reach, UPDATES[self.update_kind], value)


class RowAccess(DescriptorAccess):
    rows: Operand[TensorType]
    column: Operand[IntegerType]

    def verify(self) -> None:
        block, rows = self.described, self.rows.type
        self.require(block.rank == 2 and block.shape[0] == 1, f"the block must be one row, but it is {block}")
        self.require(rows.rank == 1 and isinstance(rows.element, IntegerType), f"{rows} is not a list of rows")
        wanted = block.with_shape((rows.size, block.shape[1]))
        fits = (self.accessed.shape, self.accessed.element) == (wanted.shape, wanted.element)
        self.require(fits, f"these rows make {wanted}, but this moves {self.accessed}")

    def addresses(self, descriptor: Window, rows: Array, column: Array, *others: object) -> Addresses:
        columns = lifted(column, 2) + np.arange(self.described.shape[1])
        return self.addresses_at(descriptor, [rows[..., None].astype(np.int64), columns])


@tt.op("descriptor_gather", READS, spellings=["tt.experimental_descriptor_gather"])
class DescriptorGather(RowAccess):
    """Reads a piece of each of these rows, starting at one column."""

    syntax = "$descriptor[$rows, $column] attr-dict : functional-type"
    example = _ROWS
    result: Result[TensorType]

    def perform(self, reach: Reach, descriptor: Window, rows: Array, column: Array) -> MaybePoisoned:
        return self.loaded(reach, self.padding_value(descriptor.padding))


@tt.op("descriptor_scatter", WRITES, spellings=["tt.experimental_descriptor_scatter"])
class DescriptorScatter(RowAccess):
    """Writes a piece of each of these rows, starting at one column."""

    syntax = "$descriptor[$rows, $column], $value attr-dict : type($operands)"
    example = _ROWS
    value: Operand[TensorType]

    def perform(self, reach: Reach, descriptor: Window, rows: Array, column: Array, value: Array) -> None:
        reach.write(value)
