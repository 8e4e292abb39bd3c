"""Puts a constant in the place of a value that is known. The dialect of the op that gave it says which op to use."""

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.ir import Array, IntegerType, Op, Type, Value, element_of
from mlirlab.ir.attributes import constant_attribute
from mlirlab.ir.registry import find_op
from mlirlab.rewrite import Builder, Decline


def can_materialize(source: Op, type: Type) -> bool:
    element = element_of(type)
    has_sign = isinstance(element, IntegerType) and element.sign
    return not (has_sign and _constant_op(source, type) is arith.Constant)  # arith has only signless integers


def materialize(build: Builder, source: Op, data: Array, type: Type) -> Value:
    constant = _constant_op(source, type)
    if constant is arith.Constant:
        return arith.constant(build, data, type)
    try:
        made = build.op(constant, value=constant_attribute(data, type), type=type)
        made.verify()
    except MLIRError as error:
        raise Decline(f"its result is known, but {constant.name} cannot hold it: {error.message}") from None
    return made.result


def _constant_op(source: Op, result_type: Type) -> type[Op]:
    """The dialect's own, unless that is only for other types: a loop over tensors may carry an index too."""
    name = source.dialect.constant if source.dialect else None
    own = find_op(name) if name else None
    if own is None:
        return arith.Constant
    allowed = tuple(cls for field in own.schema.results for cls in field.allowed)
    return own if not allowed or isinstance(result_type, allowed) else arith.Constant
