"""A type's size and where its members lie, as on x86-64. Whatever a module says, a pointer has 64 bits."""

from functools import cache

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.llvm.types import ArrayType, StructType
from mlirlab.ir import ScalarType, Type, VectorType

_MOST_SCALAR_ALIGNMENT = 16


def bit_count(type: Type) -> int:
    """Of a scalar or a vector. The lanes of a vector are packed, even if they are narrower than a byte."""
    if isinstance(type, VectorType):
        return type.size * bit_count(type.element)
    if not isinstance(type, ScalarType):
        raise MLIRError(f"{type} has no size in memory")
    return type.width


@cache
def stored_size(type: Type) -> int:
    """How many bytes a load or a store touches."""
    if isinstance(type, ArrayType):
        return type.count * size_of(type.element)
    if isinstance(type, StructType):
        end = field_offsets(type)[-1] + size_of(type.members[-1]) if field_offsets(type) else 0
        return _round_up(end, alignment_of(type))
    return _round_up(bit_count(type), 8) // 8


def size_of(type: Type) -> int:
    """How far apart two of them lie in an array: C's `sizeof`."""
    return _round_up(stored_size(type), alignment_of(type))


@cache
def alignment_of(type: Type) -> int:
    if isinstance(type, ArrayType):
        return alignment_of(type.element)
    if isinstance(type, StructType):
        return 1 if type.is_packed else max(map(alignment_of, type.members), default=1)
    power_of_two = 1 << (stored_size(type) - 1).bit_length()
    return power_of_two if isinstance(type, VectorType) else min(power_of_two, _MOST_SCALAR_ALIGNMENT)


@cache
def field_offsets(type: StructType) -> tuple[int, ...]:
    if type.is_opaque:
        raise MLIRError(f"{type} does not say what it holds")
    offsets, end = [], 0
    for member in type.members:
        offsets.append(end if type.is_packed else _round_up(end, alignment_of(member)))
        end = offsets[-1] + size_of(member)
    return tuple(offsets)


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
