"""Runs that stand for other correct ways to round: the inputs and the weights in them have other last bits."""

import numpy as np

from mlirlab.ir import CONSTANT, Evaluator, Op
from mlirlab.logs import tolerance
from mlirlab.logs.answers import Answer, Runner
from mlirlab.rewrite.constants import constant_of
from mlirlab.runtime.watching import Watcher

_FACTORS = 4093  # a prime, so that all the bits of a number take part in choosing its factor
_ROUND_STEP = 1 / 16


class Prober:
    """A probe keeps exact ties, or it would excuse a pass that breaks them differently.

    So equal numbers stay equal. Round ones, such as masks and indices, and the program's thresholds stay as they are.
    """

    def __init__(self, runner: Runner, answer: Answer) -> None:
        self._runner, self._inputs = runner, answer.inputs
        self._weights: set[Op] = set()
        self._thresholds: list[complex] = []
        for op in answer.meter.reached_ops():
            constant = constant_of(op.result) if op.has(CONSTANT) else None
            if isinstance(constant, np.ndarray | np.generic) and tolerance.is_inexact(constant.dtype) and constant.size:
                first = constant.flat[0]
                if np.all(constant == first):
                    self._thresholds.append(complex(first))
                elif constant.ndim >= 2:
                    self._weights.add(op)

    def probe(self, seed: int, share: float) -> tuple[Runner, list[object]]:
        """What to run, and on what. Each number moves by up to `share` of itself; `-share` moves it the other way."""
        factors = 1 + share * np.random.default_rng(seed).uniform(-1, 1, _FACTORS)
        weights = {op: self._nudged(constant_of(op.result), factors) for op in self._weights}
        runner = self._runner.with_program(_OtherConstants(weights)) if weights else self._runner
        return runner, [self._nudged(value, factors) for value in self._inputs]

    def _nudged(self, value: object, factors: np.ndarray) -> object:
        if not tolerance.is_float_array(value):
            return value
        with np.errstate(all="ignore"):
            numbers = tolerance.widened(value)
            sizes = np.asarray(np.abs(numbers))
            stays = (sizes % _ROUND_STEP == 0) | np.isin(numbers, self._thresholds)
            return tolerance.scaled(value, np.where(stays, 1.0, factors[sizes.view(np.uint64) % _FACTORS]))


class _OtherConstants(Watcher):
    def __init__(self, constants: dict[Op, object]) -> None:
        super().__init__(fast_paths=True)
        self._constants = constants

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        return (lambda: self._constants[op]) if op in self._constants else evaluator
