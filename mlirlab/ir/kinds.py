"""Annotations for an op's attribute fields.

A kind turns an attribute, in any spelling that MLIR has had for it, into a plain Python value, and back
into today's spelling. `permutation: Ints` reads `array<i64: 1, 0>`, `[1, 0]` and `dense<[1, 0]>` alike.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir.affine import AffineMap, AffineSet
from mlirlab.ir.attributes import (
    UNIT,
    Attribute,
    DenseArray,
    DenseElements,
    DialectAttr,
    FloatAttr,
    IntegerAttr,
    Printed,
    SymbolRef,
    attribute_text,
    name_text,
)
from mlirlab.ir.bits import number_text
from mlirlab.ir.types import FloatType, ScalarType, TensorType, Type, f32, i1, i32, i64, index


class Kind:
    """Any attribute, as it is. `parse` and `show` are its form in a format string."""

    noun = "an attribute"

    def read(self, attribute: Attribute) -> Any:
        return attribute

    def write(self, value: Any) -> Attribute:
        return value

    def parse(self, parser: Any) -> Any:
        return self.read(parser.attribute())

    def show(self, value: Any, printer: Any) -> str:
        return printer.attribute_text(self.write(value))

    def starts(self, token: str) -> bool:
        """Whether an optional one is there, judging by the next token."""
        return token not in (":", "{", ",", ")", "]", "}", "->", "")

    def reject(self, attribute: Attribute) -> MLIRError:
        return MLIRError(f"expected {self.noun}, found {attribute_text(attribute)[:60]}")


class InstanceKind(Kind):
    def __init__(self, cls: type, noun: str, first: str | None = None) -> None:
        self.cls, self.noun, self.first = cls, noun, first

    def read(self, attribute: Attribute) -> Any:
        if not isinstance(attribute, self.cls):
            raise self.reject(attribute)
        return attribute

    def starts(self, token: str) -> bool:
        return token.startswith(self.first) if self.first else super().starts(token)


class NameKind(InstanceKind):
    """A string that is written `@name`."""

    def parse(self, parser: Any) -> str:
        return parser.symbol_name()

    def show(self, value: str, printer: Any) -> str:
        return f"@{name_text(value)}"


class IntKind(Kind):
    noun = "an integer"

    def __init__(self, type: Type = i64) -> None:
        self.type = type

    def read(self, attribute: Attribute) -> int:
        if not isinstance(attribute, IntegerAttr):
            raise self.reject(attribute)
        return attribute.value

    def write(self, value: int) -> Attribute:
        return IntegerAttr(int(value), self.type)

    def parse(self, parser: Any) -> int:
        return parser.integer()

    def show(self, value: int, printer: Any) -> str:
        return str(value)

    def starts(self, token: str) -> bool:
        return token.lstrip("-")[:1].isdigit()


class FloatKind(Kind):
    noun = "a float"

    def __init__(self, type: FloatType = f32) -> None:
        self.type = type

    def read(self, attribute: Attribute) -> float:
        if not isinstance(attribute, FloatAttr):
            raise self.reject(attribute)
        return attribute.value

    def write(self, value: float) -> Attribute:
        return FloatAttr.of(value, self.type)

    def parse(self, parser: Any) -> float:
        return parser.number()

    def show(self, value: float, printer: Any) -> str:
        return number_text(value, self.type)


class BoolKind(Kind):
    noun = "true or false"

    def read(self, attribute: Attribute) -> bool:
        if not isinstance(attribute, bool | IntegerAttr):
            raise self.reject(attribute)
        return bool(getattr(attribute, "value", attribute))


class FlagKind(Kind):
    """A unit attribute, as a bool. In a format, `{? keyword $flag ?}` sets it."""

    def read(self, attribute: Attribute) -> bool:
        return attribute is not False

    def write(self, value: bool) -> Attribute:
        return UNIT

    def parse(self, parser: Any) -> bool:
        return True

    def show(self, value: bool, printer: Any) -> str:
        return ""


class IntsKind(Kind):
    """A list of integers, or of such lists. `spell` makes the attribute that MLIR has for it today."""

    noun = "a list of integers"

    def __init__(self, spell: Callable[[Any], Attribute], depth: int = 1, item: type = int) -> None:
        self.spell, self.depth, self.item = spell, depth, item

    def read(self, attribute: Attribute) -> tuple[Any, ...]:
        def plain(part: Any, depth: int) -> Any:
            if isinstance(part, DenseElements) and part.type.size < 1 << 20:
                part = np.atleast_1d(part.data).tolist()
            part = (
                part.values if isinstance(part, DenseArray) else part.value if isinstance(part, IntegerAttr) else part
            )
            if depth and isinstance(part, tuple | list):
                return tuple(plain(item, depth - 1) for item in part)
            if depth or not isinstance(part, int):
                raise self.reject(attribute)
            return self.item(part)

        return plain(attribute, self.depth)

    def write(self, value: tuple[Any, ...]) -> Attribute:
        return self.spell(value)

    def show(self, value: tuple[Any, ...], printer: Any) -> str:
        return attribute_text(_as_list(value))

    def starts(self, token: str) -> bool:
        return token == "["


def _as_list(values: Any) -> Attribute:
    if isinstance(values, tuple | list):
        return tuple(map(_as_list, values))
    return values if isinstance(values, bool) else IntegerAttr(int(values))


def _as_array(element: ScalarType) -> Callable[[Any], Attribute]:
    return lambda values: DenseArray(element, tuple(values))


def as_dense(values: Any) -> Attribute:
    array = np.array(values, np.int64)
    return DenseElements(TensorType(array.shape, i64), array)


class ListKind(Kind):
    def __init__(self, item: Kind) -> None:
        self.item, self.noun = item, f"a list in which each is {item.noun}"

    def read(self, attribute: Attribute) -> tuple[Any, ...]:
        if not isinstance(attribute, tuple):
            raise self.reject(attribute)
        return tuple(map(self.item.read, attribute))

    def write(self, value: tuple[Any, ...]) -> Attribute:
        return tuple(map(self.item.write, value))

    def parse(self, parser: Any) -> tuple[Any, ...]:
        return tuple(parser.bracketed("[", lambda: self.item.parse(parser), "]"))

    def show(self, value: tuple[Any, ...], printer: Any) -> str:
        return f"[{', '.join(self.item.show(item, printer) for item in value)}]"

    def starts(self, token: str) -> bool:
        return token == "["


class Enum(Kind):
    """One of some words, as a `str`.

    `stored` is a template such as "#vector.kind<{}>", or the type of the integer that MLIR stores,
    which counts from `first`.
    """

    def __init__(self, words: str, stored: str | Type = i64, first: int = 0) -> None:
        self.words, self.stored, self.first = words.split(), stored, first
        self.noun = f"one of {', '.join(self.words)}"

    def read(self, attribute: Attribute) -> str:
        word = attribute
        is_number = isinstance(attribute, IntegerAttr) and not isinstance(self.stored, str)
        if is_number and 0 <= attribute.value - self.first < len(self.words):
            word = self.words[attribute.value - self.first]
        elif isinstance(attribute, DialectAttr):
            word = re.findall(r"\w+", str(attribute))[-1]
        if word not in self.words:
            error = self.reject(attribute)
            error.hint = did_you_mean(word, self.words) if isinstance(word, str) else None
            raise error
        return word

    def write(self, value: str) -> Attribute:
        if isinstance(self.stored, str):
            return Printed(self.stored.format(value))
        return IntegerAttr(self.words.index(value) + self.first, self.stored)

    def parse(self, parser: Any) -> str:
        if parser.token[:1] in ("#", '"') or parser.token.isdigit():
            return self.read(parser.attribute())
        if parser.token not in self.words:
            raise parser.expected(self.noun, hint=did_you_mean(parser.token, self.words))
        return parser.advance()

    def show(self, value: str, printer: Any) -> str:
        return value

    def starts(self, token: str) -> bool:
        return token.strip('"') in self.words


class AngledKind(Kind):
    """The text inside `#name<...>`, such as `fast` in `#arith.fastmath<fast>`. A format shows `<fast>`."""

    def __init__(self, name: str) -> None:
        self.name, self.noun = name, f"{name}<...>"

    def read(self, attribute: Attribute) -> str:
        if not isinstance(attribute, DialectAttr) or attribute.body is None:
            raise self.reject(attribute)
        return attribute.body

    def write(self, value: str) -> Attribute:
        return DialectAttr(self.name, value)

    def parse(self, parser: Any) -> str:
        return parser.enclosed("<")[1:-1]

    def show(self, value: str, printer: Any) -> str:
        return f"<{value}>"

    def starts(self, token: str) -> bool:
        return token == "<"


_MAP = InstanceKind(AffineMap, "an affine map")

AnyAttr = Annotated[Any, Kind()]
Int = Annotated[int, IntKind(i64)]
Int32 = Annotated[int, IntKind(i32)]
IndexInt = Annotated[int, IntKind(index)]
Float = Annotated[float, FloatKind()]
Bool = Annotated[bool, BoolKind()]
Flag = Annotated[bool, FlagKind()]
Str = Annotated[str, InstanceKind(str, "a string", '"')]
SymbolName = Annotated[str, NameKind(str, "a name", "@")]
Symbol = Annotated[SymbolRef, InstanceKind(SymbolRef, "a symbol such as @f", "@")]
TypeAttr = Annotated[Any, InstanceKind(Type, "a type")]
Map = Annotated[AffineMap, _MAP]
Maps = Annotated[tuple[AffineMap, ...], ListKind(_MAP)]
IntegerSet = Annotated[AffineSet, InstanceKind(AffineSet, "an affine set")]
Ints = Annotated[tuple[int, ...], IntsKind(_as_array(i64))]
Ints32 = Annotated[tuple[int, ...], IntsKind(_as_array(i32))]
IntList = Annotated[tuple[int, ...], IntsKind(_as_list)]
IntLists = Annotated[tuple[tuple[int, ...], ...], IntsKind(_as_list, depth=2)]
DenseInts = Annotated[tuple[int, ...], IntsKind(as_dense)]
DenseIntRows = Annotated[tuple[tuple[int, ...], ...], IntsKind(as_dense, depth=2)]
Bools = Annotated[tuple[bool, ...], IntsKind(_as_array(i1), item=bool)]
BoolList = Annotated[tuple[bool, ...], IntsKind(_as_list, item=bool)]
