"""Which loops of a structured op can be tiled without changing its answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import linalg, memref
from mlirlab.ir import DYNAMIC, WRITES, AffineExpr, Function, MemRefType, Op, Value
from mlirlab.runtime.fast_paths import combiner_of, match_contraction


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
    wanted = {
        loop: sizes[loop] if extents[loop] == DYNAMIC else min(sizes[loop], extents[loop])
        for loop in dict.fromkeys([*order, *range(op.loop_count)])
        if loop < min(len(sizes), op.loop_count) and sizes[loop] and 0 not in extents
    }
    is_tangled = _has_writes(op) or has_overlap(op)
    plan = Plan({}, list(range(op.loop_count)) if is_tangled else op.carried_loops, [])
    for loop, size in wanted.items():
        if obstacle := unsliceable(op, loop):
            plan.remarks.append(f"loop d{loop} stays whole: the index {obstacle} does not climb steadily with it")
        else:
            plan.sizes[loop] = size
    reordering = _reordering_loops(plan, extents)
    if reordering and (is_tangled or not _is_exactly_associative(op)):
        if not is_tangled and _is_sum_of_products(op):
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


def _combiners(op: linalg.Structured) -> list[Any]:
    return list(map(combiner_of, op.body.args[len(op.inputs) :], op.body.yielded))


def _is_exactly_associative(op: linalg.Structured) -> bool:
    return all(combiner and not combiner.monoid.rounds for combiner in _combiners(op))


def _is_sum_of_products(op: linalg.Structured) -> bool:
    """A matmul or a convolution promises no order of additions: untiled, it runs through BLAS."""
    return all(_combiners(op)) and match_contraction(op.body, len(op.inputs)) is not None


def _has_writes(op: linalg.Structured) -> bool:
    return any(inner.own_effects() & WRITES for inner in op.body.walk())


def has_overlap(op: linalg.Structured) -> bool:
    """Whether one iteration may read or write memory that another writes, other than by accumulating."""
    accesses: list[tuple[Value, Any]] = [*zip(op.operands, op.maps), *((value, None) for value in op.body.captured())]
    buffers = [(k, value, map) for k, (value, map) in enumerate(accesses) if isinstance(value.type, MemRefType)]
    for position, written, map in buffers:
        if len(op.inputs) <= position < len(op.operands):
            for other, value, other_map in buffers:
                in_step = value is written and other_map == map and map.is_permutation
                if other != position and not in_step and _origins(value) & _origins(written):
                    return True
    return False


def _origins(buffer: Value) -> set[Any]:
    """The allocations, globals and arguments that a memref may be a view of. Arguments are taken to be distinct."""
    origins: set[Any] = set()
    pending, seen = [buffer], {buffer}
    while pending:
        value = pending.pop()
        sources = {v for op in _suppliers(value) for v in op.operands if isinstance(v.type, MemRefType)}
        if not sources:
            origins.add(value.owner.signature() if isinstance(value.owner, memref.GetGlobal) else value)
        pending += sources - seen
        seen |= sources
    return origins


def _suppliers(value: Value) -> list[Op]:
    """The ops whose operands may become this value: its maker, and the terminators and branches inside that."""
    maker = value.owner if isinstance(value.owner, Op) else value.owner.parent
    if isinstance(maker, Function) and value.owner is maker.body.entry:
        return []
    return [maker, *(block.last for region in maker.regions for block in region.blocks)]
