"""The tensor dialect. Tensors are values: every op here returns a new one."""

from mlirlab.dialects.tensor.assembly import Concat, FromElements, Generate, Pad, Splat, Yield, pad
from mlirlab.dialects.tensor.elements import Dim, Empty, Extract, Insert
from mlirlab.dialects.tensor.gathers import Gather, Scatter
from mlirlab.dialects.tensor.shapes import Bitcast, Cast, CollapseShape, ExpandShape, Rank, Reshape, cast
from mlirlab.dialects.tensor.sizes import Size, empty, empty_like, size_of, size_value, sizes_of
from mlirlab.dialects.tensor.slices import ExtractSlice, InsertSlice, ParallelInsertSlice
