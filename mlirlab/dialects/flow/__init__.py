"""IREE's flow dialect: a program as dispatches, each a kernel launch, and the tensors that flow between them."""

from mlirlab.dialects.flow.dispatches import (
    Dispatching,
    DispatchRegion,
    DispatchTieShape,
    DispatchWorkgroupCount,
    DispatchWorkgroupID,
    DispatchWorkgroups,
    DispatchWorkgroupSize,
    Return,
)
from mlirlab.dialects.flow.executables import Dispatch, Executable, ExecutableEnd, ExecutableExport
from mlirlab.dialects.flow.tensors import TensorEmpty, TensorLoad, TensorReshape, TensorSlice, TensorSplat, TensorUpdate

__all__ = [
    "Dispatch",
    "DispatchRegion",
    "DispatchTieShape",
    "DispatchWorkgroupCount",
    "DispatchWorkgroupID",
    "DispatchWorkgroupSize",
    "DispatchWorkgroups",
    "Dispatching",
    "Executable",
    "ExecutableEnd",
    "ExecutableExport",
    "Return",
    "TensorEmpty",
    "TensorLoad",
    "TensorReshape",
    "TensorSlice",
    "TensorSplat",
    "TensorUpdate",
]
