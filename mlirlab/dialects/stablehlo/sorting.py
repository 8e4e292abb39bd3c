"""Sorting with a comparator region, a whole array at a time."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, kind_of, total_order_key
from mlirlab.dialects.stablehlo.dialect import TensorOp, stablehlo
from mlirlab.dialects.stablehlo.examples import GREATER, with_samples
from mlirlab.dialects.stablehlo.regions import WithScalarRegions
from mlirlab.ir import (
    Array,
    Bool,
    Evaluator,
    Int,
    Operands,
    Region,
    Results,
    ScalarType,
    Shape,
    TensorType,
    Type,
    i1,
)
from mlirlab.runtime.values import ArrayBody
from mlirlab.runtime.whole_array import ScalarFunction, sorting_order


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

    def shape_rule(self, shapes: Sequence[Shape]) -> list[Shape]:
        shape = self.common_shape(shapes)
        self.require(-len(shape) <= self.dimension < len(shape), f"rank {len(shape)} has no dimension {self.dimension}")
        return [shape] * len(shapes)

    def result_elements(self) -> Sequence[Type]:
        return [value.type.element for value in self.inputs]

    def verify(self) -> None:
        self.require_region(self.comparator, [element for element in self.result_elements() for _ in range(2)], [i1])

    def evaluator(self) -> Evaluator:
        compare, dim = ScalarFunction(self.comparator), self.dimension

        def sort(arrays: Sequence[Array], comparator: ArrayBody) -> list[Array]:
            rows = [np.moveaxis(array, dim, -1) for array in arrays]
            order = sorting_order(rows, partial(compare, comparator))
            return [np.moveaxis(np.take_along_axis(row, order, -1), -1, dim) for row in rows]

        return sort


class TakesTopK(TensorOp):
    """The attributes of `chlo.top_k`, which a custom call may stand for."""

    k: Int
    largest: Bool = True


def top_k(array: Array, k: int, element: ScalarType, largest: bool = True) -> tuple[Array, Array]:
    """The best `k` along the last dimension, and their positions. Of equal elements the earlier comes first."""
    if not 0 <= k <= array.shape[-1]:
        raise MLIRError(f"expected k from 0 to {array.shape[-1]}, found {k}")
    if kind_of(element) == COMPLEX:
        raise MLIRError("complex numbers have no order to find the greatest in")
    keys = total_order_key(array, element) if kind_of(element) == FLOAT else array
    positions = np.argsort(~keys if largest else keys, kind="stable")[..., :k]
    return np.take_along_axis(array, positions, -1), positions.astype(np.int32)
