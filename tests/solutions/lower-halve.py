from mlirlab.classroom import pixel
from mlirlab.extend import AffineMap, arith, conversion_pattern, dim, i32, linalg, tensor


@conversion_pattern
def lower_halve(op: pixel.Halve, build):
    i, j = dim(0), dim(1)
    output = tensor.empty(build, op.result.type.shape, op.result.type.element)
    corners = [AffineMap.of(2, [2 * i + down, 2 * j + across]) for down in (0, 1) for across in (0, 1)]

    def mean(build, a, b, c, d, out):
        total = arith.constant(build, 0, i32)
        for level in (a, b, c, d):
            total = build(arith.AddI, total, build(arith.ExtUI, level, type=i32))
        return build(arith.TruncI, build(arith.DivUI, total, arith.constant(build, 4, i32)), type=out.type)

    return linalg.generic(build, [op.image] * 4, [output], [*corners, AffineMap.of(2, [i, j])], mean)
