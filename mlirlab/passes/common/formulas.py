"""Replacing elementwise ops by formulas, which serve scalars and vectors alike."""

from collections.abc import Callable, Sequence
from itertools import product

from mlirlab.dialects import vector
from mlirlab.ir import Op, TensorType, Value, VectorType
from mlirlab.passes.hlo.emitter import Emitter, Number
from mlirlab.rewrite import (
    Builder,
    ConversionTarget,
    Decline,
    Journal,
    Pattern,
    TypeConverter,
    apply_conversion,
    erase_dead_ops,
)


def _refuse_tensors(op: Op) -> None:
    if isinstance(op.results[0].type, TensorType):
        raise Decline("it is on tensors: run convert-elementwise-to-linalg first")


def numbers_of(op: Op, build: Builder) -> list[Number]:
    """The operands, for Python's operators to build arithmetic on."""
    _refuse_tensors(op)
    emit = Emitter(build, op.results[0].type)
    return [emit.number(operand) for operand in op.operands]


def lane_by_lane(op: Op, build: Builder, on_scalars: Callable[..., Value]) -> Value:
    """For what has no form on vectors. `on_scalars(*operands)` builds one element of the result."""
    _refuse_tensors(op)
    type = op.result.type
    if not isinstance(type, VectorType):
        return on_scalars(*op.operands)
    positions = product(*map(range, type.shape))
    lanes = [on_scalars(*(build(vector.Extract, each, at) for each in op.operands)) for at in positions]
    return build(vector.FromElements, lanes, type=type)


def expand(
    root: Op,
    patterns: Sequence[Pattern],
    journal: Journal,
    applies: Callable[[Op], bool] = lambda op: True,
    types: TypeConverter | None = None,
) -> None:
    """Convert each op that a pattern is for, or with `applies` only some. One that must stay gets a remark."""
    kinds = tuple(cls for each in patterns for cls in each.roots)

    def is_legal(op: Op) -> bool:
        return not (isinstance(op, kinds) and applies(op))

    if not all(map(is_legal, root.walk())):
        apply_conversion(
            root, ConversionTarget(legal_if={Op: is_legal}), patterns, journal, types=types, required=False
        )
        erase_dead_ops(root)
