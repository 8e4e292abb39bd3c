"""Runs one function on one set of inputs, and collects all that can be seen of the run from outside."""

import copy
import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import dataclass

import numpy as np

from mlirlab.diagnostics import CannotRun, LimitExceeded, MLIRError, MLIRWarning
from mlirlab.dialects.func.runner_utils import prints_floats_in_full
from mlirlab.dialects.stream.memo import KernelMemo
from mlirlab.ir import Function, ScalarType, Type
from mlirlab.logs.meter import Meter
from mlirlab.runtime.arguments import as_array, is_buffer, passed_element
from mlirlab.runtime.launch import Adapter, launch, parameters
from mlirlab.runtime.nesting import flat_arguments
from mlirlab.runtime.run import Program
from mlirlab.runtime.stray_indices import watching_indices
from mlirlab.runtime.values import RuntimeValue

Outputs = dict[str, np.ndarray]
PRINTED_FLOATS = "printed"
_NUMBER = re.compile(r"(?<![\w.])(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan))(?![\w.])")
_MEMREF_LAYOUT = re.compile(r"base@ = \w+|offset = \d+|strides = \[[^]]*\]")  # a pass is free to change these


@dataclass
class Answer:
    inputs: Sequence[object]
    outputs: Outputs  # the results, the buffers as the call left them, and what it printed
    results: list[str]  # which of the outputs are results, in order
    produced: list[np.ndarray]  # the outputs, less the elements of buffers that stayed as they were
    warnings: list[MLIRWarning]
    meter: Meter
    has_stray_indices: bool

    @property
    def flaws(self) -> int:
        """How many reasons there are to think that the function is not meant for these inputs."""
        return len(self.warnings) + self.has_stray_indices + self.meter.saw_overflow()

    @property
    def undefined(self) -> MLIRWarning | None:
        """The first warning that a value which MLIR leaves undefined is, or may be, a part of the answer."""
        return next((warning for warning in self.warnings if "undefined" in warning.message), None)

    @property
    def is_empty(self) -> bool:
        return not any(array.size for array in self.produced)

    @property
    def scalar_steps(self) -> int:
        arrays = [value for value in (*self.inputs, *self.outputs.values()) if isinstance(value, np.ndarray)]
        longest_axis = max((size for array in arrays for size in array.shape), default=1)
        return self.meter.scalar_steps(max(longest_axis, 1))


def is_fault(error: MLIRError) -> bool:
    """Whether the program is to blame for an error in its run, and not mlirlab or the call."""
    if isinstance(error, LimitExceeded):
        return error.limit == "call_depth"
    return not isinstance(error, CannotRun)


class Runner:
    """Calls one function of one snapshot, which is compiled only once."""

    def __init__(
        self,
        function: Function,
        grid: Sequence[int] | None,
        constants: Sequence[int] | None,
        program: Program | None = None,
    ) -> None:
        self.function, self.grid, self.constants = function, grid, constants
        self.types = [parameter.type for parameter in parameters(function)]
        self._program = program or Program()
        self._adapter: Adapter | None = None

    def call_through(self, adapter: Adapter) -> None:
        self._adapter, self.types = adapter, list(adapter.signature.inputs)

    def with_program(self, program: Program) -> "Runner":
        other = copy.copy(self)
        other._program = program
        return other

    def launch(self, arguments: Sequence[object]) -> tuple[RuntimeValue, ...]:
        return launch(self._program, self.function, arguments, self.grid, self.constants, self._adapter)

    def run(self, inputs: Sequence[object], budget: float = math.inf, memo: KernelMemo | None = None) -> Answer:
        """The inputs are left as they are. `budget` is in the steps that a `Meter` counts.

        The meter does not see the kernels that `memo` remembers.
        """
        meter = Meter(budget)
        self._program.on_block = meter.enter
        before = _fitted(flat_arguments(self.function, inputs), self.types)
        given = [value.copy() if isinstance(value, np.ndarray) else value for value in before]
        setting = prints_floats_in_full.set(True)
        try:
            with (
                warnings.catch_warnings(record=True) as caught,
                redirect_stdout(io.StringIO()) as printed,
                watching_indices() as strays,
                memo.in_use(meter.enter) if memo else nullcontext(),
            ):
                warnings.simplefilter("always", MLIRWarning)
                returned = self.launch(given)
        finally:
            prints_floats_in_full.reset(setting)
        results = dict(_flattened("result", returned[0] if len(returned) == 1 else returned))
        outputs = results | _read_printed(printed.getvalue())
        produced = list(outputs.values())
        for position, (old, new, type) in enumerate(zip(before, given, self.types)):
            if isinstance(old, np.ndarray) and isinstance(new, np.ndarray) and is_buffer(type):
                outputs[f"argument {position}"] = new
                produced.append(new[old != new])
        found = [warning.message for warning in caught if isinstance(warning.message, MLIRWarning)]
        return Answer(before, outputs, list(results), produced, found, meter, strays.were_seen)


def _fitted(inputs: Sequence[object], types: Sequence[Type]) -> list[object]:
    """In the element types of this snapshot, which may have demoted them or made buffers of them."""
    fitted = list(inputs)
    for position, (value, type) in enumerate(zip(inputs, types)):
        element = passed_element(type)
        if isinstance(element, ScalarType):
            with suppress(MLIRError):  # the call will say what is wrong with it
                fitted[position] = as_array(_as_signless(value, element), element)
    return fitted


def _as_signless(value: object, element: ScalarType) -> object:
    """Lowering changes ui8 to i8 and keeps the bits."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "u" and value.itemsize == element.dtype.itemsize:
        return value.view(element.dtype) if element.dtype.kind == "i" else value
    return value


def _flattened(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, tuple | list):
        for position, item in enumerate(value):
            yield from _flattened(f"{name} {position}", item)
    elif isinstance(value, np.ndarray | np.generic):
        yield name, np.asarray(value)


def _read_printed(text: str) -> Outputs:
    pieces = _NUMBER.split(_MEMREF_LAYOUT.sub("", text))
    words = re.findall(r"[^\W\d]\w*", " ".join(pieces[::2]))
    integers, floats = [], []
    for number in pieces[1::2]:
        if number.removeprefix("-").isdecimal():
            integers.append(_signed(int(number)))
        else:
            floats.append(float(number))
    return {
        "printed integers": np.array(integers, object),
        PRINTED_FLOATS: np.array(floats, np.float64),
        "printed words": np.array(words, str),
    }


def _signed(number: int) -> int:
    """An index prints as unsigned, and the i64 that it is lowered to as signed."""
    return number - 2**64 if 2**63 <= number < 2**64 else number
