"""arith, most of whose ops are one instruction of LLVM's under another name."""

from functools import cache

from mlirlab.dialects import arith, llvm, math, ub
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.dialects.llvm.twins import Twinned
from mlirlab.ir import FloatType, Op, ScalarType, TensorType, Value, VectorType, element_of, scalar_of
from mlirlab.ir.attributes import attribute_data
from mlirlab.passes.to_llvm.building import constant
from mlirlab.passes.to_llvm.types import lowered
from mlirlab.rewrite import ConversionBuilder, Decline, pattern


@cache
def twins() -> dict[type[Op], type[Op]]:
    """For an op of arith or math, the op of the llvm dialect that means the same. Two of them have several."""
    classes = [cls for cls in vars(llvm).values() if isinstance(cls, type) and issubclass(cls, Twinned)]
    return {cls.twin: cls for cls in classes if "twin" in vars(cls)} | {
        math.RoundEven: llvm.RoundEven,
        math.Fma: llvm.FMA,
    }


def require_one_row(op: Op) -> None:
    for type in (value.type for value in (*op.operands, *op.results)):
        if isinstance(type, TensorType):
            raise Decline("it is on tensors: run one-shot-bufferize first")
        if isinstance(type, VectorType) and type.rank > 1:
            raise Decline("it is on several rows: run convert-vector-to-llvm first")


def as_twin(op: Op, build: ConversionBuilder, **fields: object) -> Value:
    """The same op in the llvm dialect, with the flags that it has there too."""
    require_one_row(op)
    for element in (element_of(value.type) for value in (*op.operands, *op.results)):
        if isinstance(element, FloatType) and not isinstance(lowered(element), FloatType):
            raise Decline(f"LLVM does not compute on {element}: run arith-emulate-unsupported-floats and arith-expand")
    own, twin = op.schema.contents(op), twins()[type(op)]
    if own.get("roundingmode") not in (None, "to_nearest_even"):
        raise Decline("only rounding to nearest even is supported")
    flags = {"fastmathFlags": own.get("fastmath"), "overflowFlags": own.get("overflowFlags")}
    fields |= {name: flag for name, flag in flags.items() if flag and name in twin.schema.fields}
    return build(twin, *build.converted(op.operands), type=lowered(op.result.type), **fields)


@pattern
def lower_constant(op: arith.Constant, build: ConversionBuilder) -> Value:
    """constant -> llvm.mlir.constant"""
    if not isinstance(op.result.type, ScalarType | VectorType):
        raise Decline("it is a tensor: run one-shot-bufferize first")
    return constant(build, attribute_data(op.value), op.result.type)


@pattern
def lower_poison(op: ub.Poison, build: ConversionBuilder) -> Value:
    """poison -> llvm.mlir.poison"""
    return build(llvm.Poison, type=lowered(op.result.type))


@pattern
def lower_select(op: arith.Select, build: ConversionBuilder) -> Value:
    """select -> llvm.select"""
    require_one_row(op)
    return build(llvm.Select, *build.converted(op.operands))


@pattern
def lower_comparison(op: arith.CmpI | arith.CmpF, build: ConversionBuilder) -> Value:
    """cmpi and cmpf -> icmp and fcmp"""
    if isinstance(op, arith.CmpF):
        return as_twin(op, build, predicate=f"_{op.predicate}" if op.predicate in ("true", "false") else op.predicate)
    require_one_row(op)
    return build(llvm.ICmp, *build.converted(op.operands), predicate=op.predicate)


@pattern
def lower_same_bits(op: arith.IndexCast | arith.IndexCastUI | arith.Bitcast, build: ConversionBuilder) -> Value:
    """An index is an i64, so a cast of one extends, truncates or does nothing."""
    require_one_row(op)
    value, target = build.converted(op.operand), lowered(op.result.type)
    if value.type == target:
        return value
    if isinstance(op, arith.Bitcast):
        return build(llvm.Bitcast, value, type=target)
    if scalar_of(value.type).width > scalar_of(target).width:
        return build(llvm.Trunc, value, type=target)
    return build(llvm.ZExt if isinstance(op, arith.IndexCastUI) else llvm.SExt, value, type=target)


@pattern
def lower_instruction(op: Elementwise, build: ConversionBuilder) -> Value:
    """addi -> llvm.add, and so on"""
    if type(op) not in twins():
        raise Decline("LLVM has no instruction for it: run arith-expand first")
    return as_twin(op, build)
