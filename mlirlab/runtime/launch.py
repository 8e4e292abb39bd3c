"""One call from Python, from converting the arguments to issuing the warnings."""

import warnings
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mlirlab.diagnostics import CannotRun, Location, MLIRError, Note, plural
from mlirlab.ir import Array, Function
from mlirlab.ir.traits import INITIALIZER
from mlirlab.ir.types import OpaqueType, Type, element_of, i32
from mlirlab.runtime.arguments import Mismatch, describe_value, to_python, to_runtime
from mlirlab.runtime.interfaces import FetchesBinding, ImportsArgument
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Program, Run, RunState, guarded
from mlirlab.runtime.undefined import holds_undefined

GRID_ARGUMENTS = 6
"""A kernel lowered from Triton takes the grid's sizes and its own program id as its last arguments."""


class KernelInputs(RunState):
    """What Python passes to a kernel that fetches its buffers and constants, rather than taking them as arguments."""

    def __init__(self) -> None:
        self.bindings: dict[tuple[int, int], Array] = {}
        self.constants: Sequence[int] = ()


class Parameter(NamedTuple):
    name: str
    type: Type  # as Python should think of it
    location: Location | None
    binding: tuple[int, int] | None = None


def parameters(function: Function) -> list[Parameter]:
    if function.is_external:
        return [Parameter(f"%arg{k}", type, function.location) for k, type in enumerate(function.function_type.inputs)]
    found = []
    for arg in function.body.args:
        imported = (user.imported_type(arg) for user in arg.users if isinstance(user, ImportsArgument))
        name = arg.name or f"arg{arg.index}"
        found.append(Parameter(f"%{name}", next(filter(None, imported), arg.type), arg.location))
    fetches: dict[tuple[int, int], FetchesBinding] = {}
    for op in function.walk():
        if isinstance(op, FetchesBinding):
            fetches.setdefault(op.binding_key(), op)
    for number, (key, op) in enumerate(sorted(fetches.items())):
        found.append(Parameter(f"binding{number}", op.binding_type(), op.location, key))
    return found


def launch(
    program: Program,
    function: Function,
    arguments: Sequence[Any],
    grid: Any = None,
    constants: Sequence[int] | None = None,
) -> tuple[Any, ...]:
    run = Run(program)
    run.entry = function
    run.grid = _checked_grid(grid)
    if constants is not None:
        run.state(KernelInputs).constants = constants
    wanted = program.remembered(function, parameters)
    takes_grid = grid is not None and [p.type for p in wanted[len(arguments) :]] == [i32] * GRID_ARGUMENTS
    with guarded(function):
        values = _convert(function, wanted[: len(arguments)] if takes_grid else wanted, arguments, run)
        try:
            _initialize(function, run)
            results = _run_grid(function, values, run, takes_grid)
        finally:
            for finish in run.on_exit:
                finish()
        require_clean(results, "reaches a result")
        results = tuple(map(to_python, function.function_type.results, results))
    _warn(function, results, run)
    return results


def _checked_grid(grid: Any) -> tuple[int, ...]:
    sizes = () if grid is None else tuple(grid) if np.iterable(grid) else (grid,)
    if len(sizes) > 3 or not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
        raise MLIRError(f"grid must be one to three counts, such as (4, 1, 1), but it is {grid!r}")
    return (*map(int, sizes), 1, 1, 1)[:3]


def _convert(function: Function, wanted: list[Parameter], arguments: Sequence[Any], run: Run) -> list[Any]:
    name = f"@{function.sym_name}"
    if len(arguments) != len(wanted):
        listed = ", ".join(f"{parameter.name}: {parameter.type}" for parameter in wanted)
        raise Mismatch(
            f"{name} takes {plural(len(wanted), 'argument')} ({listed}), but got {len(arguments)}", function.location
        )
    values = []
    for parameter, argument in zip(wanted, arguments):
        try:
            value = to_runtime(parameter.type, argument, run)
        except Mismatch as mismatch:
            unknown = (op for op in function.walk() if isinstance(parameter.type, OpaqueType) and op.refusal())
            if op := next(unknown, None):  # the type is unknown because its dialect is
                raise CannotRun(f"{op.spelling or op.name}: {op.refusal()}", op.location) from None
            message = f"{parameter.name} of {name} is {parameter.type}, but got {describe_value(argument)}"
            raise Mismatch(message, parameter.location or function.location, hint=mismatch.message or None) from None
        if parameter.binding is None:
            values.append(value)
        else:
            run.state(KernelInputs).bindings[parameter.binding] = value
    return values


def _initialize(function: Function, run: Run) -> None:
    """Each run starts from fresh globals, so that a Module never changes."""
    for op in function.block.ops if function.block else ():
        if op.has(INITIALIZER):
            run.call(op, ())


def _run_grid(function: Function, values: list[Any], run: Run, takes_grid: bool) -> tuple[Any, ...]:
    if run.grid != (1, 1, 1) and function.function_type.results:
        raise function.error(f"@{function.sym_name} returns values, so it cannot be run over a grid")
    if any(state.run_grid(run, function, values) for state in list(run.states.values())):
        return ()
    results: tuple[Any, ...] = ()
    for program_id in product(*map(range, run.grid)):
        run.program_id = program_id
        extra = map(np.int32, (*run.grid, *run.program_id)) if takes_grid else ()
        results = run.call(function, [*values, *extra])
    return results


def _warn(function: Function, results: tuple[Any, ...], run: Run) -> None:
    found = list(run.warnings.values())
    for position, result in enumerate(results if run.empties else ()):
        empties = (op for op in run.empties if op.result.type.dtype == getattr(result, "dtype", None))
        empty = next(empties, None)
        if empty and holds_undefined(np.asarray(result), element_of(empty.result.type)):
            message = f"result {position} of @{function.sym_name} still holds the undefined contents of {empty.name}"
            hint = "an empty tensor has only a shape: set its elements with linalg.fill before reading them"
            found.append(function.warning(message, Note("it may come from here", empty.location), hint=hint))
    for warning in found:
        warnings.warn(warning, stacklevel=4)
