"""Making lists and tuples, and taking them apart."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.torch.dialect import torch
from mlirlab.dialects.torch.operators import Regular, may_change
from mlirlab.dialects.torch.types import ListType, TupleType
from mlirlab.ir import ALLOCATES, PURE, READS, DrawnInline, Evaluator, Op, Operand, Operands, Result, Results

_NUMBERS = "%int2 = torch.constant.int 2\n%int3 = torch.constant.int 3"
_SEEN = "%seen = torch_c.to_i64 %second"
_LIST = f"""{_NUMBERS}
%list = torch.prim.ListConstruct %int2, %int3 : (!torch.int, !torch.int) -> !torch.list<int>
%first, %second = torch.prim.ListUnpack %list : !torch.list<int> -> !torch.int, !torch.int
{_SEEN}"""
_TUPLE = f"""{_NUMBERS}
%pair = torch.prim.TupleConstruct %int2, %int3 : !torch.int, !torch.int -> !torch.tuple<int, int>
%first, %second = torch.prim.TupleUnpack %pair : !torch.tuple<int, int> -> !torch.int, !torch.int
{_SEEN}"""


@torch.op("prim.ListConstruct")
class ListConstruct(DrawnInline):
    """A new list, such as the strides of a convolution or the tensors to concatenate."""

    syntax = "$items attr-dict : functional-type"
    example = _LIST
    items: Operands
    result: Result[ListType]

    def own_effects(self) -> int:
        return ALLOCATES if may_change(self.result) else 0

    def inline_text(self, operands: list[str]) -> str:
        return f"[{', '.join(operands)}]"

    def semantics(self) -> Evaluator:
        return list


@torch.op("prim.TupleConstruct", PURE)
class TupleConstruct(Regular, DrawnInline):
    """A tuple of its operands."""

    example = _TUPLE

    def verify(self) -> None:
        self.require([type(result.type) for result in self.results] == [TupleType], "it gives one !torch.tuple")

    def inline_text(self, operands: list[str]) -> str:
        return f"({', '.join(operands)})"

    def semantics(self) -> Evaluator:
        return lambda items: [items]


class Unpack(Op):
    syntax = "$source attr-dict : type($source) -> type($items)"
    items: Results

    def semantics(self) -> Evaluator:
        def unpack(items: Sequence[object]) -> Sequence[object]:
            if len(items) != len(self.results):
                raise MLIRError(f"it unpacks {plural(len(self.results), 'value')}, but there are {len(items)}")
            return items

        return unpack


@torch.op("prim.ListUnpack", READS)
class ListUnpack(Unpack):
    """The items of a list, which must have exactly that many."""

    example = _LIST
    source: Operand[ListType]


@torch.op("prim.TupleUnpack", PURE)
class TupleUnpack(Unpack):
    """The members of a tuple."""

    example = _TUPLE
    source: Operand[TupleType]
