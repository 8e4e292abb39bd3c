"""Looking at IR without changing it."""

from collections.abc import Iterator

from mlirlab.analysis.folding import splat_of
from mlirlab.api.module import Module, ir_of
from mlirlab.ir import Array, Op, Value


def walk(module: Module) -> Iterator[Op]:
    """Every op of a Module, each before the ops that it holds. They are copies, since a Module never changes."""
    return ir_of(module).clone().walk()


def number_of(value: Value) -> Array | None:
    """The number, if `value` is a constant scalar or a constant whose elements are all equal; otherwise None."""
    return splat_of(value)
