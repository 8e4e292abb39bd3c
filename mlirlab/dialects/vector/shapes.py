"""Ops that move the elements of a vector about, and compute nothing."""

from collections.abc import Sequence
from operator import methodcaller

import numpy as np

from mlirlab.dialects.families.no_ops import NoOpIfTypeStays
from mlirlab.dialects.vector.dialect import MATRIX, OTHER_ROW, ROW, vector
from mlirlab.ir import (
    BROADCASTS,
    PURE,
    REARRANGES,
    Array,
    Evaluator,
    IntegerType,
    Ints,
    Op,
    Operand,
    Result,
    Type,
    VectorType,
    element_of,
    scalar_of,
)
from mlirlab.ir.types import is_permutation
from mlirlab.runtime import numerics
from mlirlab.runtime.undefined import undefined
from mlirlab.syntax import OpState, Upgradable


class Conversion(Op):
    traits = PURE
    syntax = "$source attr-dict : type($source) to type($result)"
    source: Operand
    result: Result[VectorType]


@vector.op("broadcast", BROADCASTS, spellings=["vector.splat"])
class Broadcast(Conversion, NoOpIfTypeStays):
    """Repeats a scalar or a vector along new leading dimensions, and along those of size 1."""

    other_syntax = ("$source attr-dict : type($result)",)
    example = f"""
        {ROW}
        %rows = vector.broadcast %row : vector<4xf32> to vector<2x4xf32>
    """

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        sizes, element = (source.shape, source.element) if isinstance(source, VectorType) else ((), source)
        fits = len(sizes) <= result.rank and all(a in (1, b) for a, b in zip(sizes[::-1], result.shape[::-1]))
        self.require(
            fits and element == result.element,
            f"{source} cannot be broadcast to {result}",
            hint=None if fits else "the source's sizes line up with the last of the result's, and must match or be 1",
        )

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source: np.full(type.shape, source, type.dtype)


