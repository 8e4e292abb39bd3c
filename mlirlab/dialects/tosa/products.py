"""Sums of products: convolutions and matrix products. Each factor first loses its zero point."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, kind_of
from mlirlab.dialects.stablehlo.contractions import matmul
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.dialect import stored_element, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import NUMBERS, OneResult, Tensor, narrowing, offset_by, outside, wide_dtype
from mlirlab.dialects.tosa.windows import Sliding, taps
from mlirlab.ir import (
    DYNAMIC,
    REDUCES,
    AnyAttr,
    Array,
    Bool,
    DenseArray,
    Evaluator,
    IntegerType,
    Ints,
    ScalarType,
    Shape,
    Type,
    TypeAttr,
    f16,
    f32,
    i32,
    i64,
    shape_of,
)
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.types import plus, times
from mlirlab.runtime import fast_paths
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import cast
from mlirlab.syntax import OpState


class SumOfProducts(OneResult, PartlyDefined):
    """Its first two operands are the factors. Floats narrower than f32 are summed in f32, and rounded once."""

    traits = OneResult.traits | REDUCES
    kinds = NUMBERS

    def total(self, *operands: Array) -> Array:
        """The result, in `wide_dtype`."""
        raise NotImplementedError

    def centred(self, position: int, factor: Array, zero_point: Array) -> Array:
        wide = cast(factor, wide_dtype(self.result_element))
        offset = offset_by(zero_point, stored_element(self.operands[position]))
        return wide - offset if offset else wide

    def require_one_kind(self) -> None:
        self.require_kind(kind_of(self.element), *self.tensors)

    def require_bias(self, bias: Shape, channels: int) -> None:
        fits = DYNAMIC in (bias[0], channels) or bias[0] in (1, channels)
        self.require(fits, f"expected a bias for each of {channels} channels, or one for all, found {bias[0]}")

    def evaluator(self) -> Evaluator:
        narrow = narrowing(self.result_element)
        return lambda *operands: narrow(self.total(*operands))

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or kind_of(self.element) == FLOAT or self.result_element.width >= 64:
            return []
        element = self.result_element
        largest_product = 2 ** sum(stored_element(factor).width for factor in self.operands[:2])

        def overflows(*operands: Array) -> Array | bool:
            """Only a long sum or a large bias makes it worth computing again."""
            others = sum(int(np.abs(cast(other, np.int64)).max()) for other in operands[2:])
            if self.term_count(operands[1].shape) * largest_product + others < 2 ** (element.width - 1):
                return False
            return outside(self.total(*operands), element)

        return [UndefinedCase(f"the sum overflows {element}", overflows)]

    def term_count(self, second_factor: Shape) -> int:
        """How many products there are in one sum."""
        return math.prod(second_factor[1:])


@tosa.op("matmul")
class MatMul(SumOfProducts):
    """Multiplies two stacks of matrices."""

    ranks = (3, 3)
    data_count = 2
    example = example_of("stack other zero zero", "1x2x2xf32")
    a: Tensor
    b: Tensor
    a_zp: Tensor
    b_zp: Tensor

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if len(state.operands) == 2:
            a, b = map(stored_element, state.operands)
            old.add_zero_points(state, a_zp=a, b_zp=b)

    def verify_elements(self) -> None:
        self.require_one_kind()
        is_alike = self.element.width == stored_element(self.b).width
        self.require(is_alike, f"its factors must hold one element type, but are {self.a.type} and {self.b.type}")
        self.require_zero_point(self.a_zp, self.a)
        self.require_zero_point(self.b_zp, self.b)

    def shape_rule(self, a: Shape, b: Shape, *zero_points: Shape) -> Shape:
        self.common_size("the columns of the first factor and the rows of the second", a[2], b[1])
        return self.common_size("the batches", a[0], b[0]), a[1], b[2]

    def term_count(self, second_factor: Shape) -> int:
        return second_factor[1]

    def total(self, *operands: Array) -> Array:
        a, b, a_zp, b_zp = operands
        return matmul(self.centred(0, a, a_zp), self.centred(1, b, b_zp))


@tosa.op("fully_connected")
class FullyConnected(SumOfProducts):
    """`input @ weight.T + bias`. It left TOSA in 2025, for a conv2d with a window of one element."""

    ranks = (2, 2, 1)
    example = example_of("matrix weights bias", "2x2xf32")
    input: Tensor
    weight: Tensor
    bias: Tensor
    quantization_info: AnyAttr | None = None

    def zero_points(self) -> list[int]:
        return [old.zero_point_in(self.quantization_info, name) for name in ("input_zp", "weight_zp")]

    def verify_elements(self) -> None:
        self.require_one_kind()
        self.zero_points()

    def shape_rule(self, input: Shape, weight: Shape, bias: Shape) -> Shape:
        self.common_size("the channels of the input and of the weights", input[1], weight[1])
        self.require_bias(bias, weight[0])
        return input[0], weight[0]

    def total(self, *operands: Array) -> Array:
        (input, weight, bias), (input_zp, weight_zp) = operands, np.array(self.zero_points())
        products = matmul(self.centred(0, input, input_zp)[None], self.centred(1, weight, weight_zp).T[None])[0]
        return products + cast(bias, products.dtype)


def _accumulators(element: ScalarType) -> Sequence[Type]:
    """What TOSA allows a convolution of these elements to sum in, the usual one first. Empty if it does not say."""
    if kind_of(element) != FLOAT:
        return {8: [i32], 16: [IntegerType(48)]}.get(element.width, [])
    return {8: [f16, f32], 16: [f32, f16] if element == f16 else [f32], 32: [f32]}.get(element.width, [])


class Convolution(Sliding, SumOfProducts):
    """Unless a subclass says otherwise, the weights are `[output channel, ..., input channel]`."""

    ranks: ClassVar[tuple[int, ...]] = (4, 4, 1)
    data_count = 3
    weight: Tensor
    bias: Tensor
    input_zp: Tensor
    weight_zp: Tensor
    acc_type: TypeAttr
    local_bound: Bool = False

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if len(state.operands) == 3:
            input, weight, _ = map(stored_element, state.operands)
            old.add_zero_points(state, input_zp=input, weight_zp=weight)
            usual, *_ = _accumulators(input) or [f32 if kind_of(input) == FLOAT else i32]
            state.attributes.setdefault("acc_type", usual)

    def verify_elements(self) -> None:
        self.require_one_kind()
        if kind_of(self.element) == FLOAT:
            self.require_alike(self.bias, self.result)
        self.require_zero_point(self.input_zp, self.input)
        self.require_zero_point(self.weight_zp, self.weight)
        allowed = _accumulators(self.element)
        self.require(self.acc_type in allowed or not allowed, f"{self.element} cannot be summed in {self.acc_type}")

    def channels(self, input: Shape, weight: Shape) -> int:
        """Of the result."""
        self.common_size("the channels of the input and of the weights", input[-1], weight[-1])
        return weight[0]

    def shape_rule(self, input: Shape, weight: Shape, bias: Shape, *zero_points: Shape) -> Shape:
        channels = self.channels(input, weight)
        self.require_bias(bias, channels)
        return input[0], *self.places(input, weight), channels

    def weighted(self, under: Array, weight: Array, offset: tuple[int, ...]) -> Array:
        """What one place within the window adds to the result, with a row for each position."""
        return fast_paths.matmul(under.reshape(-1, under.shape[-1]), np.moveaxis(weight, 0, -1)[offset])

    def total(self, *operands: Array) -> Array:
        input, weight, bias, input_zp, weight_zp = operands
        input, weight = self.centred(0, input, input_zp), self.centred(1, weight, weight_zp)
        total = np.zeros(self.shape_rule(input.shape, weight.shape, bias.shape), input.dtype)
        for offset, under in taps(self.window(input.shape, weight.shape), input, 0):
            total += self.weighted(under, weight, offset).reshape(total.shape)
        return total + cast(bias, total.dtype)


_STEPS = "pad = array<i64: 0, 0, 1, 1>, stride = array<i64: 1, 2>, dilation = array<i64: 1, 2>, acc_type = f32"


class ForwardConvolution(Convolution):
    pad: Ints
    dilation: Ints

    def window(self, *shapes: Shape) -> Window:
        return self.padded_window(shapes[1][1:-1], self.pad, self.dilation)


@tosa.op("conv2d")
class Conv2D(ForwardConvolution):
    """Convolves `[batch, height, width, channel]` with `[output, height, width, channel]`, and adds a bias."""

    example = example_of("image filter bias zero zero", "1x2x2x1xf32", _STEPS)


@tosa.op("conv3d")
class Conv3D(ForwardConvolution):
    """As conv2d, with a depth before the height."""

    ranks = (5, 5, 1)
    example = example_of(
        "volume cube bias zero zero",
        "1x2x1x2x1xf32",
        "pad = array<i64: 1, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>,"
        " acc_type = f32",
    )


@tosa.op("depthwise_conv2d")
class DepthwiseConv2D(ForwardConvolution):
    """Convolves each channel by itself. With weights `[height, width, channel, m]`, each gives `m` of the result."""

    example = example_of("image taps bias zero zero", "1x2x2x2xf32", _STEPS)

    def window(self, *shapes: Shape) -> Window:
        return self.padded_window(shapes[1][:2], self.pad, self.dilation)

    def channels(self, input: Shape, weight: Shape) -> int:
        return times(self.common_size("the channels of the input and of the weights", input[-1], weight[2]), weight[3])

    def term_count(self, second_factor: Shape) -> int:
        return math.prod(second_factor[:2])

    def weighted(self, under: Array, weight: Array, offset: tuple[int, ...]) -> Array:
        return under[..., None] * weight[offset]


@tosa.op("transpose_conv2d")
class TransposeConv2D(Convolution):
    """Each element adds a copy of the weights, times itself, to the result. The copies lie `stride` apart.

    `out_pad` adds to the four sides of the result, or if negative cuts from them.
    """

    example = example_of(
        "image filter bias zero zero",
        "1x2x6x1xf32",
        "out_pad = array<i64: 0, 0, 1, -1>, stride = array<i64: 1, 2>, acc_type = f32",
    )
    out_pad: Ints

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """It once stated the shape of its result, which then decided how much lay at the bottom and the right."""
        super().upgrade(state)
        if "dilation" in state.attributes and set(old.take_integers(state, "dilation")) != {1}:
            raise MLIRError("a dilated transposed convolution is not supported")
        if state.attributes.pop("out_shape", None) is None or not state.types or len(state.operands) < 2:
            return
        pad = list(old.take_integers(state, "out_pad"))
        if len(pad) == 2:
            pad = [pad[0], 0, pad[1], 0]
        strides = IntsKind(tuple).read(state.attributes.get("stride", ()))
        shapes = [shape_of(type)[1:3] for type in (state.operands[0].type, state.operands[1].type, state.types[0])]
        for end, stride, size, kernel, wanted in zip(range(1, len(pad), 2), strides, *shapes):
            if DYNAMIC not in (size, kernel, wanted):
                pad[end] = wanted - (size - 1) * stride - kernel - pad[end - 1]
        state.attributes["out_pad"] = DenseArray(i64, tuple(pad))

    def window(self, *shapes: Shape) -> Window:
        """It is a convolution with the mirrored weights, of the input spread out by the stride."""
        self.require_length(2, stride=self.stride)
        self.require_length(4, out_pad=self.out_pad)
        sizes, margins = shapes[1][1:-1], []
        for size, before, after in zip(sizes, self.out_pad[::2], self.out_pad[1::2]):
            self.require(min(before, after) > -size or size == DYNAMIC, "out_pad cannot cut off a whole kernel")
            margins.append((plus(size, before - 1), plus(size, after - 1)))
        return Window.of(self, sizes, None, margins, base_dilations=self.stride)

    def weighted(self, under: Array, weight: Array, offset: tuple[int, ...]) -> Array:
        return super().weighted(under, np.flip(weight, (1, 2)), offset)
