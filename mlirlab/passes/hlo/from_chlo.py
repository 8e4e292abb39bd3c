"""The patterns of `chlo-legalize-to-stablehlo`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from mlirlab.dialects import arith, chlo, tensor
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, kind_of
from mlirlab.dialects.stablehlo.contractions import accumulator_of
from mlirlab.dialects.stablehlo.dialect import replaced
from mlirlab.ir import DYNAMIC, IntegerType, Op, TensorType, Value, i32, i64
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.hlo import special_functions as functions
from mlirlab.passes.hlo.lowering import decomposition
from mlirlab.passes.hlo.terms import Term, broadcast, constant, size_list
from mlirlab.rewrite import Builder, Decline, pattern


def _next_after(x: Term, toward: Term) -> Term:
    """Neighbouring floats of one sign have neighbouring bit patterns."""
    integer = IntegerType(x.element.width)
    bits = x.to(integer, hlo.BitcastConvert)
    least = (toward < 0).choose(bits.like(1 - (1 << integer.width - 1)), 1)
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


@decomposition
def expand_function(op: chlo.UnaryFunction | chlo.BinaryFunction, build: Builder) -> Value:
    """A special function becomes arithmetic, in f32 at least."""
    first = Term(build, op.operands[0])
    terms = [first.beside(operand) for operand in op.operands]
    if type(op) in _EXACT:
        return _EXACT[type(op)](*terms).to(op.result.type.element).value
    formula = getattr(functions, op.name.removeprefix("chlo."))
    return formula(*(term.to(accumulator_of(op.element)) for term in terms)).to(op.element).value


def _broadcast_size(build: Builder, sizes: Sequence[tensor.Size]) -> tensor.Size:
    """The first that is not 1."""
    if known := [size for size in sizes if isinstance(size, int)]:
        return known[0]
    result = sizes[-1] if sizes else 1
    for size in sizes[:-1]:
        is_one = build(arith.CmpI, size, arith.constant(build, 1), predicate="eq")
        result = build(arith.Select, is_one, result, size)
    return result


@decomposition
def make_broadcast_explicit(op: chlo.Broadcasting, build: Builder) -> Value:
    """Each operand is broadcast to the shape of the result, and the plain op follows."""
    rank = max(operand.type.rank for operand in op.operands)
    places = [op.placement(operand.type.rank, rank) for operand in op.operands]
    candidates: list[list[tensor.Size]] = [[] for _ in range(rank)]
    for operand, dims in zip(op.operands, places):
        for dim, size in zip(dims, tensor.sizes_of(build, operand)):
            candidates[dim] += [size] if size != 1 else []
    sizes, operands = [_broadcast_size(build, some) for some in candidates], []
    for operand, dims in zip(op.operands, places):
        stays = [k for k, dim in enumerate(dims) if operand.type.shape[k] == DYNAMIC and len(candidates[dim]) == 1]
        is_whole = operand.type.rank == rank and all(k in stays or operand.type.shape[k] == sizes[k] for k in dims)
        hints = {"known_nonexpanding_dimensions": stays or None}
        operands.append(operand if is_whole else broadcast(build, operand, dims, sizes, **hints))
    return build(op.plain, *operands, **op.plain_fields())


@pattern
def rename_constant(op: chlo.Constant, build: Builder) -> Value:
    """chlo.constant -> stablehlo.constant"""
    return build(hlo.Constant, value=op.value)


@decomposition
def expand_constant_like(op: chlo.ConstantLike, build: Builder) -> Value:
    """The number is broadcast to the shape of the operand."""
    return broadcast(build, constant(build, op.number, op.result.type.element), (), tensor.sizes_of(build, op.operand))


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
    dim, count = op.dimension, len(op.results) - len(op.inits)
    length = op.inputs[0].type.shape[dim] if op.inputs else op.scan_dim_size or 0
    outputs = [constant(build, 0, result.type.element, result.type.shape) for result in op.results[:count]]
    if not length:
        return [*outputs, *op.inits]

    def step(inside: Builder, counter: Value, *state: Value) -> list[Value]:
        position, zero = length - 1 - Term(inside, counter) if op.is_reverse else Term(inside, counter), inits[0]

        def box(whole: Value) -> tuple[Any, Any]:
            return replaced([zero] * whole.type.rank, dim, position.value), replaced(whole.type.shape, dim, 1)

        slices = [inside(hlo.DynamicSlice, whole, box(whole)[0], slice_sizes=box(whole)[1]) for whole in op.inputs]
        slices = [inside(hlo.Reshape, thin, type=arg.type) for thin, arg in zip(slices, op.body.args)]
        values = inside.inline(op.body, [*slices, *state[count:]])
        for k, whole in enumerate(state[:count]):
            thin = inside(hlo.Reshape, values[k], type=whole.type.with_shape(box(whole)[1]))
            values[k] = inside(hlo.DynamicUpdateSlice, whole, thin, box(whole)[0])
        return [(Term(inside, counter) + 1).value, *values]

    inits = [constant(build, 0, i64), *outputs, *op.inits]
    types = [value.type for value in inits]
    cond = build.region(types, lambda inside, counter, *_: (Term(inside, counter) < length).value, hlo.Return)
    return build.op(hlo.While, inits, cond=cond, body=build.region(types, step, hlo.Return)).results[1:]


@pattern
def keep_ragged_dot(op: chlo.RaggedDot, build: Builder) -> None:
    raise Decline("StableHLO has no op for it, and it is not expanded into one product per group")
