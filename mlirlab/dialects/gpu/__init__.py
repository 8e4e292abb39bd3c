"""The gpu dialect: kernels that many threads run, and the host code that launches them. simt/ runs those threads."""

from mlirlab.dialects.gpu import mma
from mlirlab.dialects.gpu.collectives import Barrier
from mlirlab.dialects.gpu.functions import KERNEL, WORKGROUP_COUNT, Func, Module, Return
from mlirlab.dialects.gpu.host import Alloc
from mlirlab.dialects.gpu.ids import AXES, BlockDim, BlockId, GridDim, Query, ThreadId
from mlirlab.dialects.gpu.launches import Launch, LaunchFunc, Launching, Terminator
from mlirlab.dialects.gpu.services import Printf
from mlirlab.dialects.gpu.simt.memory import GLOBAL, PRIVATE, WORKGROUP, address_space, space_of
