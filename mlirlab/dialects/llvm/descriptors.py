"""What memrefs, n-D vectors and complex numbers are once they are lowered, and the casts between the two forms.

memref<?x4xf32>    struct<(ptr, ptr, i64, array<2 x i64>, array<2 x i64>)>   allocated, aligned, offset, sizes, strides
memref<*xf32>      struct<(i64, ptr)>                                        the rank, and where such a struct lies
vector<2x4xf32>    array<2 x vector<4xf32>>
complex<f32>       struct<(f32, f32)>
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple, NoReturn, cast

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import builtin
from mlirlab.dialects.builtin import Cast
from mlirlab.dialects.families.formulas import make_complex
from mlirlab.dialects.llvm import encoding
from mlirlab.dialects.llvm.layout import size_of
from mlirlab.dialects.llvm.memory import Symbols, allocate
from mlirlab.dialects.llvm.types import ArrayType, PointerType, StructType, ptr
from mlirlab.dialects.llvm.values import array_shape, nested
from mlirlab.ir import (
    DYNAMIC,
    ComplexType,
    FunctionType,
    IntegerType,
    MemRefType,
    Type,
    VectorType,
    i64,
    shape_of,
)
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.memory import Allocation, MemRef
from mlirlab.runtime.run import Run, RunState
from mlirlab.runtime.values import RuntimeValue

UNRANKED = StructType((i64, ptr))
_MOST_RANK = 64


class Descriptor(NamedTuple):
    """The members of the struct. At rank 0 it ends after `offset`."""

    allocated: int  # what `free` takes
    aligned: int  # what the offset counts from
    offset: int
    sizes: Sequence[int] = ()
    strides: Sequence[int] = ()


def descriptor_type(rank: int, index: Type = i64, pointer: Type = ptr) -> StructType:
    arrays = (ArrayType(rank, index),) * 2 if rank else ()
    return StructType((pointer, pointer, index, *arrays))


def is_descriptor_of(memref: MemRefType, type: Type) -> bool:
    if not isinstance(type, StructType) or len(type.members) < 2:
        return False
    if not memref.ranked:
        return len(type.members) == 2 and isinstance(type.members[0], IntegerType) and type.members[1] == ptr
    pointer, _, *rest = type.members
    index = rest[0] if rest else None
    are_right = isinstance(pointer, PointerType) and isinstance(index, IntegerType)
    return are_right and type.members == descriptor_type(memref.rank, rest[0], pointer).members


def descriptor_at(run: Run, address: int, rank: int) -> Descriptor:
    if not 0 <= rank <= _MOST_RANK:
        raise MLIRError(f"a memref cannot have the rank {rank}")
    return Descriptor(*cast(Descriptor, encoding.read(run.state(AddressSpace), address, descriptor_type(int(rank)))))


def described_memref(run: Run, descriptor: Descriptor, dtype: np.dtype) -> MemRef:
    _, aligned, offset, sizes, strides = descriptor
    return run.state(AddressSpace).memref_from(aligned, dtype, offset, sizes, strides)


class _Unreadable(MemRef):
    """A memref on memory that LLVM has laid out in its own way. It can only be cast back."""

    def __init__(self, descriptor: Descriptor, type: MemRefType) -> None:
        self.descriptor, self._type = descriptor, type
        self.allocation = Allocation()
        self.offset = int(descriptor.offset)
        self.shape, self.strides = tuple(map(int, descriptor.sizes)), tuple(map(int, descriptor.strides))

    def __getattr__(self, name: str) -> NoReturn:
        raise CannotRun(_why_unshared(self._type)) if name == "buffer" else AttributeError(name)


class _UnsharedBuffers(RunState):
    """LLVM pads a vector<3xf32> and packs a vector<8xi1>, and NumPy does neither.

    So a memref of those gets a pointer that only leads back to it, which is all that a `vector.type_cast` needs.
    """

    def __init__(self) -> None:
        self._by_address: dict[int, MemRef] = {}

    def address_of(self, run: Run, memref: MemRef, type: MemRefType) -> int:
        address = run.state(AddressSpace).reserve(_why_unshared(type))
        self._by_address[address] = memref
        return address

    def described(self, descriptor: Descriptor, type: MemRefType) -> MemRef:
        if descriptor.aligned not in self._by_address:
            return _Unreadable(descriptor, type)
        known = self._by_address[descriptor.aligned]
        buffer = known.buffer.reshape(-1, *shape_of(type.element))
        return MemRef(buffer, descriptor.offset, descriptor.sizes, descriptor.strides, known.allocation)


def _why_unshared(type: MemRefType) -> str:
    return f"LLVM pads or packs the elements of {type}, so a memref and a pointer cannot share them"


@cache
def _is_laid_out_alike(element: Type) -> bool:
    if not isinstance(element, VectorType):
        return True
    row = element.with_shape(element.shape[-1:])
    return size_of(row) == row.size * row.dtype.itemsize


def _raised(type: MemRefType, run: Run, descriptor: Descriptor) -> MemRef:
    if not _is_laid_out_alike(type.element):
        return run.state(_UnsharedBuffers).described(descriptor, type)
    return described_memref(run, descriptor, type.dtype)


def _aligned_pointer_and_offset(run: Run, memref: MemRef, type: MemRefType) -> tuple[int, int]:
    """Lowered code does not read an offset that the type states, so the pointer must suit that one."""
    if isinstance(memref, _Unreadable):
        return memref.descriptor.aligned, memref.offset
    stated = type.strided.offset if type.ranked else DYNAMIC
    offset = memref.offset if stated == DYNAMIC else stated
    if _is_laid_out_alike(type.element):
        memref.report_unwritten()  # the accesses through this pointer will not be logged
        start = run.state(AddressSpace).address_of(memref)
    else:
        start = run.state(_UnsharedBuffers).address_of(run, memref, type)
    return start + (memref.offset - offset) * type.dtype.itemsize, offset


def _to_descriptor(type: MemRefType, index: Type, run: Run, memref: MemRef) -> RuntimeValue:
    aligned, offset = _aligned_pointer_and_offset(run, memref, type)
    integer = index.dtype.type
    arrays = [tuple(map(integer, numbers)) for numbers in (memref.shape, memref.strides) if numbers]
    return aligned, aligned, integer(offset), *arrays


def _to_unranked(type: MemRefType, index: Type, run: Run, memref: MemRef) -> RuntimeValue:
    ranked = descriptor_type(len(memref.shape), index)
    address = allocate(run, size_of(ranked))
    encoding.write(run.state(AddressSpace), address, ranked, _to_descriptor(type, index, run, memref))
    return index.dtype.type(len(memref.shape)), address


def _is_lowered_vector(vector: VectorType, type: Type) -> bool:
    shape, element = array_shape(type)
    return shape == vector.shape and element.dtype == vector.dtype


def _is_lowered_complex(complex: ComplexType, type: Type) -> bool:
    return type == StructType((complex.part, complex.part))


@builtin.cast_to.register
def _to_struct(target: StructType, source: Type) -> Cast | None:
    if isinstance(source, MemRefType) and is_descriptor_of(source, target):
        if source.ranked:
            return partial(_to_descriptor, source, target.members[2])
        return partial(_to_unranked, source, target.members[0])
    if isinstance(source, ComplexType) and _is_lowered_complex(source, target):
        return lambda run, number: (number.real, number.imag)
    return None


@builtin.cast_from.register
def _from_struct(source: StructType, target: Type) -> Cast | None:
    if isinstance(target, MemRefType) and is_descriptor_of(target, source):
        if target.ranked:
            return lambda run, members: _raised(target, run, Descriptor(*members))
        return lambda run, members: _raised(target, run, descriptor_at(run, members[1], members[0]))
    if isinstance(target, ComplexType) and _is_lowered_complex(target, source):
        return lambda run, parts: make_complex(*parts)
    return None


@builtin.cast_to.register
def _to_array(target: ArrayType, source: Type) -> Cast | None:
    if isinstance(source, VectorType) and _is_lowered_vector(source, target):
        return lambda run, vector: nested(vector.copy(), target)  # the vector may yet be updated in place
    return None


@builtin.cast_from.register
def _from_array(source: ArrayType, target: Type) -> Cast | None:
    if isinstance(target, VectorType) and _is_lowered_vector(target, source):
        return lambda run, rows: np.array(rows, target.dtype)
    return None


@builtin.cast_to.register
def _to_pointer(target: PointerType, source: Type) -> Cast | None:
    """A *bare pointer* will do for a memref whose type says all the rest."""
    if isinstance(source, MemRefType) and _says_all(source):
        return lambda run, memref: _aligned_pointer_and_offset(run, memref, source)[0]
    if isinstance(source, FunctionType):
        return lambda run, function: run.state(Symbols).address_of_function(run, function)
    return None


@builtin.cast_from.register
def _from_pointer(source: PointerType, target: Type) -> Cast | None:
    if isinstance(target, MemRefType) and _says_all(target):
        layout = target.strided
        return lambda run, at: _raised(target, run, Descriptor(at, at, layout.offset, target.shape, layout.strides))
    if isinstance(target, FunctionType):
        return lambda run, address: run.state(Symbols).function_at(address)
    return None


def _says_all(type: MemRefType) -> bool:
    return type.is_static and DYNAMIC not in (type.strided.offset, *type.strided.strides)
