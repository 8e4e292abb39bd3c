"""Shapes and sizes, and what can be worked out from them."""

import operator
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.shape.dialect import (
    SHAPE,
    SIZE,
    Computation,
    as_sizes,
    broadcast_shapes,
    example_of,
    listed,
    require_equal,
    shape,
)
from mlirlab.ir import (
    CONSTANT,
    MAY_FAIL,
    PURE,
    Array,
    Evaluator,
    IndexInt,
    Op,
    Operand,
    Result,
    TensorType,
    Type,
    index,
)
from mlirlab.ir.attributes import DenseElements
from mlirlab.ir.kinds import IntsKind
from mlirlab.runtime.numerics import same


@shape.op("const_shape", PURE | CONSTANT)
class ConstShape(Op):
    """A shape that is known."""

    syntax = "attr-dict $sizes : type($result)"
    example = "%a = shape.const_shape [2, 3] : tensor<2xindex>"
    ir_names = {"sizes": "shape"}
    sizes: Annotated[
        tuple[int, ...], IntsKind(lambda sizes: DenseElements(TensorType((len(sizes),), index), as_sizes(sizes)))
    ]
    result: Result

    def semantics(self) -> Evaluator:
        return lambda: as_sizes(self.sizes)


@shape.op("const_size", PURE)
class ConstSize(Op):
    """A size that is known."""

    syntax = "$value attr-dict"
    example = "%n = shape.const_size 4"
    value: IndexInt
    result: Result

    def infer(self) -> Type:
        return SIZE

    def semantics(self) -> Evaluator:
        return lambda: np.int64(self.value)


@shape.op("shape_of")
class ShapeOf(Computation):
    """The shape of a tensor."""

    example = example_of("%r = shape.shape_of %t : tensor<2x3xf32> -> tensor<2xindex>")
    arity = 1

    @staticmethod
    def function(tensor: Array) -> Array:
        return as_sizes(tensor.shape)


@shape.op("broadcast")
class Broadcast(Computation):
    """The shape to which all these broadcast."""

    example = example_of("%r = shape.broadcast %b, %a : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>")

    @staticmethod
    def function(*shapes: Array) -> Array:
        return broadcast_shapes(shapes)


@shape.op("any")
class Any(Computation):
    """One of several shapes that are known to be equal."""

    example = example_of("%r = shape.any %a, %a : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>")

    @staticmethod
    def function(*shapes: Array) -> Array:
        return shapes[0]


@shape.op("meet")
class Meet(Computation):
    """The shape or size that both must be."""

    example = example_of("%r = shape.meet %a, %a : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>")
    arity = 2

    @staticmethod
    def function(*shapes: Array) -> Array:
        require_equal(shapes)
        return shapes[0]


@shape.op("concat")
class Concat(Computation):
    """Joins two shapes."""

    example = example_of("%r = shape.concat %a, %b : tensor<2xindex>, tensor<2xindex> -> tensor<4xindex>")
    arity = 2

    @staticmethod
    def function(*shapes: Array) -> Array:
        return np.concatenate(shapes)


@shape.op("split_at", PURE | MAY_FAIL)
class SplitAt(Op):
    """The sizes before a position and those from it on. A negative position counts from the end."""

    example = example_of(
        '%head, %rest = "shape.split_at"(%s, %i) : (!shape.shape, index) -> (!shape.shape, !shape.shape)'
    )
    operand: Operand
    position: Operand
    head: Result
    tail: Result

    def semantics(self) -> Evaluator:
        def split(sizes: Array, position: Array) -> tuple[Array, Array]:
            self.require(abs(position) <= len(sizes), f"the shape {sizes.tolist()} cannot be split at {position}")
            return sizes[:position], sizes[position:]

        return split


@shape.op("rank")
class Rank(Computation):
    """How many dimensions a shape has."""

    example = example_of("%r = shape.rank %a : tensor<2xindex> -> index")
    arity = 1

    @staticmethod
    def function(sizes: Array) -> np.int64:
        return np.int64(len(sizes))


