"""`Cost`, which `m["f"].cost(*args)` gives."""

import math
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.cache import LINE_BYTES
from mlirlab.analysis.cost import observed
from mlirlab.analysis.cost.misses import Simulation
from mlirlab.analysis.cost.outline import Outline, outline
from mlirlab.analysis.cost.scope import NeedsRun
from mlirlab.analysis.cost.steps import missing
from mlirlab.analysis.entry_points import find_function
from mlirlab.analysis.warps import launches_kernel
from mlirlab.analysis.work import hides_work
from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import flow, linalg
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import CallLike, Function, Op
from mlirlab.ir.collector import collector_paused
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.runtime.launch import Adapter, Grid, Parameter, launch, parameters
from mlirlab.runtime.run import Program, Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.views.costs import CacheRow, cost_view
from mlirlab.views.style import View

_SHOWN_CACHES = (32 * 2**10, 2**20)
_NEGLIGIBLE = 0.01  # guessed accesses for each miss
_TO_LINALG = "chlo-legalize-to-stablehlo,stablehlo-legalize-to-linalg,tosa-to-linalg"


class _Counted(NamedTuple):
    misses: int
    accesses: int
    caveat: str  # empty if it is exact


class Cost:
    """What one call costs by a model, which has no clock: `flops`, `bytes` and `misses(cache_bytes)`."""

    def __init__(self, function: Function, arguments: Sequence[object], grid: Grid, is_as_written: bool) -> None:
        if function.is_external:
            raise CannotRun(f"@{function.sym_name} is only declared, so its cost cannot be counted", function.location)
        if any(isinstance(op, flow.Dispatching) for op in _reached_from(function)):
            function = _after(function, "inline-dispatches")
        if launches_kernel(function):
            message = f"@{function.sym_name} launches a GPU kernel, which this model of a processor does not cover"
            raise CannotRun(message, function.location, hint="threads(...) counts its memory transactions")
        for op in filter(hides_work, _reached_from(function)):
            hint = "take the program from before it was lowered this far"
            raise CannotRun(f"{op.name}: the cost model cannot see what it does", op.location, hint=hint)
        self._function, self._arguments, self._grid, self._is_as_written = function, arguments, grid, is_as_written
        self._given = _Given(function)
        self._has_arguments = bool(arguments) or not parameters(function)
        if self._has_arguments or grid is not None:
            launch(Program(), function, arguments, grid, None, self._given)
        self._counted: dict[int, _Counted] = {}
        try:
            self._tally = self._outline(function, with_tree=False).tally
        except NeedsRun as obstacle:
            self._require_arguments(obstacle)
            self._tally = observed.observed_tally(function, arguments, grid)

    @property
    def flops(self) -> int:
        """Arithmetic operations on floats. A fused multiply-add is two."""
        for op in self._tally.uncounted:
            warnings.warn(op.warning("there is no rule for its FLOPs, so they are left out"), stacklevel=2)
        return self._tally.flops

    @property
    def uncounted(self) -> set[str]:
        """The names of the ops that compute on floats, and whose FLOPs are left out for lack of a rule."""
        return {op.name for op in self._tally.uncounted}

    @property
    def bytes(self) -> int:
        """What each op reads from and writes to tensors and memrefs, added up over all its runs."""
        return self._tally.bytes

    def misses(self, cache_bytes: int) -> int:
        """In one fully associative cache of 64-byte lines that starts empty, and evicts the least recently used."""
        return self._count(cache_bytes).misses

    def is_exact(self, cache_bytes: int) -> bool:
        """Whether `misses` gives the model's own figure for this cache, rather than an estimate of it."""
        return not self._count(cache_bytes).caveat

    def _count(self, cache_bytes: int) -> _Counted:
        if not isinstance(cache_bytes, int | np.integer) or cache_bytes < LINE_BYTES:
            raise MLIRError(f"a cache holds a whole number of bytes, {LINE_BYTES} or more, not {cache_bytes!r}")
        capacity = min(int(cache_bytes) // LINE_BYTES, 2**40)
        if capacity not in self._counted:
            with collector_paused():
                self._counted[capacity] = self._simulated(capacity)
        return self._counted[capacity]

    def _simulated(self, capacity: int) -> _Counted:
        if isinstance(self._model, np.ndarray):
            return _Counted(int(missing(self._model, capacity).sum()), len(self._model), "")
        simulation, guessing = self._model
        total, accesses, is_simulated = simulation.misses(capacity)
        guessed = sum(guessing.values())
        if guessed == math.inf:
            culprit = max(guessing, key=guessing.__getitem__)
            return _Counted(total, accesses, f"a guess: only a run can tell where {culprit.name} reads or writes")
        if guessed > _NEGLIGIBLE * total:
            return _Counted(total, accesses, f"partly a guess: the places of {guessed:,} accesses depend on data")
        return _Counted(total, accesses, "" if is_simulated and not guessing else "estimated")

    @cached_property
    def _model(self) -> np.ndarray | tuple[Simulation, dict[Op, float]]:
        """The line of each access of a real run; or else a simulation, and the accesses that it must guess."""
        function = _after(self._function, _TO_LINALG)
        try:
            found = self._outline(function, with_tree=True)
        except NeedsRun as obstacle:
            self._require_arguments(obstacle)
            if (trace := self._observed_trace(function)) is None:
                limit = f"a run can be followed for only {observed.MOST_TOUCHES:,} loads and stores"
                raise obstacle.op.error(f"the misses cannot be counted: {obstacle.reason}, and {limit}") from None
            return trace
        simulation = Simulation(found.tree)
        is_short = self._has_arguments and simulation.accesses <= observed.MOST_TOUCHES // 10
        if found.guessing and is_short and (trace := self._observed_trace(function)) is not None:
            return trace
        return simulation, found.guessing

    def _observed_trace(self, function: Function) -> np.ndarray | None:
        if any(isinstance(op, linalg.Structured) for op in function.parent_op.walk()):  # its operands take turns
            function = _after(function, "one-shot-bufferize,convert-linalg-to-loops")
        return observed.observed_trace(function, self._arguments, self._grid)

    @collector_paused()
    def _outline(self, function: Function, with_tree: bool) -> Outline:
        return outline(function, self._given.values, self._given.grid, with_tree)

    def _require_arguments(self, obstacle: NeedsRun) -> None:
        if not self._has_arguments:
            error = obstacle.op.error(f"its cost needs the arguments: {obstacle.reason}")
            error.hint = f"pass those of a call of @{self._function.sym_name} to cost(...)"
            raise error from None

    def _view(self) -> View:
        rows, refusal = [], ""
        try:
            rows = [CacheRow(size, *self._count(size)) for size in _SHOWN_CACHES]
        except MLIRError as error:
            refusal = error.message
        return cost_view(self._function.sym_name, self._tally, rows, refusal, self._is_as_written)

    def _repr_html_(self) -> str:
        return self._view().html

    def __repr__(self) -> str:
        return f"<the cost of @{self._function.sym_name}: {self._tally.flops:,} FLOPs, {self.bytes:,} bytes>"


class _Given(Adapter):
    """Has the arguments checked and converted as for a call, and then makes none."""

    is_interpreted = False

    def __init__(self, function: Function) -> None:
        super().__init__(function, function.function_type)
        self.values: Sequence[RuntimeValue] = ()
        self.grid: Sequence[int] = ()

    def parameters(self) -> list[Parameter]:
        return parameters(self.function)

    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        self.values, self.grid = arguments, run.grid
        return ()


def _reached_from(function: Function) -> Iterator[Op]:
    """Its ops, and those of the functions that it calls."""
    functions = [function]
    for op in (op for caller in functions for op in caller.walk()):
        yield op
        if isinstance(op, CallLike) and op.target not in functions:
            functions.append(op.target)


def _after(function: Function, pipeline: str) -> Function:
    *_, outermost = function.ancestors()
    root = outermost.clone()
    assert isinstance(root, ModuleOp), "a program is a module"
    for _ in run_steps(root, parse_pipeline(pipeline), verify_each=False):
        pass
    return find_function(root, function.sym_name)
