"""Ops whose results nobody uses, and that do nothing else."""

from mlirlab.ir import ALLOCATES, DECLARATION, NO_TERMINATOR, READS, TERMINATOR, Op


def is_dead(op: Op) -> bool:
    if any(result.users for result in op.results) or op.has(TERMINATOR | DECLARATION):
        return False
    if op.parent and op.parent.has(TERMINATOR) and op.parent.has(NO_TERMINATOR):
        return False  # it is part of what its parent yields, as in scf.forall.in_parallel
    return not op.effects() & ~(READS | ALLOCATES)


def erase_dead_ops(root: Op) -> None:
    for op in reversed(list(root.walk())[1:]):
        if is_dead(op):
            op.erase()
