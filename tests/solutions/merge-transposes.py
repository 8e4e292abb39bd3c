from mlirlab.extend import pattern, stablehlo


@pattern
def merge_transposes(outer: stablehlo.Transpose, build):
    inner = outer.operand.owner  # an op, or a block if the operand is an argument
    if not isinstance(inner, stablehlo.Transpose):
        return None
    merged = [inner.permutation[axis] for axis in outer.permutation]
    if merged == sorted(merged):
        return inner.operand
    return build(stablehlo.Transpose, inner.operand, permutation=merged)
