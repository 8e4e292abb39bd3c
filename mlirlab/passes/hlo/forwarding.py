"""The ops that only stand for their operands, or for another op."""

from mlirlab.dialects import func, sdy, tensor
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.custom_calls import IDENTITIES
from mlirlab.ir import Op, TensorType, Value
from mlirlab.ir.types import types_agree
from mlirlab.rewrite import Builder, pattern


def _stand_in(build: Builder, value: Value, result: Value) -> Value | None:
    """`value` in the type of `result`, which may know other sizes."""
    if value.type == result.type:
        return value
    can_cast = isinstance(value.type, TensorType) and types_agree(value.type, result.type)
    return tensor.cast(build, value, result.type) if can_cast else None


@pattern
def drop_annotation(
    op: hlo.OptimizationBarrier | hlo.Copy | sdy.Annotation | hlo.CustomCall, build: Builder
) -> list[Value] | None:
    """A barrier, a copy or a sharding annotation is its operands."""
    if isinstance(op, hlo.CustomCall) and op.call_target_name not in IDENTITIES:
        return None
    stand_ins = (_stand_in(build, operand, result) for operand, result in zip(op.operands, op.results))
    values = [value for value in stand_ins if value]
    return values if len(values) == len(op.results) else None


@pattern
def forward_tuple_member(op: hlo.GetTupleElement, build: Builder) -> Value | None:
    """get_tuple_element(tuple(a, b), 1) -> b"""
    maker = op.operand.owner
    return _stand_in(build, maker.members[op.index], op.result) if isinstance(maker, hlo.Tuple) else None


@pattern
def call_decomposition(op: hlo.Composite, build: Builder) -> Op:
    """stablehlo.composite -> func.call"""
    return build.op(func.Call, op.arguments, callee=op.callee, types=[result.type for result in op.results])


@pattern
def name_custom_call(op: hlo.CustomCall, build: Builder) -> Op | None:
    """A custom call that stands for an op, such as @mhlo.erf or @check.expect_eq, becomes that op."""
    equivalent = op.equivalent()
    if equivalent is None:
        return None
    cls, attributes = equivalent
    operands = {field.name: value for field, value in zip(cls.schema.operands, op.inputs)}
    return build.insert(cls(operands | attributes, [result.type for result in op.results], location=op.location))
