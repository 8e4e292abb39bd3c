"""Lowering reductions and matrix products."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

from mlirlab.dialects import tosa
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, accumulator_of, kind_of
from mlirlab.dialects.stablehlo.dialect import others, pick, replaced
from mlirlab.dialects.tosa.dialect import stored_element
from mlirlab.dialects.tosa.products import SumOfProducts
from mlirlab.dialects.tosa.reductions import Accumulation, Reduction
from mlirlab.ir import AffineMap, ScalarType, TensorType, Value
from mlirlab.passes.hlo.contractions import einsum
from mlirlab.passes.hlo.emitter import Emitter, Number, signless
from mlirlab.passes.hlo.indexing import converted
from mlirlab.passes.hlo.movement import reshape, transpose
from mlirlab.passes.tosa_to_linalg.elementwise import map_stretched
from mlirlab.passes.tosa_to_linalg.lowering import lowering, maximum, minimum, zero_point


def reduce_axis(
    emit: Emitter, source: Value, axis: int, starts: Sequence[Number], body: Callable[..., Number | Sequence[Number]]
) -> list[Value]:
    """A generic whose last loop runs along the axis. `body` takes an element, and then the accumulators."""
    sizes = emit.sizes(source)
    rank, kept = len(sizes), others(len(sizes), [axis])
    read = AffineMap.projection(rank, [[*kept, axis].index(dim) for dim in range(rank)])
    writes = [AffineMap.projection(rank, range(rank - 1))] * len(starts)
    return emit.generic([source], [emit.filled(pick(sizes, kept), start) for start in starts], [read, *writes], body)


def _monoid(op: Reduction) -> tuple[float, Callable[[Number, Number], Number]]:
    """The value to start from, and how two are combined."""
    match op:
        case tosa.ReduceAll():
            return True, operator.and_
        case tosa.ReduceAny():
            return False, operator.or_
        case tosa.ReduceMax():
            return op.below_all(), partial(maximum, op)
        case tosa.ReduceMin():
            return op.above_all(), partial(minimum, op)
        case tosa.ReduceProduct():
            return 1, operator.mul
    return 0, operator.add


@lowering
def lower_reduction(op: Reduction, emit: Emitter) -> Value:
    """A reduction becomes a fill and a generic. A reshape then puts the axis back, with the size 1."""
    (start, combine), wide = _monoid(op), accumulator_of(op.element) if isinstance(op, Accumulation) else op.element
    starts = [emit.constant(start, wide)]
    (reduced,) = reduce_axis(emit, op.input, op.axis, starts, lambda x, so_far: combine(so_far, x.cast(wide)))
    return reshape(emit, converted(emit, reduced, op.element), replaced(emit.sizes(op.input), op.axis, 1))


@lowering
def lower_argmax(op: tosa.ArgMax, emit: Emitter) -> Value:
    """An argmax becomes a generic that carries the greatest element so far, and its place."""

    def keep_greater(x: Number, best: Number, place: Number) -> list[Number]:
        wins = x > best
        if op.ignores_nans:
            wins |= x.equals(x) & best.differs(best)
        elif x.kind == FLOAT:
            wins |= x.differs(x) & best.equals(best)
        here = emit.position(op.input.type.rank)[-1].cast(place.element)
        return [wins.choose(x, best), wins.choose(here, place)]

    starts = [emit.constant(op.below_all(), op.element), emit.constant(0, op.result_element)]
    return reduce_axis(emit, op.input, op.axis, starts, keep_greater)[1]


def centred(emit: Emitter, factor: Value, offset: Value | int, wide: ScalarType) -> Value:
    """A factor less its zero point, in a type that linalg's named ops widen correctly."""
    element = stored_element(factor)
    if kind_of(element) == FLOAT:
        return factor
    amount = offset if isinstance(offset, int) else zero_point(emit, offset, element, wide)
    if amount == 0 and element == signless(element):
        return factor
    return emit.map([factor], emit.sizes(factor), wide, lambda x: x.cast(wide) - amount)


def sum_type(op: SumOfProducts) -> ScalarType:
    return signless(accumulator_of(op.result_element))


def add_bias(op: SumOfProducts, emit: Emitter, sums: Value, bias: Value) -> Value:
    """Also rounds the sums to the type of the result."""

    def add(total: Number, addend: Number) -> Number:
        return (total + addend.cast(total.element)).cast(op.result_element)

    return map_stretched(emit, [sums, bias], sums.type_as(TensorType).with_element(op.result_element), add)


@lowering
def lower_matmul(op: tosa.MatMul, emit: Emitter) -> Value:
    """tosa.matmul -> linalg.batch_matmul"""
    wide = sum_type(op)
    factors = [centred(emit, op.a, op.a_zp, wide), centred(emit, op.b, op.b_zp, wide)]
    return converted(emit, einsum(emit, factors, ["nik", "nkj"], "nij", wide), op.result_element)


@lowering
def lower_fully_connected(op: tosa.FullyConnected, emit: Emitter) -> Value:
    """The weights are transposed for a linalg.matmul, and the bias is added."""
    wide, (input_zp, weight_zp) = sum_type(op), op.zero_points()
    factors = [
        centred(emit, op.input, input_zp, wide),
        transpose(emit, centred(emit, op.weight, weight_zp, wide), [1, 0]),
    ]
    return add_bias(op, emit, einsum(emit, factors, ["ik", "kj"], "ij", wide), op.bias)
