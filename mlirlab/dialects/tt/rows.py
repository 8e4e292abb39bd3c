"""A fast path for batches in which each program touches one run of neighbouring elements.

`base + pid * BLOCK + arange(BLOCK)` is kept as a start for each program and one shared row of steps, so that
an access can copy whole rows and never work out an address for each lane.
"""

from dataclasses import dataclass
from typing import TypeVar, overload

import numpy as np

from mlirlab.dialects.tt.addresses import Part, Reach, buffers_of, number_of, start_of
from mlirlab.ir import Array, Evaluator
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import DialectValue

_SAFE = 1 << 29  # four such numbers add up within an i32

Other = TypeVar("Other")


@dataclass
class Shifted(DialectValue):
    """The batch of 1-d tensors `starts[:, None] + steps`."""

    starts: np.ndarray
    steps: np.ndarray


@overload
def spelled_out(value: Shifted | Array) -> Array: ...
@overload
def spelled_out(value: Other) -> Other: ...
def spelled_out(value: object) -> object:
    """The value, or each of a tuple, with an element for each lane."""
    if isinstance(value, tuple):
        return tuple(map(spelled_out, value))
    return value.starts[:, None] + value.steps if isinstance(value, Shifted) else value


def _terms(value: Shifted | Array) -> tuple[np.ndarray, np.ndarray] | None:
    """The starts and steps of a 1-d tensor or a batch of them, if it is plain that it has such."""
    if isinstance(value, Shifted):
        return value.starts, value.steps
    if value.strides[-1] == 0:  # a splat
        return value[..., :1].reshape(-1), np.zeros(value.shape[-1], value.dtype)
    return (np.zeros(1, value.dtype), value) if value.ndim == 1 else None


def lazy_sum(add: Evaluator, scale: int) -> Evaluator:
    """`add`, which is `lhs + rhs * scale` on 1-d tensors, made to keep starts and steps apart where it can."""

    def lazy_add(lhs: Shifted | Array, rhs: Shifted | Array) -> object:
        left, right = _terms(lhs), _terms(rhs)
        if left and right and max(left[0].size, right[0].size) > 1:
            small = (left[1], *right) if left[0].itemsize == 8 else (*left, *right)  # an address is never small
            if all(part.min() > -_SAFE and part.max() < _SAFE for part in small):
                return Shifted(*(a + np.multiply(b, scale, dtype=a.dtype) for a, b in zip(left, right)))
        return add(spelled_out(lhs), spelled_out(rhs))

    return lazy_add


class RowReach(Reach):
    """Each program reaches `length` neighbouring elements with its first lanes, and nothing with the others."""

    def __init__(self, run: Run, dtype: np.dtype, shape: tuple[int, int], length: int) -> None:
        self.run, self.dtype, self.shape, self.length = run, dtype, shape, length
        self.parts, self.stray = [], None

    @staticmethod
    def of(run: Run, pointers: Shifted, mask: Array | None, dtype: np.dtype) -> "RowReach | None":
        """None unless the access is of that kind, and inside one buffer."""
        steps, size = pointers.steps, dtype.itemsize
        length = steps.size
        if mask is not None and not mask.all():
            length = int(mask.argmin()) if mask.ndim == 1 else 0
            if mask[length:].any():
                return None
        if not length or (np.diff(steps[:length]) != size).any():
            return None
        firsts = pointers.starts + steps[0]
        number = number_of(int(firsts[0]))
        if not 0 <= number < len(buffers_of(run)) or buffers_of(run)[number].dtype != dtype:
            return None
        index, misalignment = np.divmod(firsts - start_of(number), size)
        if misalignment.any() or index.min() < 0 or index.max() + length > buffers_of(run)[number].size:
            return None
        reach = RowReach(run, dtype, (index.size, steps.size), length)
        reach.parts.append(Part(number, reach.indexable(buffers_of(run)[number]), index, None))
        return reach

    def indexable(self, flat: np.ndarray) -> np.ndarray:
        """Row `k` is the run that starts at element `k`."""
        shape = (flat.size - self.length + 1, self.length)
        return np.ndarray(shape, flat.dtype, flat.view(np.uint8), strides=(flat.itemsize, flat.itemsize))

    def may_overlap(self, part: Part) -> bool:
        return isinstance(part.where, slice) or np.diff(part.where).min() < self.length

    def picked(self, values: Array, lanes: np.ndarray | None) -> np.ndarray:
        return np.broadcast_to(values, self.shape)[:, : self.length]

    def read(self, other: Array) -> Array:
        _, rows, index, _ = self.parts[0]
        if self.length == self.shape[1]:
            return rows[index]
        values = np.empty(self.shape, self.dtype)
        values[:, : self.length] = rows[index]
        values[:, self.length :] = other[..., self.length :] if other.ndim else other
        return values
