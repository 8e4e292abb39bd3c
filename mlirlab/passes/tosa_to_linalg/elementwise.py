"""Lowering constants, and the ops that work element by element."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

from mlirlab.dialects import arith, tosa
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, accumulator_of, integer_range
from mlirlab.dialects.tosa.binary import Broadcasting
from mlirlab.dialects.tosa.dialect import stored_element
from mlirlab.dialects.tosa.unary import FRACTION_BITS, Unary
from mlirlab.ir import DYNAMIC, AffineMap, Op, ScalarType, TensorType, Value, i32, i64, index, shape_of
from mlirlab.ir.affine import dim as loop
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.hlo.elementwise import tensor_constant
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, rank_of, refined
from mlirlab.passes.hlo.movement import broadcast
from mlirlab.passes.hlo.scalars import convert
from mlirlab.passes.tosa_to_linalg.lowering import apply_scale, lowering, maximum, minimum, saturated, zero_point
from mlirlab.rewrite import Decline

_ONE_OP: dict[type[Op], type[Op]] = {
    tosa.Ceil: math_ops.Ceil,
    tosa.Clz: math_ops.CountLeadingZeros,
    tosa.Cos: math_ops.Cos,
    tosa.Erf: math_ops.Erf,
    tosa.Exp: math_ops.Exp,
    tosa.Floor: math_ops.Floor,
    tosa.Log: math_ops.Log,
    tosa.LogicalLeftShift: arith.ShLI,
    tosa.LogicalRightShift: arith.ShRUI,
    tosa.Pow: math_ops.PowF,
    tosa.Rsqrt: math_ops.Rsqrt,
    tosa.Sin: math_ops.Sin,
    tosa.Tanh: math_ops.Tanh,
}


def _abs(x: Number) -> Number:
    return x if is_unsigned(x.element) else x.apply(math_ops.AbsF if x.kind == FLOAT else math_ops.AbsI)


def _sigmoid(x: Number) -> Number:
    wide = x.cast(accumulator_of(x.element))
    return (1 / (1 + wide.apply(arith.NegF).apply(math_ops.Exp))).cast(x.element)


_FORMULAS: dict[type[Op], Callable[..., Number]] = {
    tosa.Abs: _abs,
    tosa.Add: operator.add,
    tosa.BitwiseAnd: operator.and_,
    tosa.BitwiseNot: lambda x: x ^ -1,
    tosa.BitwiseOr: operator.or_,
    tosa.BitwiseXor: operator.xor,
    tosa.Equal: Number.equals,
    tosa.Greater: operator.gt,
    tosa.GreaterEqual: operator.ge,
    tosa.IntDiv: operator.truediv,
    tosa.LogicalAnd: operator.and_,
    tosa.LogicalNot: lambda x: x ^ -1,
    tosa.LogicalOr: operator.or_,
    tosa.LogicalXor: operator.xor,
    tosa.Reciprocal: lambda x: 1 / x,
    tosa.Select: Number.choose,
    tosa.Sigmoid: _sigmoid,
    tosa.Sub: operator.sub,
}


def _multiply(op: tosa.Mul, a: Number, b: Number) -> Number:
    if a.kind == FLOAT:
        return a * b
    if op.may_shift:
        return apply_scale(a, b, a.emit.only_element(op.shift)).cast(op.result_element)
    return a.cast(op.result_element) * b.cast(op.result_element)


def _shift_right(op: tosa.ArithmeticRightShift, x: Number, places: Number) -> Number:
    shifted = x.apply(arith.ShRSI, places)
    if not op.round:
        return shifted
    last_dropped = x.apply(arith.ShLI, 1).apply(arith.ShRUI, places) & 1  # 0 if nothing is dropped
    return shifted + last_dropped


def _negate(op: tosa.Negate, x: Number) -> Number:
    if x.kind == FLOAT:
        return x.apply(arith.NegF)
    if x.element.width >= 32:
        return 0 - x
    input_zp, output_zp = (zero_point(x.emit, source, x.element, i32) for source in (op.input_zp, op.output_zp))
    return saturated(input_zp + output_zp - x.cast(i32), x.element)


def _look_up(op: tosa.Table, x: Number) -> Number:
    position = x.cast(i32) - integer_range(x.element)[0]
    if not op.interpolates:
        return x.emit.extract(op.table, [position.cast(index)])
    entry = position.apply(arith.ShRUI, FRACTION_BITS).cast(index)
    base, following = (x.emit.extract(op.table, [at]).cast(i32) for at in (entry, entry + 1))
    return base.apply(arith.ShLI, FRACTION_BITS) + (following - base) * (position & (2**FRACTION_BITS - 1))


def _compute(op: Op, x: Number, *others: Number) -> Number:
    """What the op does to one element of each operand."""
    match op:
        case tosa.Mul():
            return _multiply(op, x, *others)
        case tosa.Maximum():
            return maximum(op, x, *others)
        case tosa.Minimum():
            return minimum(op, x, *others)
        case tosa.Clamp():
            least, greatest = (x.emit.constant(bound, x.element) for bound in op.bounds())
            return minimum(op, maximum(op, x, least), greatest)
        case tosa.ArithmeticRightShift():
            return _shift_right(op, x, *others)
        case tosa.Negate():
            return _negate(op, x)
        case tosa.Table():
            return _look_up(op, x)
        case tosa.Cast():
            return convert(
                x.apply(math_ops.RoundEven) if op.rounds_to_integer else x.read_as(op.source), op.result_element
            )
    if type(op) in _ONE_OP:
        return x.apply(_ONE_OP[type(op)], *others)
    return _FORMULAS[type(op)](x, *others)


def _common_size(sizes: Sequence[Size]) -> Size:
    known = [size for size in sizes if isinstance(size, int)]
    return known[0] if known else reduce(greater, sizes or [1])


def map_stretched(emit: Emitter, inputs: Sequence[Value], type: TensorType, body: Callable[..., Number]) -> Value:
    """`Emitter.map`, for inputs that are broadcast. Their dimensions are matched from the right."""
    rank, distinct = type.rank, list(dict.fromkeys(inputs))
    aligned = [[1] * (rank - rank_of(source)) + emit.sizes(source) for source in distinct]
    wide = [[size for size in column if size != 1] for column in zip(*aligned)]
    sizes = refined(list(map(_common_size, wide)), type)
    sources, maps = [], []
    for source in distinct:
        dims, shape = range(rank - rank_of(source), rank), shape_of(source.type)
        if any(size == DYNAMIC and len(wide[dim]) > 1 for size, dim in zip(shape, dims)):  # it may turn out to be 1
            source = broadcast(emit, source, dims, sizes, stays=())
            dims, shape = range(rank), shape_of(source.type)
        reads = [0 if size == 1 and sizes[dim] != 1 else loop(dim) for size, dim in zip(shape, dims)]
        sources.append(source)
        maps.append(AffineMap.of(rank, reads))

    def with_repeats(*numbers: Number) -> Number:
        return body(*(numbers[distinct.index(source)] for source in inputs))

    return emit.map(sources, sizes, type.element, with_repeats, maps)


@lowering
def lower_const(op: tosa.Const, emit: Emitter) -> Value:
    """tosa.const -> arith.constant"""
    return tensor_constant(emit, op.value, op.value_type)


@lowering
def lower_rescale(op: tosa.Rescale, emit: Emitter) -> Value:
    """A rescale becomes a generic that multiplies and shifts in i64."""

    def rescale(x: Number, *own_scale: Number) -> Number:
        multiplier, shift = own_scale or map(emit.only_element, (op.multiplier, op.shift))
        value = x.read_as(op.source).cast(i64) - zero_point(emit, op.input_zp, op.source, i64)
        scaled = apply_scale(value, multiplier, shift, op.rounds_twice)
        return saturated(scaled + zero_point(emit, op.output_zp, op.target, i64), op.target).read_as(op.result_element)

    sizes, rank = emit.sizes(op.input), op.input.type.rank
    if not op.per_channel:
        return emit.map([op.input], sizes, op.result_element, rescale)
    maps = [AffineMap.identity(rank), *[AffineMap.projection(rank, [rank - 1])] * 2]
    return emit.map([op.input, op.multiplier, op.shift], sizes, op.result_element, rescale, maps)


@lowering
def lower_elementwise(op: Unary | Broadcasting, emit: Emitter) -> Value | None:
    """An elementwise op becomes a generic. A dimension that is broadcast is read at 0."""
    if isinstance(op, tosa.Rescale):
        return None
    inputs = op.data_operands() if isinstance(op, Broadcasting) else [op.input]
    return map_stretched(emit, inputs, op.result.type, lambda *numbers: _compute(op, *numbers))


@lowering
def lower_apply_scale(op: tosa.ApplyScale, emit: Emitter) -> Value:
    """tosa.apply_scale becomes arithmetic in i64."""

    def scale(value: Number, multiplier: Number, shift: Number) -> Number:
        return apply_scale(value, multiplier, shift, op.rounds_twice).cast(stored_element(op.result))

    type = op.result.type
    if isinstance(type, TensorType):
        return emit.map(op.operands, emit.sizes(op.value), type.element, scale)
    if not isinstance(type, ScalarType):
        raise Decline("it is lowered on scalars and tensors, but not on vectors")
    return scale(*map(emit.number, op.operands)).stored
