"""TOSA computes on the integers that store a quantized tensor, so those can simply take its place."""

from mlirlab.dialects import func, quant, tensor, tosa
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import IntegerType, Op, Type, Value, like
from mlirlab.ir.attributes import constant_attribute
from mlirlab.ir.types import scalar_of, stored_type
from mlirlab.rewrite import (
    Builder,
    ConversionBuilder,
    ConversionTarget,
    Decline,
    Journal,
    TypeConverter,
    apply_conversion,
    constant_of,
    pattern,
)


def _bitcast(build: Builder, value: Value, type: Type) -> Value:
    return value if value.type == type else build(tensor.Bitcast, value, type=type)


def _storage_cast(build: Builder, value: Value, type: Type) -> Value:
    """quant.scast knows only signless integers."""
    signless = like(type, IntegerType(scalar_of(stored_type(type)).width))
    if stored_type(type) == type:
        return _bitcast(build, build(quant.StorageCast, value, type=signless), type)
    return build(quant.StorageCast, _bitcast(build, value, signless), type=type)


@pattern
def use_stored_integers(op: Op, build: ConversionBuilder) -> Op | Value:
    """A quantized type becomes the integer that stores it."""
    if isinstance(op, quant.StorageCast):
        return _bitcast(build, build.converted(op.input), stored_type(op.result.type))
    if isinstance(op, tosa.Const) and op.value_type != (type := stored_type(op.result.type)):
        if (data := constant_of(op.result)) is None:
            raise Decline("its data is not in the text")
        op.update(value=constant_attribute(data, op.value_type.with_element(scalar_of(type))))
    return build.convert_in_place(op)


def strip_quantized_types(root: Op, journal: Journal) -> None:
    """Other dialects mean real numbers by these types, so their ops keep them, behind casts."""
    types = TypeConverter(lambda type: stored_type(type) if stored_type(type) != type else None, cast=_storage_cast)
    changing: list[type[Op] | str] = ["tosa", quant.StorageCast]
    if isinstance(root, ModuleOp):
        changing += [func.Func, func.Call, func.Return]
    target = ConversionTarget(legal=[Op], legal_if=dict.fromkeys(changing, types.is_legal))
    apply_conversion(root, target, [use_stored_integers], journal, types=types, required=False)
