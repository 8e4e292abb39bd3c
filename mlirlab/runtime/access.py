"""Reading and writing single elements, with the bounds checks that NumPy leaves out. Indices may be lanes."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.operation import Op
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import Describe
from mlirlab.runtime.run import Run

_LONGEST_REMEMBERED = 1 << 18


def outside(indices: Sequence[Any], shape: Sequence[int]) -> Any:
    mask: Any = False
    for index, size in zip(indices, shape):
        mask = mask | (index < 0) | (index >= size)
    return mask


def _is_plainly_inside(indices: Sequence[Any], shape: Sequence[int]) -> bool:
    for index, size in zip(indices, shape):
        if type(index) is np.ndarray or not 0 <= index < size:
            return False
    return True


def _describe(indices: Sequence[Any], source: Any) -> Describe:
    def describe(pick: Any) -> str:
        index = [int(pick(part)) for part in indices]
        if outside(index, source.shape):
            return f"the index {index} is out of bounds for the shape {list(source.shape)}"
        return f"the index {index} of {source} is outside its buffer of {len(source.buffer)} elements"

    return describe


def _locate(source: np.ndarray | MemRef, indices: Sequence[Any]) -> tuple[np.ndarray, tuple[Any, ...], Any]:
    """The array to index, the index, and where that is out of bounds."""
    mask = outside(indices, source.shape)
    if not isinstance(source, MemRef):
        return source, tuple(indices), mask
    if source.fits:
        return source.array, tuple(indices), mask
    source.require_alive()
    address = source.address(indices)
    return source.buffer, (address,), mask | outside([address], source.buffer.shape)


def _window(source: np.ndarray | MemRef, indices: Sequence[Any]) -> np.ndarray | None:
    """The elements as a view, if each lane index counts evenly along an axis of its own. That is far quicker."""
    if not isinstance(source, MemRef) or not source.fits or source.buffer.ndim > 1:
        return None
    pieces, axes = [], []
    for index, size in zip(indices, source.shape):
        if type(index) is np.ndarray:
            counting = (
                index.dtype == np.int64
                and index.size <= _LONGEST_REMEMBERED
                and _as_slice(index.tobytes(), index.shape)
            )
            if not counting or counting[0].stop > size:
                return None
            pieces.append(counting[0])
            axes.append(counting[1])
        elif 0 <= index < size:
            pieces.append(index)
        else:
            return None
    arrangement = _arrangement(tuple(axes))
    return arrangement and source.array[tuple(pieces)].transpose(arrangement[0])[arrangement[1]]


@lru_cache(maxsize=64)
def _as_slice(contents: bytes, shape: tuple[int, ...]) -> tuple[slice, int] | None:
    """The slice that an index array spells, and the axis, from the end, that it lies along."""
    index = np.frombuffer(contents, np.int64)
    steps = np.diff(index)
    if index.size < 2 or index.size not in shape or index[0] < 0 or steps[0] <= 0 or (steps != steps[0]).any():
        return None
    return slice(int(index[0]), int(index[-1]) + 1, int(steps[0])), shape.index(index.size) - len(shape)


@cache
def _arrangement(axes: tuple[int, ...]) -> Any:
    """The transposition and the new axes that put a view's dimensions on these lane axes."""
    if not axes or len(set(axes)) < len(axes):
        return None
    order = sorted(range(len(axes)), key=axes.__getitem__)
    return order, tuple(slice(None) if axis in axes else None for axis in range(min(axes), 0))


def read(run: Run, op: Op, source: np.ndarray | MemRef, indices: tuple[Any, ...]) -> Any:
    """`source[indices]`, which is poison where it is out of bounds."""
    if _is_plainly_inside(indices, source.shape):
        if not isinstance(source, MemRef):
            return source[indices]
        if source.fits:
            element = source.array[indices]
            return element if source.buffer.ndim == 1 else element.copy()  # a vector would be a view
    if (window := _window(source, indices)) is not None:
        return window.copy("K")
    array, at, mask = _locate(source, indices)
    if not np.any(mask):
        return array[at].copy() if array.ndim > len(at) else array[at]
    data = (
        array[tuple(np.where(mask, 0, index) for index in at)]
        if array.size
        else np.zeros(np.shape(mask), array.dtype)[()]
    )
    return run.poison(op, data, mask, _describe(indices, source))


def write(target: np.ndarray | MemRef, indices: tuple[Any, ...], value: Any) -> None:
    """`target[indices] = value`. Out of bounds is an error."""
    if _is_plainly_inside(indices, target.shape) and (not isinstance(target, MemRef) or target.fits):
        array, at = target.array if isinstance(target, MemRef) else target, indices
    elif (window := _window(target, indices)) is not None:
        array, at = window, (...,)
    else:
        array, at, mask = _locate(target, indices)
        if np.any(mask):
            raise MLIRError(
                _describe(indices, target)(lambda part: np.broadcast_to(part, np.shape(mask))[mask].flat[0])
            )
    array[at] = value
