"""Ops that keep a tensor's elements and change its type: casts and reshapes."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import arith
from mlirlab.dialects.families.shapes import require_shape, reshaped
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.tensor.dialect import tensor
from mlirlab.dialects.tensor.elements import MATRIX
from mlirlab.dialects.tensor.sizes import Size, size_of
from mlirlab.ir import (
    DYNAMIC,
    MAY_FAIL,
    PURE,
    REARRANGES,
    Array,
    Evaluator,
    IndexType,
    IntegerType,
    IntLists,
    MayIgnoreContents,
    Mixed,
    Op,
    Operand,
    Result,
    Shape,
    ShapedType,
    TensorType,
    Type,
    Value,
    i64,
    index,
    scalar_of,
    shape_of,
)
from mlirlab.ir.attributes import DenseArray
from mlirlab.ir.types import shapes_agree
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import MovesElements
from mlirlab.syntax import OpState, Upgradable

CAST = "$source attr-dict : type($source) to type($result)"


@tensor.op("cast", PURE | MAY_FAIL)
class Cast(MovesElements, ViewLike):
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
class Rank(MayIgnoreContents):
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

    def semantics(self) -> Evaluator:
        return lambda source: np.int64(source.ndim)


def _product(sizes: list[int]) -> int:
    return DYNAMIC if DYNAMIC in sizes else math.prod(sizes)


class Regrouping(MovesElements, ViewLike):
    """Each group of `reassociation` lists the dimensions of the expanded side that make one of the collapsed side."""

    traits = REARRANGES
    source: Operand[TensorType]
    reassociation: IntLists
    result: Result[TensorType]

    def collapsed(self, shape: Shape) -> Shape:
        return tuple(_product([shape[axis] for axis in group]) for group in self.reassociation)

    def verify_groups(self, expanded: ShapedType) -> None:
        groups = self.reassociation
        self.require(expanded.ranked, f"{expanded} has no rank")
        if not groups:
            self.require(set(expanded.shape) <= {1, DYNAMIC}, f"{expanded} must hold one element to match a 0-d tensor")
        elif not all(groups) or [axis for group in groups for axis in group] != list(range(expanded.rank)):
            raise self.error(f"the groups must list the {plural(expanded.rank, 'dimension')} of {expanded} in order")

    def verify_sides(self, expanded: ShapedType, collapsed: ShapedType) -> None:
        self.verify_groups(expanded)
        expected = expanded.with_shape(self.collapsed(expanded.shape))
        if expected.element != collapsed.element or not shapes_agree(expected.shape, collapsed.shape):
            raise self.error(f"these groups turn {expanded} into {expected}, but the other type is {collapsed}")


@tensor.op("collapse_shape", PURE, spellings=["linalg.tensor_collapse_shape"])
class CollapseShape(Regrouping):
    """Merges each group of neighbouring dimensions into one."""

    syntax = "$source $reassociation attr-dict : type($source) into type($result)"
    example = f"""
        {MATRIX}
        %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
    """

    def infer(self) -> Type | None:
        self.verify_groups(self.source.type)
        return None if self.results else self.source.type.with_shape(self.collapsed(self.source.type.shape))

    def verify(self) -> None:
        self.verify_sides(self.source.type, self.result.type)

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source: require_shape(reshaped(source, self.collapsed(source.shape)), type)


@tensor.op("expand_shape", PURE | MAY_FAIL, spellings=["linalg.tensor_expand_shape"])
class ExpandShape(Regrouping, Upgradable):
    """Splits each dimension into a group of dimensions."""

    syntax = "$source $reassociation output_shape [$output_shape] attr-dict : type($source) into type($result)"
    other_syntax = (CollapseShape.syntax,)
    example = f"""
        {MATRIX}
        %deep = tensor.expand_shape %t [[0], [1, 2]] output_shape [2, 3, 1] : tensor<2x3xi32> into tensor<2x3x1xi32>
    """
    output_shape: Mixed

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until 2024 there was no `output_shape`: a group had one dynamic size at most, found by division."""
        if "output_shape" in state.fields or "static_output_shape" in state.attributes or not state.types:
            return
        if state.is_generic:
            if not state.operands:
                raise MLIRError("the operand source is missing")
            groups = cls.schema.fields["reassociation"].kind.read(state.attributes.get("reassociation", ()))
            sizes = _implied_sizes(state, state.operands[0], groups)
            state.operands += [size for size in sizes if isinstance(size, Value)]
            state.attributes["static_output_shape"] = DenseArray(i64, static(sizes))
        else:
            state.fields["output_shape"] = _implied_sizes(state, state.fields["source"], state.fields["reassociation"])

    def infer(self) -> Type | None:
        return None if self.results else self.source.type.with_shape(static(self.output_shape))

    def verify(self) -> None:
        self.verify_sides(self.result.type, self.source.type)
        self.require(
            self.result.type.admits(static(self.output_shape)),
            f"output_shape {list(self.output_shape)} does not match {self.result.type}",
        )

    def semantics(self) -> Evaluator:
        type = self.result.type

        def expand(source: Array, output_shape: Shape) -> Array:
            shape = numerics.check_shape(output_shape, source.dtype)
            if self.collapsed(shape) != source.shape:
                raise MLIRError(f"the shape {list(source.shape)} cannot be split into {list(shape)}")
            return require_shape(reshaped(source, shape), type)

        return expand


def _implied_sizes(state: OpState, source: Value, groups: Sequence[Sequence[int]]) -> list[Size]:
    shape = shape_of(state.types[0]) if state.types else ()
    sizes: list[Size] = list(shape)
    build = Builder(state.block, location=state.location)
    for axis, group in enumerate(groups[: len(shape_of(source.type))]):
        dynamic = [inner for inner, size in enumerate(shape) if inner in group and size == DYNAMIC]
        if len(dynamic) > 1:
            raise MLIRError("a group with several dynamic sizes needs an output_shape")
        if dynamic:
            known = math.prod(size for inner, size in enumerate(shape) if inner in group and size != DYNAMIC) or 1
            whole = size_of(build, source, axis)
            if not isinstance(whole, Value):
                whole //= known
            elif known > 1:
                whole = build(arith.DivUI, whole, arith.constant(build, known))
            sizes[dynamic[0]] = whole
    return [1 if size == DYNAMIC else size for size in sizes]


@tensor.op("reshape", PURE | MAY_FAIL)
class Reshape(ViewLike):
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

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda source, shape: require_shape(reshaped(source, numerics.check_shape(shape, source.dtype)), type)
