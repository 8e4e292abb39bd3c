"""Fuses affine loops that run over the same range and touch the same buffer."""

from mlirlab.analysis.polyhedral.accesses import accesses_in
from mlirlab.analysis.polyhedral.bands import BandBounds
from mlirlab.analysis.polyhedral.legality import carried_values, dependences_between, fusing
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine
from mlirlab.ir import Block, Op, rewriter
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Decline, Journal

_MODES = ("greedy", "producer", "sibling")


@compiler_pass("affine-loop-fusion")
def fuse_loops(root: Op, journal: Journal, mode: str = "greedy", maximal: bool = False) -> None:
    """Fuses two `affine.for` that have the same bounds and touch one buffer, unless that would reverse a dependence.
    Then it fuses the loops inside them.

    `mode=producer` asks that the first writes what the second touches, and `mode=sibling` that both read it. No
    iteration is ever repeated, so there is no cost to weigh, and `maximal` changes nothing.
    """
    if mode not in _MODES:
        raise MLIRError(f"affine-loop-fusion: there is no mode {mode}", hint=f"use one of {', '.join(_MODES)}")
    for block in (block for region in root.regions for block in region.blocks):
        _fuse_in(block, mode, journal)


def _fuse_in(block: Block, mode: str, journal: Journal) -> None:
    kept: list[affine.For] = []
    for second in [op for op in block if isinstance(op, affine.For)]:
        # Only the nearest is tried: it would stand in the way of the others.
        first = next((loop for loop in reversed(kept) if _is_worth_fusing(loop, second, mode)), None)
        if first is None or not _try_to_fuse(first, second, journal):
            kept.append(second)
    for inner in [inner for op in block for region in op.regions for inner in region.blocks]:
        _fuse_in(inner, mode, journal)


def _is_worth_fusing(first: affine.For, second: affine.For, mode: str) -> bool:
    earlier, later = ({(access.buffer, access.writes) for access in accesses_in([loop])} for loop in (first, second))
    shared = [(writes, other) for buffer, writes in earlier for other in (False, True) if (buffer, other) in later]
    if mode == "producer":
        return any(writes for writes, _ in shared)
    return (False, False) in shared if mode == "sibling" else bool(shared)


def _try_to_fuse(first: affine.For, second: affine.For, journal: Journal) -> bool:
    try:
        ranges = BandBounds([first, second]).ranges
        if ranges[0] != ranges[1] or first.step != second.step:
            raise Decline("it has other bounds than the loop before it that touches the same buffer")
        if reason := carried_values([first, second]) or fusing(first, second).obstacle():
            raise Decline(reason)
        raised = _must_come_before(first, second)
    except Decline as reason:
        journal.remark(second, str(reason))
        return False
    journal.match(second, "fuse", "No iteration needs a later iteration of the first loop.")
    for op in raised:
        rewriter.move_before(op, first)
    second.body.entry.terminator.erase()
    rewriter.inline_block(second.body.entry, [first.induction_variable], first.body.entry, first.body.entry.terminator)
    second.erase()
    return True


def _must_come_before(first: affine.For, second: affine.For) -> list[Op]:
    """The second loop moves up to the first. These are the ops between the two that must then move up too."""
    needed: list[Op] = [second]
    op = second.previous
    while op and op is not first:
        if any(_must_precede(op, later) for later in needed):
            if dependence := next(iter(dependences_between(first, op)), None):
                raise Decline(f"it must follow a {op.name}, which {dependence} keeps after the other loop")
            needed.append(op)
        op = op.previous
    return needed[:0:-1]


def _must_precede(op: Op, later: Op) -> bool:
    return not set(op.results).isdisjoint(values_used_by(later)) or any(dependences_between(op, later))
