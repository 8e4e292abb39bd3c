"""What an SSA value holds while a program runs."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np

from mlirlab.ir import Array, Function, Op
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import Poisoned


class DialectValue:
    """The base of what a dialect's own types hold, such as a buffer view or a list."""


RuntimeValue: TypeAlias = (
    Array | np.generic | int | MemRef | Poisoned | Function | DialectValue | tuple["RuntimeValue", ...] | None
) | (float | str | list["RuntimeValue"])
"""An integer wider than 64 bits is a Python int. None is an absent operand, or a null reference.

Only the torch dialect has Python's floats, strings and lists.
"""

Body = Callable[..., Sequence[RuntimeValue]]
"""A region as an evaluator gets it: from the block's arguments to what it yields."""

ArrayBody = Callable[..., Sequence[Array]]
"""One that yields only numbers."""


def results_of(op: Op, outcome: object) -> Sequence[RuntimeValue]:
    """From what the op's evaluator returned: a lone result stands bare, and no results may be None."""
    if op.schema.has_one_result:
        outcome = [outcome]
    return cast(Sequence[RuntimeValue], outcome or ())
