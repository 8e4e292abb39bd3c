"""For passes: building sizes, which are ints where the type knows them and index values where it does not."""

from collections.abc import Sequence

from mlirlab.dialects import arith, memref
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.tensor.elements import Dim, Empty
from mlirlab.ir import DYNAMIC, ShapedType, TensorType, Type, Value, element_of
from mlirlab.rewrite import Builder

Size = int | Value


def size_of(build: Builder, value: Value, axis: int) -> Size:
    """The size of one dimension of a tensor or a memref."""
    size = value.type_as(ShapedType).shape[axis]
    if size != DYNAMIC:
        return size
    return build(Dim if isinstance(value.type, TensorType) else memref.Dim, value, arith.constant(build, axis))


def sizes_of(build: Builder, value: Value) -> list[Size]:
    return [size_of(build, value, axis) for axis in range(value.type_as(ShapedType).rank)]


def size_value(build: Builder, size: Size) -> Value:
    return size if isinstance(size, Value) else arith.constant(build, size)


def empty(build: Builder, sizes: Sequence[Size], element: Type) -> Value:
    dynamic = [size for size in sizes if isinstance(size, Value)]
    return build(Empty, dynamic, type=TensorType(static(sizes), element))


def empty_like(build: Builder, value: Value, element: Type | None = None) -> Value:
    return empty(build, sizes_of(build, value), element or element_of(value.type))
