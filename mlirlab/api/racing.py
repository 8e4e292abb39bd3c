"""Times other ways to run a function, and compares their answers with those of the function on NumPy."""

import io
import math
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout

from mlirlab.api.native import NativeFunction, code_of
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function
from mlirlab.logs.answers import Runner
from mlirlab.logs.input_sets import InputSet
from mlirlab.logs.reference import Trial
from mlirlab.logs.tolerance import Drift, variety
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program
from mlirlab.runtime.values import RuntimeValue
from mlirlab.views.verdicts import Verdict

_TIMING_SECONDS = 0.2  # as for machine code

Call = Callable[[Sequence[object]], tuple[RuntimeValue, ...]]
"""From the arguments to all the results."""


class Referee:
    """Runs the function on NumPy once, and then judges other answers as `PassLog.check` does."""

    def __init__(self, function: Function, arguments: Sequence[object], grid: Sequence[int] | None) -> None:
        self.function, self.grid = function, grid
        runner = Runner(function, grid, None)
        self.answer = runner.run(arguments)
        self.arguments = self.answer.inputs
        self._trial = Trial(runner, InputSet(self.answer), None, None)

    def on_numpy(self, function: Function) -> Call:
        program = Program()
        return lambda arguments: launch(program, function, arguments, self.grid)

    def as_machine_code(self, compiled: NativeFunction) -> Call:
        return lambda arguments: code_of(compiled).call(arguments, self.grid)

    def verdict(self, call: Call) -> Verdict:
        try:
            fault = self._trial.compare(_Through(self.function, call))
        except MLIRError as error:
            fault = error
        if isinstance(fault, MLIRError):
            return Verdict("fails", fault.message)
        if self._trial.undefined:
            return Verdict("not compared", self._trial.undefined.message)
        if isinstance(fault, Drift):
            return Verdict("not compared", "the answers differ, but on these inputs rounding alone moves them as far")
        if fault:
            return Verdict("differs", str(fault).replace(", but was ", ", but NumPy gives "))
        if self.answer.is_empty:
            return Verdict("not compared", "the call returns, writes and prints nothing")
        if not variety(self.answer.produced):
            return Verdict(
                "not compared", "on these inputs the answer is all zeros or not finite, which may hide a fault"
            )
        return Verdict("agrees")

    def seconds(self, bound: Callable[[Sequence[object]], Callable[[], object]]) -> float:
        """The best time of a few runs, or their mean processor time if that is less, as for machine code.

        `bound(arguments)` makes a run ready, and is not timed.
        """
        times, start, used = [], time.perf_counter(), time.process_time()
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            while time.perf_counter() - start < _TIMING_SECONDS:
                run, began = bound(with_arrays_copied(self.arguments)), time.perf_counter()
                run()
                times.append(time.perf_counter() - began)
        return min(*times, (time.process_time() - used) / len(times) or math.inf)


class _Through(Runner):
    def __init__(self, function: Function, call: Call) -> None:
        super().__init__(function, None, None)
        self._call = call

    def launch(self, arguments: Sequence[object]) -> tuple[RuntimeValue, ...]:
        return self._call(arguments)
