"""A function as machine code, and one call of it."""

import io
import math
import weakref
from collections.abc import Sequence
from contextlib import redirect_stdout
from copy import copy
from functools import cached_property
from typing import cast

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.llvm.calling import Lowered
from mlirlab.dialects.llvm.descriptors import Descriptor, descriptor_type
from mlirlab.dialects.llvm.encoding import decoder, encoder
from mlirlab.dialects.llvm.layout import field_offsets, size_of
from mlirlab.dialects.llvm.types import PointerType, StructType
from mlirlab.ir import Function, MemRefType, TensorType
from mlirlab.native.harness import add_entry, packed, share_among_cores
from mlirlab.native.libraries import Callbacks, copied_memref, is_callback
from mlirlab.native.lowering import lowered
from mlirlab.native.process import Process, require_llvmlite, worker
from mlirlab.native.staging import Reset, Staging
from mlirlab.native.translation import Translation
from mlirlab.runtime.launch import GRID_ARGUMENTS, Grid, Parameter, launch, parameters
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Program, Run
from mlirlab.runtime.values import RuntimeValue

_MOST_PROGRAMS = 2**31
_ROOM_FOR_DESCRIPTOR = size_of(descriptor_type(64))  # NumPy has no higher rank


class MachineCode:
    """It outlives any one worker: the next loads the same object code."""

    def __init__(self, source: Function, pipeline: str | None) -> None:
        require_llvmlite()
        with worker():
            pass  # it starts while the passes run
        self.source, self.function = source, lowered(source, pipeline)
        share_among_cores(self.function.parent_op)
        self.translation = Translation(self.function, add_entry(self.function))
        self.callbacks = {name: op for name, op in self.translation.libraries.items() if is_callback(name, op)}
        self._program, self.written = Program(), parameters(source)
        self._compile(self.translation.text)

    def _compile(self, llvm_ir: str) -> None:
        with worker() as process:
            self.optimized, self.code = cast(tuple[str, bytes], process.request("compile", llvm_ir))
            self._loaded = _Loaded(self, process)

    def with_ir(self, llvm_ir: str) -> "MachineCode":
        """Another, to be called in the same way, from an edited copy of the IR."""
        twin = copy(self)
        vars(twin).pop("assembly", None)
        twin._compile(llvm_ir)
        return twin

    @cached_property
    def assembly(self) -> str:
        with worker() as process:
            return str(process.request("assemble", self.optimized))

    def call(self, arguments: Sequence[object], grid: Grid) -> tuple[RuntimeValue, ...]:
        with worker() as process:
            return self._launch(_Call(self, self._in(process)), arguments, grid)

    def seconds(self, arguments: Sequence[object], grid: Grid) -> float:
        with worker() as process, redirect_stdout(io.StringIO()):
            rehearsal = _Rehearsal(self, self._in(process))
            self._launch(rehearsal, arguments, grid)
            return rehearsal.seconds

    def _launch(self, call: "_Call", arguments: Sequence[object], grid: Grid) -> tuple[RuntimeValue, ...]:
        has_gained_grid = len(call.signature.inputs) > len(self.written)  # a Triton kernel has, on the way down
        return launch(
            self._program, self.source, arguments, 1 if grid is None and has_gained_grid else grid, None, call
        )

    def _in(self, process: Process) -> "_Loaded":
        if self._loaded.process is not process:
            self._loaded = _Loaded(self, process)
        return self._loaded


class _Loaded:
    """The code in one worker, with its globals in the arena."""

    def __init__(self, code: MachineCode, process: Process) -> None:
        self.process = process
        self.resets: list[Reset] = []  # each call starts from fresh globals, as on NumPy
        self._blocks: list[np.ndarray] = []
        addresses, texts = {}, {}
        for name, (op, contents) in code.translation.data.items():
            addresses[name] = self._placed(contents, is_writable=not op.constant)
            if not op.constant:
                self.resets.append((addresses[name], self._placed(contents, is_writable=False), contents.size))
            if isinstance(op.value, str):
                texts[addresses[name]] = op
        self.library = Callbacks(process, code.callbacks, texts)
        signatures = {name: op.function_type for name, op in code.callbacks.items()}
        types = {name: ([*map(str, each.inputs)], [*map(str, each.results)]) for name, each in signatures.items()}
        self.entry = cast(int, process.request("load", code.code, addresses, types))
        weakref.finalize(self, process.forgotten.append, self.entry)

    def _placed(self, contents: np.ndarray, is_writable: bool) -> int:
        self._blocks.append(self.process.arena.copy_of(contents))
        return self.process.address_of(self._blocks[-1], is_writable)


