"""The one op of the gpu dialect that Triton's kernels use. The rest stay opaque."""

from mlirlab.dialects.tt import Synchronization
from mlirlab.ir import Dialect

Barrier = Dialect("gpu").member(
    Synchronization, "barrier", "Waits for all the threads of a program; here there is one.", example="gpu.barrier"
)
