"""Runs the kernel behind an export, at whatever stage of its compilation it is."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.dialects import hal
from mlirlab.dialects.families.executables import CountHint, CountOverride, Export, run_grid
from mlirlab.dialects.families.functions import LinkedFunctions, reachable_ops
from mlirlab.dialects.families.workgroups import CountQuery, IdQuery
from mlirlab.dialects.hal.abi import NativeCall
from mlirlab.dialects.hal.microkernels import MICROKERNELS
from mlirlab.dialects.hal.windows import Windows
from mlirlab.dialects.iree_tensor_ext import CountPlaceholder, DispatchWorkloadOrdinal
from mlirlab.dialects.stream.lockstep import run_in_lockstep
from mlirlab.dialects.stream.types import BindingType
from mlirlab.ir import Function, Op, Region, SymbolRef, Value
from mlirlab.ir.symbols import lookup
from mlirlab.runtime.launch import KernelInputs
from mlirlab.runtime.run import Run, evaluate
from mlirlab.runtime.values import RuntimeValue

_STRUCTS = 3  # that a native kernel takes


class Launch(NamedTuple):
    """All that a dispatch gives its kernel."""

    workload: Sequence[int]
    bindings: Sequence[np.ndarray]  # bytes, which are read-only if the kernel must not write them
    constants: Sequence[int]  # or floats, until IREE packs all into i32s
    places: Sequence[tuple[int, int]] = ()  # the set and the number of each binding, unless they just count up


class Kernel:
    def __init__(self, export: Export) -> None:
        function = export.function
        if function is None:
            raise CannotRun(f"the code of @{export.sym_name} is not in this module")
        self.export = export
        self.function: Function = function

    def run(self, device: Run, launch: Launch) -> bool:
        """`device` is a run of its own. Tells whether the kernel may have read memory that nothing has written."""
        if fallback := self._fallback(device, launch.workload):
            return fallback.run(device, launch)
        windows = device.state(Windows)
        windows.is_in_dispatch = True
        device.state(LinkedFunctions).by_name = MICROKERNELS
        grid = self._grid(device, launch.workload)
        if self._is_native:
            call = NativeCall(device, self.function, grid, launch.bindings, launch.constants, self._local_memory)
            if not run_in_lockstep(device, self.function, grid, call.arguments_on_lanes):
                run_grid(device, grid, call, ())
        else:
            arguments = self._arguments(device, launch)
            if not run_in_lockstep(device, self.function, grid, lambda: arguments):
                run_grid(device, grid, lambda: device.call(self.function, arguments), ())
        windows.close()
        return windows.saw_unwritten

    @property
    def _is_native(self) -> bool:
        return isinstance(self.export, hal.ExecutableExport) and len(self.function.body.args) == _STRUCTS

    @property
    def _local_memory(self) -> int:
        asked = (op.workgroup_local_memory for op in (self._override, self.export) if isinstance(op, _ASKS_FOR_MEMORY))
        return max((size or 0 for size in asked), default=0)

    def _arguments(self, device: Run, launch: Launch) -> list[RuntimeValue]:
        """A kernel of `stream` takes them as parameters. One of `hal` fetches them."""
        if isinstance(self.export, hal.ExecutableExport):
            inputs = device.state(KernelInputs)
            places = launch.places or [(0, number) for number in range(len(launch.bindings))]
            inputs.bindings, inputs.constants = dict(zip(places, launch.bindings)), launch.constants
            return []
        are_bindings = [isinstance(parameter.type, BindingType) for parameter in self.function.body.args]
        wanted = sum(are_bindings), are_bindings.count(False)
        if wanted != (len(launch.bindings), len(launch.constants)):
            raise MLIRError(
                f"@{self.function.sym_name} takes {plural(wanted[0], 'binding')} and {plural(wanted[1], 'number')},"
                f" but is given {len(launch.bindings)} and {len(launch.constants)}"
            )
        bindings, constants = iter(launch.bindings), iter(launch.constants)
        return [next(bindings if is_binding else constants) for is_binding in are_bindings]

    def _fallback(self, device: Run, workload: Sequence[int]) -> "Kernel | None":
        export = self.export
        if not isinstance(export, hal.ExecutableExport) or not export.condition.blocks:
            return None
        if _called(device, export.condition, workload)[0]:
            return None
        other = lookup(export, export.condition_fallback or SymbolRef.to(export.sym_name))
        if not isinstance(other, Export):
            raise export.error(f"its fallback {export.condition_fallback} is not an export")
        return Kernel(other)

    # The grid.

    @cached_property
    def _override(self) -> CountOverride | None:
        beside = (op for op in self.function.parent_block if isinstance(op, CountOverride))
        return next((op for op in beside if op.function_ref.path[-1] == self.function.sym_name), None)

    @cached_property
    def _ops(self) -> list[Op]:
        return list(reachable_ops(self.function))

    def _grid(self, device: Run, workload: Sequence[int]) -> Sequence[int]:
        region = (self._override or self.export).workgroup_count
        if region.blocks and not any(isinstance(op, CountPlaceholder) for op in region.walk()):
            return _called(device, region, workload)
        if hints := [op for op in self._ops if isinstance(op, CountHint)]:
            grids = ([_from_workload(size, workload) for size in hint.hinted_sizes()] for hint in hints)
            return [max(sizes) for sizes in zip(*([*grid, 1, 1, 1][:3] for grid in grids))]
        is_distributed = self._is_native or any(isinstance(op, IdQuery) for op in self._ops)
        if is_distributed and not region.blocks:
            return [*workload, 1, 1, 1][:3]
        if is_distributed and not any(isinstance(op, CountQuery) for op in self._ops):
            raise CannotRun("its kernel reads workgroup ids, but the workgroup count is a placeholder")
        return 1, 1, 1


_ASKS_FOR_MEMORY = hal.ExecutableExport | CountOverride


def _called(device: Run, region: Region, workload: Sequence[int]) -> Sequence[int]:
    """A region of `hal` takes the device before the workload."""
    takes_device = bool(region.args) and str(region.args[0].type) == "!hal.device"
    arguments = [None, *workload] if takes_device else workload
    if len(arguments) != len(region.args):
        wanted = plural(len(region.args) - takes_device, "value")
        raise MLIRError(f"its export takes {wanted}, not a workload of {len(workload)}")
    return cast(Sequence[int], device.program.compiled(region)(device, *arguments))


def _from_workload(size: int | Value, workload: Sequence[int]) -> int:
    """A value of the kernel, worked out before it runs. IREE will move just these ops to the count's region."""
    if not isinstance(size, Value):
        return size
    op = size.owner
    if isinstance(op, DispatchWorkloadOrdinal) and op.ordinal < len(workload):
        return workload[op.ordinal]
    if not isinstance(op, Op) or op.effects():
        raise CannotRun(f"the workgroup count depends on {size}, which is not a part of the workload", size.location)
    operands = [np.asarray(_from_workload(operand, workload), operand.type.dtype)[()] for operand in op.operands]
    return int(evaluate(op, operands)[size.index])
