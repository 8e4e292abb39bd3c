"""Triton's ops for NVIDIA's Hopper: warp-group products, and the tensor memory accelerator with its barriers."""

from mlirlab.dialects.ttng.barriers import (
    ArriveBarrier,
    BarrierExpect,
    FenceAsyncShared,
    InitBarrier,
    InvalBarrier,
    WaitBarrier,
)
from mlirlab.dialects.ttng.dots import WarpGroupDot, WarpGroupDotWait
from mlirlab.dialects.ttng.tensor_maps import ReinterpretTensorDescriptor, TensormapCreate, TensormapFenceproxyAcquire
from mlirlab.dialects.ttng.tma import (
    AsyncTMACopyGlobalToLocal,
    AsyncTMACopyLocalToGlobal,
    AsyncTMAReduce,
    AsyncTMAStoreWait,
)
