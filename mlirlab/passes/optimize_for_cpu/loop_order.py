"""Choosing the innermost loop of a generic, which is the one that LLVM vectorizes."""

from mlirlab.analysis.dependences import interchange_obstacle
from mlirlab.dialects import arith, linalg
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.ir import DYNAMIC, AffineMap, Op, f32, f64
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, pattern

_SHORT = 8  # a loop of fewer trips does not fill a vector


@pattern
def allow_any_order(op: linalg.Generic, build: Builder) -> Op | None:
    """total + a * b gets the flags for several partial sums, and for an FMA."""
    sums = [each for each in combiners(op) if isinstance(each, arith.AddF) and each.fastmath == "none"]
    sums = [each for each in sums if each.result.type in (f32, f64) and op.carried_loops]
    for addition in sums:
        addition.update(fastmath="reassoc,contract")
        for term in (operand.owner for operand in addition.operands):
            if isinstance(term, arith.MulF) and term.fastmath == "none" and term.block is addition.block:
                term.update(fastmath="contract")
    return op if sums else None


def _jumps(map: AffineMap, loop: int) -> bool:
    """Whether the next trip of the loop reads neither the same element nor the next."""
    if not map.results:
        return False
    *outer, last = map.results
    is_steady = loop not in last.dims or (last.is_linear and last.coefficient(loop) == 1)
    return not is_steady or any(loop in index.dims for index in outer)


@pattern
def put_consecutive_loop_innermost(op: linalg.Generic, build: Builder) -> Op | None:
    """The loop that makes the fewest operands jump goes last. Among equals, the order stays."""
    extents, loops = op.extents, range(op.loop_count)
    touched = [map for position, map in enumerate(op.maps) if op.reads(position)] + list(op.output_maps)

    def cost(loop: int) -> float:
        is_short = extents[loop] != DYNAMIC and extents[loop] < _SHORT
        return sum(_jumps(map, loop) for map in touched) + (1.5 if is_short else 0)

    best = min(reversed(loops), key=cost, default=None)
    if best is None or best == loops[-1]:
        return None
    order = [*(loop for loop in loops if loop != best), best]
    if interchange_obstacle(op, order):
        return None
    linalg.substitute_loops(op, [dim(order.index(loop)) for loop in loops], order)
    return op
