"""Between Python's values and a function's: conversion on the way in and out.

A dialect with types of its own registers them with `to_runtime` and `to_python`.
"""

from functools import singledispatch
from typing import Any, NoReturn

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import CannotRun
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    MemRefType,
    ScalableVectorType,
    ScalarType,
    ShapedType,
    TensorType,
    TupleType,
    Type,
    VectorType,
    row_major_strides,
)
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import check_shape, to_float, wrap
from mlirlab.runtime.run import Run


class Mismatch(CannotRun):
    """A value does not suit its parameter. The message is the reason, if the two types do not tell it."""


def is_buffer(type: Type) -> bool:
    """Whether a call may write to an array that is passed for this type. A pointer is a scalar, but stands for one."""
    return hasattr(type, "pointee") or not isinstance(type, TensorType | VectorType | ScalarType)


def passed_element(type: Type) -> Any:
    """The type of the numbers that Python passes for a parameter of this type."""
    return getattr(type, "pointee", getattr(type, "element", type))


def describe_value(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    return f"the {type(value).__name__} {repr(value)[:40]}"


def as_array(value: Any, element: ScalarType) -> np.ndarray:
    """Any array-like as an array of `element`, unless that would change what the numbers mean."""
    try:
        array = np.asarray(value)
        if (
            array.dtype.kind == "f"
            and not isinstance(element, FloatType | ComplexType)
            and isinstance(value, list | tuple)
        ):
            array = np.array(value, object)  # NumPy turns an empty list, or ints of mixed range, into floats
    except (ValueError, TypeError, RuntimeError) as error:
        raise Mismatch(f"it is not a regular array ({error})") from None
    kind = (
        "f"
        if array.dtype.name.startswith(("float", "bfloat"))
        else "i"
        if "int" in array.dtype.name
        else array.dtype.kind
    )
    if kind == "O" and all(isinstance(item, int | np.integer) for item in array.flat):
        kind = "i"
    if isinstance(element, ComplexType) and kind in "bifc":
        return array.astype(element.dtype, copy=False)
    if isinstance(element, FloatType) and kind in "bif":
        return array if array.dtype == element.dtype else np.asarray(to_float(array, element))
    if kind not in "bi" or isinstance(element, FloatType | ComplexType):
        raise Mismatch("a float is never turned into an integer silently" if kind == "f" else "")
    if array.dtype == element.dtype and element.width in (1, 8, 16, 32, 64):
        return array
    half, sign = 1 << element.width >> 1, getattr(element, "sign", "s")
    for number in (int(array.min()), int(array.max())) if array.size else ():
        if not (0 if is_unsigned(element) else -half) <= number < (half if sign == "s" else 2 * half):
            raise Mismatch(f"{number} does not fit in {element}")
    return np.asarray(wrap(element)(array))


def as_buffer(value: Any, element: ScalarType, run: Run) -> np.ndarray:
    """A contiguous array through which writes reach `value`."""
    if not isinstance(value, np.ndarray):
        raise Mismatch("a buffer is written in place, so it must be a NumPy array")
    dtype = element.dtype
    if value.dtype != dtype and not (
        value.dtype.kind in "iu" and dtype.kind in "iu" and value.itemsize == dtype.itemsize
    ):
        raise Mismatch(f"a buffer is written in place, so it cannot be converted: pass a {dtype} array")
    array = value.view(dtype)
    if array.flags.c_contiguous:
        return array
    packed = np.ascontiguousarray(array)
    _copy_back(packed, array, run)
    return packed


def _copy_back(stand_in: np.ndarray, original: np.ndarray, run: Run) -> None:
    before = stand_in.tobytes()
    run.on_exit.append(lambda: None if stand_in.tobytes() == before else np.copyto(original, stand_in))


@singledispatch
def to_runtime(type: Type, value: Any, run: Run) -> Any:
    raise Mismatch("Python has no value of that type")


@to_runtime.register
def _scalable(type: ScalableVectorType, value: object, run: Run) -> NoReturn:
    raise Mismatch("a scalable vector, whose length only the hardware knows, can be read but not run")


@to_runtime.register
def _scalar(type: ScalarType, value: Any, run: Run) -> Any:
    array = as_array(value, type)
    if array.ndim:
        raise Mismatch("")
    return array if array.dtype == object else array[()]


@to_runtime.register
def _tensor(type: ShapedType, value: Any, run: Run) -> Any:
    if not isinstance(type.element, ScalarType):
        raise Mismatch("Python has no value of that type")
    array = as_array(value, type.element).view()
    if not type.admits(array.shape):
        raise Mismatch(f"its shape is {array.shape}" if not isinstance(value, np.ndarray) else "")
    array.flags.writeable = False
    return array


@to_runtime.register
def _memref(type: MemRefType, value: Any, run: Run) -> Any:
    array = as_buffer(value, type.element, run)
    if not type.admits(array.shape):
        raise Mismatch("")
    if type.layout is None:
        return MemRef.of(array)
    layout = type.strided
    packed = row_major_strides(array.shape)
    if layout.offset in (0, DYNAMIC) and all(want in (have, DYNAMIC) for want, have in zip(layout.strides, packed)):
        return MemRef.of(array)
    return _laid_out(array, layout.offset, layout.strides, run)


def _laid_out(array: np.ndarray, offset: int, strides: tuple[int, ...], run: Run) -> MemRef:
    """A copy of `array` with the layout that the type fixes, since the program may rely on it."""
    chosen = list(strides)
    span = 1 + sum(abs(stride) * max(size - 1, 0) for stride, size in zip(strides, array.shape) if stride != DYNAMIC)
    for axis in reversed(range(array.ndim)):
        if chosen[axis] == DYNAMIC:
            chosen[axis], span = span, span * max(array.shape[axis], 1)
    offset = span if offset == DYNAMIC else offset
    memref = MemRef(np.zeros(check_shape([offset + span], array.dtype), array.dtype), offset, array.shape, chosen)
    memref.array[...] = array
    run.on_exit.insert(0, lambda: None if memref.array.tobytes() == array.tobytes() else np.copyto(array, memref.array))
    return memref


@to_runtime.register
def _tuple(type: TupleType, value: Any, run: Run) -> Any:
    if not isinstance(value, tuple | list) or len(value) != len(type.members):
        raise Mismatch("")
    return tuple(to_runtime(member, item, run) for member, item in zip(type.members, value))


@singledispatch
def to_python(type: Type, value: Any) -> Any:
    """Arguments and constants are read-only, so a result that can be written is the caller's to keep."""
    if isinstance(type, TupleType):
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
