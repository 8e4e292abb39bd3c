"""What an SSA value holds while a program runs."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from mlirlab.ir import Array, Function
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import Poisoned


class DialectValue:
    """The base of what a dialect's own types hold, such as a buffer view or a list."""


RuntimeValue: TypeAlias = (
    "Array | np.generic | int | MemRef | Poisoned | Function | DialectValue | tuple[RuntimeValue, ...] | None"
)
"""An integer wider than 64 bits is a Python int. None is an absent operand, or a null reference."""

Body = Callable[..., Sequence[RuntimeValue]]
"""A region as an evaluator gets it: from the block's arguments to what it yields."""

ArrayBody = Callable[..., Sequence[Array]]
"""One that yields only numbers."""
