"""Loop unrolling."""

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine, arith, scf
from mlirlab.ir import Op, Value, scalar_of
from mlirlab.ir.affine import ceil_div
from mlirlab.passes.common.loops import move_body, split_loop
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, constant_of, erase_dead_ops, integer_of, replace

LARGEST_FACTOR = 1024
_LONGEST_STEP = 2**31 - 1


@compiler_pass("loop-unroll")
def unroll_loops(root: Op, journal: Journal, factor: int = 4) -> None:
    """Repeats the body of each innermost `scf.for` `factor` times, so that it goes around that much less often.

    A second loop does the iterations that are left over. A loop of at most `factor` iterations disappears.
    """
    if not 1 <= factor <= LARGEST_FACTOR:
        raise MLIRError(f"loop-unroll: the factor must be from 1 to {LARGEST_FACTOR}, but it is {factor}")
    loops = [op for op in root.walk() if isinstance(op, scf.For | affine.For) and op is not root]
    outer = {ancestor for loop in loops for ancestor in loop.ancestors()}
    innermost = [loop for loop in loops if loop not in outer and factor > 1]
    copies = sum(factor for loop in innermost for _ in loop.walk())
    if copies > limits.grown_ops:
        raise limits.exceeded("grown_ops", f"unrolling would make up to {copies:,} ops")
    for loop in innermost:
        if not isinstance(loop, scf.For):
            journal.remark(loop, "only scf.for is unrolled: run lower-affine first")
        elif obstacle := _obstacle(loop, factor):
            journal.remark(loop, obstacle)
        else:
            journal.match(loop, "unroll", "Each iteration does the work of several.")
            _unroll(loop, factor)
    erase_dead_ops(root)


def _obstacle(loop: scf.For, factor: int) -> str | None:
    if loop.unsignedCmp or scalar_of(loop.step.type).width not in (32, 64):
        return "only a signed counter of 32 or 64 bits has room for the longer step"
    if (step := integer_of(loop.step)) is not None and not 0 < step * factor <= _LONGEST_STEP:
        return f"its step of {step} cannot be made {factor} times as long"
    return None


def unroll_by(loop: scf.For, factor: int) -> None:
    """As MLIR unrolls one loop: one of fewer than `factor` iterations stays, and no loop that runs once is left."""
    if obstacle := _obstacle(loop, factor):
        raise Decline(obstacle)
    trips = loop.trip_count(constant_of)
    if trips is None or trips >= factor:
        if (copies := factor * sum(1 for _ in loop.walk())) > limits.grown_ops:
            raise limits.exceeded("grown_ops", f"unrolling would make up to {copies:,} ops")
        if factor > 1 and (rest := _unroll(loop, factor)):
            unwrap_if_single(rest)
    if loop.block:
        unwrap_if_single(loop)


def unwrap_if_single(loop: scf.For) -> bool:
    """Returns whether it ran exactly once, and so has become its body."""
    if loop.trip_count(constant_of) != 1:
        return False
    replace(loop, move_body(loop, [loop.lower, *loop.inits], Builder.before(loop)))
    return True


def _unroll(loop: scf.For, factor: int) -> scf.For | None:
    """Returns the loop for the iterations that are left over, if there is one."""
    build, rest = Builder.before(loop), None
    lower, upper, step = map(integer_of, (loop.lower, loop.upper, loop.step))
    if lower is None or upper is None or step is None:
        rest = split_loop(loop, _end_of_full_rounds(build, loop, factor))
    else:
        positions, trips = range(lower, upper, step), ceil_div(upper - lower, step)
        if trips <= factor:
            _unroll_fully(loop, positions)
            return None
        if left_over := trips % factor:
            rest = split_loop(loop, arith.constant(build, positions[-left_over], loop.step.type))
    _repeat_body(loop, factor)
    return rest


def _unroll_fully(loop: scf.For, positions: range) -> None:
    build = Builder.before(loop)
    carried = list(loop.inits)
    for position in positions:
        carried = build.inline(loop.body, [arith.constant(build, position, loop.step.type), *carried])
    replace(loop, carried)


def _times(build: Builder, step: Value, count: int) -> Value:
    number = integer_of(step)
    if number is not None:
        return arith.constant(build, number * count, step.type)
    product = build(arith.MulI, step, arith.constant(build, count, step.type))
    return build(arith.MaxSI, product, step)  # if it overflows, no full round runs, but a step must still be positive


def _end_of_full_rounds(build: Builder, loop: scf.For, factor: int) -> Value:
    distance = build(arith.SubI, build(arith.MaxSI, loop.upper, loop.lower), loop.lower)
    full_steps = build(arith.DivUI, distance, loop.step)
    rounds = build(arith.DivUI, full_steps, arith.constant(build, factor, loop.step.type))
    return build(arith.AddI, loop.lower, build(arith.MulI, rounds, _times(build, loop.step, factor)))


def _repeat_body(loop: scf.For, factor: int) -> None:
    original = loop.body.clone()
    end = loop.body.entry.terminator
    before, inside = Builder.before(loop), Builder.before(end)
    carried = end.operands
    for count in range(1, factor):
        position = inside(arith.AddI, loop.induction_variable, _times(before, loop.step, count))
        carried = inside.inline(original, [position, *carried])
    for op in original.entry:
        op.erase()
    end.update(values=carried)
    loop.update(step=_times(before, loop.step, factor))
