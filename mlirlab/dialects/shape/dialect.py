"""The shape dialect's name and types, and what its ops share."""

import re
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    STAYS_ON_HOST,
    Array,
    Dialect,
    Evaluator,
    Op,
    OpaqueType,
    Operands,
    Result,
    TensorType,
    Type,
)

shape = Dialect("shape", traits=STAYS_ON_HOST)
shape.not_modelled("function_library func return with_shape value_of debug_print")

SHAPE, SIZE, WITNESS = (OpaqueType(f"!shape.{name}") for name in ("shape", "size", "witness"))
_SAMPLES = {
    "%t": "arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>",
    "%a": "shape.const_shape [2, 3] : tensor<2xindex>",
    "%b": "shape.const_shape [1, 3] : tensor<2xindex>",
    "%s": "shape.const_shape [2, 3] : !shape.shape",
    "%i": "arith.constant 1 : index",
    "%n": "shape.const_size 7",
    "%m": "shape.const_size 3",
    "%w": "shape.const_witness true",
    "%p": "arith.constant true",
}


def example_of(line: str) -> str:
    """The line, after the definitions of the samples that it uses."""
    used = re.findall(r"%\w+", line)
    return "".join(f"{name} = {definition}\n" for name, definition in _SAMPLES.items() if name in used) + line


def as_sizes(values: Sequence[int | Array] | Array) -> Array:
    return np.array(values, np.int64)


class Computation(Op):
    """`function` takes all operands. The result type is written, unless the op has a `fixed` one."""

    traits = PURE | MAY_FAIL
    syntax = "$inputs attr-dict : type($inputs) -> type($result)"
    function: ClassVar[Callable[..., Array | np.generic]]
    arity: ClassVar[int | None] = None  # None is any number of operands
    fixed: ClassVar[Type | None] = None
    inputs: Operands
    result: Result

    def infer(self) -> Type | None:
        return self.fixed

    def verify(self) -> None:
        self.require(
            self.arity in (None, len(self.inputs)), f"expected {self.arity} operands, found {len(self.inputs)}"
        )

    def semantics(self) -> Evaluator:
        function, declared = type(self).function, self.result.type

        def compute(inputs: Sequence[Array]) -> Array | np.generic:
            value = function(*inputs)
            if isinstance(declared, TensorType) and not declared.admits(value.shape):
                raise MLIRError(f"the shape {value.tolist()} does not fit the type {declared}")
            return value

        return compute


def _aligned(shapes: Sequence[Array]) -> list[set[int]]:
    """For each dimension of the broadcast, the sizes other than 1 that the shapes have there."""
    rank = max(map(len, shapes), default=0)
    padded = [[1] * (rank - len(sizes)) + sizes.tolist() for sizes in shapes]
    return [set(column) - {1} for column in zip(*padded)]


def listed(shapes: Sequence[Array]) -> str:
    return " and ".join(str(sizes.tolist()) for sizes in shapes)


def are_broadcastable(shapes: Sequence[Array]) -> bool:
    return all(len(sizes) < 2 for sizes in _aligned(shapes))


def broadcast_shapes(shapes: Sequence[Array]) -> Array:
    if not are_broadcastable(shapes):
        raise MLIRError(f"{listed(shapes)} must broadcast")
    return as_sizes([max(sizes, default=1) for sizes in _aligned(shapes)])


def are_equal(shapes: Sequence[Array]) -> bool:
    return all(np.array_equal(shapes[0], other) for other in shapes)


def require_equal(shapes: Sequence[Array]) -> None:
    if not are_equal(shapes):
        raise MLIRError(f"{listed(shapes)} must be equal")
