"""Ops on tensors in registers. A layout says which thread holds each element, and changes no result."""

from mlirlab.dialects.tt.dialect import CONVERSION
from mlirlab.dialects.tt.dot import unpacked_nibbles
from mlirlab.dialects.tt.shapes import OnBlocks, Reshaping
from mlirlab.dialects.ttg.dialect import ttg
from mlirlab.ir import MOVES_DATA, Evaluator, FloatType, Int32, Operand, Result, TensorType, i8
from mlirlab.runtime import numerics


@ttg.op("convert_layout", MOVES_DATA)
class ConvertLayout(Reshaping):
    """The same tensor, with its elements dealt out to the threads in another way."""

    example = """
        %r = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
        %same = ttg.convert_layout %r : tensor<4xi32> -> tensor<4xi32>
    """

    def verify(self) -> None:
        super().verify()
        self.require(self.source.type.shape == self.result.type.shape, "the shape must stay the same")


@ttg.op("fp4_to_fp")
class Fp4ToFp(OnBlocks):
    """Unpacks two 4-bit floats from each byte, the low bits first, which doubles the size along `axis`."""

    syntax = f"$source {CONVERSION}"
    example = """
        %packed = arith.constant dense<[0x21, 0x7A]> : tensor<2xi8>
        %floats = ttg.fp4_to_fp %packed {axis = 0 : i32} : tensor<2xi8> -> tensor<4xf16>
    """
    source: Operand[TensorType]
    result: Result[TensorType]
    axis: Int32

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type, self.result.type
        self.require(source.element == i8 and isinstance(result.element, FloatType), "it turns i8 into floats")
        self.require_axis(self.axis, source.rank)
        shape = [2 * size if dim == self.axis else size for dim, size in enumerate(source.shape)]
        self.require(list(result.shape) == shape, f"the result must have the shape {shape}, but it is {result}")

    def semantics(self) -> Evaluator:
        axis, stored = self.axis - self.source.type.rank, FloatType("f4E2M1FN").dtype
        element = self.result.type.element
        assert isinstance(element, FloatType)
        return lambda packed: numerics.to_float(unpacked_nibbles(packed, axis).view(stored), element)
