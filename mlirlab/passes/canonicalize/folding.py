"""Folding, and keeping one of each constant."""

from collections.abc import Hashable

from mlirlab.analysis.folding import folded_values, splat_of
from mlirlab.ir import CONSTANT, Foldable, Op, Region, Value, rewriter
from mlirlab.passes.common.constants import can_materialize, materialize
from mlirlab.passes.common.scopes import is_transparent
from mlirlab.rewrite import Builder, Decline, constant_of, is_constant, pattern


@pattern
def fold_constants(op: Op, build: Builder) -> list[Value] | None:
    """An op whose operands are all constants becomes a constant."""
    if not op.operands or not all(map(is_constant, op.operands)):  # one with no operands is as short as a constant
        return None
    if not all(can_materialize(op, result.type) for result in op.results):
        return None
    values = folded_values(op, splat_of, constant_of)
    if values is None:
        return None
    return [materialize(build, op, data, result.type) for data, result in zip(values, op.results)]


@pattern
def fold_to_existing_value(op: Foldable, build: Builder) -> Value | None:
    """An op that gives a value which exists already, such as a reshape to the same shape."""
    value = op.fold(splat_of)
    if isinstance(value, Value) and value.type != op.result.type:
        raise Decline(f"it folds to a value of type {value.type}, but its users expect {op.result.type}")
    return None if value is op.result else value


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
