"""A `Program` holds compiled code and outlives its runs. A `Run` holds the state of one call from Python."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_tb
from typing import Any, TypeVar, cast

import numpy as np

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRWarning, as_mlir_error
from mlirlab.ir import Function
from mlirlab.ir.fields import MANY, MIXED
from mlirlab.ir.operation import Evaluator, Op
from mlirlab.ir.traits import USES_RUN
from mlirlab.ir.values import Block, Region, Value
from mlirlab.runtime.compile import OPS_BY_LINE, CompiledRegion, Instrument, evaluator_of
from mlirlab.runtime.interfaces import overwritten_by
from mlirlab.runtime.poison import Cause, Describe, Poisoned, require_clean, tracking
from mlirlab.runtime.values import RuntimeValue

_PYTHON_FRAMES_PER_CALL = 12


class Program:
    """Without `fast_paths`, every op runs by its plain definition. Tests compare the two."""

    def __init__(self, instrument: Instrument | None = None, fast_paths: bool = True) -> None:
        self.instrument = instrument
        self.fast_paths = fast_paths
        self.on_block: Callable[[Run, Block], None] | None = None  # told of each block entered; set it before any run
        self._compiled: dict[Region, CompiledRegion] = {}
        self._tracks_poison = False
        self._facts: dict[tuple[Op, Callable[..., Any]], Any] = {}

    def remembered(self, op: Op, analysis: Callable[[Any], Any]) -> Any:
        """`analysis(op)`, worked out once for all runs."""
        if (op, analysis) not in self._facts:
            self._facts[op, analysis] = analysis(op)
        return self._facts[op, analysis]

    def compiled(self, region: Region, captured: Sequence[Value] = ()) -> Evaluator:
        """The region as a function of the run, then `captured`, then its own arguments."""
        if region not in self._compiled:
            counts_blocks = self.on_block is not None
            self._compiled[region] = CompiledRegion(region, self.instrument, captured, self.fast_paths, counts_blocks)
            if self._tracks_poison:
                _track_poison(self._compiled[region])
        return self._compiled[region].call

    def track_poison(self) -> None:
        """Kernels are looked up at each call, so this also takes effect in functions that are running."""
        if not self._tracks_poison:
            self._tracks_poison = True
            for code in self._compiled.values():
                _track_poison(code)


def _track_poison(code: CompiledRegion) -> None:
    for name, op in code.kernels.items():
        code.globals[name] = tracking(op, code.globals[name])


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
        self.program_id: tuple[Any, ...] = (0, 0, 0)
        self.active: Any = np.True_  # the lanes that are really running; see lanes.py
        self.states: dict[type[RunState], RunState] = {}
        self.warnings: dict[Op, MLIRWarning] = {}
        self.empties: dict[Op, None] = {}  # ops that made undefined contents which were not plainly overwritten
        self.on_exit: list[Callable[[], None]] = []
        self._depth = 0

    def state(self, cls: type[SomeState]) -> SomeState:
        if cls not in self.states:
            self.states[cls] = cls()
        return cast(SomeState, self.states[cls])

    def call(self, function: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        if not function.body.blocks:
            raise function.error(f"@{function.sym_name} is only declared: it has no body to run")
        if self._depth >= limits.call_depth:
            raise limits.exceeded("call_depth", "calls are nested too deeply (is the recursion endless?)")
        self._depth += 1
        results = self.program.compiled(function.body)(self, *arguments)
        self._depth -= 1
        return results

    def poison(self, op: Op, data: Any, mask: Any, describe: Describe) -> Any:
        """`data`, poisoned where `mask` is set. It becomes a warning if the run ends well all the same."""
        mask = mask & self.active
        if not np.any(mask):
            return data
        cause = Cause(op, describe)
        if op not in self.warnings:
            self.warnings[op] = op.warning(
                f"{cause.message(mask)}; the value is discarded", hint="compiled code may crash here all the same"
            )
        self.program.track_poison()
        return Poisoned(data, {cause: mask})


@contextmanager
def guarded(entry: Op) -> Iterator[None]:
    """Inside this, IEEE exceptions are silent, calls may nest deeply, and any failure names its op."""
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(recursion_limit + _PYTHON_FRAMES_PER_CALL * limits.call_depth)
    try:
        with np.errstate(all="ignore"):
            yield
    except KeyboardInterrupt as error:
        op = _running_op(error, entry)
        raise _interrupt(f"interrupted in {op.name}" + (f" at {op.location}" if op.location else "")) from None
    except Exception as error:
        op = _running_op(error, entry)
        if isinstance(error, RecursionError):
            error = limits.exceeded("call_depth", "calls and the regions around them are nested too deeply")
        failure = as_mlir_error(error, op.spelling or op.name, op.location)
        raise failure.with_traceback(None) from failure.__cause__
    finally:
        sys.setrecursionlimit(recursion_limit)


def _running_op(error: BaseException, op: Op) -> Op:
    for frame, line in walk_tb(error.__traceback__):
        if frame.f_code.co_filename == "<mlirlab>":
            op = frame.f_globals[OPS_BY_LINE][(line or 1) - 1]
    return op


def _interrupt(message: str) -> KeyboardInterrupt:
    """One that IPython shows as this message alone."""
    interrupt = KeyboardInterrupt(message)
    vars(interrupt)["_render_traceback_"] = lambda: [message]
    return interrupt


def evaluate(op: Op, operands: Sequence[Any]) -> list[Any]:
    """The results of one op on these operand values, as constant folding needs. Its regions must capture nothing."""
    run = Run()
    values = list(operands)
    for position in overwritten_by(op, lambda value: False):
        values[position] = np.array(values[position])
    arguments: list[Any] = [run] if op.has(USES_RUN) else []
    for field in op.schema.operands:
        part = values[field.span(op)]
        if field.arity == MIXED:
            part = [part.pop(0) if isinstance(item, Value) else item for item in getattr(op, field.name)]
        arguments.append(tuple(part) if field.arity in (MANY, MIXED) else part[0] if part else None)
    with guarded(op):
        for field in op.schema.regions:
            bodies = [_bound(run, region) for region in op.regions[field.span(op)]]
            arguments.append(tuple(bodies) if field.arity == MANY else bodies[0])
        results = evaluator_of(op)(*arguments)
        results = [results] if op.schema.has_one_result else list(results or ())
        require_clean(results, "is used")
    return results


def _bound(run: Run, region: Region) -> Evaluator | None:
    return (lambda *arguments: run.program.compiled(region)(run, *arguments)) if region.blocks else None
