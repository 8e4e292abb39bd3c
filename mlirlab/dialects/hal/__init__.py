"""The parts of IREE's hardware abstraction layer that stand at a program's edges, and in and around its kernels."""

from mlirlab.dialects.hal.buffers import BufferViewType
from mlirlab.dialects.hal.executables import (
    Executable,
    ExecutableEnd,
    ExecutableExport,
    ExecutableVariant,
    ExecutableVariantEnd,
    Return,
)
from mlirlab.dialects.hal.fences import DevicesGet, FenceAwait, FenceCreate, FenceSignal
from mlirlab.dialects.hal.interface import (
    InterfaceBindingSubspan,
    InterfaceConstantLoad,
    InterfaceWorkgroupCount,
    InterfaceWorkgroupID,
    InterfaceWorkgroupSize,
)
from mlirlab.dialects.hal.tensors import (
    BufferViewDim,
    BufferViewRank,
    TensorAlias,
    TensorBarrier,
    TensorExport,
    TensorImport,
    TensorTransients,
)
from mlirlab.dialects.hal.views import BufferLength, BufferViewAssert, BufferViewBuffer, ElementType, EncodingType
