"""Sizes and indices, for any shaped type."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import DYNAMIC, Array, Op, Shape, ShapedType, Type, Value, element_of, shape_of
from mlirlab.ir.types import size_text
from mlirlab.runtime.memory import MemRef

Item = TypeVar("Item")
Shaped = TypeVar("Shaped", bound=Array | MemRef)


def require_dynamic_sizes(op: Op, type: ShapedType, sizes: Sequence[Value]) -> None:
    wanted = type.shape.count(DYNAMIC)
    op.require(type.ranked, f"{type} has no rank")
    op.require(len(sizes) == wanted, f"{type} needs {plural(wanted, 'size')}, one for each ?, but found {len(sizes)}")


def require_indices(op: Op, type: ShapedType, indices: Sequence[Value]) -> None:
    if not type.ranked or len(indices) != type.rank:
        raise op.error(f"{type} needs {plural(type.rank, 'index', 'indices')}, but found {len(indices)}")


def array_shape(type: Type) -> Shape:
    """That of the array which holds a value: elements that are vectors add their axes at the end."""
    return shape_of(type) + shape_of(element_of(type))


def filled_in(shape: Sequence[int], sizes: Sequence[Item]) -> list[int | Item]:
    """`shape` with each ? replaced by the next of `sizes`."""
    remaining = iter(sizes)
    return [next(remaining) if size == DYNAMIC else size for size in shape]


def dimension(source: Array | MemRef, axis: int) -> np.int64:
    if not 0 <= axis < len(source.shape):
        raise MLIRError(f"there is no dimension {axis} in the shape {list(source.shape)}")
    return np.int64(source.shape[axis])


def require_shape(array: Shaped, type: ShapedType) -> Shaped:
    """`array`, if a value of this type can have its shape."""
    if not type.admits(array.shape):
        raise MLIRError(f"the shape is {list(array.shape)}, which does not fit the type {type}")
    return array


def reshaped(source: Array, shape: Shape) -> Array:
    if math.prod(shape) != source.size:
        raise MLIRError(f"the {source.size} elements of the shape {list(source.shape)} do not make {list(shape)}")
    return np.reshape(source, shape)


def grouped(items: Sequence[Item], sizes: Iterable[int]) -> list[Sequence[Item]]:
    """Cuts a flat list into runs of these lengths."""
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def shape_text(shape: Sequence[int]) -> str:
    return f"[{', '.join(map(size_text, shape))}]"
