"""Holds what a user's evaluator returns to the op's result types. Later ops trust those, and so does folding."""

from collections.abc import Sequence
from functools import wraps

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import ELEMENTWISE, LANEWISE, Evaluator, IndexType, IntegerType, Op, ScalarType, TensorType, Type
from mlirlab.ir.types import FloatType, VectorType, element_of, i1
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import RunsOnLanes
from mlirlab.runtime.poison import Poisoned


def check_results_of(cls: type[Op]) -> None:
    """From now on, the class's evaluator is checked each time that it runs."""
    semantics = cls.semantics
    if semantics is Op.semantics or not cls.schema.results:
        return

    @wraps(semantics)
    def checked_semantics(op: Op) -> Evaluator:
        if type(op) is not cls:  # a subclass builds on it, and has results of its own
            return semantics(op)
        return _checked(op, semantics(op))

    setattr(cls, "semantics", checked_semantics)  # noqa: B010  (a type checker lets no method be assigned)


def _checked(op: Op, evaluator: Evaluator) -> Evaluator:
    op.require(callable(evaluator), "its semantics must return the function that computes it")

    exact = _exact_class(op.result.type) if op.schema.has_one_result else None

    def one_result(*arguments: object) -> object:
        outcome = evaluator(*arguments)
        if type(outcome) is exact:  # which keeps a scalar loop quick
            return outcome
        return _conformed(op, outcome, op.result.type)

    def all_results(*arguments: object) -> object:
        outcomes = evaluator(*arguments)
        if not op.results:
            return ()
        if not isinstance(outcomes, Sequence | np.ndarray) or len(outcomes) != len(op.results):
            raise MLIRError(f"its evaluator must return a list of {plural(len(op.results), 'value')}")
        return tuple(_conformed(op, outcome, result.type) for outcome, result in zip(outcomes, op.results))

    return one_result if op.schema.has_one_result else all_results


def _exact_class(of_type: Type) -> type | None:
    """The class of NumPy scalars whose every instance is a value of this type. An i4 has none."""
    if isinstance(of_type, FloatType | IntegerType | IndexType) and of_type.width == 8 * of_type.dtype.itemsize:
        return of_type.dtype.type
    return None


def _conformed(op: Op, outcome: object, type: Type) -> object:
    """In the dtype of `type`. A value of a type that is not made of numbers may be anything."""
    element = element_of(type)
    if not isinstance(type, ScalarType | TensorType | VectorType) or not isinstance(element, ScalarType):
        return outcome
    if isinstance(outcome, Poisoned):  # a region handed it on
        return outcome
    data = np.asarray(outcome)
    if not _holds_numbers(data):
        raise MLIRError(f"its evaluator returned {outcome!r:.40}, which is no {type}")
    if not _takes_any_shape(op) and not _has_shape_of(data, type):
        raise MLIRError(f"its evaluator returned the shape {list(data.shape)}, which is no {type}")
    if isinstance(element, IntegerType | IndexType) and element != i1 and data.dtype.kind in "iuO":
        is_exact = data.dtype == element.dtype and element.width == 8 * data.itemsize
        return data[()] if is_exact else numerics.wrap(element)(data[()])
    return data.astype(element.dtype, copy=False)[()]


def _holds_numbers(data: np.ndarray) -> bool:
    if data.dtype == object:  # as integers of over 64 bits are
        return all(isinstance(item, int) for item in data.flat)
    return data.dtype.kind not in "SU"


def _takes_any_shape(op: Op) -> bool:
    """It may be given an array for a scalar, or one number for all the elements of a constant."""
    return op.has(ELEMENTWISE | LANEWISE) or isinstance(op, RunsOnLanes)


def _has_shape_of(data: np.ndarray, type: Type) -> bool:
    return type.admits(data.shape) if isinstance(type, TensorType | VectorType) else data.ndim == 0
