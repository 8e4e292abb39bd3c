"""Edits that take away loops, branches and calls, and keep what was inside them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mlirlab.dialects import cf
from mlirlab.ir import BranchLike, CallLike, Function, LoopLike, Op, Region, RegionBranch, Value, rewriter
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.symbols import lookup
from mlirlab.passes.pipeline import parse_pipeline, run_step
from mlirlab.reduction.case import Case
from mlirlab.reduction.draft import Draft, Edit, can_be_argument, editable_ops
from mlirlab.rewrite import Builder, Journal
from mlirlab.rewrite.constants import integer_of


def unwrappings(case: Case) -> Iterator[Edit]:
    """One region runs once in the place of its op: a side of a conditional, or the first or last trip of a loop."""
    ops = [op for op in editable_ops(case) if isinstance(op, LoopLike | RegionBranch)]
    for op in ops:
        for position, region in enumerate(op.regions):
            if len(region.blocks) == 1:
                yield partial(_unwrap, op, position, False)
    for op in ops:
        if isinstance(op, LoopLike) and op.bounds():
            yield partial(_unwrap, op, 0, True)


def _unwrap(original: Op, position: int, is_last_trip: bool, draft: Draft) -> None:
    op = draft.op(original)
    if op is None:
        return
    region = op.regions[position]
    if [value.type for value in region.yielded] != [result.type for result in op.results]:
        return
    given = _entering_values(op, region)
    for bounds in op.bounds() if isinstance(op, LoopLike) else ():
        lower, upper, step = (_number(limit) for limit in (bounds.lower, bounds.upper, bounds.step))
        trips = range(lower or 0, upper or 0, step or 1) or [lower or 0]
        counter = np.asarray(trips[-1] if is_last_trip else trips[0])
        if constant := draft.constant(op, counter, bounds.variable.type):
            given[bounds.variable] = constant
    if all(argument in given for argument in region.args):
        rewriter.inline_block(region.entry, [given[argument] for argument in region.args], op.parent_block, op)
        end = op.previous
        assert end is not None
        rewriter.replace(op, list(end.operands))
        end.erase()


def _number(limit: Value | int | None) -> int | None:
    return None if limit is None else integer_of(limit)


def _entering_values(op: Op, region: Region) -> dict[Value, Value]:
    """What the region's arguments are when it first runs. The body of a while loop gets what its condition got."""
    if [argument.type for argument in region.args] == [operand.type for operand in op.operands]:
        return dict(zip(region.args, op.operands))
    return {carried.argument: carried.init for carried in op.carried()} if isinstance(op, LoopLike) else {}


def jumps(case: Case) -> Iterator[Edit]:
    """A branch between blocks always goes one way, or goes to the last block: that ends a loop after one trip."""
    for op in case.ops:
        if isinstance(op, BranchLike):
            yield partial(_jump, op, None)
            for position in range(len(op.successors) if len(op.successors) > 1 else 0):
                yield partial(_jump, op, position)


def _jump(original: Op, position: int | None, draft: Draft) -> None:
    op = draft.op(original)
    if not isinstance(op, BranchLike):
        return
    region = op.parent_block.parent_region
    if position is None:
        Builder.before(op).op(cf.Branch, (), target=region.blocks[-1])
    else:
        Builder.before(op).op(cf.Branch, op.successor_operands(position), target=op.successors[position])
    op.erase()
    reached = set(reverse_postorder(region))
    rewriter.erase_blocks(region, [block for block in region.blocks if block not in reached])


def callees_alone(case: Case) -> Iterator[Edit]:
    """Python calls a function in the place of its caller, with the arguments that it had."""
    for op in case.ops:
        if isinstance(op, CallLike) and all(can_be_argument(value.type) for value in op.arguments):
            yield partial(_call_directly, op)


def _call_directly(original: CallLike, draft: Draft) -> None:
    call = draft.op(original)
    if call is None:
        return
    caller, callee = draft.open_function_around(call), lookup(call, original.callee)
    if caller is None or not isinstance(callee, Function) or callee.is_external:
        return
    if caller.sym_name in draft.calls:
        del draft.calls[caller.sym_name]
        draft.calls[callee.sym_name] = [draft.held_by(value) for value in original.arguments]
    callee.update(sym_visibility=None)
    caller.erase()


def inlinings(case: Case) -> Iterator[Edit]:
    for op in editable_ops(case):
        if isinstance(op, CallLike):
            yield partial(_inline, op)


def _inline(original: Op, draft: Draft) -> None:
    call = draft.op(original)
    if isinstance(call, CallLike) and len(call.target.body.blocks) == 1:
        rewriter.replace(call, Builder.before(call).inline(call.target.body, call.arguments))


def clean_ups(case: Case) -> Iterator[Edit]:
    """These merge constants and blocks, and drop what a loop carries in vain."""
    for name in ("cse", "canonicalize"):
        yield partial(_run_pass, name)


def _run_pass(name: str, draft: Draft) -> None:
    (step,) = parse_pipeline(name)
    run_step(step, draft.root, Journal())
