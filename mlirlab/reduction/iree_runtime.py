"""Calls a function that IREE has compiled, with iree-run-module."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.ir import Function, ScalarType, Type
from mlirlab.logs.processes import execute, sibling
from mlirlab.runtime.arguments import passed_element
from mlirlab.runtime.launch import Adapter, parameters
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


def _shape_and_type(array: np.ndarray, type: Type) -> str:
    return "x".join(map(str, [*array.shape, passed_element(type)]))


def input_flag(given: object, type: Type) -> str:
    """As iree-run-module and `mlirlab run` both read it."""
    array = np.asarray(given)
    numbers = array.astype(np.int8) if array.dtype == bool else array
    return f"--input={_shape_and_type(array, type)}={','.join(map(str, numbers.flat))}"


class CompiledByIree(Adapter):
    is_interpreted = False

    def __init__(self, function: Function, binary: bytes, compiler: str, seconds: float | None) -> None:
        super().__init__(function, function.function_type)
        self._binary, self._seconds = binary, seconds
        self._runtime = sibling(compiler, "iree-run-module")

    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "program.vmfb").write_bytes(self._binary)
            flags = ["--module=program.vmfb", f"--function={self.function.sym_name}"]
            for position, (given, parameter) in enumerate(zip(arguments, parameters(self.function))):
                array = np.asarray(given)
                if isinstance(parameter.type, ScalarType):
                    flags.append(input_flag(array, parameter.type))
                else:
                    (folder / f"{position}.bin").write_bytes(array.tobytes())
                    flags.append(f"--input={_shape_and_type(array, parameter.type)}=@{position}.bin")
            outputs = [f"{position}.npy" for position in range(len(self.signature.results))]
            finished = execute(
                [self._runtime, *flags, *(f"--output=@{file}" for file in outputs)], "", self._seconds, folder
            )
            if finished.signal:
                raise MLIRError(f"iree-run-module ends with {finished.signal}")
            if finished.status:
                raise CannotRun(f"iree-run-module refuses the call: {finished.errors.strip()[:500]}")
            return [np.load(folder / file)[()] for file in outputs]
