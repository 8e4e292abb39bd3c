"""Lowering triangular systems, Cholesky's factorization and batch normalization."""

from collections.abc import Sequence

from mlirlab.dialects import math as math_ops
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import accumulator_of
from mlirlab.dialects.stablehlo.dialect import others, pick
from mlirlab.ir import AffineMap, Value, element_of, i64
from mlirlab.ir.affine import dim as loop
from mlirlab.passes.hlo import scalars
from mlirlab.passes.hlo.contractions import einsum
from mlirlab.passes.hlo.emitter import Emitter, Number, plain, product
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.passes.hlo.terms import Term
from mlirlab.runtime.numerics import same


def _entry(
    emit: Emitter, matrices: Value, batch: Sequence[Number], row: Number, column: Number, flipped: bool
) -> Number:
    return emit.extract(matrices, [*batch, column, row] if flipped else [*batch, row, column])


@lowering
def lower_triangular_solve(op: hlo.TriangularSolve, emit: Emitter) -> list[Value]:
    """Substitution: each step finishes one row of the answer, and takes it out of the rows still to come."""
    sizes, size, is_lower = emit.sizes(op.b), emit.sizes(op.a)[-1], op.lower != op.is_flipped

    def eliminate(step: Number, x: Value) -> Value:
        k = step if is_lower else size - 1 - step

        def update(own: Number) -> Number:
            *batch, i, j = emit.position(len(sizes))
            i, j = (i, j) if op.left_side else (j, i)
            pivot, factor = (_entry(emit, op.a, batch, row, k, op.is_flipped) for row in (k, i))
            if op.transpose_a == "ADJOINT":
                pivot, factor = scalars.conjugate(pivot), scalars.conjugate(factor)
            solved = _entry(emit, x, batch, k, j, not op.left_side)
            solved = solved if op.unit_diagonal else solved / pivot
            is_pivot_row, is_to_come = i.equals(k), i > k if is_lower else i < k
            return is_pivot_row.choose(solved, is_to_come.choose(own - factor * solved, own))

        return emit.map([x], sizes, op.element, update)

    return emit.loop(size, [op.b], eliminate)


@lowering
def lower_cholesky(op: hlo.Cholesky, emit: Emitter) -> list[Value]:
    """Each step finishes one column of the factor, and takes it out of the columns still to come."""
    sizes = emit.sizes(op.a)

    def eliminate(k: Number, a: Value) -> Value:
        def update(own: Number) -> Number:
            *batch, i, j = emit.position(len(sizes))
            i, j = (i, j) if op.lower else (j, i)
            pivot, left, right = (_entry(emit, a, batch, row, k, not op.lower) for row in (k, i, j))
            root = scalars.convert(scalars.real(pivot).apply(math_ops.Sqrt), op.element)
            later = (j > k).choose(own - left / root * scalars.conjugate(right / root), own)
            return (i < j).choose(0, j.equals(k).choose(own / root, later))

        return emit.map([a], sizes, op.element, update)

    return emit.loop(sizes[-1], [op.a], eliminate)


@lowering
def expand_batch_norm(op: hlo.BatchNorm, emit: Emitter) -> list[Value]:
    """Batch normalization becomes sums and elementwise ops."""
    sizes, dim, wide = emit.sizes(op.operand), op.feature_index, accumulator_of(op.element)
    rank, features = len(sizes), AffineMap.projection(len(sizes), [dim])
    whole = Term(emit.build, op.operand, plain(sizes))

    def stretched(vector: Value) -> Term:
        return whole.beside(emit.map([vector], sizes, element_of(vector.type), same, [features]))

    def total(term: Term) -> Term:
        return stretched(einsum(emit, [term.value], [range(rank)], [dim], wide))

    def per_feature(term: Term) -> Value:
        first = AffineMap.of(1, [loop(0) if axis == dim else 0 for axis in range(rank)])
        return emit.map([term.to(op.element).value], [sizes[dim]], op.element, same, [first])

    count = emit.index(product(pick(sizes, others(rank, [dim])))).cast(i64).cast(wide)
    terms = [stretched(value) if op.is_per_feature(k) else whole.beside(value) for k, value in enumerate(op.operands)]
    result, *vectors = op.equations(total, whole.beside(emit.filled(sizes, count)), *(term.to(wide) for term in terms))
    return [result.to(op.element).value, *map(per_feature, vectors)]
