"""Each elementwise StableHLO op on one element, in arith, math and complex. The corner cases come out the same."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from mlirlab.dialects import arith, tensor
from mlirlab.dialects import complex as complex_ops
from mlirlab.dialects import math as math_ops
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import (
    BOOLEAN,
    COMPLEX,
    FLOAT,
    SIGNLESS_FLOAT,
    accumulator_of,
    integer_range,
    kind_of,
    part_of,
)
from mlirlab.ir import (
    ComplexType,
    IntegerType,
    Op,
    Region,
    ScalarType,
    Value,
    index,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo.emitter import Emitter, Number, greater, lesser, rank_of

# The op for floats, and the one for complex numbers. For integers, see `_FORMULAS`.
_DIRECT: dict[type[Op], tuple[type[Op], ...]] = {
    hlo.Atan2: (math_ops.Atan2, complex_ops.Atan2),
    hlo.Ceil: (math_ops.Ceil,),
    hlo.Cosine: (math_ops.Cos, complex_ops.Cos),
    hlo.Exp: (math_ops.Exp, complex_ops.Exp),
    hlo.Expm1: (math_ops.ExpM1, complex_ops.Expm1),
    hlo.Floor: (math_ops.Floor,),
    hlo.Fma: (math_ops.Fma,),
    hlo.Log: (math_ops.Log, complex_ops.Log),
    hlo.Log1p: (math_ops.Log1p, complex_ops.Log1p),
    hlo.Round: (math_ops.Round,),
    hlo.RoundNearestEven: (math_ops.RoundEven,),
    hlo.Rsqrt: (math_ops.Rsqrt, complex_ops.Rsqrt),
    hlo.Sine: (math_ops.Sin, complex_ops.Sin),
    hlo.Sqrt: (math_ops.Sqrt, complex_ops.Sqrt),
    hlo.Tan: (math_ops.Tan, complex_ops.Tan),
    hlo.Tanh: (math_ops.Tanh, complex_ops.Tanh),
}


def _direct(op: type[Op], x: Number, *others: Number) -> Number:
    on_floats, *on_complex = _DIRECT[op]
    return x.apply(on_complex[0] if x.kind == COMPLEX else on_floats, *others)


def real(x: Number) -> Number:
    return x.apply(complex_ops.Re) if x.kind == COMPLEX else x


def imag(x: Number) -> Number:
    return x.apply(complex_ops.Im) if x.kind == COMPLEX else x.like(0)


def make_complex(re: Number, im: Number) -> Number:
    return re.apply(complex_ops.Create, im, element=ComplexType(re.element))


def conjugate(x: Number) -> Number:
    return x.apply(complex_ops.Conj) if x.kind == COMPLEX else x


def _is_nan(x: Number) -> Number:
    return x.differs(x)


def _unsigned(x: Number) -> Number:
    return x.read_as(IntegerType(x.element.width, "u")) if x.element != index else x


def convert(x: Number, target: ScalarType) -> Number:
    after = kind_of(target)
    if x.element == target:
        return x
    if after == COMPLEX:
        return make_complex(convert(real(x), part_of(target)), convert(imag(x), part_of(target)))
    x = real(x)
    if after == BOOLEAN:
        return x.differs(0)
    if x.kind != FLOAT or after == FLOAT:
        return x.cast(target)
    lowest, highest = integer_range(target)
    x = x.cast(accumulator_of(x.element))  # f32 holds both limits
    too_big, too_small = x >= float(highest + 1), x <= float(lowest)
    saturated = too_big.choose(highest, too_small.choose(lowest, x.cast(target)))
    return _is_nan(x).choose(0, saturated)


def compare(a: Number, b: Number, direction: str, is_total: bool = False) -> Number:
    if is_total:
        return _order_key(a).compare(direction, _order_key(b))
    if a.kind != COMPLEX:
        return a.compare(direction, b)
    is_tie = real(a).equals(real(b))
    return is_tie.choose(imag(a).compare(direction, imag(b)), real(a).compare(direction, real(b)))


def _order_key(x: Number) -> Number:
    if x.element == SIGNLESS_FLOAT:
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


def power(base: Number, exponent: Number) -> Number:
    if base.kind in (FLOAT, COMPLEX):
        return base.apply(math_ops.PowF if base.kind == FLOAT else complex_ops.Pow, exponent)
    emit = base.emit

    def square_and_multiply(_: Number, *carried: Value) -> list[Value]:
        product, square, bits = map(emit.number, carried)
        product = (bits & 1).equals(1).choose(product * square, product)
        return [product.value, (square * square).value, bits.apply(arith.ShRUI, 1).value]

    whole = emit.loop(base.element.width, [base.like(1).value, base.value, exponent.value], square_and_multiply)[0]
    is_fraction = (exponent < 0) & base.differs(1) & base.differs(-1)
    return is_fraction.choose(0, Number(emit, whole, base.element))


def _shift(op: type[Op], value: Number, amount: Number) -> Number:
    """arith leaves a shift by the width or more undefined."""
    width = value.element.width
    if op is arith.ShRSI:
        return value.apply(op, lesser(_unsigned(amount), width - 1))
    return (_unsigned(amount) < width).choose(value.apply(op, amount), 0)


def _abs(x: Number) -> Number:
    if is_unsigned(x.element):
        return x
    if x.kind == COMPLEX:
        return x.apply(complex_ops.Abs)
    return x.apply(math_ops.AbsF if x.kind == FLOAT else math_ops.AbsI)


def _negate(x: Number) -> Number:
    if x.kind == COMPLEX:
        return x.apply(complex_ops.Neg)
    return x.apply(arith.NegF) if x.kind == FLOAT else 0 - x


def _sign(x: Number) -> Number:
    return x.apply(complex_ops.Sign) if x.kind == COMPLEX else (x > 0).choose(1, (x < 0).choose(-1, x))


def _logistic(x: Number) -> Number:
    wide = convert(x, accumulator_of(x.element))
    return convert(1 / (1 + _direct(hlo.Exp, _negate(wide))), x.element)


def _reduce_precision(op: hlo.ReducePrecision, x: Number) -> Number:
    bits, dropped = x.read_as(IntegerType(x.element.width)), op.dropped_bits
    if dropped:  # to nearest, ties to even
        almost_half, kept = (1 << (dropped - 1)) - 1, -(1 << dropped)
        bits = (bits + almost_half + (bits.apply(arith.ShRUI, dropped) & 1)) & kept
    rounded = bits.read_as(x.element)
    if op.magnitudes:
        least, overflowing = op.magnitudes
        size = _abs(rounded)
        rounded = (size < least).choose(0.0, (size >= overflowing).choose(math.inf, size)).apply(math_ops.CopySign, x)
    return _is_nan(x).choose(x if op.mantissa_bits else math.inf, rounded)


_FORMULAS: dict[type[Op], Callable[..., Number]] = {
    hlo.Add: operator.add,
    hlo.Subtract: operator.sub,
    hlo.Mul: operator.mul,
    hlo.And: operator.and_,
    hlo.Or: operator.or_,
    hlo.Xor: operator.xor,
    hlo.Abs: _abs,
    hlo.Cbrt: lambda x: x.apply(math_ops.Cbrt) if x.kind == FLOAT else power(x, x.like(1 / 3)),
    hlo.Clamp: lambda low, x, high: _minimum(_maximum(x, low), high),
    hlo.Clz: lambda x: x.apply(math_ops.CountLeadingZeros),
    hlo.Complex: make_complex,
    hlo.Div: _divide,
    hlo.Imag: imag,
    hlo.IsFinite: lambda x: _abs(x.cast(accumulator_of(x.element))) < math.inf,
    hlo.Logistic: _logistic,
    hlo.Max: _maximum,
    hlo.Min: _minimum,
    hlo.Neg: _negate,
    hlo.Not: lambda x: x ^ -1,
    hlo.PopulationCount: lambda x: x.apply(math_ops.CtPop),
    hlo.Pow: power,
    hlo.Real: real,
    hlo.Rem: _remainder,
    hlo.Select: Number.choose,
    hlo.ShiftLeft: partial(_shift, arith.ShLI),
    hlo.ShiftRightArithmetic: partial(_shift, arith.ShRSI),
    hlo.ShiftRightLogical: partial(_shift, arith.ShRUI),
    hlo.Sign: _sign,
    hlo.Square: lambda x: x * x,
}


def has_scalar_form(op: Op) -> bool:
    if isinstance(op, hlo.BitcastConvert):
        return op.element.width == op.target.width
    takes_attributes = isinstance(op, hlo.Convert | hlo.Compare | hlo.ReducePrecision)
    return takes_attributes or type(op) in _DIRECT or type(op) in _FORMULAS


def compute(op: Op, *operands: Number) -> Number:
    """What an op that `has_scalar_form` does to these elements."""
    x = operands[0]
    match op:
        case hlo.Convert():
            return convert(x, op.result_element)
        case hlo.BitcastConvert():
            return x.read_as(op.target)
        case hlo.Compare():
            return compare(x, operands[1], op.comparison_direction, op.is_total)
        case hlo.ReducePrecision():
            return _reduce_precision(op, x)
    if type(op) in _DIRECT:
        return _direct(type(op), *operands)
    return _FORMULAS[type(op)](*operands)


def apply_region(emit: Emitter, region: Region, arguments: Sequence[Number]) -> list[Number]:
    """A region on 0-d tensors as scalar code. An op that has no scalar form is copied, and lowered in its turn."""
    numbers = {arg: convert(number, scalar_of(arg.type)) for arg, number in zip(region.args, arguments)}
    tensors: dict[Value, Value] = {}

    def number(value: Value) -> Number:
        return numbers[value] if value in numbers else emit.extract(tensors.get(value, value))

    for op in region.entry.ops[:-1]:
        if has_scalar_form(op) and rank_of(op.result) == 0:
            numbers[op.result] = compute(op, *map(number, op.operands))
        elif isinstance(op, hlo.Constant) and op.result.type.rank == 0:
            numbers[op.result] = emit.extract(op.result)
        else:
            for value in (operand for inner in op.walk() for operand in inner.operands):
                if value in numbers and value not in tensors:
                    tensors[value] = emit.build(tensor.FromElements, [numbers[value].stored], type=value.type)
            emit.build.clone(op, tensors)
    return list(map(number, region.yielded))
