"""Runs all the iterations of a loop over memrefs at once, where they are provably independent.

They are if every access to a buffer that the loop writes has, in one same dimension, one same subscript
`c * i + invariant`, and no other buffer overlaps it. The first is read off the IR, the second checked at run time.
The body then runs once with an array for `i`; each loop of a nest gets an axis of its own.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.ir import AffineMap, Evaluator, IndexType, ScalarType, Value
from mlirlab.ir.affine import AffineExpr, as_expr, symbol
from mlirlab.rewrite import constant_of
from mlirlab.runtime.lanes import BatchedLoops, all_lanewise
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run

MOST_LANES = 1 << 18
FEWEST_TRIPS = 4  # below this, arrays cost more than they save
_LOADS, _STORES = ("memref.load", "affine.load"), ("memref.store", "affine.store")
_ARITHMETIC = {"arith.addi": AffineExpr.__add__, "arith.subi": AffineExpr.__sub__, "arith.muli": AffineExpr.__mul__}


def batched_loop(loop: Any) -> tuple[Evaluator, list[Value]] | None:
    """A kernel that takes the run, the returned buffers, and then what the loop's plain kernel takes."""
    accesses = [op for op in loop.body.walk() if op.own_effects()]
    written = list(dict.fromkeys(op.memref for op in accesses if op.name in _STORES))
    if loop.results or not written or not all(op.name in _LOADS + _STORES for op in accesses):
        return None
    buffers = list(dict.fromkeys([*written, *(op.memref for op in accesses)]))
    if any(loop.body.defines(buffer) or not isinstance(buffer.type.element, ScalarType) for buffer in buffers):
        return None
    if not isinstance(loop.induction_variable.type, IndexType) or not all_lanewise(loop.body, set(loop.body.args)):
        return None
    subscripts = _Subscripts(loop)
    axes = [subscripts.separating_axis([op for op in accesses if op.memref is buffer]) for buffer in written]
    if None in axes:
        return None
    trips, plain = loop.trips(), loop.semantics()

    def run_batches(run: Run, memrefs: tuple[MemRef, ...], *arguments: Any) -> tuple[Any, ...]:
        *bounds, _, body = arguments
        positions, outer = trips(*bounds), run.state(BatchedLoops).lanes
        batch = MOST_LANES // math.prod(outer.values())
        if min(len(positions), batch) < FEWEST_TRIPS or not _are_apart(memrefs, len(written)):
            return plain(*arguments)
        # Lanes that lie as the written buffer does keep every temporary in one memory order.
        axis: Any = next(axis for axis in (axes[0], *range(len(outer) + 1)) if axis not in outer)
        for start in range(0, len(positions), batch):
            part = positions[start : start + batch]
            run.state(BatchedLoops).lanes = {**outer, axis: len(part)}
            body(np.arange(part.start, part.stop, part.step, dtype=np.int64).reshape(-1, *[1] * axis))
        run.state(BatchedLoops).lanes = outer
        return ()

    return run_batches, buffers


class _Subscripts:
    """Index values as affine expressions. Symbol 0 is the induction variable; the others are opaque values."""

    def __init__(self, loop: Any) -> None:
        self.body = loop.body
        self.leaves: list[Value] = [loop.induction_variable]
        self.known: dict[Value, AffineExpr] = {loop.induction_variable: symbol(0)}
        for op in loop.body.walk():
            if op.name == "affine.apply":
                self.known[op.result] = self._applied(op.map, op.operands)[0]
            elif op.name in _ARITHMETIC and isinstance(op.result.type, IndexType):
                self.known[op.result] = _ARITHMETIC[op.name](*map(self._of, op.operands))
            if op.results and len(str(self.known.get(op.results[0], ""))) > 200:  # chains of products grow quickly
                del self.known[op.result]

    def _of(self, value: Value) -> AffineExpr:
        if value not in self.known:
            number = constant_of(value)
            if number is None:
                self.known[value] = symbol(len(self.leaves))
                self.leaves.append(value)
            else:
                self.known[value] = as_expr(number)
        return self.known[value]

    def _applied(self, map: AffineMap, operands: Sequence[Value]) -> list[AffineExpr]:
        return [as_expr(result) for result in map.evaluate([self._of(operand) for operand in operands])]

    def separating_axis(self, accesses: list[Any]) -> int | None:
        """The dimension of these accesses' buffer, counted from the last, that keeps iterations apart."""
        rows = [
            self._applied(op.map, op.inputs) if hasattr(op, "map") else list(map(self._of, op.indices))
            for op in accesses
        ]
        for axis, column in enumerate(reversed(list(zip(*rows)))):
            if len(set(column)) == 1 and self._is_one_to_one(column[0]):
                return axis
        return None

    def _is_one_to_one(self, expr: AffineExpr) -> bool:
        factor = expr.coefficient(0, "s")
        rest = expr - symbol(0) * factor
        is_invariant = not any(self.body.defines(self.leaves[leaf.position]) for leaf in rest.variables())
        return is_invariant and 0 < abs(factor) < 1 << 32


def _are_apart(memrefs: Sequence[MemRef], written_count: int) -> bool:
    """Whether each of the first `written_count` has its elements to itself."""
    if not all(memref.fits for memref in memrefs):
        return False
    arrays = [memref.unlogged for memref in memrefs]
    for position in range(written_count):
        if memrefs[position].repeats_elements or any(
            np.may_share_memory(arrays[position], other) for other in arrays[position + 1 :]
        ):
            return False
    return True
