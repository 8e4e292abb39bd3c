"""IREE's stream dialect: the host program, as it turns from tensors into commands on bytes.

Its ops come in three phases: `tensor`, `async` and `cmd`. Timepoints and concurrency only allow other orders than that
of the text, so they are ignored.
"""

from mlirlab.dialects.stream.commands import CmdCopy, CmdDiscard, CmdDispatch, CmdFill, CmdFlush, CmdInvalidate
from mlirlab.dialects.stream.constants import FileConstant, FileRead, ResourceConstants, ResourceMap, ResourceTryMap
from mlirlab.dialects.stream.dispatches import AsyncDispatch, TensorDispatch
from mlirlab.dialects.stream.executables import (
    BindingSubspan,
    DispatchWorkgroupCount,
    DispatchWorkgroupID,
    DispatchWorkgroupSize,
    Executable,
    ExecutableEnd,
    ExecutableExport,
    Return,
)
from mlirlab.dialects.stream.regions import AsyncConcurrent, AsyncExecute, CmdConcurrent, CmdExecute, CmdSerial, Yield
from mlirlab.dialects.stream.resources import (
    ResourceAlloc,
    ResourceAlloca,
    ResourceDealloca,
    ResourceLoad,
    ResourcePack,
    ResourceSize,
    ResourceStore,
    ResourceSubview,
)
from mlirlab.dialects.stream.tensors import (
    TensorClone,
    TensorConstant,
    TensorEmpty,
    TensorEncode,
    TensorExport,
    TensorFill,
    TensorImport,
    TensorLoad,
    TensorSizeOf,
    TensorSlice,
    TensorSplat,
    TensorStore,
    TensorUpdate,
)
from mlirlab.dialects.stream.timepoints import (
    TimepointAwait,
    TimepointBarrier,
    TimepointChainExternal,
    TimepointExport,
    TimepointImmediate,
    TimepointImport,
    TimepointJoin,
)
from mlirlab.dialects.stream.tracing import TensorTrace
from mlirlab.dialects.stream.transfers import (
    AsyncAlloca,
    AsyncBarrier,
    AsyncCast,
    AsyncClone,
    AsyncConstant,
    AsyncCopy,
    AsyncFill,
    AsyncLoad,
    AsyncSlice,
    AsyncSplat,
    AsyncStore,
    AsyncTransfer,
    AsyncUpdate,
)
