"""Ops that only move the elements of vectors, for all threads at once."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import vector
from mlirlab.dialects.gpu.simt.alone import evaluating
from mlirlab.dialects.gpu.simt.frames import Frame, Step
from mlirlab.dialects.gpu.simt.values import Held, PerThread, spread, varies
from mlirlab.dialects.vector.origins import static_position
from mlirlab.ir import Op, Value, i64, like, shape_of
from mlirlab.runtime.run import Run

_ONLY_MOVE = (vector.Broadcast, vector.ShapeCast, vector.Transpose, vector.FromElements)
_SLICES = (vector.ExtractStridedSlice, vector.InsertStridedSlice)


def rearranging(op: Op) -> Step | None:
    """The op runs once on a numbering of its operands' elements, which tells where each of its result's comes from."""
    is_at_fixed_place = isinstance(op, vector.Extract | vector.Insert) and static_position(op) is not None
    if not (is_at_fixed_place or isinstance(op, _ONLY_MOVE + _SLICES)):
        return None
    evaluate, sources = evaluating(op), _sources(op)

    def step(frame: Frame) -> Sequence[Held]:
        operands = frame.each(op.operands)
        if not any(map(varies, operands)):
            return evaluate(frame.execution.run, operands)
        elements = np.concatenate([spread(held, len(frame)).reshape(len(frame), -1) for held in operands], axis=1)
        return [PerThread(elements[:, sources])]

    return step


def _sources(op: Op) -> np.ndarray:
    """For each element of the result, its position among those of all the operands."""
    numbered, first = [], 0
    for shape in (shape_of(operand.type) for operand in op.operands):
        numbered.append(np.arange(first, first + math.prod(shape)).reshape(shape)[()])
        first += math.prod(shape)
    operands = [Value(like(operand.type, i64)) for operand in op.operands]
    twin = op.clone(dict(zip(op.operands, operands)))
    twin.result.type = like(op.result.type, i64)
    (sources,) = evaluating(twin)(Run(), numbered)
    return np.asarray(sources)
