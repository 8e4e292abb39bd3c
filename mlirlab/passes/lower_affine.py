"""From the affine dialect to arith, scf and memref, which can say the same but promise less."""

from collections.abc import Sequence
from functools import reduce

from mlirlab.dialects import affine, arith, memref, scf, tensor, vector
from mlirlab.dialects.affine.indices import inner_sizes
from mlirlab.dialects.families.shapes import grouped
from mlirlab.dialects.memref.combiners import COMBINERS, neutral
from mlirlab.ir import AffineExpr, AffineMap, Op, Region, ScalarType, Value, i1, scalar_of
from mlirlab.ir.affine import Atom, Variable
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, ConversionTarget, Decline, Journal, apply_conversion, erase_dead_ops, pattern


def _modulo(build: Builder, lhs: Value, rhs: Value) -> Value:
    """`arith.remsi` has the sign of `lhs`, but `mod` is never negative."""
    remainder = build(arith.RemSI, lhs, rhs)
    is_negative = build(arith.CmpI, remainder, arith.constant(build, 0), predicate="slt")
    return build(arith.Select, is_negative, build(arith.AddI, remainder, rhs), remainder)


_OPERATORS = {"*": arith.MulI, "floordiv": arith.FloorDivSI, "ceildiv": arith.CeilDivSI}


def _expand(build: Builder, map: AffineMap, inputs: Sequence[Value]) -> list[Value]:
    """The arithmetic for each result of a map."""
    dims, symbols = inputs[: map.dim_count], inputs[map.dim_count :]

    def atom(part: Atom) -> Value:
        if isinstance(part, Variable):
            return symbols[part.position] if part.kind == "s" else dims[part.position]
        lhs, rhs = total(part.lhs), total(part.rhs)
        return _modulo(build, lhs, rhs) if part.kind == "mod" else build(_OPERATORS[part.kind], lhs, rhs)

    def term(part: Atom, factor: int) -> Value:
        return atom(part) if factor == 1 else build(arith.MulI, atom(part), arith.constant(build, factor))

    def total(expr: AffineExpr) -> Value:
        terms = [term(*pair) for pair in expr.terms]
        if expr.constant or not terms:
            terms.append(arith.constant(build, expr.constant))
        return _fold(build, arith.AddI, terms)

    return [total(result) for result in map.results]


def _fold(build: Builder, combiner: type[Op], values: Sequence[Value]) -> Value:
    return reduce(lambda lhs, rhs: build(combiner, lhs, rhs), values)


@pattern
def lower_map(op: affine.Apply | affine.Min | affine.Max, build: Builder) -> Value:
    """affine.apply, min and max -> arith"""
    return _fold(build, arith.MinSI if isinstance(op, affine.Min) else arith.MaxSI, _expand(build, op.map, op.inputs))


@pattern
def lower_delinearize(op: affine.DelinearizeIndex, build: Builder) -> list[Value]:
    """affine.delinearize_index -> divisions and remainders"""
    rest: Value = op.linear
    digits = []
    for size in reversed(inner_sizes(op.basis, len(op.results))):
        divisor = tensor.size_value(build, size)
        digits.append(_modulo(build, rest, divisor))
        rest = build(arith.FloorDivSI, rest, divisor)
    return [rest, *reversed(digits)]


@pattern
def lower_linearize(op: affine.LinearizeIndex, build: Builder) -> Value:
    """affine.linearize_index -> products and sums"""
    position: Value = op.indices[0]
    for digit, size in zip(op.indices[1:], inner_sizes(op.basis, len(op.indices))):
        position = build(arith.AddI, build(arith.MulI, position, tensor.size_value(build, size)), digit)
    return position


@pattern
def lower_load(op: affine.Load | affine.VectorLoad, build: Builder) -> Value:
    """affine.load -> memref.load; affine.vector_load -> vector.load"""
    plain = memref.Load if isinstance(op, affine.Load) else vector.Load
    return build(plain, op.memref, _expand(build, op.map, op.inputs), type=op.result.type)


