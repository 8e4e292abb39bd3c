"""The shape dialect: computing with shapes, and stating what must hold of them.

A shape is a vector of sizes at run time. An invalid one is an error at once, where MLIR lets it travel on.
"""

from mlirlab.dialects.shape import computations, constraints, regions
