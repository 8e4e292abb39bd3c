"""The tensor dialect. Tensors are values: every op here returns a new one."""

from mlirlab.dialects.tensor.elements import Dim, Empty, Extract, Insert
from mlirlab.dialects.tensor.slices import ExtractSlice, InsertSlice, ParallelInsertSlice
