"""Loop-invariant code motion."""

from mlirlab.dialects import arith, scf
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import MAY_FAIL, TERMINATOR, Op
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, constant_of

_LOOPS = {"scf.for", "scf.while", "scf.parallel", "scf.forall", "affine.for", "affine.parallel"}


@compiler_pass("loop-invariant-code-motion")
def hoist_invariants(module: ModuleOp, journal: Journal) -> None:
    """Moves what is the same in every iteration out of its loop, so that it is computed once."""
    for loop in reversed([op for op in module.walk() if op.name in _LOOPS]):
        for op in (op for region in loop.regions for op in region.entry):
            if op.has(TERMINATOR) or not op.results or op.effects() or not _is_invariant(op, loop):
                continue
            if _may_fail(op) and not _surely_runs(loop):
                journal.remark(op, "it is invariant, but it can fail, and the loop might not run at all")
                continue
            journal.match(op, "hoist_invariant", "Nothing that it uses changes in the loop.")
            loop.block.insert(op, before=loop)


def _is_invariant(op: Op, loop: Op) -> bool:
    return not any(region.defines(value) for value in values_used_by(op) for region in loop.regions)


def _may_fail(root: Op) -> bool:
    """Besides the ops that say so, any with a dynamic size may find that the sizes do not fit."""

    def is_risky(op: Op) -> bool:
        if isinstance(op, scf.While):  # it may never end
            return True
        if isinstance(op, arith.integers.Division):
            divisor = constant_of(op.rhs)
            return divisor is None or bool((divisor == 0).any())
        if op.name in ("tensor.dim", "memref.dim"):
            axis = constant_of(op.operands[1])
            return axis is None or not 0 <= axis < op.operands[0].type.rank
        return op.has(MAY_FAIL) or not all(getattr(v.type, "is_static", True) for v in (*op.operands, *op.results))

    return any(map(is_risky, root.walk()))


def _surely_runs(loop: Op) -> bool:
    if not isinstance(loop, scf.For) or loop.unsignedCmp:
        return False
    lower, upper = constant_of(loop.lower), constant_of(loop.upper)
    return lower is not None and upper is not None and lower < upper
