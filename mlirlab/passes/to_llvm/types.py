"""What each type becomes in the llvm dialect, as a value and in memory."""

from functools import cache

from mlirlab.dialects.llvm.descriptors import UNRANKED, descriptor_type
from mlirlab.dialects.llvm.types import ArrayType, StructType, ptr
from mlirlab.dialects.memref.layouts import is_strided
from mlirlab.ir import (
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    ScalarType,
    Type,
    VectorType,
    f16,
    f32,
)
from mlirlab.rewrite import TypeConverter


@cache
def lowered(type: Type) -> Type:
    """A type that LLVM has nothing for stays as it is."""
    match type:
        case IntegerType() | IndexType():
            return IntegerType(type.width)
        case FloatType(name="tf32"):
            return f32
        case FloatType() if type.width < 32 and type != f16:
            return IntegerType(type.width)  # arith-expand has left only its bits to move
        case ComplexType():
            return StructType((lowered(type.part),) * 2)
        case VectorType() if type.rank > 1:
            return ArrayType(type.shape[0], lowered(type.with_shape(type.shape[1:])))
        case VectorType():
            return VectorType((type.size,), lowered(type.element))
        case MemRefType(ranked=False):
            return UNRANKED
        case MemRefType() if is_strided(type):
            return descriptor_type(type.rank)
        case FunctionType():
            return ptr
    return type


def stored(type: Type) -> Type:
    """An element of a buffer, laid out as NumPy does it: an i1 or an i4 takes a whole byte, even in a vector."""
    if isinstance(type, VectorType):
        return ArrayType(type.size, stored(type.element))
    value = lowered(type)
    if isinstance(value, IntegerType) and isinstance(type, ScalarType) and type.width < 64:
        return IntegerType(8 * type.dtype.itemsize)
    return value


TO_LLVM = TypeConverter(lowered)
