"""NumPy's dtypes as MLIR's types."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import ComplexType, FloatType, IntegerType, ScalarType, TensorType, i1

_FLOATS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
_COMPLEX_PARTS = {"complex64": "f32", "complex128": "f64"}


def tensor_type(shape: Sequence[int], dtype: np.dtype) -> TensorType:
    return TensorType(tuple(map(int, shape)), _element_type(dtype))


def _element_type(dtype: np.dtype) -> ScalarType:
    if dtype.kind == "b":
        return i1
    if dtype.kind in "iu":
        return IntegerType(8 * dtype.itemsize, "u" if dtype.kind == "u" else "")
    if dtype.name in _FLOATS:
        return FloatType(_FLOATS[dtype.name])
    if dtype.name in _COMPLEX_PARTS:
        return ComplexType(FloatType(_COMPLEX_PARTS[dtype.name]))
    raise MLIRError(f"StableHLO has no type for an array of {dtype.name}", hint="use booleans, integers or floats")


def is_float(dtype: np.dtype) -> bool:
    return dtype.name in _FLOATS


def summing_dtype(dtype: np.dtype) -> np.dtype:
    """Sums of 16-bit floats would soon stop growing, so NumPy adds them in 32 bits."""
    return np.dtype(np.float32) if is_float(dtype) and dtype.itemsize == 2 else dtype
