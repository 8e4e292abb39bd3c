"""The memref dialect's name, and how its examples begin."""

from mlirlab.ir import Dialect

memref = Dialect("memref")
memref.not_modelled("dma_start dma_wait")

MATRIX = "%m = memref.alloc() : memref<4x6xf32>\n%c1 = arith.constant 1 : index"
"""How most examples begin."""


MATRIX_AND_ONE = f"{MATRIX}\n%one = arith.constant 1.0 : f32"
