"""Float arithmetic. NumPy follows IEEE 754 and rounds to the operands' type, so most ops are its operators."""

import operator
from typing import ClassVar

import numpy as np

from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.families.elementwise import FASTMATH, ROUNDING, FloatBinary, FloatUnary, RoundsToNearest
from mlirlab.ir import COMMUTATIVE, INVOLUTION, RIGHT_IDENTITY_ONE, RIGHT_IDENTITY_ZERO, Array, Monoid, Type
from mlirlab.runtime import numerics


class ArithFloatBinary(FloatBinary, RoundsToNearest):
    syntax = f"$lhs, $rhs {ROUNDING} {FASTMATH} attr-dict : type($lhs, $rhs)"
    example = """
        %a = arith.constant dense<[7.5, -1.0, 0x7FC00000]> : vector<3xf32>  // the last is a NaN
        %b = arith.constant dense<[-2.0, 4.0, 3.0]> : vector<3xf32>
        %c = $OP %a, %b : vector<3xf32>
    """
    for_integers: ClassVar[str | None] = None

    def hint(self, element: Type) -> str | None:
        return f"for integers, use {self.for_integers}" if self.for_integers else None


def _monoid(kind: str, neutral: float, rounds: bool = False) -> Monoid:
    return Monoid(kind, lambda type: type.dtype.type(neutral), rounds)


def _unless_nan(value: Array, other: Array) -> Array:
    return numerics.select(value != value, other, value)


@arith.op("addf", COMMUTATIVE)
class AddF(ArithFloatBinary):
    """Adds floats."""

    function = operator.add
    formula = "{} + {}"
    monoid = _monoid("add", -0.0, rounds=True)
    for_integers = "arith.addi"


@arith.op("subf", RIGHT_IDENTITY_ZERO)
class SubF(ArithFloatBinary):
    """Subtracts floats."""

    function = operator.sub
    formula = "{} - {}"
    for_integers = "arith.subi"


@arith.op("mulf", COMMUTATIVE)
class MulF(ArithFloatBinary):
    """Multiplies floats."""

    function = operator.mul
    formula = "{} * {}"
    monoid = _monoid("mul", 1, rounds=True)
    for_integers = "arith.muli"


@arith.op("divf", RIGHT_IDENTITY_ONE)
class DivF(ArithFloatBinary):
    """Divides floats."""

    function = operator.truediv
    formula = "{} / {}"
    for_integers = "arith.divsi"


@arith.op("remf")
class RemF(ArithFloatBinary):
    """The remainder of a division, with the sign of the dividend."""

    function = np.fmod
    for_integers = "arith.remsi"


@arith.op("maximumf", COMMUTATIVE, spellings=["arith.maxf"])
class MaximumF(ArithFloatBinary):
    """The greater float; NaN if either is."""

    function = numerics.maximum
    formula = "max({}, {})"
    monoid = _monoid("maximumf", -np.inf)


@arith.op("minimumf", COMMUTATIVE, spellings=["arith.minf"])
class MinimumF(ArithFloatBinary):
    """The lesser float; NaN if either is."""

    function = numerics.minimum
    formula = "min({}, {})"
    monoid = _monoid("minimumf", np.inf)


@arith.op("maxnumf", COMMUTATIVE)
class MaxNumF(ArithFloatBinary):
    """The greater float; if one is NaN, the other."""

    formula = "max({}, {})"
    monoid = _monoid("maxnumf", np.nan)

    @staticmethod
    def function(lhs: Array, rhs: Array) -> Array:
        return numerics.maximum(_unless_nan(lhs, rhs), _unless_nan(rhs, lhs))


@arith.op("minnumf", COMMUTATIVE)
class MinNumF(ArithFloatBinary):
    """The lesser float; if one is NaN, the other."""

    formula = "min({}, {})"
    monoid = _monoid("minnumf", np.nan)

    @staticmethod
    def function(lhs: Array, rhs: Array) -> Array:
        return numerics.minimum(_unless_nan(lhs, rhs), _unless_nan(rhs, lhs))


@arith.op("negf", INVOLUTION)
class NegF(FloatUnary):
    """Flips the sign of a float."""

    function = operator.neg
    formula = "-{}"
    example = """
        %x = arith.constant dense<[0.0, -1.5]> : vector<2xf32>
        %y = arith.negf %x : vector<2xf32>
    """
