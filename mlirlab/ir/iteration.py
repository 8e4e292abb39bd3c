"""What the indexing maps of a structured op say about its loops. The runtime, the verifier and passes all ask here."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.affine import AffineMap
from mlirlab.ir.arrays import Array
from mlirlab.ir.types import DYNAMIC


def loop_extents(maps: Sequence[AffineMap], shapes: Sequence[Sequence[int]]) -> list[int]:
    """How far each loop runs: as far as any operand dimension that it indexes alone. These must agree."""
    extents: dict[int, int] = {}
    sources = {}
    for operand, (map, shape) in enumerate(zip(maps, shapes)):
        for axis, (loop, size) in enumerate(zip(map.plain_dims, shape)):
            if loop is None:
                continue
            if extents.get(loop, DYNAMIC) == DYNAMIC:
                extents[loop], sources[loop] = size, (operand, axis)
            elif size not in (extents[loop], DYNAMIC):
                first, first_axis = sources[loop]
                raise MLIRError(
                    f"loop d{loop} runs over dimension {first_axis} of operand {first}, of size {extents[loop]}, "
                    f"and over dimension {axis} of operand {operand}, of size {size}"
                )
    for loop in range(maps[0].dim_count):
        if loop not in extents:
            raise MLIRError(f"nothing gives loop d{loop} its length: no map has it alone as a result")
    return [extents[loop] for loop in range(maps[0].dim_count)]


def carried_loops(output_maps: Sequence[AffineMap]) -> list[int]:
    """The loops along which one element of some output is visited again: the true reductions.

    `iterator_types` is only a claim, and real programs get it wrong.
    """
    loops = range(output_maps[0].dim_count) if output_maps else ()
    return [loop for loop in loops if any(loop not in map.plain_dims for map in output_maps)]


def check_reach(map: AffineMap, extents: Sequence[int], shape: Sequence[int], operand: int) -> None:
    """Check that the linear results of `map`, such as the `d0 + d2` of a convolution, stay inside `shape`."""
    for axis, (expr, size) in enumerate(zip(map.results, shape)):
        known = expr.is_linear and size != DYNAMIC and all(extents[loop] > 0 for loop in expr.dims)
        if known and expr.dim is None:
            steps = [expr.coefficient(loop) * (extents[loop] - 1) for loop in expr.dims]
            lowest, highest = (expr.constant + sum(pick(step, 0) for step in steps) for pick in (min, max))
            if lowest < 0 or highest >= size:
                raise MLIRError(
                    f"{expr} reaches the index {lowest if lowest < 0 else highest} "
                    f"in dimension {axis} of operand {operand}, whose shape is {_shape_text(shape)}"
                )


def _shape_text(shape: Sequence[int]) -> str:
    return f"[{', '.join('?' if size == DYNAMIC else str(size) for size in shape)}]"


def reached_indices(map: AffineMap, extents: Sequence[int]) -> Sequence[range] | Sequence[Array]:
    """The indices that loops of these extents give an operand: a range for each axis, or arrays that broadcast."""
    if 0 in extents:
        return [np.empty(0, np.int64)] * len(map.results)
    if map.is_projected_permutation:
        return [range(extents[loop]) for loop in map.plain_dims if loop is not None]
    indices = [np.asarray(index) for index in map.evaluate(np.indices(extents, sparse=True))]
    loops = [loop for result in map.results for loop in result.dims]
    if len(loops) > len(set(loops)):  # two axes move together, as on a diagonal
        return indices
    return np.ix_(*[np.unique(index) for index in indices])
