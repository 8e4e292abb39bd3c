"""Annotations for an op's attribute fields.

A kind turns an attribute, in any spelling that MLIR has had for it, into a plain Python value, and back
into today's spelling. `permutation: Ints` reads `array<i64: 1, 0>`, `[1, 0]` and `dense<[1, 0]>` alike.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, Generic, Protocol, cast

import numpy as np
from typing_extensions import TypeVar

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir.affine import AffineMap, AffineSet
from mlirlab.ir.attributes import (
    UNIT,
    Attribute,
    DenseArray,
    DenseElements,
    DialectAttr,
    Dictionary,
    FloatAttr,
    IntegerAttr,
    Printed,
    SymbolRef,
    attribute_text,
    name_text,
)
from mlirlab.ir.bits import number_text
from mlirlab.ir.types import FloatType, FunctionType, ScalarType, TensorType, Type, f32, i1, i32, i64, index

Held = TypeVar("Held", default=Any)
"""What a field of some kind holds in Python."""
Item = TypeVar("Item")


class KindParser(Protocol):
    """What a kind needs of the parser."""

    token: str

    def advance(self) -> str: ...
    def expect(self, *tokens: str) -> None: ...
    def attribute(self) -> Attribute: ...
    def integer(self) -> int: ...
    def number(self) -> float: ...
    def symbol_name(self) -> str: ...
    def enclosed(self, opener: str) -> str: ...
    def bracketed(self, opener: str, item: Callable[[], Item], closer: str) -> list[Item]: ...
    def expected(self, what: str, hint: str | None = None) -> MLIRError: ...


class KindPrinter(Protocol):
    def attribute_text(self, attribute: Attribute) -> str: ...


class Kind(Generic[Held]):
    """Any attribute, as it is. `parse` and `show` are its form in a format string."""

    noun = "an attribute"

    def read(self, attribute: Attribute) -> Held:
        return cast(Held, attribute)

    def write(self, value: Held) -> Attribute:
        return cast("Attribute", value)

    def parse(self, parser: KindParser) -> Held:
        return self.read(parser.attribute())

    def show(self, value: Held, printer: KindPrinter) -> str:
        return printer.attribute_text(self.write(value))

    def starts(self, token: str) -> bool:
        """Whether an optional one is there, judging by the next token."""
        return token not in (":", "{", ",", ")", "]", "}", "->", "")

    def reject(self, attribute: Attribute) -> MLIRError:
        return MLIRError(f"expected {self.noun}, found {attribute_text(attribute)[:60]}")


class InstanceKind(Kind[Held]):
    def __init__(self, cls: type[Held], noun: str, first: str | None = None) -> None:
        self.cls, self.noun, self.first = cls, noun, first

    def read(self, attribute: Attribute) -> Held:
        if not isinstance(attribute, self.cls):
            raise self.reject(attribute)
        return attribute

    def starts(self, token: str) -> bool:
        return token.startswith(self.first) if self.first else super().starts(token)


class NameKind(InstanceKind[str]):
    """A string that is written `@name`."""

    def parse(self, parser: KindParser) -> str:
        return parser.symbol_name()

    def show(self, value: str, printer: KindPrinter) -> str:
        return f"@{name_text(value)}"


class IntKind(Kind[int]):
    noun = "an integer"

    def __init__(self, type: ScalarType = i64) -> None:
        self.type = type

    def read(self, attribute: Attribute) -> int:
        if not isinstance(attribute, IntegerAttr):
            raise self.reject(attribute)
        return attribute.value

    def write(self, value: int) -> Attribute:
        return IntegerAttr(int(value), self.type)

    def parse(self, parser: KindParser) -> int:
        return parser.integer()

    def show(self, value: int, printer: KindPrinter) -> str:
        return str(value)

    def starts(self, token: str) -> bool:
        return token.lstrip("-").lstrip()[:1].isdigit()


class FloatKind(Kind[float]):
    noun = "a float"

    def __init__(self, type: FloatType = f32) -> None:
        self.type = type

    def read(self, attribute: Attribute) -> float:
        if not isinstance(attribute, FloatAttr):
            raise self.reject(attribute)
        return attribute.value

    def write(self, value: float) -> Attribute:
        return FloatAttr.of(value, self.type)

    def parse(self, parser: KindParser) -> float:
        return parser.number()

    def show(self, value: float, printer: KindPrinter) -> str:
        return number_text(value, self.type)


class BoolKind(Kind[bool]):
    noun = "true or false"

    def read(self, attribute: Attribute) -> bool:
        if not isinstance(attribute, bool | IntegerAttr):
            raise self.reject(attribute)
        return attribute if isinstance(attribute, bool) else attribute.value != 0


class FlagKind(Kind[bool]):
    """A unit attribute, as a bool. In a format, `{? keyword $flag ?}` sets it."""

    def read(self, attribute: Attribute) -> bool:
        return attribute is not False

    def write(self, value: bool) -> Attribute:
        return UNIT

    def parse(self, parser: KindParser) -> bool:
        return True

    def show(self, value: bool, printer: KindPrinter) -> str:
        return ""


Integers = tuple[Any, ...]
"""Of integers, or of such tuples, as deeply nested as the kind says."""
_MOST_LISTED = 1 << 20  # a splat could stand for more integers than there is memory for


class IntsKind(Kind[Integers]):
    """A list of integers, or of such lists. `spell` makes the attribute that MLIR has for it today."""

    noun = "a list of integers"

    def __init__(self, spell: Callable[[Integers], Attribute], depth: int = 1, item: type[int] = int) -> None:
        self.spell, self.depth, self.item = spell, depth, item

    def read(self, attribute: Attribute) -> Integers:
        def integers(part: object, depth: int) -> Integers:
            items = _plain(part)
            if not isinstance(items, tuple | list):
                raise self.reject(attribute)
            return tuple(integers(item, depth - 1) if depth > 1 else integer(item) for item in items)

        def integer(part: object) -> int:
            number = _plain(part)
            if not isinstance(number, int):
                raise self.reject(attribute)
            return self.item(number)

        return integers(attribute, self.depth)

    def write(self, value: Integers) -> Attribute:
        return self.spell(value)

    def show(self, value: Integers, printer: KindPrinter) -> str:
        return attribute_text(_as_list(value))

    def starts(self, token: str) -> bool:
        return token == "["


def _plain(part: object) -> object:
    """The Python number or list in an attribute."""
    if isinstance(part, DenseElements) and part.type.size < _MOST_LISTED:
        return np.atleast_1d(part.data).tolist()
    if isinstance(part, DenseArray):
        return part.values
    return part.value if isinstance(part, IntegerAttr) else part


def _as_list(values: Integers | int) -> Attribute:
    if isinstance(values, tuple | list):
        return tuple(map(_as_list, values))
    return values if isinstance(values, bool) else IntegerAttr(int(values))


def _as_array(element: ScalarType) -> Callable[[Integers], Attribute]:
    return lambda values: DenseArray(element, tuple(values))


def as_dense(values: Integers) -> Attribute:
    array = np.array(values, np.int64)
    return DenseElements(TensorType(array.shape, i64), array)


class ListKind(Kind[tuple[Held, ...]]):
    def __init__(self, item: Kind[Held]) -> None:
        self.item, self.noun = item, f"a list in which each is {item.noun}"

    def read(self, attribute: Attribute) -> tuple[Held, ...]:
        if not isinstance(attribute, tuple):
            raise self.reject(attribute)
        return tuple(map(self.item.read, attribute))

    def write(self, value: tuple[Held, ...]) -> Attribute:
        return tuple(map(self.item.write, value))

    def parse(self, parser: KindParser) -> tuple[Held, ...]:
        return tuple(parser.bracketed("[", lambda: self.item.parse(parser), "]"))

    def show(self, value: tuple[Held, ...], printer: KindPrinter) -> str:
        return f"[{', '.join(self.item.show(item, printer) for item in value)}]"

    def starts(self, token: str) -> bool:
        return token == "["


class Enum(Kind[str]):
    """One of some words, as a `str`.

    `stored` is a template such as "#vector.kind<{}>", or the type of the integer that MLIR stores,
    which counts from `first`.
    """

    def __init__(self, words: str, stored: str | ScalarType = i64, first: int = 0) -> None:
        self.words, self.stored, self.first = words.split(), stored, first
        self.noun = f"one of {', '.join(self.words)}"

    def read(self, attribute: Attribute) -> str:
        word = attribute
        if isinstance(attribute, IntegerAttr) and not isinstance(self.stored, str):
            word = dict(enumerate(self.words, self.first)).get(attribute.value, attribute)
        elif isinstance(attribute, DialectAttr):
            word = re.findall(r"\w+", str(attribute))[-1]
        if not isinstance(word, str) or word not in self.words:
            error = self.reject(attribute)
            error.hint = did_you_mean(word, self.words) if isinstance(word, str) else None
            raise error
        return word

    def write(self, value: str) -> Attribute:
        if isinstance(self.stored, str):
            return Printed(self.stored.format(value))
        return IntegerAttr(self.words.index(value) + self.first, self.stored)

    def parse(self, parser: KindParser) -> str:
        if parser.token[:1] in ("#", '"') or parser.token.isdigit():
            return self.read(parser.attribute())
        if parser.token not in self.words:
            raise parser.expected(self.noun, hint=did_you_mean(parser.token, self.words))
        return parser.advance()

    def show(self, value: str, printer: KindPrinter) -> str:
        return value

    def starts(self, token: str) -> bool:
        return token.strip('"') in self.words


class AngledKind(Kind[str]):
    """The text inside `#name<...>`, such as `fast` in `#arith.fastmath<fast>`. A format shows `<fast>`."""

    def __init__(self, name: str) -> None:
        self.name, self.noun = name, f"{name}<...>"

    def read(self, attribute: Attribute) -> str:
        if not isinstance(attribute, DialectAttr) or attribute.body is None:
            raise self.reject(attribute)
        return attribute.body

    def write(self, value: str) -> Attribute:
        return DialectAttr(self.name, value)

    def parse(self, parser: KindParser) -> str:
        return parser.enclosed("<")[1:-1]

    def show(self, value: str, printer: KindPrinter) -> str:
        return f"<{value}>"

    def starts(self, token: str) -> bool:
        return token == "<"


_MAP = InstanceKind(AffineMap, "an affine map")

AnyAttr = Annotated[Attribute, Kind()]
Int = Annotated[int, IntKind(i64)]
Int32 = Annotated[int, IntKind(i32)]
IndexInt = Annotated[int, IntKind(index)]
Float = Annotated[float, FloatKind()]
Bool = Annotated[bool, BoolKind()]
Flag = Annotated[bool, FlagKind()]
Str = Annotated[str, InstanceKind(str, "a string", '"')]
SymbolName = Annotated[str, NameKind(str, "a name", "@")]
Symbol = Annotated[SymbolRef, InstanceKind(SymbolRef, "a symbol such as @f", "@")]
TypeAttr = Annotated[Type, InstanceKind(Type, "a type")]
FunctionTypeAttr = Annotated[FunctionType, InstanceKind(FunctionType, "a function type")]
Dense = Annotated[DenseElements, InstanceKind(DenseElements, "a constant such as dense<1.0> : tensor<2xf32>")]
Dictionaries = Annotated[tuple[Dictionary, ...], ListKind(InstanceKind(Dictionary, "a dictionary"))]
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
