"""Lowering the ops on block-scaled tensors."""

import math

from mlirlab.dialects import math as math_ops
from mlirlab.dialects import tosa
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, SIGNLESS_FLOAT
from mlirlab.dialects.tosa.blocks import BLOCK, GREATEST_EXPONENT, MXINT8_STEPS
from mlirlab.ir import Value, f32, f64, i8, i64
from mlirlab.passes.hlo.contractions import einsum
from mlirlab.passes.hlo.emitter import Emitter, Number, greater, lesser, rank_of
from mlirlab.passes.hlo.indexing import converted
from mlirlab.passes.hlo.movement import broadcast, reshape
from mlirlab.passes.hlo.scalars import convert
from mlirlab.passes.tosa_to_linalg.lowering import lowering
from mlirlab.passes.tosa_to_linalg.reductions import reduce_axis

_F64_EXPONENT_BITS = 0x7FF << 52


def _scale_here(emit: Emitter, scale: Value) -> Number:
    """Inside a generic over the data."""
    *outer, last = emit.position(rank_of(scale))
    return emit.extract(scale, [*outer, last // BLOCK]).cast(f32)


def _decoded(emit: Emitter, data: Value, scale: Value) -> Value:
    def decode(x: Number) -> Number:
        number = x.cast(f32) if x.kind == FLOAT else x.cast(f32) / MXINT8_STEPS
        return number * _scale_here(emit, scale)

    return emit.map([data], emit.sizes(data), f32, decode)


@lowering
def lower_cast_from_blocks(op: tosa.CastFromBlockScaled, emit: Emitter) -> Value:
    """A generic multiplies each element by the scale of its block."""
    return converted(emit, _decoded(emit, op.data, op.scale), op.result_element)


@lowering
def lower_cast_to_blocks(op: tosa.CastToBlockScaled, emit: Emitter) -> list[Value]:
    """One generic finds the greatest magnitude in each block, a second makes it a scale, and a third divides."""
    sizes = emit.sizes(op.input)
    blocks = reshape(emit, op.input, [*sizes[:-1], sizes[-1] // BLOCK, BLOCK])

    def keep_greater(x: Number, so_far: Number) -> Number:
        return greater(so_far, x.cast(f64).apply(math_ops.AbsF))

    def choose_scale(greatest: Number) -> Number:
        power_below = ((greatest / op.least_overflowing()).read_as(i64) & _F64_EXPONENT_BITS).read_as(f64)
        least, most = (greatest.like(2.0**exponent) for exponent in (-GREATEST_EXPONENT, GREATEST_EXPONENT))
        power = lesser(greater(power_below * 2, least), most)
        return (greatest < math.inf).choose(power, math.nan).cast(f32).cast(SIGNLESS_FLOAT)

    (greatest,) = reduce_axis(emit, blocks, len(sizes), [emit.constant(0, f64)], keep_greater)
    scale = emit.map([greatest], emit.sizes(greatest), SIGNLESS_FLOAT, choose_scale)

    def encode(x: Number) -> Number:
        number = x.cast(f64) / _scale_here(emit, scale).cast(f64)
        if op.result_element == i8:
            number = (number * MXINT8_STEPS).apply(math_ops.RoundEven)
        return convert(number, op.result_element)

    return [emit.map([op.input], sizes, op.result_element, encode), scale]


@lowering
def lower_block_matmul(op: tosa.MatMulTBlockScaled, emit: Emitter) -> Value:
    """Both factors are decoded to f32, and multiplied."""
    a, b = _decoded(emit, op.a_data, op.a_scale), _decoded(emit, op.b_data, op.b_scale)
    b = broadcast(emit, b, range(3), [emit.sizes(a)[0], *emit.sizes(b)[1:]], stays=(1, 2))
    return converted(emit, einsum(emit, [a, b], ["nik", "njk"], "nij", f32), op.result_element)
