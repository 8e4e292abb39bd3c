"""Attributes: the constant data on an op.

Where Python has the thing, an attribute is that thing: `str`, `bool`, `tuple` for `[...]`, a `Type`,
an `AffineMap`. The classes here are the rest. All are immutable and hashable.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.affine import AffineMap, AffineSet
from mlirlab.ir.arrays import Array, Number
from mlirlab.ir.bits import from_bytes, from_integers, number_text, to_bytes
from mlirlab.ir.types import FloatType, ScalarType, ShapedType, StridedLayout, Type, i1, i64, scalar_of

Aliaser = Callable[[AffineMap | AffineSet], str]

LONGEST_DECIMAL_LITERAL = 100
_BARE_NAME = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')


class Unit:
    def __repr__(self) -> str:
        return "unit"


UNIT = Unit()
"""An attribute that says something by being there."""


@dataclass(frozen=True)
class IntegerAttr:
    value: int
    type: ScalarType = i64

    def __str__(self) -> str:
        return f"{self.value} : {self.type}"

    @property
    def data(self) -> Array:
        return from_integers([self.value], self.type)[0]


@dataclass(frozen=True)
class FloatAttr:
    """Kept as bytes, so that a NaN equals itself and 0.0 differs from -0.0."""

    bits: bytes
    type: FloatType

    @staticmethod
    def of(value: Number | Array, type: FloatType) -> FloatAttr:
        with np.errstate(over="ignore"):
            return FloatAttr(np.asarray(value).astype(type.dtype).tobytes(), type)

    @property
    def data(self) -> Array:
        return np.frombuffer(self.bits, self.type.dtype)[0]

    @property
    def value(self) -> float:
        return float(self.data)

    def __str__(self) -> str:
        return f"{number_text(self.data, self.type)} : {self.type}"


@dataclass(frozen=True)
class DenseArray:
    """`array<i64: 1, 2>`"""

    element: ScalarType
    values: tuple[Number, ...]

    def __str__(self) -> str:
        items = ", ".join(number_text(value, self.element) for value in self.values)
        return f"array<{self.element}: {items}>" if items else f"array<{self.element}>"


class DenseElements:
    """`dense<...> : tensor<...>`, from an array (0-d for a splat) or from hex digits that are decoded on first use."""

    def __init__(self, type: ShapedType, contents: np.ndarray | str) -> None:
        self.type = type
        self._contents = contents

    @cached_property
    def _stored(self) -> np.ndarray:
        if isinstance(self._contents, str):
            return from_bytes(bytes.fromhex(self._contents), self.type)
        return self._contents

    @cached_property
    def data(self) -> np.ndarray:
        """A read-only array of the whole shape."""
        return np.broadcast_to(self._stored, self.type.shape)

    @cached_property
    def splat(self) -> Array | None:
        """The one value of all elements, or None."""
        flat = self._stored.reshape(-1)
        bits = flat if flat.dtype == object else np.ascontiguousarray(flat).view(f"V{flat.itemsize}")
        return flat[0] if flat.size and (bits == bits[0]).all() else None

    @cached_property
    def _key(self) -> tuple[Type, bytes]:
        values = self.data if self.splat is None else np.array(self.splat, self.type.dtype)
        return self.type, to_bytes(values, scalar_of(self.type))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseElements) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def literal(self) -> str:
        """The text before the colon."""
        element = scalar_of(self.type)
        if self.type.size == 0:
            return "dense<>"
        if self.splat is not None:
            return f"dense<{number_text(self.splat, element)}>"
        # How i1 is packed into hex differs between MLIR releases; true and false do not.
        if self.type.size > LONGEST_DECIMAL_LITERAL and element != i1:
            return f'dense<"0x{to_bytes(self.data, element).hex().upper()}">'

        def nested(part: Array) -> str:
            return f"[{', '.join(map(nested, part))}]" if np.ndim(part) else number_text(part, element)

        return f"dense<{nested(self.data)}>"

    def __repr__(self) -> str:
        return f"{self.literal()} : {self.type}"


@dataclass(frozen=True)
class ResourceElements:
    """`dense_resource<name> : tensor<...>`, whose bytes stand at the end of the file, unless they were elided."""

    name: str
    type: ShapedType
    blob: str | None

    @cached_property
    def data(self) -> np.ndarray:
        if self.blob is None:
            raise MLIRError(
                f"the data of this constant ({self.name}) is not in the text",
                hint="print the IR without the --mlir-elide-... flags",
            )
        alignment_header = 4
        return np.broadcast_to(from_bytes(bytes.fromhex(self.blob)[alignment_header:], self.type), self.type.shape)

    def __str__(self) -> str:
        return f"dense_resource<{name_text(self.name)}> : {self.type}"


NumberAttr = IntegerAttr | FloatAttr | DenseElements | ResourceElements
"""Those that have a `type` and `data`."""


@dataclass(frozen=True)
class SymbolRef:
    """`@f`, or `@outer::@inner`."""

    path: tuple[str, ...]

    @staticmethod
    def to(*path: str) -> SymbolRef:
        return SymbolRef(path)

    def __str__(self) -> str:
        return "::".join(f"@{name_text(name)}" for name in self.path)


@dataclass(frozen=True)
class DialectAttr:
    """`#name<body>`, kept as text. An op that cares reads the body."""

    name: str
    body: str | None = None
    type: Type | None = None

    def __str__(self) -> str:
        text = self.name if self.body is None else f"{self.name}<{self.body}>"
        return text if self.type is None else f"{text} : {self.type}"


class Dictionary(dict[str, "Attribute"]):
    """`{name = value}`. Parsed ones are shared, so copy before changing one."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return dictionary_text(self)


