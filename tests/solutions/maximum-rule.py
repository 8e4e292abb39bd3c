from mlirlab.extend import stablehlo as hlo


def sum_over(build, value, dimensions):
    scalar = value.type.with_shape(())
    body = build.region([scalar, scalar], lambda build, a, b: build(hlo.Add, a, b), hlo.Return)
    return build(hlo.Reduce, [value], [hlo.constant(build, 0, scalar)], dimensions=dimensions, body=body)


def maximum_rule(op, g, build):
    [x] = op.inputs
    kept = [d for d in range(x.type.rank) if d not in op.dimensions]

    def spread(value):
        return build(hlo.BroadcastInDim, value, broadcast_dimensions=kept, type=x.type)

    wins = build(hlo.Convert, build(hlo.Compare, x, spread(op.result), comparison_direction="EQ"), type=x.type)
    each = build(hlo.Div, g, sum_over(build, wins, op.dimensions))
    return [build(hlo.Mul, wins, spread(each))]
