"""Runs a function with a hook around every op, and keeps an `Event` for each op that ran."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Array, Function, successor_operands
from mlirlab.ir.operation import Evaluator, Op
from mlirlab.ir.traits import ELEMENTWISE, WRITES
from mlirlab.ir.types import ComplexType, FloatType, ScalarType, ShapedType, TensorType, element_of
from mlirlab.ir.values import Region, Value
from mlirlab.runtime.footprints import OperandValues
from mlirlab.runtime.interfaces import InterpretsRegions
from mlirlab.runtime.keeping import Invalid, Keeper, Kept, NotKept, Stored, is_memory
from mlirlab.runtime.launch import Grid, launch
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.nans import has_computed_nan, has_nan, is_literal, numbers_of
from mlirlab.runtime.reaching import reached, written_footprints
from mlirlab.runtime.values import Body, RuntimeValue, results_of
from mlirlab.runtime.watching import Stop, Watcher

BODY_VISITS = 16
"""How many visits to a scalar body, such as that of a linalg.generic, are recorded each time that its op runs."""
LARGEST_WITH_BODY = 1 << 16
"""An op with a scalar body and more elements than this in an operand runs at full speed, as a single step."""

Bodies = Body | None | tuple[Body | None, ...]
"""What an evaluator gets for one of its op's region fields."""


@dataclass(slots=True, eq=False)
class Visit:
    """One pass through a region: a call, an iteration, or a branch taken."""

    region: Region
    number: int  # how many came before it, within the same event
    outer: Visit | None
    arguments: list[Kept]
    values: dict[Value, Kept]  # the latest of each that it defines


@dataclass(slots=True, eq=False)
class Event:
    """One run of one op."""

    index: int
    op: Op
    parent: Event | None
    visit: Visit
    program_id: tuple[int | Array, ...]
    operands: list[Kept]
    results: Sequence[Kept] = ()
    written: Sequence[tuple[Value, Stored]] = ()  # the buffers that it changed, as it left them
    end: int = 0  # the index of the first event that is not inside it
    visits: int = 0
    is_whole: bool = True  # no visit to its regions was left out
    finished: bool = False


