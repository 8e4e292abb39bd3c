"""Where a memref's elements lie. One `Layout` serves both a type, with DYNAMIC for each ?, and a running program."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import DYNAMIC, Array, MemRefType, ScalarType, Shape, StridedLayout, VectorType
from mlirlab.ir.types import row_major_strides, shapes_agree
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import check_shape


class Layout(NamedTuple):
    offset: int
    sizes: Shape
    strides: Shape

    @staticmethod
    def packed(sizes: Sequence[int], offset: int = 0) -> "Layout":
        return Layout(offset, tuple(sizes), row_major_strides(sizes))

    @staticmethod
    def of_type(type: MemRefType) -> "Layout":
        return Layout(type.strided.offset, type.shape, type.strided.strides)

    @staticmethod
    def of(memref: MemRef) -> "Layout":
        return Layout(memref.offset, memref.shape, memref.strides)

    def only(self, axes: Sequence[int]) -> "Layout":
        return Layout(self.offset, tuple([self.sizes[k] for k in axes]), tuple([self.strides[k] for k in axes]))

    def as_type(self, like: MemRefType) -> MemRefType:
        return replace(like, shape=self.sizes, ranked=True, layout=StridedLayout(self.strides, self.offset))

    def agrees_with(self, other: "Layout") -> bool:
        """Equal wherever both are known. The stride of a dimension that has no second element is never used."""
        if not shapes_agree((self.offset, *self.sizes), (other.offset, *other.sizes)):
            return False
        used = [axis for axis, sizes in enumerate(zip(self.sizes, other.sizes)) if 1 not in sizes]
        return 0 in self.sizes or shapes_agree(self.only(used).strides, other.only(used).strides)

    @property
    def is_packed(self) -> bool:
        return self.agrees_with(Layout.packed(self.sizes, self.offset))

    def require_type(self, type: MemRefType) -> None:
        """Compiled code trusts the numbers in a type, so they must be true."""
        if not type.ranked:
            return
        if type.layout is None:
            fits = type.admits(self.sizes) and self.offset == 0 and self.is_packed
        else:
            fits = self.agrees_with(Layout.of_type(type)) if is_strided(type) else type.admits(self.sizes)
        if not fits:
            raise MLIRError(f"the memref is really a {self.as_type(type)}, which is not a {type}")


def is_strided(type: MemRefType) -> bool:
    return type.ranked and (type.layout is None or isinstance(type.layout, StridedLayout))


def any_layout(type: MemRefType) -> MemRefType:
    """The type that every strided memref of this shape can be cast to."""
    return Layout(DYNAMIC, type.shape, (DYNAMIC,) * type.rank).as_type(type) if type.ranked else type


def allocate(type: MemRefType, sizes: Sequence[int], symbols: Sequence[int] = ()) -> MemRef:
    """New zeros, laid out as `type` says. `symbols` stand for the ?s of its layout; missing ones are chosen."""
    dtype = type.dtype if isinstance(type.element, ScalarType | VectorType) else np.dtype(object)
    if not isinstance(type.layout, StridedLayout):
        return MemRef.allocate(sizes, dtype)
    shape, given = check_shape(sizes, dtype), map(int, symbols)
    offset = next(given, 0) if type.layout.offset == DYNAMIC else type.layout.offset
    strides = [next(given, DYNAMIC) if stride == DYNAMIC else stride for stride in type.layout.strides]
    return MemRef.allocate_strided(shape, dtype, offset, strides)


def filled_with(contents: Array, type: MemRefType) -> MemRef:
    """A new memref of `type` that holds a copy of an array."""
    lanes = type.element.shape if isinstance(type.element, VectorType) else ()
    memref = allocate(type, np.shape(contents)[: np.ndim(contents) - len(lanes)])
    memref.array[...] = contents
    return memref


def known_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    numbers = tuple(map(int, sizes))
    if min(numbers, default=0) < 0:
        raise MLIRError(f"a size cannot be negative, but the sizes are {list(numbers)}")
    return numbers


def follows_from(written: Layout, derived: Layout) -> bool:
    """A type may leave open what can be worked out, but it may not claim what cannot."""
    pairs = zip((written.offset, *written.strides), (derived.offset, *derived.strides))
    return written.sizes == derived.sizes and all(claim in (fact, DYNAMIC) for claim, fact in pairs)
