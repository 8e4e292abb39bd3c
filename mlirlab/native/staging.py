"""Puts the arrays of one call where the worker sees them, and brings back what it wrote."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from mlirlab.native.process import Process
from mlirlab.passes.to_llvm.from_memref import CACHE_LINE
from mlirlab.runtime.buffers import neighbourhoods

Reset = tuple[int, int, int]
"""The worker copies to this address, from that one, so many bytes."""


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


class Staging:
    """The arrays are contiguous. Those that overlap here do so there, and those in the arena are not copied.

    For a *rehearsal*, every array that may be written is copied, so that the caller's stay as they are.
    """

    def __init__(self, process: Process, arrays: Sequence[np.ndarray], is_rehearsal: bool) -> None:
        self._process, self._arrays = process, arrays
        self._twins: dict[int, np.ndarray] = {}  # the bytes in the arena, by the id of each array
        self._copied: list[np.ndarray] = []
        self._originals: list[np.ndarray] = []
        starts, size = {}, 0
        for group in ([arrays[position] for position in positions] for positions in neighbourhoods(arrays)):
            is_written = any(array.flags.writeable for array in group)
            if process.arena.offset_of(group[0]) is not None and not (is_rehearsal and is_written):
                self._twins.update((id(array), _bytes_of(array)) for array in group)
                continue
            low, high = byte_bounds(group[0])[0], max(byte_bounds(array)[1] for array in group)
            starts.update({id(array): size + byte_bounds(array)[0] - low for array in group})
            size += (high - low) // CACHE_LINE * CACHE_LINE + CACHE_LINE
            self._copied += group
        scratch = process.scratch("arguments", size)
        for array in self._copied:
            twin = self._twins[id(array)] = scratch[starts[id(array)] :][: array.nbytes]
            twin[:] = _bytes_of(array)

    def address_of(self, array: np.ndarray) -> int:
        return self._process.address_of(self._twins[id(array)], array.flags.writeable) if array.size else 0

    def array_at(self, address: int) -> np.ndarray | None:
        return next((array for array in self._arrays if array.size and self.address_of(array) == address), None)

    def _written(self) -> list[np.ndarray]:
        return [array for array in self._copied if array.flags.writeable and array.size]

    def resets(self) -> list[Reset]:
        """What gives each run the contents that the first one had."""
        written = self._written()
        self._originals = list(map(self._process.arena.copy_of, written))
        sources = map(self._process.address_of, self._originals)
        return [(self.address_of(array), source, array.nbytes) for array, source in zip(written, sources)]

    def copy_back(self) -> None:
        for array in self._written():
            _bytes_of(array)[:] = self._twins[id(array)]
