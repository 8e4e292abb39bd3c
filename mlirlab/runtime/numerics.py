"""MLIR's arithmetic on NumPy's. Every function here takes scalars and arrays alike.

Those that take a type do their thinking once and return the function to call; `same` means nothing need be done.
"""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mlirlab.caps import require_array
from mlirlab.diagnostics import MLIRError
from mlirlab.ir.arrays import Array
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import FloatType, IntegerType, ScalarType, i1

Convert = Callable[[Array], Array]
ArrayFunction = Callable[..., Array]
Reading = Callable[[ScalarType], Convert]
"""How the bits of a signless integer are read: `signed` or `unsigned`."""
SomeValue = TypeVar("SomeValue")


def same(value: SomeValue) -> SomeValue:
    return value


def cast(value: ArrayLike, dtype: DTypeLike) -> Array:
    if isinstance(value, np.generic) and dtype != np.dtype(object):
        return value.astype(dtype)
    return np.asarray(value).astype(dtype, copy=False)


def select(condition: Array, if_true: Array, if_false: Array) -> Array:
    if condition.ndim == 0:
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)


def is_native(type: ScalarType) -> bool:
    """Whether NumPy's own wraparound is right for this integer type."""
    return type.width in (8, 16, 32, 64)


def signed(type: ScalarType) -> Convert:
    """Reads the bits as a signed number. The i1 `true` is -1."""
    if type == i1:
        return lambda value: -cast(value, np.int8)
    if type.width > 64:
        return lambda value: cast(value, object)
    return wrap(IntegerType(type.width, "s")) if is_unsigned(type) else same


def unsigned(type: ScalarType) -> Convert:
    """Reads the bits as an unsigned number."""
    return wrap(IntegerType(type.width, "u"))


def wrap(type: ScalarType) -> ArrayFunction:
    """Keeps the low bits of any integer, stored as `type` is."""
    dtype, width = type.dtype, type.width
    mask = (1 << width) - 1
    if type == i1:
        return lambda value: cast(cast(value, np.uint8) & 1 if _fits_a_word(value) else value & 1, bool)
    if width > 64:
        half = 0 if is_unsigned(type) else 1 << (width - 1)
        return lambda value: cast(((cast(value, object) + half) & mask) - half, object)
    spare = dtype.type(8 * dtype.itemsize - width)

    def low_bits(value: Array) -> Array:
        if not _fits_a_word(value):
            value = np.asarray(value & mask, np.uint64)[()]
        value = value.astype(dtype)
        return (value << spare) >> spare if spare else value

    return low_bits


def _fits_a_word(value: Array) -> bool:
    """False of Python's integers, alone or in an array."""
    return not isinstance(value, int) and value.dtype != object


def integer_function(function: ArrayFunction, type: ScalarType, read: Reading = signed) -> ArrayFunction:
    """`function` on integers of `type`, which it sees as `read` says, with its result wrapped to that width."""
    load, store = read(type), wrap(type)
    if load is same and is_native(type):
        return function
    return lambda *operands: store(function(*map(load, operands)))


def truncated_division(lhs: Array, rhs: Array) -> Array:
    """Rounds toward zero, where Python's // rounds down."""
    return (lhs - truncated_remainder(lhs, rhs)) // rhs


def truncated_remainder(lhs: Array, rhs: Array) -> Array:
    """Has the sign of `lhs`."""
    if _fits_a_word(lhs):
        return np.fmod(lhs, rhs)
    return np.where(lhs < 0, cast(-(-lhs % abs(rhs)), object), cast(lhs % abs(rhs), object))


def maximum(lhs: Array, rhs: Array) -> Array:
    """IEEE 754's maximum: a NaN wins, and 0.0 is above -0.0."""
    return _order_zeros(np.maximum(lhs, rhs), lhs, rhs, np.bitwise_and)


def minimum(lhs: Array, rhs: Array) -> Array:
    return _order_zeros(np.minimum(lhs, rhs), lhs, rhs, np.bitwise_or)


def _order_zeros(result: Array, lhs: Array, rhs: Array, merge_bits: np.ufunc) -> Array:
    """NumPy returns either of two zeros. Equal floats differ at most in the sign bit, so merge their bits."""
    ties = lhs == rhs
    if not ties.any():
        return result
    bits = f"u{result.dtype.itemsize}"
    return select(ties, merge_bits(lhs.view(bits), rhs.view(bits)).view(result.dtype), result)


