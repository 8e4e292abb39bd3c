"""Small buffers that a loop would allocate on every trip become one place in the stack frame."""

from mlirlab.analysis.buffer_flow import BufferFlow
from mlirlab.dialects import gpu, memref, scf
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.memref.allocation import Allocating
from mlirlab.ir import Function, LoopLike, Op, ScalarType, VectorType
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace


@compiler_pass("promote-buffers-to-stack", whole_module=True)
def promote_buffers_to_stack(module: ModuleOp, journal: Journal, max_alloc_size_in_bytes: int = 16384) -> None:
    """Turns a small `memref.alloc` in a loop into a `memref.alloca` at the start of its function.

    An `alloca` in a loop moves there too. Each iteration of an `scf.forall` keeps a buffer of its own.
    """
    flow = BufferFlow(module)
    for op in [op for op in module.walk() if isinstance(op, Allocating)]:
        frame, type = _frame_around_loop(op), op.result.type
        if frame is None or op.operands or not isinstance(type.element, ScalarType | VectorType):
            continue
        is_small = isinstance(op, memref.Alloca) or type.size * type.dtype.itemsize <= max_alloc_size_in_bytes
        if is_small and op.result not in flow.given_away and not flow.is_passed_on(op.result):
            journal.match(op, "promote_to_stack", "One place on the stack serves every trip of the loop.")
            entry = frame.regions[0].entry
            build = Builder(entry, entry.first, op.location)
            replace(op, [build(memref.Alloca, type=type, alignment=op.alignment)])


def _frame_around_loop(op: Op) -> Op | None:
    """The function, `scf.forall` or `gpu.launch` in which the op may run more than once."""
    repeats = False
    for inner in (op, *op.ancestors()):
        block, parent = inner.block, inner.parent
        repeats |= block is not None and block is not block.parent_region.entry
        if isinstance(parent, Function | scf.Forall | gpu.Launch):
            return parent if repeats else None
        repeats |= isinstance(parent, LoopLike)
    return None
