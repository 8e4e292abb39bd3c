"""Ops that keep a tensor's elements and change its type: casts and reshapes."""

from dataclasses import replace

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import memref
from mlirlab.dialects.families.regrouping import Regrouping
from mlirlab.dialects.families.shapes import require_shape, reshaped
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.memref.expanding import Expanding
from mlirlab.dialects.memref.layouts import Layout, any_layout
from mlirlab.dialects.memref.reshapes import is_collapsible
from mlirlab.dialects.tensor.dialect import tensor
from mlirlab.dialects.tensor.elements import MATRIX, Dim
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    Array,
    Evaluator,
    IndexType,
    IntegerType,
    MayIgnoreContents,
    MemRefType,
    Op,
    Operand,
    Result,
    Shape,
    TensorType,
    Type,
    Value,
    index,
    rewriter,
    scalar_of,
)
from mlirlab.rewrite import BufferBuilder, Bufferizable, Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import MovesElements

CAST = "$source attr-dict : type($source) to type($result)"


@tensor.op("cast", PURE | MAY_FAIL)
class Cast(MovesElements, ViewLike, Bufferizable):
    """The same tensor, under a type that says more or less about its shape."""

    syntax = CAST
    example = f"""
        {MATRIX}
        %any_height = tensor.cast %t : tensor<2x3xi32> to tensor<?x3xi32>
    """
    source: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self.require(
            source.element == result.element,
            f"it cannot change the elements from {source.element} to {result.element}",
            hint="the casts of the arith dialect do that",
        )
        self.require(
            not result.ranked or source.admits(result.shape),
            f"no tensor is both a {source} and a {result}",
            hint="to change the shape, use tensor.collapse_shape, tensor.expand_shape or tensor.reshape",
        )

    def bufferize(self, build: BufferBuilder) -> Value:
        source, result = build.buffer(self.source), self.result.type
        if self.source.type.ranked and result.ranked:
            return memref.cast(build, source, replace(source.type_as(MemRefType), shape=result.shape))
        return memref.cast(build, source, any_layout(MemRefType(result.shape, result.element, result.ranked)))

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source: require_shape(source, type)


def cast(build: Builder, value: Value, type: Type) -> Value:
    """Build the cast, if one is needed, that gives a tensor this type."""
    return value if value.type == type else build(Cast, value, type=type)


@tensor.op("bitcast", PURE)
class Bitcast(Op):
    """Reads each element's bits as another type of the same width."""

    syntax = CAST
    example = f"""
        {MATRIX}
        %unsigned = tensor.bitcast %t : tensor<2x3xi32> to tensor<2x3xui32>
    """
    source: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        have_one_width = scalar_of(source).width == scalar_of(result).width
        self.require(have_one_width, f"{source.element} and {result.element} must have the same width")
        self.require(not result.ranked or source.admits(result.shape), f"{source} and {result} must have one shape")

    def semantics(self) -> Evaluator:
        type = self.result.type
        convert = numerics.bitcast(scalar_of(self.source.type), scalar_of(type))
        return lambda source: require_shape(convert(source), type)


@tensor.op("rank", PURE)
class Rank(MayIgnoreContents, Bufferizable):
    """The number of dimensions."""

    syntax = "$source attr-dict : type($source)"
    example = f"""
        {MATRIX}
        %two = tensor.rank %t : tensor<2x3xi32>
    """
    source: Operand[TensorType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def ignores_contents(self, value: Value) -> bool:
        return True

    def bufferize(self, build: BufferBuilder) -> Value:
        return build(memref.Rank, build.buffer(self.source))

    def semantics(self) -> Evaluator:
        return lambda source: np.int64(source.ndim)


@tensor.op("collapse_shape", PURE, spellings=["linalg.tensor_collapse_shape"])
class CollapseShape(Regrouping, Bufferizable):
    """Merges each group of neighbouring dimensions into one."""

    example = f"""
        {MATRIX}
        %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
    """

    def infer(self) -> Type | None:
        self.verify_groups(self.source.type)
        return None if self.results else self.source.type.with_shape(self.collapsed(self.source.type.shape))

    def verify(self) -> None:
        self.verify_sides(self.source.type, self.result.type)

    def bufferize(self, build: BufferBuilder) -> Value:
        source = build.buffer(self.source)
        type = source.type_as(MemRefType)
        if type.layout and not is_collapsible(Layout.of_type(type), self.reassociation, certainly=True):
            source = build.row_major(self.source)
        view = build(memref.CollapseShape, source, reassociation=self.reassociation)
        return memref.cast(build, view, replace(view.type_as(MemRefType), shape=self.result.type.shape))

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source: require_shape(reshaped(source, self.collapsed(source.shape)), type)


@tensor.op("expand_shape", PURE | MAY_FAIL, spellings=["linalg.tensor_expand_shape"])
class ExpandShape(Expanding, Bufferizable):
    """Splits each dimension into a group of dimensions."""

    example = f"""
        {MATRIX}
        %deep = tensor.expand_shape %t [[0], [1, 2]] output_shape [2, 3, 1] : tensor<2x3xi32> into tensor<2x3x1xi32>
    """
    dim_op = Dim

    def infer(self) -> Type | None:
        return None if self.results else self.source.type.with_shape(static(self.output_shape))

    def verify(self) -> None:
        self.verify_sides(self.result.type, self.source.type)
        self.require(
            self.result.type.admits(static(self.output_shape)),
            f"output_shape {list(self.output_shape)} does not match {self.result.type}",
        )

    def bufferize(self, build: BufferBuilder) -> Value:
        source = build.buffer(self.source)
        view = build.op(memref.ExpandShape, source, self.output_shape, reassociation=self.reassociation)
        rewriter.set_type(view.result, view.type_with(self.result.type.shape))
        return view.result

    def semantics(self) -> Evaluator:
        type = self.result.type

        def expand(source: Array, output_shape: Shape) -> Array:
            shape = numerics.check_shape(output_shape, source.dtype)
            if self.collapsed(shape) != source.shape:
                raise MLIRError(f"the shape {list(source.shape)} cannot be split into {list(shape)}")
            return require_shape(reshaped(source, shape), type)

        return expand


@tensor.op("reshape", PURE | MAY_FAIL)
class Reshape(ViewLike, Bufferizable):
    """The same elements in row-major order, in the shape that another tensor holds."""

    syntax = "$source($shape) attr-dict : functional-type"
    example = f"""
        {MATRIX}
        %shape = arith.constant dense<[3, 2]> : tensor<2xindex>
        %tall = tensor.reshape %t(%shape) : (tensor<2x3xi32>, tensor<2xindex>) -> tensor<3x2xi32>
    """
    source: Operand[TensorType]
    shape: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        source, shape, result = self.source.type, self.shape.type, self.result.type
        is_list = shape.rank == 1 and isinstance(shape.element, IntegerType | IndexType)
        self.require(is_list, f"expected the shape as a 1-d tensor of integers, found {shape}")
        self.require(source.element == result.element, f"{source} and {result} must have the same element type")
        if result.ranked:
            self.require(shape.shape == (result.rank,), f"{result} needs {plural(result.rank, 'size')}, found {shape}")
        if source.is_static and result.is_static:
            self.require(source.size == result.size, f"{source} has {source.size} elements, {result} {result.size}")

    def bufferize(self, build: BufferBuilder) -> Value:
        result = self.result.type
        type = MemRefType(result.shape, result.element, result.ranked)
        return build(memref.Reshape, build.row_major(self.source), build.row_major(self.shape), type=type)

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source, shape: require_shape(reshaped(source, numerics.check_shape(shape, source.dtype)), type)
