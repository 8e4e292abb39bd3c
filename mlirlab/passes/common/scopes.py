"""Which regions a pass may move values into and out of, and which values an op takes from around it."""

from mlirlab.ir import ISOLATED, SHARES_SCOPE, LoopLike, Op, RegionBranch, Value


def is_transparent(op: Op) -> bool:
    """Whether its regions may use any value from around it. A named op's body is not printed, so it must not."""
    return not op.has(ISOLATED) and (op.has(SHARES_SCOPE) or isinstance(op, RegionBranch | LoopLike))


def values_used_by(op: Op) -> list[Value]:
    """Its operands, and the values from outside that its regions use."""
    return [*op.operands, *(value for region in op.regions for value in region.captured())]


def is_available_at(value: Value, op: Op) -> bool:
    """Whether the op could use the value: it is defined earlier in the op's block, or in a block around that."""
    for user in (op, *op.ancestors()):
        if user is not op and user.has(ISOLATED):
            return False
        if user.block is value.block:
            ops = user.parent_block.ops
            return value.defining_op is None or value.defining_op in ops[: ops.index(user)]
    return False
