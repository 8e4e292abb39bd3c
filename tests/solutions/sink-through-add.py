from mlirlab.extend import pattern, stablehlo


@pattern
def sink_through_add(op: stablehlo.Add, build):
    left, right = op.lhs.owner, op.rhs.owner
    if not isinstance(left, stablehlo.Transpose):
        return None
    if isinstance(right, stablehlo.Transpose) and right.permutation == left.permutation:
        other = right.operand
    elif isinstance(right, stablehlo.BroadcastInDim):
        axes = [left.permutation[axis] for axis in right.broadcast_dimensions]
        other = build(stablehlo.BroadcastInDim, right.operand, broadcast_dimensions=axes, type=left.operand.type)
    else:
        return None
    return build(stablehlo.Transpose, build(stablehlo.Add, left.operand, other), permutation=left.permutation)