class Printed(NamedTuple):
    """Text that is already in MLIR's syntax, where a `str` would be quoted."""

    text: str

    def __str__(self) -> str:
        return self.text


Attribute: TypeAlias = (
    bool
    | str
    | tuple["Attribute", ...]
    | Dictionary
    | Unit
    | Type
    | StridedLayout
    | AffineMap
    | AffineSet
    | NumberAttr
    | DenseArray
    | SymbolRef
    | DialectAttr
    | Printed
)


def constant_attribute(value: Number | Array, type: Type) -> Attribute:
    """The attribute that holds a number or an array as a constant of `type`."""
    if isinstance(type, ShapedType):
        return DenseElements(type, np.array(value).astype(type.dtype))
    if isinstance(type, FloatType):
        return FloatAttr.of(value, type)
    return bool(value) if type == i1 else IntegerAttr(int(value), scalar_of(type))


def attribute_type(attribute: Attribute) -> Type | None:
    if isinstance(attribute, bool):
        return i1
    return attribute.type if isinstance(attribute, NumberAttr | DialectAttr) else None


def attribute_data(attribute: Attribute) -> Array:
    """What a constant attribute is at run time."""
    if isinstance(attribute, bool):
        return np.array(attribute)[()]
    if not isinstance(attribute, NumberAttr):
        raise MLIRError(f"the constant {attribute_text(attribute)[:60]} holds no numbers that can be read")
    return attribute.data


def quote(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))

    return f'"{_NEEDS_ESCAPE.sub(escape, text)}"'


def name_text(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def attribute_text(attribute: Attribute, alias: Aliaser = str) -> str:
    match attribute:
        case bool():
            return "true" if attribute else "false"
        case str():
            return quote(attribute)
        case AffineMap() | AffineSet():
            return alias(attribute)
        case Mapping():
            return dictionary_text(attribute, alias)
        case Printed():
            return attribute.text
        case tuple():
            items = (
                str(a.value) if isinstance(a, IntegerAttr) and a.type == i64 else attribute_text(a, alias)
                for a in attribute
            )
            return f"[{', '.join(items)}]"
    return str(attribute)


def dictionary_text(entries: Mapping[str, Attribute], alias: Aliaser = str) -> str:
    items = (
        name_text(name) if value is UNIT else f"{name_text(name)} = {attribute_text(value, alias)}"
        for name, value in sorted(entries.items())
    )
    return f"{{{', '.join(items)}}}"
