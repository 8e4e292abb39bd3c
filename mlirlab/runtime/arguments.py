"""Between Python's values and a function's: conversion on the way in and out.

A dialect with types of its own registers them with `to_runtime` and `to_python`.
"""

from collections.abc import Sequence
from functools import partial, singledispatch
from typing import NoReturn, Protocol, runtime_checkable

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import CannotRun
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    IntegerType,
    MemRefType,
    ScalableVectorType,
    ScalarType,
    Shape,
    ShapedType,
    StridedLayout,
    TensorType,
    TupleType,
    Type,
    VectorType,
    row_major_strides,
    scalar_of,
    stored_type,
)
from mlirlab.runtime.buffers import PassedBuffers, with_own_strides
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import to_float, wrap
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


class Mismatch(CannotRun):
    """A value does not suit its parameter. The message is the reason, if the two types do not tell it."""


@runtime_checkable
class Pointer(Protocol):
    """A dialect's type of pointers."""

    @property
    def pointee(self) -> Type: ...


@runtime_checkable
class Container(Protocol):
    """A shaped type, or a dialect's own type that holds elements."""

    @property
    def element(self) -> Type: ...


def is_buffer(type: Type) -> bool:
    """Whether a call may write to an array that is passed for this type. A pointer is a scalar, but stands for one."""
    return not isinstance(type, TensorType | VectorType | ScalarType) or isinstance(type, Pointer)


def passed_element(type: Type) -> Type:
    """The type of the numbers that Python passes for a parameter of this type."""
    if isinstance(type, Pointer):
        return type.pointee
    return passed_element(type.element) if isinstance(type, Container) else stored_type(type)


