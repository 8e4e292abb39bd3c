"""Measures how far rounding alone moves a function's answer, by running it on inputs with other last bits."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.logs import tolerance
from mlirlab.logs.answers import Answer, Outputs, Runner

_JIGGLES = 4
_SPARE_STEPS = 100_000
_MARGIN = 2  # equally noisy runs differ in how many elements they spoil, and by how much


class Rounding:
    """Each measurement is made when first asked for. `eps` is that of the coarsest type that feeds the output."""

    def __init__(self, runner: Runner, answer: Answer) -> None:
        self._runner, self._answer = runner, answer
        self._deviations: dict[float, Outputs] = {}
        self._noises: dict[float, Outputs] = {}

    def allowance(self, output: str, eps: float) -> np.ndarray:
        """Where terms cancel, rounding is large beside the result. Jiggling the inputs' last bits shows where."""
        if eps not in self._deviations:
            self._deviations[eps] = self._measure_deviations(eps)
        sizes = [tolerance.typical_size(value) for value in self._answer.inputs if tolerance.is_float_array(value)]
        scale = np.fmax(np.abs(tolerance.widened(self._answer.outputs[output])), max(sizes, default=0))
        cap = 10 * tolerance.default_rtol(eps) * scale  # a jump, as in floor or a comparison, is not rounding
        return np.fmin(self._deviations[eps].get(output, 0), cap)

    def is_magnified(self, output: str, eps: float) -> bool:
        """Whether rounding grows past the tolerance on its way to the output, as it does in a chaotic network."""
        return bool(np.any(self._noise(output, eps) > 1))

    def may_explain(self, output: str, expected: np.ndarray, found: np.ndarray, eps: float) -> bool:
        """Whether magnified rounding makes errors as large as these, and as many, though maybe in other places."""
        if expected.shape != found.shape or not self.is_magnified(output, eps):
            return False
        errors = tolerance.excess(expected, found, eps)
        largest_errors = np.sort(errors[errors > 1])[::-1]
        largest_noise = np.repeat(np.sort(self._noise(output, eps), axis=None)[::-1], _MARGIN)
        return bool(np.all(largest_errors <= _MARGIN * largest_noise[: largest_errors.size]))

    def _measure_deviations(self, eps: float) -> Outputs:
        rng = np.random.default_rng(0)
        worst: Outputs = {}
        for _ in range(_JIGGLES):
            outputs = self._outputs_on([tolerance.jiggled(value, eps, rng) for value in self._answer.inputs])
            for name, output in outputs.items():
                if tolerance.is_inexact(output.dtype):
                    moved = np.abs(tolerance.widened(output) - tolerance.widened(self._answer.outputs[name]))
                    worst[name] = np.fmax(worst.get(name, 0), moved)
        return worst

    def _noise(self, output: str, eps: float) -> np.ndarray:
        if eps not in self._noises:
            self._noises[eps] = self._measure_noise(eps)
        return self._noises[eps].get(output, np.zeros(0))

    def _measure_noise(self, eps: float) -> Outputs:
        """How far two runs differ, in tolerances.

        Both move each input the same way, so they fall on the same side of every exact tie, and a pass that breaks
        ties differently is not excused.
        """
        if not (eps and any(map(tolerance.is_float_array, self._answer.inputs))):
            return {}
        near = self._outputs_on(self._stretched(2, eps))
        far = self._outputs_on(self._stretched(2 + 2 * tolerance.last_places(eps), eps))
        return {name: tolerance.excess(near[name], far[name], eps) for name in near if name in far}

    def _stretched(self, places: float, eps: float) -> list[object]:
        """In a narrow type every other input shrinks, or the layers' gains alone would add up to the tolerance."""
        signs = cycle([1, -1] if tolerance.is_narrow(eps) else [1])
        return [tolerance.scaled(value, 1 + sign * places * eps) for value, sign in zip(self._answer.inputs, signs)]

    def _outputs_on(self, inputs: Sequence[object]) -> Outputs:
        """Those that keep their shape. There are none if the run fails."""
        try:
            outputs = self._runner.run(inputs, 32 * self._answer.meter.steps + _SPARE_STEPS).outputs
        except MLIRError:
            return {}
        return {name: outputs[name] for name, old in self._answer.outputs.items() if outputs[name].shape == old.shape}
