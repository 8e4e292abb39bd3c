"""Runs a function with a hook around every op, and keeps an `Event` for each op that ran."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function, successor_operands
from mlirlab.ir.operation import Evaluator, Op
from mlirlab.ir.traits import CONSTANT, ELEMENTWISE, WRITES
from mlirlab.ir.types import ComplexType, FloatType, ScalarType, ShapedType, TensorType, element_of
from mlirlab.ir.values import Region, Value
from mlirlab.runtime.keeping import Keeper, Stored, is_memory
from mlirlab.runtime.launch import launch
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.run import Program, Run
from mlirlab.runtime.undefined import is_undefined

BODY_VISITS = 16
"""How many visits to a scalar body, such as that of a linalg.generic, are recorded each time that its op runs."""
LARGEST_WITH_BODY = 1 << 16
"""An op with a scalar body and more elements than this in an operand runs at full speed, as a single step."""


@dataclass(slots=True, eq=False)
class Visit:
    """One pass through a region: a call, an iteration, or a branch taken."""

    region: Region
    number: int  # how many came before it, within the same event
    outer: Visit | None
    arguments: list[Any]
    values: dict[Value, Any]  # the latest of each that it defines


@dataclass(slots=True, eq=False)
class Event:
    """One run of one op. Its values are arrays, scalars, or the `Stored` and `NotKept` of keeping.py."""

    index: int
    op: Op
    parent: Event | None
    visit: Visit
    program_id: tuple[Any, ...]
    operands: list[Any]
    results: Sequence[Any] = ()
    written: Sequence[tuple[Value, Stored]] = ()  # the operands that it changed, as it left them
    end: int = 0  # the index of the first event that is not inside it
    visits: int = 0
    is_whole: bool = True  # no visit to its regions was left out
    finished: bool = False


class _OutOfSteps(BaseException):
    """Not an Exception, which the runtime would blame on an op."""


class Recorder(Program):
    """`events` are in the order in which they began. The run stops at `limits.record_steps` of them.

    `printed` holds the ops that a reader can see. An op whose scalar body is not among them is a single step.
    """

    def __init__(self, printed: Container[Op] | None = None) -> None:
        super().__init__(self._hooked, fast_paths=False)
        self.events: list[Event] = []
        self.definitions: dict[Value, list[Any]] = {}  # everything that each value has been
        self.first_nan: Event | None = None
        self.keeper = Keeper()
        self.run = Run(self)
        self.results: tuple[Any, ...] = ()
        self.error: MLIRError | None = None
        self.is_cut_short = False
        self._printed = printed
        self._first_use_of_undefined: Event | None = None
        self._event: Any = None
        self._visit: Any = None
        self._listening = True
        self._visits_allowed: float = math.inf
        self._literal_nans: set[Value] = set()

    def record(self, function: Function, arguments: Sequence[Any], grid: Any = None, constants: Any = None) -> None:
        """A run that is cut short would leave buffers half written, so they are always put back."""
        saved = [(a, a.copy()) for a in arguments if isinstance(a, np.ndarray) and a.flags.writeable]
        try:
            results = launch(self, function, arguments, grid, constants)
            self.results = tuple(r.copy() if isinstance(r, np.ndarray) else r for r in results)
            if self.first_nan is None and any(np.any(result != result) for result in results):
                self.first_nan = self._first_use_of_undefined
        except _OutOfSteps:
            self.is_cut_short = True
        except MLIRError as error:
            if not self.events:
                raise
            self.error = error
        finally:
            for array, before in saved:
                np.copyto(array, before)

    def compiled(self, region: Region, captured: Sequence[Value] = ()) -> Evaluator:
        body = super().compiled(region, captured)

        def call(run: Run, *arguments: Any) -> Any:
            self.run = run
            return self._visiting(region, lambda *own: body(run, *arguments[: len(captured)], *own))(
                *arguments[len(captured) :]
            )

        return call

    def _hooked(self, op: Op, kernel: Evaluator) -> Evaluator:
        writes, region_fields = op.effects() & WRITES, op.schema.regions
        has_scalar_body = _has_scalar_body(op)
        hides_body = has_scalar_body and self._printed is not None and op.regions[0].entry.first not in self._printed

        def hook(*arguments: Any) -> Any:
            if not self._listening:
                return kernel(*arguments)
            if region_fields:
                count = len(region_fields)
                bodies = (
                    self._visiting_all(op.regions[f.span(op)], b) for f, b in zip(region_fields, arguments[-count:])
                )
                arguments = (*arguments[:-count], *bodies)
            event, outer = self._begin(op), (self._visits_allowed, self.fast_paths)
            self._visits_allowed = math.inf
            if hides_body:
                self._visits_allowed, self.fast_paths = 0, True
            elif has_scalar_body:  # a fast path would skip the body, or run it on values of its own
                self.fast_paths = max(map(_size, event.operands)) > LARGEST_WITH_BODY
                self._visits_allowed, event.is_whole = (0, False) if self.fast_paths else (BODY_VISITS, True)
            try:
                outcome = kernel(*arguments)
            finally:
                self._visits_allowed, self.fast_paths = outer
                self._event, event.end = event.parent, len(self.events)
            event.is_whole |= hides_body
            self._finish(event, outcome, writes)
            return outcome

        return hook

    def _visiting_all(self, regions: Sequence[Region], bodies: Any) -> Any:
        if isinstance(bodies, tuple):
            return tuple(body and self._visiting(region, body) for region, body in zip(regions, bodies))
        return bodies and self._visiting(regions[0], bodies)

    def _visiting(self, region: Region, body: Evaluator) -> Evaluator:
        def visit(*arguments: Any) -> Any:
            event, outer, was_listening = self._event, self._visit, self._listening
            number = event.visits if event else 0
            if was_listening and number >= self._visits_allowed:
                self._listening = event.is_whole = False
            elif was_listening:
                self._visit = Visit(region, number, outer, [], {})
                self._visit.arguments = list(map(self._define, region.args, arguments))
                if event:
                    event.visits += 1
                if event and self._literal_nans and isinstance(region.parent, Function):
                    passed = zip(region.args, event.op.operands)
                    self._literal_nans.update([argument for argument, value in passed if value in self._literal_nans])
            try:
                return body(*arguments)
            finally:
                self._visit, self._listening = outer, was_listening

        return visit

    def _begin(self, op: Op) -> Event:
        if len(self.events) >= limits.record_steps:
            raise _OutOfSteps
        operands = list(map(self._current, op.operands))
        self._event = Event(len(self.events), op, self._event, self._visit, self.run.program_id, operands)
        self.events.append(self._event)
        return self._event

    def _finish(self, event: Event, outcome: Any, writes: int) -> None:
        op, event.finished = event.op, True
        if writes:
            self.keeper.writes += 1
            before = {value: kept for value, kept in zip(op.operands, event.operands) if isinstance(kept, Stored)}
            after = ((value, self._current(value)) for value in before)
            event.written = [(value, kept) for value, kept in after if kept.version > before[value].version]
        if op.successors:
            passed = list(map(self._current, successor_operands(op, int(outcome))))
            for argument, kept in zip(op.successors[int(outcome)].args, passed):
                self._note(argument, kept)
        elif op.results:
            results = (outcome,) if op.schema.has_one_result else outcome
            event.results = list(map(self._define, op.results, results))
            for value, held in zip(op.results, results) if self.first_nan is None else ():
                self._look_for_nan(event, value, data_of(held))

    def _define(self, value: Value, held: Any) -> Any:
        return self._note(value, self.keeper.store(held) if is_memory(held, value.type) else self.keeper.copy(held))

    def _note(self, value: Value, kept: Any) -> Any:
        self._visit.values[value] = kept
        self.definitions.setdefault(value, []).append(kept)
        return kept

    def _current(self, value: Value) -> Any:
        """Operands are looked up, not copied: each is a result or an argument that is kept already."""
        visit = self._visit
        while visit and value not in visit.values:
            visit = visit.outer
        kept = visit.values[value] if visit else None
        return self.keeper.store(kept.reference) if isinstance(kept, Stored) else kept

    def _look_for_nan(self, event: Event, value: Value, held: Any) -> None:
        """A NaN constant is often never selected, and the filler of an empty tensor is often masked off again."""
        op, element = event.op, element_of(value.type)
        if not isinstance(element, FloatType | ComplexType) or is_memory(held, value.type):
            return
        nans = held != held
        if not np.any(nans):
            return
        if op.has(CONSTANT) or (op.operands and self._literal_nans.issuperset(op.operands)):
            self._literal_nans.add(value)
        elif np.any(nans & ~is_undefined(np.asarray(held), element)):
            self.first_nan = event
        elif op.has(ELEMENTWISE) or _has_scalar_body(op):
            self._first_use_of_undefined = self._first_use_of_undefined or event


def _has_scalar_body(op: Op) -> bool:
    types = [argument.type for region in op.regions if region.blocks for argument in region.args]
    scalars = (isinstance(t, ScalarType) or (isinstance(t, TensorType) and t.shape == ()) for t in types)
    return bool(types) and all(scalars) and any(isinstance(v.type, ShapedType) and v.type.rank for v in op.operands)


def _size(kept: Any) -> int:
    return math.prod(getattr(kept.reference if isinstance(kept, Stored) else kept, "shape", ()))
