import math

from mlirlab.extend import arith, number_of, pattern


@pattern
def exact_reciprocal(op: arith.DivF, build):
    divisor = number_of(op.rhs)
    if divisor is not None and abs(math.frexp(divisor)[0]) == 0.5 and math.isfinite(1 / divisor):
        return build(arith.MulF, op.lhs, arith.constant(build, 1 / divisor, op.result.type))
