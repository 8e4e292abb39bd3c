"""Triton's dialect: kernels that load blocks through tensors of pointers, compute on them and store them."""

from mlirlab.dialects.tt import arguments
from mlirlab.dialects.tt.access import Access, MaskedAccess, PointerAccess, StoringAccess
from mlirlab.dialects.tt.arithmetic import (
    ApproxDivF,
    Bitcast,
    ClampF,
    Expanding,
    FpToFp,
    MulhiUI,
    PreciseDivF,
    PreciseSqrt,
)
from mlirlab.dialects.tt.atomics import AtomicCAS, AtomicLoad, AtomicRMW, AtomicStore
from mlirlab.dialects.tt.descriptors import (
    BlockAccess,
    DescriptorAccess,
    DescriptorGather,
    DescriptorLoad,
    DescriptorReduce,
    DescriptorScatter,
    DescriptorStore,
    MakeTensorDesc,
    RowAccess,
)
from mlirlab.dialects.tt.dot import Dot, DotScaled
from mlirlab.dialects.tt.libdevice import ExternElementwise
from mlirlab.dialects.tt.pointers import AddPtr, Advance, IntToPtr, Load, MakeTensorPtr, PtrToInt, Store
from mlirlab.dialects.tt.programs import (
    Assert,
    Call,
    Func,
    GetNumPrograms,
    GetProgramId,
    GridDependencyLaunchDependents,
    GridDependencyWait,
    GridQuery,
    Print,
    Return,
    Synchronization,
)
from mlirlab.dialects.tt.reductions import MapElementwise, MapElementwiseReturn, Reduce, ReduceReturn, Scan, ScanReturn
from mlirlab.dialects.tt.shapes import (
    Broadcast,
    Cat,
    ExpandDims,
    Gather,
    Histogram,
    Join,
    MakeRange,
    Movement,
    Reshape,
    Splat,
    Split,
    Trans,
    Unsplat,
)
from mlirlab.dialects.tt.types import (
    BlockPointerType,
    DescriptorType,
    PointerType,
    WindowType,
    pointed_element,
    pointee_of,
)
