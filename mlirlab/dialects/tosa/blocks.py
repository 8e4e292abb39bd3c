"""Microscaling formats: each block of 32 small numbers along the last dimension shares one power of two."""

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import FLOAT, SIGNLESS_FLOAT
from mlirlab.dialects.stablehlo.contractions import matmul
from mlirlab.dialects.tosa.dialect import BlockSize, MxInt8Type, stored_element, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import OneResult, Tensor, TensorOp, shape_text
from mlirlab.ir import DYNAMIC, REDUCES, Array, Evaluator, FloatType, Result, Shape, TensorType, Value, i8
from mlirlab.ir.bits import float_limits
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime.numerics import cast, to_float

BLOCK = 32
MXINT8_STEPS = 64  # in 1.0
_SMALL_FLOATS = [FloatType(name) for name in ("f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E4M3FN", "f8E5M2")]
GREATEST_EXPONENT = 127  # of a scale


class BlockScaled(TensorOp):
    block_size: BlockSize

    def require_pair(self, data: Value[TensorType], scale: Value[TensorType]) -> None:
        is_small = data.type.element in (*_SMALL_FLOATS, MxInt8Type())
        self.require(is_small, f"expected floats of 4, 6 or 8 bits, or !tosa.mxint8, but {data} is {data.type}")
        self.require(scale.type.element == SIGNLESS_FLOAT, f"expected scales of {SIGNLESS_FLOAT}, found {scale.type}")

    def scales_of(self, data: Shape) -> Shape:
        fits = data and (data[-1] == DYNAMIC or data[-1] % BLOCK == 0)
        self.require(fits, f"the last size of {shape_text(data)} must be a multiple of {BLOCK}")
        return *data[:-1], DYNAMIC if data[-1] == DYNAMIC else data[-1] // BLOCK

    def require_scales(self, data: Shape, scale: Shape) -> None:
        wanted = self.scales_of(data)
        self.require(shapes_agree(scale, wanted), f"expected scales {shape_text(wanted)}, found {shape_text(scale)}")


def _decoded(data: Array, scale: Array) -> Array:
    numbers = cast(data, np.float32)
    if data.dtype == np.int8:
        numbers = numbers / MXINT8_STEPS
    return numbers * cast(scale, np.float32).repeat(BLOCK, axis=-1)


@tosa.op("cast_from_block_scaled")
class CastFromBlockScaled(BlockScaled, OneResult):
    """Multiplies each block by its scale."""

    example = example_of("nibbles factor", "1x1x32xf32", "block_size = BLOCK_SIZE_32")
    data: Tensor
    scale: Tensor

    def verify_elements(self) -> None:
        self.require_pair(self.data, self.scale)
        self.require_kind(FLOAT, self.result)

    def shape_rule(self, data: Shape, scale: Shape) -> Shape:
        self.require_scales(data, scale)
        return data

    def evaluator(self) -> Evaluator:
        return lambda data, scale: to_float(_decoded(data, scale), self.result_element)


@tosa.op("cast_to_block_scaled")
class CastToBlockScaled(BlockScaled):
    """Divides each block by the least power of two with which no element rounds to more than the small type holds."""

    kinds = (FLOAT,)
    example = example_of("block", "1x32xf4E2M1FN 1x1xf8E8M0FNU", "block_size = BLOCK_SIZE_32")
    input: Tensor
    data: Result[TensorType]
    scale: Result[TensorType]

    def verify_elements(self) -> None:
        self.require_pair(self.data, self.scale)

    def shape_rule(self, input: Shape) -> list[Shape]:
        return [input, self.scales_of(input)]

    def least_overflowing(self) -> float:
        """The least f32 that rounds to more than the small type holds."""
        if self.result_element == i8:
            return 127.5 / MXINT8_STEPS
        limits = float_limits(self.result_element.dtype)
        step = float(limits.eps) * 2.0 ** (limits.maxexp - 1)
        tie = np.float32(float(limits.max) + step / 2)
        tie_rounds_down = float(limits.max) / step % 2 == 0
        return float(np.nextafter(tie, np.inf) if tie_rounds_down else tie)

    def evaluator(self) -> Evaluator:
        element, limit = stored_element(self.data), self.least_overflowing()

        def encode(input: Array) -> list[Array]:
            blocks = cast(input, np.float64).reshape(*input.shape[:-1], -1, BLOCK)
            greatest = np.abs(blocks).max(axis=-1)
            exponent = np.clip(np.floor(np.log2(greatest / limit)) + 1, -GREATEST_EXPONENT, GREATEST_EXPONENT)
            scale = np.where(np.isfinite(greatest), np.exp2(exponent), np.nan)
            numbers = (blocks / scale[..., None]).reshape(input.shape)
            if element == i8:
                data = cast(np.rint(np.nan_to_num(numbers * MXINT8_STEPS)), np.int8)
            else:
                data = to_float(numbers, element)
            return [data, cast(cast(scale, np.float32), SIGNLESS_FLOAT.dtype)]

        return encode


@tosa.op("matmul_t_block_scaled", REDUCES)
class MatMulTBlockScaled(BlockScaled, OneResult):
    """Multiplies a stack of matrices by the transposes of another, or by that of one matrix for all."""

    ranks = (3, 3, 3, 3)
    example = example_of("nibbles factor nibbles factor", "1x1x1xf32", "block_size = BLOCK_SIZE_32")
    a_data: Tensor
    a_scale: Tensor
    b_data: Tensor
    b_scale: Tensor

    def verify_elements(self) -> None:
        self.require_pair(self.a_data, self.a_scale)
        self.require_pair(self.b_data, self.b_scale)
        self.require_alike(self.a_data, self.b_data)
        self.require_kind(FLOAT, self.result)

    def shape_rule(self, a: Shape, a_scale: Shape, b: Shape, b_scale: Shape) -> Shape:
        self.require_scales(a, a_scale)
        self.require_scales(b, b_scale)
        self.common_size("the columns of its factors", a[2], b[2])
        return a[0] if b[0] == 1 else self.common_size("the batches", a[0], b[0]), a[1], b[1]

    def evaluator(self) -> Evaluator:
        def multiply(a: Array, a_scale: Array, b: Array, b_scale: Array) -> Array:
            return to_float(matmul(_decoded(a, a_scale), _decoded(b, b_scale).swapaxes(1, 2)), self.result_element)

        return multiply
