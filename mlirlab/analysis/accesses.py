"""Runs a function and records which elements each op touches, as positions in the array that they all came from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from mlirlab.analysis.places import Places, ProgramId, Root
from mlirlab.dialects import flow, linalg
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.ir import (
    ELEMENTWISE,
    READS,
    TERMINATOR,
    WRITES,
    Array,
    BranchLike,
    CallLike,
    Evaluator,
    Function,
    LoopLike,
    Op,
    Region,
    RegionBranch,
    ScalarType,
    ShapedType,
    TensorType,
    Value,
    VectorType,
    reads_contents,
)
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues, ViewLike
from mlirlab.runtime.launch import Grid, launch
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import Body, RuntimeValue, results_of
from mlirlab.runtime.watching import Stop, Watcher

MOST_ACCESSES, MOST_OPS, MOST_ELEMENTS = 20_000, 400_000, 1 << 26


class Touch(NamedTuple):
    """What one run of an op did to one array."""

    op: Op
    program_id: ProgramId
    root: Root
    is_read: bool
    is_write: bool
    positions: Array  # in the root, row-major
    shape: tuple[int, ...]  # of the block that was asked for
    mask: Array | None  # of that shape, if it switches any lane off
    out_of_bounds: int  # lanes
    is_exact: bool  # if not, it touched only some of the positions

    @property
    def is_by_vector(self) -> bool:
        return any(isinstance(value.type, VectorType) for value in (*self.op.operands, *self.op.results))


@dataclass
class Accesses:
    """All that a run touched, in order."""

    function: Function
    touches: list[Touch] = field(default_factory=list)
    silent_ops: dict[Op, None] = field(default_factory=dict)  # they use a memref, but are no `MemoryAccess`
    private_roots: dict[Root, None] = field(default_factory=dict)  # left out, as they tell nothing of the tiling
    stopped_at: str = ""  # the limit that ended the run early, such as "20,000 accesses"
    is_from_triton: bool = False  # it takes pointers, or its place in the grid, so its runs are called programs


def trace_accesses(
    function: Function,
    arguments: Sequence[object],
    grid: Grid,
    constants: Sequence[int] | None,
    names: Mapping[Value, str],
    most_accesses: int | None = None,
) -> Accesses:
    """The run works on copies of the arguments. `names` says what to call the values."""
    copies = with_arrays_copied(arguments)
    tracer = _Tracer(function, copies, names, most_accesses or MOST_ACCESSES)
    with suppress(Stop):
        launch(tracer, function, copies, grid, constants)
    accesses = tracer.accesses
    # The first program's temporaries prove to be its own only when a second makes them too.
    accesses.private_roots.update((touch.root, None) for touch in accesses.touches if touch.root.is_private)
    accesses.touches = [touch for touch in accesses.touches if not touch.root.is_private]
    return accesses


class _Tracer(Watcher):
    def __init__(
        self, function: Function, arguments: Sequence[object], names: Mapping[Value, str], most_accesses: int
    ) -> None:
        super().__init__(fast_paths=True)
        self._most_accesses, self._most_ops = most_accesses, MOST_OPS * most_accesses // MOST_ACCESSES
        self.accesses = Accesses(function, is_from_triton=len(function.function_type.inputs) > len(arguments))
        self._arguments = arguments
        self._places = Places(function, names)
        self._op_count = self._element_count = 0
        self._entered: ProgramId | None = None

    def compiled(self, region: Region, captured: Sequence[Value] = ()) -> Body:
        body = super().compiled(region, captured)
        if region is not self.accesses.function.body:
            return body

        def entry(run: Run, *values: RuntimeValue) -> Sequence[RuntimeValue]:
            if self._entered != (program_id := tuple(map(int, run.program_id))):  # or else it calls itself
                self._entered = program_id
                self._places.enter(run, self._arguments, values)
            return body(run, *values)

        return entry

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        in_scalar_body = any(isinstance(outer, linalg.Structured) for outer in op.ancestors())
        if in_scalar_body and not isinstance(op, MemoryAccess):
            return evaluator
        is_on_numbers = all(isinstance(value.type, ScalarType) for value in (*op.operands, *op.results))
        is_of_interest = isinstance(op, MemoryAccess | CallLike) or not is_on_numbers

        def counted(*arguments: RuntimeValue) -> object:
            self._count_op()
            return evaluator(*arguments)

        def traced(*arguments: RuntimeValue) -> object:
            self._count_op()
            given = OperandValues(self.run, op, arguments)
            self._places.before(op, given)
            outcome = evaluator(*arguments)
            if isinstance(op, BranchLike):
                self._places.branch(op, cast(int, outcome))
                return outcome
            self._note(op, given)
            results = results_of(op, outcome) if op.results else ()
            self._places.after(op, given, data_of(tuple(results)))
            return outcome

        return traced if is_of_interest else counted

    def _count_op(self) -> None:
        self._op_count += 1
        if self._op_count > self._most_ops:
            self._stop(f"{self._most_ops:,} ops")

    def _stop(self, limit: str) -> None:
        self.accesses.stopped_at = limit
        raise Stop

    def _note(self, op: Op, given: OperandValues) -> None:
        touches = list(self._touches_of(op, given))
        if isinstance(op, SliceInsertion) and _is_already_in_place(touches):
            return
        for touch in touches:
            if touch.root.is_private:
                self.accesses.private_roots[touch.root] = None
                continue
            if len(self.accesses.touches) >= self._most_accesses:
                self._stop(f"{self._most_accesses:,} accesses")
            if self._element_count >= MOST_ELEMENTS:
                self._stop(f"accesses to {MOST_ELEMENTS:,} elements")
            self._element_count += touch.positions.size
            self.accesses.touches.append(touch)

    def _touches_of(self, op: Op, given: OperandValues) -> Iterator[Touch]:
        if not isinstance(op, MemoryAccess):
            for operand in self._tensors_used_by(op, given):
                yield from self._touch(op, Footprint(operand, is_exact=op.has(ELEMENTWISE)), given, True, False)
            return
        read, written = op.read_operands(), op.written_operands()
        for operand in dict.fromkeys([*read, *written]):
            for footprint in op.footprints(operand, given):
                yield from self._touch(op, footprint, given, operand in read, operand in written)

    def _tensors_used_by(self, op: Op, given: OperandValues) -> list[Value]:
        """An op that computes on tensors need not say so. One that takes a memref may do anything to it."""
        is_followed = isinstance(op, ViewLike | CallLike | RegionBranch | flow.Dispatching)
        if is_followed or op.has(TERMINATOR) or (isinstance(op, LoopLike) and op.carried()):
            return []
        used = [operand for operand in given.held if reads_contents(op, operand)]
        if op.own_effects() & (READS | WRITES) and any(isinstance(given.held[operand], MemRef) for operand in used):
            self.accesses.silent_ops[op] = None
        if not any(isinstance(result.type, ShapedType | ScalarType) for result in op.results):
            return []
        return [operand for operand in used if isinstance(operand.type, TensorType) and self._places.knows(operand)]

    def _touch(
        self, op: Op, footprint: Footprint, given: OperandValues, is_read: bool, is_write: bool
    ) -> Iterator[Touch]:
        """None, if the block is empty."""
        root, (positions, shape, mask, out_of_bounds) = self._places.reach(footprint, given)
        self.accesses.is_from_triton |= footprint.buffer is not None
        if 0 not in shape:
            program_id = tuple(map(int, self.run.program_id))
            yield Touch(
                op, program_id, root, is_read, is_write, positions, shape, mask, out_of_bounds, footprint.is_exact
            )


def _is_already_in_place(touches: Sequence[Touch]) -> bool:
    """A tile that was computed in its own slice of the destination need not be moved there."""
    if len(touches) != 2:
        return False
    source, target = touches
    return source.root is target.root and np.array_equal(source.positions.ravel(), target.positions.ravel())
