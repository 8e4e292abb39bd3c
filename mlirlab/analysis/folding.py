"""What an op gives on known operands. Its own evaluator is run, so a folded program cannot disagree with a run."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import (
    BROADCASTS,
    CONSTANT,
    ELEMENTWISE,
    NEVER_FOLDED,
    REARRANGES,
    Array,
    ComplexType,
    DenseElements,
    IntegerType,
    KnownValues,
    Op,
    ScalarType,
    TensorType,
    Type,
    Value,
    VectorType,
    element_of,
    i1,
    scalar_of,
    shape_of,
)
from mlirlab.rewrite import Decline, constant_of
from mlirlab.runtime import numerics
from mlirlab.runtime.run import evaluate

LARGEST_FOLDED = 256
"""In elements. Folding larger tensors would swell the text, unless all their elements are equal."""


def elements_of(value: Value) -> DenseElements | None:
    """The attribute of a constant tensor or vector."""
    op = value.defining_op
    attribute = op.schema.contents(op).get("value") if op and op.has(CONSTANT) else None
    return attribute if isinstance(attribute, DenseElements) else None


def splat_of(value: Value) -> Array | None:
    """The one number that all of a constant's elements equal, or None."""
    if isinstance(value.type, ScalarType):
        return constant_of(value)
    elements = elements_of(value)
    return None if elements is None else elements.splat


def can_be_constant(type: Type) -> bool:
    if isinstance(type, TensorType) and type.encoding is not None:
        return False
    if isinstance(type, TensorType | VectorType):
        return type.is_static and isinstance(element_of(type), ScalarType)
    return isinstance(type, ScalarType) and not isinstance(type, ComplexType)


def folded_values(op: Op, known_splat: KnownValues, known_data: KnownValues) -> Sequence[Array] | None:
    """For each result its elements, or the one number that they all are. None if the op is not to be folded.

    Raises Decline for a user's op whose evaluator does not give what its types say.
    """
    if op.dialect is None or op.dialect.constant is None:
        return None
    if op.has(NEVER_FOLDED) or op.regions or op.own_effects():
        return None
    if not op.results or not all(can_be_constant(result.type) for result in op.results):
        return None
    splats = [splat for splat in map(known_splat, op.operands) if splat is not None]
    if len(splats) == len(op.operands):
        if op.has(REARRANGES | BROADCASTS) and len(splats) == 1:
            return splats
        if op.has(ELEMENTWISE) and (numbers := _evaluated(op, splats)):
            return numbers
    if op.has(BROADCASTS) or any(math.prod(shape_of(result.type)) > LARGEST_FOLDED for result in op.results):
        return None
    known = [data for data in map(known_data, op.operands) if data is not None]
    return _evaluated(op, known) if len(known) == len(op.operands) else None


def _evaluated(op: Op, operands: Sequence[Array]) -> Sequence[Array] | None:
    try:
        outcomes = evaluate(op, operands)
    except MLIRError:  # a division by zero, say: leave it to fail only if it is reached
        return None
    if len(outcomes) != len(op.results):
        raise Decline(f"its evaluator returned {plural(len(outcomes), 'value')}, not {len(op.results)}")
    return [_conformed(np.asarray(outcome), result.type) for outcome, result in zip(outcomes, op.results)]


def _conformed(data: Array, type: Type) -> Array:
    """A user's evaluator may compute in another dtype than that of its result."""
    element = scalar_of(type)
    holds_numbers = data.dtype == element.dtype or np.can_cast(data.dtype, np.complex128, "same_kind")
    if not holds_numbers or data.shape not in ((), shape_of(type)):
        raise Decline(f"its evaluator returned {data.dtype} in the shape {list(data.shape)}, which is no {type}")
    if isinstance(element, IntegerType) and element != i1 and data.dtype.kind in "iu":
        return numerics.wrap(element)(data[()])
    return data.astype(element.dtype)[()]
