"""Ops with a scalar body, on each lane's tile. The body takes the tile's axes for further lanes.

As in runtime/structured.py, only the reductions of a linalg op are loops.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from mlirlab.dialects import tensor
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import Step, take_steps
from mlirlab.dialects.iree_linalg_ext import MapStore
from mlirlab.dialects.linalg.structured import Index, Structured
from mlirlab.dialects.stream.lockstep import memrefs
from mlirlab.dialects.stream.lockstep.memrefs import Base
from mlirlab.dialects.stream.lockstep.tensors import accessing, own_shape
from mlirlab.ir import (
    DYNAMIC,
    AffineMap,
    Array,
    Evaluator,
    MemRefType,
    Op,
    Region,
    ScalarType,
    TensorType,
    Value,
    element_of,
    shape_of,
)
from mlirlab.ir.affine import dim
from mlirlab.ir.iteration import loop_extents
from mlirlab.runtime.structured import spread

_MOST_REDUCED = 1 << 14  # points of one tile's reduction; beyond that, a plain run's fast paths are quicker


def step_for(op: Structured | MapStore, plan: Callable[[Op], Step]) -> Step:
    """`plan` is for the ops of its body. The step also takes the values that those capture."""
    inner, captured = op.body.entry.ops[:-1], op.body.captured()
    elements = [element_of(value.type) for value in op.operands]
    if not all(isinstance(element, ScalarType) and not element.dtype.hasobject for element in elements):
        raise NotInLockstep
    captures_memory = not all(isinstance(value.type, ScalarType | TensorType) for value in captured)
    if captures_memory or not all(map(_is_scalar, inner)):
        raise NotInLockstep
    body = _Body(op.body, captured, [plan(each) for each in inner if not isinstance(each, Index)])
    evaluator = _map_store(op, body) if isinstance(op, MapStore) else _linalg(op, body)
    return Step(evaluator, [*op.operands, *captured], op.results)


def _is_scalar(op: Op) -> bool:
    on_scalars = all(isinstance(value.type, ScalarType) for value in (*op.operands, *op.results))
    return (on_scalars or isinstance(op, tensor.Extract)) and not op.regions and not op.own_effects()


class _Body(NamedTuple):
    region: Region
    captured: list[Value]
    steps: list[Step]

    def surroundings(self, given: Sequence[Array], axes: int) -> dict[Value, Array]:
        """The captured values, with room for this many axes after those of the lanes."""
        values = {}
        for value, each in zip(self.captured, given):
            rank = len(shape_of(value.type))
            values[value] = each[(..., *[None] * axes, *[slice(None)] * rank)] if np.ndim(each) > rank else each
        return values

    def run(self, lanes: Lanes, values: dict[Value, Array], arguments: Iterable[Array]) -> list[Array]:
        values.update(zip(self.region.args, arguments))
        take_steps(self.steps, lanes, values)
        return [values[value] for value in self.region.yielded]


def _map_store(op: MapStore, body: _Body) -> Evaluator:
    rank = len(op.body.args)

    def store(lanes: Lanes, source: Array | Base, dest: Base, *captured: Array) -> None:
        if isinstance(source, Base):
            if memrefs.may_overlap(source, dest, unless_same=False):
                raise NotInLockstep
            source = memrefs.read_whole(lanes, source)
        if not source.size:
            raise NotInLockstep
        positions = np.indices(own_shape(source, rank), np.int64, sparse=True)
        *indices, chosen = body.run(lanes, body.surroundings(captured, rank), positions)
        memrefs.scatter(lanes, dest, indices, source, chosen, rank)

    return accessing(op, op.operands[1], store, writes=True) if op.results else store


def _linalg(op: Structured, body: _Body) -> Evaluator:
    is_on_buffers = not op.results
    kinds = {type(value.type) for value in op.operands if not isinstance(value.type, ScalarType)}
    if (
        kinds != {MemRefType if is_on_buffers else TensorType}
        or len(set(op.output_maps)) != 1
        or not op.output_maps[0].is_projected_permutation
        or (op.carried_loops and DYNAMIC not in op.extents and math.prod(op.extents) > _MOST_REDUCED)
    ):
        raise NotInLockstep
    return _Tile(op, body).on_buffers if is_on_buffers else _Tile(op, body).on_tensors


class _Tile:
    def __init__(self, op: Structured, body: _Body) -> None:
        self._maps, self._first_output, self._carried = op.maps, len(op.inputs), op.carried_loops
        self._body, self._indices = body, op.index_ops()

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
            is_read = self._body.region.args[k].users
            arrays[k] = memrefs.read_whole(lanes, buffer) if is_read else np.zeros(window.shape, window.buffer.dtype)
        for k, output in enumerate(self._outputs(lanes, arrays), self._first_output):
            memrefs.write_whole(lanes, buffers[k], output)

    def _outputs(self, lanes: Lanes, operands: Sequence[Array]) -> list[Array]:
        extents = loop_extents(self._maps, [own_shape(each, len(m.results)) for each, m in zip(operands, self._maps)])
        if 0 in extents:
            raise NotInLockstep
        views = [_spread(each, map, extents) for each, map in zip(operands, self._maps)]
        values = self._body.surroundings(operands[len(self._maps) :], len(extents))
        inputs, totals = views[: self._first_output], views[self._first_output :]
        for point in product(*[range(extents[loop]) for loop in self._carried]):
            at = dict(zip(self._carried, point))
            for index in self._indices:
                values[index.result] = _part(np.indices(extents, np.int64, sparse=True)[index.dim], at, len(extents))
            totals = self._body.run(lanes, values, [*[_part(view, at, len(extents)) for view in inputs], *totals])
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


def _part(view: np.ndarray, at: dict[int, int], loops: int) -> np.ndarray:
    sizes = enumerate(view.shape[view.ndim - loops :])
    return view[(..., *[slice(at[k], at[k] + 1) if k in at and size > 1 else slice(None) for k, size in sizes])]
