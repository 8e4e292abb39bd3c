"""Running the work of two loops, or of several iterations of one, in one body."""

from collections.abc import Sequence
from itertools import groupby

from mlirlab.analysis.polyhedral.accesses import Loop
from mlirlab.analysis.polyhedral.legality import dependences_between, running_in_parallel
from mlirlab.caps import limits
from mlirlab.dialects import arith, scf
from mlirlab.ir import Block, Op, Region, rewriter
from mlirlab.ir.values import Copies
from mlirlab.passes.common.loops import split_loop
from mlirlab.passes.common.scopes import is_available_at, values_used_by
from mlirlab.passes.restructure.loops import require_plain_counter
from mlirlab.rewrite import Builder, Decline, integer_of, replace

Sibling = scf.For | scf.Forall


def fuse_siblings(moved: Sibling, stays: Sibling) -> Op:
    """One loop in the place of `stays`, in which the outputs and the body of `moved` come first."""
    if moved is stays or moved.block is not stays.block:
        raise Decline("they must be two loops in one block")
    if _range(moved) != _range(stays):
        raise Decline("they must be loops of one kind, with the same bounds, steps and mapping")
    _require_movable(moved, stays)
    build, count, inits = Builder.before(stays), len(stays.bounds()), [*moved.inits, *stays.inits]
    body = Block(value.type for value in (*stays.body.args[:count], *inits))
    counters, carried, middle = body.args[:count], body.args[count:], len(moved.inits)
    first_end, second_end = moved.body.entry.terminator, stays.body.entry.terminator
    rewriter.inline_block(moved.body.entry, [*counters, *carried[:middle]], body, None)
    rewriter.inline_block(stays.body.entry, [*counters, *carried[middle:]], body, None)
    fused: Op
    if isinstance(stays, scf.For):
        second_end.update(values=[*first_end.operands, *second_end.operands])
        fused = build.op(scf.For, stays.lower, stays.upper, stays.step, inits, body=Region([body]))
        fused.update(unsignedCmp=stays.unsignedCmp)
    else:
        stores = second_end.regions[0].entry
        rewriter.inline_block(first_end.regions[0].entry, [], stores, stores.first)
        bounds = stays.lower, stays.upper, stays.step
        fused = build.op(scf.Forall, *bounds, inits, mapping=stays.mapping, body=Region([body]))
    first_end.erase()
    replace(moved, fused.results[:middle])
    replace(stays, fused.results[middle:])
    return fused


def _range(loop: Sibling) -> list[object]:
    """Equal for two loops that surely count alike."""
    sizes = [size for bounds in loop.bounds() for size in (bounds.lower, bounds.upper, bounds.step) if size is not None]
    known = [size if integer_of(size) is None else integer_of(size) for size in sizes]
    kind = (loop.step.type, loop.unsignedCmp) if isinstance(loop, scf.For) else loop.mapping
    return [type(loop), kind, *known]


def _require_movable(moved: Op, stays: Op) -> None:
    ops = moved.parent_block.ops
    start, end = ops.index(moved), ops.index(stays)
    if start < end:
        pairs = [(moved, passed) for passed in ops[start + 1 : end + 1]]
    else:
        pairs = [(passed, moved) for passed in ops[end:start]]
    for earlier, later in pairs:
        if not set(earlier.results).isdisjoint(values_used_by(later)):
            raise Decline(f"a {later.name} needs the result of a {earlier.name}, so the first loop cannot move there")
        if dependence := next(iter(dependences_between(earlier, later)), None):
            raise Decline(f"moving the first loop to the second may break {dependence}")


def unroll_and_jam(loop: scf.For, factor: int) -> None:
    """Each iteration does the work of `factor`, which share the inner loops. A second loop does what is left over."""
    require_plain_counter(loop)
    lower, upper, step = map(integer_of, (loop.lower, loop.upper, loop.step))
    if lower is None or upper is None or step is None or step < 1:
        raise Decline("its bounds and its step must be constants")
    nest = [op for op in loop.walk() if isinstance(op, scf.For)]
    if any(inner.inits for inner in nest):
        raise Decline("no loop of its nest may carry values: bufferize first")
    if violation := running_in_parallel(Loop(loop, 0)).violation():
        raise Decline(f"its iterations must be independent, but there is {violation.dependence}")
    if not all(is_available_at(bound, loop) for inner in nest for bound in inner.operands):
        raise Decline("the bounds of its inner loops must be known before it")
    positions = range(lower, upper, step)
    factor = min(factor, len(positions))
    if factor < 2:
        return
    if (count := factor * sum(1 for _ in loop.walk())) > limits.grown_ops:
        raise limits.exceeded("grown_ops", f"unrolling would make up to {count:,} ops")
    before = Builder.before(loop)
    if left_over := len(positions) % factor:
        split_loop(loop, arith.constant(before, positions[-left_over]))
    loop.update(step=arith.constant(before, step * factor))
    body, counter = loop.body.entry, loop.induction_variable
    work, inside = body.ops[:-1], before.at(body, body.first)
    offsets = [arith.constant(before, step * number) for number in range(1, factor)]
    _jam(work, [{counter: inside(arith.AddI, counter, offset)} for offset in offsets])


def _jam(ops: Sequence[Op], iterations: Sequence[Copies]) -> None:
    """Repeat each run of ops between loops for each further iteration, and likewise inside the loops."""
    for are_loops, group in groupby(ops, lambda op: isinstance(op, scf.For)):
        run = list(group)
        if are_loops:
            for inner in run:
                _jam(inner.regions[0].entry.ops[:-1], iterations)
            continue
        build = Builder.after(run[-1])
        for copies in iterations:
            for op in run:
                build.clone(op, copies)
