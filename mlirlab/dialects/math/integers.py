"""Functions of integers."""

import numpy as np

from mlirlab.dialects.families.elementwise import (
    INTEGERS,
    Binary,
    Unary,
)
from mlirlab.dialects.families.formulas import (
    leading_zero_bits,
)
from mlirlab.dialects.math.dialect import applied_to, math
from mlirlab.ir import (
    DEPENDS_ON_WIDTH,
    MAY_FAIL,
    USES_RUN,
    Array,
    Evaluator,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import integer_function, select, signed, unsigned
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run


@math.op("ipowi", USES_RUN | MAY_FAIL)
class IPowI(Binary):
    """An integer to the power of a signed integer. A negative power is a division, so it mostly gives 0."""

    example = "%x = arith.constant -3 : i32\n%n = arith.constant 5 : i32\n%y = math.ipowi %x, %n : i32"
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        read, store = signed(self.element), numerics.wrap(self.element)
        modulus = 1 << self.element.width
        raise_to = np.power if self.element.width <= 64 else np.frompyfunc(lambda x, n: pow(x, n, modulus), 2, 1)

        def power(run: Run, lhs: Array, rhs: Array) -> Array | Poisoned:
            base, exponent = read(lhs), read(rhs)
            divides = np.less(exponent, 0)
            whole = raise_to(base, select(divides, exponent & 1, exponent))
            result = store(select(divides & np.not_equal(abs(base), 1), whole * 0, whole))
            return run.poison(self, result, divides & np.equal(base, 0), lambda pick: "it raises 0 to a negative power")

        return power


@math.op("absi")
class AbsI(Unary):
    """The magnitude of a signed integer. The most negative one stays as it is."""

    example = applied_to("-5, 3, -128", "i8")
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        return integer_function(abs, self.element)


class BitCount(Unary):
    """`function` takes the unsigned value and the width, and returns a number with a bit set for each that counts."""

    traits = Unary.traits | DEPENDS_ON_WIDTH
    example = applied_to("12, 0, -3", "i8")
    elements = INTEGERS

    def evaluator(self) -> Evaluator:
        width, marked = self.element.width, type(self).function
        every_bit = (1 << width) - 1
        return integer_function(lambda x: np.bitwise_count(marked(x, width) & every_bit), self.element, unsigned)


@math.op("ctlz")
class CountLeadingZeros(BitCount):
    """How many zero bits stand above the highest one."""

    function = leading_zero_bits


@math.op("cttz")
class CountTrailingZeros(BitCount):
    """How many zero bits stand below the lowest one."""

    @staticmethod
    def function(x: Array, width: int) -> Array:
        return ~x & (x - 1)


@math.op("ctpop")
class CtPop(BitCount):
    """How many bits are set."""

    @staticmethod
    def function(x: Array, width: int) -> Array:
        return x
