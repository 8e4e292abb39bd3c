"""Tells the NaNs that a program computes from those that it only carries about."""

import numpy as np

from mlirlab.ir import CONSTANT, Array, ComplexType, FloatType, Op, Type, Value, element_of
from mlirlab.runtime.keeping import poisoned_lanes
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.undefined import is_undefined
from mlirlab.runtime.values import RuntimeValue


def numbers_of(held: RuntimeValue) -> Array:
    """Without the lanes that are poison."""
    if isinstance(held, Poisoned):
        return np.asarray(held.data)[~poisoned_lanes(held)]
    return np.asarray(held)


def has_nan(numbers: Array) -> bool:
    return bool(np.any(numbers != numbers))


def has_computed_nan(numbers: Array, type: Type) -> bool:
    """The filler of an empty tensor is a NaN too, but is often masked off again."""
    element, nans = element_of(type), numbers != numbers
    if isinstance(element, FloatType | ComplexType):
        nans = nans & ~is_undefined(numbers, element)
    return bool(np.any(nans))


def is_literal(op: Op, literals: set[Value]) -> bool:
    """Whether a NaN in its result is just a constant, which is often never selected."""
    return op.has(CONSTANT) or (bool(op.operands) and literals.issuperset(op.operands))
