from mlirlab.extend import stablehlo as hlo


def elementwise_rule(op, g, build):
    if isinstance(op, hlo.Log):
        return [build(hlo.Div, g, op.operand)]
    if isinstance(op, hlo.Sqrt):
        return [build(hlo.Div, g, build(hlo.Add, op.result, op.result))]
    share = build(hlo.Div, g, op.rhs)
    return [share, build(hlo.Neg, build(hlo.Mul, share, op.result))]
