"""The torch dialect's types.

At run time a tensor is a NumPy array, and everything else is the Python object: an int, a list, None.
"""

import re
from dataclasses import dataclass
from typing import ClassVar

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.torch.dialect import torch
from mlirlab.ir import DYNAMIC, Attribute, OpaqueType, ShapedType, TensorType, Type
from mlirlab.ir.attributes import attribute_text
from mlirlab.ir.registry import PartReader, TypeReader
from mlirlab.ir.types import size_text
from mlirlab.syntax.literals import split_outside_brackets

UNKNOWN_DTYPE = OpaqueType("unk")
_PREFIX = "!torch."
_SIZES = re.compile(r"\[\s*(?:(?:\?|\d{1,18})\s*(?:,\s*(?:\?|\d{1,18})\s*)*)?\]")
_TENSOR = re.compile(r"\s*(?P<sizes>\*|\[[^\]]*\])\s*,(?P<dtype>[^,]+)(?:,(?P<sparsity>.+))?", re.DOTALL)


def _tensor_text(name: str, type: ShapedType, sparsity: Attribute | None = None) -> str:
    if not type.ranked and type.element == UNKNOWN_DTYPE:
        return name
    sizes = f"[{','.join(map(size_text, type.shape))}]" if type.ranked else "*"
    return f"{name}<{sizes},{type.element}{f',{attribute_text(sparsity)}' if sparsity else ''}>"


class ValueTensorType(TensorType):
    """A tensor that never changes, like a builtin one."""

    noun = "a !torch.vtensor"

    def __str__(self) -> str:
        return _tensor_text("!torch.vtensor", self, self.encoding)


class MutableTensorType(ShapedType):
    """A tensor as PyTorch has it: in-place operators change it, and views share its memory."""

    noun = "a !torch.tensor"

    def __str__(self) -> str:
        return _tensor_text("!torch.tensor", self)


TorchTensorType = ValueTensorType | MutableTensorType


def _tensor_reader(cls: type[TorchTensorType]) -> TypeReader:
    def read(body: str | None, parts: PartReader) -> Type:
        found = _TENSOR.fullmatch("*,unk" if body is None else body)
        if not found or not (found["sizes"] == "*" or _SIZES.fullmatch(found["sizes"])):
            raise MLIRError(f"expected sizes and a dtype, as in !torch.vtensor<[2,?],f32>, found <{body}>")
        shape = tuple(DYNAMIC if size == "?" else int(size) for size in re.findall(r"\?|\d+", found["sizes"]))
        dtype, ranked = found["dtype"].strip(), found["sizes"] != "*"
        element = UNKNOWN_DTYPE if dtype == "unk" else parts.type(dtype)
        if found["sparsity"] and cls is ValueTensorType:
            return ValueTensorType(shape, element, ranked, parts.attribute(found["sparsity"].strip()))
        return cls(shape, element, ranked)

    return read


torch.type("vtensor")(_tensor_reader(ValueTensorType))
torch.type("tensor")(_tensor_reader(MutableTensorType))


@dataclass(frozen=True, repr=False)
class PlainType(Type):
    """One without parameters, such as `!torch.int`."""

    noun = "a torch scalar"
    name: str

    def __str__(self) -> str:
        return _PREFIX + self.name


def _plain(name: str) -> PlainType:
    type = PlainType(name)
    torch.type(name)(lambda body, parts: type)
    return type


INT, FLOAT, BOOL, NUMBER, STR, DEVICE, NONE = map(_plain, ["int", "float", "bool", "number", "str", "Device", "none"])


@dataclass(frozen=True, repr=False)
class CompoundType(Type):
    name: ClassVar[str]
    members: tuple[Type, ...]

    def __str__(self) -> str:
        return f"{_PREFIX}{self.name}<{', '.join(str(member).removeprefix(_PREFIX) for member in self.members)}>"


class ListType(CompoundType):
    name, noun = "list", "a !torch.list"


class OptionalType(CompoundType):
    name, noun = "optional", "a !torch.optional"


class TupleType(CompoundType):
    name, noun = "tuple", "a !torch.tuple"


class UnionType(CompoundType):
    name, noun = "union", "a !torch.union"


def _compound_reader(cls: type[CompoundType]) -> TypeReader:
    def read(body: str | None, parts: PartReader) -> Type:
        texts = split_outside_brackets(body or "")
        if cls in (ListType, OptionalType) and len(texts) != 1:
            raise MLIRError(f"{_PREFIX}{cls.name} needs one type, as in {_PREFIX}{cls.name}<int>")
        return cls(tuple(parts.type(text if text.startswith("!") else _PREFIX + text) for text in texts))

    return read


for _cls in (ListType, OptionalType, TupleType, UnionType):
    torch.type(_cls.name)(_compound_reader(_cls))


def holds(type: Type, kind: type[Type]) -> bool:
    """Whether it is of that kind, or a list or the like of something that is."""
    members = type.members if isinstance(type, CompoundType) else ()
    return isinstance(type, kind) or any(holds(member, kind) for member in members)
