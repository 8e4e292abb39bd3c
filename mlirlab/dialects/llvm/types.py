"""The types of the llvm dialect. It shares integers, floats and 1-D vectors with the builtin dialect.

At run time a pointer is an integer (see runtime/addresses.py), and a struct or an array is a tuple.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.llvm.dialect import llvm
from mlirlab.ir import FunctionType, ScalarType, Type, VectorType
from mlirlab.ir.attributes import quote
from mlirlab.ir.registry import PartReader
from mlirlab.syntax.literals import split_outside_brackets, unquote

_PREFIX = "!llvm."
_OWN_KEYWORD = re.compile(r"(?:ptr|struct|array|func|void|vec|metadata|token|label|target|x86_amx|ppc_fp128)\b")
_REPEATED = re.compile(r"\s*(\d{1,18})\s*x(.*)", re.DOTALL)
_STRUCT = re.compile(r'\s*(?P<name>"(?:[^"\\]|\\.)*")?\s*,?\s*(?:opaque|(?P<packed>packed)?\s*\((?P<members>.*)\))?\s*')


@dataclass(frozen=True, repr=False)
class VoidType(Type):
    def __str__(self) -> str:
        return "!llvm.void"


void = VoidType()


@dataclass(frozen=True, repr=False)
class PointerType(ScalarType):
    """Until LLVM 17 it named a `pointee`, from which the ops of that time took their element type."""

    noun = "a pointer"
    width = 64
    address_space: int = 0
    pointee: Type = field(default=void, compare=False)

    def __str__(self) -> str:
        return f"!llvm.ptr<{self.address_space}>" if self.address_space else "!llvm.ptr"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int64)


ptr = PointerType()


class AggregateType(Type):
    noun = "a struct or an array"

    @abstractmethod
    def member_count(self) -> int: ...

    @abstractmethod
    def member(self, position: int) -> Type: ...


@dataclass(frozen=True, repr=False)
class StructType(AggregateType):
    noun = "a struct"
    members: tuple[Type, ...]
    is_packed: bool = False
    name: str | None = None
    is_opaque: bool = False  # it has a name, and does not say what it holds

    def __str__(self) -> str:
        name = "" if self.name is None else f"{quote(self.name)}, "
        body = "opaque" if self.is_opaque else f"{'packed ' if self.is_packed else ''}({_inner_texts(self.members)})"
        return f"!llvm.struct<{name}{body}>"

    def member_count(self) -> int:
        return len(self.members)

    def member(self, position: int) -> Type:
        return self.members[position]


@dataclass(frozen=True, repr=False)
class ArrayType(AggregateType):
    noun = "an array"
    count: int
    element: Type

    def __str__(self) -> str:
        return f"!llvm.array<{self.count} x {_inner_texts([self.element])}>"

    def member_count(self) -> int:
        return self.count

    def member(self, position: int) -> Type:
        return self.element


@dataclass(frozen=True, repr=False)
class LLVMFunctionType(FunctionType):
    """It has one result, or none."""

    is_variadic: bool = False

    def __str__(self) -> str:
        inputs = [*map(_inner_text, self.inputs), *(["..."] if self.is_variadic else [])]
        return f"!llvm.func<{_inner_texts(self.results or [void])} ({', '.join(inputs)})>"


def member_type(type: Type, position: Iterable[int]) -> Type:
    """The type that stands at a position in nested aggregates."""
    for index in position:
        if not isinstance(type, AggregateType) or not 0 <= index < type.member_count():
            raise MLIRError(f"{type} has no member {index}")
        type = type.member(index)
    return type


def _inner_text(type: Type) -> str:
    return str(type).removeprefix(_PREFIX)


def _inner_texts(types: Iterable[Type]) -> str:
    return ", ".join(map(_inner_text, types))


def _inner_type(text: str, parts: PartReader) -> Type:
    """Inside one of the dialect's types, another goes without the prefix."""
    text = text.strip()
    return parts.type(_PREFIX + text if _OWN_KEYWORD.match(text) else text)


def _count_and_element(body: str | None, parts: PartReader) -> tuple[int, Type]:
    found = _REPEATED.fullmatch(body or "")
    if not found:
        raise MLIRError(f"expected a count and a type, as in <4 x f32>, found <{body or ''}>")
    return int(found[1]), _inner_type(found[2], parts)


@llvm.type("void")
def _read_void(body: str | None, parts: PartReader) -> Type:
    return void


@llvm.type("ptr")
def _read_pointer(body: str | None, parts: PartReader) -> Type:
    pieces = split_outside_brackets(body or "")
    address_space = int(pieces.pop()) if pieces and pieces[-1].isdecimal() else 0
    return PointerType(address_space, _inner_type(pieces[0], parts) if pieces else void)


@llvm.type("array")
def _read_array(body: str | None, parts: PartReader) -> Type:
    return ArrayType(*_count_and_element(body, parts))


@llvm.type("vec")
def _read_old_vector(body: str | None, parts: PartReader) -> Type:
    count, element = _count_and_element(body, parts)
    return VectorType((count,), element)


@llvm.type("struct")
def _read_struct(body: str | None, parts: PartReader) -> Type:
    found = _STRUCT.fullmatch((body or "").replace("\n", " "))
    if not found or (found["name"] is None and found["members"] is None):
        raise MLIRError(f"expected the members of a struct, as in !llvm.struct<(i32, ptr)>, found <{body or ''}>")
    members = tuple(_inner_type(piece, parts) for piece in split_outside_brackets(found["members"] or ""))
    name = unquote(found["name"]) if found["name"] else None
    return StructType(members, bool(found["packed"]), name, is_opaque=found["members"] is None)


@llvm.type("func")
def _read_function(body: str | None, parts: PartReader) -> Type:
    pieces = split_outside_brackets(body or "", "(")
    if len(pieces) != 2 or not pieces[1].endswith(")"):
        raise MLIRError(f"expected a result and parameters, as in !llvm.func<i32 (ptr)>, found <{body or ''}>")
    result, parameters = _inner_type(pieces[0], parts), split_outside_brackets(pieces[1][:-1])
    inputs = tuple(_inner_type(text, parts) for text in parameters if text != "...")
    return LLVMFunctionType(inputs, () if result == void else (result,), is_variadic="..." in parameters)
