from mlirlab.classroom import pixel
from mlirlab.extend import arith, conversion_pattern, convert_signatures, i32


@conversion_pattern
def lower_rgb(op: pixel.Rgb, build):
    packed = arith.constant(build, 0, i32)
    for number, level in enumerate([op.red, op.green, op.blue]):
        wide = build(arith.ExtUI, level, type=i32)
        packed = build(arith.OrI, packed, build(arith.ShLI, wide, arith.constant(build, 8 * number, i32)))
    return packed


@conversion_pattern
def lower_channel(op: pixel.Channel, build):
    shifted = build(arith.ShRUI, build.converted(op.colour), arith.constant(build, 8 * op.number, i32))
    return build(arith.TruncI, shifted, type=op.result.type)


patterns = [lower_rgb, lower_channel, convert_signatures]
