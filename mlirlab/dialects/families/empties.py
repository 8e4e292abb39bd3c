"""Tensors that have a shape but no defined contents."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirlab.dialects.families.shapes import filled_in
from mlirlab.ir import Op, element_of, shape_of
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined


def empty_maker(op: Op, may_be_read: bool = True) -> Callable[[Run, Sequence[Any]], np.ndarray]:
    """The kernel that makes the op's result from a size for each `?`. The run notes the op, to name it in a warning."""
    type = op.result.type
    shape, contents = shape_of(type), np.array(undefined(element_of(type)), type.dtype)

    def empty(run: Run, sizes: Sequence[Any]) -> np.ndarray:
        if may_be_read:
            run.empties[op] = None
        return np.broadcast_to(contents, check_shape(filled_in(shape, sizes), type.dtype))

    return empty
