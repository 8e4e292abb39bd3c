from mlirlab.extend import stablehlo as hlo


def pad(build, value, low, high, gap):
    zero = hlo.constant(build, 0, value.type.with_shape(()))
    return build(hlo.Pad, value, zero, edge_padding_low=low, edge_padding_high=high, interior_padding=gap)


def moving_rule(op, g, build):
    if isinstance(op, hlo.Reshape):
        return [build(hlo.Reshape, g, type=op.operand.type)]
    if isinstance(op, hlo.Transpose):
        return [build(hlo.Transpose, g, permutation=[op.permutation.index(d) for d in range(g.type.rank)])]
    lasts = [start + (count - 1) * stride for start, count, stride in zip(op.start_indices, g.type.shape, op.strides)]
    high = [size - 1 - last for size, last in zip(op.operand.type.shape, lasts)]
    return [pad(build, g, op.start_indices, high, [stride - 1 for stride in op.strides])]
