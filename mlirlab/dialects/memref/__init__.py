"""The memref dialect: buffers that are written in place, and views that share them."""

from mlirlab.dialects.memref.accesses import Copy, Load, Prefetch, Store
from mlirlab.dialects.memref.allocation import (
    Alloc,
    Alloca,
    AllocaScope,
    AllocaScopeReturn,
    Dealloc,
    GetGlobal,
    Global,
    Realloc,
)
from mlirlab.dialects.memref.atomics import AtomicRMW, AtomicYield, GenericAtomicRMW
from mlirlab.dialects.memref.metadata import (
    AssumeAlignment,
    Cast,
    Dim,
    DistinctObjects,
    ExtractAlignedPointerAsIndex,
    ExtractStridedMetadata,
    MemorySpaceCast,
    Rank,
    cast,
)
from mlirlab.dialects.memref.reshapes import CollapseShape, ExpandShape
from mlirlab.dialects.memref.views import ReinterpretCast, Reshape, SubView, Transpose, View
