"""TOSA, the Tensor Operator Set Architecture: whole-tensor ops with exact integer arithmetic, for small devices.

Start with tensor_ops.py. What the specification calls unpredictable is an op's `undefined_cases`, or an error.
"""

from mlirlab.dialects.tosa.binary import (
    Add,
    ArithmeticRightShift,
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
    Equal,
    Greater,
    GreaterEqual,
    IntDiv,
    LogicalAnd,
    LogicalLeftShift,
    LogicalOr,
    LogicalRightShift,
    LogicalXor,
    Maximum,
    Minimum,
    Mul,
    Pow,
    Select,
    Sub,
)
from mlirlab.dialects.tosa.blocks import CastFromBlockScaled, CastToBlockScaled, MatMulTBlockScaled
from mlirlab.dialects.tosa.constants import Const, ConstShape
from mlirlab.dialects.tosa.control import If, While, Yield
from mlirlab.dialects.tosa.dialect import ShapeType
from mlirlab.dialects.tosa.layout import (
    Concat,
    Gather,
    Identity,
    Pad,
    Reshape,
    Reverse,
    Scatter,
    Slice,
    Tile,
    Transpose,
)
from mlirlab.dialects.tosa.pools import AvgPool2D, MaxPool2D
from mlirlab.dialects.tosa.products import Conv2D, Conv3D, DepthwiseConv2D, FullyConnected, MatMul, TransposeConv2D
from mlirlab.dialects.tosa.reductions import (
    ArgMax,
    ReduceAll,
    ReduceAny,
    ReduceMax,
    ReduceMin,
    ReduceProduct,
    ReduceSum,
)
from mlirlab.dialects.tosa.scaling import ApplyScale, Cast, Rescale
from mlirlab.dialects.tosa.shapes import (
    AddShape,
    ConcatShape,
    Dim,
    DivCeilShape,
    DivFloorShape,
    Exp2Shape,
    Log2CeilShape,
    Log2FloorShape,
    MaxShape,
    MinShape,
    ModShape,
    MulShape,
    SliceShape,
    SubShape,
)
from mlirlab.dialects.tosa.signals import FFT2D, RFFT2D, Resize
from mlirlab.dialects.tosa.unary import (
    Abs,
    BitwiseNot,
    Ceil,
    Clamp,
    Clz,
    Cos,
    Erf,
    Exp,
    Floor,
    Log,
    LogicalNot,
    Negate,
    Reciprocal,
    Rsqrt,
    Sigmoid,
    Sin,
    Table,
    Tanh,
)
from mlirlab.dialects.tosa.variables import Variable, VariableRead, VariableWrite
