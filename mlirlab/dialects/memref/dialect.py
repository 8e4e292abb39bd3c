from mlirlab.ir import Dialect

memref = Dialect("memref")

MATRIX = "%m = memref.alloc() : memref<4x6xf32>\n%c1 = arith.constant 1 : index"
"""How most examples begin."""
