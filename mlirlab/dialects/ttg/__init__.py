"""Triton's GPU dialect. It means what `tt` means, once layouts are ignored and shared memory is a buffer."""

from mlirlab.dialects.ttg.barriers import Barrier, LocalBarrier
from mlirlab.dialects.ttg.buffers import LocalAlloc, LocalDealloc, LocalLoad, LocalStore
from mlirlab.dialects.ttg.copies import AsyncCommitGroup, AsyncCopyGlobalToLocal, AsyncWait
from mlirlab.dialects.ttg.dialect import MemDescType, TokenType
from mlirlab.dialects.ttg.layouts import ConvertLayout, Fp4ToFp
from mlirlab.dialects.ttg.scratch import GlobalScratchAlloc
from mlirlab.dialects.ttg.views import MemDescIndex, MemDescReshape, MemDescSubslice, MemDescSubview, MemDescTrans
