"""How the iterations of a loop nest depend on one another, and so whether they may run in another order."""

from collections.abc import Sequence

from mlirlab.analysis.aliasing import may_alias, may_repeat_elements
from mlirlab.dialects import arith, linalg
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.ir import WRITES, MemRefType, Op, monoid_of
from mlirlab.rewrite import Tileable


def is_elementwise(op: Op) -> bool:
    """Whether it is a structured op in which each iteration writes its own element of every result."""
    return isinstance(op, linalg.Structured) and all(map.is_permutation for map in op.output_maps)


def body_writes(op: Op) -> bool:
    return any(inner.own_effects() & WRITES for region in op.regions for inner in region.walk())


def has_overlap(op: Tileable) -> bool:
    """Whether one iteration may read or write memory that another writes, other than by accumulating."""
    for written in op.destination_positions():
        buffer = op.operands[written]
        if not isinstance(buffer.type, MemRefType):
            continue
        others = [value for position, value in enumerate(op.operands) if not _is_same_element(op, position, written)]
        others += [value for region in op.regions for value in region.captured()]
        buffers = [value for value in others if isinstance(value.type, MemRefType)]
        if may_repeat_elements(buffer) or any(may_alias(other, buffer) for other in buffers):
            return True
    return False


def _is_same_element(op: Tileable, position: int, written: int) -> bool:
    """Whether each iteration sees of one operand just the element that it writes of another, as in `x += x`."""
    if position == written:
        return True
    if not isinstance(op, linalg.Structured) or op.operands[position] is not op.operands[written]:
        return False
    return op.maps[position] == op.maps[written] and op.maps[written].is_permutation


def interchange_obstacle(op: linalg.Structured, order: Sequence[int]) -> str | None:
    """Why running the loops in this order, from the outermost, may change the answer; or None."""
    if body_writes(op) or (not op.results and any(inner.effects() for inner in op.body.entry)):
        return "its body touches memory or has another effect, so the order of its iterations may matter"
    if has_overlap(op):
        return "it writes a buffer that another of its operands may share, so the order of its iterations may matter"
    extents = op.extents
    carried = [loop for loop in order if loop in op.carried_loops and extents[loop] != 1]
    if carried != sorted(carried) and not all(map(_combines_in_any_order, combiners(op))):
        return (
            "it would reorder the reduction loops, which can change the answer "
            "(fastmath<reassoc> on a float sum or product allows that)"
        )
    return None


def _combines_in_any_order(combiner: Op | None) -> bool:
    monoid = monoid_of(combiner)
    if monoid is None:
        return False
    if not monoid.rounds:
        return True
    flags = combiner.fastmath if isinstance(combiner, arith.AddF | arith.MulF) else ""
    return "reassoc" in flags or "fast" in flags
