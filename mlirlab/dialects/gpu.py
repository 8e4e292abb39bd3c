"""The one op of the gpu dialect that Triton's kernels use. The rest stay opaque."""

from mlirlab.dialects.tt import Synchronization
from mlirlab.ir import AnyAttr, Dialect

gpu = Dialect("gpu")


@gpu.op("barrier")
class Barrier(Synchronization):
    """Waits for all the threads of a program; here there is one. `memfence` lists the memory that it orders."""

    other_syntax = ("memfence $address_spaces attr-dict",)
    example = "gpu.barrier"
    address_spaces: AnyAttr | None = None
