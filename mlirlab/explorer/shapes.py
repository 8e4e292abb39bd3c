"""The shapes of an op's operands with no `?` left, since only those can be drawn."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy

import numpy as np

from mlirlab.analysis.tiling import indices_reached
from mlirlab.dialects import linalg
from mlirlab.ir import DYNAMIC, Evaluator, Function, Op, Shape, shape_of
from mlirlab.runtime.launch import launch
from mlirlab.runtime.poison import MaybePoisoned, data_of
from mlirlab.runtime.run import Program, Run

ASSUMED_EXTENT = 12

_Operands = tuple[MaybePoisoned, ...]


def is_dynamic(op: linalg.Structured) -> bool:
    return any(DYNAMIC in shape_of(operand.type) for operand in op.operands)


def assumed_shapes(op: linalg.Structured, sizes: Sequence[int]) -> list[Shape]:
    """A loop of unknown length gets `ASSUMED_EXTENT`, or two and a half tiles if that would be only one."""
    box = []
    for loop, extent in enumerate(op.extents):
        size = sizes[loop] if loop < len(sizes) else 0
        if extent == DYNAMIC:
            extent = ASSUMED_EXTENT if size < ASSUMED_EXTENT else size * 5 // 2
        box.append(range(extent))
    shapes = []
    for operand, map in zip(op.operands, op.maps):
        shape = list(shape_of(operand.type))
        for axis, index in enumerate(map.results):
            if shape[axis] == DYNAMIC:
                shape[axis] = int(indices_reached(index, tuple(box))[-1]) + 1
        shapes.append(tuple(shape))
    return shapes


class _AllSeen(BaseException):
    """Ends the run. It is not an Exception, which the runtime would blame on an op."""


def shapes_in_run(
    function: Function,
    ops: Iterable[linalg.Structured],
    arguments: Sequence[object],
    grid: Sequence[int] | None,
    constants: Sequence[int] | None,
) -> dict[Op, list[Shape]]:
    """Those that each op has when it first runs, on copies of the arguments. An op that never runs is left out."""
    wanted: set[Op] = set(ops)
    seen: dict[Op, list[Shape]] = {}

    def instrument(op: Op, evaluator: Evaluator) -> Evaluator:
        def watched(run: Run, inputs: _Operands, inits: _Operands, body: Evaluator) -> object:
            seen.setdefault(op, [np.shape(data_of(operand)) for operand in inputs + inits])
            if len(seen) == len(wanted):
                raise _AllSeen
            return evaluator(run, inputs, inits, body)

        return watched if op in wanted else evaluator

    if wanted:
        with suppress(_AllSeen):
            launch(Program(instrument), function, deepcopy(arguments), grid, constants)
    return seen
