"""The chlo ops that are not elementwise."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.chlo.dialect import chlo
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.attributes import PRECISIONS, Dims, DotDims, StructKind, enum
from mlirlab.dialects.stablehlo.contractions import Contracting, dot_general
from mlirlab.dialects.stablehlo.control import ControlFlow
from mlirlab.dialects.stablehlo.dialect import TensorOp, along, others, pick
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.shapes import Rearrangement, broadcast_in_dim
from mlirlab.dialects.stablehlo.sorting import TakesTopK, top_k
from mlirlab.ir import (
    DYNAMIC,
    REDUCES,
    AnyAttr,
    Array,
    Bool,
    Carried,
    DialectAttr,
    Evaluator,
    Int,
    KnownValues,
    LoopLike,
    Operand,
    Operands,
    Region,
    Result,
    Shape,
    TensorType,
    Type,
    Value,
    i32,
    shape_of,
)
from mlirlab.ir.attributes import attribute_data
from mlirlab.ir.kinds import ListKind
from mlirlab.runtime.values import ArrayBody
from mlirlab.syntax import OpState, Upgradable


@chlo.op("constant")
class Constant(hlo.Constant):
    """A tensor of numbers."""

    example = "%weights = chlo.constant dense<[1.0, 2.0]> : tensor<2xf32>"


@chlo.op("constant_like")
class ConstantLike(Rearrangement):
    """One number, in the shape of the operand."""

    example = with_samples('%r = "chlo.constant_like"(%x) <{value = 2.0 : f32}> : (tensor<3xf32>) -> tensor<3xf32>')
    result_elements = TensorOp.declared_elements
    value: AnyAttr

    @property
    def number(self) -> Array:
        if isinstance(self.value, DialectAttr):  # #complex.number<:f32 1.0, 0.0>
            real, imaginary = (self.value.body or "").replace(",", " ").split()[-2:]
            return self.result.type.dtype.type(complex(float(real), float(imaginary)))
        return attribute_data(self.value).astype(self.result.type.dtype)

    def shape_rule(self, shape: Shape) -> Shape:
        return shape

    def evaluator(self) -> Evaluator:
        number = self.number
        return lambda array: np.broadcast_to(number, array.shape)


@chlo.op("top_k", spellings=["mhlo.topk"])
class TopK(TakesTopK):
    """The `k` greatest elements along the last dimension, and their positions."""

    syntax = (
        "($operand, k = $k{? , largest = $largest ?}) attr-dict : type($operand) -> (type($values), type($indices))"
    )
    example = with_samples("%values, %at = chlo.top_k(%y, k = 2) : tensor<3xf32> -> (tensor<2xf32>, tensor<2xi32>)")
    operand: Operand[TensorType]
    values: Result[TensorType]
    indices: Result[TensorType]

    def shape_rule(self, shape: Shape) -> list[Shape]:
        fits = shape and self.k >= 0 and (self.k <= shape[-1] or shape[-1] == DYNAMIC)
        self.require(fits, f"there are no {self.k} elements along the last dimension of {shape_text(shape)}")
        return [(*shape[:-1], self.k)] * 2

    def result_elements(self) -> Sequence[Type]:
        return [self.element, i32]

    def evaluator(self) -> Evaluator:
        return lambda array: top_k(array, self.k, self.element, self.largest)


class RaggedDims(NamedTuple):
    lhs_batching_dimensions: Dims = ()
    rhs_batching_dimensions: Dims = ()
    lhs_contracting_dimensions: Dims = ()
    rhs_contracting_dimensions: Dims = ()
    lhs_ragged_dimensions: Dims = ()
    rhs_group_dimensions: Dims = ()


@chlo.op("ragged_dot", REDUCES)
class RaggedDot(Contracting):
    """A `dot_general` in which one dimension of the left side is cut into groups, as in a mixture of experts.

    Groups of rows each meet their own slice of the right side. Groups of a contracting dimension each give a result.
    """

    example = with_samples("""
        %experts = stablehlo.constant dense<[[[1.0], [0.0], [0.0]], [[0.0], [0.0], [2.0]]]> : tensor<2x3x1xf32>
        %sizes = stablehlo.constant dense<[1, 1]> : tensor<2xi32>
        %r = "chlo.ragged_dot"(%matrix, %experts, %sizes) <{
          ragged_dot_dimension_numbers = #chlo.ragged_dot<
            lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
            lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>
        }> : (tensor<2x3xf32>, tensor<2x3x1xf32>, tensor<2xi32>) -> tensor<2x1xf32>
    """)
    group_sizes: Operand[TensorType]
    ragged_dot_dimension_numbers: Annotated[RaggedDims, StructKind("#chlo.ragged_dot", RaggedDims)]
    precision_config: Annotated[tuple[str, ...], ListKind(enum("precision", PRECISIONS, "chlo"))] | None = None

    def shape_rule(self, lhs: Shape, rhs: Shape, sizes: Shape) -> Shape:
        lhs_batch, rhs_batch, lhs_summed, rhs_summed, ragged, group = self.ragged_dot_dimension_numbers
        self.require(len(ragged) == 1 and sizes, "it needs one ragged dimension, and a list of group sizes")
        self.require_dims(ragged, len(lhs), "lhs_ragged_dimensions")
        self.require_dims(lhs_batch + lhs_summed, len(lhs), "the dimensions named for the left side")
        self.require_dims(rhs_batch + rhs_summed + group, len(rhs), "the dimensions named for the right side")
        self.common_shape([pick(lhs, lhs_batch + lhs_summed), pick(rhs, rhs_batch + rhs_summed)], "paired dimensions")
        rows, columns = others(len(lhs), lhs_batch, lhs_summed), others(len(rhs), rhs_batch, rhs_summed, group)
        self.common_shape([pick(rhs, group), sizes[-1:] if ragged[0] in rows else ()], "the groups of the two sides")
        return (sizes[-1:] if ragged[0] in lhs_summed else ()) + pick(lhs, lhs_batch + rows) + pick(rhs, columns)

    def contract(self, lhs: Array, rhs: Array, sizes: Array) -> Array:
        lhs_batch, rhs_batch, lhs_summed, rhs_summed, (ragged,), group = self.ragged_dot_dimension_numbers
        if ragged in lhs_batch:
            return dot_general(lhs, rhs, DotDims(lhs_batch, rhs_batch, lhs_summed, rhs_summed))
        # Leading dimensions of the sizes are the batch, then those of the ragged one's kind that come before it.
        alike = others(lhs.ndim, lhs_batch, lhs_summed) if group else lhs_summed
        leading = (*lhs_batch, *alike)[: sizes.ndim - 1]
        ends, positions = np.cumsum(sizes, -1), along(np.arange(lhs.shape[ragged]), ragged, lhs.ndim)
        kept = others(rhs.ndim, group)
        dims = DotDims(lhs_batch, tuple(map(kept.index, rhs_batch)), lhs_summed, tuple(map(kept.index, rhs_summed)))
        products = []
        for k in range(sizes.shape[-1]):
            start, end = (broadcast_in_dim(bound[..., k], leading, lhs.shape) for bound in (ends - sizes, ends))
            own = np.where((start <= positions) & (positions < end), lhs, 0)
            products.append(dot_general(own, rhs.take(k, group[0]) if group else rhs, dims))
        return np.sum(products, 0, lhs.dtype) if group else np.stack(products)


@chlo.op("scan")
class Scan(ControlFlow, LoopLike, Upgradable):
    """Runs a region on each slice along a dimension. It returns a slice of each output, then the values to carry on."""

    syntax = "($inputs) inits($inits) dimension = $dimension attr-dict-with-keyword $body : functional-type"
    example = with_samples("""
        %sums, %total = chlo.scan(%y) inits(%zero) dimension = 0 {
        ^bb0(%term: tensor<f32>, %so_far: tensor<f32>):
          %sum = stablehlo.add %term, %so_far : tensor<f32>
          stablehlo.return %sum, %sum : tensor<f32>, tensor<f32>
        } : (tensor<3xf32>, tensor<f32>) -> (tensor<3xf32>, tensor<f32>)
    """)
    inputs: Operands[TensorType]
    inits: Operands[TensorType]
    dimension: Int
    scan_dim_size: Int | None = None
    is_reverse: Bool = False
    body: Region

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.attributes.pop("resultSegmentSizes", None)

    @property
    def stacked(self) -> list[Value]:
        """The results that are put together from slices. The carried values come after them."""
        return self.results[: len(self.results) - len(self.inits)]

    def _slice_type(self, value: Value) -> Type:
        type = value.type_as(TensorType)
        self.require(0 <= self.dimension < type.rank, f"there is no dimension {self.dimension}")
        return type.with_shape(pick(type.shape, others(type.rank, [self.dimension])))

    def verify(self) -> None:
        self.require(self.inputs or self.scan_dim_size is not None, "it needs an input or scan_dim_size")
        carried = [value.type for value in self.inits]
        takes, returns = ([*map(self._slice_type, values), *carried] for values in (self.inputs, self.stacked))
        self.require_region(self.body, takes, returns)
        lengths = {shape_of(value.type)[self.dimension] for value in (*self.inputs, *self.stacked)} - {DYNAMIC}
        self.require(len(lengths) < 2, f"the inputs and outputs must have one length, but have {sorted(lengths)}")

    def carried(self) -> list[Carried]:
        return list(map(Carried, self.inits, self.body.args[len(self.inputs) :], self.results[len(self.stacked) :]))

    def trip_count(self, known: KnownValues) -> int | None:
        if not self.inputs:
            return self.scan_dim_size
        length = max(value.type.shape[self.dimension] for value in self.inputs)
        return None if length == DYNAMIC else length

    def semantics(self) -> Evaluator:
        dim, stacked = self.dimension, self.stacked
        step = -1 if self.is_reverse else 1

        def scan(arrays: Sequence[Array], carried: Sequence[Array], body: ArrayBody) -> list[Array]:
            lengths = {array.shape[dim] for array in arrays} or {self.scan_dim_size or 0}
            self.require(len(lengths) == 1, f"the inputs differ in length: {lengths}")
            rows = []
            for k in range(lengths.pop())[::step]:
                values = body(*[array.take(k, dim) for array in arrays], *carried)
                rows.append(values[: len(stacked)])
                carried = values[len(stacked) :]
            if rows:
                outputs = [np.stack(slices[::step], dim) for slices in zip(*rows)]
            else:
                outputs = [np.empty([max(size, 0) for size in shape_of(v.type)], v.type.dtype) for v in stacked]
            return [*outputs, *carried]

        return scan
