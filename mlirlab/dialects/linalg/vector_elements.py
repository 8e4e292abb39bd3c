"""Runs a structured op on memrefs of vectors. Such ops are rare, so it is the plain loop nest."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mlirlab.ir import Array, Evaluator
from mlirlab.ir.iteration import loop_extents
from mlirlab.runtime import access
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.structured import LoopIndices
from mlirlab.runtime.values import ArrayBody

if TYPE_CHECKING:
    from mlirlab.dialects.linalg.structured import Structured


def on_vector_elements(op: Structured) -> Evaluator:
    maps = op.maps
    positions = range(len(op.operands))
    to_load = [position for position in positions if op.reads(position) and not op.is_one_element(position)]

    def loop_nest(run: Run, inputs: tuple[Array | MemRef, ...], inits: tuple[MemRef, ...], body: ArrayBody) -> None:
        operands = (*inputs, *inits)
        indices = run.state(LoopIndices)
        outer = indices.current
        try:
            for point in np.ndindex(*loop_extents(maps, [operand.shape for operand in operands])):
                indices.current = _coordinates_of(point)
                elements: list[object] = list(operands)
                for position in to_load:
                    elements[position] = access.read(run, op, operands[position], maps[position].evaluate(point))
                yielded = body(*elements)
                require_clean(yielded, "is stored", op)
                for output, map, value in zip(inits, maps[len(inputs) :], yielded):
                    access.write(output, map.evaluate(point), value)
        finally:
            indices.current = outer

    return loop_nest


def _coordinates_of(point: tuple[int, ...]) -> Callable[[int], np.int64]:
    return lambda loop: np.int64(point[loop])
