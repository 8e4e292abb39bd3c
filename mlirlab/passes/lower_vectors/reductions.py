"""`vector.multi_reduction` and `vector.scan` become elementwise ops and 1-D reductions. Terms keep their order."""

import math

from mlirlab.dialects import vector
from mlirlab.dialects.vector.building import (
    assembled,
    broadcast,
    combine,
    extract,
    from_scalars,
    masked,
    positions,
    rearranged,
    reshaped,
    transposed,
    where,
)
from mlirlab.dialects.vector.origins import Position
from mlirlab.ir import Value, VectorType, shape_of
from mlirlab.passes.lower_vectors.masks import maskable_pattern
from mlirlab.rewrite import Builder, Pattern, pattern

_LONGEST_TRANSPOSED = 16  # elements in a row


def multi_reduction_lowering(strategy: str = "") -> Pattern:
    """`strategy` is "parallel" or "reduction". With neither, it is "parallel" unless that would transpose long rows."""

    @maskable_pattern
    def lower_multi_reduction(op: vector.MultiDimReduction, build: Builder, mask: Value | None) -> Value | None:
        """Slices are combined elementwise (inner-parallel), or each result is a `vector.reduction`."""
        if op.acc is None:
            return None
        reduced = sorted(op.reduction_dims)
        kept = [axis for axis in range(op.source.type.rank) if axis not in reduced]
        reduces_long_rows = op.source.type.rank - 1 in reduced and op.source.type.shape[-1] > _LONGEST_TRANSPOSED
        inner_parallel = strategy == "parallel" if strategy else not reduces_long_rows
        by_slices = bool(kept) and (inner_parallel or not reduced)
        order = reduced + kept if by_slices else kept + reduced
        lower = _combine_slices if by_slices else _reduce_each
        terms, lanes = transposed(build, op.source, order), transposed(build, mask, order) if mask else None
        return lower(build, op.kind, terms, op.acc, lanes)

    return lower_multi_reduction


def _combine_slices(build: Builder, kind: str, terms: Value, total: Value, mask: Value | None) -> Value:
    """The leading dimensions of `terms` are reduced."""
    for position in positions(build, shape_of(terms.type)[: -len(shape_of(total.type))]):
        combined = combine(build, kind, total, extract(build, terms, position))
        total = where(build, extract(build, mask, position) if mask else None, combined, total)
    return total


def _reduce_each(build: Builder, kind: str, terms: Value, acc: Value, mask: Value | None) -> Value:
    """The trailing dimensions of `terms` are reduced."""
    count = math.prod(shape_of(terms.type)[len(shape_of(acc.type)) :])

    def total_at(position: Position) -> Value:
        def flat(whole: Value) -> Value:
            return reshaped(build, extract(build, whole, position) if position else whole, [count])

        row, lanes = flat(terms), flat(mask) if mask else None
        start = extract(build, acc, position) if position else acc
        return masked(build, lanes, build.op(vector.Reduction, row, start, kind=kind)).result

    return from_scalars(build, acc.type, total_at) if isinstance(acc.type, VectorType) else total_at(())


@pattern
def lower_scan(op: vector.Scan, build: Builder) -> list[Value]:
    """Each slice of the result is the one before it, combined with a slice of the source."""
    axes = list(range(op.source.type.rank))
    order = [op.reduction_dim, *(axis for axis in axes if axis != op.reduction_dim)]
    source = transposed(build, op.source, order)
    terms = [extract(build, source, position) for position in positions(build, shape_of(source.type)[:1])]
    if not op.inclusive:
        terms = [extract(build, op.initial, ()), *terms[:-1]]
    totals = terms[:1]
    for term in terms[1:]:
        totals.append(combine(build, op.kind, totals[-1], term))
    stacked = assembled(build, source.type_as(VectorType), 1, lambda position: totals[position[0]])
    return [rearranged(build, stacked, order, axes), broadcast(build, totals[-1], op.last.type)]
