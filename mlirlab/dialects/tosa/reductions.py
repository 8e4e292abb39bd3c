"""Reductions along one axis."""

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, FLOAT, INTEGER, kind_of
from mlirlab.dialects.stablehlo.dialect import replaced
from mlirlab.dialects.tosa.dialect import tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import NUMBERS, ComparesFloats, OneResult, Tensor, narrowing, overflow, wide_dtype
from mlirlab.ir import REDUCES, Array, Evaluator, Int32, Shape
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import cast


class AlongAxis(OneResult):
    traits = OneResult.traits | REDUCES
    kinds = NUMBERS
    input: Tensor
    axis: Int32


class Reduction(AlongAxis):
    """The axis stays, with the size 1."""

    example = example_of("matrix", "2x1xf32", "axis = 1 : i32")

    def combiner(self) -> np.ufunc:
        raise NotImplementedError

    def shape_rule(self, input: Shape) -> Shape:
        self.require_axis(self.axis, input)
        return replaced(input, self.axis, 1)

    def evaluator(self) -> Evaluator:
        combine = self.combiner()
        return lambda input: combine.reduce(input, self.axis, keepdims=True)


class LogicalReduction(Reduction):
    kinds = (BOOLEAN,)
    example = example_of("flags", "3x1xi1", "axis = 1 : i32")


@tosa.op("reduce_all")
class ReduceAll(LogicalReduction):
    """Whether all are true along an axis."""

    def combiner(self) -> np.ufunc:
        return np.logical_and


@tosa.op("reduce_any")
class ReduceAny(LogicalReduction):
    """Whether any is true along an axis."""

    def combiner(self) -> np.ufunc:
        return np.logical_or


@tosa.op("reduce_max")
class ReduceMax(Reduction, ComparesFloats):
    """The greatest along an axis. A NaN wins, unless `nan_mode = IGNORE`."""

    def combiner(self) -> np.ufunc:
        return self.maximum()


@tosa.op("reduce_min")
class ReduceMin(Reduction, ComparesFloats):
    """The least along an axis. A NaN wins, unless `nan_mode = IGNORE`."""

    def combiner(self) -> np.ufunc:
        return self.minimum()


class Accumulation(Reduction):
    """Goes in ascending order. Floats narrower than f32 are accumulated in f32."""

    def accumulated(self, input: Array) -> Array:
        wide = cast(input, wide_dtype(self.element))
        if kind_of(self.element) == FLOAT:  # NumPy's `reduce` would go in pairs
            return self.combiner().accumulate(wide, self.axis).take([-1], self.axis)
        return self.combiner().reduce(wide, self.axis, keepdims=True)

    def evaluator(self) -> Evaluator:
        narrow = narrowing(self.element)
        return lambda input: narrow(self.accumulated(input))


@tosa.op("reduce_sum")
class ReduceSum(Accumulation, PartlyDefined):
    """The sum along an axis. An integer sum that overflows is undefined."""

    def combiner(self) -> np.ufunc:
        return np.add

    def undefined_cases(self) -> list[UndefinedCase]:
        return [] if self.refusal() else overflow(self.accumulated, self.element, "the sum")


@tosa.op("reduce_product", spellings=["tosa.reduce_prod"])
class ReduceProduct(Accumulation):
    """The product along an axis."""

    def combiner(self) -> np.ufunc:
        return np.multiply


@tosa.op("argmax")
class ArgMax(AlongAxis, ComparesFloats):
    """Where along an axis the greatest element first stands. A NaN is the greatest, unless `nan_mode = IGNORE`."""

    example = example_of("matrix", "2xi32", "axis = 1 : i32")

    def verify_elements(self) -> None:
        self.require_kind(INTEGER, self.result)

    def shape_rule(self, input: Shape) -> Shape:
        self.require_axis(self.axis, input)
        return input[: self.axis] + input[self.axis + 1 :]

    def evaluator(self) -> Evaluator:
        maximum, narrow, ignores_nans = self.maximum(), narrowing(self.result_element), self.ignores_nans

        def locate(input: Array) -> Array:
            is_greatest = input == maximum.reduce(input, self.axis, keepdims=True)
            if not ignores_nans:
                is_greatest |= input != input
            return narrow(np.argmax(is_greatest, self.axis))

        return locate
