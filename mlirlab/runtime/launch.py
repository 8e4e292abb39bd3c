"""One call from Python, from converting the arguments to issuing the warnings."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import CannotRun, Location, MLIRError, plural
from mlirlab.ir import Function
from mlirlab.ir.traits import INITIALIZER
from mlirlab.ir.types import FunctionType, OpaqueType, Type, i32
from mlirlab.runtime.arguments import Mismatch, describe_value, is_buffer, to_python, to_runtime
from mlirlab.runtime.buffers import PassedBuffers, with_arrays_copied
from mlirlab.runtime.interfaces import FetchesBinding, ImportsArgument
from mlirlab.runtime.nesting import flat_arguments
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.replay import Outputs, undefined_value_warnings
from mlirlab.runtime.run import Program, Run, RunState, guarded
from mlirlab.runtime.undefined import may_give_undefined
from mlirlab.runtime.values import RuntimeValue

GRID_ARGUMENTS = 6
"""A kernel lowered from Triton takes the grid's sizes and its own program id as its last arguments."""

Grid = int | Iterable[int] | None


class KernelInputs(RunState):
    """What Python passes to a kernel that fetches its buffers and constants, rather than taking them as arguments."""

    def __init__(self) -> None:
        self.bindings: dict[tuple[int, int], np.ndarray] = {}
        self.constants: Sequence[int] = ()


class Parameter(NamedTuple):
    name: str
    type: Type  # as Python should think of it
    location: Location | None
    binding: tuple[int, int] | None = None


def parameters(function: Function) -> list[Parameter]:
    if adapter := _own_adapter(function):
        return adapter.parameters()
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


class Adapter(ABC):
    """Calls a function as if it had another signature, such as the one that it had before it was lowered."""

    is_interpreted = True  # if not, it runs a whole grid in one call, and is never run again to find undefined values

    def __init__(self, function: Function, signature: FunctionType) -> None:
        self.function, self.signature = function, signature

    def parameters(self) -> list[Parameter]:
        return [Parameter(f"%arg{k}", type, self.function.location) for k, type in enumerate(self.signature.inputs)]

    @abstractmethod
    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]: ...


class MayBeAdapted(Function):
    @abstractmethod
    def adapter(self) -> Adapter | None:
        """What Python calls it through, if it remembers another signature."""


def _own_adapter(function: Function) -> Adapter | None:
    return function.adapter() if isinstance(function, MayBeAdapted) else None


def launch(
    program: Program,
    function: Function,
    arguments: Sequence[object],
    grid: Grid = None,
    constants: Sequence[int] | None = None,
    adapter: Adapter | None = None,
) -> tuple[RuntimeValue, ...]:
    adapter = adapter or _own_adapter(function)
    arguments = flat_arguments(function, arguments)
    call = _Call(program, function, arguments, grid, constants, adapter)
    run = program.new_run()
    with guarded(function):
        whole = [function, *function.ancestors()][-1]
        is_plain_run = not program.instrument and (adapter is None or adapter.is_interpreted)
        may_replay = is_plain_run and program.remembered(whole, may_give_undefined)
        before = call.snapshot() if may_replay else arguments
        results = call.perform(run, arguments)
        found = list(run.warnings.values())
        if may_replay and (suspects := run.undefined.suspects()):
            found += undefined_value_warnings(function, lambda again: call.replay(again, before), suspects)
    for warning in found:
        warnings.warn(warning, stacklevel=3)
    return results


