"""The functions of C's and mlir-runner's libraries that lowered code calls."""

from collections.abc import Callable, Sequence

from mlirlab.ir import Function, Op, Type
from mlirlab.runtime.values import RuntimeValue


def library_function(
    function: Function, call: Op, types: Sequence[Type]
) -> Callable[..., Sequence[RuntimeValue]] | None:
    return None