@pattern
def lower_store(op: affine.Store | affine.VectorStore, build: Builder) -> Op:
    """affine.store -> memref.store; affine.vector_store -> vector.store"""
    plain = memref.Store if isinstance(op, affine.Store) else vector.Store
    return build.op(plain, op.value, op.memref, _expand(build, op.map, op.inputs))


@pattern
def lower_prefetch(op: affine.Prefetch, build: Builder) -> Op:
    """affine.prefetch -> memref.prefetch"""
    indices = _expand(build, op.map, op.inputs)
    return build.op(
        memref.Prefetch,
        op.memref,
        indices,
        isWrite=op.isWrite,
        localityHint=op.localityHint,
        isDataCache=op.isDataCache,
    )


@pattern
def lower_for(op: affine.For, build: Builder) -> Op:
    """affine.for -> scf.for"""
    lower = _fold(build, arith.MaxSI, _expand(build, op.lower_map, op.lower_inputs))
    upper = _fold(build, arith.MinSI, _expand(build, op.upper_map, op.upper_inputs))
    body = build.take_region(op.body, scf.Yield)
    return build.op(scf.For, lower, upper, arith.constant(build, op.step), op.inits, body=body)


@pattern
def lower_if(op: affine.If, build: Builder) -> Op:
    """affine.if -> a comparison for each constraint, and scf.if"""
    rows = zip(_expand(build, op.condition.constraints, op.inputs), op.condition.is_equality)
    zero = arith.constant(build, 0)
    tests = [build(arith.CmpI, row, zero, predicate="eq" if eq else "sge") for row, eq in rows]
    return build.op(
        scf.If,
        _fold(build, arith.AndI, tests or [arith.constant(build, True, i1)]),
        types=[result.type for result in op.results],
        then_region=build.take_region(op.then_region, scf.Yield),
        else_region=build.take_region(op.else_region, scf.Yield),
    )


@pattern
def lower_parallel(op: affine.Parallel, build: Builder) -> Op:
    """affine.parallel -> scf.parallel"""

    def bounds(extreme: type[Op], map: AffineMap, inputs: Sequence[Value], group_sizes: Sequence[int]) -> list[Value]:
        return [_fold(build, extreme, group) for group in grouped(_expand(build, map, inputs), group_sizes)]

    lower_bounds, upper_bounds = op.bound_maps(op.inputs)
    lower, upper = bounds(arith.MaxSI, *lower_bounds), bounds(arith.MinSI, *upper_bounds)
    kinds = [(kind, scalar_of(result.type)) for kind, result in zip(op.reductions, op.results)]

    def combining(kind: str, type: ScalarType) -> Region:
        combiner = COMBINERS[kind]
        if combiner is None:
            raise Decline(f"scf.reduce has no form for a reduction by {kind}")

        def combine(inside: Builder, lhs: Value, rhs: Value) -> None:
            inside.op(scf.ReduceReturn, inside(combiner, lhs, rhs))

        return build.region([type, type], combine)

    end = op.body.entry.terminator
    Builder.before(end).op(scf.Reduce, end.operands, combiners=[combining(*pair) for pair in kinds])
    end.erase()
    inits = [arith.constant(build, neutral(kind, type), type) for kind, type in kinds]
    steps = [arith.constant(build, step) for step in op.steps]
    return build.op(scf.Parallel, lower, upper, steps, inits, body=build.take_region(op.body))


@compiler_pass("lower-affine")
def lower_affine(root: Op, journal: Journal) -> None:
    """Turns affine loops and conditions into scf, affine maps into arithmetic, and affine accesses into plain ones."""
    arithmetic = [lower_map, lower_delinearize, lower_linearize]
    accesses = [lower_load, lower_store, lower_prefetch]
    control_flow = [lower_for, lower_if, lower_parallel]
    target = ConversionTarget(legal=[Op, affine.Yield], illegal=[affine])
    apply_conversion(root, target, [*arithmetic, *accesses, *control_flow], journal, required=False)
    erase_dead_ops(root)
