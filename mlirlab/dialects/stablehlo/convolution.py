"""Convolution, as one matrix product per group: every window of the input becomes a row."""

import math

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.attributes import ConvNumbers
from mlirlab.dialects.stablehlo.contractions import Contracting, matmul, stacked
from mlirlab.dialects.stablehlo.dialect import TYPES, pick, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.windows import Margins, Window
from mlirlab.ir import (
    DYNAMIC,
    REDUCES,
    Array,
    Bools,
    DenseIntRows,
    Int,
    Ints,
    Op,
    Operand,
    Shape,
    TensorType,
)
from mlirlab.ir.types import is_permutation, times
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.structured import LARGEST_FACTOR, chunks
from mlirlab.syntax import Directive, OpState, Parser, Printer


class WindowAttributes(Directive):
    """`{stride = [2], pad = [[0, 1]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]}`, each optional."""

    KEYS = ("stride", "pad", "lhs_dilate", "rhs_dilate", "reverse")

    def parse(self, parser: Parser, state: OpState) -> None:
        names = dict(zip(self.KEYS, self.names))
        for key, value in parser.dictionary().items():
            if key not in names:
                raise MLIRError(f"a window has no {key}", hint=f"it may have {', '.join(self.KEYS)}")
            state.attributes[names[key]] = value

    def print(self, printer: Printer, op: Op) -> None:
        entries = []
        for key, name in zip(self.KEYS, self.names):
            field = op.schema.fields[name]
            if field.value_in(op) is not None:
                entries.append(f"{key} = {field.kind.show(field.value_in(op), printer)}")
        printer.write(f"{{{', '.join(entries)}}}")


class Convolving(Contracting):
    window_strides: Ints | None = None
    lhs_dilation: Ints | None = None
    rhs_dilation: Ints | None = None
    window_reversal: Bools | None = None
    dimension_numbers: ConvNumbers
    feature_group_count: Int
    batch_group_count: Int

    def window(self, kernel: Shape, padding: Margins | None) -> Window:
        sizes = pick(kernel, self.dimension_numbers.kernel_spatial_dimensions)
        return Window.of(self, sizes, self.window_strides, padding, self.lhs_dilation, self.rhs_dilation)

    @property
    def reversed_dims(self) -> tuple[int, ...]:
        return tuple(dim for dim, is_reversed in enumerate(self.window_reversal or ()) if is_reversed)

    def convolved(self, lhs: Shape, rhs: Shape, padding: Margins | None) -> Shape:
        lhs_order, rhs_order, order = self.dimension_numbers.orders
        fits = len(lhs) == len(rhs) and all(is_permutation(dims, len(lhs)) for dims in self.dimension_numbers.orders)
        self.require(fits, f"dim_numbers must name each dimension once, for the ranks {len(lhs)} and {len(rhs)}")
        batch, *spatial, features = pick(lhs, lhs_order)
        *_, inputs, outputs = pick(rhs, rhs_order)
        feature_groups, batch_groups = self.feature_group_count, self.batch_group_count
        self.require(min(feature_groups, batch_groups) == 1, "one group count must be 1, and the other at least 1")
        self.common_shape([[features], [times(inputs, feature_groups)]], "the features of the input and of the kernel")
        for size, groups in ((batch, batch_groups), (outputs, feature_groups * batch_groups)):
            self.require(size == DYNAMIC or size % groups == 0, f"{size} cannot be split into {groups} groups")
        self.require_length(len(spatial), reverse=self.window_reversal or spatial)
        counts = self.window(rhs, padding).counts(tuple(spatial))
        sizes = (batch if batch == DYNAMIC else batch // batch_groups, *counts, outputs)
        return pick(sizes, np.argsort(order))

    def convolve(self, lhs: Array, rhs: Array, padding: Margins | None) -> Array:
        lhs_order, rhs_order, order = self.dimension_numbers.orders
        shape = pick(check_shape(self.convolved(lhs.shape, rhs.shape, padding), lhs.dtype), order)
        window, rank = self.window(rhs.shape, padding).with_idle_ends(), lhs.ndim
        groups = self.feature_group_count * self.batch_group_count
        lhs, rhs = lhs.transpose(lhs_order), np.flip(rhs.transpose(rhs_order), self.reversed_dims)
        if self.batch_group_count > 1:  # side by side, the groups of the batch are groups of features
            lhs = np.concatenate(np.split(lhs, groups), axis=-1)
        windows = window.view(lhs, 0)
        windows = windows.reshape(*windows.shape[:-1], groups, rhs.shape[-2])
        kernels = rhs.reshape(*rhs.shape[:-1], groups, rhs.shape[-1] // groups)
        kernels = stacked(kernels, [rank - 1], range(rank - 1), [rank])
        result = np.empty(shape, lhs.dtype)
        if not result.size:
            return result.transpose(np.argsort(order))
        places, whole_window = shape[:-1], (slice(None),) * rank
        budget = LARGEST_FACTOR * math.prod(places) // max(1, windows.size)
        for box in chunks(places, budget):  # the rows are copies, so take a few at a time
            part, target = windows[(*whole_window, *box)], result[box]
            rows = stacked(part, [2 * rank - 1], range(rank, 2 * rank - 1), [*range(rank), 2 * rank])
            target[...] = matmul(rows, kernels).transpose(1, 0, 2).reshape(target.shape)
        return result.transpose(np.argsort(order))


@stablehlo.op("convolution", REDUCES)
class Convolution(Convolving):
    """Slides a kernel over the input and sums the products. `dim_numbers` labels the dimensions of each tensor."""

    syntax = (
        "($lhs, $rhs) dim_numbers = $dimension_numbers, window = "
        f"WindowAttributes($window_strides, $padding, $lhs_dilation, $rhs_dilation, $window_reversal) {TYPES}"
    )
    example = with_samples("""
        %r = stablehlo.convolution(%image, %filter)
          dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 1]]}
          {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
          : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x3x1xf32>
    """)
    padding: DenseIntRows | None = None

    def shape_rule(self, lhs: Shape, rhs: Shape) -> Shape:
        return self.convolved(lhs, rhs, self.padding)

    def contract(self, lhs: Array, rhs: Array) -> Array:
        return self.convolve(lhs, rhs, self.padding)


@stablehlo.op("dynamic_conv")
class DynamicConv(Convolving):
    """`convolution`, with the padding as an operand."""

    example = with_samples("""
        %padding = stablehlo.constant dense<1> : tensor<1x2xi32>
        %r = "stablehlo.dynamic_conv"(%image, %filter, %padding) <{
          dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
          batch_group_count = 1 : i64, feature_group_count = 1 : i64
        }> : (tensor<1x4x1xf32>, tensor<2x1x1xf32>, tensor<1x2xi32>) -> tensor<1x?x1xf32>
    """)
    takes_sizes = True
    padding: Operand[TensorType]

    def shape_rule(self, lhs: Shape, rhs: Shape, padding: Shape) -> Shape:
        self.require_integers(self.padding)
        return self.convolved(lhs, rhs, [(DYNAMIC, DYNAMIC)] * (len(lhs) - 2))

    def contract(self, lhs: Array, rhs: Array, padding: Array) -> Array:
        self.require(padding.size == 2 * (lhs.ndim - 2), "padding needs a [low, high] pair per spatial dimension")
        return self.convolve(lhs, rhs, padding.reshape(-1, 2).tolist())
