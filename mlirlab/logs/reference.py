"""The answers of the first snapshot that runs, and the comparison of a later snapshot's with them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import CannotRun, LimitExceeded, MLIRError, MLIRWarning, plural
from mlirlab.dialects.stream.memo import KernelMemo
from mlirlab.ir import ScalarType, element_of
from mlirlab.logs import tolerance
from mlirlab.logs.answers import PRINTED_FLOATS, Answer, Outputs, Runner, is_fault
from mlirlab.logs.input_sets import InputSet
from mlirlab.logs.lowered_calls import adapter_for
from mlirlab.logs.meter import OutOfSteps, budget_for
from mlirlab.logs.precision import output_epsilons
from mlirlab.logs.rounding import Rounding
from mlirlab.logs.tolerance import Drift, Mismatch
from mlirlab.runtime.arguments import passed_element
from mlirlab.runtime.replay import UNTOLD
from mlirlab.runtime.undefined import is_undefined

_PRINTED_EPSILON = tolerance.epsilon(np.dtype(np.float32))  # the text does not say which type a number had


class Difference(NamedTuple):
    inputs: Sequence[object]
    cause: Mismatch | MLIRError  # a wrong element, or the fault that ended the run
    undefined: MLIRWarning | None  # if the reference's answer on these inputs is not to be trusted


class Reference:
    def __init__(self, runner: Runner, sets: list[InputSet], rtol: float | None, atol: float | None) -> None:
        self.runner = runner
        self._memo = KernelMemo()
        self.trials = [Trial(runner, input_set, rtol, atol) for input_set in sets]
        self.drowned: set[Trial] = set()  # those on which some snapshot differed, though no more than by rounding
        self.last_unlowered = runner.function  # bufferization may have chosen layouts, and a pass narrower types

    def adapt(self, runner: Runner) -> bool:
        """Lets a function that has been lowered be called as before, and tells whether it had been."""
        if adapter := adapter_for(runner.function, self.last_unlowered):
            runner.call_through(adapter)
        return adapter is not None

    def difference(self, runner: Runner) -> Difference | None:
        """The first one. Raises CannotRun if the two functions cannot be compared."""
        is_lowered = self.adapt(runner)
        found = self._first_difference(runner)
        if not is_lowered:
            self.last_unlowered = runner.function
        return found

    def _first_difference(self, runner: Runner) -> Difference | None:
        is_demoted = any(
            _width(passed_element(new)) < _width(passed_element(old))
            for old, new in zip(self.runner.types, runner.types)
        )
        drift = None
        for trial in self.trials:
            if not (is_demoted and trial.is_wide) and (cause := trial.compare(runner, self._memo)):
                difference = Difference(trial.expected.inputs, cause, trial.undefined)
                if not isinstance(cause, Drift):
                    return difference
                if trial is self.trials[0]:
                    drift = difference
                else:  # the tamest set may still tell
                    self.drowned.add(trial)
        return drift


def _width(type: object) -> int:
    return type.width if isinstance(type, ScalarType) else 0


class Trial:
    """The reference's answer on one set of inputs."""

    def __init__(self, runner: Runner, input_set: InputSet, rtol: float | None, atol: float | None) -> None:
        self.expected, self.is_wide = input_set
        self.wanted = dict(self.expected.outputs)
        """The outputs to compare with. Results that are known from outside may take the place of its own."""
        self._runner, self._rtol, self._atol = runner, rtol, atol
        self._epsilons = output_epsilons(runner.function, self.expected)
        self._epsilons_so_far: dict[str, float] = {}  # a kernel that is remembered still computes as coarsely
        self._scalar_steps = self.expected.scalar_steps
        self._rounding = Rounding(runner, self.expected)
        warning = self.expected.undefined
        self._unwritten = self._unwritten_elements() if warning else {}
        self.undefined = None if self._unwritten else warning
        """Why the answer may be anything. Where the undefined elements can be told, they are just left out."""
        self.warning = warning

    def _unwritten_elements(self) -> Outputs:
        masks = {}
        for name, type in zip(self.expected.results, self._runner.function.function_type.results):
            output, element = self.expected.outputs[name], element_of(type)
            if isinstance(element, ScalarType) and np.any(mask := is_undefined(output, element)):
                masks[name] = mask
        return masks

    def answer_of(self, runner: Runner, memo: KernelMemo | None, budget: float = math.inf) -> Answer:
        return runner.run(self.expected.inputs, min(budget, budget_for(self._scalar_steps)), memo)

    def compare(
        self, runner: Runner, memo: KernelMemo | None = None, budget: float = math.inf
    ) -> Mismatch | MLIRError | None:
        hits = memo.hits if memo else 0
        try:
            found = self.answer_of(runner, memo, budget)
        except MLIRError as error:
            if not is_fault(error):
                raise
            if isinstance(error, OutOfSteps | LimitExceeded):
                error.message = f"it does not end: {error.message}"
            return error
        if len(found.results) != len(self.expected.results):
            now = plural(len(found.results), "result")
            raise CannotRun(f"@{runner.function.sym_name} now has {now}, not {len(self.expected.results)}")
        if not memo or memo.hits == hits:
            self._epsilons_so_far.clear()
        mismatch = self._mismatch(runner, found)
        if mismatch and not isinstance(mismatch, Drift):
            return mismatch
        self._scalar_steps = max(self._scalar_steps, found.scalar_steps)
        if found.undefined and not self.warning and UNTOLD not in found.undefined.message:
            # The numbers agree only by our choice of stand-in, as when a dropped fill leaves a buffer of zeros.
            return MLIRError(found.undefined.message, found.undefined.location)
        return mismatch

    def _mismatch(self, runner: Runner, answer: Answer) -> Mismatch | None:
        epsilons, drift = None, None
        for name, expected in self.wanted.items():
            found = answer.outputs.get(name, expected)  # a buffer may have become a tensor
            if found.shape == expected.shape and found.dtype == expected.dtype and np.array_equal(found, expected):
                continue
            epsilons = epsilons or output_epsilons(runner.function, answer)
            eps = max(self._epsilons[name], epsilons.get(name, 0.0), self._epsilons_so_far.get(name, 0.0))
            self._epsilons_so_far[name] = eps
            if name == PRINTED_FLOATS:
                eps = max(eps, _PRINTED_EPSILON)
            if self.is_wide and eps > max(self._epsilons[name], tolerance.epsilon(np.dtype(np.float32))):
                continue  # it now computes in a type that may have no room for these inputs
            if name in self._unwritten and found.shape == expected.shape:
                expected = np.where(self._unwritten[name], found.astype(expected.dtype), expected)
            mismatch = tolerance.compare(name, expected, found, eps, self._rtol, self._atol, self._rounding.allowance)
            if mismatch and (mismatch := self._without_clock(mismatch, expected, found, eps)):
                has_own_tolerance = self._rtol is not None or self._atol is not None
                if has_own_tolerance or not self._rounding.may_explain(name, expected, found, eps):
                    return mismatch
                drift = drift or Drift(**vars(mismatch))
        return drift

    @cached_property
    def _second_outputs(self) -> Outputs:
        return self._runner.run(self.expected.inputs).outputs

    def _without_clock(
        self, mismatch: Mismatch, expected: np.ndarray, found: np.ndarray, eps: float
    ) -> Mismatch | None:
        """A time that the program measures differs even between two runs of the reference."""
        again = self._second_outputs[mismatch.output]
        if not (again.shape == expected.shape == found.shape):
            return mismatch
        first = self.expected.outputs[mismatch.output]
        varies = (again != first) & (first == first)  # a NaN is unequal to itself, yet does not vary
        if not np.any(varies):
            return mismatch
        steady = np.where(varies, found.astype(expected.dtype), expected)
        return tolerance.compare(mismatch.output, steady, found, eps, self._rtol, self._atol, self._rounding.allowance)
