"""Seeded random arguments. A dialect with types of its own registers them with `random_value`."""

from functools import singledispatch

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function, element_of, shape_of
from mlirlab.ir.traits import ELEMENTWISE, MAY_FAIL
from mlirlab.ir.types import DYNAMIC, ComplexType, FloatType, ScalarType, ShapedType, TupleType, Type, i1, stored_type
from mlirlab.runtime.launch import parameters
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.run import guarded

RANDOM_SIZE = 4
"""What every `?` becomes in a random input. They are all alike because many must be equal."""
_DRAWN_AT_ONCE = 1 << 22  # numbers are drawn in 64 bits, which can be eight times the size of the array


def random_arguments(function: Function, seed: int = 0) -> list[object]:
    rng = np.random.default_rng(seed)
    with guarded(function):
        values = [random_value(parameter.type, rng) for parameter in parameters(function)]
    divides = any(op.has(ELEMENTWISE) and op.has(MAY_FAIL) for op in function.walk())
    for value in values if divides else ():
        if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
            value[value == 0] = 1  # or nearly every run would end in a division by zero
    return values


@singledispatch
def random_value(type: Type, rng: np.random.Generator) -> object:
    """Small integers, which can serve as indices and counts, and floats around zero."""
    if isinstance(type, TupleType):
        return tuple(random_value(member, rng) for member in type.members)
    element = element_of(type)
    lanes = shape_of(element)  # of a memref's vectors
    element = stored_type(element_of(element))
    if not isinstance(element, ScalarType):
        raise MLIRError(f"there is no random value of type {type}: pass the arguments yourself")
    sizes = [RANDOM_SIZE if size == DYNAMIC else size for size in (*shape_of(type), *lanes)]
    array = np.empty(check_shape(sizes, element.dtype), element.dtype)
    flat = array.reshape(-1)
    for start in range(0, flat.size, _DRAWN_AT_ONCE):
        part = flat[start : start + _DRAWN_AT_ONCE]
        part[:] = _draw(element, part.size, rng, isinstance(type, ShapedType)).astype(element.dtype)
    return array if isinstance(type, ShapedType) else array[()]


def _draw(element: ScalarType, count: int, rng: np.random.Generator, may_be_zero: bool) -> np.ndarray:
    if isinstance(element, ComplexType):
        return rng.standard_normal(count) + 1j * rng.standard_normal(count)
    if isinstance(element, FloatType):
        return rng.standard_normal(count)
    lowest = 0 if may_be_zero or element == i1 else 1
    return rng.integers(lowest, min(RANDOM_SIZE, 1 << max(element.width - 1, 1)), count)
