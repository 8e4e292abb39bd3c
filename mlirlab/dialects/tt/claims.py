"""The run-time check that the programs of a batch are independent, and the way back if they are not."""

from itertools import combinations

import numpy as np

from mlirlab.dialects.tt.addresses import Part, Reach
from mlirlab.dialects.tt.dialect import lifted
from mlirlab.runtime.numerics import check_shape

_LONGEST_LOG = 1 << 22  # elements that one batch may overwrite


class NotIndependent(Exception):
    """These programs must run one at a time."""


class WatchedTooLate(Exception):
    """A buffer was read before it was known to be written. It is watched from now on, so try again."""


class Claims:
    """In a buffer that is written, each element belongs to the first program of the batch that touches it."""

    def __init__(self, buffers: list[np.ndarray]) -> None:
        self._buffers = buffers
        places = [(buffer.ctypes.data, buffer.size, buffer.itemsize) for buffer in buffers]
        self._aliases = [places.index(place) for place in places]  # an array may be passed twice
        self._owners: dict[int, np.ndarray] = {}
        self._stamps = np.zeros(1, np.int32)  # one for each program, above those of all earlier batches
        self._read: set[int] = set()
        self._log: list[tuple[Part, np.ndarray]] = []
        self._logged = 0

    @property
    def can_tell_buffers_apart(self) -> bool:
        distinct = [self._buffers[number] for number in set(self._aliases)]
        return not any(np.may_share_memory(*pair) for pair in combinations(distinct, 2))

    def begin(self, count: int) -> None:
        self._stamps = self._stamps[-1] + np.arange(1, count + 1, dtype=np.int32)
        self._read, self._log, self._logged = set(), [], 0

    def note(self, reach: Reach, rank: int, writes: bool) -> None:
        """Call this before each access, whose block has this rank."""
        for part in reach.writable_parts() if writes else reach.parts:
            number = self._aliases[part.number]
            if writes and number not in self._owners:
                self._owners[number] = np.zeros(check_shape(self._buffers[number].shape, self._stamps.dtype), np.int32)
                if number in self._read:
                    raise WatchedTooLate
            if number not in self._owners:
                self._read.add(number)
                continue
            is_shared = len(reach.shape) == rank  # every program has the same addresses
            if is_shared or part.buffer.itemsize != self._buffers[number].itemsize:
                raise NotIndependent
            self._claim(reach, part, self._owners[number], lifted(self._stamps, rank))
            if writes:
                self._remember(part)

    def _claim(self, reach: Reach, part: Part, owners: np.ndarray, stamps: np.ndarray) -> None:
        owners, index, claimants = reach.indexable(owners), part.where, reach.picked(stamps, part.lanes)
        earlier, first = owners[index], self._stamps[0]
        if earlier.max() >= first and ((earlier >= first) & (earlier != claimants)).any():
            raise NotIndependent
        owners[index] = claimants
        if reach.may_overlap(part) and (owners[index] != claimants).any():  # two lanes wanted one element
            raise NotIndependent

    def _remember(self, part: Part) -> None:
        old = part.buffer[part.where].copy() if isinstance(part.where, slice) else part.buffer[part.where]
        self._log.append((part, old))
        self._logged += max(old.size, 64)
        if self._logged > _LONGEST_LOG:
            raise NotIndependent

    def roll_back(self) -> None:
        for part, old in reversed(self._log):
            part.buffer[part.where] = old
