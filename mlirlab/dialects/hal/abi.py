"""How IREE's CPU runtime calls a kernel that has become an `llvm.func`: with pointers to three C structs."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

_POINTER = np.int64
_PROCESSOR_WORDS = 8

# With `align`, NumPy pads these as a C compiler does.
_ENVIRONMENT = np.dtype(
    [
        ("constants", _POINTER),
        ("import_thunk", _POINTER),
        ("import_functions", _POINTER),
        ("import_contexts", _POINTER),
        ("processor", np.uint64, _PROCESSOR_WORDS),
    ],
    align=True,
)
_DISPATCH_STATE = np.dtype(
    [
        ("size_x", np.uint32),
        ("size_y", np.uint32),
        ("size_z", np.uint16),
        ("constant_count", np.uint16),
        ("count_x", np.uint32),
        ("count_y", np.uint32),
        ("count_z", np.uint16),
        ("max_concurrency", np.uint8),
        ("binding_count", np.uint8),
        ("constants", _POINTER),
        ("bindings", _POINTER),
        ("binding_lengths", _POINTER),
    ],
    align=True,
)
_WORKGROUP_STATE = np.dtype(
    [
        ("id_x", np.uint32),
        ("id_y", np.uint32),
        ("id_z", np.uint16),
        ("reserved", np.uint16),
        ("processor_id", np.uint32),
        ("local_memory", _POINTER),
        ("local_memory_size", np.uint32),
    ],
    align=True,
)


class NativeCall:
    """The structs of one dispatch. Calling it runs the workgroup that `run.program_id` names."""

    def __init__(
        self,
        run: Run,
        function: Function,
        grid: Sequence[int],
        bindings: Sequence[np.ndarray],
        constants: Sequence[int],
        local_memory: int,
    ) -> None:
        self._run, self._function = run, function
        if max(grid[:2]) >= 2**32 or grid[2] >= 2**16:
            raise MLIRError(f"the workgroup count {list(map(int, grid))} is more than a CPU kernel can be told")
        # Two bindings of the very same bytes get one address, which must be writable if either is.
        for binding in sorted(bindings, key=lambda binding: not binding.flags.writeable):
            self._address(binding)
        dispatch = np.zeros(1, _DISPATCH_STATE)
        dispatch[["size_x", "size_y", "size_z", "max_concurrency"]] = 1, 1, 1, 1
        dispatch[["count_x", "count_y", "count_z"]] = tuple(grid)
        dispatch[["constant_count", "binding_count"]] = len(constants), len(bindings)
        dispatch["constants"] = self._address(np.array(constants, np.int64).astype(np.uint32))
        dispatch["bindings"] = self._address(np.array([self._address(binding) for binding in bindings], _POINTER))
        dispatch["binding_lengths"] = self._address(np.array([binding.size for binding in bindings], np.int64))
        self._workgroup = np.zeros(1, _WORKGROUP_STATE)
        self._workgroup["local_memory"] = run.state(AddressSpace).allocate(local_memory)
        self._workgroup["local_memory_size"] = local_memory
        structs = np.zeros(1, _ENVIRONMENT), dispatch, self._workgroup
        self._arguments = [_POINTER(self._address(struct)) for struct in structs]

    def __call__(self) -> None:
        self._workgroup[["id_x", "id_y", "id_z"]] = self._run.program_id
        (status,) = self._run.call(self._function, self._arguments)
        if status != 0:
            raise self._function.error(f"@{self._function.sym_name} fails with the status {status}")

    def arguments_on_lanes(self) -> list[RuntimeValue]:
        """For when `run.program_id` holds arrays. Each of those workgroups gets a state of its own."""
        ids = np.broadcast_arrays(*self._run.program_id)
        states = np.repeat(self._workgroup, ids[0].size)
        states["id_x"], states["id_y"], states["id_z"] = map(np.ravel, ids)
        addresses = self._address(states) + states.itemsize * np.arange(len(states))
        return [*self._arguments[:-1], addresses.reshape(ids[0].shape)[()]]

    def _address(self, array: np.ndarray) -> int:
        return self._run.state(AddressSpace).address_of(MemRef.of(array.view(np.uint8)))
