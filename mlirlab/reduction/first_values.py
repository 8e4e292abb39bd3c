"""Runs a program and keeps what each value held first, which can then stand in for the op that gave it."""

import io
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress

import numpy as np

from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.ir import Evaluator, Function, Op, Value
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.interfaces import AllocatesUnwritten, MakesEmpty
from mlirlab.runtime.launch import launch
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.values import RuntimeValue, results_of
from mlirlab.runtime.watching import Watcher


class FirstValues(Watcher):
    """It has nothing for code that is never reached, or that a fast path stands in for."""

    def __init__(self) -> None:
        super().__init__(fast_paths=True)
        self.values: dict[Value, np.ndarray] = {}

    def watch(
        self, function: Function, inputs: Sequence[object], grid: Sequence[int] | None, constants: Sequence[int] | None
    ) -> None:
        self.values.update((argument, np.asarray(given)) for argument, given in zip(function.body.args, inputs))
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()), suppress(MLIRError):
            warnings.simplefilter("ignore", MLIRWarning)
            launch(self, function, with_arrays_copied(inputs), grid, constants)

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        if not op.results or isinstance(op, AllocatesUnwritten | MakesEmpty):
            return evaluator

        def hook(*arguments: RuntimeValue) -> object:
            outcome = evaluator(*arguments)
            if op.results[0] not in self.values:
                for result, held in zip(op.results, results_of(op, outcome)):
                    self._keep(result, held)
            return outcome

        return hook

    def _keep(self, value: Value, held: RuntimeValue) -> None:
        if isinstance(held, MemRef):
            with suppress(MLIRError):  # a view may reach past its buffer
                self.values[value] = np.array(held.array)
        elif isinstance(held, np.ndarray | np.generic):
            self.values[value] = np.array(held)
