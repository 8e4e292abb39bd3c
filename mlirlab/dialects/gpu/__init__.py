"""The gpu dialect: kernels that many threads run, and the host code that launches them. simt/ runs those threads."""

from mlirlab.dialects.gpu.collectives import (
    AllReduce,
    Barrier,
    Rotate,
    Shuffle,
    SubgroupBroadcast,
    SubgroupReduce,
    Yield,
)
from mlirlab.dialects.gpu.functions import KERNEL, WORKGROUP_COUNT, Func, Module, Return
from mlirlab.dialects.gpu.host import (
    Alloc,
    Dealloc,
    HostRegister,
    HostUnregister,
    Memcpy,
    Memset,
    SetDefaultDevice,
    Wait,
)
from mlirlab.dialects.gpu.ids import (
    AXES,
    BlockDim,
    BlockId,
    ClusterBlockId,
    ClusterDim,
    ClusterDimBlocks,
    ClusterId,
    GlobalId,
    GridDim,
    LaneId,
    NumSubgroups,
    Query,
    SubgroupId,
    SubgroupSize,
    ThreadId,
)
from mlirlab.dialects.gpu.launches import Launch, LaunchFunc, Launching, Terminator
from mlirlab.dialects.gpu.mma import (
    Compute,
    ConstantMatrix,
    Elementwise,
    ExtractThreadLocal,
    InsertThreadLocal,
    LoadMatrix,
    StoreMatrix,
)
from mlirlab.dialects.gpu.services import DynamicSharedMemory, Printf
from mlirlab.dialects.gpu.simt.memory import GLOBAL, PRIVATE, WORKGROUP, address_space, space_of
