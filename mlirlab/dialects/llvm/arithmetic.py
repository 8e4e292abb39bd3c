"""Arithmetic, comparisons and `select`."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.arith.choices import integer_comparison
from mlirlab.dialects.families.elementwise import FLOATS, Binary, Elementwise, Unary
from mlirlab.dialects.llvm.dialect import FLAGS, OVERFLOW, FastMath, Overflow, QuotedEnum, constants, llvm
from mlirlab.dialects.llvm.twins import PartlyDefinedTwin, Twinned
from mlirlab.dialects.llvm.types import PointerType
from mlirlab.ir import (
    COMMUTATIVE,
    MAY_FAIL,
    USES_RUN,
    Array,
    Evaluator,
    Flag,
    IntegerType,
    Operand,
    Result,
    Type,
    VectorType,
    element_of,
    i1,
    i64,
    like,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import MasksPoison

IntegerPredicate = Annotated[str, QuotedEnum("eq ne slt sle sgt sge ult ule ugt uge")]
FloatPredicate = Annotated[str, QuotedEnum("_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true")]
INTEGERS = constants("2xi8", a="-7, 13", b="2, 5")
FLOATS_WITH_NAN = constants("3xf32", a="7.5, -1.0, 0x7FC00000", b="-2.0, 4.0, 3.0")


class IntegerBinary(Twinned, Binary):
    example = INTEGERS + "%c = $OP %a, %b : vector<2xi8>"
    elements = (IntegerType,)


class Wrapping(IntegerBinary):
    syntax = f"$lhs, $rhs {OVERFLOW} attr-dict : type($lhs, $rhs)"
    overflowFlags: Overflow = "none"


class Exact(PartlyDefinedTwin, IntegerBinary):
    syntax = "{? exact$isExact ?} $lhs, $rhs attr-dict : type($lhs, $rhs)"
    isExact: Flag = False


class FloatBinary(Twinned, Binary):
    syntax = f"$lhs, $rhs {FLAGS} : type($lhs, $rhs)"
    example = FLOATS_WITH_NAN + "%c = $OP %a, %b : vector<3xf32>"
    elements = FLOATS
    fastmathFlags: FastMath = "none"


@llvm.op("add", COMMUTATIVE)
class Add(Wrapping):
    """Adds integers."""

    twin = arith.AddI
    formula = "{} + {}"


@llvm.op("sub")
class Sub(Wrapping):
    """Subtracts integers."""

    twin = arith.SubI
    formula = "{} - {}"


@llvm.op("mul", COMMUTATIVE)
class Mul(Wrapping):
    """Multiplies integers."""

    twin = arith.MulI
    formula = "{} * {}"


@llvm.op("shl")
class Shl(PartlyDefinedTwin, Wrapping):
    """Shifts left."""

    twin = arith.ShLI
    formula = "{} << {}"


@llvm.op("lshr")
class LShr(Exact):
    """Shifts right, filling with zeros."""

    twin = arith.ShRUI


@llvm.op("ashr")
class AShr(Exact):
    """Shifts right, copying the sign bit."""

    twin = arith.ShRSI
    formula = "{} >> {}"


@llvm.op("sdiv", USES_RUN | MAY_FAIL)
class SDiv(Exact):
    """Divides as signed, rounding toward zero."""

    twin = arith.DivSI
    formula = "{} / {}"


@llvm.op("udiv", USES_RUN | MAY_FAIL)
class UDiv(Exact):
    """Divides as unsigned."""

    twin = arith.DivUI


@llvm.op("srem", USES_RUN | MAY_FAIL)
class SRem(IntegerBinary):
    """The signed remainder, with the sign of the dividend."""

    twin = arith.RemSI
    formula = "{} % {}"


@llvm.op("urem", USES_RUN | MAY_FAIL)
class URem(IntegerBinary):
    """The unsigned remainder."""

    twin = arith.RemUI


@llvm.op("and", COMMUTATIVE)
class And(IntegerBinary):
    """Bitwise and."""

    twin = arith.AndI
    formula = "{} & {}"


@llvm.op("or", COMMUTATIVE)
class Or(IntegerBinary):
    """Bitwise or."""

    syntax = "{? disjoint$isDisjoint ?} $lhs, $rhs attr-dict : type($lhs, $rhs)"
    twin = arith.OrI
    formula = "{} | {}"
    isDisjoint: Flag = False


@llvm.op("xor", COMMUTATIVE)
class XOr(IntegerBinary):
    """Bitwise exclusive or."""

    twin = arith.XOrI
    formula = "{} ^ {}"


@llvm.op("fadd", COMMUTATIVE)
class FAdd(FloatBinary):
    """Adds floats."""

    twin = arith.AddF
    formula = "{} + {}"


@llvm.op("fsub")
class FSub(FloatBinary):
    """Subtracts floats."""

    twin = arith.SubF
    formula = "{} - {}"


@llvm.op("fmul", COMMUTATIVE)
class FMul(FloatBinary):
    """Multiplies floats."""

    twin = arith.MulF
    formula = "{} * {}"


@llvm.op("fdiv")
class FDiv(FloatBinary):
    """Divides floats."""

    twin = arith.DivF
    formula = "{} / {}"


@llvm.op("frem")
class FRem(FloatBinary):
    """The remainder of a division, with the sign of the dividend."""

    twin = arith.RemF


@llvm.op("fneg")
class FNeg(Twinned, Unary):
    """Flips the sign of a float."""

    syntax = f"$operand {FLAGS} : type($operand)"
    example = constants("2xf32", x="0.0, -1.5") + "%y = llvm.fneg %x : vector<2xf32>"
    elements = FLOATS
    twin = arith.NegF
    formula = "-{}"
    fastmathFlags: FastMath = "none"


@llvm.op("icmp")
class ICmp(Binary):
    """Compares integers or pointers, as signed (`slt`) or as unsigned (`ult`)."""

    syntax = "$predicate $lhs, $rhs attr-dict : type($lhs, $rhs)"
    example = INTEGERS + '%below = llvm.icmp "ult" %b, %a : vector<2xi8>'
    elements = (IntegerType, PointerType)
    predicate: IntegerPredicate

    def infer(self) -> Type:
        return like(self.lhs.type, i1)

    def evaluator(self) -> Evaluator:
        if not isinstance(self.element, PointerType):
            return integer_comparison(self.predicate, self.element)
        compare = integer_comparison(self.predicate, i64)
        return lambda lhs, rhs: compare(np.int64(lhs), np.int64(rhs))


@llvm.op("fcmp")
class FCmp(FloatBinary):
    """Compares floats. If either is NaN, an ordered predicate (`olt`) is false and an unordered one (`ult`) true."""

    syntax = f"$predicate $lhs, $rhs {FLAGS} : type($lhs, $rhs)"
    example = FLOATS_WITH_NAN + '%below = llvm.fcmp "ult" %a, %b : vector<3xf32>'
    twin = arith.CmpF
    predicate: FloatPredicate

    def infer(self) -> Type:
        return like(self.lhs.type, i1)

    def twin_attributes(self) -> dict[str, object]:
        return {"predicate": self.predicate.removeprefix("_")}


@llvm.op("select")
class Select(Elementwise, MasksPoison):
    """The second operand where the condition holds, and the third elsewhere."""

    syntax = f"$condition, $if_true, $if_false {FLAGS} : type($condition), type($if_true, $if_false)"
    example = (
        INTEGERS
        + constants("2xi1", first="true, false")
        + "%c = llvm.select %first, %a, %b : vector<2xi1>, vector<2xi8>"
    )
    function = numerics.select
    formula = "{} ? {} : {}"
    condition: Operand
    if_true: Operand
    if_false: Operand
    result: Result
    fastmathFlags: FastMath = "none"

    def infer(self) -> Type:
        return self.if_true.type

    def verify(self) -> None:
        self.require(element_of(self.condition.type) == i1, f"the condition must be i1, not {self.condition.type}")
        self.require_types([self.if_false], [self.if_true.type], "the third operand")
        if isinstance(self.condition.type, VectorType):
            self.require_same_shape(self.condition, self.result)

    def poisoned_lanes(self, values: Sequence[Array], masks: Sequence[Array]) -> Array:
        return masks[0] | np.where(values[0], masks[1], masks[2])
