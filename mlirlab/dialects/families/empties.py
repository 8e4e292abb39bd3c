"""Tensors that have a shape but no defined contents."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.dialects.families.shapes import array_shape, filled_in
from mlirlab.ir import element_of, scalar_of
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined


def empty_maker(op: MakesEmpty) -> Callable[[Run, Sequence[int]], np.ndarray]:
    """The evaluator that makes the op's result from a size for each `?`."""
    type = op.result.type
    shape, element = array_shape(type), scalar_of(element_of(type))
    sentinel = np.array(undefined(element), element.dtype)

    def empty(run: Run, sizes: Sequence[int]) -> np.ndarray:
        sentinels = np.broadcast_to(sentinel, check_shape(filled_in(shape, sizes), element.dtype))
        return run.undefined.contents(op, element, sentinels)

    return empty
