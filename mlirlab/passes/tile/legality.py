"""Which loops of a structured op can be tiled without changing its answer."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.dependences import body_writes, has_overlap, is_exactly_associative, is_sum_of_products
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import linalg
from mlirlab.ir import DYNAMIC, AffineExpr


class Plan(NamedTuple):
    sizes: dict[int, int]  # the tile size of each loop to tile, outermost first
    ordered: list[int]  # the loops whose iterations depend on one another
    remarks: list[str]


def require_options(sizes: Sequence[int], order: Sequence[int] = ()) -> None:
    if not all(0 <= size < 1 << 31 for size in sizes):
        raise MLIRError(f"a tile size must be from 0 to {(1 << 31) - 1}, but the sizes are {list(sizes)}")
    if min(order, default=0) < 0 or len(set(order)) < len(order):
        raise MLIRError(f"the order must name different loops, counted from 0, but it is {list(order)}")


def plan_tiling(op: linalg.Structured, sizes: Sequence[int], order: Sequence[int] = ()) -> Plan:
    """The part of this request that is legal. Loops that `order` leaves out come last."""
    require_options(sizes, order)
    extents = op.extents
    loops = [loop for loop in dict.fromkeys([*order, *range(op.loop_count)]) if loop < op.loop_count]
    wanted = [loop for loop in loops if loop < len(sizes) and sizes[loop] and 0 not in extents]
    depends_through_memory = body_writes(op) or has_overlap(op)
    plan = Plan({}, list(range(op.loop_count)) if depends_through_memory else op.carried_loops, [])
    for loop in wanted:
        if obstacle := unsliceable(op, loop):
            plan.remarks.append(f"loop d{loop} stays whole: the index {obstacle} does not climb steadily with it")
        else:
            plan.sizes[loop] = sizes[loop] if extents[loop] == DYNAMIC else min(sizes[loop], extents[loop])
    reordering = _reordering_loops(plan, extents)
    if reordering and (depends_through_memory or not is_exactly_associative(op)):
        if not depends_through_memory and is_sum_of_products(op):
            plan.remarks.append("the tiles add its products in another order, which may change the last bits")
        else:
            for loop in reordering:
                del plan.sizes[loop]
                plan.remarks.append(f"loop d{loop} stays whole: tiling it would reorder steps whose order matters")
    return plan


def unsliceable(op: linalg.Structured, loop: int) -> AffineExpr | None:
    """An index for which a tile of this loop is not simply a slice further on, such as `d0 mod 2` or `9 - d0`."""
    indices = (index for map in op.maps for index in map.results if loop in index.dims)
    return next((index for index in indices if not index.is_linear or index.coefficient(loop) < 0), None)


def _reordering_loops(plan: Plan, extents: Sequence[int]) -> list[int]:
    """Dependent iterations keep their order if only the first of their loops is cut, or those before it by 1."""
    waiting = [loop for loop in plan.ordered if extents[loop] != 1]
    reordering = []
    for loop, size in plan.sizes.items():
        if waiting[:1] == [loop] and size != extents[loop]:
            waiting = waiting[1:] if size == 1 else []
        elif loop in plan.ordered and size != extents[loop]:
            reordering.append(loop)
    return reordering
