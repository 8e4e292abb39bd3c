"""Sorting with a comparator region, a whole array at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, kind_of, total_order_key
from mlirlab.dialects.stablehlo.dialect import stablehlo
from mlirlab.dialects.stablehlo.examples import GREATER, with_samples
from mlirlab.dialects.stablehlo.regions import ScalarFunction, WithScalarRegions
from mlirlab.ir import Bool, Int, Kernel, Operands, Region, Results, Shape, TensorType, Type, i1

Precedes = Callable[[np.ndarray, np.ndarray], np.ndarray]


@stablehlo.op("sort")
class Sort(WithScalarRegions):
    """Sorts tensors together along one dimension. The region says whether one position belongs before another."""

    example = with_samples(f"""
        %descending = "stablehlo.sort"(%y) <{{dimension = 0 : i64}}> ({GREATER}) : (tensor<3xf32>) -> tensor<3xf32>
    """)
    inputs: Operands[TensorType]
    dimension: Int = -1
    is_stable: Bool = False  # ours always is
    outputs: Results[TensorType]
    comparator: Region

    def shape_rule(self, shapes: Sequence[Shape]) -> list[Shape]:  # type: ignore[override]
        shape = self.common_shape(shapes)
        self.require(-len(shape) <= self.dimension < len(shape), f"rank {len(shape)} has no dimension {self.dimension}")
        return [shape] * len(shapes)

    def result_elements(self) -> Sequence[Type]:
        return [value.type.element for value in self.inputs]

    def verify(self) -> None:
        self.require_region(self.comparator, [element for element in self.result_elements() for _ in "ab"], [i1])

    def kernel(self) -> Kernel:
        compare, dim, is_float = ScalarFunction(self.comparator), self.dimension, kind_of(self.element) == FLOAT

        def sort(arrays: Sequence[np.ndarray], comparator: Kernel) -> list[np.ndarray]:
            rows = [np.moveaxis(array, dim, -1) for array in arrays]

            def precedes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
                """For positions in the input. Ties keep their order."""
                pairs = [[np.take_along_axis(row, at, -1) for at in (first, second)] for row in rows]
                forward = compare(comparator, *[side for pair in pairs for side in pair])[0]
                backward = compare(comparator, *[side for pair in pairs for side in pair[::-1]])[0]
                return np.where(forward == backward, first < second, forward)

            order = _order(rows[0].astype(np.float64) if is_float else rows[0], precedes)
            return [np.moveaxis(np.take_along_axis(row, order, -1), -1, dim) for row in rows]

        return sort


def _order(keys: np.ndarray, precedes: Precedes) -> np.ndarray:
    """Most comparators sort the first input up or down, so let NumPy guess, and ask the comparator if that is right."""
    for sign in (np.asarray, np.negative if keys.dtype.kind in "fc" else np.invert):
        order: Any = np.argsort(sign(keys), kind="stable")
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


def top_k(array: np.ndarray, k: int, element: Type, largest: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The best `k` along the last dimension, and their positions. Of equal elements the earlier comes first."""
    if not 0 <= k <= array.shape[-1]:
        raise MLIRError(f"expected k from 0 to {array.shape[-1]}, found {k}")
    keys = total_order_key(array, element) if kind_of(element) == FLOAT else array
    positions = np.argsort(~keys if largest else keys, kind="stable")[..., :k]
    return np.take_along_axis(array, positions, -1), positions.astype(np.int32)
