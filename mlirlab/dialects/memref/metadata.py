"""Ops that ask about a memref, or change only what its type says."""

from dataclasses import replace

import numpy as np

from mlirlab.dialects.families.shapes import dimension
from mlirlab.dialects.memref.dialect import MATRIX, memref
from mlirlab.dialects.memref.layouts import Layout, is_strided
from mlirlab.ir import (
    MAY_FAIL,
    MOVES_DATA,
    PURE,
    ConditionallySpeculatable,
    Evaluator,
    IndexType,
    Int32,
    KnownValues,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Type,
    Value,
    index,
)
from mlirlab.ir.types import types_agree
from mlirlab.rewrite import Builder
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import same
from mlirlab.syntax import OpState, Upgradable

CONVERSION = "$source attr-dict : type($source) to type($result)"


@memref.op("dim", PURE | MAY_FAIL)
class Dim(ConditionallySpeculatable):
    """The size of one dimension."""

    syntax = "attr-dict $source, $index : type($source)"
    example = f"{MATRIX}\n%columns = memref.dim %m, %c1 : memref<4x6xf32>"
    source: Operand[MemRefType]
    index: Operand[IndexType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def is_speculatable(self, known: KnownValues) -> bool:
        axis = known(self.index)
        return axis is not None and 0 <= int(axis) < self.source.type.rank

    def semantics(self) -> Evaluator:
        return dimension


@memref.op("rank", PURE)
class Rank(Op):
    """How many dimensions a memref has."""

    syntax = "$source attr-dict : type($source)"
    example = f"{MATRIX}\n%two = memref.rank %m : memref<4x6xf32>"
    source: Operand[MemRefType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda source: np.int64(len(source.shape))


def can_cast(source: MemRefType, target: MemRefType) -> bool:
    """Whether some memref has both types."""
    if not types_agree(source, target) or source.memory_space != target.memory_space:
        return False
    if not (source.ranked and target.ranked):
        return source.ranked or target.ranked
    if not (is_strided(source) and is_strided(target)):
        return source.layout == target.layout
    return Layout.of_type(source).agrees_with(Layout.of_type(target))


@memref.op("cast", PURE | MAY_FAIL | MOVES_DATA)
class Cast(Op):
    """The same memref under a type that says less, or more. What the new type says must be true."""

    syntax = CONVERSION
    example = f"{MATRIX}\n%any = memref.cast %m : memref<4x6xf32> to memref<?x?xf32>"
    source: Operand[MemRefType]
    result: Result[MemRefType]

    def verify(self) -> None:
        source, target = self.source.type, self.result.type
        self.require(can_cast(source, target), f"no memref is both {source} and {target}")

    def semantics(self) -> Evaluator:
        type = self.result.type

        def checked(source: MemRef) -> MemRef:
            Layout.of(source).require_type(type)
            return source

        return checked


def cast(build: Builder, value: Value, type: Type) -> Value:
    """Build the cast, if one is needed, that gives a memref this type."""
    return value if value.type == type else build(Cast, value, type=type)


@memref.op("memory_space_cast", PURE)
class MemorySpaceCast(Op):
    """The same memref, seen from another address space."""

    syntax = CONVERSION
    example = f"{MATRIX}\n%shared = memref.memory_space_cast %m : memref<4x6xf32> to memref<4x6xf32, 3>"
    source: Operand[MemRefType]
    result: Result[MemRefType]

    def verify(self) -> None:
        moved = replace(self.source.type, memory_space=self.result.type.memory_space)
        self.require(moved == self.result.type, "the two types may differ only in their memory space")

    def semantics(self) -> Evaluator:
        return same


@memref.op("assume_alignment", PURE)
class AssumeAlignment(Upgradable):
    """The same memref, with a promise that its address is a multiple of some number of bytes."""

    syntax = "$source, $alignment attr-dict : type($source)"
    example = f"{MATRIX}\n%aligned = memref.assume_alignment %m, 16 : memref<4x6xf32>"
    source: Operand[MemRefType]
    result: Result[MemRefType]
    alignment: Int32

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """It had no result until 2025."""
        state.types = state.types or None

    def infer(self) -> Type:
        return self.source.type

    def semantics(self) -> Evaluator:
        return same


@memref.op("distinct_objects", PURE)
class DistinctObjects(Op):
    """The same memrefs, with a promise that no two of them overlap."""

    syntax = "$sources attr-dict : type($sources)"
    example = f"{MATRIX}\n%only = memref.distinct_objects %m : memref<4x6xf32>"
    sources: Operands[MemRefType]
    outputs: Results[MemRefType]

    def infer(self) -> list[Type]:
        return [source.type for source in self.sources]

    def semantics(self) -> Evaluator:
        return same


@memref.op("extract_strided_metadata", PURE)
class ExtractStridedMetadata(Op):
    """Takes a memref apart: its buffer, its offset, its sizes and its strides."""

    syntax = "$source : type($source) -> type($parts) attr-dict"
    example = f"""{MATRIX}
%buffer, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
    : memref<4x6xf32> -> memref<f32>, index, index, index, index, index"""
    source: Operand[MemRefType]
    parts: Results

    def infer(self) -> list[Type]:
        type = self.source.type
        self.require(is_strided(type), f"{type} has no strides")
        return [replace(type, shape=(), layout=None), *[index] * (1 + 2 * type.rank)]

    def semantics(self) -> Evaluator:
        def take_apart(source: MemRef) -> list[MemRef | np.int64]:
            return [source.window(0, (), ()), *map(np.int64, (source.offset, *source.shape, *source.strides))]

        return take_apart


@memref.op("extract_aligned_pointer_as_index", PURE)
class ExtractAlignedPointerAsIndex(Op):
    """The address of the buffer, which is the same for all its views."""

    syntax = "$source : type($source) -> type($result) attr-dict"
    example = f"{MATRIX}\n%address = memref.extract_aligned_pointer_as_index %m : memref<4x6xf32> -> index"
    source: Operand[MemRefType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda source: np.int64(source.buffer.ctypes.data)
