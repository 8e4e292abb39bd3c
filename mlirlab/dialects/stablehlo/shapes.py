"""Ops that make tensors, or rearrange their elements without computing."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.no_ops import NoOpIfTypeStays
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.arithmetic import converter
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp, along, are_ranked, others, pick, replaced, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    BROADCASTS,
    CONSTANT,
    DYNAMIC,
    MOVES_DATA,
    PURE,
    REARRANGES,
    STAYS_ON_HOST,
    AnyAttr,
    Array,
    Evaluator,
    Int,
    Ints,
    Operand,
    Operands,
    Result,
    ScalarType,
    Shape,
    TensorType,
    Type,
    Value,
    i32,
    i64,
)
from mlirlab.ir.attributes import attribute_data, attribute_type, constant_attribute
from mlirlab.ir.types import plus
from mlirlab.rewrite import Builder
from mlirlab.rewrite.builder import require_type
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import CustomSyntax, Printer


@stablehlo.op("constant", PURE | CONSTANT)
class Constant(CustomSyntax):
    """A tensor of numbers."""

    syntax = "attr-dict TypedConstant($value)"
    other_syntax = (f"() {TYPES}",)
    example = "%weights = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>"
    value: AnyAttr
    result: Result[TensorType]

    def infer(self) -> Type | None:
        return None if self.results and self.refusal() else attribute_type(self.value)

    def print(self, printer: Printer) -> None:
        if self.refusal():
            printer.write(f"() {printer.dictionary(self)} : () -> {self.result.type}")
        else:
            super().print(printer)

    def refusal(self) -> str | None:
        return None if isinstance(self.result.type.element, ScalarType) else "quantized types are not supported"

    def semantics(self) -> Evaluator:
        data = attribute_data(self.value)[()]
        return lambda: data


def constant(build: Builder, value: Array | float, type: Type) -> Value:
    """Build a constant tensor from an array, or from one number for all its elements."""
    return build(Constant, value=constant_attribute(value, require_type(type, build.location)))


class Rearrangement(TensorOp):
    operand: Operand[TensorType]
    result: Result[TensorType]


class Shaping(TensorOp):
    """An op whose result type, or else an operand with an entry per dimension, says what shape to make."""

    result: Result[TensorType]

    def declared_shape(self, sizes: Shape | None = None) -> Shape:
        """`sizes` is the shape of the operand that lists the sizes, if there is one."""
        self.require(self.results, "its result type must be given")
        declared = self.result.type
        if sizes is None:
            self.require(declared.is_static, f"expected a static result type, found {declared}")
            return declared.shape
        self.require_integers(self.operands[-1])
        if declared.ranked:
            self.common_shape([sizes, (declared.rank,)], "the list of sizes and the rank of the result")
        return declared.shape

    def infer(self) -> Sequence[Type] | None:
        return super().infer() if are_ranked(self.results) else None

    def checked(self, sizes: Array | Shape) -> Shape:
        return check_shape(list(sizes), self.result.type.dtype)


class Counting(Shaping):
    result_elements = TensorOp.declared_elements
    iota_dimension: Int

    def shape_rule(self, *sizes: Shape) -> Shape:
        shape = self.declared_shape(*sizes)
        self.require_dims([self.iota_dimension], len(shape), "dim")
        return shape

    def evaluator(self) -> Evaluator:
        convert, dim = converter(i64, self.result_element), self.iota_dimension

        def count(sizes: Array | Shape = self.result.type.shape) -> Array:
            shape = self.checked(sizes)
            return np.broadcast_to(along(convert(np.arange(shape[dim])), dim, len(shape)), shape)

        return count


@stablehlo.op("iota")
class Iota(Counting):
    """Counts from 0 along one dimension."""

    syntax = "dim = $iota_dimension attr-dict : type($result)"
    example = "%columns = stablehlo.iota dim = 1 : tensor<2x3xi32>"


@stablehlo.op("dynamic_iota")
class DynamicIota(Counting):
    """`iota`, with the shape as an operand."""

    syntax = f"$output_shape, dim = $iota_dimension {TYPES}"
    example = with_samples("%r = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<2xi32>) -> tensor<?x?xf32>")
    takes_sizes = True
    output_shape: Operand[TensorType]


class Broadcasting(Shaping):
    operand: Operand[TensorType]
    broadcast_dimensions: Ints

    def shape_rule(self, shape: Shape, *sizes: Shape) -> Shape:
        return self.stretched(shape, self.declared_shape(*sizes))

    def stretched(self, shape: Shape, target: Shape) -> Shape:
        self.require_length(len(shape), dims=self.broadcast_dimensions)
        self.require_dims(self.broadcast_dimensions, len(target), "dims")
        for size, wanted in zip(shape, pick(target, self.broadcast_dimensions)):
            if size not in (1, wanted) and DYNAMIC not in (size, wanted):
                raise self.error(
                    f"the shape {shape_text(shape)} cannot be broadcast to {shape_text(target)}"
                    f" with dims = {list(self.broadcast_dimensions)}"
                )
        return target


def broadcast_in_dim(array: Array, dims: Sequence[int], shape: Shape) -> Array:
    ordered = array.transpose(sorted(range(len(dims)), key=lambda axis: dims[axis]))
    return np.broadcast_to(np.expand_dims(ordered, others(len(shape), dims)), shape)


@stablehlo.op("broadcast_in_dim", BROADCASTS)
class BroadcastInDim(Broadcasting, NoOpIfTypeStays):
    """Operand dimension `i` becomes result dimension `dims[i]`. New dimensions and those of size 1 repeat."""

    syntax = f"$operand, dims = $broadcast_dimensions {TYPES}"
    example = with_samples("%rows = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<3xf32>) -> tensor<2x3xf32>")

    def dimension_order(self) -> Sequence[int]:
        return self.broadcast_dimensions

    def evaluator(self) -> Evaluator:
        dims, shape = self.broadcast_dimensions, self.result.type.shape
        return lambda array: broadcast_in_dim(array, dims, shape)


@stablehlo.op("dynamic_broadcast_in_dim")
class DynamicBroadcastInDim(Broadcasting):
    """`broadcast_in_dim`, with the shape as an operand."""

    syntax = f"$operand, $output_dimensions, dims = $broadcast_dimensions {TYPES}"
    example = with_samples("""
        %r = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0]
          : (tensor<3xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    """)
    takes_sizes = True
    output_dimensions: Operand[TensorType]
    known_expanding_dimensions: Ints | None = None
    known_nonexpanding_dimensions: Ints | None = None

    def evaluator(self) -> Evaluator:
        dims = self.broadcast_dimensions
        return lambda array, sizes: broadcast_in_dim(array, dims, self.stretched(array.shape, self.checked(sizes)))


@stablehlo.op("broadcast", BROADCASTS)
class Broadcast(Rearrangement):
    """Adds leading dimensions, along which the operand repeats."""

    syntax = f"$operand, sizes = $broadcast_sizes {TYPES}"
    example = with_samples("%rows = stablehlo.broadcast %x, sizes = [2] : (tensor<3xf32>) -> tensor<2x3xf32>")
    broadcast_sizes: Ints

    def shape_rule(self, shape: Shape) -> Shape:
        return (*self.broadcast_sizes, *shape)

    def evaluator(self) -> Evaluator:
        return lambda array: np.broadcast_to(array, self.shape_rule(array.shape))


class Reshaping(Shaping):
    operand: Operand[TensorType]

    def shape_rule(self, shape: Shape, *sizes: Shape) -> Shape:
        return self.refilled(shape, self.declared_shape(*sizes))

    def refilled(self, shape: Shape, target: Shape) -> Shape:
        if DYNAMIC not in (*shape, *target) and math.prod(shape) != math.prod(target):
            raise self.error(f"{list(shape)} holds {math.prod(shape)} elements, but {list(target)} {math.prod(target)}")
        return target


@stablehlo.op("reshape", REARRANGES | STAYS_ON_HOST)
class Reshape(Reshaping, NoOpIfTypeStays):
    """The same elements, in the same row-major order, in another shape."""

    syntax = f"$operand {TYPES}"
    other_syntax = (f"($operand) {TYPES}",)
    example = with_samples("%r = stablehlo.reshape %matrix : (tensor<2x3xf32>) -> tensor<3x2xf32>")

    def evaluator(self) -> Evaluator:
        shape = self.result.type.shape
        return lambda array: array.reshape(shape)


@stablehlo.op("dynamic_reshape")
class DynamicReshape(Reshaping):
    """`reshape`, with the shape as an operand."""

    syntax = f"$operand, $output_shape {TYPES}"
    other_syntax = (f"($operand, $output_shape) {TYPES}",)
    example = with_samples(
        "%r = stablehlo.dynamic_reshape %matrix, %shape : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<?x?xf32>"
    )
    takes_sizes = True
    output_shape: Operand[TensorType]

    def evaluator(self) -> Evaluator:
        return lambda array, sizes: array.reshape(self.refilled(array.shape, self.checked(sizes)))


@stablehlo.op("transpose", REARRANGES)
class Transpose(Rearrangement, NoOpIfTypeStays):
    """Result dimension `i` is operand dimension `dims[i]`."""

    syntax = f"$operand, dims = $permutation {TYPES}"
    example = with_samples("%r = stablehlo.transpose %matrix, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>")
    permutation: Ints

    def shape_rule(self, shape: Shape) -> Shape:
        self.require_length(len(shape), dims=self.permutation)
        self.require_dims(self.permutation, len(shape), "dims")
        return pick(shape, self.permutation)

    def dimension_order(self) -> Sequence[int]:
        return self.permutation

    def evaluator(self) -> Evaluator:
        return lambda array: array.transpose(self.permutation)


@stablehlo.op("reverse")
class Reverse(Rearrangement):
    """Reverses the order along some dimensions."""

    syntax = "$operand, dims = $dimensions attr-dict : SameType($operand)"
    example = with_samples("%r = stablehlo.reverse %matrix, dims = [1] : tensor<2x3xf32>")
    dimensions: Ints

    def shape_rule(self, shape: Shape) -> Shape:
        self.require_dims(self.dimensions, len(shape), "dims")
        return shape

    def evaluator(self) -> Evaluator:
        return lambda array: np.flip(array, self.dimensions)


@stablehlo.op("concatenate", MOVES_DATA)
class Concatenate(TensorOp):
    """Joins tensors along one dimension."""

    syntax = f"$inputs, dim = $dimension {TYPES}"
    example = with_samples(
        "%r = stablehlo.concatenate %x, %y, dim = 0 : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>"
    )
    inputs: Operands[TensorType]
    dimension: Int
    result: Result[TensorType]

    def shape_rule(self, shapes: Sequence[Shape]) -> Shape:
        dim, total = self.dimension, 0
        for shape in shapes:
            self.require_dims([dim], len(shape), "dim")
            total = plus(total, shape[dim])
        return replaced(self.common_shape(replaced(shape, dim, DYNAMIC) for shape in shapes), dim, total)

    def verify(self) -> None:
        self.require_one_element_type(*self.inputs)

    def evaluator(self) -> Evaluator:
        return lambda arrays: np.concatenate(arrays, self.dimension)


@stablehlo.op("get_dimension_size", STAYS_ON_HOST)
class GetDimensionSize(Rearrangement):
    """The size of one dimension."""

    syntax = f"$operand, dim = $dimension {TYPES}"
    example = with_samples("%r = stablehlo.get_dimension_size %matrix, dim = 1 : (tensor<2x3xf32>) -> tensor<i32>")
    dimension: Int

    def shape_rule(self, shape: Shape) -> Shape:
        self.require_dims([self.dimension], len(shape), "dim")
        return ()

    def result_elements(self) -> Sequence[Type]:
        return [i32]

    def evaluator(self) -> Evaluator:
        return lambda array: np.int32(array.shape[self.dimension])


@stablehlo.op("set_dimension_size")
class SetDimensionSize(Rearrangement):
    """Keeps only the first `size` elements along one dimension."""

    syntax = f"$operand, $size, dim = $dimension {TYPES}"
    example = with_samples(
        "%r = stablehlo.set_dimension_size %x, %c1, dim = 0 : (tensor<3xf32>, tensor<i32>) -> tensor<?xf32>"
    )
    takes_sizes = True
    size: Operand[TensorType]
    dimension: Int

    def shape_rule(self, shape: Shape, size: Shape) -> Shape:
        self.require_dims([self.dimension], len(shape), "dim")
        self.require_scalars([size], "the size")
        return replaced(shape, self.dimension, DYNAMIC)

    def evaluator(self) -> Evaluator:
        def shorten(array: Array, size: Array) -> Array:
            held = array.shape[self.dimension]
            self.require(0 <= size <= held, f"expected a size from 0 to {held}, found {size}")
            return array.take(range(int(size)), self.dimension)

        return shorten
