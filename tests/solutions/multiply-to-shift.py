from mlirlab.extend import arith, number_of, pattern


@pattern
def multiply_to_shift(op: arith.MulI, build):
    for x, other in ((op.lhs, op.rhs), (op.rhs, op.lhs)):
        factor = int(number_of(other) or 0)
        if factor > 0 and factor.bit_count() == 1:
            return build(arith.ShLI, x, arith.constant(build, factor.bit_length() - 1, x.type))
