"""A memref is a struct, its *descriptor*. This file takes one apart, puts one together, and reaches its elements."""

from collections.abc import Sequence
from itertools import product

from mlirlab.dialects import llvm
from mlirlab.dialects.llvm.accesses import element_pointer
from mlirlab.dialects.llvm.descriptors import descriptor_type
from mlirlab.dialects.llvm.layout import alignment_of
from mlirlab.dialects.memref.layouts import is_strided
from mlirlab.ir import DYNAMIC, IntegerType, MemRefType, Type, Value, VectorType, element_of, like
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.to_llvm.building import Position, assembled, constant, member
from mlirlab.passes.to_llvm.types import lowered, stored
from mlirlab.rewrite import Builder, ConversionBuilder, Decline

Extent = int | Value
"""An offset, a size or a stride: a number where that is known, and otherwise an i64."""

ALLOCATED, ALIGNED, OFFSET, SIZES, STRIDES = range(5)


def field_positions(type: MemRefType) -> list[Position]:
    """Those of its descriptor, in the order in which a function takes them."""
    return _positions(type.rank) if type.ranked else [(0,), (1,)]


def _positions(rank: int) -> list[Position]:
    return [(ALLOCATED,), (ALIGNED,), (OFFSET,), *product((SIZES, STRIDES), range(rank))]


def as_value(build: Builder, extent: Extent) -> Value:
    return extent if isinstance(extent, Value) else constant(build, extent)


def times(build: Builder, first: Extent, second: Extent) -> Extent:
    if isinstance(first, int) and isinstance(second, int):
        return first * second
    if 1 in (first, second):
        return second if first == 1 else first
    return build(llvm.Mul, as_value(build, first), as_value(build, second))


def plus(build: Builder, first: Extent, second: Extent) -> Extent:
    if 0 in (first, second):
        return second if first == 0 else first
    return build(llvm.Add, as_value(build, first), as_value(build, second))


def row_major(build: Builder, sizes: Sequence[Extent]) -> tuple[list[Extent], Extent]:
    """The strides, and the number of elements."""
    strides: list[Extent] = [1]
    for size in reversed(sizes):
        strides.insert(0, times(build, strides[0], size))
    return strides[1:], strides[0]


def described(build: Builder, pointers: Sequence[Value], layout: Sequence[Extent]) -> Value:
    """A descriptor, from the allocated and the aligned pointer, and from the offset, sizes and strides in one list."""
    rank = len(layout) // 2
    values = {extent: as_value(build, extent) for extent in dict.fromkeys(layout)}
    return assembled(build, descriptor_type(rank), zip(_positions(rank), [*pointers, *map(values.__getitem__, layout)]))


def require_strided(type: MemRefType) -> None:
    if type.ranked and not is_strided(type):
        raise Decline(f"the layout of {type} has no strides")


class Descriptor:
    """The fields of a memref operand. What its type tells is a number, and only the rest is read from the struct."""

    def __init__(self, build: ConversionBuilder, buffer: Value) -> None:
        self.build, self.type = build, buffer.type_as(MemRefType)
        require_strided(self.type)
        self.struct = build.converted(buffer)
        if not self.type.ranked:  # the descriptor of any rank begins like that of rank 0
            self.struct = build(llvm.Load, member(build, self.struct, (1,)), type=descriptor_type(0))

    def field(self, *position: int) -> Value:
        return member(self.build, self.struct, position)

    def _known_or(self, number: int, *position: int) -> Extent:
        return self.field(*position) if number == DYNAMIC else number

    def pointers(self) -> list[Value]:
        return [self.field(ALLOCATED), self.field(ALIGNED)]

    def offset(self) -> Extent:
        return self._known_or(self.type.strided.offset, OFFSET)

    def sizes(self) -> list[Extent]:
        return [self._known_or(size, SIZES, axis) for axis, size in enumerate(self.type.shape)]

    def strides(self) -> list[Extent]:
        return [self._known_or(stride, STRIDES, axis) for axis, stride in enumerate(self.type.strided.strides)]

    def address(self, indices: Sequence[Value] = ()) -> Value:
        """aligned + offset + i * strides[0] + j * strides[1] ..., in elements."""
        build, total = self.build, self.offset()
        for index, stride in zip(build.converted(indices), self.strides() if indices else ()):
            total = plus(build, total, times(build, index, stride))
        return advanced(build, self.field(ALIGNED), self.type.element, total)


def advanced(build: Builder, address: Value, element: Type, count: Extent) -> Value:
    return address if count == 0 else element_pointer(build, address, stored(element), [as_value(build, count)])


# Between a value and its form in memory.


def in_memory(type: Type) -> Type:
    """Of a scalar or a row."""
    return like(lowered(type), stored(type.element)) if isinstance(type, VectorType) else stored(type)


def alignment(type: Type) -> int:
    """A vector may begin at any element."""
    return alignment_of(stored(element_of(type)))


def widened(build: Builder, value: Value, type: Type) -> Value:
    """An integer fills its bytes as in NumPy, so that Python reads the same number."""
    if in_memory(type) == value.type:
        return value
    element = element_of(type)
    has_sign = isinstance(element, IntegerType) and not is_unsigned(element)
    return build(llvm.SExt if has_sign else llvm.ZExt, value, type=in_memory(type))


def narrowed(build: Builder, value: Value, type: Type) -> Value:
    return value if value.type == lowered(type) else build(llvm.Trunc, value, type=lowered(type))


def _rows(build: Builder, address: Value, type: Type) -> list[tuple[Position, Value, Type]]:
    """The parts that one instruction moves, each with its position, its address and its type."""
    if not isinstance(type, VectorType) or type.rank < 2:
        return [((), address, type)]
    row, positions = type.with_shape(type.shape[-1:]), product(*map(range, type.shape[:-1]))
    return [(at, advanced(build, address, row, number), row) for number, at in enumerate(positions)]


def load(build: Builder, address: Value, type: Type) -> Value:
    def load_row(start: Value, row: Type) -> Value:
        return narrowed(build, build(llvm.Load, start, type=in_memory(row), alignment=alignment(row)), row)

    return assembled(
        build, lowered(type), [(at, load_row(start, row)) for at, start, row in _rows(build, address, type)]
    )


def store(build: Builder, value: Value, address: Value, type: Type) -> None:
    for at, start, row in _rows(build, address, type):
        build.op(llvm.Store, widened(build, member(build, value, at), row), start, alignment=alignment(row))