class _Call:
    def __init__(
        self,
        program: Program,
        function: Function,
        arguments: Sequence[object],
        grid: Grid,
        constants: Sequence[int] | None,
        adapter: Adapter | None,
    ) -> None:
        self._adapter = adapter
        self._signature = adapter.signature if adapter else function.function_type
        self._function, self._arguments, self._constants = function, arguments, constants
        self._name = f"@{function.sym_name}"
        self._grid = _checked_grid(grid)
        wanted = adapter.parameters() if adapter else program.remembered(function, parameters)
        left_over = [parameter.type for parameter in wanted[len(arguments) :]]
        self._takes_grid = grid is not None and left_over == [i32] * GRID_ARGUMENTS
        self._parameters = wanted[: len(arguments)] if self._takes_grid else wanted

    def perform(self, run: Run, arguments: Sequence[object]) -> tuple[RuntimeValue, ...]:
        run.entry = self._function
        run.grid = self._grid
        if self._constants is not None:
            run.state(KernelInputs).constants = self._constants
        values = self._convert(run, arguments)
        try:
            self._initialize(run)
            results = self._run_grid(run, values)
        finally:
            run.state(PassedBuffers).copy_back()
        require_clean(results, "reaches a result")
        return tuple(map(to_python, self._signature.results, results))

    def snapshot(self) -> Sequence[object]:
        """The arguments, as they are before the run can write to them."""
        if not any(is_buffer(parameter.type) for parameter in self._parameters):
            return self._arguments
        return with_arrays_copied(self._arguments)

    def replay(self, run: Run, snapshot: Sequence[object]) -> Outputs:
        arguments = with_arrays_copied(snapshot)
        results = self.perform(run, arguments)
        outputs: Outputs = {f"result {position} of {self._name}": result for position, result in enumerate(results)}
        return outputs | {f"the buffer {name}": array for name, array in run.state(PassedBuffers).named}

    def _convert(self, run: Run, arguments: Sequence[object]) -> list[RuntimeValue]:
        if len(arguments) != len(self._parameters):
            listed = ", ".join(f"{parameter.name}: {parameter.type}" for parameter in self._parameters)
            wanted = plural(len(self._parameters), "argument")
            raise Mismatch(f"{self._name} takes {wanted} ({listed}), but got {len(arguments)}", self._function.location)
        pairs = list(zip(self._parameters, arguments))
        buffers = run.state(PassedBuffers)
        for parameter, argument in pairs:
            if isinstance(argument, np.ndarray) and is_buffer(parameter.type):
                buffers.named.append((parameter.name, argument))
        values = []
        for parameter, argument in pairs:
            value = self._converted(run, parameter, argument)
            if isinstance(value, np.ndarray) and not is_buffer(parameter.type) and buffers.may_change(value):
                value = value.copy()  # a tensor is a value, whatever is written to a buffer
            if parameter.binding is None:
                values.append(value)
            else:
                run.state(KernelInputs).bindings[parameter.binding] = np.asarray(value)
        return values

    def _converted(self, run: Run, parameter: Parameter, argument: object) -> RuntimeValue:
        try:
            return to_runtime(parameter.type, argument, run)
        except Mismatch as mismatch:
            if isinstance(parameter.type, OpaqueType):  # the type may be unknown because its dialect is
                for op in filter(lambda op: op.refusal(), self._function.walk()):
                    raise CannotRun(f"{op.spelling or op.name}: {op.refusal()}", op.location) from None
            message = f"{parameter.name} of {self._name} is {parameter.type}, but got {describe_value(argument)}"
            location = parameter.location or self._function.location
            raise Mismatch(message, location, hint=mismatch.message or None) from None

    def _initialize(self, run: Run) -> None:
        """Each run starts from fresh globals, so that a Module never changes."""
        for op in self._function.block or ():
            if op.has(INITIALIZER):
                run.call(op, ())

    def _run_grid(self, run: Run, values: list[RuntimeValue]) -> Sequence[RuntimeValue]:
        function = self._function
        if run.grid != (1, 1, 1) and function.function_type.results:
            raise function.error(f"{self._name} returns values, so it cannot be run over a grid")
        if self._adapter and not self._adapter.is_interpreted:
            return self._adapter.call(run, values)
        if any(state.run_grid(run, function, values) for state in list(run.states.values())):
            return ()
        results: Sequence[RuntimeValue] = ()
        for program_id in product(*map(range, run.grid)):
            run.program_id = program_id
            extra = map(np.int32, (*run.grid, *program_id)) if self._takes_grid else ()
            arguments = [*values, *extra]
            results = self._adapter.call(run, arguments) if self._adapter else run.call(function, arguments)
        return results


def _checked_grid(grid: Grid) -> tuple[int, ...]:
    if grid is None:
        return (1, 1, 1)
    sizes = tuple(grid) if np.iterable(grid) else (grid,)
    if len(sizes) > 3 or not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
        raise MLIRError(f"grid must be one to three counts, such as (4, 1, 1), but it is {grid!r}")
    return (*map(int, sizes), 1, 1, 1)[:3]
