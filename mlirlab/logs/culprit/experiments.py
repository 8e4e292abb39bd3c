"""Runs the programs before and after a pass on the inputs that tell them apart, with repairs or other values put in."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.stream.memo import KernelMemo
from mlirlab.ir import Op
from mlirlab.logs.answers import Answer, Runner
from mlirlab.logs.culprit.repairs import CannotRepair, Repair, repaired
from mlirlab.logs.culprit.trace import Output, Trace
from mlirlab.logs.reference import Trial
from mlirlab.runtime.run import Program
from mlirlab.runtime.watching import Stop

MakeRunner = Callable[[ModuleOp, Program], Runner]


class Watched(NamedTuple):
    trace: Trace
    is_right: bool
    is_whole: bool  # if not, the run went on for longer than a trace follows


class Experiments:
    """`root` is changed while a repair is tried, so nothing else may be using it."""

    def __init__(self, root: ModuleOp, make_runner: MakeRunner, trial: Trial, sampled: Collection[Op]) -> None:
        self._root, self._make_runner, self._trial, self._sampled = root, make_runner, trial, set(sampled)
        self._memo = KernelMemo()

    def is_right_with(self, repairs: Sequence[Repair], budget: float) -> bool:
        """`budget` is in the steps that a `Meter` counts."""
        with suppress(MLIRError, CannotRepair), repaired(repairs):
            return self._trial.compare(self._make_runner(self._root, Program()), self._memo, budget) is None
        return False

    @cached_property
    def answer(self) -> Answer | None:
        """Of the program as it is. None if the run fails."""
        with suppress(MLIRError):
            return self._trial.answer_of(self._make_runner(self._root, Program()), self._memo)
        return None

    def watch(
        self,
        repairs: Sequence[Repair] = (),
        focus: Op | None = None,
        replacements: Mapping[Output, np.ndarray] | None = None,
    ) -> Watched:
        """A run that fails leaves a trace all the same."""
        trace = Trace((), {})
        try:
            with repaired(repairs) as originals:
                trace = Trace(self._sampled, originals, focus, replacements)
                flaw = self._trial.compare(self._make_runner(self._root, trace), trace.kernels)
        except (MLIRError, CannotRepair):
            return Watched(trace, is_right=False, is_whole=True)
        except Stop:
            return Watched(trace, is_right=False, is_whole=False)
        return Watched(trace, flaw is None, is_whole=True)
