"""Which regions a pass may move values into and out of, and which values an op takes from around it."""

from mlirlab.ir import ISOLATED, SHARES_SCOPE, LoopLike, Op, RegionBranch, Value


def is_transparent(op: Op) -> bool:
    """Whether its regions may use any value from around it. A named op's body is not printed, so it must not."""
    return not op.has(ISOLATED) and (op.has(SHARES_SCOPE) or isinstance(op, RegionBranch | LoopLike))


def values_used_by(op: Op) -> list[Value]:
    """Its operands, and the values from outside that its regions use."""
    return [*op.operands, *(value for region in op.regions for value in region.captured())]
