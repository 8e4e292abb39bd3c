"""Runs a structured op: a scalar body, and an affine map per operand from the loops to its elements.

Each operand is first *spread*: viewed as an array with an axis per loop, of length 1 where it does not depend on
that loop. The op is then defined as a loop over its reductions, whole-array over the rest. `fast_paths.py` has
quicker ways to the same answer.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Array
from mlirlab.ir.affine import AffineMap
from mlirlab.ir.iteration import carried_loops, check_reach, loop_extents
from mlirlab.ir.traits import READS, USES_RUN
from mlirlab.ir.values import Region
from mlirlab.runtime import access, fast_paths
from mlirlab.runtime.lanes import runs_on_lanes
from mlirlab.runtime.memory import MemRef, Subscript, repeats_elements
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run, RunState
from mlirlab.runtime.values import ArrayBody

Window = tuple[slice, ...]
"""A box of the iteration space."""

CHUNK = 1 << 15  # elements: a body's temporaries then stay in cache
SMALL_CONTRACTION = 1 << 12  # up to here keeping the exact order of additions costs nothing
WIDE_REDUCTION = 1 << 12  # with this many lanes, the definition is as quick as a fast path
LARGEST_FACTOR = 1 << 24  # elements: a convolution's windows are copied for matmul


def _picked_loops(map: AffineMap) -> list[int]:
    """Of a map that only picks loops."""
    return [loop for loop in map.plain_dims if loop is not None]


def spread(array: Array, map: AffineMap, extents: Sequence[int], operand: int = 0) -> np.ndarray:
    array = np.asarray(array)
    if map.is_projected_permutation:
        loops = _picked_loops(map)
        in_loop_order = array.transpose(sorted(range(len(loops)), key=loops.__getitem__))
        return in_loop_order[(*(slice(None) if loop in loops else None for loop in range(len(extents))), ...)]
    used = frozenset().union(*(result.dims for result in map.results))
    shape = [extent if loop in used else 1 for loop, extent in enumerate(extents)]
    if all(result.is_linear for result in map.results):
        check_reach(map, extents, array.shape, operand)
        strides = [
            sum(r.coefficient(loop) * s for r, s in zip(map.results, array.strides)) for loop in range(len(shape))
        ]
        corner: Subscript = (*[slice(result.constant, None) for result in map.results], ...)
        return np.lib.stride_tricks.as_strided(array[corner], shape, strides)
    indices = map.evaluate(np.indices(check_shape(shape, array.dtype), sparse=True))
    if np.any(access.outside(indices, array.shape)):
        raise MLIRError(f"{map} reaches outside operand {operand}, whose shape is {list(array.shape)}")
    return np.broadcast_to(array[indices], shape)


def chunks(extents: Sequence[int], budget: int) -> Iterator[Window]:
    """Boxes of at most `budget` points that cover the space in the loops' own order."""
    steps = []
    for extent in reversed(extents):
        steps.append(max(1, min(extent, budget)))
        budget //= extent
    return _windows(extents, steps[::-1])


def _windows(extents: Sequence[int], steps: Sequence[int]) -> Iterator[Window]:
    return product(
        *([slice(k, min(k + step, size)) for k in range(0, size, step)] for size, step in zip(extents, steps))
    )


def _part(view: np.ndarray, window: Window) -> np.ndarray:
    pieces: Subscript = (*[piece if size > 1 else slice(None) for piece, size in zip(window, view.shape)], ...)
    return view[pieces]


class LoopIndices(RunState):
    """Where the innermost structured op has got to."""

    def __init__(self) -> None:
        self.current: Callable[[int], Array | np.int64] = np.int64  # from a loop's number to its index


