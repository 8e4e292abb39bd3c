"""Batch normalization. Statistics are taken over every dimension but that of the features."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import FLOAT, kind_of
from mlirlab.dialects.stablehlo.dialect import TensorOp, along, others, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    Array,
    Evaluator,
    Float,
    Int,
    Operand,
    Results,
    Shape,
    TensorType,
    Type,
)
from mlirlab.runtime.numerics import to_float

_ATTRIBUTES = "<{epsilon = 0.001 : f32, feature_index = 1 : i64}>"


class Arithmetic(Protocol):
    """An array, or what builds the ops that compute one."""

    def __add__(self, other: Self | float, /) -> Self: ...
    def __sub__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self, /) -> Self: ...
    def __truediv__(self, other: Self, /) -> Self: ...
    def __pow__(self, exponent: float, /) -> Self: ...


Tensor = TypeVar("Tensor", bound=Arithmetic)


class BatchNorm(TensorOp):
    """`equations` are written with operators alone, so that they can also build IR.

    Each operand broadcasts against the first, and so does what `total` returns: a sum of `count` per feature.
    """

    operand: Operand[TensorType]
    scale: Operand[TensorType]
    epsilon: Float
    feature_index: Int
    outputs: Results[TensorType]

    def equations(self, total: Callable[[Tensor], Tensor], count: Tensor, *operands: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def is_per_feature(self, position: int) -> bool:
        return position > 0 and self.schema.operands[position].name != "grad_output"

    def shape_rule(self, *shapes: Shape) -> list[Shape]:
        self.require(kind_of(self.element) == FLOAT, f"expected floats, found {self.operand.type}")
        self.require_one_element_type(*self.operands)
        self.require_dims([self.feature_index], len(shapes[0]), "feature_index")
        whole = self.common_shape(shape for k, shape in enumerate(shapes) if not self.is_per_feature(k))
        vectors = [shape for k, shape in enumerate(shapes) if self.is_per_feature(k)]
        features = self.common_shape([[whole[self.feature_index]], *vectors], "the features")
        return [whole] if isinstance(self, BatchNormInference) else [whole, features, features]

    def result_elements(self) -> Sequence[Type]:
        return [self.element] * 3

    def evaluator(self) -> Evaluator:
        def normalize(*arrays: Array) -> list[Array]:
            dim, rank = self.feature_index, arrays[0].ndim
            wide = [along(a, dim, rank) if self.is_per_feature(k) else a for k, a in enumerate(arrays)]
            whole, *vectors = self.equations(
                lambda array: array.sum(others(rank, [dim]), keepdims=True),
                np.asarray(np.prod(np.delete(arrays[0].shape, dim))),
                *(array.astype(np.float64) for array in wide),
            )
            return [to_float(array, self.element) for array in (whole, *map(np.ravel, vectors))]

        return normalize


@stablehlo.op("batch_norm_inference")
class BatchNormInference(BatchNorm):
    """`(operand - mean) / sqrt(variance + epsilon) * scale + offset`, for each feature."""

    example = with_samples(f"""
        %r = "stablehlo.batch_norm_inference"(%matrix, %y, %x, %x, %y) {_ATTRIBUTES}
          : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    """)
    offset: Operand[TensorType]
    mean: Operand[TensorType]
    variance: Operand[TensorType]

    def equations(self, total: Callable[[Tensor], Tensor], count: Tensor, *operands: Tensor) -> Sequence[Tensor]:
        x, scale, offset, mean, variance = operands
        return [(x - mean) / (variance + self.epsilon) ** 0.5 * scale + offset]


@stablehlo.op("batch_norm_training")
class BatchNormTraining(BatchNorm):
    """Normalizes with the operand's own mean and variance, and returns those too."""

    example = with_samples(f"""
        %r, %mean, %variance = "stablehlo.batch_norm_training"(%matrix, %y, %x) {_ATTRIBUTES}
          : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>)
    """)
    offset: Operand[TensorType]

    def equations(self, total: Callable[[Tensor], Tensor], count: Tensor, *operands: Tensor) -> Sequence[Tensor]:
        x, scale, offset = operands
        mean = total(x) / count
        centered = x - mean
        variance = total(centered * centered) / count
        return centered / (variance + self.epsilon) ** 0.5 * scale + offset, mean, variance


@stablehlo.op("batch_norm_grad")
class BatchNormGrad(BatchNorm):
    """The gradients of `batch_norm_training` for its operand, scale and offset."""

    example = with_samples(f"""
        %r:3 = "stablehlo.batch_norm_grad"(%matrix, %y, %x, %y, %matrix) {_ATTRIBUTES}
          : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<2x3xf32>)
          -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>)
    """)
    mean: Operand[TensorType]
    variance: Operand[TensorType]
    grad_output: Operand[TensorType]

    def equations(self, total: Callable[[Tensor], Tensor], count: Tensor, *operands: Tensor) -> Sequence[Tensor]:
        x, scale, mean, variance, gradient = operands
        deviation = (variance + self.epsilon) ** 0.5
        normalized = (x - mean) / deviation
        for_scale, for_offset = total(gradient * normalized), total(gradient)
        return scale / deviation * (gradient - (for_offset + normalized * for_scale) / count), for_scale, for_offset
