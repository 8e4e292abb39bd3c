"""Runs every snapshot on the same inputs, to find the first pass that changed the answer."""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlirlab.analysis.entry_points import find_function
from mlirlab.diagnostics import MLIRError, MLIRWarning, plural
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir.types import ScalarType, Type
from mlirlab.logs import tolerance
from mlirlab.logs.diff import Diff
from mlirlab.logs.log import Log
from mlirlab.logs.reproducer import save_reproducer
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.tolerance import Mismatch
from mlirlab.runtime.arguments import as_array, is_buffer, passed_element
from mlirlab.runtime.launch import launch, parameters
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.runtime.run import Program

SAME, DIFFERENT, NOT_RUNNABLE = "same", "different", "not runnable"
INCONCLUSIVE = "inconclusive"
Outputs = dict[str, np.ndarray]
_ENOUGH_VARIETY = 0.25
_PRINTED_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)(?![\w.])")


class Mark(NamedTuple):
    """The verdict on one snapshot: "same", "different" or "not runnable", and why."""

    status: str
    reason: str = ""
    worst: Mismatch | None = None


class Request(NamedTuple):
    """What to check. `Log.entry_candidates` lists the likely entries."""

    entry: str | None = None
    arguments: Sequence[object] = ()  # none: random ones
    grid: Sequence[int] | None = None
    constants: Sequence[int] | None = None
    rtol: float | None = None
    atol: float | None = None
    seed: int = 0
    reproducer: str | PathLike[str] | None = None


class Check:
    """What `PassLog.check` found. Every answer is compared with that of the first snapshot that runs."""

    def __init__(self, log: Log, runner: Runner, marks: list[Mark]) -> None:
        self.log, self.runner = log, runner
        self.marks = tuple(marks)
        """One for each snapshot."""
        self.first_divergence = next((i for i, mark in enumerate(marks) if mark.status == DIFFERENT), None)
        """The index of the first snapshot whose answer differs, or None."""
        self.reproducer: Path | None = None
        """The folder that holds the IR before and after that pass, and the inputs."""

    @property
    def verdict(self) -> str:
        if self.first_divergence is not None:
            return DIFFERENT
        return SAME if sum(mark.status == SAME for mark in self.marks) > 1 else INCONCLUSIVE

    @property
    def is_green(self) -> bool:
        """Whether all was compared, and equal."""
        return self.verdict == SAME and self._all_ran

    @property
    def pass_name(self) -> str | None:
        """The pass to blame. In a log of Before dumps, that is not the one that the snapshot's header names."""
        return None if self.first_divergence is None else self.log[self.first_divergence].cause

    @property
    def worst(self) -> Mismatch | None:
        """The worst element at the first divergence: its `output`, `index`, and the values `expected` and `found`."""
        return None if self.first_divergence is None else self.marks[self.first_divergence].worst

    @property
    def diff(self) -> Diff | None:
        return None if self.first_divergence is None else self.log.diff(self.first_divergence)

    @property
    def last_same(self) -> int:
        return max(i for i, mark in enumerate(self.marks[: self.first_divergence]) if mark.status == SAME)

    @property
    def headline(self) -> str:
        if self.first_divergence is None:
            return "No pass changed the answer" if self._all_ran else "Every snapshot that runs has the same answer"
        return f"{self.pass_name} changed the answer (snapshot {self.first_divergence})"

    @property
    def _all_ran(self) -> bool:
        return all(mark.status != NOT_RUNNABLE for mark in self.marks)

    @property
    def tally(self) -> str:
        counts = Counter(mark.status for mark in self.marks)
        tally = ", ".join(f"{counts[status]} {status}" for status in (SAME, DIFFERENT, NOT_RUNNABLE) if counts[status])
        inputs = "" if self.runner.seed is None else f" on random inputs (seed {self.runner.seed})"
        return f"@{self.runner.entry}{inputs}: {tally}"

    @property
    def caveats(self) -> list[str]:
        found, reference = [], self.runner.reference or {}
        if self.first_divergence is not None:
            between = self.log[self.last_same + 1 : self.first_divergence]
            if unseen := [f"{snapshot.cause} ({snapshot.index})" for snapshot in between if snapshot.changed]:
                found.append(f"The snapshots just before it cannot run, so the fault may also lie in {_some(unseen)}.")
        elif not reference:
            found.append(
                "The function returns and prints nothing and changes no buffer: there is no answer to compare."
            )
        elif self.runner.arguments and not tolerance.variety(reference.values()):
            found.append("The answer is all zero or NaN, which could hide a fault. Pass inputs that suit the function.")
        return found

    @property
    def obstacles(self) -> list[tuple[str, str]]:
        """Why snapshots could not run: the indices, and the reason."""
        indices: dict[str, list[str]] = {}
        for index, mark in enumerate(self.marks):
            if mark.status == NOT_RUNNABLE:
                indices.setdefault(re.sub(r"^line \d+: ", "", mark.reason), []).append(str(index))
        return [(_some(found), self.marks[int(found[0])].reason) for found in indices.values()]

    def __str__(self) -> str:
        lines = [self.headline, *[str(self.worst)] * bool(self.worst), self.tally, *self.caveats]
        lines += [f"not runnable ({indices}): {reason}" for indices, reason in self.obstacles[:10]]
        return "\n".join(lines + [f"reproducer: {self.reproducer}"] * bool(self.reproducer))


