"""The patterns of `chlo-legalize-to-stablehlo`."""

import math
from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, chlo, tensor
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, accumulator_of, kind_of
from mlirlab.dialects.stablehlo.dialect import replaced
from mlirlab.ir import (
    DYNAMIC,
    IntegerType,
    Op,
    TensorType,
    Value,
    element_of,
    i32,
    i64,
    shape_of,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.hlo import special_functions as functions
from mlirlab.passes.hlo.emitter import rank_of
from mlirlab.passes.hlo.lowering import decomposition
from mlirlab.passes.hlo.terms import Term, broadcast, constant, size_list
from mlirlab.rewrite import Builder, Decline, constant_of, pattern


def _next_after(x: Term, toward: Term) -> Term:
    """Neighbouring floats of one sign have neighbouring bit patterns."""
    integer = IntegerType(x.element.width)
    bits = x.to(integer, hlo.BitcastConvert)
    least = (toward < 0).choose(bits.like(1 - (1 << (integer.width - 1))), 1)
    stepped = x.equals(0).choose(least, (x < toward).equals(x > 0).choose(bits + 1, bits - 1))
    result = x.equals(toward).choose(toward, stepped.to(x.element, hlo.BitcastConvert))
    return (x.differs(x) | toward.differs(toward)).choose(x + toward, result)


def _high_product(lhs: Term, rhs: Term) -> Term:
    """Long multiplication on halves, since there may be no wider type."""
    half = lhs.element.width // 2
    shift = hlo.ShiftRightLogical if is_unsigned(lhs.element) else hlo.ShiftRightArithmetic
    mask = (1 << half) - 1
    (a, b), (c, d) = ((term.apply(shift, half), term & mask) for term in (lhs, rhs))
    middle = a * d + (b * d).apply(hlo.ShiftRightLogical, half)
    return a * c + middle.apply(shift, half) + (b * c + (middle & mask)).apply(shift, half)


def _conjugate(x: Term) -> Term:
    return functions.make_complex(functions.real(x), -functions.imag(x)) if kind_of(x.element) == COMPLEX else x


_EXACT: dict[type[Op], Callable[..., Term]] = {
    chlo.Conj: _conjugate,
    chlo.IsInf: lambda x: abs(x).equals(math.inf),
    chlo.IsNegInf: lambda x: x.equals(-math.inf),
    chlo.IsPosInf: lambda x: x.equals(math.inf),
    chlo.MulHi: _high_product,
    chlo.NextAfter: _next_after,
    chlo.Square: lambda x: x * x,
    chlo.Tan: lambda x: x.apply(hlo.Tan),
}
_APPROXIMATE: dict[type[Op], Callable[..., Term]] = {
    chlo.Acos: functions.acos,
    chlo.Acosh: functions.acosh,
    chlo.Asin: functions.asin,
    chlo.Asinh: functions.asinh,
    chlo.Atan: functions.atan,
    chlo.Atanh: functions.atanh,
    chlo.BesselI1e: functions.bessel_i1e,
    chlo.Cosh: functions.cosh,
    chlo.Digamma: functions.digamma,
    chlo.Erf: functions.erf,
    chlo.ErfInv: functions.erf_inv,
    chlo.Erfc: functions.erfc,
    chlo.Lgamma: functions.lgamma,
    chlo.Polygamma: functions.polygamma,
    chlo.Sinh: functions.sinh,
    chlo.Zeta: functions.zeta,
}


@decomposition
def expand_function(op: chlo.UnaryFunction | chlo.BinaryFunction, build: Builder) -> Value:
    """A special function becomes arithmetic, in f32 at least."""
    first = Term(build, op.operands[0])
    terms = [first.beside(operand) for operand in op.operands]
    if type(op) in _EXACT:
        return _EXACT[type(op)](*terms).to(op.result_element).value
    if type(op) not in _APPROXIMATE:
        raise Decline("no formula for it is known")
    formula = _APPROXIMATE[type(op)]
    return formula(*(term.to(accumulator_of(op.element)) for term in terms)).to(op.element).value


def _broadcast_size(build: Builder, sizes: Sequence[tensor.Size]) -> tensor.Size:
    """The first that is not 1."""
    if known := [size for size in sizes if isinstance(size, int)]:
        return known[0]
    values = [size for size in sizes if isinstance(size, Value)]
    if not values:
        return 1
    result = values[-1]
    for size in values[:-1]:
        is_one = build(arith.CmpI, size, arith.constant(build, 1), predicate="eq")
        result = build(arith.Select, is_one, result, size)
    return result


@decomposition
def make_broadcast_explicit(op: chlo.Broadcasting, build: Builder) -> Value:
    """Each operand is broadcast to the shape of the result, and the plain op follows."""
    rank = max(map(rank_of, op.operands))
    places = [op.placement(rank_of(operand), rank) for operand in op.operands]
    candidates: list[list[tensor.Size]] = [[] for _ in range(rank)]  # for each dimension, the sizes that may not be 1
    for operand, dims in zip(op.operands, places):
        for dim, size in zip(dims, tensor.sizes_of(build, operand)):
            if size != 1:
                candidates[dim].append(size)
    sizes = [_broadcast_size(build, some) for some in candidates]
    operands: dict[str, object] = {}
    for field, operand, dims in zip(op.plain.schema.operands, op.operands, places):
        shape = shape_of(operand.type)
        stays = [k for k, dim in enumerate(dims) if shape[k] == DYNAMIC and len(candidates[dim]) == 1]
        is_whole = len(shape) == rank and all(k in stays or shape[k] == sizes[k] for k in dims)
        operands[field.name] = operand if is_whole else broadcast(build, operand, dims, sizes, stays)
    return build.insert(op.plain(operands | op.plain_fields(), location=op.location)).result


@pattern
def rename_constant(op: chlo.Constant, build: Builder) -> Value:
    """chlo.constant -> stablehlo.constant"""
    return build(hlo.Constant, value=op.value)


@decomposition
def expand_constant_like(op: chlo.ConstantLike, build: Builder) -> Value:
    """The number is broadcast to the shape of the operand."""
    return broadcast(build, constant(build, op.number, op.result_element), (), tensor.sizes_of(build, op.operand))


@decomposition
def top_k_by_sorting(op: chlo.TopK, build: Builder) -> list[Value]:
    """The elements are sorted together with their positions, and the first k are kept."""
    if kind_of(op.element) == COMPLEX:
        raise Decline("complex numbers have no order")
    sizes, rank = tensor.sizes_of(build, op.operand), op.operand.type.rank
    counted = op.operand.type.with_element(i32)
    positions = build(hlo.DynamicIota, size_list(build, sizes), iota_dimension=rank - 1, type=counted)

    def compare(inside: Builder, a: Value, b: Value, *_: Value) -> Value:
        order = "TOTALORDER" if kind_of(op.element) == FLOAT else None
        return inside(hlo.Compare, a, b, comparison_direction="GT" if op.largest else "LT", compare_type=order)

    scalars = [TensorType((), element) for element in (op.element, op.element, i32, i32)]
    comparator = build.region(scalars, compare, hlo.Return)
    ordered = build.op(hlo.Sort, [op.operand, positions], dimension=rank - 1, is_stable=True, comparator=comparator)
    ranges = [size_list(build, part) for part in ([0] * rank, [*sizes[:-1], op.k], [1] * rank)]
    return [build(hlo.RealDynamicSlice, v, *ranges, type=result.type) for v, result in zip(ordered.results, op.results)]


@decomposition
def scan_as_loop(op: chlo.Scan, build: Builder) -> list[Value]:
    """A while loop takes a slice of each input, and writes a slice of each output."""
    if not all(value.type.is_static for value in (*op.operands, *op.results)):
        raise Decline("a scan is expanded only if its shapes are static")
    dim, count, length = op.dimension, len(op.stacked), op.trip_count(constant_of)
    outputs = [constant(build, 0, element_of(result.type), shape_of(result.type)) for result in op.stacked]
    if not length:
        return [*outputs, *op.inits]
    zero = constant(build, 0, i64)

    def step(inside: Builder, counter: Value, *state: Value) -> list[Value]:
        position = length - 1 - Term(inside, counter) if op.is_reverse else Term(inside, counter)

        def corner(whole: Value) -> Sequence[Value]:
            return replaced([zero] * rank_of(whole), dim, position.value)

        def thin_type(whole: Value) -> TensorType:
            return whole.type_as(TensorType).with_shape(replaced(shape_of(whole.type), dim, 1))

        slices = [
            inside(hlo.DynamicSlice, whole, corner(whole), slice_sizes=thin_type(whole).shape) for whole in op.inputs
        ]
        slices = [inside(hlo.Reshape, thin, type=arg.type) for thin, arg in zip(slices, op.body.args)]
        values = inside.inline(op.body, [*slices, *state[count:]])
        for k, whole in enumerate(state[:count]):
            thin = inside(hlo.Reshape, values[k], type=thin_type(whole))
            values[k] = inside(hlo.DynamicUpdateSlice, whole, thin, corner(whole))
        return [(Term(inside, counter) + 1).value, *values]

    inits = [zero, *outputs, *op.inits]
    types = [value.type for value in inits]
    cond = build.region(types, lambda inside, counter, *_: (Term(inside, counter) < length).value, hlo.Return)
    return build.op(hlo.While, inits, cond=cond, body=build.region(types, step, hlo.Return)).results[1:]


@pattern
def keep_ragged_dot(op: chlo.RaggedDot, build: Builder) -> None:
    raise Decline("StableHLO has no op for it, and it is not expanded into one product per group")
