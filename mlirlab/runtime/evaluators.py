"""An op's evaluator, with the checks that all ops share around it."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, as_mlir_error
from mlirlab.ir import Evaluator, Mixed, Op, Type, Value
from mlirlab.ir.fields import MANY, MIXED
from mlirlab.ir.traits import PASSES_POISON, TERMINATOR
from mlirlab.ir.types import ComplexType, ScalarType, ShapedType, TensorType, VectorType
from mlirlab.runtime.interfaces import ClaimsSizes, TakesTensorsOfVectors
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import ArrayFunction, check_shape
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.values import results_of


def array_function_of(op: Op) -> ArrayFunction:
    """The evaluator of an op that takes numbers and has one result, such as an addition."""
    return cast(ArrayFunction, evaluator_of(op))


def evaluator_of(op: Op) -> Evaluator:
    """The op's evaluator, or one that raises why there is none: an op that is never reached does no harm."""
    try:
        return _checked_evaluator(op)
    except MLIRError:
        return lambda *arguments: _checked_evaluator(op)(*arguments)  # by then a limit may have been raised


def hands_back_operands(op: Op) -> bool:
    """True of a return or a yield, which needs no evaluator."""
    return op.has(TERMINATOR) and type(op).semantics is Op.semantics and not op.refusal()


def argument_packer(op: Op) -> Callable[[Sequence[object]], list[object]]:
    """From a value for each operand to what the evaluator takes for each operand field."""
    fields = [(field.arity, field.span(op), field.value_in(op)) for field in op.schema.operands]

    def pack(values: Sequence[object]) -> list[object]:
        arguments: list[object] = []
        for arity, span, items in fields:
            given = values[span]
            if arity == MIXED:
                dynamic = iter(given)
                arguments.append(tuple(next(dynamic) if isinstance(x, Value) else x for x in cast(Mixed, items)))
            elif arity == MANY:
                arguments.append(tuple(given))
            else:
                arguments.append(given[0] if given else None)
        return arguments

    return pack


def _checked_evaluator(op: Op) -> Evaluator:
    try:
        if reason := op.refusal():
            raise op.error(reason)
        for result in op.results:
            _require_storable(result.type)
        _refuse_tensors_of_vectors(op)
        return _checking_shapes(op, op.semantics()) if _claims_sizes(op) else op.semantics()
    except Exception as error:
        failure = as_mlir_error(error, op.name, op.location)
    if isinstance(failure, CannotRun):
        raise failure
    raise CannotRun(failure.message, failure.location, notes=failure.notes, hint=failure.hint)


def _require_storable(type: Type) -> None:
    if isinstance(type, ComplexType):
        check_shape((), type.dtype)  # NumPy has none with parts narrower than f32
    elif isinstance(type, TensorType | VectorType) and type.is_static and isinstance(type.element, ScalarType):
        check_shape(type.shape, type.dtype)


def _refuse_tensors_of_vectors(op: Op) -> None:
    for value in op.operands + op.results:
        if isinstance(value.type, TensorType) and isinstance(value.type.element, VectorType):
            only_hands_on = op.has(PASSES_POISON)
            if not only_hands_on and not isinstance(op, TakesTensorsOfVectors):
                raise op.error(f"it cannot run on {value.type}, whose elements are vectors")


def _claims_sizes(op: Op) -> bool:
    """Whether a result's type may state a size that its operands' types leave open."""
    if isinstance(op, ClaimsSizes):
        return op.claims_sizes()
    if all(operand.type.is_static for operand in op.operands):
        return False
    inferred = op.infer() or ()
    implied = [inferred] if isinstance(inferred, Type) else inferred
    return any(result.type != type for result, type in zip(op.results, implied))


def _checking_shapes(op: Op, evaluator: Evaluator) -> Evaluator:
    """Later evaluators trust a static size, and would broadcast an array of another."""

    def checked(*arguments: object) -> object:
        outcome = evaluator(*arguments)
        for value, result in zip(results_of(op, outcome), op.results):
            value = data_of(value)
            if not (isinstance(value, np.ndarray | np.generic | MemRef) and isinstance(result.type, ShapedType)):
                continue
            if not result.type.admits(value.shape):
                raise MLIRError(f"the result has the shape {list(value.shape)}, but its type is {result.type}")
        return outcome

    return checked
