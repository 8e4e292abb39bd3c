"""NumPy's promotion and broadcasting, which StableHLO wants spelled out: an op's operands have one type."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from mlirlab.dialects import stablehlo as hlo
from mlirlab.frontends.tracing.dtypes import tensor_type
from mlirlab.frontends.tracing.tracer import Operand, Tracer, rule_for

PythonType = type[int] | type[float] | type[complex]
_PYTHON_TYPES: dict[str, PythonType] = {"i": int, "f": float, "c": complex}


def _stays_python(name: str) -> Callable[..., Tracer]:
    def operator(self: PythonNumber, *others: Operand) -> Tracer:
        result: Tracer = getattr(Tracer, name)(self, *others)
        is_python = all(python_type(other) for other in others)
        return PythonNumber(result._trace, result.value) if is_python else result

    return operator


class PythonNumber(Tracer):
    """An argument that was an int or a float, and so has no dtype of its own: a float32 times it is a float32."""

    __add__ = __iadd__ = _stays_python("__add__")
    __sub__ = __isub__ = _stays_python("__sub__")
    __mul__ = __imul__ = _stays_python("__mul__")
    __truediv__ = __itruediv__ = _stays_python("__truediv__")
    __floordiv__ = __ifloordiv__ = _stays_python("__floordiv__")
    __mod__ = __imod__ = _stays_python("__mod__")
    __pow__ = __ipow__ = _stays_python("__pow__")
    __radd__, __rsub__, __rmul__ = map(_stays_python, ["__radd__", "__rsub__", "__rmul__"])
    __rtruediv__, __rfloordiv__ = map(_stays_python, ["__rtruediv__", "__rfloordiv__"])
    __rmod__, __rpow__ = map(_stays_python, ["__rmod__", "__rpow__"])
    __neg__, __pos__, __abs__ = map(_stays_python, ["__neg__", "__pos__", "__abs__"])


def python_type(operand: object) -> PythonType | None:
    """For a number that takes the dtype of the array beside it."""
    if isinstance(operand, PythonNumber):
        return _PYTHON_TYPES[operand.dtype.kind]
    return next((kind for kind in _PYTHON_TYPES.values() if type(operand) is kind), None)


def dtype_of(operand: Operand) -> np.dtype:
    return operand.dtype if isinstance(operand, Tracer) else np.asarray(operand).dtype


@rule_for(np.result_type)
def result_type(*operands: Operand) -> np.dtype:
    def stand_in(operand: Operand) -> DTypeLike | complex:
        if kind := python_type(operand):
            return kind()
        return operand if isinstance(operand, np.dtype | type | str) else dtype_of(operand)

    return np.result_type(*map(stand_in, operands))


def converted(operands: Sequence[Operand], dtypes: Sequence[np.dtype]) -> list[Tracer]:
    """Plain arrays become constants, in the right dtype at once."""
    some = next(operand for operand in operands if isinstance(operand, Tracer))
    return [
        operand.astype(dtype) if isinstance(operand, Tracer) else some.constant(operand, dtype)
        for operand, dtype in zip(operands, dtypes)
    ]


def alike(operands: Iterable[Operand], dtype: DTypeLike | None = None) -> list[Tracer]:
    """All in one dtype, for a function that takes a Python number as an array like any other."""
    listed = list(operands)
    common = np.result_type(*map(dtype_of, listed)) if dtype is None else np.dtype(dtype)
    return converted(listed, [common] * len(listed))


def floating(array: Tracer) -> Tracer:
    return array.astype(np.float64) if array.dtype.kind in "biu" else array


def traced(*operands: Operand) -> list[Tracer]:
    """Each in its own dtype."""
    return converted(operands, [*map(dtype_of, operands)])


@rule_for(np.broadcast_to)
def broadcast_to(array: Tracer, shape: int | Sequence[int]) -> Tracer:
    wanted = np.broadcast_to(array.blank(), shape).shape
    return spread(array, wanted, range(len(wanted) - array.ndim, len(wanted)))


def spread(array: Tracer, shape: Sequence[int], dims: Sequence[int]) -> Tracer:
    """Broadcast, with the array's dimensions going to `dims`."""
    if array.shape == tuple(shape):
        return array
    return array.emit(hlo.BroadcastInDim, array, broadcast_dimensions=tuple(dims), type=tensor_type(shape, array.dtype))


@rule_for(np.broadcast_arrays)
def broadcast_arrays(*operands: Operand) -> tuple[Tracer, ...]:
    arrays = traced(*operands)
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return tuple(broadcast_to(array, shape) for array in arrays)
