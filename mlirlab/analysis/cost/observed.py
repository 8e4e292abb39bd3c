"""Costs from a real run, for a program whose path depends on its data. It is exact, and slow."""

import io
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np

from mlirlab.analysis.accesses import trace_accesses
from mlirlab.analysis.cache import LINE_BYTES
from mlirlab.analysis.cost.tally import Tally
from mlirlab.analysis.cost.tree import BUFFER_BYTES
from mlirlab.analysis.work import ShapeOf, element_bytes, has_scalar_body, is_array, moved_value, static_work, work_of
from mlirlab.ir import Evaluator, Function, Op, shape_of
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.footprints import OperandValues
from mlirlab.runtime.launch import Grid, launch
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.values import RuntimeValue, results_of
from mlirlab.runtime.watching import Watcher

MOST_TOUCHES = 300_000  # runs of an op that loads or stores


def observed_tally(function: Function, arguments: Sequence[object], grid: Grid) -> Tally:
    counter = _Counter()
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        launch(counter, function, with_arrays_copied(arguments), grid)
    return counter.tally


class _Counter(Watcher):
    def __init__(self) -> None:
        super().__init__(fast_paths=True)
        self.tally = Tally()

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        work = static_work(op)
        if work == (0, 0) or any(map(has_scalar_body, op.ancestors())):
            return evaluator

        def counted(*arguments: RuntimeValue) -> object:
            outcome = evaluator(*arguments)
            self.tally.add(op, 1, *(work or work_of(op, self._shapes(op, arguments, outcome))))
            return outcome

        return counted

    def _shapes(self, op: Op, arguments: Sequence[RuntimeValue], outcome: object) -> ShapeOf:
        results = data_of(tuple(results_of(op, outcome))) if op.results else ()
        held = OperandValues(self.run, op, arguments).held | dict(zip(op.results, results))
        shapes = {value: each.shape for value, each in held.items() if isinstance(each, np.ndarray | MemRef)}
        return lambda value: shapes[value] if value in shapes else shape_of(value.type)


def observed_trace(function: Function, arguments: Sequence[object], grid: Grid) -> np.ndarray | None:
    """The line of every access. None if there are too many, or if some op cannot say what it touches."""
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        accesses = trace_accesses(function, arguments, grid, None, {}, MOST_TOUCHES)
    if accesses.stopped_at or accesses.silent_ops:
        return None
    widths = {op: _width(op) for op in {touch.op for touch in accesses.touches}}
    addresses = [
        touch.root.number * BUFFER_BYTES + touch.positions.ravel().astype(np.int64) * widths[touch.op]
        for touch in accesses.touches
    ]
    return np.concatenate([np.empty(0, np.int64), *addresses]) // LINE_BYTES


def _width(op: Op) -> int:
    return element_bytes(moved_value(op) or next(filter(is_array, op.operands)))
