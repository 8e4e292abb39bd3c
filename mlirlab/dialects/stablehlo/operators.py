"""The elementwise ops that most languages spell with an operator: arithmetic, logic and shifts."""

import operator
from typing import ClassVar

import numpy as np

from mlirlab.dialects.stablehlo import arithmetic
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, FLOAT, INTEGER
from mlirlab.dialects.stablehlo.dialect import stablehlo
from mlirlab.dialects.stablehlo.elementwise import Binary, Elementwise, Unary, inexact, numbers
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    COMMUTATIVE,
    DEPENDS_ON_WIDTH,
    INVOLUTION,
    READS_UNSIGNED,
    RIGHT_IDENTITY_ONE,
    RIGHT_IDENTITY_ZERO,
    SHIFTS,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction

_ON_INTEGERS = with_samples("%r = $OP %i, %k : tensor<3xi32>")
_ON_AN_INTEGER = with_samples("%r = $OP %i : tensor<3xi32>")


class Associative(Binary):
    """Associative but for rounding, and commutative, so that NumPy can run a whole reduction by it."""

    traits = Binary.traits | COMMUTATIVE
    is_exact = True
    ufunc: ClassVar[np.ufunc]


@stablehlo.op("add")
class Add(Associative):
    """Adds; for booleans, or."""

    functions = numbers(operator.add, boolean=operator.or_)
    ufunc = np.add
    formula = "{} + {}"


@stablehlo.op("subtract", RIGHT_IDENTITY_ZERO)
class Subtract(Binary):
    """Subtracts."""

    functions = numbers(operator.sub)
    is_exact = True
    formula = "{} - {}"


@stablehlo.op("multiply")
class Mul(Associative):
    """Multiplies; for booleans, and."""

    functions = numbers(operator.mul, boolean=operator.and_, complex=arithmetic.complex_product)
    ufunc = np.multiply
    formula = "{} * {}"


@stablehlo.op("divide", RIGHT_IDENTITY_ONE)
class Div(Binary):
    """Divides. Integers round toward zero, and give -1 over 0."""

    functions = inexact(operator.truediv, integer=arithmetic.divide_integers)
    is_exact = True
    formula = "{} / {}"


@stablehlo.op("remainder")
class Rem(Binary):
    """Has the sign of the dividend."""

    functions = {INTEGER: arithmetic.integer_remainder, FLOAT: np.fmod}


@stablehlo.op("power")
class Pow(Binary):
    """Raises to a power."""

    functions = inexact(np.power, integer=arithmetic.integer_power)


@stablehlo.op("negate", INVOLUTION)
class Neg(Unary):
    """Negates."""

    functions = numbers(operator.neg)
    is_exact = True
    formula = "-{}"


@stablehlo.op("maximum")
class Max(Associative):
    """The greater; NaN if either is."""

    functions = numbers(np.maximum, boolean=operator.or_, float=numerics.maximum)
    ufunc = np.maximum
    formula = "max({}, {})"


@stablehlo.op("minimum")
class Min(Associative):
    """The lesser; NaN if either is."""

    functions = numbers(np.minimum, boolean=operator.and_, float=numerics.minimum)
    ufunc = np.minimum
    formula = "min({}, {})"


class Logical(Associative):
    example = _ON_INTEGERS


@stablehlo.op("and")
class And(Logical):
    """Bitwise or logical and."""

    functions = {BOOLEAN: operator.and_, INTEGER: operator.and_}
    ufunc = np.bitwise_and
    formula = "{} & {}"


@stablehlo.op("or")
class Or(Logical):
    """Bitwise or logical or."""

    functions = {BOOLEAN: operator.or_, INTEGER: operator.or_}
    ufunc = np.bitwise_or
    formula = "{} | {}"


@stablehlo.op("xor")
class Xor(Logical):
    """Bitwise or logical exclusive or."""

    functions = {BOOLEAN: operator.xor, INTEGER: operator.xor}
    ufunc = np.bitwise_xor
    formula = "{} ^ {}"


@stablehlo.op("not", INVOLUTION)
class Not(Unary):
    """Flips every bit."""

    example = _ON_AN_INTEGER
    functions = {BOOLEAN: operator.invert, INTEGER: operator.invert}
    formula = "~{}"


class OnBits(Elementwise):
    """Its function takes the width after the operands. It reads them as `is_signed` says, whatever their type does."""

    is_signed: ClassVar[bool] = False

    def evaluator(self) -> ArrayFunction:
        function, width = self.functions[INTEGER], self.element.width
        read = numerics.signed if self.is_signed else numerics.unsigned
        return numerics.integer_function(lambda *operands: function(*operands, width), self.element, read)


class Shift(OnBits, Binary):
    traits = Binary.traits | SHIFTS
    example = _ON_INTEGERS


class BitCount(OnBits, Unary):
    traits = Unary.traits | DEPENDS_ON_WIDTH
    example = _ON_AN_INTEGER


@stablehlo.op("shift_left")
class ShiftLeft(Shift):
    """Gives 0 for the width or more."""

    functions = {INTEGER: lambda bits, amount, width: bits << amount}


@stablehlo.op("shift_right_logical", READS_UNSIGNED)
class ShiftRightLogical(Shift):
    """Shifts in zeros."""

    functions = {INTEGER: lambda bits, amount, width: bits >> amount}


@stablehlo.op("shift_right_arithmetic")
class ShiftRightArithmetic(Shift):
    """Shifts in the sign bit."""

    functions = {INTEGER: arithmetic.shift_right_arithmetic}
    is_signed = True


@stablehlo.op("popcnt")
class PopulationCount(BitCount):
    """Counts the bits that are set."""

    functions = {INTEGER: lambda bits, width: np.bitwise_count(bits)}


@stablehlo.op("count_leading_zeros")
class Clz(BitCount):
    """Counts the zeros above the highest one."""

    functions = {INTEGER: arithmetic.leading_zeros}
