"""The linalg dialect: loop nests described by indexing maps and a scalar body.

The convolutions, the poolings and the ops such as `linalg.add` are built by name, and matched by their family.
"""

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
from mlirlab.dialects.linalg.convolutions import Convolution, Pooling
from mlirlab.dialects.linalg.loop_nest import Generic, copy_attributes, generalize
from mlirlab.dialects.linalg.named import Named
from mlirlab.dialects.linalg.packing import Pack, UnPack
from mlirlab.dialects.linalg.pointwise import Applying, Copy, Elementwise, Fill, FillRng2D
from mlirlab.dialects.linalg.primitives import Broadcast, Map, Reduce, Transpose
from mlirlab.dialects.linalg.structured import Index, Structured, Yield, pointwise_maps
from mlirlab.dialects.linalg.winograd import WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform
