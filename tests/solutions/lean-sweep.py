from mlirlab.extend import stablehlo as hlo


def sweep(ops, result, g, wanted, rule, build):
    active = set(wanted)
    for op in ops:
        if any(operand in active for operand in op.operands):
            active.add(op.result)
    adjoint = {result: g}
    for op in reversed(ops):
        if op.result in active and op.result in adjoint:
            for operand, share in zip(op.operands, rule(op, adjoint[op.result], build)):
                if operand in adjoint:
                    share = build(hlo.Add, adjoint[operand], share)
                adjoint[operand] = share
    return [adjoint.get(value) or hlo.constant(build, 0, value.type) for value in wanted]
