"""A kernel's typed windows on the bytes that it is given."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.hal.buffers import shaped_span, span_of
from mlirlab.dialects.hal.unwritten import looks_unwritten
from mlirlab.dialects.iree_encoding import Storage
from mlirlab.dialects.iree_tensor_ext import DispatchTensorType
from mlirlab.ir import DYNAMIC, MemRefType, Op, ScalarType, Type
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import RunState


class _Unpacked(NamedTuple):
    array: np.ndarray
    storage: Storage
    data: np.ndarray  # where it belongs
    before: np.ndarray  # what was there


class Windows(RunState):
    """A tensor that does not lie as NumPy's arrays do is unpacked for the kernel, and packed when all workgroups end.

    Python passes a lone kernel plain arrays instead, whatever their encoding.
    """

    def __init__(self) -> None:
        self.is_in_dispatch = False
        self.saw_unwritten = False
        self._opened: dict[Hashable, np.ndarray | MemRef] = {}  # as each workgroup opens the same ones
        self._unpacked: dict[Hashable, _Unpacked] = {}

    def open(
        self, op: Op, buffer: np.ndarray, offset: int, shape: tuple[int, ...], is_read_only: bool = False
    ) -> np.ndarray | MemRef:
        """The result of `op`, which is a dispatch tensor or a memref."""
        key = op, id(buffer), offset, shape
        if key not in self._opened:
            self._opened[key] = self._window(op.result.type, buffer, offset, shape, is_read_only)
        return self._opened[key]

    def writable(self) -> list[np.ndarray]:
        """The distinct windows through which the kernel could write."""
        windows = (window for window in self._opened.values() if not isinstance(window, MemRef) or window.fits)
        arrays = (window.unlogged if isinstance(window, MemRef) else window for window in windows)
        return list({(array.ctypes.data, array.size): array for array in arrays if array.flags.writeable}.values())

    def close(self) -> None:
        for array, storage, data, before in self._unpacked.values():
            if data.flags.writeable:
                after = storage.bytes_of(array)
                np.copyto(data, after, where=after != before)  # another window may have written the rest

    def _window(
        self, type: Type, buffer: np.ndarray, offset: int, shape: tuple[int, ...], is_read_only: bool
    ) -> np.ndarray | MemRef:
        assert isinstance(type, DispatchTensorType | MemRefType), "otherwise the op has refused to run"
        if self.is_in_dispatch:
            storage = Storage.of(type if isinstance(type, MemRefType) else type.tensor, shape)
            data = span_of(buffer, offset, np.dtype(np.uint8))[: storage.byte_count]
            # Once IREE has flattened a memref, it spans all that lies before the part which the kernel reads.
            is_read = (is_read_only and len(shape) > 1) if isinstance(type, MemRefType) else type.access != "writeonly"
            self.saw_unwritten |= is_read and looks_unwritten(data)
            if not storage.is_plain:
                array = self._unpack(storage, data)
                return MemRef.of(array) if isinstance(type, MemRefType) else array
        elif isinstance(type.element, ScalarType) and type.element.width not in (1, 8 * type.dtype.itemsize):
            raise CannotRun(f"Python cannot pass a buffer for {type}: its elements must be scalars of whole bytes")
        if isinstance(type, MemRefType):
            return _memref(buffer, offset, type, shape)
        return shaped_span(buffer, offset, type.dtype, shape)

    def _unpack(self, storage: Storage, data: np.ndarray) -> np.ndarray:
        key = storage, data.ctypes.data, data.flags.writeable
        if key not in self._unpacked:
            array = storage.read(data)
            array.flags.writeable = data.flags.writeable
            self._unpacked[key] = _Unpacked(array, storage, data, data.copy())
        return self._unpacked[key].array


def why_no_window(type: Type) -> str | None:
    element = type.element if isinstance(type, DispatchTensorType | MemRefType) else None
    if isinstance(element, ScalarType) and not element.dtype.hasobject:
        return None
    return f"a buffer cannot be seen as {type}: its elements must be scalars of at most 64 bits"


def strides_of(type: MemRefType, shape: tuple[int, ...]) -> list[int]:
    pairs = zip(type.strided.strides, row_major_strides(shape))
    return [packed if given == DYNAMIC else given for given, packed in pairs]


def _memref(buffer: np.ndarray, byte_offset: int, type: MemRefType, shape: tuple[int, ...]) -> MemRef:
    """Since 2023 the type's own offset stands for the byte offset; before, it was left at zero."""
    strides = strides_of(type, shape)
    span = span_of(buffer, byte_offset, type.dtype)
    if type.strided.offset == 0:
        return MemRef(span, 0, shape, strides)
    return MemRef(span_of(buffer, 0, type.dtype), byte_offset // type.dtype.itemsize, shape, strides)