def _some(items: list[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5} more" if len(items) > 5 else "")


Progress = Callable[[Sequence[Snapshot]], Iterable[Snapshot]]


def check_log(log: Log, request: Request, progress: Progress = iter) -> Check:
    """Runs the check, saves a reproducer if it finds a divergence, and tells the log's listeners."""
    entry = request.entry or log.entry().sym_name
    options = {"grid": request.grid, "constants": request.constants}
    check = _run(log, Runner(entry, request.arguments, options, request.seed, request.rtol, request.atol), progress)
    if check.first_divergence is not None:
        check.reproducer = save_reproducer(check, request.reproducer)
    log.latest_check = check
    for listener in log.listeners:
        listener.show_check()
    return check


def _run(log: Log, runner: Runner, progress: Progress) -> Check:
    marks: list[Mark] = []
    obstacle: MLIRError | None = None
    for snapshot in progress(log):
        if marks and marks[-1].status != NOT_RUNNABLE and not snapshot.truncated and not snapshot.changed:
            marks.append(marks[-1])
            continue
        try:
            mismatch = runner.compare(snapshot.require_ir())
            marks.append(Mark(DIFFERENT, str(mismatch), mismatch) if mismatch else Mark(SAME))
        except MLIRError as error:
            marks.append(Mark(NOT_RUNNABLE, f"line {error.line}: " * bool(error.line) + error.message))
            if obstacle is None or (error.location and not obstacle.location):
                obstacle = error
    if obstacle and runner.reference is None:
        message = f"none of the {plural(len(log), 'snapshot')} can run: {obstacle.message}"
        raise MLIRError(message, obstacle.location, hint=obstacle.hint)
    _excuse_mixtures(log, marks)
    return Check(log, runner, marks)


def _excuse_mixtures(log: Log, marks: list[Mark]) -> None:
    """Before dumps reveal what a module pass did one function at a time, so for a while old parts meet new ones."""
    whole = [snapshot.index for snapshot in log if snapshot.placement.new is snapshot.placement.root]
    for start, end in pairwise(whole):
        if log[start].header.before and marks[start].status == marks[end].status == SAME:
            differing = [index for index in range(start, end) if marks[index].status == DIFFERENT]
            if differing and start in log[differing[0]].summary.culprits:
                for index in differing:
                    marks[index] = Mark(NOT_RUNNABLE, f"it mixes parts from before and after {log[start].pass_name}")


class Runner:
    """Calls one function of module after module. The first call that succeeds gives the reference answer."""

    def __init__(
        self,
        entry: str | None,
        arguments: Sequence[Any],
        launch: dict[str, Any],
        seed: int = 0,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> None:
        self.entry, self.arguments, self.launch = entry and str(entry).removeprefix("@"), list(arguments), launch
        self.seed = None if arguments else seed
        self.reference: Outputs | None = None
        self._rtol, self._atol = rtol, atol
        self._deviations: dict[float, Outputs] = {}

    def compare(self, module: ModuleOp) -> Mismatch | None:
        if self.reference is None:
            self._start(module)
            return None
        outputs, eps = self._call(module, self.arguments), max(self._eps, tolerance.arithmetic_epsilon(module))
        counts = [sum(name.startswith("result") for name in side) for side in (self.reference, outputs)]
        if counts[0] != counts[1]:
            raise MLIRError(f"@{self.entry} now has {plural(counts[1], 'result')}, not {counts[0]}")
        for name, expected in self.reference.items():
            found = outputs.get(name, expected if name != "printed" else np.zeros(0))
            if mismatch := tolerance.compare(name, expected, found, eps, self._rtol, self._atol, self._sensitivity):
                return mismatch
        return None

    def _start(self, module: ModuleOp) -> None:
        function = find_function(module, self.entry or "")
        if self.seed is not None:
            self.arguments = random_arguments(function, self.seed)
        self.reference = self._call(module, self.arguments)
        if self.seed is not None and tolerance.variety(self.reference.values()) < _ENOUGH_VARIETY:
            self._try_other_inputs(module)
        self.arguments = _fitted(self.arguments, [parameter.type for parameter in parameters(function)])
        self._first, self._eps = module, tolerance.arithmetic_epsilon(module)

    def _try_other_inputs(self, module: ModuleOp) -> None:
        """An answer of zeros or NaNs hides faults. The function may want positive numbers, or a mask with zeros."""
        normal = self.arguments
        for reshape in (np.abs, lambda x: np.where(x > 0.5, x, 0), lambda x: np.abs(x) / 4 + 0.125):
            arguments = [np.asarray(reshape(x), x.dtype) if _is_float_array(x) else x for x in normal]
            with suppress(MLIRError):
                outputs = self._call(module, arguments)
                if tolerance.variety(outputs.values()) > 1.5 * tolerance.variety((self.reference or {}).values()):
                    self.arguments, self.reference = arguments, outputs

    def _call(self, module: ModuleOp, arguments: Sequence[Any]) -> Outputs:
        """The results, the buffers as the call left them, and the numbers that it printed."""
        function = find_function(module, self.entry or "")
        types = [parameter.type for parameter in parameters(function)]
        given = _fitted(arguments, types)
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()) as printed:
            warnings.simplefilter("ignore", MLIRWarning)
            outputs = dict(_flattened("result", _unwrapped(launch(Program(), function, given, **self.launch))))
        for position, (value, type) in enumerate(zip(given, types)):
            if isinstance(value, np.ndarray) and is_buffer(type):
                outputs[f"argument {position}"] = value
        if numbers := _PRINTED_NUMBER.findall(printed.getvalue()):
            outputs["printed"] = np.array(numbers, np.float32)
        return outputs

    def _sensitivity(self, output: str, eps: float) -> Any:
        """Where terms cancel, rounding is large beside the result. Jiggling the inputs' last bits shows where."""
        assert self.reference is not None
        if eps not in self._deviations:
            rng, worst = np.random.default_rng(0), self._deviations.setdefault(eps, {})
            for _ in range(4):
                with suppress(MLIRError):
                    outputs = self._call(self._first, [_jiggled(value, eps, rng) for value in self.arguments])
                    for name, expected in self.reference.items():
                        if name in outputs and outputs[name].shape == expected.shape:
                            moved = np.abs(tolerance.widened(outputs[name]) - tolerance.widened(expected))
                            worst[name] = np.fmax(worst.get(name, 0), moved)
        sizes = [tolerance.typical_size(value) for value in self.arguments if _is_float_array(value)]
        # A jump, as in floor or a comparison, is not rounding.
        cap = (
            10
            * tolerance.default_rtol(eps)
            * np.fmax(np.abs(tolerance.widened(self.reference[output])), max([0, *sizes]))
        )
        return np.fmin(self._deviations[eps].get(output, 0), cap)


def _is_float_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and tolerance.is_inexact(value.dtype)


def _jiggled(value: Any, eps: float, rng: np.random.Generator) -> Any:
    if not _is_float_array(value):
        return value
    last_places = rng.uniform(-1, 1, value.shape) * (16 if eps < 1e-4 else 1.5)
    return np.asarray(tolerance.widened(value) * (1 + eps * last_places)).astype(value.dtype)


def _fitted(arguments: Sequence[Any], types: Sequence[Type]) -> list[Any]:
    """Copies in the element types of this snapshot, which may have demoted them or made buffers of them."""
    fitted = list(arguments)
    for position, (value, type) in enumerate(zip(arguments, types)):
        element = passed_element(type)
        if isinstance(element, ScalarType):
            with suppress(MLIRError):  # the call will say what is wrong with it
                value = as_array(value, element)
        fitted[position] = value.copy() if isinstance(value, np.ndarray) else value
    return fitted


def _unwrapped(results: tuple[Any, ...]) -> Any:
    return results[0] if len(results) == 1 else results


def _flattened(name: str, value: Any) -> Iterable[tuple[str, np.ndarray]]:
    if isinstance(value, tuple):
        for position, item in enumerate(value):
            yield from _flattened(f"{name} {position}", item)
    elif isinstance(value, np.ndarray | np.generic):
        yield name, np.asarray(value)
