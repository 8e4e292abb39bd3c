"""IREE's flow dialect: a program as dispatches, each a kernel launch, and the tensors that flow between them."""

from mlirlab.dialects.flow.dispatches import (
    Dispatching,
    DispatchRegion,
    DispatchTieShape,
    DispatchWorkgroupCount,
    DispatchWorkgroupCountFromDagRoot,
    DispatchWorkgroupID,
    DispatchWorkgroups,
    DispatchWorkgroupSize,
    Launching,
    Return,
    storage_of,
)
from mlirlab.dialects.flow.executables import Dispatch, Executable, ExecutableEnd, ExecutableExport
from mlirlab.dialects.flow.tensors import (
    TensorAlloca,
    TensorBarrier,
    TensorBitCast,
    TensorClone,
    TensorConstant,
    TensorDynamicConstant,
    TensorEmpty,
    TensorEncode,
    TensorLoad,
    TensorReshape,
    TensorSlice,
    TensorSplat,
    TensorStore,
    TensorTieShape,
    TensorTrace,
    TensorTransfer,
    TensorUpdate,
)
