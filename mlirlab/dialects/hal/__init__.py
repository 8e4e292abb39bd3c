"""The parts of IREE's hardware abstraction layer that stand at a program's edges and inside its kernels."""

from mlirlab.dialects.hal import fences
from mlirlab.dialects.hal.interface import InterfaceBindingSubspan, InterfaceConstantLoad
from mlirlab.dialects.hal.tensors import BufferViewDim, BufferViewType, TensorExport, TensorImport

__all__ = [
    "BufferViewDim",
    "BufferViewType",
    "InterfaceBindingSubspan",
    "InterfaceConstantLoad",
    "TensorExport",
    "TensorImport",
    "fences",
]
