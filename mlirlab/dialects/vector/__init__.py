"""The vector dialect, for vectors of a fixed length: small arrays that a processor holds in its registers."""

from mlirlab.dialects.vector.elements import (
    Extract,
    ExtractStridedSlice,
    FromElements,
    Insert,
    InsertStridedSlice,
    Step,
    ToElements,
)
from mlirlab.dialects.vector.gathers import Gather, Scatter
from mlirlab.dialects.vector.loads import (
    CompressStore,
    ExpandLoad,
    Load,
    MaskedLoad,
    MaskedStore,
    Store,
    TypeCast,
)
from mlirlab.dialects.vector.masks import ConstantMask, CreateMask, Mask, Yield
from mlirlab.dialects.vector.printing import Print
from mlirlab.dialects.vector.products import FMA, Contraction, OuterProduct
from mlirlab.dialects.vector.reductions import MultiDimReduction, Reduction, Scan
from mlirlab.dialects.vector.removed import ExtractElement, FlatTranspose, InsertElement, MatrixMultiply, Reshape
from mlirlab.dialects.vector.shapes import BitCast, Broadcast, Deinterleave, Interleave, ShapeCast, Shuffle, Transpose
from mlirlab.dialects.vector.transfers import TransferRead, TransferWrite
