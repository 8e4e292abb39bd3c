"""Between Python's values and LLVM's: an array stands for a pointer to its first element, a tuple for an aggregate."""

import numpy as np

from mlirlab.dialects.llvm.encoding import member_types
from mlirlab.dialects.llvm.types import AggregateType, PointerType
from mlirlab.ir import TupleType
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.arguments import Mismatch, to_python, to_runtime
from mlirlab.runtime.buffers import PassedBuffers
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


@to_runtime.register
def _pointer(type: PointerType, value: object, run: Run) -> RuntimeValue:
    if value is None:
        return 0
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise Mismatch("pass a NumPy array for it to point at, or None for the null pointer")
    buffers = run.state(PassedBuffers)
    if value.flags.c_contiguous and value.dtype.isnative:
        memref = MemRef.of(buffers.directly(value))
    else:
        memref = buffers.stand_in(value, None, lambda: MemRef.allocate(value.shape, value.dtype.newbyteorder("=")))
    return run.state(AddressSpace).address_of(memref)


@to_runtime.register
def _aggregate(type: AggregateType, value: object, run: Run) -> RuntimeValue:
    members = list(value) if isinstance(value, np.ndarray) and value.ndim else value
    return to_runtime(TupleType(tuple(member_types(type))), members, run)


@to_python.register
def _aggregate_to_python(type: AggregateType, value: RuntimeValue) -> RuntimeValue:
    return to_python(TupleType(tuple(member_types(type))), value)
