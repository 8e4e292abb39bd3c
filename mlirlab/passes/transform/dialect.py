"""The dialect and its types. A handle stands for a list of ops or values, and a parameter for attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import DECLARATION, AffineMap, Attribute, Dialect, IntegerAttr, IntegerType, Op, Type, Value
from mlirlab.ir.attributes import attribute_text
from mlirlab.ir.registry import PartReader

transform = Dialect("transform", traits=DECLARATION)  # a step never runs where it stands, only in the interpreter

Item = Op | Value | Attribute
Payload = Sequence[Item]
"""What one handle or parameter stands for."""


class TransformType(Type):
    noun = "a handle or a parameter"

    def objection(self, item: Item) -> str | None:
        """Why a value of this type cannot stand for that, or None."""
        return None


@dataclass(frozen=True, repr=False)
class OpHandle(TransformType):
    noun = "a handle to ops"
    op_name: str | None = None

    def __str__(self) -> str:
        return f'!transform.op<"{self.op_name}">' if self.op_name else "!transform.any_op"

    def objection(self, item: Item) -> str | None:
        if isinstance(item, Op) and self.op_name and self.op_name not in (item.name, *item.spellings):
            return f"a {self} cannot point to {item.name}"
        return None


@dataclass(frozen=True, repr=False)
class ValueHandle(TransformType):
    noun = "a handle to values"

    def __str__(self) -> str:
        return "!transform.any_value"


@dataclass(frozen=True, repr=False)
class Parameter(TransformType):
    noun = "a parameter"
    mnemonic: str = "any_param"
    integer: IntegerType | None = None

    def __str__(self) -> str:
        return f"!transform.{self.mnemonic}" + (f"<{self.integer}>" if self.integer else "")

    def objection(self, item: Item) -> str | None:
        assert not isinstance(item, Op | Value)
        fits = {
            "any_param": True,
            "param": isinstance(item, IntegerAttr) and item.type == self.integer,
            "type": isinstance(item, Type),
            "affine_map": isinstance(item, AffineMap),
        }
        return None if fits[self.mnemonic] else f"a {self} cannot hold {attribute_text(item)}"


@transform.type("op")
def _read_op_handle(body: str | None, parts: PartReader) -> Type:
    name = parts.attribute(body) if body else None
    if not isinstance(name, str) or '"' in name or not name.isprintable():
        raise MLIRError('expected the name of an op, as in !transform.op<"scf.for">')
    return OpHandle(name)


@transform.type("param")
def _read_integer_parameter(body: str | None, parts: PartReader) -> Type:
    integer = parts.type(body) if body else None
    if not isinstance(integer, IntegerType):
        raise MLIRError("expected a type of integer, as in !transform.param<i64>")
    return Parameter("param", integer)


def _declare_plain(type: TransformType) -> None:
    transform.type(str(type).removeprefix("!transform."))(lambda body, parts: type)


for _type in (OpHandle(), ValueHandle(), Parameter(), Parameter("type"), Parameter("affine_map")):
    _declare_plain(_type)
