"""The model, run on every access."""

from collections import deque
from functools import lru_cache

import numpy as np

from mlirlab.analysis.cache.memory import LINE_BYTES, operands_of
from mlirlab.analysis.tiling import Tiling


def simulate(tiling: Tiling, lines: int) -> int:
    """The misses of a cache that holds this many lines."""
    touch = lru_cache(maxsize=lines)(abs)  # Python's own LRU cache is the model; the function in it does not matter
    deque(map(touch, _trace(tiling).data), maxlen=0)  # a `for` loop that runs in C
    return touch.cache_info().misses


@lru_cache(maxsize=12)
def _trace(tiling: Tiling) -> np.ndarray:
    """The line of every access, in the order of execution."""
    nest = tiling.nest
    points = np.indices(nest.extents, sparse=True)
    in_order = np.argsort(np.broadcast_to(tiling.time(points), nest.extents), axis=None, kind="stable")
    trace = np.empty((nest.points, len(nest.accesses)), np.int64)
    first_line = 0
    for position, operand in enumerate(operands_of(nest)):
        lines = first_line + operand.address.evaluate(points) // LINE_BYTES
        trace[:, position] = np.broadcast_to(lines, nest.extents).ravel()[in_order]
        first_line += operand.line_count
    return trace.ravel()
