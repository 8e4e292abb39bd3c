"""What the patterns of both legalizations have in common."""

from collections.abc import Callable, Sequence
from functools import wraps

from mlirlab.dialects import tensor
from mlirlab.ir import Op, ScalarType, TensorType, Value
from mlirlab.ir.operation import SomeOp
from mlirlab.ir.types import UNKNOWN
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.rewrite import Builder, Decline, Pattern, pattern

Lowered = Value | Sequence[Value] | None


def decomposition(rewrite: Callable[[SomeOp, Builder], Lowered]) -> Pattern:
    """A pattern that needs ranked tensors of numbers. Its results are cast to the types of the op."""

    @wraps(rewrite)
    def checked(op: SomeOp, build: Builder) -> list[Value] | None:
        _require_plain_tensors(op)
        values = rewrite(op, build)
        if values is None:
            return None
        values = [values] if isinstance(values, Value) else values
        return [tensor.cast(build, value, result.type) for value, result in zip(values, op.results, strict=True)]

    return pattern(checked)


def lowering(rewrite: Callable[[SomeOp, Emitter], Lowered]) -> Pattern:
    """A `decomposition` that builds with an `Emitter`."""

    @wraps(rewrite)
    def with_emitter(op: SomeOp, build: Builder) -> Lowered:
        return rewrite(op, Emitter(build))

    return decomposition(with_emitter)


def _require_plain_tensors(op: Op) -> None:
    for value in (*op.operands, *op.results):
        type = value.type
        if type is UNKNOWN:
            raise Decline(f"the type of {value} is not known")
        if isinstance(type, TensorType) and not (type.ranked and isinstance(type.element, ScalarType)):
            raise Decline(f"{type} is not a ranked tensor of plain numbers")