def describe_value(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    return f"the {type(value).__name__} {repr(value)[:40]}"


def as_array(value: object, element: ScalarType) -> np.ndarray:
    """Any array-like as an array of `element`, unless that would change what the numbers mean."""
    wants_integers = not isinstance(element, FloatType | ComplexType)
    try:
        array = np.asarray(value)
        if wants_integers and array.dtype.kind == "f" and isinstance(value, list | tuple):
            array = np.array(value, object)  # NumPy turns an empty list, or ints of mixed range, into floats
    except (ValueError, TypeError, RuntimeError) as error:
        raise Mismatch(f"it is not a regular array ({error})") from None
    kind = _kind_of(array)
    if isinstance(element, ComplexType) and kind in "bifc":
        return array.astype(element.dtype, copy=False)
    if isinstance(element, FloatType) and kind in "bif":
        return array if array.dtype == element.dtype else np.asarray(to_float(array, element))
    if kind == "f":
        raise Mismatch("a float is never turned into an integer silently")
    if kind not in "bi":
        raise Mismatch("")
    if array.dtype == element.dtype and element.width in (1, 8, 16, 32, 64):
        return array
    if array.size:
        least, greatest = _limits_of(element)
        for number in (int(array.min()), int(array.max())):
            if not least <= number <= greatest:
                raise Mismatch(f"{number} does not fit in {element}")
    return np.asarray(wrap(element)(array))


def _kind_of(array: np.ndarray) -> str:
    """NumPy's letter for it, but "f" for every float and "i" for every integer, those of ml_dtypes too."""
    if array.dtype.name.startswith(("float", "bfloat")):
        return "f"
    if "int" in array.dtype.name:
        return "i"
    if array.dtype == object and all(isinstance(item, int | np.integer) for item in array.flat):
        return "i"
    return array.dtype.kind


def _limits_of(element: ScalarType) -> tuple[int, int]:
    """The least and greatest integer that Python may pass. A signless type takes either reading of its bits."""
    count = 2**element.width
    if is_unsigned(element):
        return 0, count - 1
    if isinstance(element, IntegerType) and not element.sign:
        return -count // 2, count - 1
    return -count // 2, count // 2 - 1


def as_buffer(value: object, element: ScalarType, run: Run) -> np.ndarray:
    """A contiguous array through which writes reach `value`."""
    array, buffers = _viewed_as(value, element), run.state(PassedBuffers)
    if array.flags.c_contiguous and array.dtype.isnative:
        return buffers.directly(array)
    return buffers.stand_in(array, None, lambda: MemRef.allocate(array.shape, element.dtype)).array


def _viewed_as(value: object, element: ScalarType) -> np.ndarray:
    """The same memory, with the same byte order. An integer may change its sign, as MLIR's have none."""
    if not isinstance(value, np.ndarray):
        raise Mismatch("a buffer is written in place, so it must be a NumPy array")
    dtype = element.dtype
    if not value.dtype.isnative:
        dtype = dtype.newbyteorder()
    are_like_integers = value.dtype.kind in "iu" and dtype.kind in "iu" and value.itemsize == dtype.itemsize
    if value.dtype != dtype and not are_like_integers:
        raise Mismatch(f"a buffer is written in place, so it cannot be converted: pass a {element.dtype} array")
    return value.view(dtype)


@singledispatch
def to_runtime(type: Type, value: object, run: Run) -> RuntimeValue:
    raise Mismatch("Python has no value of that type")


@to_runtime.register
def _scalable(type: ScalableVectorType, value: object, run: Run) -> NoReturn:
    raise Mismatch("a scalable vector, whose length only the hardware knows, can be read but not run")


@to_runtime.register
def _scalar(type: ScalarType, value: object, run: Run) -> RuntimeValue:
    array = as_array(value, type)
    if array.ndim:
        raise Mismatch("")
    return array if array.dtype == object else array[()]


@to_runtime.register
def _tensor(type: ShapedType, value: object, run: Run) -> RuntimeValue:
    element = stored_type(type.element)
    if not isinstance(element, ScalarType):
        raise Mismatch("Python has no value of that type")
    array = as_array(value, element).view()
    if not type.admits(array.shape):
        raise Mismatch(f"its shape is {array.shape}" if not isinstance(value, np.ndarray) else "")
    array.flags.writeable = False
    return array


@to_runtime.register
def _memref(type: MemRefType, value: object, run: Run) -> MemRef:
    if isinstance(type.element, VectorType):
        return _memref_of_vectors(type, type.element.shape, value, run)
    if not isinstance(type.element, ScalarType):
        raise Mismatch("Python has no value of that type")
    array, buffers = _viewed_as(value, type.element), run.state(PassedBuffers)
    if not type.admits(array.shape):
        raise Mismatch("")
    if type.layout is None:
        return MemRef.of(as_buffer(array, type.element, run))
    layout = type.strided
    if not array.flags.c_contiguous and array.dtype.isnative and buffers.is_entangled(array):
        memref = with_own_strides(array)
        if memref and _allows(layout, memref.offset, memref.strides):
            buffers.directly(array)
            return memref
    if _allows(layout, 0, row_major_strides(array.shape)):
        return MemRef.of(as_buffer(array, type.element, run))
    # The program may rely on the layout that the type fixes.
    allocate = partial(MemRef.allocate_strided, array.shape, type.dtype, layout.offset, layout.strides)
    return buffers.stand_in(array, layout, allocate)


def _memref_of_vectors(type: MemRefType, lanes: Shape, value: object, run: Run) -> MemRef:
    """From an array whose last axes are those of the vectors."""
    element = scalar_of(type.element)
    array = _viewed_as(value, element)
    shape = array.shape[: max(array.ndim - len(lanes), 0)]
    if (*shape, *lanes) != array.shape or not type.admits(shape):
        raise Mismatch(f"the array needs the axes of the memref, followed by those of {type.element}")
    strides = row_major_strides(shape)
    if type.layout is not None and not _allows(type.strided, 0, strides):
        raise Mismatch("Python can pass a memref of vectors only in row-major order, with no offset")
    return MemRef(as_buffer(array, element, run).reshape(-1, *lanes), 0, shape, strides)


def _allows(layout: StridedLayout, offset: int, strides: Sequence[int]) -> bool:
    pairs = zip((layout.offset, *layout.strides), (offset, *strides))
    return all(wanted in (found, DYNAMIC) for wanted, found in pairs)


@to_runtime.register
def _tuple(type: TupleType, value: object, run: Run) -> RuntimeValue:
    if not isinstance(value, tuple | list) or len(value) != len(type.members):
        raise Mismatch("")
    return tuple(to_runtime(member, item, run) for member, item in zip(type.members, value))


@singledispatch
def to_python(type: Type, value: RuntimeValue) -> RuntimeValue:
    """Arguments and constants are read-only, so a result that can be written is the caller's to keep."""
    if isinstance(type, TupleType) and isinstance(value, tuple):
        return tuple(map(to_python, type.members, value))
    if isinstance(value, MemRef):
        return value.array
    if isinstance(type, ScalarType):
        return np.asarray(value, type.dtype)[()]
    if isinstance(value, np.ndarray | np.generic | int):
        array = np.asarray(value)
        if array.flags.writeable:
            return array
        require_room(array.nbytes)
        return array.copy()
    return value
