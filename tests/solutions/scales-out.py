from mlirlab.extend import IntegerType, TensorType, i32, pattern, stablehlo


def bytes_and_scales(value, axis):
    product = value.owner
    if not isinstance(product, stablehlo.Mul):
        return None
    convert, spread = product.lhs.owner, product.rhs.owner
    if not isinstance(convert, stablehlo.Convert) or not isinstance(spread, stablehlo.BroadcastInDim):
        return None
    if convert.operand.type.element == IntegerType(8) and spread.broadcast_dimensions[0] == axis:
        return convert.operand, spread.operand


@pattern
def scales_out(dot: stablehlo.DotGeneral, build):
    left, right = bytes_and_scales(dot.lhs, 0), bytes_and_scales(dot.rhs, 1)
    if left is None or right is None or dot.lhs.type.shape[1] >= 2**17:
        return None
    (a, a_scales), (b, b_scales) = left, right
    dimensions, floats = dot.dot_dimension_numbers, dot.result.type
    sums = build(stablehlo.DotGeneral, a, b, dot_dimension_numbers=dimensions, type=TensorType(floats.shape, i32))
    y = build(stablehlo.Convert, sums, type=floats)
    for axis, scales in enumerate([a_scales, b_scales]):
        y = build(stablehlo.Mul, y, build(stablehlo.BroadcastInDim, scales, broadcast_dimensions=[axis], type=floats))
    return y
