"""The shape dialect: computing with shapes, and stating what must hold of them.

A shape is a vector of sizes at run time. An invalid one is an error at once, where MLIR lets it travel on.
"""

from mlirlab.dialects.shape.computations import (
    Add,
    Any,
    Broadcast,
    Concat,
    ConstShape,
    ConstSize,
    Dim,
    Div,
    FromExtents,
    FromExtentTensor,
    GetExtent,
    IndexToSize,
    Max,
    Meet,
    Min,
    Mul,
    NumElements,
    Rank,
    ShapeOf,
    SizeToIndex,
    SplitAt,
    ToExtentTensor,
    ValueAsShape,
)
from mlirlab.dialects.shape.constraints import (
    AssumingAll,
    ConstWitness,
    CstrBroadcastable,
    CstrEq,
    CstrRequire,
    IsBroadcastable,
    ShapeEq,
)
from mlirlab.dialects.shape.regions import Assuming, AssumingYield, Reduce, Yield
