"""Which sizes a vector may have."""

import math
from collections.abc import Sequence

from mlirlab.ir import DYNAMIC
from mlirlab.rewrite import Decline

MOST_LANES = 1 << 20


def require_small_and_static(extents: Sequence[int]) -> None:
    if 0 in extents:
        raise Decline("it has no iterations")
    if DYNAMIC in extents:
        raise Decline(f"the length of loop d{extents.index(DYNAMIC)} is not static: tile, peel and canonicalize first")
    if math.prod(extents) > MOST_LANES:
        raise Decline(f"its {math.prod(extents):,} iterations are too many for one vector: tile it first")


def vector_sizes(given: Sequence[int], extents: Sequence[int]) -> Sequence[int]:
    """Those that are given, if they can hold loops of these lengths. With none given, the loops' own."""
    if not given and DYNAMIC in extents:
        raise Decline(f"the length of loop d{extents.index(DYNAMIC)} is not static: give vector_sizes, or peel first")
    if given and len(given) != len(extents):
        raise Decline(f"it needs {len(extents)} vector sizes, but has {len(given)}")
    for loop, (size, extent) in enumerate(zip(given, extents)):
        if size < max(extent, 1):
            raise Decline(f"a vector size of {size} is too small for loop d{loop}: tile it first")
    require_small_and_static(given or extents)
    return given or extents
