"""Kernels that take untyped bindings, and give them types themselves."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.dims import require_dims, shape_with
from mlirlab.dialects.families.executables import Ending, FunctionExport, KernelHolder
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.families.workgroups import CountQuery, IdQuery, SizeQuery
from mlirlab.dialects.hal.windows import Windows, why_no_window
from mlirlab.dialects.stream.dialect import stream
from mlirlab.dialects.stream.examples import SCALER, example
from mlirlab.dialects.stream.types import BindingType
from mlirlab.ir import DEVICE_CODE, READS, USES_RUN, Evaluator, IndexType, Op, Operand, Operands, Result
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run

SCALING = example(
    """
    %out = stream.async.dispatch @scaler::@scale(%in[%c0 to %size for %size], %nine)
        : (!external{%size}, i32) -> !external{%size}
    """,
    SCALER,
)
_QUERY = "%x = $OP[0] : index"


@stream.op("return")
class Return(Yielding):
    """Gives an export's workgroup count."""

    example = SCALING


@stream.op("executable.end")
class ExecutableEnd(Ending):
    """Ends an executable. Only the generic form shows it."""

    example = SCALING


@stream.op("executable")
class Executable(KernelHolder):
    """Code for a device: a module of kernels, and the exports that name them."""

    example = SCALING
    terminator = ExecutableEnd


@stream.op("executable.export")
class ExecutableExport(FunctionExport):
    """Makes a kernel callable, and says how many workgroups a workload needs."""

    example = SCALING
    terminator = Return


@stream.op("binding.subspan", READS | USES_RUN | DEVICE_CODE)
class BindingSubspan(Op):
    """A binding from a byte offset on, as a dispatch tensor or a memref."""

    syntax = "$binding[$offset] attr-dict : type($binding) -> Dimmed($result, $dims)"
    example = SCALING
    binding: Operand[BindingType]
    offset: Operand[IndexType]
    dims: Operands[IndexType]
    result: Result

    def verify(self) -> None:
        require_dims(self, self.results, self.dims)

    def refusal(self) -> str | None:
        return why_no_window(self.result.type)

    def semantics(self) -> Evaluator:
        def subspan(run: Run, binding: np.ndarray, offset: int, dims: Sequence[int]) -> np.ndarray | MemRef:
            return run.state(Windows).open(self, binding, int(offset), shape_with(self.result.type, dims))

        return subspan


@stream.op("dispatch.workgroup.id")
class DispatchWorkgroupID(IdQuery):
    """Which workgroup this is, along one dimension of the grid."""

    example = _QUERY


@stream.op("dispatch.workgroup.count")
class DispatchWorkgroupCount(CountQuery):
    """How many workgroups there are along one dimension of the grid."""

    example = _QUERY


@stream.op("dispatch.workgroup.size")
class DispatchWorkgroupSize(SizeQuery):
    """How much of the workload one workgroup takes along a dimension."""

    example = _QUERY
