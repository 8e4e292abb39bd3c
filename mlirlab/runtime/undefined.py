"""Values that MLIR leaves undefined: an oversized shift, say, or what a new buffer or an empty tensor holds.

A run goes on with a stand-in for each, and only notes which ops may have given one to other ops. Those are the
*suspects*. If there are any, replay.py finds out whether their values matter.

A new buffer holds zeros, and logs what is written (memory.py). An empty tensor holds a *sentinel*, a value that is
easy to spot, which is looked for before any op can compute with it.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial

import numpy as np

from mlirlab.ir import (
    Array,
    Block,
    Evaluator,
    LoopLike,
    Op,
    Region,
    RegionBranch,
    Value,
    reads_contents,
)
from mlirlab.ir.traits import BROADCASTS, REARRANGES, USES_RUN
from mlirlab.ir.types import ComplexType, FloatType, MemRefType, ScalarType, element_of, scalar_of, stored_type
from mlirlab.runtime.interfaces import (
    AllocatesUnwritten,
    MakesEmpty,
    MovesElements,
    UndefinedCase,
    UpdatesDestination,
    undefined_cases,
)
from mlirlab.runtime.memory import MemRef, WriteLog
from mlirlab.runtime.numerics import wrap
from mlirlab.runtime.poison import Poisoned, data_of

_NAN_BITS = {"f16": 0x7E5A, "bf16": 0x7FDA, "f32": 0x7FDA_5A5A, "f64": 0x7FFB_4B4B_4000_0000}
_INTEGER_BITS = 0xA5A5_A5A5_A5A5_A5A5

Filling = Callable[[ScalarType, tuple[int, ...]], Array]
"""Makes an array of this element type and shape."""


@cache
def undefined(type: ScalarType) -> Array:
    """The sentinel. For floats it is a NaN with a payload of our own, which arithmetic hands on."""
    if isinstance(type, ComplexType):
        return np.array([undefined(type.part)] * 2).view(type.dtype)[0]
    if not isinstance(type, FloatType):
        return wrap(type)(np.uint64(_INTEGER_BITS))
    if type.name in _NAN_BITS:
        return np.array(_NAN_BITS[type.name], f"u{type.dtype.itemsize}").view(type.dtype)[()]
    return type.dtype.type(np.nan)


def is_undefined(array: np.ndarray, type: ScalarType) -> Array:
    """For each element. False for the types so narrow that a computed value could be the sentinel by chance."""
    if isinstance(type, ComplexType):
        return is_undefined(array.real, type.part)
    if isinstance(type, FloatType) and type.name in _NAN_BITS:
        all_but_sign = 2 ** (type.width - 1) - 1
        return (array.view(f"u{array.itemsize}") & all_but_sign) == _NAN_BITS[type.name]
    if isinstance(type, FloatType) or type.width < 32:
        return np.zeros(np.shape(array), bool)
    return array == undefined(type)


def holds_sentinel(value: Array, type: ScalarType) -> bool:
    if isinstance(type, ComplexType):
        return holds_sentinel(value.real, type.part)
    if isinstance(type, FloatType) and type.name in _NAN_BITS:
        return bool(is_undefined(value, type).any())
    sentinel = undefined(type)
    return bool(np.any(value == sentinel if sentinel == sentinel else np.isnan(value)))


class UndefinedValues:
    """Those of one run. In a replay, the ops in `varied` give what `filling` makes, in place of their stand-ins."""

    def __init__(self, varied: Collection[Op] = (), filling: Filling | None = None) -> None:
        self._varied, self._filling = varied, filling
        self._reasons: dict[Op, str] = {}
        self._empties: dict[Op, ScalarType] = {}
        self._sentinels_seen: set[ScalarType] = set()

    def suspects(self) -> dict[Op, str]:
        """With the reason for each. A sentinel does not tell which empty tensor it came from."""
        empties = [op for op, element in self._empties.items() if element in self._sentinels_seen]
        return self._reasons | {op: f"a value comes from the undefined contents of {op.name}" for op in empties}

    def is_varied(self, op: Op) -> bool:
        return op in self._varied

    def contents(self, op: Op, element: ScalarType, sentinels: Array) -> Array:
        """What an empty tensor holds, or new memory that has no type."""
        self._empties[op] = element
        if self._filling and op in self._varied:
            return self._filling(element, np.shape(sentinels))
        return sentinels

    def allocated(self, op: Op, type: MemRefType, memref: MemRef) -> MemRef:
        """Takes note that nothing has written to this new buffer, and returns it."""
        element = element_of(type.element)
        if not isinstance(element, ScalarType):
            return memref
        if self._filling is None:
            reason = "an element is read before it is written, so its value is undefined"
            memref.allocation.log = WriteLog(memref.buffer, partial(self.suspect, op, reason))
        elif op in self._varied:
            memref.buffer[...] = self._filling(element, memref.buffer.shape)
        return memref

    def look_for_sentinel(self, element: ScalarType, value: Array | Poisoned) -> None:
        if element not in self._sentinels_seen and holds_sentinel(data_of(value), element):
            self._sentinels_seen.add(element)

    def checked(self, op: Op, case: UndefinedCase, result: Array, *operands: Array) -> Array | Poisoned:
        """The result that an op has just computed from these operands."""
        if type(result) is Poisoned or Poisoned in map(type, operands):
            numbers = self.checked(op, case, data_of(result), *map(data_of, operands))
            return Poisoned(data_of(numbers), result.masks) if isinstance(result, Poisoned) else numbers
        lanes = case.applies(*operands)
        if not (lanes.any() if type(lanes) is np.ndarray else lanes):
            return result
        self.suspect(op, f"{case.reason}, so its result is undefined")
        if self._filling and op in self._varied:
            element = scalar_of(stored_type(op.result.type))
            others = self._filling(element, np.shape(result))
            return np.where(lanes, np.asarray(others, element.dtype), np.asarray(result, element.dtype))[()]
        return result

    def suspect(self, op: Op, reason: str) -> None:
        self._reasons.setdefault(op, reason)


def may_give_undefined(whole: Op) -> bool:
    """Whether a run of anything in this op can have suspects."""
    return any(isinstance(op, MakesEmpty | AllocatesUnwritten) or undefined_cases(op) for op in whole.walk())


def only_where_defined(op: Op, evaluator: Evaluator) -> Evaluator:
    """The op's evaluator, for where there is no run to take note: an undefined result is an error."""
    cases = undefined_cases(op)
    first_operand = 1 if op.has(USES_RUN) else 0

    def strict(*arguments: object) -> object:
        result = evaluator(*arguments)
        for case in cases:
            if np.any(case.applies(*arguments[first_operand:])):
                raise op.error(f"{case.reason}, so its result is undefined")
        return result

    return strict if cases else evaluator


