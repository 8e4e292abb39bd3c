"""Resizing images, and Fourier transforms."""

from typing import NamedTuple

import numpy as np

from mlirlab.dialects.families.formulas import make_complex
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, kind_of
from mlirlab.dialects.stablehlo.dialect import along
from mlirlab.dialects.stablehlo.linear_algebra import half_spectrum
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.dialect import ResizeMode, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import (
    NUMBERS,
    OneResult,
    Sizes,
    Tensor,
    TensorOp,
    narrowing,
    shape_text,
    wide_dtype,
)
from mlirlab.ir import DYNAMIC, REDUCES, Array, Bool, Evaluator, Result, Shape, TensorType
from mlirlab.runtime.numerics import cast, to_float
from mlirlab.syntax import OpState


class Sampling(NamedTuple):
    """Along one dimension, element `k` of the result lies at `(k * denominator + offset) / numerator` of the input."""

    numerator: int
    denominator: int
    offset: int
    border: int


@tosa.op("resize")
class Resize(OneResult):
    """Scales the height and the width by two fractions, which `scale` lists.

    Bilinear interpolation of integers does not divide: its result is too large by both numerators.
    """

    ranks = (4,)
    data_count = 1
    kinds = NUMBERS
    example = example_of(
        "image scale offset border", "1x3x5x1xf32", "mode = BILINEAR", scale=[2, 1, 2, 1], offset=[0, 0], border=[0, 0]
    )
    input: Tensor
    scale: Sizes
    offset: Sizes
    border: Sizes
    mode: ResizeMode

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        old.add_shapes(state, "scale", "offset", "border")

    def verify_elements(self) -> None:
        self.require_kind(kind_of(self.element), self.result)

    def samplings(self, scale: Shape, offset: Shape, border: Shape) -> list[Sampling]:
        self.require_length(4, scale=scale)
        self.require_length(2, offset=offset, border=border)
        are_positive = all(part > 0 or part == DYNAMIC for part in scale)
        self.require(are_positive, f"its scale must be positive, but is {shape_text(scale)}")
        return list(map(Sampling, scale[::2], scale[1::2], offset, border))

    def declared_size(self, dim: int) -> int:
        return self.result.type.shape[dim] if self.result.type.rank == 4 else DYNAMIC

    def _size(self, dim: int, size: int, sampling: Sampling) -> int:
        if size == 1 and self.declared_size(dim) != DYNAMIC:  # MLIR lets one element stretch to any size
            return self.declared_size(dim)
        if DYNAMIC in (size, *sampling):
            return DYNAMIC
        travel = (size - 1) * sampling.numerator - sampling.offset + sampling.border
        fits = travel >= 0 and travel % sampling.denominator == 0
        self.require(fits, f"dimension {dim} spans {travel} steps, which is no multiple of {sampling.denominator}")
        return travel // sampling.denominator + 1

    def shape_rule(self, input: Shape, scale: Shape, offset: Shape, border: Shape) -> Shape:
        return input[0], *map(self._size, (1, 2), input[1:3], self.samplings(scale, offset, border)), input[3]

    def _resample(self, image: Array, dim: int, sampling: Sampling) -> Array:
        size, unit = image.shape[dim], sampling.numerator
        positions = np.arange(self._size(dim, size, sampling)) * sampling.denominator + sampling.offset
        before, beyond = np.divmod(positions, unit)
        if self.mode == "NEAREST_NEIGHBOR":
            return image.take(before + (2 * beyond >= unit), dim, mode="clip")
        weight = cast(along(beyond, dim, image.ndim), image.dtype)
        if kind_of(self.element) == FLOAT:
            weight, unit = weight / unit, 1
        if size == 1:
            return image.take(before, dim, mode="clip") * unit
        return (
            image.take(before, dim, mode="clip") * (unit - weight) + image.take(before + 1, dim, mode="clip") * weight
        )

    def evaluator(self) -> Evaluator:
        narrow, wide = narrowing(self.result_element), wide_dtype(self.result_element)

        def resize(input: Array, *parameters: Array) -> Array:
            rows, columns = self.samplings(*(tuple(parameter.tolist()) for parameter in parameters))
            return narrow(self._resample(self._resample(cast(input, wide), 2, columns), 1, rows))

        return resize


class Fourier(TensorOp):
    """Transforms the last two dimensions of `[batch, height, width]`, which must be powers of two."""

    traits = TensorOp.traits | REDUCES
    ranks = (3, 3)
    input_real: Tensor
    output_real: Result[TensorType]
    output_imag: Result[TensorType]
    local_bound: Bool = False

    def verify_elements(self) -> None:
        self.require_kind(FLOAT, self.input_real)
        self.require_alike(*self.tensors)

    def require_powers_of_two(self, shape: Shape) -> None:
        for size in shape[1:]:
            self.require(size == DYNAMIC or size.bit_count() == 1, f"expected a power of two, found the size {size}")

    def parts(self, spectrum: Array) -> list[Array]:
        return [to_float(part, self.element) for part in (spectrum.real, spectrum.imag)]


@tosa.op("fft2d")
class FFT2D(Fourier):
    """The Fourier transform of complex numbers, given and returned as two tensors. The inverse does not divide."""

    example = example_of("stack other", "1x2x2xf32 1x2x2xf32", "inverse = false")
    input_imag: Tensor
    inverse: Bool

    def shape_rule(self, real: Shape, imag: Shape) -> Shape:
        shape = tuple(self.common_size("the sizes of its two operands", *sizes) for sizes in zip(real, imag))
        self.require_powers_of_two(shape)
        return shape

    def evaluator(self) -> Evaluator:
        def transform(real: Array, imag: Array) -> list[Array]:
            signal = make_complex(cast(real, np.float64), cast(imag, np.float64))
            return self.parts(np.fft.ifft2(signal, norm="forward") if self.inverse else np.fft.fft2(signal))

        return transform


@tosa.op("rfft2d")
class RFFT2D(Fourier):
    """The Fourier transform of real numbers. Only the first half of each row is kept, as the rest mirrors it."""

    example = example_of("signal", "1x1x3xf32 1x1x3xf32")

    def shape_rule(self, real: Shape) -> Shape:
        self.require_powers_of_two(real)
        return *real[:2], DYNAMIC if real[2] == DYNAMIC else half_spectrum(real[2])

    def evaluator(self) -> Evaluator:
        return lambda real: self.parts(np.fft.rfft2(cast(real, np.float64)))
