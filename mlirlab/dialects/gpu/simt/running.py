"""A whole launch, some blocks at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.dialects.gpu.simt.control import run_region
from mlirlab.dialects.gpu.simt.frames import Execution, Frame
from mlirlab.dialects.gpu.simt.memory import GLOBAL, PRIVATE, WORKGROUP, replicated, space_of
from mlirlab.dialects.gpu.simt.steps import step_of
from mlirlab.dialects.gpu.simt.threads import Batch, Geometry, Threads
from mlirlab.dialects.gpu.simt.values import Held
from mlirlab.dialects.memref.layouts import allocate
from mlirlab.ir import DYNAMIC, MemRefType, Op, Region, Value
from mlirlab.runtime.memory import Allocation, MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

THREADS_AT_ONCE = 1 << 16  # more would no longer fit in the processor's cache
_NVIDIA_GRID, _NVIDIA_BLOCK = (2**31 - 1, 65535, 65535), (1024, 1024, 64)
_NVIDIA_WORKGROUP_BYTES = 48 * 1024  # of a static size


class Kernel(NamedTuple):
    body: Region
    workgroup: Sequence[Value]  # the arguments of the body that stand for memory
    private: Sequence[Value]
    given: Mapping[Value, RuntimeValue]  # from the host
    ids: Callable[[Threads], Mapping[Value, Held]] = lambda threads: {}


def run_kernel(run: Run, launch: Op, kernel: Kernel, geometry: Geometry, dynamic_bytes: int) -> None:
    geometry.require_launchable()
    for value in (*kernel.workgroup, *kernel.private):
        type = value.type_as(MemRefType)
        launch.require(DYNAMIC not in type.shape, f"the size of {value}, memory of the kernel, must be static")
    if excess := _beyond_hardware(kernel, geometry):
        run.warnings.setdefault(launch, launch.warning(f"it runs here, but NVIDIA's GPUs allow {excess}"))
    passed = [value for value in kernel.given.values() if isinstance(value, MemRef)]
    execution = Execution(run, step_of, passed, dynamic_bytes)
    if execution.observer:
        execution.observer.launched(launch, geometry)
    blocks, at_once = range(geometry.block_count), max(THREADS_AT_ONCE // geometry.block_size, 1)
    for first in blocks[::at_once]:
        batch = Batch(geometry, blocks[first : first + at_once])
        frame = Frame(execution, Threads(batch, np.arange(batch.size)))
        frame.values.update(_given(kernel, frame.threads))
        frame.values.update(kernel.ids(frame.threads))
        for space, attributions in ((WORKGROUP, kernel.workgroup), (PRIVATE, kernel.private)):
            for value in attributions:
                type = value.type_as(MemRefType)
                frame.values[value] = replicated(allocate(type, type.shape), space, frame.threads)
        run_region(frame, kernel.body)


def _beyond_hardware(kernel: Kernel, geometry: Geometry) -> str | None:
    for what, sizes, limits in (("blocks", geometry.grid, _NVIDIA_GRID), ("threads", geometry.block, _NVIDIA_BLOCK)):
        for axis, size, limit in zip("xyz", sizes, limits):
            if size > limit:
                return f"at most {limit:,} {what} along {axis}, not {size:,}"
    types = [value.type_as(MemRefType) for value in kernel.workgroup]
    size = sum(allocate(type, type.shape).buffer.nbytes for type in types)
    if size > _NVIDIA_WORKGROUP_BYTES:
        return f"a block at most {_NVIDIA_WORKGROUP_BYTES:,} bytes of static workgroup memory, not {size:,}"
    return None


def _given(kernel: Kernel, threads: Threads) -> dict[Value, RuntimeValue]:
    """mlir-opt's promotion allocates workgroup memory before the launch. Each block still has its own."""
    given = dict(kernel.given)
    copies: dict[Allocation, MemRef] = {}
    for value, memref in given.items():
        if isinstance(memref, MemRef) and (space := space_of(value.type)) != GLOBAL:
            if memref.allocation not in copies:
                copies[memref.allocation] = replicated(memref, space, threads)
            given[value] = copies[memref.allocation].window(memref.offset, memref.shape, memref.strides)
    return given
