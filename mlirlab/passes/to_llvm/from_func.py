"""Functions, with MLIR's calling convention, so that mlir-runner's library can be called."""

from collections.abc import Sequence

from mlirlab.dialects import func, llvm
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.llvm.calling import SIGNATURE
from mlirlab.dialects.llvm.functions import IndirectCall
from mlirlab.dialects.llvm.types import LLVMFunctionType, StructType, member_type, ptr
from mlirlab.ir import UNIT, Block, Dictionary, MemRefType, Op, Type, Value, rewriter
from mlirlab.passes.inline import NO_INLINE
from mlirlab.passes.to_llvm.building import Position, assembled, member
from mlirlab.passes.to_llvm.descriptors import ALIGNED, field_positions, require_strided
from mlirlab.passes.to_llvm.types import lowered
from mlirlab.rewrite import Builder, ConversionBuilder, Decline, pattern

NOALIAS = "llvm.noalias"


def _parts(type: Type) -> list[Position]:
    """The members that are passed for a value. An empty position is the value itself."""
    if not isinstance(type, MemRefType):
        return [()]
    require_strided(type)
    return field_positions(type)


def _returned(types: Sequence[Type]) -> tuple[Type, ...]:
    if any(isinstance(type, MemRefType) and not type.ranked for type in types):
        raise Decline("a result with no rank would point into the stack of a function that has returned")
    members = tuple(map(lowered, types))
    return (StructType(members),) if len(members) > 1 else members


def _result_positions(count: int) -> list[Position]:
    return [()] if count == 1 else [(position,) for position in range(count)]


@pattern
def lower_function(op: func.Func, build: ConversionBuilder) -> Op:
    """The first thing that it does is to put its memrefs together again."""
    old = op.function_type
    parts = [(position, part) for position, type in enumerate(old.inputs) for part in _parts(type)]
    inputs = tuple(member_type(lowered(old.inputs[position]), part) for position, part in parts)
    signature = LLVMFunctionType(inputs, _returned(old.results))
    is_alone = [NOALIAS in attributes for attributes in op.arg_attrs or [()] * len(old.inputs)]
    promises = [Dictionary({NOALIAS: UNIT} if is_alone[k] and part == (ALIGNED,) else {}) for k, part in parts]
    if not op.is_external:
        _take_parts(op, op.body.entry)
    new = build.op(
        llvm.Func,
        sym_name=op.sym_name,
        function_type=signature,
        sym_visibility=None if op.is_public else op.sym_visibility,
        arg_attrs=promises if any(promises) else None,
        body=build.take_region(op.body),
    )
    for name in op.attributes.keys() & {NO_INLINE, SIGNATURE}:
        rewriter.set_attribute(new, name, op.attributes[name])
    return new


def _take_parts(op: func.Func, entry: Block) -> None:
    build, count = Builder(entry, entry.first, op.location), len(entry.args)
    for old in entry.args[:count]:
        type, positions = lowered(old.type), _parts(old.type)
        parts = [rewriter.add_argument(entry, member_type(type, at)) for at in positions]
        parts[min(ALIGNED, len(parts) - 1)].name = old.name
        whole = assembled(build, type, zip(positions, parts))
        old.replace_with(whole if type == old.type else build(UnrealizedConversionCast, [whole], type=old.type))
    rewriter.keep_arguments(entry, range(count, len(entry.args)))


@pattern
def lower_return(op: func.Return, build: ConversionBuilder) -> Op:
    """Several results go into one struct."""
    values = build.converted(op.values)
    types = _returned([value.type for value in op.values])
    return build.op(
        llvm.Return, [assembled(build, type, zip(_result_positions(len(values)), values)) for type in types]
    )


@pattern
def lower_call(op: func.Call | func.CallIndirect, build: ConversionBuilder) -> list[Value]:
    """Takes each memref apart, and then the struct of the results."""
    passed = [member(build, build.converted(value), part) for value in op.operands for part in _parts(value.type)]
    types = _returned([result.type for result in op.results])
    if isinstance(op, func.Call):
        call: Op = build.op(llvm.Call, passed, callee=op.callee, types=types)
    else:
        call = build.op(IndirectCall, passed, types=types)
    for name, attribute in op.attributes.items():
        if "." in name:
            rewriter.set_attribute(call, name, attribute)
    return [member(build, call.result, at) for at in _result_positions(len(op.results))]


@pattern
def lower_function_constant(op: func.Constant, build: ConversionBuilder) -> Value:
    """func.constant -> the function's address"""
    return build(llvm.AddressOf, global_name=op.value, type=ptr)
