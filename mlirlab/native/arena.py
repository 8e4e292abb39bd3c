"""The memory that the notebook shares with the worker. An array in it reaches machine code with no copy."""

import mmap
import os
import sys
import tempfile
import threading
import weakref

import numpy as np
from numpy.lib.array_utils import byte_bounds

from mlirlab.caps import limits

_MOST_BYTES = 2**36


class Arena:
    """One large file with no name. Only the pages that are in use take memory."""

    def __init__(self) -> None:
        if sys.platform == "linux":  # this is not held to the size of /dev/shm, which containers keep small
            self.file = os.fdopen(os.memfd_create("mlirlab"), "r+b")
        else:
            self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.size = min(limits.memory_bytes // 2, _MOST_BYTES) // mmap.PAGESIZE * mmap.PAGESIZE
        self.file.truncate(self.size)
        self._memory = mmap.mmap(self.file.fileno(), self.size)
        self._start = np.frombuffer(self._memory, np.uint8).ctypes.data
        self._taken: dict[int, int] = {}  # the end of each block, by its start
        self._taking, self._owner = threading.Lock(), os.getpid()

    def allocate(self, size: int) -> np.ndarray:
        """Bytes, which go back to the arena when the last view of them has gone."""
        whole = size + mmap.PAGESIZE - size % mmap.PAGESIZE
        with self._taking:
            start = 0
            for later, end in sorted(self._taken.copy().items()):
                if start + whole <= later:
                    break
                start = end
            if start + whole > self.size:
                raise limits.exceeded(
                    "memory_bytes", f"{size:,} more bytes would make the shared memory more than half"
                )
            self._taken[start] = start + whole
        block = np.frombuffer(self._memory, np.uint8, size, start)
        weakref.finalize(block, self._release, start).atexit = False
        return block

    def _release(self, start: int) -> None:
        if sys.platform == "linux" and os.getpid() == self._owner:  # a forked child must not clear its parent's
            self._memory.madvise(mmap.MADV_REMOVE, start, self._taken[start] - start)
        del self._taken[start]

    def copy_of(self, array: np.ndarray) -> np.ndarray:
        copy = self.allocate(array.nbytes).view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def offset_of(self, array: np.ndarray) -> int | None:
        """Of its lowest byte, or None if it lies elsewhere."""
        offset = byte_bounds(array)[0] - self._start
        return offset if 0 <= offset < self.size else None
