import math

from mlirlab.extend import arith, number_of, pattern


@pattern
def add_zero(op: arith.AddF, build):
    addend = number_of(op.rhs)
    if addend == 0 and math.copysign(1, addend) < 0:
        return op.lhs
