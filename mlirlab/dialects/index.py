"""The index dialect: arith's integer ops again, for `index` alone. An index has 64 bits here."""

from typing import Annotated, Any, ClassVar

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.arith import undefined
from mlirlab.dialects.arith.choices import integer_comparison
from mlirlab.dialects.arith.integers import Division, IntegerBinary
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.ir import (
    CONSTANT,
    PURE,
    Bool,
    Dialect,
    Enum,
    Evaluator,
    IndexInt,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Result,
    Type,
    i1,
    index,
)
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import signed, unsigned, wrap

dialect = Dialect("index", constant="arith.constant")
Predicate = Annotated[str, Enum("eq ne slt sle sgt sge ult ule ugt uge", "#index<cmp_predicate {}>")]
_OPERANDS = "%a = index.constant -7\n%b = index.constant 2"


class IndexBinary(IntegerBinary):
    syntax = "$lhs, $rhs attr-dict"
    lhs: Operand[IndexType]
    rhs: Operand[IndexType]


class IndexDivision(IndexBinary, Division):
    pass


class IndexShift(IndexBinary, PartlyDefined):
    def undefined_cases(self) -> list[UndefinedCase]:
        return undefined.oversized_shift(self.rhs, index)


def _like(twin: Any, name: str, family: type[IndexBinary] = IndexBinary) -> type[IndexBinary]:
    return dialect.member(
        IndexDivision if issubclass(twin, Division) else family,
        name,
        twin.__doc__,
        twin.traits,
        example=f"{_OPERANDS}\n%c = index.{name} %a, %b",
        **{member: getattr(twin, member) for member in ("function", "read", "formula", "monoid")},
    )


Add = _like(arith.AddI, "add")
Sub = _like(arith.SubI, "sub")
Mul = _like(arith.MulI, "mul")
DivS = _like(arith.DivSI, "divs")
DivU = _like(arith.DivUI, "divu")
CeilDivS = _like(arith.CeilDivSI, "ceildivs")
CeilDivU = _like(arith.CeilDivUI, "ceildivu")
FloorDivS = _like(arith.FloorDivSI, "floordivs")
RemS = _like(arith.RemSI, "rems")
RemU = _like(arith.RemUI, "remu")
MaxS = _like(arith.MaxSI, "maxs")
MaxU = _like(arith.MaxUI, "maxu")
MinS = _like(arith.MinSI, "mins")
MinU = _like(arith.MinUI, "minu")
Shl = _like(arith.ShLI, "shl", IndexShift)
ShrS = _like(arith.ShRSI, "shrs", IndexShift)
ShrU = _like(arith.ShRUI, "shru", IndexShift)
And = _like(arith.AndI, "and")
Or = _like(arith.OrI, "or")
XOr = _like(arith.XOrI, "xor")


@dialect.op("cmp")
class Cmp(IndexBinary):
    """Compares indices, as signed (`slt`) or as unsigned (`ult`)."""

    syntax = "$pred($lhs, $rhs) attr-dict"
    example = f"{_OPERANDS}\n%less = index.cmp slt(%a, %b)"
    pred: Predicate

    def infer(self) -> Type:
        return i1

    def evaluator(self) -> Evaluator:
        return integer_comparison(self.pred, index)


class IndexCast(Elementwise):
    syntax = "$operand attr-dict : type($operand) to type($result)"
    read: ClassVar[Any]
    operand: Operand[IntegerType | IndexType]
    result: Result[IntegerType | IndexType]

    def verify(self) -> None:
        self.require([self.operand.type, self.result.type].count(index) == 1, "one of the two types must be index")

    def evaluator(self) -> Evaluator:
        load, store = self.read(self.operand.type), wrap(self.result.type)
        return lambda value: store(load(value))


def _cast(name: str, doc: str, read: Any) -> type[IndexCast]:
    example = f"%a = arith.constant -1 : i8\n%b = index.{name} %a : i8 to index"
    return dialect.member(IndexCast, name, doc, read=read, example=example)


CastS = _cast("casts", "To or from index, as signed.", signed)
CastU = _cast("castu", "To or from index, as unsigned.", unsigned)


@dialect.op("constant", PURE | CONSTANT)
class Constant(Op):
    """An index."""

    syntax = "attr-dict $value"
    example = "%three = index.constant 3"
    value: IndexInt
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def verify(self) -> None:
        self.require(-(2**63) <= self.value < 2**64, f"{self.value} does not fit in an index")

    def semantics(self) -> Evaluator:
        value = wrap(index)(self.value)
        return lambda: value


@dialect.op("bool.constant", PURE | CONSTANT)
class BoolConstant(Op):
    """True or false."""

    syntax = "attr-dict $value"
    example = "%yes = index.bool.constant true"
    value: Bool
    result: Result[IntegerType]

    def infer(self) -> Type:
        return i1

    def semantics(self) -> Evaluator:
        return lambda: np.bool_(self.value)


@dialect.op("sizeof", PURE)
class SizeOf(Op):
    """How many bits an index has."""

    syntax = "attr-dict"
    example = "%bits = index.sizeof"
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda: np.int64(index.width)
