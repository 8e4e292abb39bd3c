"""A `Program` holds compiled code and outlives its runs. A `Run` holds the state of one call from Python."""

import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from traceback import walk_tb
from typing import TypeVar, cast

import numpy as np

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRWarning, as_mlir_error
from mlirlab.ir import Array, Block, Function, Op, Region, Value
from mlirlab.ir.collector import SharedSetting, collector_paused
from mlirlab.ir.fields import MANY
from mlirlab.ir.traits import USES_RUN
from mlirlab.runtime.compile import CompiledRegion, Instrument
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.interfaces import overwritten_by
from mlirlab.runtime.poison import Cause, Describe, Poisoned, require_clean, tracking
from mlirlab.runtime.undefined import UndefinedValues, only_where_defined
from mlirlab.runtime.values import Body, RuntimeValue, results_of

_PYTHON_FRAMES_PER_CALL = 12

SomeOp = TypeVar("SomeOp", bound=Op)
Fact = TypeVar("Fact")


class Program:
    """Without `fast_paths`, every op runs by its plain definition. Tests compare the two. Threads may share one."""

    def __init__(self, instrument: Instrument | None = None, fast_paths: bool = True) -> None:
        self.instrument = instrument
        self.fast_paths = fast_paths
        self.on_block: Callable[[Run, Block], None] | None = None  # told of each block entered; set it before any run
        self._compiled: dict[Region, CompiledRegion] = {}
        self._tracks_poison = False
        self._facts: dict[Hashable, object] = {}

    def new_run(self) -> "Run":
        return Run(self)

    def remembered(self, op: SomeOp, analysis: Callable[[SomeOp], Fact]) -> Fact:
        """`analysis(op)`, worked out once for all runs."""
        if (op, analysis) not in self._facts:
            self._facts[op, analysis] = analysis(op)
        return cast(Fact, self._facts[op, analysis])

    def compiled(self, region: Region, captured: Sequence[Value] = ()) -> Body:
        """The region as a function of the run, then `captured`, then its own arguments."""
        if region not in self._compiled:
            counts_blocks = self.on_block is not None
            with collector_paused():
                code = CompiledRegion(region, self.instrument, captured, self.fast_paths, counts_blocks)
            with _CHANGING_PROGRAMS:
                if self._tracks_poison:
                    code.wrap_evaluators(tracking)
                self._compiled.setdefault(region, code)  # another thread may have been quicker
        return self._compiled[region].call

    def track_poison(self) -> None:
        with _CHANGING_PROGRAMS:
            if not self._tracks_poison:
                self._tracks_poison = True
                for code in self._compiled.values():
                    code.wrap_evaluators(tracking)


_CHANGING_PROGRAMS = threading.Lock()


class RunState:
    """What one dialect keeps during a run. `run.state(cls)` makes it when it is first asked for."""

    def run_grid(self, run: "Run", function: Function, arguments: Sequence[RuntimeValue]) -> bool:
        """Run a kernel for all of `run.grid` in some quicker way, or return False having changed nothing."""
        return False


SomeState = TypeVar("SomeState", bound=RunState)


class Run:
    def __init__(self, program: Program | None = None) -> None:
        self.program = program or Program()
        self.entry: Function | None = None  # the function that Python called
        self.grid: tuple[int, ...] = (1, 1, 1)
        self.program_id: tuple[int | Array, ...] = (0, 0, 0)  # arrays, for a batch of programs
        self.active: Array | np.bool_ = np.True_  # the lanes that are really running; see lanes.py
        self.states: dict[type[RunState], RunState] = {}
        self.warnings: dict[Op, MLIRWarning] = {}
        self.undefined = UndefinedValues()
        self.depth = 0  # how many calls have not returned yet

    def state(self, cls: type[SomeState]) -> SomeState:
        if cls not in self.states:
            self.states[cls] = cls()
        return self.states[cls]  # type: ignore[return-value]  # every load comes here, and a cast is a call

    def call(self, function: Op, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        """Runs a function, or an initializer."""
        body = function.regions[0]
        if isinstance(function, Function) and not body.blocks:
            raise function.error(f"@{function.sym_name} is only declared: it has no body to run")
        if self.depth >= limits.call_depth:
            raise limits.exceeded("call_depth", "calls are nested too deeply (is the recursion endless?)")
        self.depth += 1
        results = self.program.compiled(body)(self, *arguments)
        self.depth -= 1
        return results

    def poison(self, op: Op, data: Array, mask: Array | bool, describe: Describe) -> Array | Poisoned:
        """`data`, poisoned where `mask` is set. It becomes a warning if the run ends well all the same."""
        lanes = np.asarray(mask & self.active)[()]
        if not np.any(lanes):
            return data
        cause = Cause(op, describe)
        if op not in self.warnings:
            self.warnings[op] = op.warning(
                f"{cause.message(lanes)}; the value is discarded", hint="compiled code may crash here all the same"
            )
        self.program.track_poison()
        return Poisoned(data, {cause: lanes})


def _raise_recursion_limit() -> Callable[[], None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(before + _PYTHON_FRAMES_PER_CALL * limits.call_depth)
    return partial(sys.setrecursionlimit, before)


_DEEP_RECURSION = SharedSetting(_raise_recursion_limit)


@contextmanager
def guarded(entry: Op) -> Iterator[None]:
    """Inside this, IEEE exceptions are silent, calls may nest deeply, and any failure names its op."""
    try:
        with _DEEP_RECURSION, np.errstate(all="ignore"):
            yield
    except KeyboardInterrupt as error:
        op = _running_op(error, entry)
        place = f"{op.name} at {op.location}" if op.location else op.name
        raise _interrupt(f"interrupted in {place}") from None
    except Exception as error:
        op = _running_op(error, entry)
        if isinstance(error, RecursionError):
            error = limits.exceeded("call_depth", "calls and the regions around them are nested too deeply")
        failure = as_mlir_error(error, op.spelling or op.name, op.location)
        raise failure.with_traceback(None) from failure.__cause__


def _running_op(error: BaseException, op: Op) -> Op:
    for frame, line in walk_tb(error.__traceback__):
        if code := CompiledRegion.running_in(frame):
            op = code.op_at(line)
    return op


def _interrupt(message: str) -> KeyboardInterrupt:
    """One that IPython shows as this message alone."""
    interrupt = KeyboardInterrupt(message)
    vars(interrupt)["_render_traceback_"] = lambda: [message]
    return interrupt


def evaluate(op: Op, operands: Sequence[Array]) -> list[Array]:
    """The results of one op on these operand values, as constant folding needs. Its regions must capture nothing.

    A result that is poison or undefined is an error, since a constant in its place would hide that.
    """
    run = Run()
    values = list(operands)
    for position in overwritten_by(op, lambda value: False):
        values[position] = np.array(values[position])
    arguments: list[object] = [run] if op.has(USES_RUN) else []
    arguments += argument_packer(op)(values)
    with guarded(op):
        for field in op.schema.regions:
            bodies = [_bound(run, region) for region in op.regions[field.span(op)]]
            arguments.append(tuple(bodies) if field.arity == MANY else bodies[0])
        results = results_of(op, only_where_defined(op, evaluator_of(op))(*arguments))
        require_clean(results, "is used")
        for source, reason in run.undefined.suspects().items():
            raise source.error(reason)
    return cast(list[Array], list(results))


def _bound(run: Run, region: Region) -> Body | None:
    if not region.blocks:
        return None
    return lambda *arguments: run.program.compiled(region)(run, *arguments)
