"""Matrix products."""

from typing import Annotated

import numpy as np

from mlirlab.dialects.tt.dialect import tt
from mlirlab.dialects.tt.shapes import OnBlocks
from mlirlab.ir import (
    REDUCES,
    Array,
    Bool,
    Enum,
    Evaluator,
    FloatType,
    IntegerType,
    Operand,
    OptionalOperand,
    Result,
    Shape,
    TensorType,
    Type,
    Value,
    element_of,
    f32,
    i32,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.fast_paths import matmul

_FORMATS = {
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "e2m3": "f6E2M3FN",
    "e3m2": "f6E3M2FN",
    "e2m1": "f4E2M1FN",
    "bf16": "bf16",
    "fp16": "f16",
}
Format = Annotated[str, Enum(" ".join(_FORMATS), i32)]
Precision = Annotated[str, Enum("tf32 tf32x3 ieee bf16x3 bf16x6", i32)]


class Product(OnBlocks):
    lhs: Operand
    rhs: Operand
    accumulator: Operand[TensorType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.accumulator.type

    @property
    def working_type(self) -> Type:
        """What the sum is computed in. Narrow floats are summed in f32 and rounded once, as tensor cores do."""
        element = self.result.type.element
        return f32 if isinstance(element, FloatType) and element.width < 32 else element

    def require_product(self, lhs: Shape, rhs: Shape) -> None:
        fits = len(lhs) == len(rhs) >= 2 and lhs[:-2] == rhs[:-2] and lhs[-1] == rhs[-2]
        self.require(fits, f"matrices of shapes {list(lhs)} and {list(rhs)} cannot be multiplied")
        shape, found = (*lhs[:-1], rhs[-1]), self.accumulator.type
        self.require(found.shape == shape, f"the product has the shape {list(shape)}, but the accumulator is {found}")

    def accumulate(self, lhs: np.ndarray, rhs: np.ndarray, accumulator: np.ndarray) -> np.ndarray:
        # BLAS rounds differently for other layouts, and the answer should not depend on how a tensor was made.
        lhs, rhs, start = (np.ascontiguousarray(x, self.working_type.dtype) for x in (lhs, rhs, accumulator))
        return (start + matmul(lhs, rhs)).astype(accumulator.dtype, copy=False)


@tt.op("dot", REDUCES)
class Dot(Product):
    """`lhs @ rhs + accumulator`. f32 keeps all its digits here, even where `tf32` would let a GPU drop some."""

    syntax = (
        "$lhs, $rhs, $accumulator{? , inputPrecision = $inputPrecision ?} attr-dict"
        " : type($lhs) * type($rhs) -> type($accumulator)"
    )
    example = """
        %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf16>
        %b = arith.constant dense<[[5.0, 6.0], [7.0, 8.0]]> : tensor<2x2xf16>
        %start = arith.constant dense<0.5> : tensor<2x2xf32>
        %c = tt.dot %a, %b, %start : tensor<2x2xf16> * tensor<2x2xf16> -> tensor<2x2xf32>
    """
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    inputPrecision: Precision = "ieee"
    transA: Bool = False  # these two were replaced by tt.trans in 2022
    transB: Bool = False

    def verify(self) -> None:
        super().verify()
        elements = [element_of(operand.type) for operand in self.operands]
        alike = all(isinstance(x, FloatType) for x in elements) or all(isinstance(x, IntegerType) for x in elements)
        self.require(alike, f"its operands must be all floats or all integers, found {', '.join(map(str, elements))}")
        lhs, rhs = self.lhs.type.shape, self.rhs.type.shape
        self.require(len(lhs) == 2 or not (self.transA or self.transB), "only a matrix can be transposed")
        self.require_product(lhs[::-1] if self.transA else lhs, rhs[::-1] if self.transB else rhs)

    def semantics(self) -> Evaluator:
        def product(lhs: np.ndarray, rhs: np.ndarray, start: np.ndarray) -> np.ndarray:
            return self.accumulate(lhs.mT if self.transA else lhs, rhs.mT if self.transB else rhs, start)

        return product


@tt.op("dot_scaled", REDUCES)
class DotScaled(Product):
    """A product of microscaled matrices: along the inner dimension, each group of elements shares one scale."""

    syntax = (
        "$lhs {? scale $lhs_scale ?}, $rhs {? scale $rhs_scale ?}, $accumulator"
        " lhs = $a_elem_type rhs = $b_elem_type attr-dict"
        " : type($lhs){? , type($lhs_scale) ?} * type($rhs){? , type($rhs_scale) ?} -> type($accumulator)"
    )
    example = """
        %a = arith.constant dense<1.0> : tensor<2x32xf8E4M3FN>
        %two_and_half = arith.constant dense<[[128], [126]]> : tensor<2x1xi8>
        %b = arith.constant dense<1.0> : tensor<32x2xbf16>
        %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
        %c = tt.dot_scaled %a scale %two_and_half, %b, %zeros lhs = e4m3 rhs = bf16 {fastMath = false}
            : tensor<2x32xf8E4M3FN>, tensor<2x1xi8> * tensor<32x2xbf16> -> tensor<2x2xf32>
    """
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    lhs_scale: OptionalOperand[TensorType]
    rhs_scale: OptionalOperand[TensorType]
    a_elem_type: Format
    b_elem_type: Format
    lhs_k_pack: Bool = True
    rhs_k_pack: Bool = True

    def verify(self) -> None:
        super().verify()
        self.require(min(self.lhs.type.rank, self.rhs.type.rank) >= 2, "it multiplies matrices")
        lhs = self._unpacked_shape(
            self.lhs.type, self.lhs.type.shape, self.a_elem_type, self.lhs_k_pack, self.lhs_scale
        )
        rows = _swapped(self.rhs.type.shape)
        rhs = self._unpacked_shape(self.rhs.type, rows, self.b_elem_type, self.rhs_k_pack, self.rhs_scale)
        self.require_product(lhs, _swapped(rhs))

    def _unpacked_shape(
        self, type: TensorType, rows: Shape, format: str, packs_inner: bool, scale: Value[TensorType] | None
    ) -> Shape:
        """Of one factor, with the inner dimension last."""
        stored = FloatType(_FORMATS[format]).dtype
        self.require(type.dtype.itemsize == stored.itemsize, f"{type} cannot hold {format} elements")
        shape = list(rows)
        if format == "e2m1":  # two to a byte
            shape[-1 if packs_inner else -2] *= 2
        if scale:
            groups = scale.type.shape
            fits = list(groups[:-1]) == shape[:-1] and shape[-1] % groups[-1] == 0
            self.require(fits, f"{scale.type} does not divide rows of the shape {shape} into groups")
        return tuple(shape)

    def semantics(self) -> Evaluator:
        def product(
            lhs: Array, rhs: Array, start: Array, lhs_scale: Array | None, rhs_scale: Array | None
        ) -> np.ndarray:
            lhs = _decoded(lhs, self.a_elem_type, self.lhs_k_pack, lhs_scale)
            return self.accumulate(lhs, _decoded(rhs.mT, self.b_elem_type, self.rhs_k_pack, rhs_scale).mT, start)

        return product


def _swapped(shape: Shape) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2])


def unpacked_nibbles(packed: np.ndarray, axis: int) -> np.ndarray:
    """Each byte becomes two along this axis: first its low four bits, then its high ones."""
    rows = np.moveaxis(packed, axis, -1).view(np.uint8)
    return np.moveaxis(np.stack([rows & 0xF, rows >> 4], axis=-1).reshape(*rows.shape[:-1], -1), -1, axis)


def _decoded(rows: np.ndarray, format: str, packs_inner: bool, scale: np.ndarray | None) -> np.ndarray:
    """One factor in f32, with the inner dimension last."""
    if format == "e2m1":
        rows = unpacked_nibbles(rows, -1 if packs_inner else -2)
    values = numerics.to_float(rows.view(FloatType(_FORMATS[format]).dtype), f32)
    if scale is None:
        return values
    scale = scale.view(FloatType("f8E8M0FNU").dtype) if scale.dtype == np.int8 else scale
    return values * np.repeat(numerics.to_float(scale, f32), values.shape[-1] // scale.shape[-1], axis=-1)
