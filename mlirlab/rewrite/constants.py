"""The numbers that constant ops hold."""

from typing import cast, overload

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import CONSTANT, USES_RUN, Array, Op, ScalarType, Value, element_of


def is_constant(value: Value) -> bool:
    return isinstance(value.owner, Op) and value.owner.has(CONSTANT)


@overload
def constant_of(value: Value) -> Array | None: ...
@overload
def constant_of(value: Value | int) -> Array | int | None: ...
def constant_of(value: Value | int) -> Array | int | None:
    """The number or array that a constant op gives this value, or None."""
    if not isinstance(value, Value):
        return value
    op = value.defining_op
    if op is None or not op.has(CONSTANT) or op.has(USES_RUN) or op.operands or op.refusal():
        return None
    try:
        data = op.semantics()()
    except MLIRError:  # its data was elided
        return None
    element = element_of(value.type)
    if isinstance(element, ScalarType) and not (isinstance(data, Array | np.generic) and data.dtype == element.dtype):
        return np.asarray(data).astype(element.dtype)[()]  # a user's op may give a Python number, or another dtype
    return cast(Array, data)


def integer_of(value: Value | int) -> int | None:
    """For an index or an integer scalar."""
    number = constant_of(value)
    return None if number is None else int(number)
