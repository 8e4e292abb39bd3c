"""Which loops of an op can be tiled without changing its answer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlirlab.analysis.dependences import body_writes, has_overlap
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import linalg
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.ir import DYNAMIC, Value, monoid_of
from mlirlab.rewrite import Decline, Reordering, Tileable

MAY_ROUND = "the tiles combine its terms in another order, which may change the last bits"
_UNKNOWN_SIZE = -1


class Plan(NamedTuple):
    sizes: dict[int, int]  # the tile size of each loop to tile, outermost first
    ordered: list[int]  # the loops whose iterations depend on one another
    remarks: list[str]


def require_options(sizes: Sequence[int], order: Sequence[int] = ()) -> None:
    if not all(0 <= size < 1 << 31 for size in sizes):
        raise MLIRError(f"a tile size must be from 0 to {(1 << 31) - 1}, but the sizes are {list(sizes)}")
    if min(order, default=0) < 0 or len(set(order)) < len(order):
        raise MLIRError(f"the order must name different loops, counted from 0, but it is {list(order)}")


def plan_tiling(op: Tileable, sizes: Sequence[int], order: Sequence[int] = ()) -> Plan:
    """The part of this request that is legal. Loops that `order` leaves out come last."""
    require_options(sizes, order)
    extents = op.static_domain()
    depends_through_memory = body_writes(op) or has_overlap(op)
    plan = Plan({}, list(range(len(extents))) if depends_through_memory else reduction_loops(op), [])
    if depends_through_memory and not op.runs_point_by_point:
        plan.remarks.append("it stays whole: one tile may overwrite memory that another has yet to read")
        return plan
    if 0 in extents:
        return plan
    for loop in dict.fromkeys([*order, *range(len(extents))]):
        if loop >= min(len(extents), len(sizes)) or not sizes[loop]:
            continue
        if obstacle := op.tiling_obstacle(loop):
            plan.remarks.append(f"loop d{loop} stays whole: {obstacle}")
        else:
            plan.sizes[loop] = sizes[loop] if extents[loop] == DYNAMIC else min(sizes[loop], extents[loop])
    culprits = _reordering_loops(plan, extents)
    if not culprits:
        return plan
    consequence = Reordering.FORBIDDEN if depends_through_memory else op.reordering()
    if consequence is Reordering.MAY_ROUND:
        plan.remarks.append(MAY_ROUND)
    elif consequence is Reordering.FORBIDDEN:
        for loop in culprits:
            del plan.sizes[loop]
            plan.remarks.append(f"loop d{loop} stays whole: tiling it would reorder steps whose order matters")
    return plan


def require_legal(op: Tileable, sizes: Mapping[int, int | Value], in_parallel: bool) -> list[str]:
    """Declines unless all these loops can be cut, the first outermost. Returns remarks on what that does."""
    extents = op.static_domain()
    known = {loop: _UNKNOWN_SIZE if isinstance(size, Value) else size for loop, size in sizes.items()}
    cut = {loop: size for loop, size in known.items() if not 0 <= extents[loop] <= size}
    for loop in sizes:
        if obstacle := op.tiling_obstacle(loop):
            raise Decline(f"its loop d{loop} cannot be tiled: {obstacle}")
    depends_through_memory = body_writes(op) or has_overlap(op)
    if cut and depends_through_memory and (in_parallel or not op.runs_point_by_point):
        raise Decline("one tile may overwrite memory that another has yet to read")
    ordered = list(range(len(extents))) if depends_through_memory else reduction_loops(op)
    if in_parallel and (racing := [loop for loop in cut if loop in ordered]):
        raise Decline(
            f"its loop d{racing[0]} is a reduction, so parallel tiles would overwrite each other's sums; "
            "tile_reduction_using_forall gives each its own"
        )
    culprits = _reordering_loops(Plan(cut, ordered, []), extents)
    consequence = Reordering.FORBIDDEN if depends_through_memory else reordering_on_request(op)
    if culprits and consequence is Reordering.FORBIDDEN:
        raise Decline(f"tiling its loop d{culprits[0]} would reorder steps whose order matters")
    return [MAY_ROUND] if culprits and consequence is Reordering.MAY_ROUND else []


def reordering_on_request(op: Tileable) -> Reordering:
    """A pass keeps the order of a plain sum or product of floats. A schedule that names the op may change it."""
    consequence = op.reordering()
    if consequence is Reordering.FORBIDDEN and isinstance(op, linalg.Structured) and all(map(monoid_of, combiners(op))):
        return Reordering.MAY_ROUND
    return consequence


def reduction_loops(op: Tileable) -> list[int]:
    """Any kind but "parallel" counts, so that a misspelt one errs on the safe side."""
    return [loop for loop, kind in enumerate(op.iterator_kinds()) if kind != "parallel"]


def _reordering_loops(plan: Plan, extents: Sequence[int]) -> list[int]:
    """Dependent iterations keep their order if only the first of their loops is cut, or those before it by 1."""
    waiting = [loop for loop in plan.ordered if extents[loop] != 1]
    reordering = []
    for loop, size in plan.sizes.items():
        if loop not in plan.ordered or size == extents[loop]:
            continue
        if waiting and loop == waiting[0]:
            waiting = waiting[1:] if size == 1 else []
        else:
            reordering.append(loop)
    return reordering
