from mlirlab.classroom import pixel
from mlirlab.extend import arith, conversion_pattern, i32


@conversion_pattern
def lower_brighten(op: pixel.Brighten, build):
    wide = build(arith.ExtUI, op.input, type=i32)
    total = build(arith.AddI, wide, arith.constant(build, op.amount, i32))
    total = build(arith.MaxSI, total, arith.constant(build, 0, i32))
    total = build(arith.MinSI, total, arith.constant(build, 255, i32))
    return build(arith.TruncI, total, type=op.result.type)
