"""What the patterns of both legalizations have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mlirlab.dialects import tensor
from mlirlab.ir import Op, ScalarType, TensorType, Value
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.rewrite import Builder, Decline, Pattern, pattern


def decomposition(rewrite: Callable[[Any, Builder], Any]) -> Pattern:
    """A pattern that needs ranked tensors of numbers. Its results are cast to the types of the op."""

    @wraps(rewrite)
    def checked(op: Op, build: Builder) -> list[Value] | None:
        for type in (value.type for value in (*op.operands, *op.results) if isinstance(value.type, TensorType)):
            if not (type.ranked and isinstance(type.element, ScalarType)):
                raise Decline(f"{type} is not a ranked tensor of plain numbers")
        values = rewrite(op, build)
        if values is None:
            return None
        values = [values] if isinstance(values, Value) else values
        return [tensor.cast(build, value, result.type) for value, result in zip(values, op.results, strict=True)]

    return pattern(checked)


def lowering(rewrite: Callable[[Any, Emitter], Any]) -> Pattern:
    """A `decomposition` that builds with an `Emitter`. It passes over the chlo ops of the same families."""

    @wraps(rewrite)
    def with_emitter(op: Op, build: Builder) -> Any:
        return None if op.name.startswith("chlo.") else rewrite(op, Emitter(build))

    return decomposition(with_emitter)
