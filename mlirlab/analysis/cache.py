"""A model of a cache: fully associative, least recently used, with no prefetching.

Operands lie in row-major order, each from the start of a line. Each point of the nest touches each operand once.
"""

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.tiling import Access, Box, Tiling
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.types import row_major_strides

LINE_BYTES = 64
LONGEST_SIMULATED = 500_000  # accesses


class Misses(NamedTuple):
    total: int
    accesses: int
    is_simulated: bool  # or else estimated


def misses(tiling: Tiling, cache_bytes: int) -> Misses:
    accesses, lines = tiling.nest.points * len(tiling.nest.accesses), max(cache_bytes // LINE_BYTES, 1)
    is_short = accesses <= LONGEST_SIMULATED
    return Misses((simulate if is_short else estimate)(tiling, lines), accesses, is_short)


@lru_cache(maxsize=256)
def simulate(tiling: Tiling, lines: int) -> int:
    cache = lru_cache(maxsize=lines)(abs)  # Python's own LRU cache is the model, and counts its misses
    deque(map(cache, _trace(tiling)), maxlen=0)
    return cache.cache_info().misses


@lru_cache(maxsize=12)
def _trace(tiling: Tiling) -> list[int]:
    """The line of every access, in the order of execution."""
    nest = tiling.nest
    shape = [*(tiling.counts[loop] for loop in tiling.order), *tiling.sizes]
    grid = np.indices(shape, sparse=True)
    points = [
        grid[tiling.order.index(loop)] * size + grid[len(tiling.order) + loop] for loop, size in enumerate(tiling.sizes)
    ]
    inside = np.ones(shape, bool)
    for point, extent in zip(points, nest.extents):
        inside &= point < extent
    columns, first_line = [], 0
    for access in nest.accesses:
        element = sum(
            index * stride for index, stride in zip(access.map.evaluate(points), row_major_strides(access.shape))
        )
        columns.append(np.broadcast_to(first_line + element * access.element_bytes // LINE_BYTES, shape)[inside])
        first_line += ceil_div(math.prod(access.shape) * access.element_bytes, LINE_BYTES)
    return np.stack(columns, axis=-1).ravel().tolist()


def estimate(tiling: Tiling, lines: int) -> int:
    """Going outward, a loop reuses its lines as long as one of its iterations fits. Past that, each run starts cold."""
    nest = tiling.nest
    point_loops = reversed(list(enumerate(tiling.sizes)))
    tile_loops = ((loop, nest.extents[loop]) for loop in reversed(tiling.order))
    box = [range(1)] * len(nest.extents)
    footprint = len(nest.accesses)
    for loop, length in (*point_loops, *tile_loops):
        if length > len(box[loop]):
            if footprint > lines:
                break
            box[loop] = range(length)
            footprint = sum(_lines_touched(access, tuple(box)) for access in nest.accesses)
    return round(footprint * nest.points / math.prod(map(len, box)))


def _lines_touched(access: Access, box: Box) -> int:
    """Trailing axes whose neighbours lie within a line of each other form one run of lines; the others repeat it."""
    run_bytes, runs = access.element_bytes, 1
    for indices, stride in reversed(list(zip(access.touched(box), row_major_strides(access.shape)))):
        step = stride * access.element_bytes * int(indices[1] - indices[0] if len(indices) > 1 else 0)
        if runs == 1 and step - run_bytes < LINE_BYTES:
            run_bytes += step * (len(indices) - 1)
        else:
            runs *= len(indices)
    return runs * ceil_div(run_bytes, LINE_BYTES)
