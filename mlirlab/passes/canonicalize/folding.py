"""Folding. It runs the op's own evaluator, so a folded program cannot disagree with the one that is run."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import arith
from mlirlab.ir import (
    BROADCASTS,
    CONSTANT,
    ELEMENTWISE,
    NEVER_FOLDED,
    REARRANGES,
    Array,
    ComplexType,
    DenseElements,
    Foldable,
    IntegerType,
    Op,
    Region,
    ScalarType,
    TensorType,
    Type,
    Value,
    VectorType,
    element_of,
    i1,
    rewriter,
    scalar_of,
    shape_of,
)
from mlirlab.ir.attributes import constant_attribute
from mlirlab.ir.registry import find_op
from mlirlab.passes.common.scopes import is_transparent
from mlirlab.rewrite import Builder, Decline, constant_of, is_constant, pattern
from mlirlab.runtime import numerics
from mlirlab.runtime.run import evaluate

LARGEST_FOLDED = 256
"""In elements. Folding larger tensors would swell the text, unless all their elements are equal."""


def splat_of(value: Value) -> Array | None:
    """The one number that all of a constant's elements equal, or None."""
    op = value.defining_op
    if op is None or not op.has(CONSTANT):
        return None
    if isinstance(value.type, ScalarType):
        return constant_of(value)
    attribute = op.schema.contents(op).get("value")
    return attribute.splat if isinstance(attribute, DenseElements) else None


@pattern
def fold_constants(op: Op, build: Builder) -> list[Value] | None:
    """An op whose operands are all constants becomes a constant."""
    if not all(map(is_constant, op.operands)):
        return None
    if not op.operands:  # it is a constant already, or as short as one
        return None
    constant_name = op.dialect.constant if op.dialect else None
    if constant_name is None or op.has(NEVER_FOLDED) or op.regions or op.own_effects():
        return None
    if not op.results or not all(_can_be_constant(result.type, constant_name) for result in op.results):
        return None
    values = _folded_values(op)
    if values is None:
        return None
    return [_materialize(build, constant_name, data, result.type) for data, result in zip(values, op.results)]


@pattern
def fold_to_existing_value(op: Foldable, build: Builder) -> Value | None:
    """An op that gives a value which exists already, such as a reshape to the same shape."""
    value = op.fold(splat_of)
    if isinstance(value, Value) and value.type != op.result.type:
        raise Decline(f"it folds to a value of type {value.type}, but its users expect {op.result.type}")
    return None if value is op.result else value


def _can_be_constant(type: Type, constant_name: str) -> bool:
    element = element_of(type)
    if isinstance(element, IntegerType) and element.sign and find_op(constant_name) is arith.Constant:
        return False  # arith has only signless integers
    if isinstance(type, TensorType) and type.encoding is not None:
        return False
    if isinstance(type, TensorType | VectorType):
        return type.is_static and isinstance(element, ScalarType)
    return isinstance(type, ScalarType) and not isinstance(type, ComplexType)


def _materialize(build: Builder, constant_name: str, data: Array, type: Type) -> Value:
    if find_op(constant_name) is arith.Constant:
        return arith.constant(build, data, type)
    try:
        constant = build.op(constant_name, value=constant_attribute(data, type), type=type)
        constant.verify()
    except MLIRError as error:
        raise Decline(f"its result is known, but {constant_name} cannot hold it: {error.message}") from None
    return constant.result


def _folded_values(op: Op) -> Sequence[Array] | None:
    """For each result its elements, or the one number that they all are."""
    splats = [splat for splat in map(splat_of, op.operands) if splat is not None]
    if len(splats) == len(op.operands):
        if op.has(REARRANGES | BROADCASTS) and len(splats) == 1:
            return splats
        if op.has(ELEMENTWISE) and (numbers := _evaluated(op, splats)):
            return numbers
    if op.has(BROADCASTS) or any(math.prod(shape_of(result.type)) > LARGEST_FOLDED for result in op.results):
        return None
    known = [data for data in map(constant_of, op.operands) if data is not None]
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


def gather_constants(root: Op) -> bool:
    """Keep one of each constant, at the top of its function. Returns whether any were merged."""
    merged = False
    for op in root.walk():
        if op is root or not is_transparent(op):
            for region in op.regions:
                merged |= _gather(region)
    return merged


def _gather(region: Region) -> bool:
    first_of_kind: dict[Hashable, Op] = {}
    constants = _constants_in(region)
    for op in constants:
        first = first_of_kind.setdefault(op.signature(), op)
        if first is not op:
            rewriter.replace(op, first.results)
    for op in reversed(first_of_kind.values()):
        if op is not region.entry.first:
            rewriter.insert(op, region.entry, before=region.entry.first)
    return len(first_of_kind) < len(constants)


def _constants_in(region: Region) -> list[Op]:
    found = []
    for op in (op for block in region.blocks for op in block):
        if op.has(CONSTANT) and not op.operands and not op.own_effects():
            found.append(op)
        elif is_transparent(op):
            found += [constant for inner in op.regions for constant in _constants_in(inner)]
    return found
