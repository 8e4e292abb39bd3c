"""What Python passes for the torch dialect's types, and what it gets back."""

from contextlib import suppress

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.torch.types import (
    BOOL,
    DEVICE,
    FLOAT,
    INT,
    NONE,
    NUMBER,
    STR,
    UNKNOWN_DTYPE,
    CompoundType,
    ListType,
    MutableTensorType,
    OptionalType,
    PlainType,
    TupleType,
    ValueTensorType,
)
from mlirlab.ir import ScalarType, ShapedType, TensorType, Type, f64, i1, i64
from mlirlab.runtime.arguments import Mismatch, as_buffer, to_python, to_runtime
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

BUILTIN_SCALARS: dict[Type, ScalarType] = {INT: i64, FLOAT: f64, BOOL: i1}


def _untyped_array(type: ShapedType, value: object) -> np.ndarray:
    if not isinstance(value, np.ndarray):
        raise Mismatch("its type does not say which dtype it has, so pass a NumPy array")
    if not type.admits(value.shape):
        raise Mismatch("")
    return value.view()


@to_runtime.register
def _value_tensor(type: ValueTensorType, value: object, run: Run) -> RuntimeValue:
    if type.element != UNKNOWN_DTYPE:
        return to_runtime(TensorType(type.shape, type.element, type.ranked), value, run)
    array = _untyped_array(type, value)
    array.flags.writeable = False
    return array


@to_runtime.register
def _mutable_tensor(type: MutableTensorType, value: object, run: Run) -> RuntimeValue:
    if not isinstance(type.element, ScalarType):
        return _untyped_array(type, value)
    return _untyped_array(type, as_buffer(value, type.element, run))


@to_runtime.register
def _plain(type: PlainType, value: object, run: Run) -> RuntimeValue:
    if type == NUMBER:
        type = INT if isinstance(value, int | np.integer) else FLOAT
    if type in BUILTIN_SCALARS:
        return np.asarray(to_runtime(BUILTIN_SCALARS[type], value, run)).item()
    if (type == NONE and value is None) or (type in (STR, DEVICE) and isinstance(value, str)):
        return value
    raise Mismatch("")


@to_runtime.register
def _compound(type: CompoundType, value: object, run: Run) -> RuntimeValue:
    if isinstance(type, ListType) and isinstance(value, list | tuple):
        return [to_runtime(type.members[0], item, run) for item in value]
    if isinstance(type, TupleType) and isinstance(value, list | tuple) and len(value) == len(type.members):
        return tuple(to_runtime(member, item, run) for member, item in zip(type.members, value))
    if isinstance(type, ListType | TupleType):
        raise Mismatch("")
    for choice in (NONE, *type.members) if isinstance(type, OptionalType) else type.members:
        with suppress(Mismatch):
            return to_runtime(choice, value, run)
    raise Mismatch("")


@to_python.register(PlainType)
@to_python.register(CompoundType)
def _result(type: Type, value: object) -> object:
    """Numbers become NumPy's, like those of every other dialect."""
    if isinstance(value, list | tuple):
        items = [_result(type, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.ndarray):
        return np.array(value)
    return np.array(value)[()] if isinstance(value, int | float) else value


@random_value.register
def _random_plain(type: PlainType, rng: np.random.Generator) -> object:
    if type not in BUILTIN_SCALARS:
        raise MLIRError(f"there is no random value of type {type}: pass the arguments yourself")
    return random_value(BUILTIN_SCALARS[type], rng)
