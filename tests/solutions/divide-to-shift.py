from mlirlab.extend import arith, number_of, pattern


@pattern
def divide_to_shift(op: arith.DivSI, build):
    divisor = int(number_of(op.rhs) or 0)
    if divisor <= 0 or divisor.bit_count() != 1:
        return None

    def constant(number):
        return arith.constant(build, number, op.result.type)

    sign = build(arith.ShRSI, op.lhs, constant(op.result.type.width - 1))
    biased = build(arith.AddI, op.lhs, build(arith.AndI, sign, constant(divisor - 1)))
    return build(arith.ShRSI, biased, constant(divisor.bit_length() - 1))
