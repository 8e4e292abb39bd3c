"""The arrays that Python passes for a program to write in place.

Mostly the program works on the array itself. If its elements do not lie as the program expects (it is a column, say,
or big-endian), it works on a *stand-in*, which is copied back at the end. A stand-in cannot share memory with another
argument, so if the array does, and either is written, the call is refused.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from mlirlab.diagnostics import CannotRun
from mlirlab.runtime.memory import MemRef, repeats_elements
from mlirlab.runtime.run import RunState

_MOST_WORK = 100_000  # for NumPy to tell whether two arrays have an element in common


class _StandIn(NamedTuple):
    original: np.ndarray
    memref: MemRef
    before: bytes


class PassedBuffers(RunState):
    def __init__(self) -> None:
        self.named: list[tuple[str, np.ndarray]] = []  # all of them, before any is converted
        self._stand_ins: dict[Hashable, _StandIn] = {}
        self._used: list[np.ndarray] = []  # those that the program works on directly
        self._before: dict[Hashable, np.ndarray] = {}  # the contents of those that overlap one with a stand-in

    def may_change(self, array: np.ndarray) -> bool:
        return any(np.may_share_memory(array, buffer) for _, buffer in self.named)

    def is_entangled(self, array: np.ndarray) -> bool:
        """Whether a write to one element may change another, of this array or of a different view."""
        others = (other for _, other in self.named if _place(other) != _place(array))
        return _overlaps_itself(array) or any(_overlap(array, other) for other in others)

    def directly(self, array: np.ndarray) -> np.ndarray:
        """Takes note that the program works on this array itself, and returns it."""
        self._used.append(array)
        return array

    def stand_in(self, array: np.ndarray, layout: Hashable, allocate: Callable[[], MemRef]) -> MemRef:
        """An array that is passed twice, for one layout, gets one stand-in."""
        key = _place(array), array.dtype, layout
        if key not in self._stand_ins:
            memref = allocate()
            memref.array[...] = array
            if not array.flags.writeable:
                memref = memref.read_only()
            self._stand_ins[key] = _StandIn(array, memref, memref.array.tobytes())
            for _, other in self.named:
                if _overlap(array, other):
                    self._before.setdefault(_place(other), other.copy())
        memref = self._stand_ins[key].memref
        return MemRef(memref.buffer, memref.offset, memref.shape, memref.strides)

    def copy_back(self) -> None:
        changed = [each for each in self._stand_ins.values() if each.memref.array.tobytes() != each.before]
        for stand_in in self._stand_ins.values():
            self._require_apart(stand_in, changed)
        for stand_in in changed:
            np.copyto(stand_in.original, stand_in.memref.array)

    def _require_apart(self, stand_in: _StandIn, changed: list[_StandIn]) -> None:
        array = stand_in.original
        is_changed = any(each is stand_in for each in changed)
        if is_changed and _overlaps_itself(array):
            raise self._refusal(f"elements of the array for {self._names(array)} share memory with each other")
        sharing_copies = (each for each in self._stand_ins.values() if each is not stand_in)
        is_wrong = is_changed and any(_overlap(array, each.original) for each in sharing_copies)
        for other in self._used:
            if _overlap(array, other) and (is_changed or other.tobytes() != self._before[_place(other)].tobytes()):
                is_wrong = True
        if is_wrong:
            raise self._refusal(f"the arrays for {self._names(array)} share memory")

    def _names(self, array: np.ndarray) -> str:
        return " and ".join(name for name, other in self.named if _overlap(array, other))

    def _refusal(self, what: str) -> CannotRun:
        """What the run wrote to the arrays concerned may be wrong, so it is undone."""
        for _, array in self.named:
            if _place(array) in self._before and array.flags.writeable:
                np.copyto(array, self._before[_place(array)])
        return CannotRun(
            f"{what} in a way that the types cannot express, and the function writes to it",
            hint="pass a copy, or take a memref whose strides and offset are all ?",
        )


def with_own_strides(array: np.ndarray) -> MemRef | None:
    """A memref on the array's very memory, if its strides are whole elements."""
    size = array.itemsize
    if array.size == 0 or array.dtype.hasobject or any(stride % size for stride in array.strides):
        return None
    low, high = byte_bounds(array)
    upward = array[(*[slice(None, None, -1) if stride < 0 else slice(None) for stride in array.strides], ...)]
    bits = upward.view(f"V{size}")  # as_strided does not know every 8-bit float
    buffer = np.lib.stride_tricks.as_strided(bits, [(high - low) // size], [size]).view(array.dtype)
    return MemRef(buffer, (array.ctypes.data - low) // size, array.shape, [stride // size for stride in array.strides])


def with_arrays_copied(arguments: Sequence[object]) -> list[object]:
    copies = iter(copies_of([argument for argument in arguments if isinstance(argument, np.ndarray)]))
    return [next(copies) if isinstance(argument, np.ndarray) else argument for argument in arguments]


def copies_of(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Copies that share memory with each other just as these do."""
    copies: dict[int, np.ndarray] = {}
    for group in neighbourhoods(arrays):
        first = arrays[group[0]]
        if first.dtype.hasobject or (len(group) == 1 and not _overlaps_itself(first)):
            copies.update((position, arrays[position].copy()) for position in group)
            continue
        low = byte_bounds(first)[0]
        memory = np.zeros(max(byte_bounds(arrays[position])[1] for position in group) - low, np.uint8)
        for position in group:
            array = arrays[position]
            copies[position] = np.ndarray(array.shape, array.dtype, memory, array.ctypes.data - low, array.strides)
            copies[position][...] = array
    return [copies[position] for position in range(len(arrays))]


def neighbourhoods(arrays: Sequence[np.ndarray]) -> Iterator[list[int]]:
    """The positions of the arrays, in groups whose ranges of addresses overlap, from the lowest address up."""
    group: list[int] = []
    end = 0
    for position in sorted(range(len(arrays)), key=lambda position: byte_bounds(arrays[position])):
        low, high = byte_bounds(arrays[position])
        if group and low >= end:
            yield group
            group = []
        group.append(position)
        end = max(end, high)
    if group:
        yield group


def _place(array: np.ndarray) -> Hashable:
    """Equal for two views of the same elements in the same order."""
    return array.ctypes.data, array.shape, array.strides, array.itemsize


def _overlaps_itself(array: np.ndarray) -> bool:
    return array.size > 0 and repeats_elements(array.shape, array.strides)


def _overlap(first: np.ndarray, second: np.ndarray) -> bool:
    try:
        return bool(np.shares_memory(first, second, _MOST_WORK))  # type: ignore[arg-type]  # NumPy's stub is too narrow
    except np.exceptions.TooHardError:
        return True
