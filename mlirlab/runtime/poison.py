"""Poison: what an out-of-bounds read or a division by zero gives.

Compilers emit such reads and then discard them with a `select`, so they cannot be errors at once. A poisoned
value spreads through elementwise ops, and is an error when anything else uses it. Evaluators know nothing of
this: the first poison makes the program wrap them all in `tracking`, so a clean run pays nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import or_
from typing import NamedTuple, NoReturn, TypeVar, cast, overload

import numpy as np

from mlirlab.diagnostics import MLIRError, Note
from mlirlab.ir import Array
from mlirlab.ir.operation import Evaluator, Op
from mlirlab.ir.traits import ELEMENTWISE, LANEWISE, PASSES_POISON
from mlirlab.runtime.interfaces import MasksPoison
from mlirlab.runtime.numerics import select

Other = TypeVar("Other")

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

    def __init__(self, data: Array, masks: dict[Cause, Array]) -> None:
        self.data = data
        self.masks = masks

    def error(self, destination: str, user: Op | None = None) -> MLIRError:
        cause, mask = next(iter(self.masks.items()))
        notes = [Note(f"it reaches this {user.name}", user.location)] if user else []
        return cause.op.error(f"{cause.message(mask)}, and the value {destination}", *notes)

    def _refuse(self, *args: object, **keywords: object) -> NoReturn:
        raise self.error("is used")

    __array__ = __bool__ = __index__ = __int__ = _refuse


MaybePoisoned = Array | Poisoned


def poisoned(data: Array, masks: dict[Cause, Array]) -> MaybePoisoned:
    masks = {cause: mask for cause, mask in masks.items() if np.any(mask)}
    return Poisoned(data, masks) if masks else data


@overload
def data_of(value: MaybePoisoned) -> Array: ...
@overload
def data_of(value: tuple[MaybePoisoned, ...]) -> tuple[Array, ...]: ...
@overload
def data_of(value: Other) -> Other: ...
def data_of(value: object) -> object:
    """The value, or each of a tuple, without its marks of poison."""
    if isinstance(value, tuple):
        return tuple(map(data_of, value))
    return value.data if isinstance(value, Poisoned) else value


def _masks_of(value: object) -> dict[Cause, Array]:
    return value.masks if isinstance(value, Poisoned) else {}


def require_clean(values: Iterable[object], destination: str, user: Op | None = None) -> None:
    for value in values:
        if isinstance(value, Poisoned):
            raise value.error(destination, user)


def merge_lanes(condition: Array, if_true: MaybePoisoned, if_false: MaybePoisoned) -> MaybePoisoned:
    """`select`, for values that may be poisoned."""
    first, second = _masks_of(if_true), _masks_of(if_false)
    masks = {cause: np.where(condition, first.get(cause, False), second.get(cause, False)) for cause in first | second}
    return poisoned(select(condition, data_of(if_true), data_of(if_false)), masks)


def _poisoned_lanes(op: Op, values: Sequence[Array], masks: Sequence[Array]) -> Array:
    return op.poisoned_lanes(values, masks) if isinstance(op, MasksPoison) else reduce(or_, masks)


def tracking(op: Op, evaluator: Evaluator) -> Evaluator:
    """`evaluator`, made ready for poisoned operands."""
    if op.has(PASSES_POISON):
        return evaluator
    spreads = op.has(ELEMENTWISE | LANEWISE) and op.results

    def tracked(*arguments: MaybePoisoned | tuple[MaybePoisoned, ...]) -> object:
        flat = [item for argument in arguments for item in (argument if isinstance(argument, tuple) else (argument,))]
        causes = dict.fromkeys(cause for item in flat for cause in _masks_of(item))
        if not causes:
            return evaluator(*arguments)
        if not spreads:
            require_clean(flat, "is used", op)
        values, nowhere = data_of(tuple(flat)), np.asarray(False)
        masks = {
            cause: _poisoned_lanes(op, values, [_masks_of(item).get(cause, nowhere) for item in flat])
            for cause in causes
        }

        def taint(result: MaybePoisoned) -> MaybePoisoned:
            return poisoned(data_of(result), masks | _masks_of(result))

        outcome = evaluator(*data_of(arguments))
        if op.schema.has_one_result:
            return taint(cast(MaybePoisoned, outcome))
        return tuple(map(taint, cast(Sequence[MaybePoisoned], outcome)))

    return tracked
