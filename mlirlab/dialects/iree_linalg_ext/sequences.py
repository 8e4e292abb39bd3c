"""Ops that work along one dimension: running totals, reversal and the stages of an FFT."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Overwriting, Updating, Yield, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import Bool, FloatType, Int, MayIgnoreContents, Region, Value, index
from mlirlab.ir.kinds import IntsKind, KindPrinter, as_dense
from mlirlab.runtime.values import ArrayBody

_VALUES = """%x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    %empty = tensor.empty() : tensor<4xf32>"""


class Scanning(Updating, MayIgnoreContents):
    syntax = f"attr-dict dimension($dimension) inclusive($inclusive) {INS_OUTS} $body {RESULTS}"
    input_counts = (1,)
    init_counts = (2,)
    dimension: Int
    inclusive: Bool
    body: Region

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require_dimension(self.dimension, len(inputs[0]))
        require_agree(inits[0], inputs[0], "its first out")
        require_agree(inits[1], [size for d, size in enumerate(inputs[0]) if d != self.dimension], "the accumulator")

    def verify(self) -> None:
        super().verify()
        element = self.elements[0]
        self.require(self.elements == [element] * 3, f"its outs must hold {element}")
        self.require_body([element] * 2, [element])

    def ignores_contents(self, value: Value) -> bool:
        return value not in self.inputs and (self.inclusive or value is not self.inits[1])

    def compute(self, inputs: Arrays, inits: Arrays, combine: ArrayBody) -> Arrays:
        values, total = np.moveaxis(inputs[0], self.dimension, 0), inits[1]
        totals = np.empty_like(values)
        for position in range(len(values)):
            if position:
                (total,) = combine(total, values[position if self.inclusive else position - 1])
            elif self.inclusive:
                total = values[0]
            totals[position] = total
        return np.moveaxis(totals, 0, self.dimension), total


@iree_linalg_ext.op("scan")
class Scan(Scanning):
    """Running totals along a dimension, and the last of them. An exclusive scan starts from the second out."""

    example = f"""
    {_VALUES}
    %zero = arith.constant dense<0.0> : tensor<f32>
    %sums, %total = iree_linalg_ext.scan dimension(0) inclusive(true)
        ins(%x : tensor<4xf32>) outs(%empty, %zero : tensor<4xf32>, tensor<f32>) {{
    ^bb0(%so_far: f32, %element: f32):
      %sum = arith.addf %so_far, %element : f32
      iree_linalg_ext.yield %sum : f32
    }} -> tensor<4xf32>, tensor<f32>
    """
    terminator = Yield


class _DenseDimensions(IntsKind):
    """Shown as the attribute that it is, not as a plain list."""

    def show(self, value: tuple[int, ...], printer: KindPrinter) -> str:
        return printer.attribute_text(self.write(value))


@iree_linalg_ext.op("reverse")
class Reverse(Overwriting):
    """Its operand, back to front along some dimensions."""

    syntax = f"attr-dict dimensions($dimensions) {INS_OUTS} {{? : type($outputs) ?}}"
    example = f"""
    {_VALUES}
    %backward = iree_linalg_ext.reverse dimensions(dense<0> : tensor<1xi64>)
        ins(%x : tensor<4xf32>) outs(%empty : tensor<4xf32>) : tensor<4xf32>
    """
    dimensions: Annotated[tuple[int, ...], _DenseDimensions(as_dense)]

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        require_agree(inits[0], inputs[0], "its out")
        self.require(len(set(self.dimensions)) == len(self.dimensions), "it names a dimension twice")
        for dimension in self.dimensions:
            self.require_dimension(dimension, len(inputs[0]))

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        return [np.flip(inputs[0], self.dimensions)]


@iree_linalg_ext.op("fft")
class Fft(Updating):
    """One stage of butterflies of an FFT along the last dimension. Its outs are the real and imaginary parts."""

    syntax = f"attr-dict {INS_OUTS} {{? : type($outputs) ?}}"
    example = """
        %stage = arith.constant 1 : index
        %re = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %im = arith.constant dense<0.0> : tensor<2xf32>
        %parts:2 = iree_linalg_ext.fft ins(%stage : index) outs(%re, %im : tensor<2xf32>, tensor<2xf32>)
            : tensor<2xf32>, tensor<2xf32>
    """
    input_counts = (1, 3)
    init_counts = (2,)
    input_groups = 3

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require_dimension(0, len(inits[0]))
        require_agree(inits[1], inits[0], "the imaginary part")

    def verify(self) -> None:
        super().verify()
        self.require_types(self.inputs[:1], [index], "the stage")
        self.require(all(isinstance(element, FloatType) for element in self.elements[1:]), "it works on floats")

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        stage, *twiddles = inputs
        shape = inits[0].shape
        self.require(0 < stage < 63 and shape[-1] % (1 << stage) == 0, f"{shape[-1]} points have no stage {stage}")
        half = 1 << int(stage) - 1
        angles = -np.pi * np.arange(half) / half
        cos, sin = twiddles or [wave(angles).astype(inits[0].dtype) for wave in (np.cos, np.sin)]
        for factors in (cos, sin):
            require_agree(factors.shape, [half], "the coefficients")
        (even_re, odd_re), (even_im, odd_im) = (part.reshape(-1, 2, half).swapaxes(0, 1) for part in inits)
        turned = cos * odd_re - sin * odd_im, cos * odd_im + sin * odd_re
        return [np.stack([even + odd, even - odd], 1).reshape(shape) for even, odd in zip((even_re, even_im), turned)]
