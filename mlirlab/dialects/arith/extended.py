"""Integer arithmetic that loses no bits: it has a second result for what does not fit in the first."""

import operator
from typing import ClassVar

from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.families.elementwise import INTEGERS, Elementwise, Like
from mlirlab.ir import DEPENDS_ON_WIDTH, Array, Evaluator, IntegerType, Operand, Result, Type, i1, like, scalar_of
from mlirlab.runtime.numerics import Reading, signed, unsigned, wrap


class Extended(Elementwise):
    """Computes at twice the width, and returns the low and the high part."""

    traits = Elementwise.traits | DEPENDS_ON_WIDTH
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs)"
    example = """
        %a = arith.constant dense<[100, 60]> : vector<2xi8>
        %b = arith.constant dense<[-50, 70]> : vector<2xi8>
        %low, %high = $OP %a, %b : vector<2xi8>
    """
    elements = INTEGERS
    read: ClassVar[Reading] = unsigned
    lhs: Operand[Like]
    rhs: Operand[Like]
    low: Result[Like]
    high: Result[Like]

    def infer(self) -> list[Type]:
        return [self.lhs.type, self.lhs.type]

    def evaluator(self) -> Evaluator:
        width = self.element.width
        load, widen = type(self).read(self.element), wrap(IntegerType(2 * width))
        low, high = (wrap(scalar_of(result.type)) for result in self.results)

        def compute(lhs: Array, rhs: Array) -> tuple[Array, Array]:
            whole = type(self).function(widen(load(lhs)), widen(load(rhs)))
            return low(whole), high(whole >> width)

        return compute


class Carrying(Extended):
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs, $low), type($high)"
    example = Extended.example.rstrip() + ", vector<2xi1>"

    def infer(self) -> list[Type]:
        return [self.lhs.type, like(self.lhs.type, i1)]


@arith.op("addui_extended")
class AddUIExtended(Carrying):
    """The sum, and whether it overflowed as unsigned."""

    function = operator.add


@arith.op("subui_extended")
class SubUIExtended(Carrying):
    """The difference, and whether it borrowed as unsigned."""

    function = operator.sub


@arith.op("mulsi_extended")
class MulSIExtended(Extended):
    """The low and high halves of the signed product."""

    function = operator.mul
    read = signed


@arith.op("mului_extended")
class MulUIExtended(Extended):
    """The low and high halves of the unsigned product."""

    function = operator.mul
