"""Floats narrower than f32. A processor converts f16 to and from f32, and knows nothing of the others."""

import math

import numpy as np

from mlirlab.dialects import arith, vector
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.dialects.memref.combiners import COMBINERS
from mlirlab.ir import (
    FloatType,
    IntegerType,
    Op,
    ScalarType,
    Type,
    Value,
    element_of,
    f16,
    f32,
    f64,
    i32,
    like,
    rewriter,
)
from mlirlab.ir.bits import float_limits
from mlirlab.passes.common.formulas import numbers_of
from mlirlab.passes.hlo.emitter import Emitter, Number
from mlirlab.rewrite import Builder, Decline, pattern

_F32_MANTISSA, _F32_LEAST_EXPONENT = 23, -126
_MOVES_BITS = (arith.Select, arith.Bitcast, arith.ExtF, arith.TruncF)


def is_small(type: Type) -> bool:
    element = element_of(type)
    return isinstance(element, FloatType) and element.width < 32 and element.name != "tf32"


def computes_on_small_floats(op: Op) -> bool:
    return not isinstance(op, _MOVES_BITS) and any(is_small(value.type) for value in (*op.operands, *op.results))


def lacks_instruction(op: Op) -> bool:
    types = {element_of(op.operands[0].type), element_of(op.result.type)}
    return any(map(is_small, types)) and types != {f16, f32}


@pattern
def compute_in_f32(op: Elementwise, build: Builder) -> list[Value]:
    """op(x) -> truncf(op(extf(x)))"""
    wide = build.clone(op, {value: arith.convert(build, value, f32) for value in op.operands if is_small(value.type)})
    holds_any_integer = f64 if isinstance(op, arith.SIToFP | arith.UIToFP) else f32
    for result in (result for result in wide.results if is_small(result.type)):
        rewriter.set_type(result, like(result.type, holds_any_integer))
        result.name = None
    results = wide.results
    if isinstance(op, arith.ConvertF) and results[0].type == wide.operands[0].type:
        results = wide.operands
    return [arith.convert(build, new, element_of(old.type)) for old, new in zip(op.results, results)]


@pattern
def reduce_in_order(op: vector.Reduction, build: Builder) -> Value:
    """One op for each lane, so that each rounds."""
    combiner = COMBINERS[{"add": "addf", "mul": "mulf"}.get(op.kind, op.kind)]
    assert combiner, "only `assign` has none"
    lanes = [build(vector.Extract, op.source, [lane]) for lane in range(op.source.type.size)]
    total, *terms = [op.acc, *lanes] if op.acc else lanes
    for term in terms:
        total = build(combiner, total, term)
    return total


class _Format:
    """A sign, an exponent and a mantissa, as in IEEE 754; some formats spend fewer codes on infinities and NaNs."""

    def __init__(self, type: ScalarType) -> None:
        limits = float_limits(type.dtype)
        if not limits.nmant:
            raise Decline(f"{type} has no mantissa, and only formats with one are converted")
        self.type, self.bits, self.sign = type, IntegerType(type.width), 1 << (type.width - 1)
        self.dropped, self.least_exponent = _F32_MANTISSA - int(limits.nmant), int(limits.minexp)
        self.is_upper_half = self.least_exponent == _F32_LEAST_EXPONENT  # true of bf16
        self.greatest, self.overflow, self.nan = map(self._code, (float(limits.max), math.inf, math.nan))
        self.has_negative_zero = self._code(-0.0) != 0

    def _code(self, number: float) -> int:
        with np.errstate(all="ignore"):
            return int.from_bytes(np.float32(number).astype(self.type.dtype).tobytes(), "little")


@pattern
def decode(op: arith.ExtF, build: Builder) -> Value:
    """The bits move to their places in an f32, and a product corrects the exponent."""
    (x,) = numbers_of(op, build)
    return arith.convert(build, widened_to_f32(build, x.value), op.target)


def widened_to_f32(build: Builder, value: Value) -> Value:
    """A float that is that wide already stays as it is."""
    if not is_small(value.type):
        return value
    x = Emitter(build, value.type).number(value)
    return (x.cast(f32) if x.element == f16 else _decoded(x, _Format(x.element))).value


def _decoded(x: Number, format: _Format) -> Number:
    code = x.read_as(format.bits).apply(arith.ExtUI, element=i32)
    if format.is_upper_half:
        return code.apply(arith.ShLI, format.dropped).read_as(f32)
    magnitude = code & (format.sign - 1)
    size = magnitude.apply(arith.ShLI, format.dropped).read_as(f32)
    size = size * 2.0 ** (format.least_exponent - _F32_LEAST_EXPONENT)
    size = (magnitude > format.greatest).choose(math.nan, size)
    if format.greatest < format.overflow < format.nan:
        size = magnitude.equals(format.overflow).choose(math.inf, size)
    signed = code.equals(magnitude).choose(size, size.apply(arith.NegF))
    return signed if format.has_negative_zero else code.equals(format.nan).choose(math.nan, signed)


@pattern
def encode(op: arith.TruncF, build: Builder) -> Value:
    """Rounds the bits of an f32 to the nearest code, and a tie to the even one."""
    if op.roundingmode not in (None, "to_nearest_even"):
        raise Decline("only rounding to nearest even is supported")
    (x,) = numbers_of(op, build)
    x = _rounded_to_odd(x) if x.element == f64 else x.cast(f32)
    return (x.cast(f16) if op.target == f16 else _encoded(x, _Format(op.target))).value


def _rounded_to_odd(x: Number) -> Number:
    """An f32 whose last bit tells that it is inexact, so that a second rounding is as good as a single one."""
    nearest = x.cast(f32)
    bits, size, rounded_size = nearest.read_as(i32), x.apply(math_ops.AbsF), nearest.cast(f64).apply(math_ops.AbsF)
    toward_zero = (rounded_size > size).choose(bits - 1, bits)
    return rounded_size.equals(size).choose(bits, toward_zero | 1).read_as(f32)


def _encoded(x: Number, format: _Format) -> Number:
    def rounded(bits: Number) -> Number:
        is_odd = bits.apply(arith.ShRUI, format.dropped) & 1
        return (bits + (2 ** (format.dropped - 1) - 1) + is_odd).apply(arith.ShRUI, format.dropped)

    if format.is_upper_half:
        code = rounded(x.read_as(i32))
    else:
        size = x.apply(math_ops.AbsF)
        normal = rounded(size.read_as(i32) - ((format.least_exponent - _F32_LEAST_EXPONENT) << _F32_MANTISSA))
        ruler = size.like(2.0 ** (format.least_exponent + format.dropped))  # its last bit is the least subnormal
        subnormal = (size + ruler).read_as(i32) - ruler.read_as(i32)
        code = (size < 2.0**format.least_exponent).choose(subnormal, normal)
        code = (code > format.greatest).choose(format.overflow, code)
        is_negative = x.read_as(i32) < 0
        code = (is_negative if format.has_negative_zero else is_negative & (code > 0)).choose(code | format.sign, code)
    return x.differs(x).choose(format.nan, code).cast(format.bits).read_as(format.type)
