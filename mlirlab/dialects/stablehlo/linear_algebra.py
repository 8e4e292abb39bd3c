"""Factorizations, triangular systems and Fourier transforms. Leading dimensions are a batch."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np

from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, in_double, kind_of, part_of
from mlirlab.dialects.stablehlo.attributes import enum
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    Array,
    Bool,
    ComplexType,
    Evaluator,
    Ints,
    Operand,
    Result,
    Shape,
    TensorType,
    Type,
)
from mlirlab.runtime.numerics import ArrayFunction


class OnMatrices(TensorOp):
    compute: ClassVar[ArrayFunction]  # a method that takes the operands in double precision
    a: Operand[TensorType]
    result: Result[TensorType]

    def require_square(self, shape: Shape) -> None:
        self.require(kind_of(self.element) in (FLOAT, COMPLEX), f"expected floats, found {self.a.type}")
        self.require(len(shape) >= 2, f"expected a matrix, found the shape {shape_text(shape)}")
        self.common_shape([shape[-1:], shape[-2:-1]], "the two sides of the matrix")

    def evaluator(self) -> Evaluator:
        return in_double(self.compute, self.element, self.element)


@stablehlo.op("cholesky")
class Cholesky(OnMatrices):
    """The triangular `L` with `a = L @ L.T`, or its transpose. NaNs appear if `a` is not positive definite."""

    syntax = "$a{? , lower = $lower ?} attr-dict : SameType($a)"
    example = with_samples("%r = stablehlo.cholesky %square, lower = true : tensor<2x2xf32>")
    lower: Bool = False

    def shape_rule(self, shape: Shape) -> Shape:
        self.require_square(shape)
        return shape

    def compute(self, a: Array) -> Array:
        a = a if self.lower else a.mT
        factor = np.zeros_like(a)
        for k in range(a.shape[-1]):
            column = a[..., k:, k] - (factor[..., k:, :k] * factor[..., k : k + 1, :k].conj()).sum(-1)
            factor[..., k:, k] = column / np.sqrt(column[..., :1].real)
        return factor if self.lower else factor.mT


@stablehlo.op("triangular_solve")
class TriangularSolve(OnMatrices):
    """Solves `a @ x = b` or `x @ a = b`, reading only one triangle of `a`."""

    example = with_samples("""
        %r = "stablehlo.triangular_solve"(%square, %matrix) <{
          left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>
        }> : (tensor<2x2xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    """)
    b: Operand[TensorType]
    left_side: Bool
    lower: Bool
    unit_diagonal: Bool
    transpose_a: Annotated[str, enum("transpose", "NO_TRANSPOSE TRANSPOSE ADJOINT")]

    @property
    def is_flipped(self) -> bool:
        """Whether `a` is transposed once the system has the form `a @ x = b`."""
        return (self.transpose_a != "NO_TRANSPOSE") == self.left_side

    def shape_rule(self, a: Shape, b: Shape) -> Shape:
        self.require_square(a)
        self.require_one_element_type(self.a, self.b)
        self.common_shape([a[:-1], b[:-1] if self.left_side else b[:-2] + b[-1:]], "the matrix and the right-hand side")
        return b

    def compute(self, a: Array, b: Array) -> Array:
        a = a.conj() if self.transpose_a == "ADJOINT" else a
        a = a.mT if self.is_flipped else a
        x = np.array(b if self.left_side else b.mT)
        size, is_lower = a.shape[-1], self.lower != self.is_flipped
        for row in range(size) if is_lower else reversed(range(size)):
            known = slice(0, row) if is_lower else slice(row + 1, size)
            x[..., row, :] -= (a[..., row, known, None] * x[..., known, :]).sum(-2)
            if not self.unit_diagonal:
                x[..., row, :] /= a[..., row, row, None]
        return x if self.left_side else x.mT


def householder_product(vectors: Array, scales: Array) -> Array:
    """The `Q` of a QR factorization, from the reflections that LAPACK stores below the diagonal."""
    rows, columns = vectors.shape[-2:]
    product = np.broadcast_to(np.eye(rows, columns), vectors.shape)
    reflectors = np.tril(vectors, -1) + product
    for k in reversed(range(scales.shape[-1])):
        v = reflectors[..., k : k + 1]
        product = product - scales[..., k, None, None] * v * (v.conj().mT @ product)
    return product


def half_spectrum(length: int) -> int:
    """How many frequencies describe that many real numbers. The others mirror them."""
    return length // 2 + 1 if length else 0


@stablehlo.op("fft")
class Fft(TensorOp):
    """The Fourier transform over the last dimensions, or its inverse. RFFT gives half the spectrum of real numbers."""

    syntax = f"$operand, type = $fft_type, length = $fft_length {TYPES}"
    example = with_samples(
        "%r = stablehlo.fft %x, type = RFFT, length = [3] : (tensor<3xf32>) -> tensor<2xcomplex<f32>>"
    )
    operand: Operand[TensorType]
    fft_type: Annotated[str, enum("fft_type", "FFT IFFT RFFT IRFFT")]
    fft_length: Ints
    result: Result[TensorType]

    def shape_rule(self, shape: Shape) -> Shape:
        whole, wanted = self.fft_length, FLOAT if self.fft_type == "RFFT" else COMPLEX
        self.require(kind_of(self.element) == wanted, f"expected {wanted} elements, found {self.operand.type}")
        self.require(whole and min(whole) >= 0, f"expected one or more lengths, found {list(whole)}")
        half = (*whole[:-1], half_spectrum(whole[-1]))
        self.common_shape([shape[-len(whole) :], half if self.fft_type == "IRFFT" else whole], "the operand and length")
        return shape[: -len(whole)] + (half if self.fft_type == "RFFT" else whole)

    def result_elements(self) -> Sequence[Type]:
        part = part_of(self.element)
        return [part if self.fft_type == "IRFFT" else ComplexType(part)]

    def evaluator(self) -> Evaluator:
        transforms: dict[str, ArrayFunction] = {
            "FFT": np.fft.fftn,
            "IFFT": np.fft.ifftn,
            "RFFT": np.fft.rfftn,
            "IRFFT": np.fft.irfftn,
        }
        transform, lengths = transforms[self.fft_type], self.fft_length

        def compute(array: Array) -> Array:
            if not array.size:
                return np.zeros(self.shape_rule(array.shape))
            return transform(array, lengths, range(-len(lengths), 0))

        return in_double(compute, self.element, self.result_element)
