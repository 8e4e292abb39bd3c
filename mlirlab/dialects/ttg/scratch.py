"""Global memory that a program gets for itself."""

import numpy as np

from mlirlab.dialects.tt.dialect import TakesBatches
from mlirlab.dialects.tt.types import PointerType
from mlirlab.dialects.ttg.dialect import ttg
from mlirlab.dialects.ttg.memory import ProgramState
from mlirlab.ir import ALLOCATES, USES_RUN, Array, Evaluator, Int32, Result
from mlirlab.runtime.run import Run


class _Scratch(ProgramState):
    end = 1 << 12  # above null, and far below the arguments' buffers


@ttg.op("global_scratch_alloc", ALLOCATES | USES_RUN)
class GlobalScratchAlloc(TakesBatches):
    """Room in global memory. Here it can hold tensor descriptors, but loads and stores do not reach it."""

    syntax = "attr-dict : type($result)"
    example = "%room = ttg.global_scratch_alloc {alignment = 128 : i32, nbytes = 128 : i32} : !tt.ptr<i8>"
    nbytes: Int32
    result: Result[PointerType]

    def semantics(self) -> Evaluator:
        def allocate(run: Run) -> Array:
            scratch = _Scratch.of(run)
            start = scratch.end
            scratch.end += self.nbytes
            return np.array(start, np.int64)[()]

        return allocate
