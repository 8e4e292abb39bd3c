"""Mutable lists, in which TensorFlow programs collect tensors. At run time they are Python lists."""

from collections.abc import Callable

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.dims import WrapsShape
from mlirlab.dialects.util.dialect import util
from mlirlab.ir import (
    ALLOCATES,
    READS,
    WRITES,
    Evaluator,
    IndexType,
    Op,
    OpaqueType,
    Operand,
    OptionalOperand,
    Result,
    ScalarType,
    ShapedType,
    Type,
    index,
)
from mlirlab.ir.registry import OpClass
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.values import DialectValue, RuntimeValue
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive


class _Items(list[RuntimeValue], DialectValue):
    """What a !util.list holds at run time."""


class _ListOp(Op):
    example = """
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %list = util.list.create %c1 : !util.list<index>
        util.list.resize %list, %c1 : !util.list<index>
        %size = util.list.size %list : !util.list<index>
        util.list.set %list[%c0], %size : !util.list<index>
        %one = util.list.get %list[%c0] : !util.list<index>
    """


def _list_op(name: str, traits: int) -> Callable[[OpClass], OpClass]:
    return util.op(f"list.{name}", traits, spellings=[f"iree_input.list.{name}"])


def _item_text(type: Type) -> str:
    return str(type).partition("<")[2][:-1]


class Fetched(Directive["ListGet"]):
    """`Fetched($result)`: `-> f32`, which may be left out if the list's type says so."""

    def parse(self, parser: Parser, state: OpState) -> None:
        listed = _item_text(state.fields["items"].type)
        state.types = [parser.type() if parser.accept("->") else parser.attributes.type(listed)]

    def print(self, printer: Printer, op: "ListGet") -> None:
        printer.write("" if str(op.result.type) == _item_text(op.items.type) else f"-> {op.result.type}")


@_list_op("create", ALLOCATES)
class ListCreate(_ListOp):
    """A new, empty list."""

    syntax = "$capacity attr-dict : type($result)"
    capacity: OptionalOperand[IndexType]
    result: Result[OpaqueType]

    def semantics(self) -> Evaluator:
        return lambda capacity: _Items()


@_list_op("size", READS)
class ListSize(_ListOp):
    """How many items a list has."""

    syntax = "$items attr-dict : type($items)"
    items: Operand[OpaqueType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda items: np.int64(len(items))


@_list_op("resize", WRITES)
class ListResize(_ListOp):
    """Shortens a list, or lengthens it with zeros or nulls."""

    syntax = "$items, $size attr-dict : type($items)"
    items: Operand[OpaqueType]
    size: Operand[IndexType]

    def semantics(self) -> Evaluator:
        def resize(items: _Items, size: int) -> None:
            check_shape([size], np.dtype(object))
            items[size:] = [None] * (size - len(items))

        return resize


def _checked(items: _Items, position: int) -> int:
    if not 0 <= position < len(items):
        raise MLIRError(f"the index {position} is out of bounds for a list of {len(items)}")
    return int(position)


@_list_op("get", READS)
class ListGet(_ListOp):
    """One item of a list."""

    syntax = "$items[$position] attr-dict : type($items) Fetched($result)"
    items: Operand[OpaqueType]
    position: Operand[IndexType]
    result: Result

    def semantics(self) -> Evaluator:
        type = self.result.type

        def get(items: _Items, position: int) -> RuntimeValue:
            item = items[_checked(items, position)]
            if item is None and isinstance(type, ScalarType):
                return np.zeros((), type.dtype)[()]
            self.require(
                item is not None or not isinstance(type, ShapedType | WrapsShape), f"item {position} has not been set"
            )
            return item

        return get


@_list_op("set", WRITES)
class ListSet(_ListOp):
    """Replaces one item of a list."""

    syntax = "$items[$position], $value attr-dict : type($value) -> type($items)"
    other_syntax = (
        "$items[$position], $value attr-dict : type($items)",
        "$items[$position], $value attr-dict : type($items), type($value)",
    )
    items: Operand[OpaqueType]
    position: Operand[IndexType]
    value: Operand

    def semantics(self) -> Evaluator:
        def replace(items: _Items, position: int, value: RuntimeValue) -> None:
            items[_checked(items, position)] = value

        return replace
