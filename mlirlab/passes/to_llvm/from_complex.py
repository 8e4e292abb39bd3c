"""What `convert-complex-to-standard` leaves: the ops that put a complex number together and take it apart."""

from mlirlab.dialects import complex as complex_ops
from mlirlab.dialects import llvm
from mlirlab.dialects.llvm.types import StructType
from mlirlab.ir import ComplexType, Value, VectorType
from mlirlab.ir.attributes import attribute_data
from mlirlab.passes.to_llvm.building import assembled, constant, member
from mlirlab.passes.to_llvm.types import lowered
from mlirlab.rewrite import Builder, ConversionBuilder, pattern


def _paired(build: Builder, re: Value, im: Value) -> Value:
    return assembled(build, StructType((re.type, im.type)), [((0,), re), ((1,), im)])


@pattern
def lower_create(op: complex_ops.Create, build: ConversionBuilder) -> Value:
    """create -> a struct of the two parts"""
    return _paired(build, *build.converted(op.operands))


@pattern
def lower_constant(op: complex_ops.Constant, build: ConversionBuilder) -> Value:
    """constant -> a struct of two constants"""
    return _paired(build, *(constant(build, attribute_data(part), op.result.type.part) for part in op.parts))


@pattern
def lower_part(op: complex_ops.Re | complex_ops.Im, build: ConversionBuilder) -> Value:
    """re and im -> a member of the struct"""
    return member(build, build.converted(op.operand), (int(isinstance(op, complex_ops.Im)),))


@pattern
def lower_bitcast(op: complex_ops.Bitcast, build: ConversionBuilder) -> Value:
    """By way of a vector of the two parts, as a struct has no bits of its own."""
    value, source, target = build.converted(op.operand), op.operand.type, op.result.type
    if isinstance(source, ComplexType):
        pair = build(llvm.Poison, type=VectorType((2,), lowered(source.part)))
        for lane in (0, 1):
            pair = build(llvm.InsertElement, pair, member(build, value, (lane,)), constant(build, lane))
        value = pair
    if not isinstance(target, ComplexType):
        return build(llvm.Bitcast, value, type=lowered(target))
    pair = build(llvm.Bitcast, value, type=VectorType((2,), lowered(target.part)))
    return _paired(build, *(build(llvm.ExtractElement, pair, constant(build, lane)) for lane in (0, 1)))
