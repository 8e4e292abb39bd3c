"""Atomic accesses. Programs run one at a time, and lanes with the same address take turns in ascending order."""

from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import scf
from mlirlab.dialects.tt.access import Access, Addresses, MaskedAccess, PointerAccess, StoringAccess
from mlirlab.dialects.tt.addresses import Reach
from mlirlab.dialects.tt.dialect import kernel_example, tt
from mlirlab.dialects.tt.types import WindowType
from mlirlab.ir import READS, WRITES, Array, Enum, FloatType, Op, Operand, Result, Type, element_of, i32
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.runtime.poison import MaybePoisoned
from mlirlab.runtime.run import RunState
from mlirlab.runtime.whole_array import rounds_of

Semantic = Annotated[str, Enum("relaxed acquire release acq_rel", i32, first=1)]
Scope = Annotated[str, Enum("gpu cta sys", i32, first=1)]
Update = Annotated[str, Enum("and or xor add fadd max min umax umin exch", i32, first=1)]
_PATIENCE = 10_000  # failed tries at one lock


def _as_unsigned(function: ArrayFunction) -> ArrayFunction:
    return lambda old, new: function(old.view(f"u{old.itemsize}"), new.view(f"u{new.itemsize}")).view(old.dtype)


UPDATES: dict[str, ArrayFunction] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "add": np.add,
    "fadd": np.add,
    "max": np.fmax,
    "min": np.fmin,
    "umax": _as_unsigned(np.maximum),
    "umin": _as_unsigned(np.minimum),
    "exch": lambda old, new: new,
    "inc": _as_unsigned(lambda old, limit: np.where(old >= limit, 0, old + 1)),
    "dec": _as_unsigned(lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1)),
}


def require_updatable(op: Access, kind: str) -> None:
    element = element_of(op.accessed)
    if kind not in ("add", "max", "min", "exch"):
        op.require(isinstance(element, FloatType) == (kind == "fadd"), f"{kind} does not apply to {element}")


def update(reach: Reach, function: ArrayFunction, *operands: Array) -> Array:
    """Replace each element by `function(element, *operands)`, and return what each lane found."""
    found = np.zeros(reach.shape, reach.dtype)
    for _, buffer, index, lanes in reach.writable_parts():
        index = np.arange(index.start, index.stop) if isinstance(index, slice) else index
        rows = [reach.picked(operand, lanes) for operand in operands]
        old = np.empty(index.size, reach.dtype)
        for turn in rounds_of(index):
            old[turn] = buffer[index[turn]]
            buffer[index[turn]] = function(old[turn], *(row[turn] for row in rows))
        found[np.ones(reach.shape, bool) if lanes is None else lanes] = old
    return found[()]


class Atomic(PointerAccess):
    traits = Access.traits | READS | WRITES
    is_atomic = True
    sem: Semantic = "acq_rel"
    scope: Scope = "gpu"

    def verify(self) -> None:
        super().verify()
        self.require(not isinstance(self.pointer.type, WindowType), "it takes plain pointers")

    def infer(self) -> Type | None:
        return self.accessed if self.schema.results else None


_COUNTER = "%counter: !tt.ptr<i32>"


@tt.op("atomic_rmw")
class AtomicRMW(Atomic, MaskedAccess, StoringAccess):
    """Combines a value into memory in one indivisible step, and returns what was there."""

    syntax = "$kind, $sem, $scope, $pointer, $value{? , $mask ?} attr-dict : functional-type"
    example = kernel_example(
        """
        %one = arith.constant 1 : i32
        %before = tt.atomic_rmw add, acq_rel, gpu, %counter, %one : (!tt.ptr<i32>, i32) -> i32
        """,
        _COUNTER,
    )
    ir_names = {"kind": "atomic_rmw_op"}
    operand_order = ("pointer", "value", "mask")
    result: Result
    kind: Update

    def verify(self) -> None:
        super().verify()
        require_updatable(self, self.kind)

    def addresses(self, pointers: Array, value: Array, mask: Array | None) -> Addresses:
        return Addresses(pointers, mask)

    def perform(self, reach: Reach, pointers: Array, value: Array, mask: Array | None) -> Array:
        return update(reach, UPDATES[self.kind], value)


