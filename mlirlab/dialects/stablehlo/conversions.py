"""Ops that change the element type, or the precision within one."""

import re
from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.formulas import float_info
from mlirlab.dialects.families.no_ops import NoOpIfTypeStays
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, converter, kind_of
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp, stablehlo
from mlirlab.dialects.stablehlo.elementwise import Unary
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    DYNAMIC,
    LANEWISE,
    Array,
    Evaluator,
    Int32,
    IntegerType,
    Operand,
    Result,
    ScalarType,
    Shape,
    TensorType,
)
from mlirlab.ir.types import scalar_of
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.syntax import Directive, OpState, Parser, Printer


@stablehlo.op("convert")
class Convert(Unary, NoOpIfTypeStays):
    """Converts to another element type. Integers wrap around; floats round toward zero and saturate."""

    example = with_samples("%r = stablehlo.convert %i : (tensor<3xi32>) -> tensor<3xf32>")
    result_elements = TensorOp.declared_elements

    def evaluator(self) -> ArrayFunction:
        return converter(self.element, self.result_element)


@stablehlo.op("bitcast_convert", LANEWISE)
class BitcastConvert(TensorOp):
    """Reads the same bits as another type. A narrower type adds a last dimension, low bits first."""

    syntax = f"$operand {TYPES}"
    other_syntax = (f"($operand) {TYPES}",)
    example = with_samples("%r = stablehlo.bitcast_convert %x : (tensor<3xf32>) -> tensor<3x4xui8>")
    result_elements = TensorOp.declared_elements
    operand: Operand[TensorType]
    result: Result[TensorType]

    @property
    def target(self) -> ScalarType:
        return scalar_of(self.declared_elements()[0])

    def shape_rule(self, shape: Shape) -> Shape:
        before, after = self.element.width, self.target.width
        self.require(max(before, after) % min(before, after) == 0, f"{before} bits cannot be regrouped into {after}")
        if before >= after:
            return shape if before == after else (*shape, before // after)
        fits = shape and shape[-1] in (after // before, DYNAMIC)
        self.require(fits, f"expected a last dimension of {after // before}, found the shape {shape_text(shape)}")
        return shape[:-1]

    def verify(self) -> None:
        before, after = kind_of(self.operand.type.element), kind_of(self.result.type.element)
        self.require((before == COMPLEX) == (after == COMPLEX), "it cannot convert between complex and real types")

    def evaluator(self) -> Evaluator:
        source, target = self.element, self.target
        if source == target:
            return numerics.same
        if kind_of(source) == COMPLEX and source.width > target.width:
            return lambda value: np.array(np.asarray(value)[..., None], order="C").view(target.dtype)
        if kind_of(source) == COMPLEX:
            return lambda value: np.array(value, order="C").view(target.dtype)[..., 0]
        if source.width == target.width:
            return numerics.bitcast(source, target)
        narrow, wide = sorted((source.width, target.width))
        shifts = np.arange(0, wide, narrow, dtype=np.uint64)
        before, after = IntegerType(source.width, "u"), IntegerType(target.width, "u")
        load, truncate, store = numerics.bitcast(source, before), numerics.wrap(after), numerics.bitcast(after, target)

        def regroup(value: Array) -> Array:
            bits = np.asarray(load(value), np.uint64)
            pieces = bits[..., None] >> shifts if source.width == wide else np.bitwise_or.reduce(bits << shifts, -1)
            return store(truncate(pieces))

        return regroup


class FloatFormat(Directive["ReducePrecision"]):
    """`e5m10`: the bits of the exponent and of the mantissa."""

    def parse(self, parser: Parser, state: OpState) -> None:
        bits = re.fullmatch(r"e(\d{1,4})m(\d{1,4})", parser.token)
        if not bits:
            raise parser.expected("a format such as e5m10")
        parser.advance()
        state.fields.update(zip(self.names, map(int, bits.groups())))

    def print(self, printer: Printer, op: "ReducePrecision") -> None:
        printer.write(f"e{op.exponent_bits}m{op.mantissa_bits}")


@stablehlo.op("reduce_precision")
class ReducePrecision(Unary):
    """Rounds as a float with fewer bits would, and keeps the type. What would be subnormal becomes zero."""

    syntax = "$operand, format = FloatFormat($exponent_bits, $mantissa_bits) attr-dict : SameType($operand)"
    example = with_samples("%r = stablehlo.reduce_precision %signed, format = e5m2 : tensor<4xf32>")
    exponent_bits: Int32
    mantissa_bits: Int32

    def verify(self) -> None:
        self.require_kinds([FLOAT])
        self.require(self.exponent_bits >= 1 and self.mantissa_bits >= 0, "it needs at least one exponent bit")

    @property
    def dropped_bits(self) -> int:
        return max(0, float_info(self.element).nmant - self.mantissa_bits)

    @property
    def magnitudes(self) -> Sequence[float]:
        """From the least that does not vanish up to the least that overflows; nothing if the range stays."""
        if self.exponent_bits >= float_info(self.element).nexp:
            return ()
        bias = 2 ** (self.exponent_bits - 1) - 1
        return 2.0 ** (1 - bias), 2.0 ** (bias + 1)

    def evaluator(self) -> ArrayFunction:
        element, dropped, magnitudes = self.element, self.dropped_bits, self.magnitudes

        def reduce(value: Array) -> Array:
            bits = value.view(f"u{value.itemsize}")
            if dropped:  # to nearest, ties to even
                almost_half, is_odd = (1 << (dropped - 1)) - 1, (bits >> dropped) & 1
                bits = ((bits + almost_half + is_odd) >> dropped) << dropped
            rounded = numerics.cast(bits.view(element.dtype), np.float64)
            if magnitudes:
                size = abs(rounded)
                size = np.where(size < magnitudes[0], 0, np.where(size >= magnitudes[1], np.inf, size))
                rounded = np.copysign(size, rounded)
            nan = np.nan if self.mantissa_bits else np.inf  # a NaN needs a mantissa bit
            return numerics.to_float(np.where(value != value, nan, rounded), element)

        return reduce