class Recorder(Watcher):
    """`events` are in the order in which they began. The run stops at `limits.record_steps` of them.

    An op whose scalar body a reader cannot see, as `is_shown` tells, is a single step.
    """

    def __init__(self, function: Function, is_shown: Callable[[Op], bool]) -> None:
        super().__init__(fast_paths=False)
        self.function = function
        self.events: list[Event] = []
        self.history: list[tuple[Value, Kept]] = []  # everything that each value has been, in order
        self.first_nan: Event | None = None
        self.results: tuple[RuntimeValue, ...] = ()
        self.error: MLIRError | None = None
        self.is_cut_short = False
        self.cap_notes: list[str] = []  # which limits left something out
        self._keeper = Keeper()
        self._is_shown = is_shown
        self._first_use_of_undefined: Event | None = None
        self._event: Event | None = None
        self._visit = Visit(function.body, 0, None, [], {})  # until the function is entered
        self._listening = True
        self._visits_allowed: float = math.inf
        self._literal_nans: set[Value] = set()

    def record(self, arguments: Sequence[object], grid: Grid, constants: Sequence[int] | None) -> None:
        """A run that is cut short would leave buffers half written, so they are always put back."""
        saved = [(a, a.copy()) for a in arguments if isinstance(a, np.ndarray) and a.flags.writeable]
        try:
            results = launch(self, self.function, arguments, grid, constants)
            self.results = tuple(r.copy() if isinstance(r, np.ndarray) else r for r in results)
            outputs = [*results, *(array for array, before in saved if array.tobytes() != before.tobytes())]
            if self.first_nan is None and any(has_nan(np.asarray(output)) for output in outputs):
                self.first_nan = self._first_use_of_undefined
        except Stop:
            self.is_cut_short = True
            self.cap_notes.append(
                f"capped: the run was stopped at mlirlab.limits.record_steps = {limits.record_steps:,}"
            )
        except MLIRError as error:
            if not self.events:
                raise
            self.error = error
        finally:
            for array, before in saved:
                np.copyto(array, before)
        if self._keeper.is_full:
            self.cap_notes.append(
                f"capped: large values over mlirlab.limits.record_bytes = {limits.record_bytes:,} are not kept"
            )

    # Regions.

    def compiled(self, region: Region, captured: Sequence[Value] = ()) -> Body:
        return self._visiting(region, super().compiled(region, captured), first_own=1 + len(captured))

    def _with_visits(self, op: Op, arguments: Sequence[object]) -> Sequence[object]:
        """An evaluator's arguments, with each region made to tell us when it is entered."""
        fields = op.schema.regions
        if not fields or isinstance(op, InterpretsRegions):
            return arguments
        watched = list(arguments[: -len(fields)])
        for field, bodies in zip(fields, cast(Sequence[Bodies], arguments[-len(fields) :])):
            regions = op.regions[field.span(op)]
            if isinstance(bodies, tuple):
                watched.append(tuple(body and self._visiting(region, body) for region, body in zip(regions, bodies)))
            else:
                watched.append(bodies and self._visiting(regions[0], bodies))
        return watched

    def _visiting(self, region: Region, body: Body, first_own: int = 0) -> Body:
        """The region's own arguments start at the position `first_own`."""

        def visit(*arguments: RuntimeValue) -> Sequence[RuntimeValue]:
            outer, was_listening = self._visit, self._listening
            if was_listening:
                self._enter(region, arguments[first_own:])
            try:
                return body(*arguments)
            finally:
                self._visit, self._listening = outer, was_listening

        return visit

    def _enter(self, region: Region, arguments: Sequence[RuntimeValue]) -> None:
        event = self._event
        if event and event.visits >= self._visits_allowed:
            self._listening = event.is_whole = False
            return
        self._visit = Visit(region, event.visits if event else 0, self._visit, [], {})
        self._visit.arguments = list(map(self._define, region.args, arguments))
        if event:
            event.visits += 1
        if event and self._literal_nans and isinstance(region.parent, Function):
            passed = zip(region.args, event.op.operands)
            self._literal_nans.update([argument for argument, value in passed if value in self._literal_nans])

    # Ops.

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        may_write, writes_itself = op.effects() & WRITES, op.own_effects() & WRITES
        has_scalar_body = _has_scalar_body(op)
        hides_body = has_scalar_body and not any(map(self._is_shown, op.regions[0].entry.ops))

        def hook(*arguments: RuntimeValue) -> object:
            if not self._listening:
                return evaluator(*arguments)
            given = OperandValues(self.run, op, arguments) if writes_itself else None
            event, outer = self._begin(op), (self._visits_allowed, self.fast_paths)
            self._visits_allowed = math.inf
            if hides_body:
                self._visits_allowed, self.fast_paths = 0, True
            elif has_scalar_body:  # a fast path would skip the body, or run it on values of its own
                self.fast_paths = max(map(_size, event.operands)) > LARGEST_WITH_BODY
                self._visits_allowed, event.is_whole = (0, False) if self.fast_paths else (BODY_VISITS, True)
            try:
                outcome = evaluator(*self._with_visits(op, arguments))
            finally:
                self._visits_allowed, self.fast_paths = outer
                self._event, event.end = event.parent, len(self.events)
            event.is_whole |= hides_body
            event.finished = True
            if may_write:
                self._note_writes(event, given)
            if op.successors:
                self._note_branch(op, cast(int, outcome))
            elif op.results:
                self._note_results(event, results_of(op, outcome))
            return outcome

        return hook

    def _begin(self, op: Op) -> Event:
        if len(self.events) >= limits.record_steps:
            raise Stop
        operands = list(map(self._current, op.operands))
        self._event = Event(len(self.events), op, self._event, self._visit, self.run.program_id, operands)
        self.events.append(self._event)
        return self._event

    def _note_branch(self, op: Op, taken: int) -> None:
        passed = list(map(self._current, successor_operands(op, taken)))
        for argument, kept in zip(op.successors[taken].args, passed):
            self._note(argument, kept)

    def _note_results(self, event: Event, results: Sequence[RuntimeValue]) -> None:
        op = event.op
        event.results = list(map(self._define, op.results, results))
        for value, held in zip(op.results, results):
            holds_floats = isinstance(element_of(value.type), FloatType | ComplexType)
            if self.first_nan or not holds_floats or is_memory(held, value.type):
                continue
            numbers = numbers_of(held)
            if has_nan(numbers) and is_literal(op, self._literal_nans):
                self._literal_nans.add(value)
            else:
                self._look_for_nan(event, value, numbers)

    def _note_writes(self, event: Event, given: OperandValues | None) -> None:
        """`given` is None if only the ops inside this one write."""
        self._keeper.writes += 1
        written = {}
        for value, before in zip(event.op.operands, event.operands):
            if isinstance(before, Stored):
                after = self._keeper.store(before.reference)
                if after.version > before.version:
                    written[value] = after
        footprints = written_footprints(event.op, given) if given else []
        for footprint, memory in footprints:
            if footprint.buffer is not None:
                written[footprint.array] = self._keeper.store(footprint.buffer)
            if not self.first_nan:  # only where it wrote, since a buffer may hold NaNs from the start
                self._look_for_nan(event, footprint.array, reached(footprint, memory).elements)
        for value, stored in written.items():
            if given and not footprints and stored.history:  # the op does not say where, so see what has changed
                _, numbers = stored.history.changes[-1]
                self._look_for_nan(event, value, numbers)
        event.written = list(written.items())

    def _look_for_nan(self, event: Event, value: Value, numbers: Array) -> None:
        if self.first_nan or not has_nan(numbers):
            return
        if has_computed_nan(numbers, value.type):
            self.first_nan = event
        elif event.op.has(ELEMENTWISE) or _has_scalar_body(event.op):
            self._first_use_of_undefined = self._first_use_of_undefined or event

    # Values.

    def _define(self, value: Value, held: RuntimeValue) -> Kept:
        if isinstance(held, MemRef | np.ndarray) and is_memory(held, value.type):
            return self._note(value, self._keeper.store(held))
        return self._note(value, self._keeper.copy(held))

    def _note(self, value: Value, kept: Kept) -> Kept:
        self._visit.values[value] = kept
        self.history.append((value, kept))
        return kept

    def _current(self, value: Value) -> Kept:
        """Operands are looked up, not copied: each is a result or an argument that is kept already."""
        visit: Visit | None = self._visit
        while visit and value not in visit.values:
            visit = visit.outer
        kept = visit.values[value] if visit else None
        return self._keeper.store(kept.reference) if isinstance(kept, Stored) else kept


def _has_scalar_body(op: Op) -> bool:
    types = [argument.type for region in op.regions if region.blocks for argument in region.args]
    scalars = (isinstance(t, ScalarType) or (isinstance(t, TensorType) and t.shape == ()) for t in types)
    return bool(types) and all(scalars) and any(isinstance(v.type, ShapedType) and v.type.rank for v in op.operands)


def _size(kept: Kept) -> int:
    if isinstance(kept, Stored):
        return math.prod(kept.reference.shape)
    if isinstance(kept, Invalid):
        return kept.masked.size
    return math.prod(kept.shape) if isinstance(kept, np.ndarray | NotKept) else 1
