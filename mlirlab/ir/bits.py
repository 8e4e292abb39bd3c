"""How numbers of each type are stored in arrays, in bytes and in text.

An integer of an odd width lives in the next larger dtype, sign-extended (zero-extended for `uiN`).
One wider than 64 bits is a Python int in an object array.
"""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.arrays import Array, Number
from mlirlab.ir.types import ComplexType, FloatType, IntegerType, ScalarType, ShapedType, i1, scalar_of


def is_unsigned(type: ScalarType) -> bool:
    return isinstance(type, IntegerType) and (type.sign == "u" or type == i1)


def from_integers(values: Sequence[int], type: ScalarType) -> np.ndarray:
    """Python ints, wrapped to the width of `type`."""
    count = 2**type.width
    lowest = 0 if is_unsigned(type) else -(count // 2)
    return np.array([(value - lowest) % count + lowest for value in values], type.dtype)


def float_limits(dtype: np.dtype) -> np.finfo:
    """`np.finfo`, also for the small floats. ml_dtypes can take seconds to import, so only those pay for it."""
    if issubclass(dtype.type, np.inexact):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)


def byte_width(type: ScalarType) -> int:
    return (type.width + 7) // 8


def _fills_its_dtype(type: ScalarType) -> bool:
    return not isinstance(type, IntegerType) or (type.dtype != object and type.width == 8 * type.dtype.itemsize)


def check_byte_count(count: int, type: ShapedType) -> None:
    size = byte_width(scalar_of(type))
    if count not in (size, size * type.size) and not (type.element == i1 and count == (type.size + 7) // 8):
        raise MLIRError(f"this holds {count} bytes, but {type} takes {size * type.size}")


def from_bytes(raw: bytes, type: ShapedType) -> np.ndarray:
    """The array that a hex literal stands for; 0-d if it holds one element for all."""
    check_byte_count(len(raw), type)
    element = scalar_of(type)
    size = byte_width(element)
    if element == i1 and len(raw) == (type.size + 7) // 8:
        flat = np.unpackbits(np.frombuffer(raw, np.uint8), count=type.size, bitorder="little").astype(bool)
    elif _fills_its_dtype(element):
        flat = np.frombuffer(raw, element.dtype)
    else:
        flat = from_integers([int.from_bytes(raw[k : k + size], "little") for k in range(0, len(raw), size)], element)
    return flat.reshape(type.shape if flat.size == type.size else ())


def to_bytes(array: np.ndarray, element: ScalarType) -> bytes:
    if _fills_its_dtype(element) or element == i1:
        return array.tobytes()
    return b"".join((int(value) % (1 << element.width)).to_bytes(byte_width(element), "little") for value in array.flat)


def number_text(value: Number | Array, type: ScalarType) -> str:
    """A literal that reads back as exactly this value."""
    if isinstance(type, ComplexType):
        return f"({number_text(value.real, type.part)},{number_text(value.imag, type.part)})"
    if not isinstance(type, FloatType):
        return ("true" if value else "false") if type == i1 else str(int(value))
    stored = type.dtype.type(value)
    number = float(stored)
    if not np.isfinite(number):
        return f"0x{stored.tobytes()[::-1].hex().upper()}"
    text = f"{number:.6e}"
    with np.errstate(over="ignore"):
        if type.dtype.type(float(text)) == stored:
            return text
    text = f"{number:.9g}" if type.width <= 32 else repr(number)
    mantissa, e, exponent = text.partition("e")
    return text if "." in mantissa else f"{mantissa}.0{e}{exponent}"
