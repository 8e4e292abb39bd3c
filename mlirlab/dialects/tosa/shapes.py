"""Arithmetic on `!tosa.shape`, for programs whose sizes are known only when they run."""

import operator
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from mlirlab.dialects.stablehlo.dialect import ceil_division
from mlirlab.dialects.tosa.dialect import ShapeType, TosaOp, tosa
from mlirlab.dialects.tosa.examples import shape_example
from mlirlab.dialects.tosa.tensor_ops import Sizes, Tensor
from mlirlab.ir import (
    COMMUTATIVE,
    MAY_FAIL,
    STAYS_ON_HOST,
    Array,
    Evaluator,
    Int32,
    Operands,
    Result,
    TensorType,
    Type,
    i32,
)
from mlirlab.rewrite import constant_of


class ShapeOp(TosaOp):
    traits = TosaOp.traits | STAYS_ON_HOST | MAY_FAIL
    result: Result[ShapeType]


@tosa.op("dim")
class Dim(ShapeOp):
    """One size of a tensor, as a shape of length 1."""

    example = shape_example("matrix", "axis = 1 : i32")
    input: Tensor
    axis: Int32

    def infer(self) -> Type:
        return ShapeType(1)

    def _require_axis(self, rank: int) -> None:
        self.require(0 <= self.axis < rank, f"there is no axis {self.axis} in a tensor of rank {rank}")

    def verify(self) -> None:
        if self.input.type.ranked:
            self._require_axis(self.input.type.rank)

    def semantics(self) -> Evaluator:
        def size(input: Array) -> Array:
            self._require_axis(input.ndim)
            return np.array([input.shape[self.axis]], np.int64)

        return size


@tosa.op("concat_shape")
class ConcatShape(ShapeOp):
    """Joins shapes."""

    example = shape_example("a b", length=2, a=[3], b=[2])
    inputs: Operands[ShapeType]

    def infer(self) -> Type:
        return ShapeType(sum(shape.type.length for shape in self.inputs))

    def semantics(self) -> Evaluator:
        return lambda inputs: np.array([size for shape in inputs for size in shape], np.int64)


@tosa.op("slice_shape")
class SliceShape(ShapeOp):
    """The `size` entries of a shape that begin at `start`."""

    example = shape_example("a one32 one32", a=[2, 3, 4])
    input: Sizes
    start: Tensor
    size: Tensor

    def _window(self, start: Array, size: Array) -> slice:
        first, count = start.item(), size.item()
        fits = 0 <= first <= self.input.type.length - count and count == self.result.type.length
        self.require(fits, f"{count} entries from {first} on of a {self.input.type} make no {self.result.type}")
        return slice(first, first + count)

    def verify(self) -> None:
        self.require_types([self.start, self.size], [TensorType((1,), i32)] * 2, "its start and its size")
        start, size = constant_of(self.start), constant_of(self.size)
        if start is not None and size is not None:
            self._window(start, size)

    def semantics(self) -> Evaluator:
        return lambda input, start, size: input[self._window(start, size)]


class Entrywise(ShapeOp):
    """Where TOSA gives no answer, as for a division by zero, it is an error."""

    function: ClassVar[Callable[..., int]]
    least: ClassVar[tuple[int, ...]] = ()  # for each operand, if the function needs that
    lhs: Sizes

    def infer(self) -> Type:
        return self.lhs.type

    def verify(self) -> None:
        self.require_types(self.operands, [self.lhs.type] * len(self.operands), "the operands")

    def entry(self, *entries: int) -> int:
        for entry, least in zip(entries, self.least):
            self.require(entry >= least, f"expected an entry of at least {least}, found {entry}")
        size = type(self).function(*entries)
        self.require(-(2**63) < size < 2**63, "a size overflows 64 bits")
        return size

    def semantics(self) -> Evaluator:
        return lambda *shapes: np.array(list(map(self.entry, *(shape.tolist() for shape in shapes))), np.int64)


class BinaryShapeOp(Entrywise):
    example = shape_example("a b", length=2, a=[5, 3], b=[3, 2])
    rhs: Sizes


@tosa.op("add_shape", COMMUTATIVE)
class AddShape(BinaryShapeOp):
    """Adds two shapes, entry by entry."""

    function = operator.add


@tosa.op("sub_shape")
class SubShape(BinaryShapeOp):
    """Subtracts, entry by entry."""

    example = shape_example("a b", length=2, a=[6, 7], b=[2, 5])
    function = operator.sub


@tosa.op("mul_shape", COMMUTATIVE)
class MulShape(BinaryShapeOp):
    """Multiplies, entry by entry."""

    function = operator.mul


@tosa.op("max_shape", COMMUTATIVE)
class MaxShape(BinaryShapeOp):
    """The greater of each two entries."""

    function = staticmethod(max)


@tosa.op("min_shape", COMMUTATIVE)
class MinShape(BinaryShapeOp):
    """The lesser of each two entries."""

    function = staticmethod(min)


@tosa.op("div_floor_shape")
class DivFloorShape(BinaryShapeOp):
    """Divides entry by entry, and rounds down."""

    function, least = operator.floordiv, (0, 1)


@tosa.op("div_ceil_shape")
class DivCeilShape(BinaryShapeOp):
    """Divides entry by entry, and rounds up."""

    function, least = ceil_division, (0, 1)


@tosa.op("mod_shape")
class ModShape(BinaryShapeOp):
    """The remainders, entry by entry."""

    example = shape_example("a b", length=2, a=[11, 7], b=[4, 6])
    function, least = operator.mod, (0, 1)


class UnaryShapeOp(Entrywise):
    example = shape_example("a", length=2, a=[2, 3])


@tosa.op("exp2_shape")
class Exp2Shape(UnaryShapeOp):
    """2 to the power of each entry."""

    least = (0,)

    @staticmethod
    def function(entry: int) -> int:
        return 2 ** min(entry, 63)  # which is enough to be refused


@tosa.op("log2_floor_shape")
class Log2FloorShape(UnaryShapeOp):
    """The binary logarithm of each entry, rounded down."""

    least = (1,)

    @staticmethod
    def function(entry: int) -> int:
        return entry.bit_length() - 1


@tosa.op("log2_ceil_shape")
class Log2CeilShape(UnaryShapeOp):
    """The binary logarithm of each entry, rounded up."""

    least = (1,)

    @staticmethod
    def function(entry: int) -> int:
        return (entry - 1).bit_length()
