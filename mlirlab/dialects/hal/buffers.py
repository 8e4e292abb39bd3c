"""Buffers and buffer views. A buffer view is an array whose type the program does not state."""

from dataclasses import dataclass

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.hal.dialect import hal
from mlirlab.ir import Array, TensorType, Type, scalar_of
from mlirlab.runtime.arguments import Mismatch, as_array, describe_value, to_runtime
from mlirlab.runtime.run import Run


@dataclass(frozen=True, repr=False)
class BufferViewType(Type):
    noun = "a buffer view"

    def __str__(self) -> str:
        return "!hal.buffer_view"


@dataclass(frozen=True, repr=False)
class BufferType(Type):
    """Bytes with no shape. Python passes any array, which may be written in place."""

    noun = "a buffer"

    def __str__(self) -> str:
        return "!hal.buffer"


hal.type("buffer_view", spellings=["iree_input.buffer_view"])(lambda body, attributes: BufferViewType())
hal.type("buffer", spellings=["iree_input.buffer"])(lambda body, attributes: BufferType())


@to_runtime.register
def _view(type: BufferViewType, value: object, run: Run) -> Array:
    try:
        array = np.asarray(value).view()
    except ValueError:
        raise Mismatch("it is not a regular array") from None
    array.flags.writeable = False
    return array


@to_runtime.register
def _buffer(type: BufferType, value: object, run: Run) -> Array:
    if not isinstance(value, np.ndarray) or not value.flags.c_contiguous:
        raise Mismatch("a buffer must be a contiguous NumPy array")
    return value


def span_of(buffer: np.ndarray, offset: int, dtype: np.dtype) -> np.ndarray:
    """The elements of a contiguous array from a byte offset on, as a flat view."""
    raw = buffer.reshape(-1).view(np.uint8)
    if not 0 <= offset <= raw.size or offset % dtype.itemsize:
        raise MLIRError(f"no {dtype} element starts at byte {offset} of a buffer of {raw.size} bytes")
    return raw[offset : raw.size - raw.size % dtype.itemsize].view(dtype)


def shaped_span(buffer: np.ndarray, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    span, size = span_of(buffer, offset, dtype), int(np.prod(shape))
    if span.size < size:
        raise MLIRError(f"the shape {list(shape)} has {size} elements, but its buffer has room for {span.size}")
    return span[:size].reshape(shape)


def as_tensor(view: object, type: TensorType) -> np.ndarray:
    try:
        array = as_array(view, scalar_of(type))
    except Mismatch:
        array = None
    if array is None or not type.admits(array.shape):
        raise MLIRError(f"expected {type}, but the buffer view holds {describe_value(view)}")
    return array
