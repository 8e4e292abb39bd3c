"""A sliding window is unrolled: one position in it, a *tap*, reads a strided slice of the input.

out[i] += x[2 * i + k] * w[k]      becomes      out += x[0::2] * w[0];  out += x[1::2] * w[1];  ...
"""

import math
from collections.abc import Sequence
from itertools import product

from mlirlab.dialects import linalg, memref, tensor
from mlirlab.dialects.linalg.reductions import is_exactly_associative, is_sum_of_products
from mlirlab.ir import AffineExpr, AffineMap, MemRefType, Value
from mlirlab.ir.affine import as_expr, dim
from mlirlab.passes.vectorize.lanes import Vectorization, vectorized
from mlirlab.rewrite import Builder, Decline

MOST_TAPS = 256


def vectorized_by_taps(op: linalg.Structured, build: Builder) -> list[Value]:
    window = _window_loops(op)
    extents = op.extents
    results: list[Value] = []
    for position in product(*(range(extents[loop]) for loop in window)):
        tap = _tap(op, build, dict(zip(window, position)), results or op.inits)
        results = vectorized(tap, build, Vectorization())
        tap.erase()
    return results


def _window_loops(op: linalg.Structured) -> list[int]:
    """The reduction loops that share an index with another loop, if unrolling them leaves only strided slices."""
    indices = [index for map in op.maps for index in map.results]
    window = [loop for loop in op.carried_loops if any(loop in index.dims and index.dim is None for index in indices)]
    for map in op.maps:
        _require_slices(map, window)
    if not all(map.is_projected_permutation for map in op.output_maps):
        raise Decline("it writes its output at computed indices")
    extents = op.extents
    if (taps := math.prod(extents[loop] for loop in window)) > MOST_TAPS:
        raise Decline(f"its window has {taps:,} positions, too many to unroll: tile the window's loops first")
    before = [loop for loop in op.carried_loops if extents[loop] > 1]
    after = sorted(before, key=lambda loop: loop not in window)
    if before != after and not (is_exactly_associative(op) or is_sum_of_products(op)):
        raise Decline("unrolling its window would reorder steps whose order matters")
    return window


def _require_slices(map: AffineMap, window: Sequence[int]) -> None:
    taken: set[int] = set()
    for index in map.results:
        loops = index.dims.difference(window)
        climbs = index.is_linear and all(index.coefficient(loop) > 0 for loop in loops)
        if not climbs or len(loops) > 1 or loops & taken:
            raise Decline(f"the index {index} does not step evenly through the elements with one loop of its own")
        taken |= loops


def _tap(op: linalg.Structured, build: Builder, fixed: dict[int, int], inits: Sequence[Value]) -> linalg.Generic:
    """The op without the loops in `fixed`, which keep these values."""
    extents = op.extents
    free = [loop for loop in range(op.loop_count) if loop not in fixed]
    places = [as_expr(fixed[loop]) if loop in fixed else dim(free.index(loop)) for loop in range(op.loop_count)]
    tap = linalg.generalize(build, op)
    linalg.substitute_loops(tap, places, free)
    inputs, maps = list(tap.inputs), list(tap.maps)
    for position, (whole, map) in enumerate(zip(tap.inputs, tap.maps)):
        if not (map.is_projected_permutation and op.maps[position].is_projected_permutation):
            inputs[position] = _strided_slice(build, whole, map.results, [extents[loop] for loop in free])
            maps[position] = AffineMap.of(len(free), (dim(*index.dims) if index.dims else 0 for index in map.results))
    tap.update(inputs=inputs, inits=inits, indexing_maps=maps)
    return tap


def _strided_slice(build: Builder, whole: Value, indices: Sequence[AffineExpr], extents: Sequence[int]) -> Value:
    """The elements that these indices reach. Each is `offset + stride * loop`, or a constant."""
    offsets = [index.constant for index in indices]
    sizes = [extents[min(index.dims)] if index.dims else 1 for index in indices]
    strides = [index.coefficient(min(index.dims)) if index.dims else 1 for index in indices]
    slicing = memref.SubView if isinstance(whole.type, MemRefType) else tensor.ExtractSlice
    return build(slicing, whole, offsets, sizes, strides)