def watched_values(root: Region) -> set[Value]:
    """Where to look for the sentinel: in the last values that an empty tensor becomes before something reads it.

    A tensor that a loop fills tile by tile is thus searched once, after the loop.
    """
    pending = [op.result for op in root.walk() if isinstance(op, MakesEmpty) and not op.refusal()]
    passed_on = _passed_on(root) if pending else {}
    seen, watched = set(pending), set()
    while pending:
        value = pending.pop()
        heirs = [_heirs(value, user, passed_on) for user in value.users]
        is_sliced = any(map(_moves_elements, value.users))
        if None in heirs or (is_sliced and isinstance(value.owner, LoopLike)):  # once is cheaper than in each slice
            watched.add(value)
            continue
        for heir in (heir for group in heirs for heir in group or () if heir not in seen):
            seen.add(heir)
            pending.append(heir)
    return watched


def _moves_elements(op: Op) -> bool:
    return op.has(REARRANGES | BROADCASTS) or isinstance(op, MovesElements)


def _passed_on(root: Region) -> dict[tuple[Op, Value], list[Value]]:
    """For an op that passes a value into a region or out of one, the values that receive it."""
    receivers: dict[tuple[Op, Value], list[Value]] = {}
    for op in root.walk():
        for passer, passed, received in _handovers(op):
            receivers.setdefault((passer, passed), []).append(received)
    return receivers


def _handovers(op: Op) -> Iterator[tuple[Op, Value, Value]]:
    if isinstance(op, RegionBranch):
        for edge in op.edges():
            passer = edge.source.blocks[-1].terminator if edge.source else op
            yield from ((passer, passed, received) for passed, received in zip(edge.passed, edge.received))
    elif isinstance(op, LoopLike):
        for init, argument, result in op.carried():
            yield op, init, argument
            yield op, init, result


def _heirs(value: Value, user: Op, passed_on: dict[tuple[Op, Value], list[Value]]) -> Sequence[Value] | None:
    """The values into which `user` moves the elements of `value`. None if it may do more with them."""
    if not reads_contents(user, value):
        return []
    if (user, value) in passed_on:
        return passed_on[user, value]
    if (_moves_elements(user) or isinstance(user, UpdatesDestination)) and len(user.results) == 1:
        is_index = element_of(user.result.type) != element_of(value.type)
        return None if is_index else user.results
    if isinstance(value.owner, Block) and user.parent is value.owner.last:
        return []  # the destination of a parallel insertion, which becomes the loop's result
    return None