class LoopNest:
    """What can be worked out from the op alone. Call it to run it."""

    def __init__(self, maps: Sequence[AffineMap], input_count: int, body: Region) -> None:
        self.maps, self.input_count, self.body = maps, input_count, body
        output_maps = maps[input_count:]
        self.carried = carried_loops(output_maps)
        self.on_lanes = (
            bool(output_maps) and runs_on_lanes(body) and all(r.is_linear for m in output_maps for r in m.results)
        )
        self.reads_memory = any(op.own_effects() & READS for op in body.walk())
        self._is_overwritten = [
            position >= input_count and map.is_projected_permutation and not arg.users
            for position, (map, arg) in enumerate(zip(maps, body.args))
        ]
        self.is_map = all(map.is_permutation for map in output_maps)
        asks_for_run = any(op.has(USES_RUN) for op in body.walk())
        self.is_pointwise = self.on_lanes and not asks_for_run and all(map.is_identity for map in maps)
        reduces = self.on_lanes and self.carried and all(map.is_projected_permutation for map in output_maps)
        self.reductions = fast_paths.match_reductions(body, input_count) if reduces else None
        self.contraction = fast_paths.match_contraction(body, input_count) if self.reductions else None

    def arrays_of(self, operands: Sequence[Array | MemRef]) -> list[np.ndarray]:
        """Views of the operands of an op on buffers, which is about to run."""
        arrays = []
        for operand, is_overwritten in zip(operands, self._is_overwritten):
            if not isinstance(operand, MemRef):
                arrays.append(np.asarray(operand))
            else:
                arrays.append(operand.part_to_write(...) if is_overwritten else operand.array)
        return arrays

    def __call__(self, run: Run, operands: Sequence[Array], body: ArrayBody, in_place: bool = False) -> Sequence[Array]:
        """The outputs. They are new arrays unless `in_place`, which is for memrefs."""
        if self.is_pointwise and not in_place and run.program.fast_paths:
            shape = operands[0].shape if isinstance(operands[0], np.ndarray) else ()
            if shape and 0 < operands[0].size <= CHUNK and all(operand.shape == shape for operand in operands):
                return self._on_tile(body(*operands), shape)
        extents = loop_extents(self.maps, [np.shape(operand) for operand in operands])
        outputs = operands[self.input_count :]
        if 0 in extents:
            return outputs
        indices = run.state(LoopIndices)
        outer = indices.current, run.active
        try:
            run.active = np.True_
            return _Execution(self, run, extents, body).outputs(operands, in_place)
        finally:
            indices.current, run.active = outer

    def _on_tile(self, values: Sequence[Array], shape: tuple[int, ...]) -> list[np.ndarray]:
        """On a small tile, spreading the operands would cost more than the arithmetic."""
        require_clean(values, "reaches a result", self.body.entry.last)
        return [value if np.shape(value) == shape else np.broadcast_to(value, shape) for value in values]


