"""After the conversions: the casts that joined them, and whatever none of them took."""

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects import arith, bufferization, llvm
from mlirlab.dialects.builtin import ModuleOp, UnrealizedConversionCast
from mlirlab.dialects.llvm.types import ArrayType, PointerType, StructType
from mlirlab.ir import TERMINATOR, FloatType, IntegerType, Op, Type, Value, VectorType
from mlirlab.rewrite import Journal, erase_dead_ops

_FOLLOWERS = (UnrealizedConversionCast, bufferization.ToTensor, bufferization.ToBuffer, arith.Constant)
"""These are mostly left only because another op is."""


def cancel_casts(root: Op, journal: Journal) -> None:
    for cast in [op for op in root.walk() if isinstance(op, UnrealizedConversionCast)]:
        if len(cast.inputs) == len(cast.outputs) == 1 and (same := _earlier_form(cast.inputs[0], cast.result.type)):
            journal.match(cast, "cancel_cast", "A value is cast back to the type that it had.")
            cast.result.replace_with(same)
    erase_dead_ops(root)


def _earlier_form(value: Value, type: Type) -> Value | None:
    while value.type != type:
        cast = value.owner
        if not (isinstance(cast, UnrealizedConversionCast) and len(cast.inputs) == len(cast.outputs) == 1):
            return None
        value = cast.inputs[0]
    return value


def require_only_llvm(root: Op) -> None:
    ops = [op for op in root.walk() if not isinstance(op, ModuleOp)]
    if left := [op for op in ops if op.dialect is not llvm.Func.dialect]:
        op = min(left, key=lambda op: isinstance(op, _FOLLOWERS) or op.has(TERMINATOR))
        reason = op.refusal() if op.dialect is None else None
        message = f"{op.spelling or op.name}: it cannot be lowered to the llvm dialect"
        raise CannotRun(f"{message}: {reason}" if reason else message, op.location)
    for function in (op for op in ops if isinstance(op, llvm.Func)):
        for type in (*function.function_type.inputs, *function.function_type.results):
            if not _is_llvm(type):
                raise CannotRun(f"@{function.sym_name} takes or returns {type}, which LLVM lacks", function.location)


def _is_llvm(type: Type) -> bool:
    if isinstance(type, StructType):
        return all(map(_is_llvm, type.members))
    if isinstance(type, ArrayType | VectorType):
        return _is_llvm(type.element)
    return isinstance(type, IntegerType | FloatType | PointerType)
