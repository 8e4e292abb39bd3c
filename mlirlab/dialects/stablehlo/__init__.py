"""StableHLO, the tensor ops that JAX, TensorFlow and PyTorch/XLA export. `mhlo` is its older name."""

from mlirlab.dialects.stablehlo.choices import Clamp, Compare, Select
from mlirlab.dialects.stablehlo.contractions import Dot, DotGeneral, Einsum, UnaryEinsum
from mlirlab.dialects.stablehlo.control import Case, Composite, If, While
from mlirlab.dialects.stablehlo.conversions import BitcastConvert, Convert, ReducePrecision
from mlirlab.dialects.stablehlo.convolution import Convolution, DynamicConv
from mlirlab.dialects.stablehlo.custom_calls import CustomCall
from mlirlab.dialects.stablehlo.elementwise import Elementwise
from mlirlab.dialects.stablehlo.functions import (
    Abs,
    Atan2,
    Cbrt,
    Ceil,
    Complex,
    Cosine,
    Exp,
    Expm1,
    Floor,
    Fma,
    Imag,
    IsFinite,
    Log,
    Log1p,
    Logistic,
    Real,
    Round,
    RoundNearestEven,
    Rsqrt,
    Sign,
    Sine,
    Sqrt,
    Square,
    Tan,
    Tanh,
)
from mlirlab.dialects.stablehlo.indexing import DynamicGather, Gather, Scatter, TorchIndexSelect
from mlirlab.dialects.stablehlo.linear_algebra import Cholesky, Fft, TriangularSolve
from mlirlab.dialects.stablehlo.normalization import BatchNorm, BatchNormGrad, BatchNormInference, BatchNormTraining
from mlirlab.dialects.stablehlo.operators import (
    Add,
    And,
    Clz,
    Div,
    Max,
    Min,
    Mul,
    Neg,
    Not,
    Or,
    PopulationCount,
    Pow,
    Rem,
    ShiftLeft,
    ShiftRightArithmetic,
    ShiftRightLogical,
    Subtract,
    Xor,
)
from mlirlab.dialects.stablehlo.random import Rng, RngBitGenerator
from mlirlab.dialects.stablehlo.reductions import Map, Reduce, ReduceWindow, SelectAndScatter
from mlirlab.dialects.stablehlo.regions import Return
from mlirlab.dialects.stablehlo.scheduling import (
    AddDependency,
    AfterAll,
    Copy,
    OptimizationBarrier,
    PartitionId,
    ProcessId,
    ReplicaId,
)
from mlirlab.dialects.stablehlo.shapes import (
    Broadcast,
    BroadcastInDim,
    Concatenate,
    Constant,
    DynamicBroadcastInDim,
    DynamicIota,
    DynamicReshape,
    GetDimensionSize,
    Iota,
    Reshape,
    Reverse,
    SetDimensionSize,
    Transpose,
    constant,
)
from mlirlab.dialects.stablehlo.slicing import (
    DynamicPad,
    DynamicSlice,
    DynamicUpdateSlice,
    Pad,
    RealDynamicSlice,
    Slice,
)
from mlirlab.dialects.stablehlo.sorting import Sort
from mlirlab.dialects.stablehlo.tuples import GetTupleElement, Tuple
