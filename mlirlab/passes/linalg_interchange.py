"""Reorders the loops of structured ops."""

from collections.abc import Sequence

from mlirlab.analysis.dependences import interchange_obstacle
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import linalg
from mlirlab.ir import Op
from mlirlab.ir.affine import dim
from mlirlab.ir.types import is_permutation
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace


@compiler_pass("linalg-interchange")
def interchange(module: Op, journal: Journal, order: tuple[int, ...] = ()) -> None:
    """Reorders the loops of each linalg op that has as many loops as `order` has numbers.

    The new loop `i` is the old loop `order[i]`: `order=0,2,1` turns a matmul's `i, j, k` into `i, k, j`.
    A named op becomes a `linalg.generic`. An op whose answer would change stays as it is.
    """
    if not order or not is_permutation(order, len(order)):
        raise MLIRError(
            f"linalg-interchange: order must name each loop once, counting from 0, but is {list(order)}",
            hint="for example, linalg-interchange{order=0,2,1}",
        )
    if list(order) == sorted(order):
        return
    for op in reversed([op for op in module.walk() if isinstance(op, linalg.Structured)]):
        if reason := _obstacle(op, order):
            journal.remark(op, reason)
            continue
        journal.match(op, "interchange", "The maps are rewritten in terms of the reordered loops.")
        reorder_loops(op, order)


def reorder_loops(op: linalg.Structured, order: Sequence[int]) -> linalg.Generic:
    generic = linalg.generalize(Builder.before(op), op)
    linalg.substitute_loops(generic, [dim(order.index(loop)) for loop in range(len(order))], order)
    replace(op, generic.results)
    return generic


def _obstacle(op: linalg.Structured, order: tuple[int, ...]) -> str | None:
    if op.loop_count != len(order):
        return f"it has {plural(op.loop_count, 'loop')}, but the order names {len(order)}"
    return interchange_obstacle(op, order)