class _Call(Lowered):
    is_interpreted = False

    def __init__(self, code: MachineCode, loaded: _Loaded) -> None:
        super().__init__(code.function)
        self.written, self.loaded, self.process = code.written, loaded, loaded.process
        self.inputs, self.outputs = (
            packed(code.function.function_type.inputs),
            packed(code.function.function_type.results),
        )

    def parameters(self) -> list[Parameter]:
        wanted = super().parameters()
        if any(isinstance(parameter.type, PointerType) for parameter in wanted):
            raise CannotRun(f"@{self.function.sym_name} takes a bare pointer, which Python cannot pass to machine code")
        named = [old._replace(type=new.type) for old, new in zip(self.written, wanted)]
        return named + wanted[len(named) :]

    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        launched, results = self.prepare(run, arguments, is_rehearsal=False)
        self.process.request("run", launched, self.loaded.resets, library=self.loaded.library)
        self.staging.copy_back()
        values = self.raised(run, cast(Sequence[RuntimeValue], decoder(self.outputs)(results)))
        if pointers := self.allocated_pointers(results):
            self.process.request("free", pointers)
        return values

    def prepare(self, run: Run, arguments: Sequence[RuntimeValue], is_rehearsal: bool) -> tuple[list[int], np.ndarray]:
        """What mlirlab_run_grid takes, and the bytes that will hold the results."""
        if math.prod(run.grid) >= _MOST_PROGRAMS:
            raise CannotRun(f"a grid must have fewer than {_MOST_PROGRAMS:,} programs")
        grid = np.array([*run.grid, 0, 0, 0], np.int32)
        takes_grid = len(arguments) + GRID_ARGUMENTS == len(self.signature.inputs)
        values = self.as_buffers([*arguments, *grid] if takes_grid else arguments)
        self.staging = Staging(self.process, [each.buffer for each in values if isinstance(each, MemRef)], is_rehearsal)
        self._descriptors = self.process.scratch("descriptors", _ROOM_FOR_DESCRIPTOR * len(values))
        passed = encoder(self.inputs)(tuple(self.lowered(run, values)))
        data = passed if takes_grid else np.concatenate([passed, grid.view(np.uint8)])
        block, results = (
            self.process.scratch("passed", data.size),
            self.process.scratch("results", size_of(self.outputs)),
        )
        block[:] = data
        start, at = self.process.address_of(block), self.process.address_of(results)
        return [self.loaded.entry, start, at, start + data.size - grid.nbytes, math.prod(run.grid)], results

    def allocated_pointers(self, results: np.ndarray) -> list[int]:
        """Where they lie among the results. Each is the first member of its descriptor."""
        types, whole = self.signature.results, self.outputs.members
        offsets = field_offsets(whole[0]) if len(types) > 1 and isinstance(whole[0], StructType) else [0]
        start = self.process.address_of(results)
        return [start + offset for offset, type in zip(offsets, types) if isinstance(type, TensorType | MemRefType)]

    def address_of(self, run: Run, memref: MemRef) -> int:
        return self.staging.address_of(memref.buffer)

    def placed(self, run: Run, data: np.ndarray) -> int:
        place, self._descriptors = self._descriptors[: data.size], self._descriptors[data.size :]
        place[:] = data
        return self.process.address_of(place)

    def memref_at(self, run: Run, descriptor: Descriptor, dtype: np.dtype) -> MemRef:
        given = None if descriptor.allocated else self.staging.array_at(descriptor.aligned)
        if given is not None and given.dtype == dtype.base and given.shape[1:] == dtype.shape:
            return MemRef(given, descriptor.offset, descriptor.sizes, descriptor.strides)
        return copied_memref(self.process, descriptor, dtype)


class _Rehearsal(_Call):
    """Runs several times, for the clock alone."""

    seconds = 0.0

    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        launched, results = self.prepare(run, arguments, is_rehearsal=True)
        resets, pointers = [*self.loaded.resets, *self.staging.resets()], self.allocated_pointers(results)
        self.seconds = cast(
            float, self.process.request("time", launched, resets, pointers, library=self.loaded.library)
        )
        return ()
