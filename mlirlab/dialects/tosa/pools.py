"""The greatest and the mean of each window."""

import math
from functools import reduce

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import FLOAT, integer_range, kind_of
from mlirlab.dialects.stablehlo.windows import Window
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.dialect import tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.scaling import apply_scale
from mlirlab.dialects.tosa.tensor_ops import (
    ComparesFloats,
    Tensor,
    narrowing,
    offset_by,
    overflow,
    wide_dtype,
)
from mlirlab.dialects.tosa.windows import Sliding, taps
from mlirlab.ir import Array, Evaluator, Ints, Shape, Type, TypeAttr, f16, f32, i32
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import cast
from mlirlab.syntax import OpState

_WINDOW = "kernel = array<i64: 2, 2>, stride = array<i64: 1, 2>, pad = array<i64: 0, 0, 1, 0>"


class Pool(Sliding):
    ranks = (4,)
    data_count = 1
    kernel: Ints
    pad: Ints

    def window(self, *shapes: Shape) -> Window:
        self.require_length(2, kernel=self.kernel)
        window = self.padded_window(self.kernel, self.pad)
        is_small = all(max(low, high) < size for low, high, size in zip(window.lows, window.highs, self.kernel))
        self.require(is_small, f"the padding {list(self.pad)} must be less than the kernel {list(self.kernel)}")
        return window

    def shape_rule(self, input: Shape, *zero_points: Shape) -> Shape:
        return input[0], *self.places(input), input[-1]


@tosa.op("max_pool2d")
class MaxPool2D(Pool, ComparesFloats):
    """The greatest element in each window of `[batch, height, width, channel]`. The padding does not count."""

    example = example_of("image", "1x1x2x1xf32", _WINDOW)

    def evaluator(self) -> Evaluator:
        window, maximum, fill = self.window(), self.maximum(), self.element.dtype.type(self.below_all())
        return lambda input: reduce(maximum, (under for _, under in taps(window, input, fill)))


def reciprocal_scale(count: Array) -> tuple[Array, Array]:
    """The multiplier and the shift with which `apply_scale` divides by `count`."""
    _, bits = np.frexp(count - 1)  # the least with count <= 2**bits
    return ((2**30 + 1) << cast(bits, np.int64)) // count, 30 + bits


@tosa.op("avg_pool2d")
class AvgPool2D(Pool, PartlyDefined):
    """The mean of each window of `[batch, height, width, channel]`. The padding does not count."""

    example = example_of("image zero zero", "1x1x2x1xf32", f"{_WINDOW}, acc_type = f32")
    input_zp: Tensor
    output_zp: Tensor
    acc_type: TypeAttr

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if len(state.operands) == 1:
            state.attributes.setdefault("acc_type", f32 if kind_of(old.result_element(state)) == FLOAT else i32)
        old.add_unary_zero_points(state)

    def verify_elements(self) -> None:
        super().verify_elements()
        self.require_zero_point(self.input_zp, self.input)
        self.require_zero_point(self.output_zp, self.result)
        if kind_of(self.element) == FLOAT:
            allowed: list[Type] = [f16, f32] if self.element == f16 or self.element.width == 8 else [f32]
        else:
            allowed = [i32]
        self.require(self.acc_type in allowed, f"{self.element} cannot be summed in {self.acc_type}")

    def _sums(self, input: Array) -> Array:
        return reduce(np.add, (under for _, under in taps(self.window(), input, 0)))

    def _totals(self, input: Array, input_zp: Array, output_zp: Array) -> Array:
        return self._sums(cast(input, wide_dtype(self.element)) - offset_by(input_zp, self.element))

    def evaluator(self) -> Evaluator:
        element, narrow = self.element, narrowing(self.element)

        def average(input: Array, input_zp: Array, output_zp: Array) -> Array:
            totals = self._totals(input, input_zp, output_zp)
            counts = self._sums(np.ones((1, *input.shape[1:-1], 1), totals.dtype))
            if kind_of(element) == FLOAT:
                return narrow(totals / counts)
            means = apply_scale(totals, *reciprocal_scale(counts)) + offset_by(output_zp, element)
            return narrow(np.clip(means, *integer_range(element)))

        return average

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or kind_of(self.element) == FLOAT or math.prod(self.kernel) << self.element.width < 2**31:
            return []
        return overflow(self._totals, i32, "the sum")
