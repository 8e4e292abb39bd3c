"""The arrays that Python passes for a kernel's pointers and descriptors."""

import warnings

import numpy as np

from mlirlab.diagnostics import MLIRWarning, plural
from mlirlab.dialects.tt.addresses import Window, argument_name, buffers_of, start_of
from mlirlab.dialects.tt.batch import BatchedGrid
from mlirlab.dialects.tt.types import DescriptorType, PointerType
from mlirlab.ir import Array, ScalarType, scalar_of
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.arguments import Mismatch, as_buffer, to_runtime
from mlirlab.runtime.run import Run


def _placed(value: object, element: ScalarType, run: Run) -> Array:
    """The address that the array is given."""
    run.state(BatchedGrid)  # pointers mark a Triton kernel, which until 2023 was a plain `func.func`
    buffers_of(run).append(as_buffer(value, element, run).reshape(-1))
    return np.array(start_of(len(buffers_of(run)) - 1), np.int64)[()]


@to_runtime.register
def _pointer(type: PointerType, value: object, run: Run) -> Array:
    address = _placed(value, type.pointee, run)
    if not np.asarray(value).flags.c_contiguous:
        message = f"the array for {argument_name(run, len(buffers_of(run)) - 1)} is not contiguous"
        hint = "the kernel sees its elements in row-major order, so pass the strides of np.ascontiguousarray(array)"
        warnings.warn(MLIRWarning(message, run.entry.location if run.entry else None, hint=hint), stacklevel=2)
    return address


@to_runtime.register
def _descriptor(type: DescriptorType, value: object, run: Run) -> Window:
    base, shape = _placed(value, scalar_of(type.block), run), np.asarray(value).shape
    if len(shape) != type.block.rank:
        raise Mismatch(f"pass the whole array that it describes, with {plural(type.block.rank, 'dimension')}")
    return Window(base, shape, row_major_strides(shape))