@shape.op("num_elements")
class NumElements(Computation):
    """The product of the sizes."""

    example = example_of("%r = shape.num_elements %a : tensor<2xindex> -> index")
    arity = 1
    function = np.prod


def _extent(sizes: Sequence[int], dim: int) -> np.int64:
    if not 0 <= dim < len(sizes):
        raise MLIRError(f"the shape {list(map(int, sizes))} has no dimension {dim}")
    return np.int64(sizes[dim])


@shape.op("get_extent")
class GetExtent(Computation):
    """One size of a shape."""

    example = example_of("%r = shape.get_extent %a, %i : tensor<2xindex>, index -> index")
    arity = 2
    function = _extent


@shape.op("dim")
class Dim(Computation):
    """One size of a tensor."""

    example = example_of("%r = shape.dim %t, %i : tensor<2x3xf32>, index -> index")
    arity = 2

    @staticmethod
    def function(tensor: Array, dim: int) -> np.int64:
        return _extent(tensor.shape, dim)


class Arithmetic(Computation):
    example = example_of("%r = $OP %n, %m : !shape.size, !shape.size -> !shape.size")
    arity = 2


def _require_one_rank(lhs: Array, rhs: Array) -> None:
    if lhs.shape != rhs.shape:
        raise MLIRError(f"{listed([lhs, rhs])} must have one rank")


@shape.op("add")
class Add(Arithmetic):
    """Adds sizes."""

    function = operator.add


@shape.op("mul")
class Mul(Arithmetic):
    """Multiplies sizes."""

    function = operator.mul


@shape.op("div")
class Div(Arithmetic):
    """Divides sizes, rounding down."""

    @staticmethod
    def function(lhs: Array, rhs: Array) -> Array:
        if rhs == 0:
            raise MLIRError(f"it divides {lhs} by zero")
        return lhs // rhs


@shape.op("max")
class Max(Arithmetic):
    """The greater size, or the greater of each pair of two shapes."""

    @staticmethod
    def function(lhs: Array, rhs: Array) -> Array:
        _require_one_rank(lhs, rhs)
        return np.maximum(lhs, rhs)


@shape.op("min")
class Min(Arithmetic):
    """The lesser size, or the lesser of each pair of two shapes."""

    @staticmethod
    def function(lhs: Array, rhs: Array) -> Array:
        _require_one_rank(lhs, rhs)
        return np.minimum(lhs, rhs)


@shape.op("from_extents")
class FromExtents(Computation):
    """A shape with these sizes."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.from_extents %i, %n : index, !shape.size")
    fixed = SHAPE

    @staticmethod
    def function(*sizes: Array) -> Array:
        return as_sizes(sizes)


@shape.op("from_extent_tensor")
class FromExtentTensor(Computation):
    """A tensor of sizes as a shape."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.from_extent_tensor %a : tensor<2xindex>")
    arity = 1
    fixed = SHAPE
    function = staticmethod(same)


@shape.op("to_extent_tensor")
class ToExtentTensor(Computation):
    """A shape as a tensor of sizes."""

    example = example_of("%r = shape.to_extent_tensor %s : !shape.shape -> tensor<2xindex>")
    arity = 1
    function = staticmethod(same)


@shape.op("value_as_shape")
class ValueAsShape(Computation):
    """A tensor of integers as a shape."""

    example = example_of("%r = shape.value_as_shape %a : tensor<2xindex> -> !shape.shape")
    arity = 1
    function = as_sizes


@shape.op("index_to_size")
class IndexToSize(Computation):
    """An index as a size."""

    syntax = "$inputs attr-dict"
    example = example_of("%r = shape.index_to_size %i")
    arity = 1
    fixed = SIZE
    function = staticmethod(same)


@shape.op("size_to_index")
class SizeToIndex(Computation):
    """A size as an index."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.size_to_index %n : !shape.size")
    arity = 1
    fixed = index
    function = staticmethod(same)
