"""Affine quantization, in which `real = (stored - zero_point) * scale`."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Overwriting
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import Array, Flag, FloatType, Int, IntegerType, Maps
from mlirlab.ir.iteration import loop_extents
from mlirlab.runtime.numerics import float_to_integer, signed, to_float, unsigned
from mlirlab.runtime.structured import spread

_ROUND_TRIP = """
    %x = arith.constant dense<[0.5, 1.0]> : tensor<2xf32>
    %scale = arith.constant 0.25 : f32
    %empty = tensor.empty() : tensor<2xi8>
    %q = iree_linalg_ext.quantize_affine <MAPS, quant_min = -128, quant_max = 127>
        ins(%x, %scale : tensor<2xf32>, f32) outs(%empty : tensor<2xi8>) -> tensor<2xi8>
    %y = iree_linalg_ext.dequantize_affine <MAPS>
        ins(%q, %scale : tensor<2xi8>, f32) outs(%x : tensor<2xf32>) -> tensor<2xf32>
""".replace("MAPS", "indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> (i)>]")


class _Affine(Overwriting):
    """Its ins are the elements, the scale and perhaps the zero point. It computes in the scale's type."""

    example = _ROUND_TRIP
    input_counts = (2, 3)
    indexing_maps: Maps
    zp_unsigned: Flag = False

    def convert(self, elements: np.ndarray, scale: np.ndarray, zero_point: Array | int) -> Array:
        raise NotImplementedError

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        maps, shapes = self.indexing_maps, [*inputs, *inits]
        fits = [len(map.results) for map in maps] == list(map(len, shapes)) and maps[-1].is_permutation
        self.require(fits, "each operand needs a map with one result for each of its dimensions")
        loop_extents(maps, shapes)

    def verify(self) -> None:
        super().verify()
        first, scale, *zero_point, last = self.elements
        converts = {type(first), type(last)} == {FloatType, IntegerType}
        fits = converts and isinstance(scale, FloatType) and all(isinstance(zero, IntegerType) for zero in zero_point)
        self.require(fits, "it converts between floats and integers, by a float scale and an integer zero")

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        maps, result = self.indexing_maps, np.empty_like(inits[0])
        extents = loop_extents(maps, [array.shape for array in (*inputs, result)])
        elements, scale, *zero, target = (spread(a, m, extents) for a, m in zip((*inputs, result), maps))
        read = unsigned if self.zp_unsigned else signed
        target[...] = self.convert(elements, scale, read(self.scalars[2])(zero[0]).astype(np.int64) if zero else 0)
        return [result]


@iree_linalg_ext.op("quantize_affine")
class QuantizeAffine(_Affine):
    """`round(x / scale) + zero_point`, clamped to the quantized range."""

    syntax = f"Properties($indexing_maps, $quant_min, $quant_max, $storage_unsigned, $zp_unsigned) {INS_OUTS} {RESULTS}"
    quant_min: Int
    quant_max: Int
    storage_unsigned: Flag = False

    def convert(self, elements: np.ndarray, scale: np.ndarray, zero_point: Array | int) -> Array:
        type = self.scalars[1]
        steps = np.rint(to_float(elements, type) / scale) + to_float(zero_point, type)
        clamped = np.fmin(np.fmax(steps, to_float(self.quant_min, type)), to_float(self.quant_max, type))
        return float_to_integer(clamped, self.scalars[-1])


@iree_linalg_ext.op("dequantize_affine")
class DequantizeAffine(_Affine):
    """`(x - zero_point) * scale`."""

    syntax = f"Properties($indexing_maps, $quant_min, $quant_max, $input_unsigned, $zp_unsigned) {INS_OUTS} {RESULTS}"
    quant_min: Int | None = None
    quant_max: Int | None = None
    input_unsigned: Flag = False

    def convert(self, elements: np.ndarray, scale: np.ndarray, zero_point: Array | int) -> Array:
        stored = (unsigned if self.input_unsigned else signed)(self.scalars[0])(elements).astype(np.int64)
        return to_float(to_float(stored - zero_point, self.scalars[1]) * scale, self.scalars[-1])