def _swap_if_same(old: np.ndarray, expected: np.ndarray, new: np.ndarray) -> np.ndarray:
    bits = f"u{old.itemsize}"
    return np.where(old.view(bits) == expected.view(bits), new, old)


class _Spinning(RunState):
    def __init__(self) -> None:
        self.attempts: dict[Op, tuple[object, int]] = {}  # each op's last one, and how often that has failed


@tt.op("atomic_cas")
class AtomicCAS(Atomic, StoringAccess):
    """Writes the value if memory holds the expected bits, and returns what was there. Locks are made of this."""

    syntax = "$sem, $scope, $pointer, $expected, $value attr-dict : functional-type"
    example = kernel_example(
        """
        %free = arith.constant 0 : i32
        %taken = arith.constant 1 : i32
        %before = tt.atomic_cas acq_rel, gpu, %lock, %free, %taken : (!tt.ptr<i32>, i32, i32) -> i32
        """,
        "%lock: !tt.ptr<i32>",
    )
    operand_order = ("pointer", "expected", "value")
    expected: Operand
    result: Result

    def verify(self) -> None:
        super().verify()
        self.require_accessed(self.expected, "the expected value")

    def addresses(self, pointers: Array, expected: Array, value: Array) -> Addresses:
        return Addresses(pointers, None)

    def perform(self, reach: Reach, pointers: Array, expected: Array, value: Array) -> Array:
        old = update(reach, _swap_if_same, expected, value)
        if not reach.shape and self._only_spins():
            attempt = reach.run.program_id, pointers, old
            attempts = reach.run.state(_Spinning).attempts
            previous, repeats = attempts.get(self, (None, 0))
            repeats = repeats + 1 if attempt == previous and old != expected else 0
            attempts[self] = attempt, repeats
            if repeats > _PATIENCE:
                hint = "programs run one at a time here: start with free locks, and release each before returning"
                raise MLIRError(f"it waits for ever for a lock that holds {old}", hint=hint)
        return old

    def _only_spins(self) -> bool:
        """Whether it stands in a loop that waits for the expected value, and changes nothing while it does."""
        loop = self.parent
        if not isinstance(loop, scf.While) or loop.inits or self.block is not loop.before.entry:
            return False
        return not any(op.own_effects() & WRITES for op in loop.walk() if op is not self)


_FLAG = kernel_example(
    """
    %seen = tt.atomic_load acquire, gpu, %counter : (!tt.ptr<i32>) -> i32
    tt.atomic_store release, gpu, %counter, %seen : !tt.ptr<i32>
    """,
    _COUNTER,
)


@tt.op("atomic_load")
class AtomicLoad(Atomic, MaskedAccess):
    """A load that is ordered against the atomic accesses of other programs."""

    syntax = "$sem, $scope, $pointer{? , $mask ?} attr-dict : functional-type"
    example = _FLAG
    result: Result

    def addresses(self, pointers: Array, mask: Array | None) -> Addresses:
        return Addresses(pointers, mask)

    def perform(self, reach: Reach, pointers: Array, mask: Array | None) -> MaybePoisoned:
        return self.loaded(reach, self.padding_value(None))


@tt.op("atomic_store")
class AtomicStore(Atomic, MaskedAccess, StoringAccess):
    """A store that is ordered against the atomic accesses of other programs."""

    syntax = "$sem, $scope, $pointer, $value{? , $mask ?} attr-dict : type($pointer)"
    example = _FLAG
    operand_order = ("pointer", "value", "mask")

    def addresses(self, pointers: Array, value: Array, mask: Array | None) -> Addresses:
        return Addresses(pointers, mask)

    def perform(self, reach: Reach, pointers: Array, value: Array, mask: Array | None) -> None:
        reach.write(value)
