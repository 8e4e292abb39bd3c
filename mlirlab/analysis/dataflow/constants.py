"""Constant propagation: which values are the same on every run."""

from collections.abc import Sequence

from mlirlab.analysis.dataflow.forward import ForwardAnalysis
from mlirlab.analysis.folding import can_be_constant, elements_of, folded_values
from mlirlab.ir import CONSTANT, Array, DenseElements, Op, Value
from mlirlab.ir.attributes import Attribute, attribute_data, attribute_text, constant_attribute
from mlirlab.rewrite import Decline, constant_of

Constant = Attribute | None
"""None for a value that may vary. Attributes compare by their bits, so a NaN equals itself and 0.0 is not -0.0."""
_LONGEST_SHOWN = 40  # characters
_MOST_SHOWN = 16  # elements


class Constants(ForwardAnalysis[Constant]):
    def unknown(self, value: Value) -> Constant:
        return None

    def join(self, first: Constant, second: Constant) -> Constant:
        return first if first == second else None

    def transfer(self, op: Op, operands: Sequence[Constant]) -> Sequence[Constant] | None:
        if op.has(CONSTANT) and not op.operands:
            return [_held_by(result) for result in op.results]
        known = {operand: fact for operand, fact in zip(op.operands, operands) if fact is not None}
        if not op.operands or any(operand not in known for operand in op.operands):
            return None
        try:
            results = folded_values(op, lambda value: _splat(known[value]), lambda value: attribute_data(known[value]))
        except Decline:
            return None
        if results is None:
            return None
        return [constant_attribute(data, result.type) for data, result in zip(results, op.results)]

    def constant(self, fact: Constant, value: Value) -> Array | None:
        if fact is None:
            return None
        number = _splat(fact)
        return attribute_data(fact) if number is None else number

    def describe(self, fact: Constant, value: Value) -> str:
        if fact is None:
            return "may vary"
        if not isinstance(fact, DenseElements):
            return f"= {attribute_text(fact).partition(' : ')[0]}"
        is_short = (fact.splat is not None or fact.type.size <= _MOST_SHOWN) and len(fact.literal()) <= _LONGEST_SHOWN
        return f"= {fact.literal()}" if is_short else "is constant"


def _splat(attribute: Attribute) -> Array | None:
    """The one number in it."""
    return attribute.splat if isinstance(attribute, DenseElements) else attribute_data(attribute)


def _held_by(constant: Value) -> Constant:
    if not can_be_constant(constant.type):
        return None
    elements = elements_of(constant)
    if elements is not None and elements.type == constant.type:
        return elements  # as it is, since it may be a model's weights
    data = constant_of(constant)
    return None if data is None else constant_attribute(data, constant.type)