class _Execution:
    def __init__(self, nest: LoopNest, run: Run, extents: list[int], body: ArrayBody) -> None:
        self.nest, self.run, self.extents, self.body = nest, run, extents, body
        self.size = math.prod(extents)
        self.whole: Window = tuple([slice(0, extent) for extent in extents])
        self.is_fast = run.program.fast_paths

    def outputs(self, operands: Sequence[Array], in_place: bool) -> Sequence[Array]:
        nest = self.nest
        inputs, outputs = operands[: nest.input_count], operands[nest.input_count :]
        if not nest.on_lanes or (in_place and (nest.reads_memory or self._overlap(operands))):
            return self._one_at_a_time(inputs, outputs if in_place else [np.array(output) for output in outputs])
        views = self._spread(operands)
        if in_place:
            targets = views[nest.input_count :]
        elif nest.is_map and (self.size <= CHUNK or not self.is_fast or nest.body.entry.first is nest.body.entry.last):
            return self._whole_map(views)
        elif nest.contraction and self._contracts() and max(view.size for view in views) <= LARGEST_FACTOR:
            products = nest.contraction(views, self.extents)
            total = np.add(products, views[-1], out=products if products.shape == views[-1].shape else None)
            return [self._gathered(total, nest.maps[-1])]
        else:
            inits = map(np.asarray, outputs)
            outputs = [np.empty(init.shape, init.dtype) if nest.is_map else np.array(init) for init in inits]
            targets = self._spread(outputs, nest.input_count)
            views = views if nest.is_map else [*views[: nest.input_count], *targets]
        self._update(views, targets)
        return outputs

    def _spread(self, arrays: Sequence[Array], first: int = 0) -> list[np.ndarray]:
        return [spread(array, self.nest.maps[k], self.extents, k) for k, array in enumerate(arrays, first)]

    def _contracts(self) -> bool:
        return self.is_fast and self.size > SMALL_CONTRACTION

    def _overlap(self, operands: Sequence[Array]) -> bool:
        """Whether one iteration might read what another writes, other than by accumulating."""
        nest = self.nest
        for k in range(nest.input_count, len(operands)):
            if repeats_elements(operands[k].shape, operands[k].strides):
                return True
            for other in range(k):
                if np.may_share_memory(operands[k], operands[other]):
                    same = operands[k].__array_interface__ == operands[other].__array_interface__
                    if not (same and nest.is_map and nest.maps[k] == nest.maps[other]):
                        return True
        return False

    def _evaluate(self, arguments: Iterable[Array], window: Window) -> Sequence[Array]:
        def index(loop: int) -> np.ndarray:
            positions = np.arange(window[loop].start, window[loop].stop, dtype=np.int64)
            return positions.reshape([-1 if axis == loop else 1 for axis in range(len(window))])

        self.run.state(LoopIndices).current = index
        values = self.body(*arguments)
        require_clean(values, "reaches a result", self.nest.body.entry.last)
        return values

    def _whole_map(self, views: list[np.ndarray]) -> list[np.ndarray]:
        values = self._evaluate(views, self.whole)
        shape = tuple(self.extents)
        full = (value if np.shape(value) == shape else np.broadcast_to(value, shape) for value in values)
        return [self._gathered(value, map) for value, map in zip(full, self.nest.maps[self.nest.input_count :])]

    def _gathered(self, view: Array, map: AffineMap) -> np.ndarray:
        """The inverse of `spread`, for a map that only picks loops."""
        if map.is_identity:
            return view
        loops = _picked_loops(map)
        kept = view[(*(slice(None) if loop in loops else 0 for loop in range(view.ndim)), ...)]
        return kept.transpose([sorted(loops).index(loop) for loop in loops])

    def _update(self, views: list[np.ndarray], targets: list[np.ndarray]) -> None:
        nest = self.nest
        lanes = self.size // math.prod(self.extents[loop] for loop in nest.carried)
        if nest.contraction and self._contracts():
            for window in chunks(self.extents, self.size * LARGEST_FACTOR // max(view.size for view in views)):
                parts = [_part(view, window) for view in views]
                parts[-1] += nest.contraction(parts, [piece.stop - piece.start for piece in window])
        elif nest.reductions and self.is_fast and lanes < WIDE_REDUCTION:
            for window in chunks(self.extents, 8 * CHUNK):
                self._reduce(views, window, nest.reductions)
        elif not nest.carried and self.is_fast:
            self._step_through(chunks(self.extents, CHUNK), views, targets)
        else:
            steps = [1 if loop in nest.carried else extent for loop, extent in enumerate(self.extents)]
            self._step_through(_windows(self.extents, steps), views, targets)

    def _step_through(self, windows: Iterable[Window], views: list[np.ndarray], targets: list[np.ndarray]) -> None:
        for window in windows:
            values = self._evaluate([_part(view, window) for view in views], window)
            if len(values) > 1:  # one may be a view of what another is about to overwrite
                values = [np.array(value) for value in values]
            for target, value in zip(targets, values):
                _part(target, window)[...] = value

    def _reduce(self, views: list[np.ndarray], window: Window, reductions: Sequence[fast_paths.Reduction]) -> None:
        """Given the neutral value to accumulate into, the body yields the bare terms."""
        parts = [_part(view, window) for view in views]
        count = self.nest.input_count
        all_terms = self._evaluate([*parts[:count], *(reduction.neutral for reduction in reductions)], window)
        shape = [piece.stop - piece.start for piece in window]
        for reduction, terms, target in zip(reductions, all_terms, parts[count:]):
            target[...] = reduction(target, np.broadcast_to(terms, shape))

    def _one_at_a_time(self, inputs: Sequence[Array], outputs: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        nest, owner = self.nest, self.nest.body.parent_op
        operands = [np.asarray(operand) for operand in (*inputs, *outputs)]
        point: tuple[int, ...] = ()
        self.run.state(LoopIndices).current = lambda loop: np.int64(point[loop])
        for point in product(*map(range, self.extents)):
            places = [map.evaluate(point) for map in nest.maps]
            values = self.body(*[access.read(self.run, owner, operand, at) for operand, at in zip(operands, places)])
            require_clean(values, "reaches a result", nest.body.entry.last)
            for output, at, value in zip(outputs, places[nest.input_count :], values):
                access.write(output, at, value)
        return outputs
