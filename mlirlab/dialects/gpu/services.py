"""What the runtime does for a kernel: printing, and workgroup memory whose size the launch gives."""

import sys
from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.gpu.dialect import gpu, in_kernel
from mlirlab.dialects.gpu.simt.buffers import workgroup_memory
from mlirlab.dialects.gpu.simt.frames import DeviceOp, Frame, Step
from mlirlab.dialects.gpu.simt.memory import WORKGROUP, space_of
from mlirlab.dialects.gpu.simt.values import Held, spread
from mlirlab.dialects.llvm.printf import formatted
from mlirlab.ir import (
    DYNAMIC,
    NEVER_FOLDED,
    PURE,
    FloatType,
    MemRefType,
    Operands,
    Result,
    ScalarType,
    Str,
    i8,
)
from mlirlab.runtime.memory import MemRef


@gpu.op("printf")
class Printf(DeviceOp):
    """Prints with a format of C's. Here the threads that reach it together print in the order of their numbers."""

    syntax = "$format attr-dict{? , $values : type($values) ?}"
    other_syntax = ("$format attr-dict $values : type($values)",)  # before LLVM 20
    example = in_kernel('gpu.printf "thread %d\\n", %x : i32\n%y = gpu.thread_id x', threads=2)
    format: Str
    values: Operands[ScalarType]

    def step(self) -> Step:
        format = self.format.encode(errors="surrogateescape")

        def printf(frame: Frame) -> Sequence[Held]:
            columns = [spread(frame[value], len(frame)) for value in self.values]
            for position, value in enumerate(self.values):
                if isinstance(value.type, FloatType):  # as C passes them
                    columns[position] = columns[position].astype(np.float64)
            for row in range(len(frame)):
                text = formatted(frame.execution.run, format, [column[row] for column in columns])
                sys.stdout.write(text.decode(errors="replace"))
            return ()

        return printf


@gpu.op("dynamic_shared_memory", PURE | NEVER_FOLDED)
class DynamicSharedMemory(DeviceOp):
    """The bytes of workgroup memory that the launch asked for. `memref.view` gives them a type."""

    syntax = "attr-dict : type($result)"
    example = "%size = arith.constant 16 : i32\n" + in_kernel(
        """
        %c0 = arith.constant 0 : index
        %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
        %y = memref.dim %bytes, %c0 : memref<?xi8, #gpu.address_space<workgroup>>
        """,
        attributions="dynamic_shared_memory_size %size ",
    )
    result: Result[MemRefType]

    def verify(self) -> None:
        type = self.result.type
        fits = type.shape == (DYNAMIC,) and type.element == i8 and space_of(type) == WORKGROUP
        self.require(fits, f"expected memref<?xi8, #gpu.address_space<workgroup>>, found {type}")

    def step(self) -> Step:
        def shared(frame: Frame) -> Sequence[Held]:
            size = frame.execution.dynamic_bytes
            return [workgroup_memory(frame, DynamicSharedMemory, lambda: MemRef.allocate([size], i8.dtype))]

        return shared
