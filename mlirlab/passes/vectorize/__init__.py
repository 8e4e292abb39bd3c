"""Vectorization: a structured op of static shape becomes a few ops on vectors that hold its whole iteration space.

lanes.py          an op whose indices each follow one loop, as vectors, with masks if they are longer than its loops
windows.py        a convolution or a pooling, as one such op for each position in its window
sizes.py          which sizes a vector may have

A schedule vectorizes as MLIR does, in more and smaller steps:

scheduled.py      one op, or all in a function
convolutions.py   a 1-D convolution or pooling, on slices of vectors
relayouts.py      pad, pack, unpack, insert_slice and copy
raising.py        patterns that find the `vector.contract` in a reduction of products
"""

import math

from mlirlab.analysis.dependences import has_overlap
from mlirlab.dialects import linalg
from mlirlab.ir import DYNAMIC, Op, Value
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.vectorize.lanes import Vectorization, placement, vectorized
from mlirlab.passes.vectorize.sizes import require_small_and_static
from mlirlab.passes.vectorize.windows import vectorized_by_taps
from mlirlab.rewrite import Builder, Decline, Journal, apply_patterns, pattern


@compiler_pass("vectorize")
def vectorize(module: Op, journal: Journal) -> None:
    """Turns each linalg op of static shape into vector ops: `transfer_read`, elementwise ops, `contract` or
    `multi_reduction`, and `transfer_write`. Tile and peel first, so that the shapes are small and static."""
    apply_patterns(module, [vectorize_structured], journal)


@pattern
def vectorize_structured(op: linalg.Structured | linalg.Composite, build: Builder) -> list[Value]:
    """Each scalar of the body becomes a vector, with a lane for each iteration."""
    if isinstance(op, linalg.Softmax) and op.is_on_tensors:
        require_small_and_static(op.static_domain())
        return [op.decompose(build)]  # its parts are vectorized in their turn
    if isinstance(op, linalg.Composite):
        raise Decline("it is not a single loop nest: tile it first, which takes it apart")
    extents = op.extents
    if not extents:
        raise Decline("it has no loop for a vector to run along")
    require_small_and_static(extents)
    if has_overlap(op):
        raise Decline("an iteration may read what another writes")
    if all(placement(map, extents) for map in op.maps):
        return vectorized(op, build, Vectorization())
    return vectorized_by_taps(op, build)
