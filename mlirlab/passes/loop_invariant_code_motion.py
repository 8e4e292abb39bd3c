"""Loop-invariant code motion."""

from mlirlab.ir import ISOLATED, MAY_FAIL, TERMINATOR, ConditionallySpeculatable, LoopLike, Op, Value, i1, rewriter
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, constant_of, integer_of


@compiler_pass("loop-invariant-code-motion")
def hoist_invariants(root: Op, journal: Journal) -> None:
    """Moves what is the same in every iteration out of its loop, so that it is computed once."""
    loops = [op for op in root.walk() if isinstance(op, LoopLike) and not op.has(ISOLATED) and op is not root]
    for loop in reversed(loops):  # inner loops first, so that an op can leave several
        hoist_from(loop, journal)


def hoist_from(loop: LoopLike, journal: Journal) -> None:
    for op in (op for region in loop.regions if region.blocks for op in region.entry):
        if op.has(TERMINATOR) or not op.results or op.effects() or not _is_invariant(op, loop):
            continue
        if any(map(_may_fail, op.walk())) and not _surely_runs(loop):
            journal.remark(op, "it is invariant, but it can fail, and the loop might not run at all")
            continue
        journal.match(op, "hoist_invariant", "Nothing that it uses changes in the loop.")
        rewriter.move_before(op, loop)


def _is_invariant(op: Op, loop: LoopLike) -> bool:
    return not any(region.defines(value) for value in values_used_by(op) for region in loop.regions)


def _may_fail(op: Op) -> bool:
    """Besides the ops that say so, any with a dynamic size may find that the sizes do not fit."""
    if isinstance(op, ConditionallySpeculatable):
        return not op.is_speculatable(constant_of)
    return op.has(MAY_FAIL) or not all(value.type.is_static for value in (*op.operands, *op.results))


def _surely_runs(loop: LoopLike) -> bool:
    """The step need not be known for that."""
    if not loop.bounds():
        return bool(loop.trip_count(constant_of))
    return all(_is_below(bounds.lower, bounds.upper) for bounds in loop.bounds())


def _is_below(lower: Value | int | None, upper: Value | int | None) -> bool:
    if lower is None or upper is None:
        return False
    if isinstance(lower, Value) and lower.type == i1:  # as a signed bound, true is -1
        return False
    start, stop = integer_of(lower), integer_of(upper)
    return start is not None and stop is not None and start < stop
