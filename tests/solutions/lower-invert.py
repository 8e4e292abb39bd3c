from mlirlab.classroom import pixel
from mlirlab.extend import arith, conversion_pattern


@conversion_pattern
def lower_invert(op: pixel.Invert, build):
    return build(arith.SubI, arith.constant(build, 255, op.input.type), op.input)
