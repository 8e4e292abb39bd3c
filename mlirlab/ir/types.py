"""MLIR's builtin types. They are immutable and compare by value."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from mlirlab.diagnostics import MLIRError

if TYPE_CHECKING:
    from mlirlab.ir.attributes import Attribute

DYNAMIC = -(2**63)
"""A size, stride or offset that is known only at run time, written `?`. MLIR uses this number too."""

Shape = tuple[int, ...]


class Type:
    noun: ClassVar[str] = "any type"

    @property
    def dtype(self) -> np.dtype:
        """How NumPy stores one element."""
        raise MLIRError(f"NumPy has no way to hold a value of type {self}")

    @property
    def is_static(self) -> bool:
        """Whether it leaves no size open."""
        return True

    def __repr__(self) -> str:
        return str(self)


class ScalarType(Type):
    noun = "a scalar"
    width: int


@dataclass(frozen=True, repr=False)
class IntegerType(ScalarType):
    """`i32` is signless: only an op decides whether its bits mean a signed number. `si32` and `ui32` do say."""

    noun = "an integer"
    width: int
    sign: str = ""

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"

    @cached_property
    def dtype(self) -> np.dtype:
        if self.width == 1 and not self.sign:
            return np.dtype(bool)
        size = next((size for size in (1, 2, 4, 8) if self.width <= 8 * size), None)
        return np.dtype(f"{'u' if self.sign == 'u' else 'i'}{size}" if size else object)


@dataclass(frozen=True, repr=False)
class IndexType(ScalarType):
    noun = "index"
    width = 64

    def __str__(self) -> str:
        return "index"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int64)


_NUMPY_FLOATS = {"f16": "float16", "f32": "float32", "tf32": "float32", "f64": "float64"}
_SMALL_FLOATS = {
    "bf16": "bfloat16",
    "f8E5M2": "float8_e5m2",
    "f8E4M3": "float8_e4m3",
    "f8E3M4": "float8_e3m4",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E4M3B11FNUZ": "float8_e4m3b11fnuz",
    "f8E8M0FNU": "float8_e8m0fnu",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
    "f4E2M1FN": "float4_e2m1fn",
}
FLOAT_NAMES = (*_NUMPY_FLOATS, *_SMALL_FLOATS, "f80", "f128")


@dataclass(frozen=True, repr=False, init=False)
class FloatType(ScalarType):
    noun = "a float"
    name: str

    def __init__(self, name: str) -> None:
        self.__dict__.update(name=name, width=int(name.lstrip("btf").partition("E")[0]))

    def __str__(self) -> str:
        return self.name

    @cached_property
    def dtype(self) -> np.dtype:
        if self.name in _SMALL_FLOATS:
            import ml_dtypes

            return np.dtype(getattr(ml_dtypes, _SMALL_FLOATS[self.name]))
        return np.dtype(_NUMPY_FLOATS[self.name]) if self.name in _NUMPY_FLOATS else super().dtype


@dataclass(frozen=True, repr=False, init=False)
class ComplexType(ScalarType):
    noun = "a complex number"
    part: ScalarType

    def __init__(self, part: ScalarType) -> None:
        self.__dict__.update(part=part, width=2 * part.width)

    def __str__(self) -> str:
        return f"complex<{self.part}>"

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype(f"complex{self.width}") if self.part in (f32, f64) else super().dtype


@dataclass(frozen=True, repr=False)
class ShapedType(Type):
    noun = "a tensor, memref or vector"
    shape: Shape
    element: Type
    ranked: bool = True

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return self.ranked and DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape) if self.is_static else DYNAMIC

    @property
    def dtype(self) -> np.dtype:
        """For elements that are vectors, a dtype that gives an array their shape as extra trailing axes."""
        element = self.element
        return np.dtype((element.dtype, element.shape)) if isinstance(element, VectorType) else element.dtype

    def with_shape(self, shape: Iterable[int]) -> Self:
        return replace(self, shape=tuple(map(int, shape)), ranked=True)

    def with_element(self, element: Type) -> Self:
        return replace(self, element=element)

    def admits(self, shape: Sequence[int]) -> bool:
        """Whether a value of this type can have that shape."""
        return not self.ranked or shapes_agree(self.shape, shape)

    def _body(self, *extras: Attribute | None) -> str:
        sizes = "".join(f"{size_text(size)}x" for size in self.shape) if self.ranked else "*x"
        return ", ".join([f"{sizes}{self.element}", *(_attribute_text(extra) for extra in extras if extra is not None)])


@dataclass(frozen=True, repr=False)
class TensorType(ShapedType):
    noun = "a tensor"
    encoding: Attribute | None = None

    def __str__(self) -> str:
        return f"tensor<{self._body(self.encoding)}>"


@dataclass(frozen=True, repr=False)
class VectorType(ShapedType):
    noun = "a vector"

    def __str__(self) -> str:
        return f"vector<{self._body()}>"


@dataclass(frozen=True, repr=False)
class ScalableVectorType(Type):
    """`vector<2x[4]xf32>`, whose bracketed sizes the hardware multiplies. It has no shape, so it is no VectorType."""

    noun = "a scalable vector"
    least_sizes: Shape
    is_scalable: tuple[bool, ...]
    element: Type

    def __str__(self) -> str:
        sizes = (f"[{size}]" if scales else str(size) for size, scales in zip(self.least_sizes, self.is_scalable))
        return f"vector<{'x'.join(sizes)}x{self.element}>"

    @property
    def dtype(self) -> np.dtype:
        raise MLIRError(f"{self} is a scalable vector, whose length only the hardware knows")


@dataclass(frozen=True)
class StridedLayout:
    """Element `[i, j]` lives at `offset + i * strides[0] + j * strides[1]`."""

    strides: Shape
    offset: int = 0

    def __str__(self) -> str:
        offset = f", offset: {size_text(self.offset)}" if self.offset else ""
        return f"strided<[{', '.join(map(size_text, self.strides))}]{offset}>"


@dataclass(frozen=True, repr=False)
class MemRefType(ShapedType):
    noun = "a memref"
    layout: Attribute | None = None
    memory_space: Attribute | None = None

    def __str__(self) -> str:
        return f"memref<{self._body(self.layout, self.memory_space)}>"

    @property
    def strided(self) -> StridedLayout:
        if self.layout is None:
            return StridedLayout(row_major_strides(self.shape))
        if not isinstance(self.layout, StridedLayout):
            raise MLIRError(f"the layout of {self} is not strided")
        return self.layout


@dataclass(frozen=True, repr=False)
class TupleType(Type):
    noun = "a tuple"
    members: tuple[Type, ...]

    def __str__(self) -> str:
        return f"tuple<{type_list(self.members)}>"


@dataclass(frozen=True, repr=False)
class FunctionType(Type):
    noun = "a function"
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({type_list(self.inputs)}) -> {result_list(self.results)}"


class EncodedType(Type):
    """An element whose bits stand for some other number, as a quantized one's do. Python passes and gets the bits.

    It is no ScalarType, so that an op which does not know the encoding cannot take the bits for the number.
    """

    storage: IntegerType

    @property
    def dtype(self) -> np.dtype:
        return self.storage.dtype


@dataclass(frozen=True, repr=False)
class OpaqueType(Type):
    """A type that is only a name to us, such as `!stream.timepoint`."""

    text: str

    def __str__(self) -> str:
        return self.text


index = IndexType()
i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
f16, bf16, f32, f64 = (FloatType(name) for name in ("f16", "bf16", "f32", "f64"))
UNKNOWN = OpaqueType("!unknown.type")
"""The type of a value that an unknown op defines, until a use spells it out."""


def _attribute_text(attribute: Attribute) -> str:
    from mlirlab.ir.attributes import attribute_text  # which is built on this module

    return attribute_text(attribute)


def size_text(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


def type_list(types: Iterable[Type]) -> str:
    return ", ".join(map(str, types))


def result_list(types: Sequence[Type]) -> str:
    """Result types as they stand after `->`."""
    bare = len(types) == 1 and not isinstance(types[0], FunctionType)
    return str(types[0]) if bare else f"({type_list(types)})"


def element_of(type: Type) -> Type:
    return type.element if isinstance(type, ShapedType) else type


def scalar_of(type: Type) -> ScalarType:
    """`element_of`, where the elements must be scalars."""
    element = element_of(type)
    if not isinstance(element, ScalarType):
        raise MLIRError(f"expected a scalar, or a tensor, memref or vector of scalars, found {type}")
    return element


def stored_type(type: Type) -> Type:
    """`type`, with an encoded element replaced by the integer that stores it."""
    element = element_of(type)
    return like(type, element.storage) if isinstance(element, EncodedType) else type


def shape_of(type: Type) -> Shape:
    return type.shape if isinstance(type, ShapedType) else ()


def like(type: Type, element: Type) -> Type:
    """`element`, in the shape of `type` if that has one."""
    return type.with_element(element) if isinstance(type, ShapedType) else element


def shapes_agree(first: Sequence[int], second: Sequence[int]) -> bool:
    return len(first) == len(second) and all(a == b or DYNAMIC in (a, b) for a, b in zip(first, second))


def types_agree(first: Type, second: Type) -> bool:
    """Equal, but for sizes that one of them leaves open."""
    if first == second:
        return True
    if isinstance(first, TupleType) and isinstance(second, TupleType):
        return len(first.members) == len(second.members) and all(map(types_agree, first.members, second.members))
    if not (isinstance(first, ShapedType) and isinstance(second, ShapedType) and type(first) is type(second)):
        return False
    return first.element == second.element and (not second.ranked or first.admits(second.shape))


def times(first: int, second: int) -> int:
    """The product of two sizes, either of which may be dynamic."""
    return DYNAMIC if DYNAMIC in (first, second) else first * second


def plus(first: int, second: int) -> int:
    return DYNAMIC if DYNAMIC in (first, second) else first + second


def row_major_strides(shape: Sequence[int]) -> Shape:
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(stride)
        stride = times(stride, size)
    return tuple(reversed(strides))


def is_permutation(dims: Sequence[int], rank: int) -> bool:
    return sorted(dims) == list(range(rank))
