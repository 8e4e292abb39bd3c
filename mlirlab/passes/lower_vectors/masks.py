"""`vector.mask` is taken off the op that it holds, and masks become comparisons."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from mlirlab.dialects import arith, vector
from mlirlab.dialects.vector.building import both, broadcast, from_rows, where, zeros
from mlirlab.dialects.vector.masks import Maskable, corner_mask
from mlirlab.dialects.vector.origins import Position
from mlirlab.dialects.vector.reductions import neutral_element
from mlirlab.ir import Op, Value, VectorType, i32
from mlirlab.rewrite import Builder, Pattern, pattern
from mlirlab.rewrite.patterns import Replacement

SomeMaskable = TypeVar("SomeMaskable", bound=Maskable)


def maskable_pattern(rewrite: Callable[[SomeMaskable, Builder, Value | None], Value | None]) -> Pattern:
    """Declare `rewrite(op, build, mask)`. If the op stands in a `vector.mask`, that is what gets replaced."""
    plain = pattern(rewrite)  # type: ignore[arg-type]

    def rewrite_whole(op: Op, build: Builder) -> Replacement:
        inner = op.body.entry.first if isinstance(op, vector.Mask) else op
        if not isinstance(inner, plain.roots) or isinstance(op.parent, vector.Mask):
            return None
        result = rewrite(inner, build, op.mask if isinstance(op, vector.Mask) else None)  # type: ignore[arg-type]
        if result and isinstance(op, vector.Mask) and op.passthru:
            return where(build, op.mask, result, op.passthru)
        return result

    return plain._replace(roots=(*plain.roots, vector.Mask), rewrite=rewrite_whole)


@pattern
def move_mask_into_access(op: vector.Mask, build: Builder) -> list[Value] | None:
    """A transfer or a gather takes its mask as an operand."""
    return with_mask_as_operand(op, build)


def with_mask_as_operand(op: vector.Mask, build: Builder) -> list[Value] | None:
    inner = op.body.entry.first
    if isinstance(inner, vector.Yield):
        results = list(inner.operands)
    elif isinstance(inner, vector.TransferRead | vector.TransferWrite | vector.Gather):
        mask = both(build, op.mask, inner.mask)
        access = build.clone(inner)
        access.update(mask=mask)
        results = access.results
    else:
        return None
    return [where(build, op.mask, results[0], op.passthru)] if op.passthru else results


@maskable_pattern
def neutralize_masked_lanes(op: vector.Reduction, build: Builder, mask: Value | None) -> Value | None:
    """In a reduction, a lane that is masked off holds the number that changes nothing."""
    if mask is None:
        return None
    neutral = arith.constant(build, neutral_element(op.kind, op.source.type.element), op.source.type)
    return build.clone(op, {op.source: where(build, mask, op.source, neutral)}).result


@pattern
def lower_constant_mask(op: vector.ConstantMask, build: Builder) -> Value:
    """A constant mask is a constant."""
    return arith.constant(build, corner_mask(op.result.type.shape, op.mask_dim_sizes), op.result.type)


@pattern
def unroll_create_mask(op: vector.CreateMask, build: Builder) -> Value | None:
    """Each row of a mask is the same 1-D mask, or all false."""
    type = op.result.type
    if type.rank < 2:
        return None
    row = build(vector.CreateMask, op.sizes[-1:], type=type.with_shape(type.shape[-1:]))
    nothing = zeros(build, row.type)
    is_inside = [
        [build(arith.CmpI, arith.constant(build, at), count, predicate="slt") for at in range(size)]
        for count, size in zip(op.sizes, type.shape[:-1])
    ]

    def row_at(position: Position) -> Value:
        condition = None
        for axis, at in enumerate(position):
            condition = both(build, condition, is_inside[axis][at])
        return where(build, condition, row, nothing)

    return from_rows(build, type, row_at)


@pattern
def materialize_mask(op: vector.CreateMask, build: Builder) -> Value | None:
    """A 1-D mask is `[0, 1, 2, ...] < size`."""
    type = op.result.type
    if type.rank > 1:
        return None
    # Narrow lanes compare faster, and a size that is clamped first fits them.
    count = build(
        arith.MaxSI, build(arith.MinSI, op.sizes[0], arith.constant(build, type.size)), arith.constant(build, 0)
    )
    counts = VectorType(type.shape, i32)
    lanes = arith.constant(build, np.arange(type.size, dtype=np.int32).reshape(type.shape), counts)
    return build(arith.CmpI, lanes, broadcast(build, arith.convert(build, count, i32), counts), predicate="slt")
