"""For `upgrade`. Until early 2025, sizes, zero points and multipliers were attributes; today they are operands."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.tosa.constants import Const, constant_shape
from mlirlab.dialects.tosa.dialect import stored_element
from mlirlab.ir import Attribute, DialectAttr, Dictionary, FloatType, ScalarType, TensorType, Value
from mlirlab.ir.attributes import constant_attribute
from mlirlab.ir.bits import from_integers
from mlirlab.ir.kinds import BoolKind, IntKind, IntsKind
from mlirlab.ir.types import scalar_of, stored_type
from mlirlab.rewrite import Builder, constant_of
from mlirlab.syntax import OpState
from mlirlab.syntax.attributes import read_entries


def builder(state: OpState) -> Builder:
    """Builds before the op that is being read."""
    return Builder(state.block, location=state.location)


def result_element(state: OpState) -> ScalarType:
    if not state.types:
        raise MLIRError("expected a result, found none")
    return scalar_of(stored_type(state.types[0]))


def take(state: OpState, name: str) -> Attribute:
    if name not in state.attributes:
        raise MLIRError(f"its {name} is missing: today that is an operand, and until 2025 it was an attribute")
    return state.attributes.pop(name)


def take_integers(state: OpState, name: str) -> tuple[int, ...]:
    return IntsKind(tuple).read(take(state, name))


def constant_integers(operand: Value, what: str) -> list[int]:
    """Of an operand that has since become an attribute or a shape."""
    known = constant_of(operand)
    if known is None:
        raise MLIRError(f"its {what}, {operand}, must be a constant")
    return np.ravel(known).tolist()


def add_constant(state: OpState, numbers: Sequence[int], element: ScalarType) -> None:
    type = TensorType((len(numbers),), element)
    data = np.array(numbers, float) if isinstance(element, FloatType) else from_integers(numbers, element)
    state.operands.append(builder(state)(Const, value=constant_attribute(data, type), type=type))


def add_shapes(state: OpState, *names: str) -> None:
    """For an op with one tensor, which these attributes have come to follow."""
    if len(state.operands) == 1:
        state.operands += [constant_shape(builder(state), take_integers(state, name)) for name in names]


def zero_point_in(quantization: Attribute | None, name: str) -> int:
    """From `#tosa.conv_quant<input_zp = 1, weight_zp = 2>` and its kin, which once were dictionaries."""
    entries = read_entries(quantization) if isinstance(quantization, DialectAttr) else quantization
    if entries is None:
        return 0
    if not isinstance(entries, Dictionary) or name not in entries:
        raise MLIRError(f"expected its quantization_info to have an entry {name}")
    return IntKind().read(entries[name])


def add_zero_points(state: OpState, **elements: ScalarType) -> None:
    """Each stood in `quantization_info`, or for some months in an attribute of its own, or was left out."""
    quantization = state.attributes.pop("quantization_info", None)
    for name, element in elements.items():
        own = state.attributes.pop(name, None)
        add_constant(state, [zero_point_in(quantization, name) if own is None else IntKind().read(own)], element)


def add_unary_zero_points(state: OpState) -> None:
    if len(state.operands) == 1:
        add_zero_points(state, input_zp=stored_element(state.operands[0]), output_zp=result_element(state))


def name_rounding(state: OpState) -> None:
    if "double_round" in state.attributes:
        is_double = BoolKind().read(state.attributes.pop("double_round"))
        state.attributes["rounding_mode"] = "DOUBLE_ROUND" if is_double else "SINGLE_ROUND"
