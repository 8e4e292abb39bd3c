"""Tells whether a run had indices out of range that an op forgave, as a gather does by clamping them.

The result is defined, so nobody is warned. But compilers count on valid indices, so such a run is no fair test of one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from mlirlab.ir import Array


@dataclass
class StrayIndices:
    were_seen: bool = False


_watcher = ContextVar[StrayIndices | None]("stray_indices", default=None)


@contextmanager
def watching_indices() -> Iterator[StrayIndices]:
    strays = StrayIndices()
    setting = _watcher.set(strays)
    try:
        yield strays
    finally:
        _watcher.reset(setting)


def note_indices(indices: Array | int, highest: int) -> None:
    """For an op that forgives those outside 0 to `highest`."""
    if (strays := _watcher.get()) and np.any((indices < 0) | (indices > highest)):
        strays.were_seen = True
