"""What the lanes of one loop have read and written: to tell whether they were independent, and to undo it if not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

_MOST_REMEMBERED = 1 << 23  # offsets


@dataclass
class Access:
    """Each lane touches `size` bytes of `window` at each of its offsets, which lie along the last axis."""

    window: np.ndarray  # bytes, from the first that is touched to the last
    start: int  # where the window really lies, which tells if two overlap
    size: int
    offsets: np.ndarray | None  # None once they are forgotten
    mask: np.ndarray | None = None  # in the shape of the offsets: which of them count
    overwritten: np.ndarray | None = None  # if it writes
    on_undo: Callable[[], None] | None = None

    def items(self) -> np.ndarray:
        """The `size` bytes at every offset."""
        return np.ndarray((len(self.window) - self.size + 1,), f"V{self.size}", self.window, 0, (1,))

    def counted(self, array: np.ndarray) -> np.ndarray:
        return array if self.mask is None else array[np.broadcast_to(self.mask, array.shape)]


class AccessLog:
    def __init__(self) -> None:
        self.accesses: list[Access] = []
        self._latest: dict[tuple[int, int, int, bool], Access] = {}
        self._remembered = 0

    def add(self, access: Access) -> None:
        """A sum that is kept in memory makes the same accesses on each trip. Only the first ones matter."""
        writes = access.overwritten is not None
        key = access.start, len(access.window), access.size, writes
        earlier = self._latest.get(key)
        if earlier and _are_alike(earlier, access):
            return
        self._remembered += 0 if access.offsets is None else access.offsets.size
        if self._remembered > _MOST_REMEMBERED and not writes:
            access = replace(access, offsets=None, mask=None)
        self._latest[key] = access
        self.accesses.append(access)

    def forget(self, memory: np.ndarray) -> None:
        inside = range(memory.ctypes.data, memory.ctypes.data + memory.nbytes)
        self.accesses = [access for access in self.accesses if access.start not in inside]
        self._latest = {key: access for key, access in self._latest.items() if access.start not in inside}

    def undo(self) -> None:
        for access in reversed(self.accesses):
            if access.overwritten is not None and access.offsets is not None:
                access.items()[access.counted(access.offsets)] = access.overwritten
            if access.on_undo:
                access.on_undo()

    def lanes_meet(self, lane_numbers: np.ndarray) -> bool:
        """Whether one lane may have touched what another wrote. The numbers start at 1, and lie along its axis."""
        written = (group for group in self._overlapping() if any(each.overwritten is not None for each in group))
        return any(_meet(group, lane_numbers[..., None]) for group in written)

    def _overlapping(self) -> Iterator[list[Access]]:
        group: list[Access] = []
        end = 0
        for access in sorted(self.accesses, key=lambda access: access.start):
            if access.start >= end and group:
                yield group
                group = []
            group.append(access)
            end = max(end, access.start + len(access.window))
        yield group


def _are_alike(first: Access, second: Access) -> bool:
    if first.offsets is None or second.offsets is None or first.mask is not None or second.mask is not None:
        return False
    return first.offsets.shape == second.offsets.shape and bool((first.offsets == second.offsets).all())


def _meet(group: list[Access], lane_numbers: np.ndarray) -> bool:
    """Memory is cut into cells that no access splits. Each cell that is written gets the number of a lane that does."""
    origin = group[0].start
    known = [(access, access.offsets + (access.start - origin)) for access in group if access.offsets is not None]
    if len(known) < len(group):
        return True
    low_bits = 0
    for access, offsets in known:
        low_bits |= access.size | int(np.bitwise_or.reduce(offsets, axis=None))
    cell_size = low_bits & -low_bits
    end = max(access.start + len(access.window) for access in group)
    writers = np.zeros((end - origin) // cell_size, np.int32)

    def cells_and_lanes(access: Access, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, lanes = offsets // cell_size, lane_numbers
        if access.mask is not None:
            first, lanes = map(access.counted, np.broadcast_arrays(first, lanes))
        return first[..., None] + np.arange(access.size // cell_size), lanes[..., None]

    for access, offsets in known:
        if access.overwritten is not None:
            cells, lanes = cells_and_lanes(access, offsets)
            writers[cells] = lanes
    for access, offsets in known:
        cells, lanes = cells_and_lanes(access, offsets)
        found = writers[cells]
        if ((found != 0) & (found != lanes)).any():
            return True
    return False
