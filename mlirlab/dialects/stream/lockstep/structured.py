"""A linalg op on each lane's tile. As in runtime/structured.py, only its reductions are loops."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import cast

import numpy as np

from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import Step, take_steps
from mlirlab.dialects.linalg.structured import Index, Structured
from mlirlab.dialects.stream.lockstep import memrefs
from mlirlab.dialects.stream.lockstep.memrefs import Base
from mlirlab.dialects.stream.lockstep.tensors import own_shape
from mlirlab.ir import DYNAMIC, AffineMap, Array, MemRefType, Op, ScalarType, TensorType, Value, element_of, shape_of
from mlirlab.ir.affine import dim
from mlirlab.ir.iteration import loop_extents
from mlirlab.runtime.structured import spread

_MOST_REDUCED = 1 << 14  # points of one tile's reduction; beyond that, a plain run's fast paths are quicker


def step_for(op: Structured, plan: Callable[[Op], Step]) -> Step:
    """`plan` is for the ops of its body. The step also takes the values that those capture."""
    inner = op.body.entry.ops[:-1]
    captured = op.body.captured()
    is_on_buffers = not op.results
    kinds = {type(value.type) for value in op.operands if not isinstance(value.type, ScalarType)}
    elements = [element_of(value.type) for value in op.operands]
    if (
        kinds != {MemRefType if is_on_buffers else TensorType}
        or not all(isinstance(element, ScalarType) and not element.dtype.hasobject for element in elements)
        or not all(isinstance(value.type, ScalarType | TensorType) for value in captured)
        or any(each.regions or each.own_effects() for each in inner)
        or len(set(op.output_maps)) != 1
        or not op.output_maps[0].is_projected_permutation
        or (op.carried_loops and DYNAMIC not in op.extents and math.prod(op.extents) > _MOST_REDUCED)
    ):
        raise NotInLockstep
    tile = _Tile(op, captured, [plan(each) for each in inner if not isinstance(each, Index)])
    return Step(tile.on_buffers if is_on_buffers else tile.on_tensors, [*op.operands, *captured], op.results)


class _Tile:
    def __init__(self, op: Structured, captured: list[Value], steps: list[Step]) -> None:
        self._maps, self._first_output, self._carried = op.maps, len(op.inputs), op.carried_loops
        self._arguments, self._yielded, self._indices = op.body.args, op.body.yielded, op.index_ops()
        self._captured, self._steps = captured, steps

    def on_tensors(self, lanes: Lanes, *operands: Array) -> Array | list[Array]:
        outputs = self._outputs(lanes, operands)
        return outputs[0] if len(outputs) == 1 else outputs

    def on_buffers(self, lanes: Lanes, *operands: Array | Base) -> None:
        """All is read before anything is written, which is right unless an output overlaps another operand."""
        buffers = {k: each for k, each in enumerate(operands[: len(self._maps)]) if isinstance(each, Base)}
        for k in range(self._first_output, len(self._maps)):
            if memrefs.shifted(buffers[k]).window.repeats_elements:
                raise NotInLockstep
            for other in (other for other in buffers if other < k):
                is_in_step = self._maps[k] == self._maps[other] and not self._carried
                if memrefs.may_overlap(buffers[k], buffers[other], unless_same=is_in_step):
                    raise NotInLockstep
        arrays = list(cast(Sequence[Array], operands))
        for k, buffer in buffers.items():
            window = memrefs.shifted(buffer).window
            is_read = self._arguments[k].users
            arrays[k] = memrefs.read_whole(lanes, buffer) if is_read else np.zeros(window.shape, window.buffer.dtype)
        for k, output in enumerate(self._outputs(lanes, arrays), self._first_output):
            memrefs.write_whole(lanes, buffers[k], output)

    def _outputs(self, lanes: Lanes, operands: Sequence[Array]) -> list[Array]:
        extents = loop_extents(self._maps, [own_shape(each, len(m.results)) for each, m in zip(operands, self._maps)])
        if 0 in extents:
            raise NotInLockstep
        views = [_spread(each, map, extents) for each, map in zip(operands, self._maps)]
        values = {
            value: _with_loop_axes(each, len(shape_of(value.type)), len(extents))
            for value, each in zip(self._captured, operands[len(self._maps) :])
        }
        inputs, totals = views[: self._first_output], views[self._first_output :]
        for point in product(*[range(extents[loop]) for loop in self._carried]):
            at = dict(zip(self._carried, point))
            values.update(zip(self._arguments, [*[_part(view, at, len(extents)) for view in inputs], *totals]))
            for index in self._indices:
                values[index.result] = _part(np.indices(extents, np.int64, sparse=True)[index.dim], at, len(extents))
            take_steps(self._steps, lanes, values)
            totals = [values[value] for value in self._yielded]
        return [self._gathered(total, extents) for total in totals]

    def _gathered(self, total: Array, extents: list[int]) -> Array:
        """The inverse of `_spread`."""
        loops = self._maps[-1].projected_dims
        outer = np.shape(total)[: max(np.ndim(total) - len(extents), 0)]
        shape = (*outer, *[size if loop in loops else 1 for loop, size in enumerate(extents)])
        whole = total if np.shape(total) == shape else np.broadcast_to(total, shape)
        order = [*range(len(outer)), *[len(outer) + loop for loop in (*loops, *self._carried)]]
        return whole.transpose(order).reshape((*outer, *[extents[loop] for loop in loops]))


def _spread(array: Array, map: AffineMap, extents: list[int]) -> np.ndarray:
    outer = array.shape[: array.ndim - len(map.results)]
    return spread(array, _with_lanes(map, len(outer)), [*outer, *extents])


@cache
def _with_lanes(map: AffineMap, count: int) -> AffineMap:
    dims = [dim(position) for position in range(count + map.dim_count)]
    return AffineMap.of(len(dims), [*dims[:count], *(result.substitute(dims[count:]) for result in map.results)])


def _with_loop_axes(value: Array, rank: int, loops: int) -> Array:
    """The loops count as further lanes for the ops of the body."""
    return value[(..., *[None] * loops, *[slice(None)] * rank)] if np.ndim(value) > rank else value


def _part(view: np.ndarray, at: dict[int, int], loops: int) -> np.ndarray:
    sizes = enumerate(view.shape[view.ndim - loops :])
    return view[(..., *[slice(at[k], at[k] + 1) if k in at and size > 1 else slice(None) for k, size in sizes])]
