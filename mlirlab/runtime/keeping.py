"""Keeps values as they were at one moment of a run, within a budget of bytes."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from mlirlab.caps import limits
from mlirlab.ir.types import ScalarType, TensorType, Type, VectorType
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.values import RuntimeValue

_ALWAYS_KEPT = 1024  # bytes: indices and masks stay readable after the budget is spent
_COMPARE_DISCOUNT = 64  # comparing keeps nothing, but is charged a little so that the budget bounds time too


@dataclass(frozen=True)
class NotKept:
    """Stands for an array that the budget had no room for."""

    shape: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<not kept: over the limit record_bytes = {limits.record_bytes:,}>"


class History:
    """A buffer's first contents and each change since, so that a store costs what it wrote."""

    def __init__(self, buffer: np.ndarray) -> None:
        self.buffer = buffer
        self.first, self._latest = buffer.copy(), buffer.copy()
        self.changes: list[tuple[np.ndarray, np.ndarray]] = []
        self.checked_at = -1

    def catch_up(self) -> int:
        """Note what has changed, and return how many bytes that took."""
        places = np.flatnonzero(_bits(self.buffer) != _bits(self._latest))
        if not places.size:
            return 0
        values = self._latest.flat[places] = self.buffer.flat[places]
        self.changes.append((places, values))
        return places.nbytes + values.nbytes

    def at(self, version: int) -> np.ndarray:
        contents = self.first.copy()
        for places, values in self.changes[:version]:
            contents.flat[places] = values
        return contents


def _bits(array: np.ndarray) -> np.ndarray:
    """So that a NaN equals itself."""
    return array if array.dtype == object else array.view(f"{'u' if array.itemsize <= 8 else 'V'}{array.itemsize}")


class Stored(NamedTuple):
    """Memory at one moment. `reference` is the live MemRef or array, which tells where it lies."""

    reference: MemRef | np.ndarray
    history: History | None
    version: int = 0

    def contents(self) -> np.ndarray | MemRef | NotKept:
        window = self.reference
        if self.history is None:
            return NotKept(window.shape)
        buffer = self.history.at(self.version)
        if not isinstance(window, MemRef):
            return buffer
        return MemRef(buffer, window.offset, window.shape, window.strides).array if window.fits else window


class Invalid(NamedTuple):
    """A value that is poison, in some lanes or all. Whatever numbers stand in those lanes mean nothing."""

    masked: np.ma.MaskedArray
    reasons: list[str]  # such as "memref.load: the index [4] is out of bounds for the shape [4]"


Kept: TypeAlias = RuntimeValue | Stored | NotKept | Invalid | tuple["Kept", ...]


def contents(kept: Kept) -> object:
    """A kept value as Python should see it. What is poison is masked, as in `numpy.ma`."""
    if isinstance(kept, Invalid):
        return kept.masked if kept.masked.ndim else np.ma.masked
    return kept.contents() if isinstance(kept, Stored) else kept


def poisoned_lanes(value: Poisoned) -> np.ndarray:
    shape = np.shape(value.data)
    lanes = np.zeros(shape, bool)
    for mask in value.masks.values():
        fits = np.ndim(mask) <= len(shape) and all(a in (1, b) for a, b in zip(np.shape(mask)[::-1], shape[::-1]))
        lanes |= mask if fits else True
    return lanes


def is_memory(value: RuntimeValue, type: Type) -> bool:
    """Whether ops may write to it, as to a memref or a dispatch tensor."""
    is_array = isinstance(value, np.ndarray) and not isinstance(type, TensorType | VectorType | ScalarType)
    return is_array or isinstance(value, MemRef)


class Keeper:
    def __init__(self) -> None:
        self.is_full = False
        self.writes = 0  # goes up whenever any memory may have changed
        self._room = limits.record_bytes
        self._histories: dict[int, History] = {}

    def copy(self, value: RuntimeValue) -> Kept:
        if isinstance(value, Poisoned):
            data = np.array(value.data)
            reasons = [f"{cause.op.name}: {cause.message(mask)}" for cause, mask in value.masks.items()]
            masked = np.ma.MaskedArray(data, poisoned_lanes(value))
            return Invalid(masked, reasons) if self._takes(data.nbytes) else NotKept(data.shape)
        if isinstance(value, tuple):
            return tuple(map(self.copy, value))
        if not isinstance(value, np.ndarray):
            return value
        unrepeated = value[(*(slice(None) if stride else slice(1) for stride in value.strides), ...)]
        return (
            np.broadcast_to(unrepeated.copy(), value.shape) if self._takes(unrepeated.nbytes) else NotKept(value.shape)
        )

    def store(self, reference: MemRef | np.ndarray) -> Stored:
        buffer = reference.buffer if isinstance(reference, MemRef) else reference
        history = self._histories.get(id(buffer))
        if history is None and self._takes(2 * buffer.nbytes):
            history = self._histories[id(buffer)] = History(buffer)
        elif history is None:
            return Stored(reference, None)
        elif history.checked_at != self.writes:
            if not self._takes(buffer.nbytes // _COMPARE_DISCOUNT):
                return Stored(reference, None)
            self._room -= history.catch_up()
        history.checked_at = self.writes
        return Stored(reference, history, len(history.changes))

    def _takes(self, size: int) -> bool:
        if size > max(self._room, _ALWAYS_KEPT):
            self.is_full = True
            return False
        self._room -= size
        return True
