from mlirlab.extend import stablehlo as hlo


def sum_over(build, value, dimensions):
    scalar = value.type.with_shape(())
    body = build.region([scalar, scalar], lambda build, a, b: build(hlo.Add, a, b), hlo.Return)
    return build(hlo.Reduce, [value], [hlo.constant(build, 0, scalar)], dimensions=dimensions, body=body)


def broadcast_rule(op, g, build):
    kept = [d for d, size in zip(op.broadcast_dimensions, op.operand.type.shape) if size != 1]
    summed = sum_over(build, g, [d for d in range(g.type.rank) if d not in kept])
    return [build(hlo.Reshape, summed, type=op.operand.type)]
