"""Where each operand of a nest lies in memory."""

import math
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.tiling import Nest
from mlirlab.ir.affine import AffineExpr, as_expr, ceil_div
from mlirlab.ir.types import row_major_strides

LINE_BYTES = 64


class Operand(NamedTuple):
    address: AffineExpr  # of the element that a point touches, in bytes from the operand's first
    strides: np.ndarray  # how many bytes a step of each loop moves, if the address is linear
    line_count: int

    @property
    def moving_loops(self) -> list[int]:
        """The loops that index it, from the shortest stride to the longest."""
        return sorted(self.address.dims, key=lambda loop: abs(self.strides[loop]))


def operands_of(nest: Nest) -> list[Operand]:
    operands = []
    for access in nest.accesses:
        address = as_expr(0)
        for index, stride in zip(access.map.results, row_major_strides(access.shape)):
            address += index * (stride * access.element_bytes)
        strides = np.array([address.coefficient(loop) for loop in range(len(nest.extents))])
        operands.append(Operand(address, strides, ceil_div(math.prod(access.shape) * access.element_bytes, LINE_BYTES)))
    return operands
