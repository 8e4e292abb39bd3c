"""Measures how far rounding alone moves a function's answer, by running it on numbers with other last bits."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.logs import tolerance
from mlirlab.logs.answers import Answer, Outputs, Runner
from mlirlab.logs.meter import budget_for
from mlirlab.logs.probes import Prober

_JIGGLES, _PAIRS_OF_PROBES, _CONTROLS = 4, 6, 4
_MARGIN = 2  # over the most that a few runs show
_STEADY = 0.25  # of the tolerance


class Rounding:
    """Each run is made when first needed. `eps` is that of the coarsest type that feeds the output."""

    def __init__(self, runner: Runner, answer: Answer) -> None:
        self._runner, self._answer = runner, answer
        self._deviations: dict[float, Outputs] = {}
        self._probed: dict[tuple[int, float], Outputs] = {}

    def allowance(self, output: str, eps: float) -> np.ndarray:
        """Where terms cancel, rounding is large beside the result. Jiggling the inputs' last bits shows where."""
        if eps not in self._deviations:
            self._deviations[eps] = self._measure_deviations(eps)
        sizes = [tolerance.typical_size(value) for value in self._answer.inputs if tolerance.is_float_array(value)]
        scale = np.fmax(np.abs(tolerance.widened(self._answer.outputs[output])), max(sizes, default=0))
        cap = 10 * tolerance.default_rtol(eps) * scale  # a jump, as in floor or a comparison, is not rounding
        return np.fmin(self._deviations[eps].get(output, 0), cap)

    def may_explain(self, output: str, expected: np.ndarray, found: np.ndarray, eps: float) -> bool:
        """Whether rounding, as a deep model magnifies it, moves those very elements as far as they have moved."""
        if not eps or not expected.shape == found.shape == self._answer.outputs[output].shape:
            return False
        if np.all(self._reach(output, eps, pairs=1) < _STEADY):  # most faults need no more runs than these
            return False
        errors = tolerance.excess(expected, found, eps)
        allowed = 1 + _MARGIN * self._reach(output, eps, _PAIRS_OF_PROBES)
        unexplained = np.count_nonzero(errors > allowed)
        if not unexplained:
            return True
        # In chaos every run has some elements that the probes missed. Controls, moved by one place, show how many.
        controls = self._errors(output, eps, [(_PAIRS_OF_PROBES + k, eps) for k in range(_CONTROLS)])
        return bool(unexplained <= _MARGIN * max(np.count_nonzero(control > allowed) for control in controls))

    def _reach(self, output: str, eps: float, pairs: int) -> np.ndarray:
        """The most that each element moves. A pair goes opposite ways, so one crosses any threshold that is near."""
        share = eps * tolerance.last_places(eps)
        probes = [(seed, sign * share) for seed in range(pairs) for sign in (1, -1)]
        return reduce(np.maximum, self._errors(output, eps, probes))

    def _errors(self, output: str, eps: float, probes: Sequence[tuple[int, float]]) -> Iterable[np.ndarray]:
        """Of each probe, in tolerances."""
        own = self._answer.outputs[output]
        for probe in probes:
            if probe not in self._probed:
                self._probed[probe] = self._outputs_of(*self._prober.probe(*probe))
            yield tolerance.excess(own, self._probed[probe].get(output, own), eps)

    @cached_property
    def _prober(self) -> Prober:
        return Prober(self._runner, self._answer)

    def _measure_deviations(self, eps: float) -> Outputs:
        rng = np.random.default_rng(0)
        worst: Outputs = {}
        for _ in range(_JIGGLES):
            inputs = [tolerance.jiggled(value, eps, rng) for value in self._answer.inputs]
            for name, output in self._outputs_of(self._runner, inputs).items():
                if tolerance.is_inexact(output.dtype):
                    moved = np.abs(tolerance.widened(output) - tolerance.widened(self._answer.outputs[name]))
                    worst[name] = np.fmax(worst.get(name, 0), moved)
        return worst

    def _outputs_of(self, runner: Runner, inputs: Sequence[object]) -> Outputs:
        """Those that keep their shape. There are none if the run fails."""
        try:
            outputs = runner.run(inputs, budget_for(self._answer.meter.steps)).outputs
        except MLIRError:
            return {}
        return {name: outputs[name] for name, old in self._answer.outputs.items() if outputs[name].shape == old.shape}
