"""Types and constants as LLVM IR writes them."""

import struct
from functools import cache
from typing import cast

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.llvm.encoding import member_types
from mlirlab.dialects.llvm.types import AggregateType, ArrayType, PointerType, StructType
from mlirlab.ir import Array, FloatType, IntegerType, Type, VectorType, bf16, f16, f32, f64
from mlirlab.runtime.values import RuntimeValue

_FLOATS: dict[Type, str] = {f16: "half", bf16: "bfloat", f32: "float", f64: "double"}


@cache
def type_text(type: Type) -> str:
    match type:
        case IntegerType():
            return f"i{type.width}"
        case PointerType():
            return "ptr"
        case FloatType() if type in _FLOATS:
            return _FLOATS[type]
        case VectorType() if type.rank == 1:
            return f"<{type.size} x {type_text(type.element)}>"
        case ArrayType():
            return f"[{type.count} x {type_text(type.element)}]"
        case StructType():
            return _braced(type, ", ".join(map(type_text, type.members)))
    raise CannotRun(f"machine code has no type {type}")


def _braced(type: StructType, members: str) -> str:
    return f"<{{{members}}}>" if type.is_packed else f"{{{members}}}"


def constant_text(value: RuntimeValue, type: Type) -> str:
    """`value` is what the NumPy engine holds for the constant."""
    if isinstance(type, AggregateType):
        pairs = zip(cast(tuple[RuntimeValue, ...], value), member_types(type))
        members = ", ".join(f"{type_text(inner)} {constant_text(member, inner)}" for member, inner in pairs)
        return _braced(type, members) if isinstance(type, StructType) else f"[{members}]"
    number = cast(Array, value)
    if isinstance(type, VectorType):
        lanes = [f"{type_text(type.element)} {constant_text(lane, type.element)}" for lane in number]
        return f"splat ({lanes[0]})" if len(set(lanes)) == 1 else f"<{', '.join(lanes)}>"
    if not isinstance(type, FloatType):
        return str(int(number))
    if type.width == 16:
        return f"0x{'H' if type == f16 else 'R'}{int(number.view(np.uint16)):04X}"
    short = f"{float(number):.6e}"  # LLVM takes a decimal only if it is exact, and else the bits of a double
    is_exact = np.isfinite(number) and float(short) == float(number)
    return short if is_exact else f"0x{struct.pack('>d', float(number)).hex().upper()}"


def bytes_text(data: np.ndarray) -> str:
    return 'c"' + "".join(f"\\{byte:02X}" for byte in data.tolist()) + '"'
