"""`NativeFunction`, which `m["f"].native()` gives."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function
from mlirlab.ir.collector import collector_paused
from mlirlab.native.compiled import MachineCode
from mlirlab.native.process import shared_arena
from mlirlab.runtime.nesting import flat_arguments, leaves, nested_results, refilled

if TYPE_CHECKING:
    from mlirlab.api.speed import Speed


class NativeFunction:
    """A function as machine code, to be called like the function itself. It runs in a second process."""

    def __init__(self, function: Function, pipeline: str | None) -> None:
        with collector_paused():
            self._code = MachineCode(function, pipeline)
        self._function, self._pipeline, self.__name__ = function, pipeline, function.sym_name

    def __call__(self, *args: object, grid: Sequence[int] | None = None) -> Any:
        return nested_results(self._function, self._code.call(flat_arguments(self._function, args), grid))

    def seconds(self, *args: object, grid: Sequence[int] | None = None) -> float:
        """The best time of several runs, without passing the arguments or the results. Buffers are left as they are."""
        return self._code.seconds(flat_arguments(self._function, args), grid)

    def speed(
        self, *args: object, grid: Sequence[int] | None = None, numpy: Callable[..., object] | None = None
    ) -> "Speed":
        """Its time and its answer, beside those of the function as written and of NumPy; see `ModuleFunction.speed`."""
        from mlirlab.api.speed import Speed, versions_of

        return Speed(self._function, versions_of(self, self._pipeline), args, grid, numpy)

    @property
    def llvm_ir(self) -> str:
        """What LLVM was given."""
        return self._code.translation.text

    @property
    def optimized_llvm_ir(self) -> str:
        """What LLVM made of that at O2."""
        return self._code.optimized

    @property
    def assembly(self) -> str:
        """The instructions for this machine's processor."""
        return self._code.assembly

    @staticmethod
    def share(arrays: object) -> Any:
        """A copy of an array, or of lists and dicts of them, that every compiled function reads where it lies.

        Any other is copied at each call.
        """
        originals = [array for _, array in leaves(arrays, "")]
        distinct = {id(array): array for array in originals}  # a model may use one matrix twice
        copies = {key: _shared(array) for key, array in distinct.items()}
        return refilled(arrays, (copies[id(array)] for array in originals))

    def __repr__(self) -> str:
        return f"<@{self.__name__} as machine code>"

    def _repr_html_(self) -> str:
        from mlirlab.api.speed import seeded_view, versions_of

        return seeded_view(self._function, versions_of(self, self._pipeline), seed=0).html


def code_of(compiled: NativeFunction) -> MachineCode:
    return compiled._code


def _shared(array: object) -> np.ndarray:
    given = np.asarray(array)
    if given.dtype.hasobject:
        raise MLIRError(f"only an array of numbers can be shared, and this is a {type(array).__name__}")
    return shared_arena().copy_of(given)
