"""IREE's iree_codegen dialect: what a kernel holds only while it is being compiled."""

from mlirlab.dialects.iree_codegen.buffers import ExtractStridedMetadata, FusionBarrier, LoadFromBuffer, StoreToBuffer
from mlirlab.dialects.iree_codegen.counts import DispatchConfig, WorkgroupCountHint, Yield
from mlirlab.dialects.iree_codegen.microkernels import UKernelGeneric
