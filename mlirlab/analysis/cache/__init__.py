"""A model of a cache: fully associative, least recently used, with no prefetching.

Operands lie in row-major order, each from the start of a line. Each point of the nest touches each operand once.

memory.py      where each operand lies
simulation.py  a short nest: every access, one after another
estimate.py    a long nest: how many of the reuses of a line come too late, judged from a sample
reuses.py      drawing that sample
distances.py   how many other lines are touched between two uses of one
footprints.py  the lines that a box of points touches
"""

from functools import lru_cache
from typing import NamedTuple

from mlirlab.analysis.cache.estimate import estimate, obstacle
from mlirlab.analysis.cache.memory import LINE_BYTES
from mlirlab.analysis.cache.simulation import simulate
from mlirlab.analysis.tiling import Tiling
from mlirlab.diagnostics import MLIRError

ALWAYS_SIMULATED = 500_000  # accesses
LONGEST_SIMULATED = 4_000_000  # accesses, of a nest that cannot be estimated


class Misses(NamedTuple):
    total: int
    accesses: int
    is_simulated: bool  # or else estimated


@lru_cache(maxsize=512)
def misses(tiling: Tiling, cache_bytes: int) -> Misses:
    """Raises MLIRError for a nest that can be neither simulated nor estimated."""
    accesses = tiling.nest.points * len(tiling.nest.accesses)
    lines = max(cache_bytes // LINE_BYTES, 1)
    if accesses > ALWAYS_SIMULATED:
        reason = obstacle(tiling)
        if reason is None:
            return Misses(estimate(tiling, lines), accesses, is_simulated=False)
        if accesses > LONGEST_SIMULATED:
            raise MLIRError(f"{accesses:,} accesses are too many to simulate, and there is no estimate: {reason}")
    return Misses(simulate(tiling, lines), accesses, is_simulated=True)
