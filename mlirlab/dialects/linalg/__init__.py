"""The linalg dialect: loop nests described by indexing maps and a scalar body."""

from mlirlab.dialects.linalg.arithmetic import (
    Abs,
    Add,
    Applying,
    Ceil,
    Div,
    DivUnsigned,
    Erf,
    Exp,
    Floor,
    Log,
    Max,
    Min,
    Mul,
    NegF,
    PowF,
    Reciprocal,
    Round,
    Rsqrt,
    Select,
    Sqrt,
    Square,
    Sub,
    Tanh,
)
from mlirlab.dialects.linalg.building import (
    filled,
    generic,
    index_at,
    loop_sizes,
    loop_source,
    substitute_loops,
)
from mlirlab.dialects.linalg.composite import Composite, Softmax, transposed
from mlirlab.dialects.linalg.contractions import (
    BatchMatmul,
    BatchMatvec,
    BatchMmt4D,
    BatchReduceMatmul,
    BatchVecmat,
    Contract,
    Contraction,
    Dot,
    Matmul,
    Matvec,
    Mmt4D,
    QuantizedBatchMatmul,
    QuantizedMatmul,
    Vecmat,
)
from mlirlab.dialects.linalg.convolutions import (
    Conv1D,
    Conv1DNcwFcw,
    Conv1DNwcWcf,
    Conv2D,
    Conv2DNchwFchw,
    Conv2DNchwFchwQ,
    Conv2DNgchwFgchw,
    Conv2DNgchwGfchw,
    Conv2DNgchwGfchwQ,
    Conv2DNhwcFhwc,
    Conv2DNhwcFhwcQ,
    Conv2DNhwcHwcf,
    Conv2DNhwcHwcfQ,
    Conv2DNhwgcGfhwc,
    Conv2DNhwgcGfhwcQ,
    Conv3D,
    Conv3DNcdhwFcdhw,
    Conv3DNdhwcDhwcf,
    Conv3DNdhwcDhwcfQ,
)
from mlirlab.dialects.linalg.depthwise import (
    DepthwiseConv1DNcwCw,
    DepthwiseConv1DNwcWc,
    DepthwiseConv1DNwcWcm,
    DepthwiseConv2DNchwChw,
    DepthwiseConv2DNhwcHwc,
    DepthwiseConv2DNhwcHwcm,
    DepthwiseConv2DNhwcHwcmQ,
    DepthwiseConv2DNhwcHwcQ,
    DepthwiseConv3DNcdhwCdhw,
    DepthwiseConv3DNdhwcDhwc,
    DepthwiseConv3DNdhwcDhwcm,
)
from mlirlab.dialects.linalg.loop_nest import Generic, copy_attributes, generalize
from mlirlab.dialects.linalg.named import Named
from mlirlab.dialects.linalg.packing import Pack, UnPack
from mlirlab.dialects.linalg.pointwise import Copy, Elementwise, Fill, FillRng2D
from mlirlab.dialects.linalg.poolings import (
    PoolingNchwMax,
    PoolingNchwSum,
    PoolingNcwMax,
    PoolingNcwSum,
    PoolingNdhwcMax,
    PoolingNdhwcMin,
    PoolingNdhwcSum,
    PoolingNhwcMax,
    PoolingNhwcMaxUnsigned,
    PoolingNhwcMin,
    PoolingNhwcMinUnsigned,
    PoolingNhwcSum,
    PoolingNwcMax,
    PoolingNwcMaxUnsigned,
    PoolingNwcMin,
    PoolingNwcMinUnsigned,
    PoolingNwcSum,
)
from mlirlab.dialects.linalg.primitives import Broadcast, Map, Reduce, Transpose
from mlirlab.dialects.linalg.sliding import Convolution, Pooling
from mlirlab.dialects.linalg.structured import Index, Structured, Yield, pointwise_maps
from mlirlab.dialects.linalg.winograd import WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform
