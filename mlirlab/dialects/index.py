"""The index dialect: arith's integer ops again, for `index` alone. An index has 64 bits here."""

from typing import Annotated, ClassVar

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
from mlirlab.runtime.numerics import Reading, signed, unsigned, wrap

dialect = Dialect("index", constant="arith.constant")
Predicate = Annotated[str, Enum("eq ne slt sle sgt sge ult ule ugt uge", "#index<cmp_predicate {}>")]
_OPERANDS = "%a = index.constant -7\n%b = index.constant 3"


class IndexBinary(IntegerBinary):
    syntax = "$lhs, $rhs attr-dict"
    lhs: Operand[IndexType]
    rhs: Operand[IndexType]


class IndexArithmetic(IndexBinary):
    """Means what its twin in arith means."""

    example = f"{_OPERANDS}\n%c = index.constant 14\n%x = $OP %a, %b\n%y = $OP %c, %b"
    twin: ClassVar[type[IntegerBinary]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "twin" in vars(cls):
            twin = cls.twin
            cls.function, cls.read = twin.function, twin.read
            cls.traits, cls.formula, cls.monoid = twin.traits, twin.formula, twin.monoid


class IndexDivision(IndexArithmetic, Division):
    pass


class IndexShift(IndexArithmetic, PartlyDefined):
    def undefined_cases(self) -> list[UndefinedCase]:
        return undefined.oversized_shift(self.rhs, index)


@dialect.op("add")
class Add(IndexArithmetic):
    """Adds integers."""

    twin = arith.AddI


@dialect.op("sub")
class Sub(IndexArithmetic):
    """Subtracts integers."""

    twin = arith.SubI


@dialect.op("mul")
class Mul(IndexArithmetic):
    """Multiplies integers."""

    twin = arith.MulI


@dialect.op("divs")
class DivS(IndexDivision):
    """Divides as signed, rounding toward zero."""

    twin = arith.DivSI


@dialect.op("divu")
class DivU(IndexDivision):
    """Divides as unsigned."""

    twin = arith.DivUI


@dialect.op("ceildivs")
class CeilDivS(IndexDivision):
    """Divides as signed, rounding up."""

    twin = arith.CeilDivSI


@dialect.op("ceildivu")
class CeilDivU(IndexDivision):
    """Divides as unsigned, rounding up."""

    twin = arith.CeilDivUI


@dialect.op("floordivs")
class FloorDivS(IndexDivision):
    """Divides as signed, rounding down."""

    twin = arith.FloorDivSI


@dialect.op("rems")
class RemS(IndexDivision):
    """The signed remainder, with the sign of the dividend."""

    twin = arith.RemSI


@dialect.op("remu")
class RemU(IndexDivision):
    """The unsigned remainder."""

    twin = arith.RemUI


@dialect.op("maxs")
class MaxS(IndexArithmetic):
    """The greater, as signed."""

    twin = arith.MaxSI


@dialect.op("maxu")
class MaxU(IndexArithmetic):
    """The greater, as unsigned."""

    twin = arith.MaxUI


@dialect.op("mins")
class MinS(IndexArithmetic):
    """The lesser, as signed."""

    twin = arith.MinSI


@dialect.op("minu")
class MinU(IndexArithmetic):
    """The lesser, as unsigned."""

    twin = arith.MinUI


@dialect.op("shl")
class Shl(IndexShift):
    """Shifts left."""

    twin = arith.ShLI


@dialect.op("shrs")
class ShrS(IndexShift):
    """Shifts right, copying the sign bit."""

    twin = arith.ShRSI


@dialect.op("shru")
class ShrU(IndexShift):
    """Shifts right, filling with zeros."""

    twin = arith.ShRUI


@dialect.op("and")
class And(IndexArithmetic):
    """Bitwise and."""

    twin = arith.AndI


@dialect.op("or")
class Or(IndexArithmetic):
    """Bitwise or."""

    twin = arith.OrI


@dialect.op("xor")
class XOr(IndexArithmetic):
    """Bitwise exclusive or."""

    twin = arith.XOrI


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
    example = "%a = arith.constant -1 : i8\n%b = $OP %a : i8 to index"
    read: ClassVar[Reading]
    operand: Operand[IntegerType | IndexType]
    result: Result[IntegerType | IndexType]

    def verify(self) -> None:
        self.require([self.operand.type, self.result.type].count(index) == 1, "one of the two types must be index")

    def evaluator(self) -> Evaluator:
        load, store = type(self).read(self.operand.type), wrap(self.result.type)
        return lambda value: store(load(value))


@dialect.op("casts")
class CastS(IndexCast):
    """To or from index, as signed."""

    read = signed


@dialect.op("castu")
class CastU(IndexCast):
    """To or from index, as unsigned."""

    read = unsigned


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