@vector.op("shape_cast", REARRANGES)
class ShapeCast(Conversion, NoOpIfTypeStays):
    """The same elements, in row-major order, in another shape."""

    example = f"""
        {MATRIX}
        %flat = vector.shape_cast %m : vector<2x3xf32> to vector<6xf32>
    """
    source: Operand[VectorType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self.require(source.element == result.element, f"{source} and {result} must hold the same type")
        self.require(source.size == result.size, f"{source} has {source.size} elements, but {result} has {result.size}")

    def semantics(self) -> Evaluator:
        return methodcaller("reshape", self.result.type.shape)


@vector.op("bitcast")
class BitCast(Conversion):
    """The same bits, read as elements of another type. If their width differs, so does the last dimension."""

    example = f"""
        {ROW}
        %halves = vector.bitcast %row : vector<4xf32> to vector<8xi16>
    """
    source: Operand[VectorType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        same_rows = source.rank == result.rank and source.shape[:-1] == result.shape[:-1]
        self.require(same_rows, f"{source} and {result} may differ only in their last dimension")
        bits = [type.size * scalar_of(type).width for type in (source, result)]
        self.require(bits[0] == bits[1], f"{source} has {bits[0]} bits, but {result} has {bits[1]}")

    def semantics(self) -> Evaluator:
        source, target, shape = scalar_of(self.source.type), scalar_of(self.result.type), self.result.type.shape
        if source.width == target.width:
            return numerics.bitcast(source, target)
        to_integers = numerics.bitcast(source, IntegerType(source.width, "u"))
        unsigned = IntegerType(target.width, "u")
        from_integers = numerics.bitcast(unsigned, target)
        wide = np.uint64 if max(source.width, target.width) <= 64 else object
        read_at, write_at = (np.arange(element.width).astype(wide) for element in (source, target))

        def regroup(value: Array) -> Array:
            bits = (to_integers(value).astype(wide)[..., None] >> read_at) & 1  # lowest first
            return from_integers((bits.reshape(*shape, -1) << write_at).sum(axis=-1).astype(unsigned.dtype))

        return regroup


@vector.op("transpose", PURE | REARRANGES)
class Transpose(NoOpIfTypeStays, Upgradable):
    """Result dimension `i` is source dimension `permutation[i]`."""

    syntax = "$source, $permutation attr-dict : type($source) to type($result)"
    example = f"""
        {MATRIX}
        %t = vector.transpose %m, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
    """
    source: Operand[VectorType]
    permutation: Ints
    result: Result[VectorType]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.rename("transp", "permutation")

    def infer(self) -> Type:
        type = self.source.type
        self.require(is_permutation(self.permutation, type.rank), f"it must name each dimension of {type} once")
        return type.with_shape(type.shape[axis] for axis in self.permutation)

    def dimension_order(self) -> Sequence[int]:
        return self.permutation

    def semantics(self) -> Evaluator:
        return methodcaller("transpose", self.permutation)


@vector.op("shuffle", PURE)
class Shuffle(Op):
    """Joins two vectors along their first dimension, and picks from that by position. -1 picks nothing defined."""

    syntax = "$v1, $v2 $mask attr-dict : type($operands)"
    example = f"""
        {ROW}
        {OTHER_ROW}
        %picked = vector.shuffle %row, %other [3, 0, 5] : vector<4xf32>, vector<4xf32>
    """
    v1: Operand[VectorType]
    v2: Operand[VectorType]
    mask: Ints
    result: Result[VectorType]

    def infer(self) -> Type:
        first, second = self.v1.type, self.v2.type
        alike = (first.rank, first.shape[1:], first.element) == (second.rank, second.shape[1:], second.element)
        self.require(alike, f"{first} and {second} may differ only in their first dimension")
        count = first.shape[0] + second.shape[0] if first.rank else 2
        self.require(self.mask, "it must pick at least one position")
        for position in self.mask:
            self.require(-1 <= position < count, f"the position {position} is not among the {count} of both vectors")
        return first.with_shape((len(self.mask), *first.shape[1:]))

    def semantics(self) -> Evaluator:
        type, picks = self.result.type, list(self.mask)
        last = np.full((1, *type.shape[1:]), undefined(element_of(type)), type.dtype)
        return lambda v1, v2: np.concatenate([*np.atleast_1d(v1, v2), last])[picks]


@vector.op("interleave", PURE)
class Interleave(Op):
    """Takes elements from two vectors in turn, along the last dimension."""

    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs) -> type($result)"
    other_syntax = ("$lhs, $rhs attr-dict : type($lhs, $rhs)",)
    example = f"""
        {ROW}
        {OTHER_ROW}
        %zipped = vector.interleave %row, %other : vector<4xf32> -> vector<8xf32>
    """
    lhs: Operand[VectorType]
    rhs: Operand[VectorType]
    result: Result[VectorType]

    def infer(self) -> Type:
        *rows, last = self.lhs.type.shape or (1,)
        return self.lhs.type.with_shape((*rows, 2 * last))

    def verify(self) -> None:
        self.require_types([self.rhs], [self.lhs.type], "the second vector")

    def semantics(self) -> Evaluator:
        shape = self.result.type.shape
        return lambda lhs, rhs: np.stack([lhs, rhs], axis=-1).reshape(shape)


@vector.op("deinterleave", PURE)
class Deinterleave(Op):
    """The elements at even positions of the last dimension, and those at odd ones."""

    syntax = "$source attr-dict : type($source) -> type($even, $odd)"
    example = f"""
        {ROW}
        %even, %odd = vector.deinterleave %row : vector<4xf32> -> vector<2xf32>
    """
    source: Operand[VectorType]
    even: Result[VectorType]
    odd: Result[VectorType]

    def infer(self) -> list[Type]:
        *rows, last = self.source.type.shape or (1,)
        self.require(last % 2 == 0, f"the last dimension of {self.source.type} must be even")
        return [self.source.type.with_shape((*rows, last // 2))] * 2

    def semantics(self) -> Evaluator:
        return lambda source: (source[..., ::2], source[..., 1::2])
