"""Freeing buffers. Each is freed by the block that owns it, which is the one that allocated it until it is passed on.

branches.py    makes each block name all the buffers that it needs, as arguments
ownership.py   places the deallocations, and passes an i1 that says "yours to free" beside each buffer that moves
lowering.py    turns `bufferization.dealloc` into comparisons of addresses, and `memref.dealloc` under `scf.if`
"""

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Op
from mlirlab.passes.buffer_deallocation.lowering import lower_dealloc
from mlirlab.passes.buffer_deallocation.ownership import Ownership
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, apply_patterns


@compiler_pass("ownership-based-buffer-deallocation", whole_module=True)
def deallocate_buffers(module: ModuleOp, journal: Journal) -> None:
    """Frees each `memref.alloc` after its last use. What a function returns is its caller's to free.

    Where a loop or a branch decides at run time which buffer lives on, a `bufferization.dealloc` frees the others.
    A buffer that the program may free itself is left to it.
    """
    Ownership(module, journal).free_all()


@compiler_pass("bufferization-lower-deallocations")
def lower_deallocations(root: Op, journal: Journal) -> None:
    """Turns `bufferization.dealloc` into `memref.dealloc`, under a test wherever two memrefs may be one buffer."""
    apply_patterns(root, [lower_dealloc], journal)
