"""Loop unrolling."""

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine, arith, scf
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Op, Value
from mlirlab.ir.affine import ceil_div
from mlirlab.passes.common.loops import split_loop
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, constant_of, erase_dead_ops, replace

LARGEST_FACTOR = 1024


@compiler_pass("loop-unroll")
def unroll_loops(module: ModuleOp, journal: Journal, factor: int = 4) -> None:
    """Repeats the body of each innermost `scf.for` `factor` times, so that it goes around that much less often.

    A second loop does the iterations that are left over. A loop of at most `factor` iterations disappears.
    """
    if not 1 <= factor <= LARGEST_FACTOR:
        raise MLIRError(f"loop-unroll: the factor must be from 1 to {LARGEST_FACTOR}, but it is {factor}")
    loops = [op for op in module.walk() if isinstance(op, scf.For | affine.For)]
    outer = {ancestor for loop in loops for ancestor in loop.ancestors()}
    innermost = [loop for loop in loops if loop not in outer and factor > 1]
    copies = sum(factor for loop in innermost for _ in loop.walk())
    if copies > limits.grown_ops:
        raise limits.exceeded("grown_ops", f"unrolling would make up to {copies:,} ops")
    for loop in innermost:
        if not isinstance(loop, scf.For):
            journal.remark(loop, "only scf.for is unrolled: run lower-affine first")
        elif loop.unsignedCmp or loop.step.type.width not in (32, 64):
            journal.remark(loop, "only a signed counter of 32 or 64 bits has room for the longer step")
        elif (step := constant_of(loop.step)) is not None and not 0 < int(step) * factor < 1 << 31:
            journal.remark(loop, f"its step of {step} cannot be made {factor} times as long")
        else:
            journal.match(loop, "unroll", "Each iteration does the work of several.")
            _unroll(loop, factor)
    erase_dead_ops(module)


def _unroll(loop: scf.For, factor: int) -> None:
    build, type = Builder.before(loop), loop.step.type
    bounds = [constant_of(value) for value in (loop.lower, loop.upper, loop.step)]
    if all(bound is not None for bound in bounds):
        positions = range(*map(int, bounds))
        if not positions[factor:]:
            carried = list(loop.inits)
            for position in positions:
                carried = build.inline(loop.body, [arith.constant(build, position, type), *carried])
            return replace(loop, carried)
        if left_over := ceil_div(positions.stop - positions.start, positions.step) % factor:
            split_loop(loop, arith.constant(build, positions[-left_over], type))
    else:
        split_loop(loop, _end_of_full_rounds(build, loop, factor))
    _repeat_body(loop, factor)


def _times(build: Builder, step: Value, count: int) -> Value:
    number = constant_of(step)
    if number is not None:
        return arith.constant(build, int(number) * count, step.type)
    product = build(arith.MulI, step, arith.constant(build, count, step.type))
    return build(arith.MaxSI, product, step)  # if it overflows, no full round runs, but a step must still be positive


def _end_of_full_rounds(build: Builder, loop: scf.For, factor: int) -> Value:
    distance = build(arith.SubI, build(arith.MaxSI, loop.upper, loop.lower), loop.lower)
    full_steps = build(arith.DivUI, distance, loop.step)
    rounds = build(arith.DivUI, full_steps, arith.constant(build, factor, loop.step.type))
    return build(arith.AddI, loop.lower, build(arith.MulI, rounds, _times(build, loop.step, factor)))


def _repeat_body(loop: scf.For, factor: int) -> None:
    before, original = Builder.before(loop), loop.body.clone()
    end: Op = loop.body.entry.last
    inside, carried = Builder.before(end), end.operands
    for count in range(1, factor):
        position = inside(arith.AddI, loop.induction_variable, _times(before, loop.step, count))
        carried = inside.inline(original, [position, *carried])
    for op in original.entry:
        op.erase()
    end.update(values=carried)
    loop.update(step=_times(before, loop.step, factor))
