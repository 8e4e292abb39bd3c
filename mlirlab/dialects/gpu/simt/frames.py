"""The values that the active threads hold, and running the ops of a block for them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun, as_mlir_error
from mlirlab.dialects.gpu.simt.memory import Memories, Touch
from mlirlab.dialects.gpu.simt.races import RaceDetector
from mlirlab.dialects.gpu.simt.threads import Geometry, Threads
from mlirlab.dialects.gpu.simt.values import Held, Rows, Views, groups, overlaid, take
from mlirlab.ir import TERMINATOR, Block, Evaluator, Op, Value
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run, RunState

Step = Callable[["Frame"], Sequence[Held]]
"""Runs one op for the threads of a frame, and gives its results."""


class Observer(ABC):
    """Is told what kernels do."""

    @abstractmethod
    def launched(self, op: Op, geometry: Geometry) -> None: ...

    @abstractmethod
    def accessed(self, touches: Sequence[Touch]) -> None:
        """What the active threads touched in one run of an op, or in one trip of an op that stands for loops."""

    @abstractmethod
    def branched(self, op: Op, threads: Threads, ways: np.ndarray) -> None:
        """`ways` is equal for the threads that go the same way."""


class Device(RunState):
    def __init__(self) -> None:
        self.observer: Observer | None = None


class DeviceOp(Op):
    """Means something only to the threads of a kernel."""

    @abstractmethod
    def step(self) -> Step: ...

    def semantics(self) -> Evaluator:
        raise CannotRun(
            "it runs only in a kernel that is launched", hint="call a function that has a gpu.launch or gpu.launch_func"
        )


class Execution:
    """What all threads of one launch share."""

    def __init__(self, run: Run, plan: Callable[[Op], Step], passed: Sequence[MemRef], dynamic_bytes: int) -> None:
        self.run, self.dynamic_bytes = run, dynamic_bytes
        self.memories, self.races = Memories(passed), RaceDetector(run)
        self.observer = run.state(Device).observer
        self.touches: list[Touch] = []  # that the observer has yet to see
        self._plan = plan

    def step_of(self, op: Op) -> Step:
        return self.run.program.remembered(op, self._plan)

    def report_touches(self) -> None:
        if self.observer and self.touches:
            self.observer.accessed(self.touches)
        self.touches = []


class Frame:
    """Where threads diverge, those that go one way get a frame of their own. It sees the values around it."""

    def __init__(self, execution: Execution, threads: Threads, outer: tuple[Frame, Rows] | None = None) -> None:
        self.execution, self.threads = execution, threads
        self.values: dict[Value, Held] = {}
        self._outer = outer

    def __len__(self) -> int:
        return len(self.threads)

    def __getitem__(self, value: Value) -> Held:
        if value not in self.values:
            assert self._outer, "a value is defined before it is used"
            frame, rows = self._outer
            self.values[value] = take(frame[value], rows)
        return self.values[value]

    def each(self, values: Iterable[Value]) -> list[Held]:
        return [self[value] for value in values]

    def only(self, rows: Rows) -> Frame:
        return self if len(rows) == len(self) else Frame(self.execution, self.threads.take(rows), (self, rows))

    def run_block(self, block: Block, arguments: Sequence[Held] = ()) -> list[Held]:
        """Gives the operands of its terminator."""
        execution = self.execution
        self.values.update(zip(block.args, arguments))
        for op in block:
            if op.has(TERMINATOR):
                return self.each(op.operands)
            try:
                self.values.update(zip(op.results, execution.step_of(op)(self)))
            except Exception as error:
                raise as_mlir_error(error, op.spelling or op.name, op.location) from error.__cause__
            if execution.touches:
                execution.report_touches()
        return []

    def split(self, keys: np.ndarray, step: Callable[[Frame, Rows], Sequence[Held]]) -> Sequence[Held]:
        """Runs the step for the threads with each distinct key in turn, and merges what it gives."""
        merged: Sequence[Held] = ()
        for rows in groups(keys):
            merged = self.overlaid(merged, rows, step(self.only(rows), rows))
        return merged

    def overlaid(self, old: Sequence[Held], rows: Rows, new: Sequence[Held]) -> list[Held]:
        return [overlaid(before, rows, after, len(self)) for before, after in zip(old or [None] * len(new), new)]

    def branches(self, op: Op, ways: np.ndarray) -> None:
        """Tells the observer. `ways` may be one for all threads."""
        if observer := self.execution.observer:
            observer.branched(op, self.threads, np.broadcast_to(ways, len(self)))


def by_template(op: Op, step: Step) -> Step:
    """For a step that needs each memref operand to have one shape, as `placed` does."""

    def for_each_template(frame: Frame) -> Sequence[Held]:
        mixed = [value.choice for value in frame.each(op.operands) if isinstance(value, Views) and value.templates[1:]]
        if not mixed:
            return step(frame)

        def narrowed(part: Frame, rows: Rows) -> Sequence[Held]:
            part.values.update({operand: take(frame[operand], rows) for operand in op.operands})
            return step(part)

        return frame.split(np.stack(mixed, axis=1), narrowed)

    return for_each_template
