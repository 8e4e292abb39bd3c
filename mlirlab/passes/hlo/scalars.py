"""Each elementwise StableHLO op on one element, in arith, math and complex. The corner cases come out the same."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects import tensor
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, FLOAT, integer_range, kind_of
from mlirlab.dialects.stablehlo.contractions import accumulator_of
from mlirlab.ir import ComplexType, IntegerType, Op, Region, Value, index
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.hlo.emitter import Emitter, Number, greater, lesser

# The op for floats, and the one for complex numbers. For integers, see `_FORMULAS`.
_DIRECT: dict[type[Op], tuple[str, ...]] = {
    hlo.Atan2: ("math.atan2", "complex.atan2"),
    hlo.Ceil: ("math.ceil",),
    hlo.Cosine: ("math.cos", "complex.cos"),
    hlo.Exp: ("math.exp", "complex.exp"),
    hlo.Expm1: ("math.expm1", "complex.expm1"),
    hlo.Floor: ("math.floor",),
    hlo.Fma: ("math.fma",),
    hlo.Log: ("math.log", "complex.log"),
    hlo.Log1p: ("math.log1p", "complex.log1p"),
    hlo.Round: ("math.round",),
    hlo.RoundNearestEven: ("math.roundeven",),
    hlo.Rsqrt: ("math.rsqrt", "complex.rsqrt"),
    hlo.Sine: ("math.sin", "complex.sin"),
    hlo.Sqrt: ("math.sqrt", "complex.sqrt"),
    hlo.Tan: ("math.tan", "complex.tan"),
    hlo.Tanh: ("math.tanh", "complex.tanh"),
}


def real(x: Number) -> Number:
    return x.apply("complex.re") if x.kind == COMPLEX else x


def imag(x: Number) -> Number:
    return x.apply("complex.im") if x.kind == COMPLEX else x.like(0)


def make_complex(re: Number, im: Any) -> Number:
    return re.apply("complex.create", im, element=ComplexType(re.element))


def conjugate(x: Number) -> Number:
    return x.apply("complex.conj") if x.kind == COMPLEX else x


def _unsigned(x: Number) -> Number:
    return x.read_as(IntegerType(x.element.width, "u")) if x.element != index else x


def convert(x: Number, target: Any) -> Number:
    after = kind_of(target)
    if x.element == target:
        return x
    if after == COMPLEX:
        return make_complex(convert(real(x), target.part), convert(imag(x), target.part))
    x = real(x)
    if after == BOOLEAN:
        return x.differs(0)
    if x.kind != FLOAT or after == FLOAT:
        return x.cast(target)
    (lowest, highest), x = integer_range(target), x.cast(accumulator_of(x.element))  # f32 holds both limits
    inside = (x >= float(highest + 1)).choose(highest, (x <= float(lowest)).choose(lowest, x.cast(target)))
    return x.differs(x).choose(0, inside)


def compare(a: Number, b: Number, direction: str, is_total: bool = False) -> Number:
    if is_total:
        return _order_key(a).compare(direction, _order_key(b))
    if a.kind != COMPLEX:
        return a.compare(direction, b)
    return real(a).equals(real(b)).choose(imag(a).compare(direction, imag(b)), real(a).compare(direction, real(b)))


def _order_key(x: Number) -> Number:
    if x.element.name == "f8E8M0FNU":  # it has no sign bit
        return x.read_as(IntegerType(8, "u"))
    bits = x.read_as(IntegerType(x.element.width))
    return (bits < 0).choose(bits ^ integer_range(bits.element)[1], bits)


def _maximum(a: Number, b: Number) -> Number:
    return compare(a, b, "GE").choose(a, b) if a.kind == COMPLEX else greater(a, b)


def _minimum(a: Number, b: Number) -> Number:
    return compare(a, b, "LE").choose(a, b) if a.kind == COMPLEX else lesser(a, b)


def _safe_divisor(a: Number, b: Number) -> Number:
    """arith leaves x / 0 and MIN / -1 undefined. Dividing by 1 instead is already right for the second."""
    traps = b.equals(0)
    if not is_unsigned(a.element):
        traps |= a.equals(integer_range(a.element)[0]) & b.equals(-1)
    return traps.choose(1, b)


def _divide(a: Number, b: Number) -> Number:
    return a / b if a.kind in (FLOAT, COMPLEX) else b.equals(0).choose(-1, a / _safe_divisor(a, b))


def _remainder(a: Number, b: Number) -> Number:
    return a % b if a.kind == FLOAT else b.equals(0).choose(a, a % _safe_divisor(a, b))


def _power(base: Number, exponent: Number) -> Number:
    if base.kind in (FLOAT, COMPLEX):
        return base.apply("math.powf" if base.kind == FLOAT else "complex.pow", exponent)
    emit = base.emit

    def square_and_multiply(_: Number, *carried: Value) -> list[Value]:
        product, square, bits = map(emit.number, carried)
        product = (bits & 1).equals(1).choose(product * square, product)
        return [product.value, (square * square).value, bits.apply("arith.shrui", 1).value]

    power = emit.loop(base.element.width, [base.like(1).value, base.value, exponent.value], square_and_multiply)[0]
    return ((exponent < 0) & base.differs(1) & base.differs(-1)).choose(0, Number(emit, power, base.element))


def _shift(name: str, value: Number, amount: Number) -> Number:
    """arith leaves a shift by the width or more undefined."""
    width = value.element.width
    if name == "arith.shrsi":
        return value.apply(name, lesser(_unsigned(amount), width - 1))
    return (_unsigned(amount) < width).choose(value.apply(name, amount), 0)


def _abs(x: Number) -> Number:
    if is_unsigned(x.element):
        return x
    return x.apply({FLOAT: "math.absf", COMPLEX: "complex.abs"}.get(x.kind, "math.absi"))


def _negate(x: Number) -> Number:
    return x.apply("arith.negf" if x.kind == FLOAT else "complex.neg") if x.kind in (FLOAT, COMPLEX) else 0 - x


def _sign(x: Number) -> Number:
    return x.apply("complex.sign") if x.kind == COMPLEX else (x > 0).choose(1, (x < 0).choose(-1, x))


def _logistic(x: Number) -> Number:
    wide = convert(x, accumulator_of(x.element))
    return convert(1 / (1 + _negate(wide).apply(_DIRECT[hlo.Exp][x.kind == COMPLEX])), x.element)


def _reduce_precision(op: hlo.ReducePrecision, x: Number) -> Number:
    bits, dropped = x.read_as(IntegerType(x.element.width)), op.dropped_bits
    if dropped:  # to nearest, ties to even
        bits = (bits + ((1 << dropped - 1) - 1) + (bits.apply("arith.shrui", dropped) & 1)) & -(1 << dropped)
    rounded = bits.read_as(x.element)
    if op.magnitudes:
        size, (least, overflowing) = _abs(rounded), op.magnitudes
        rounded = (size < least).choose(0.0, (size >= overflowing).choose(math.inf, size)).apply("math.copysign", x)
    return x.differs(x).choose(x if op.mantissa_bits else math.inf, rounded)


def _arithmetic(name: str) -> Callable[[Number, Number], Number]:
    return lambda a, b: a.binary(name, a, b)


_FORMULAS: dict[type[Op], Callable[..., Number]] = {
    **{
        cls: _arithmetic(cls.name.partition(".")[2])
        for cls in (hlo.Add, hlo.Subtract, hlo.Mul, hlo.And, hlo.Or, hlo.Xor)
    },
    hlo.Abs: _abs,
    hlo.Cbrt: lambda x: x.apply("math.cbrt") if x.kind == FLOAT else _power(x, x.like(1 / 3)),
    hlo.Clamp: lambda low, x, high: _minimum(_maximum(x, low), high),
    hlo.Clz: lambda x: x.apply("math.ctlz"),
    hlo.Complex: make_complex,
    hlo.Div: _divide,
    hlo.Imag: imag,
    hlo.IsFinite: lambda x: _abs(x.cast(accumulator_of(x.element))) < math.inf,
    hlo.Logistic: _logistic,
    hlo.Max: _maximum,
    hlo.Min: _minimum,
    hlo.Neg: _negate,
    hlo.Not: lambda x: x ^ -1,
    hlo.PopulationCount: lambda x: x.apply("math.ctpop"),
    hlo.Pow: _power,
    hlo.Real: real,
    hlo.Rem: _remainder,
    hlo.Select: Number.choose,
    hlo.ShiftLeft: partial(_shift, "arith.shli"),
    hlo.ShiftRightArithmetic: partial(_shift, "arith.shrsi"),
    hlo.ShiftRightLogical: partial(_shift, "arith.shrui"),
    hlo.Sign: _sign,
    hlo.Square: lambda x: x * x,
}


def is_elementwise(op: Op) -> bool:
    if isinstance(op, hlo.BitcastConvert):
        return op.element.width == op.target.width
    return isinstance(op, hlo.Elementwise) and op.name.startswith("stablehlo.")


def compute(op: Any, *operands: Number) -> Number:
    """What an op that `is_elementwise` does to these elements."""
    x = operands[0]
    match op:
        case hlo.Convert():
            return convert(x, op.result.type.element)
        case hlo.BitcastConvert():
            return x.read_as(op.target)
        case hlo.Compare():
            return compare(x, operands[1], op.comparison_direction, op.is_total)
        case hlo.ReducePrecision():
            return _reduce_precision(op, x)
    if type(op) in _DIRECT:
        return x.apply(_DIRECT[type(op)][x.kind == COMPLEX], *operands[1:])
    return _FORMULAS[type(op)](*operands)


def apply_region(emit: Emitter, region: Region, arguments: Sequence[Number]) -> list[Number]:
    """A region on 0-d tensors as scalar code. An op that has no scalar form is copied, and lowered in its turn."""
    numbers = {arg: convert(number, arg.type.element) for arg, number in zip(region.args, arguments)}
    tensors: dict[Value, Value] = {}

    def number(value: Value) -> Number:
        return numbers[value] if value in numbers else emit.extract(tensors.get(value, value))

    for op in region.entry.ops[:-1]:
        if is_elementwise(op) and op.result.type.rank == 0:
            numbers[op.result] = compute(op, *map(number, op.operands))
        elif isinstance(op, hlo.Constant) and op.result.type.rank == 0:
            numbers[op.result] = emit.extract(op.result)
        else:
            for value in (operand for inner in op.walk() for operand in inner.operands):
                if value in numbers and value not in tensors:
                    tensors[value] = emit.build(tensor.FromElements, [numbers[value].stored], type=value.type)
            emit.build.clone(op, tensors)
    return list(map(number, region.yielded))
