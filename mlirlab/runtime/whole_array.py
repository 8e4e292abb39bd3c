"""Running a region that works on scalars over whole arrays: elementwise, as a comparator, and for a scatter."""

from collections.abc import Iterator, Sequence

import numpy as np

from mlirlab.ir import Array
from mlirlab.ir.values import Region
from mlirlab.runtime.lanes import runs_on_lanes
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.values import ArrayBody


class ScalarFunction:
    """A region, called with arrays that broadcast against each other in place of its scalars."""

    def __init__(self, region: Region) -> None:
        self.on_lanes = runs_on_lanes(region)
        self.dtypes = [value.type.dtype for value in region.yielded]

    def __call__(self, body: ArrayBody, *arrays: Array) -> list[np.ndarray]:
        shape = np.broadcast_shapes(*[array.shape for array in arrays])
        if self.on_lanes:
            values = body(*arrays)
            require_clean(values, "reaches a result")
            return [value if value.shape == shape else np.broadcast_to(value, shape) for value in values]
        results = [np.empty(shape, dtype) for dtype in self.dtypes]
        stretched = np.broadcast_arrays(*arrays)
        for at in np.ndindex(shape):
            for result, value in zip(results, body(*[array[at] for array in stretched])):
                result[at] = value
        return results


def rounds_of(places: np.ndarray) -> list[np.ndarray]:
    """Updates to one place must follow each other, so round k holds the position of each place's k-th update."""
    order = np.argsort(places, kind="stable")
    in_order = places[order]
    earlier = np.arange(len(places)) - np.searchsorted(in_order, in_order)
    return np.split(order[np.argsort(earlier, kind="stable")], np.cumsum(np.bincount(earlier))[:-1])


def sorting_order(rows: Sequence[np.ndarray], compare: ArrayBody) -> np.ndarray:
    """The positions that sort along the last axis. `compare` takes a pair from each row in turn; ties stay."""

    def precedes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        pairs = [[np.take_along_axis(row, at, -1) for at in (first, second)] for row in rows]
        forward = compare(*[side for pair in pairs for side in pair])[0]
        backward = compare(*[side for pair in pairs for side in pair[::-1]])[0]
        return np.where(forward == backward, first < second, forward)

    # Most comparators sort the first input up or down, so let NumPy guess, and ask the comparator if that is right.
    keys = rows[0] if rows[0].dtype.kind in "biucO" else rows[0].astype(np.float64)
    for sign in (np.asarray, np.negative if keys.dtype.kind in "fc" else np.invert):
        order = np.argsort(sign(keys), kind="stable")
        if precedes(order[..., :-1], order[..., 1:]).all():
            return order
    size = keys.shape[-1]
    positions = np.arange(size)
    order[...] = positions
    for mask in _bitonic_masks(size):
        low = positions[(positions < positions ^ mask) & (positions ^ mask < size)]
        first, second = order[..., low], order[..., low ^ mask]
        stays = precedes(first, second)
        order[..., low], order[..., low ^ mask] = np.where(stays, first, second), np.where(stays, second, first)
    return order


def _bitonic_masks(size: int) -> Iterator[int]:
    """The stages of a sorting network. In each, position `i` is put in order with position `i ^ mask`."""
    for level in range((size - 1).bit_length()):
        yield (2 << level) - 1
        yield from (1 << bit for bit in reversed(range(level)))
