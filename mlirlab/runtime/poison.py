"""Poison: what an out-of-bounds read or a division by zero gives.

Compilers emit such reads and then discard them with a `select`, so they cannot be errors at once. A poisoned
value spreads through elementwise ops, and is an error when anything else uses it. Kernels know nothing of
this: the first poison makes the program wrap them all in `tracking`, so a clean run pays nothing.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mlirlab.diagnostics import MLIRError, Note
from mlirlab.ir import Array
from mlirlab.ir.operation import Evaluator, Op
from mlirlab.ir.traits import ELEMENTWISE, LANEWISE, PASSES_POISON
from mlirlab.runtime.interfaces import MasksPoison
from mlirlab.runtime.numerics import select

Pick = Callable[[Array | int], Array]
Describe = Callable[[Pick], str]
"""Says what went wrong, given a function that picks the offending lane out of an array."""


class Cause(NamedTuple):
    op: Op
    describe: Describe

    def message(self, mask: Array) -> str:
        return self.describe(partial(first_lane, mask))


def first_lane(mask: Array | bool, values: Array | int) -> Array:
    """The value in the first lane where the mask is set."""
    stretched, where = np.broadcast_arrays(values, mask)
    return stretched[where][0]


class Poisoned:
    """`data` is right in every lane where no mask is set."""

    def __init__(self, data: Any, masks: dict[Cause, Any]) -> None:
        self.data = data
        self.masks = masks

    def error(self, destination: str, user: Op | None = None) -> MLIRError:
        cause, mask = next(iter(self.masks.items()))
        notes = [Note(f"it reaches this {user.name}", user.location)] if user else []
        return cause.op.error(f"{cause.message(mask)}, and the value {destination}", *notes)

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise self.error("is used")

    __array__ = __bool__ = __index__ = __int__ = _refuse


def poisoned(data: Any, masks: dict[Cause, Any]) -> Any:
    masks = {cause: mask for cause, mask in masks.items() if np.any(mask)}
    return Poisoned(data, masks) if masks else data


def data_of(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(data_of, value))
    return value.data if isinstance(value, Poisoned) else value


def _masks_of(value: Any) -> dict[Cause, Any]:
    return value.masks if isinstance(value, Poisoned) else {}


def require_clean(values: Sequence[Any], destination: str, user: Op | None = None) -> None:
    for value in values:
        if isinstance(value, Poisoned):
            raise value.error(destination, user)


def merge_lanes(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`select`, for values that may be poisoned."""
    first, second = _masks_of(if_true), _masks_of(if_false)
    masks = {cause: np.where(condition, first.get(cause, False), second.get(cause, False)) for cause in first | second}
    return poisoned(select(condition, data_of(if_true), data_of(if_false)), masks)


def _poisoned_lanes(op: Op, values: Sequence[Array], masks: Sequence[Array]) -> Array:
    return op.poisoned_lanes(values, masks) if isinstance(op, MasksPoison) else reduce(or_, masks)


def tracking(op: Op, kernel: Evaluator) -> Evaluator:
    """`kernel`, made ready for poisoned operands."""
    if op.has(PASSES_POISON):
        return kernel
    spreads = op.has(ELEMENTWISE | LANEWISE) and op.results

    def tracked(*arguments: Any) -> Any:
        flat = [item for argument in arguments for item in (argument if isinstance(argument, tuple) else (argument,))]
        causes = {cause: None for item in flat for cause in _masks_of(item)}
        if not causes:
            return kernel(*arguments)
        if not spreads:
            require_clean(flat, "is used", op)
        values = data_of(tuple(flat))
        masks = {c: _poisoned_lanes(op, values, [_masks_of(item).get(c, np.False_) for item in flat]) for c in causes}

        def taint(result: Any) -> Any:
            return poisoned(data_of(result), masks | _masks_of(result))

        results = kernel(*data_of(arguments))
        return taint(results) if op.schema.has_one_result else tuple(map(taint, results))

    return tracked