def is_ml_dtype(dtype: np.dtype) -> bool:
    """`dtype.isbuiltin` would also be false of an f64 array that was unpickled."""
    return dtype.type.__module__ != "numpy"


def to_float(value: ArrayLike, type: ScalarType) -> Array:
    """Any real number, rounded once to `type`."""
    value = np.asarray(value)
    if value.dtype == object:
        value = value.astype(np.float64)
    if is_ml_dtype(type.dtype) and value.dtype.itemsize >= 4 and value.dtype != np.float32:
        value = _round_to_odd(value.astype(np.float64))
    elif is_ml_dtype(value.dtype):  # ml_dtypes has no casts between its own types
        value = value.astype(np.float32)
    return value.astype(type.dtype, copy=False)[()]


def _round_to_odd(wide: np.ndarray) -> np.ndarray:
    """ml_dtypes rounds through f32. Keeping a sticky last bit there stops that from rounding twice."""
    narrow = np.array(wide, np.float32)
    bits = narrow.view(np.uint32)
    inexact = np.isfinite(narrow) & (narrow != wide)
    bits -= inexact & (np.abs(narrow) > np.abs(wide))
    bits |= inexact
    return narrow


def float_to_integer(value: Array, type: ScalarType) -> Array:
    """Rounds toward zero. Where the result does not fit, MLIR allows any value."""
    whole = np.trunc(cast(value, np.float64))
    if type.width > 64:
        return wrap(type)(np.frompyfunc(int, 1, 1)(np.nan_to_num(whole, posinf=0, neginf=0)))
    return wrap(type)(np.where(whole >= 2.0**63, whole - 2.0**64, whole).astype(np.int64)[()])


def widened(function: ArrayFunction, type: ScalarType) -> ArrayFunction:
    """`function` on floats of `type`. Types narrower than f32 compute in f32 and round once, as hardware does."""
    dtype = type.dtype
    if type.width >= 32:
        return lambda *operands: cast(function(*operands), dtype)[()]
    return lambda *operands: cast(function(*(cast(operand, np.float32) for operand in operands)), dtype)[()]


def bitcast(source: ScalarType, target: ScalarType) -> Convert:
    """Between two types of one width."""
    raw = f"u{source.dtype.itemsize}"

    def float_bits(value: Array) -> Array:
        return value.view(raw)

    read = float_bits if isinstance(source, FloatType) else unsigned(source)
    if isinstance(target, FloatType):
        return lambda value: read(value).view(target.dtype)
    store = wrap(target)
    return lambda value: store(read(value))


def check_shape(shape: Sequence[int], dtype: np.dtype) -> tuple[int, ...]:
    """`shape` as Python ints, or an error if an array of it cannot or should not be allocated."""
    sizes = tuple(map(int, shape))
    if min(sizes, default=0) < 0:
        raise MLIRError(f"a size cannot be negative, but the shape is {list(sizes)}")
    require_array(sizes, dtype.itemsize)
    return sizes


def slices(
    offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int], shape: Sequence[int]
) -> tuple[slice | EllipsisType, ...]:
    """The index that takes this window from an array. NumPy would clamp or wrap one that does not fit."""
    window: list[slice] = []
    for offset, size, stride, extent in zip(offsets, sizes, strides, shape):
        offset = int(offset)
        if stride == 1 and 0 <= offset <= (end := offset + size) <= extent:  # by far the most common
            window.append(slice(offset, end))
            continue
        last = offset + (size - 1) * stride
        if size > 0 and 0 <= offset < extent and 0 <= last < extent and (stride or size == 1):
            window.append(_slice_through(offset, last, stride))
        elif size == 0:
            window.append(slice(0, 0))
        else:
            offsets, sizes, strides = ([int(number) for number in part] for part in (offsets, sizes, strides))
            raise MLIRError(
                f"the slice at {offsets} with sizes {sizes} and strides {strides} does not fit the shape {list(shape)}"
            )
    return (*window, ...)


def _slice_through(first: int, last: int, stride: int) -> slice:
    if stride >= 0:
        return slice(first, last + 1, stride or 1)
    return slice(first, last - 1 if last > 0 else None, stride)  # a stop of -1 would count from the end
