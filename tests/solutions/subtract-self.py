from mlirlab.extend import arith, pattern


@pattern
def subtract_self(op: arith.SubI, build):
    if op.lhs is op.rhs:
        return arith.constant(build, 0, op.result.type)
