"""The contents of an empty tensor: a value that is easy to spot if it reaches a result.

For floats it is a NaN with a payload of our own, which arithmetic hands on.
"""

from typing import Any

import numpy as np

from mlirlab.ir.types import ComplexType, FloatType, ScalarType
from mlirlab.runtime.numerics import wrap

_NAN_BITS = {"f16": 0x7E5A, "bf16": 0x7FDA, "f32": 0x7FDA_5A5A, "f64": 0x7FFB_4B4B_4000_0000}
_INTEGER_BITS = 0xA5A5_A5A5_A5A5_A5A5


def undefined(type: ScalarType) -> Any:
    if isinstance(type, ComplexType):
        return np.array([undefined(type.part)] * 2).view(type.dtype)[0]
    if not isinstance(type, FloatType):
        return wrap(type)(np.uint64(_INTEGER_BITS))
    if type.name in _NAN_BITS:
        return np.array(_NAN_BITS[type.name], f"u{type.dtype.itemsize}").view(type.dtype)[()]
    return type.dtype.type(np.nan)


def is_undefined(array: np.ndarray, type: ScalarType) -> Any:
    """For each element. False for the types so narrow that a computed value could look undefined by chance."""
    if isinstance(type, ComplexType):
        return is_undefined(array.real, type.part)
    if isinstance(type, FloatType):
        if type.name not in _NAN_BITS:
            return np.False_
        but_sign = (1 << type.width - 1) - 1
        return array.view(f"u{array.itemsize}") & but_sign == _NAN_BITS[type.name]
    return type.width >= 32 and array == undefined(type)


def holds_undefined(array: np.ndarray, type: ScalarType) -> bool:
    return bool(np.any(is_undefined(array, type)))
