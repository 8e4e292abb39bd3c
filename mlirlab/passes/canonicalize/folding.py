"""Constant folding. It runs the op's own kernel, so a folded program cannot disagree with the one that is run."""

from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.ir import (
    CONSTANT,
    ELEMENTWISE,
    ComplexType,
    DenseElements,
    Op,
    Region,
    ScalarType,
    TensorType,
    Type,
    Value,
    VectorType,
    element_of,
    shape_of,
)
from mlirlab.passes.common.scopes import is_transparent
from mlirlab.rewrite import Builder, constant_of, is_constant, pattern, replace
from mlirlab.runtime.run import evaluate

LARGEST_FOLDED = 256
"""In elements. Folding larger tensors would swell the text, unless all their elements are equal."""

_FOLDING_DIALECTS = ("arith.", "math.", "index.", "affine.", "tensor.", "vector.", "stablehlo.")
_NEVER_FOLDED = (
    "tensor.empty",
    "tensor.parallel_insert_slice",
    "stablehlo.optimization_barrier",
    "stablehlo.custom_call",
    "stablehlo.composite",
)
_BROADCASTS = ("stablehlo.broadcast_in_dim", "stablehlo.broadcast", "tensor.splat", "vector.broadcast")
_REARRANGEMENTS = (
    *_BROADCASTS,
    "stablehlo.reshape",
    "stablehlo.transpose",
    "tensor.expand_shape",
    "tensor.collapse_shape",
    "tensor.extract_slice",
    "vector.shape_cast",
    "vector.transpose",
)


def splat_of(value: Value) -> Any:
    """The one number that all of a constant's elements equal, or None."""
    attribute = getattr(value.owner, "value", None)
    if isinstance(attribute, DenseElements):
        return attribute.splat if value.owner.has(CONSTANT) else None
    return constant_of(value) if isinstance(value.type, ScalarType) else None


def _can_be_constant(type: Type) -> bool:
    if isinstance(type, TensorType | VectorType):
        return type.is_static and isinstance(type.element, ScalarType) and getattr(type, "encoding", None) is None
    return isinstance(type, ScalarType) and not isinstance(type, ComplexType)


def _materialize(build: Builder, op: Op, data: Any, type: Any) -> Value | None:
    if op.name.startswith("stablehlo."):
        return build("stablehlo.constant", value=DenseElements(type, np.array(data, type.dtype)))
    return None if getattr(element_of(type), "sign", "") else arith.constant(build, data, type)


@pattern
def fold_constants(op: Op, build: Builder) -> list[Value] | None:
    """An op whose operands are all constants becomes a constant."""
    if not all(map(is_constant, op.operands)):
        return None
    if not op.name.startswith(_FOLDING_DIALECTS) or op.name in _NEVER_FOLDED or op.regions or op.own_effects():
        return None
    if not (op.results and all(_can_be_constant(result.type) for result in op.results)):
        return None
    if not (op.operands or op.name.startswith("affine.")):  # it is a constant already, or as short as one
        return None
    if (values := _folded_values(op)) is None:
        return None
    constants: list[Any] = [_materialize(build, op, data, result.type) for data, result in zip(values, op.results)]
    return None if None in constants else constants


def _folded_values(op: Op) -> list[Any] | None:
    splats = list(map(splat_of, op.operands))
    all_splats = all(splat is not None for splat in splats)
    if all_splats and op.name in _REARRANGEMENTS and len(splats) == 1:
        return splats
    if all_splats and op.has(ELEMENTWISE):
        operands = splats
    elif op.name not in _BROADCASTS and all(np.prod(shape_of(r.type)) <= LARGEST_FOLDED for r in op.results):
        operands = list(map(constant_of, op.operands))
    else:
        return None
    try:
        return None if any(operand is None for operand in operands) else evaluate(op, operands)
    except MLIRError:  # a division by zero, say: leave it to fail only if it is reached
        return None


def gather_constants(root: Op) -> bool:
    """Keep one of each constant, at the top of its function. Returns whether any were merged."""
    merged = False
    for op in root.walk():
        if not is_transparent(op):
            for region in op.regions:
                merged |= _gather(region)
    return merged


def _gather(region: Region) -> bool:
    first: dict[Any, Op] = {}
    constants = _constants_in(region)
    for op in constants:
        if first.setdefault(op.signature(), op) is not op:
            replace(op, first[op.signature()].results)
    for op in reversed(first.values()):
        if op is not region.entry.first:
            region.entry.insert(op, before=region.entry.first)
    return len(first) < len(constants)


def _constants_in(region: Region) -> list[Op]:
    found = []
    for op in (op for block in region.blocks for op in block):
        if op.has(CONSTANT) and not op.operands and not op.own_effects():
            found.append(op)
        elif is_transparent(op):
            found += [constant for inner in op.regions for constant in _constants_in(inner)]
    return found
