"""Reading and writing many elements at once, where only the active lanes touch memory."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mlirlab.ir import Array, Op
from mlirlab.runtime import access
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.poison import Poisoned, data_of, merge_lanes, require_clean
from mlirlab.runtime.run import Run

Storage = TypeVar("Storage", MemRef, Array | MemRef)


def as_scalars(source: Storage) -> Storage:
    """A memref of vectors as one of scalars, with their dimensions after its own. Anything else stays as it is."""
    return source.as_scalars() if isinstance(source, MemRef) else source


def read_lanes(
    run: Run, op: Op, source: Array | MemRef, at: Sequence[Index], active: Array, otherwise: Array
) -> Array | Poisoned:
    """`source[at]` where `active`, which has the shape of the result. An active lane out of bounds is poison."""
    outer, run.active = run.active, active
    data = access.read(run, op, source, tuple(at))
    run.active = outer
    return merge_lanes(active, data, otherwise)


def write_lanes(op: Op, target: Array | MemRef, at: Sequence[Index], active: Array, value: Array | Poisoned) -> None:
    """`target[at] = value` where `active`. The other lanes may be out of bounds, or poison."""
    require_clean([merge_lanes(active, value, data_of(value))], "is stored", op)
    places = tuple(np.broadcast_to(index, active.shape)[active] for index in at)
    access.write(target, places, np.asarray(data_of(value))[active])
