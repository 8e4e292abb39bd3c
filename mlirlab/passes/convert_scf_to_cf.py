"""From loops and conditionals, which nest, to blocks and branches, which are flat."""

from collections.abc import Sequence

from mlirlab.dialects import arith, cf, scf
from mlirlab.ir import (
    MANY_BLOCKS,
    Block,
    DenseElements,
    Op,
    OpaqueOp,
    Value,
    VectorType,
    exits_of,
    i64,
    rewriter,
    scalar_of,
)
from mlirlab.ir.bits import from_integers
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, apply_patterns, integer_of, pattern

Choice = scf.If | scf.IndexSwitch | scf.ExecuteRegion
Sequential = scf.For | scf.While | Choice


@compiler_pass("convert-scf-to-cf")
def convert_scf_to_cf(root: Op, journal: Journal) -> None:
    """Turns loops and conditionals into blocks and branches. Values that a loop carries become block arguments."""
    apply_patterns(root, [parallel_to_for, forall_to_for], journal)
    flattened: dict[Sequential, None] = {}
    for op in root.walk():
        if op is root or not isinstance(op, Sequential):
            continue
        parent = op.parent_op
        if parent in flattened or (parent.has(MANY_BLOCKS) and not isinstance(parent, OpaqueOp)):
            journal.match(op, f"{op.name.partition('.')[2]}_to_branches", "Becomes blocks and branches.")
            flattened[op] = None
        elif not isinstance(parent, Sequential):
            journal.remark(op, f"it stays, because the region of the {parent.name} around it must be one block")
    for op in reversed(flattened):  # or each cut of a block would move all the loops after it
        _flatten(op)


@pattern
def parallel_to_for(op: scf.Parallel, build: Builder) -> Sequence[Value]:
    """scf.parallel -> a nest of scf.for that carries the reductions"""

    def iteration(inside: Builder, indices: list[Value], totals: Sequence[Value]) -> list[Value]:
        combiners = op.body.entry.terminator.regions
        terms = inside.inline(op.body, indices)
        return [inside.inline(combiner, [total, term])[0] for combiner, total, term in zip(combiners, totals, terms)]

    return loop_nest(build, list(zip(op.lower, op.upper, op.step)), iteration, op.inits)


@pattern
def forall_to_for(op: scf.Forall, build: Builder) -> Sequence[Value]:
    """scf.forall -> a nest of scf.for"""
    if op.inits:
        raise Decline("its iterations share tensors: run one-shot-bufferize first")
    ranges = list(zip(op.lower, op.upper, op.step))
    return loop_nest(build, ranges, lambda inside, indices, _: inside.inline(op.body, indices))


def _flatten(op: Sequential) -> None:
    """Cut the op's block in two, and put the blocks of its regions between the halves."""
    block, after = op.parent_block, rewriter.split_block(op)
    if isinstance(op, scf.For):
        results = _connect_for(op, after)
    elif isinstance(op, scf.While):
        results = _connect_while(op, after)
    else:
        results = _connect_choice(op, after)
    inner = [inner for region in op.regions for inner in region.blocks]
    for moved in inner:
        moved.name = None  # two regions may have used one name
    rewriter.insert_blocks(inner, block.parent_region, after=block)
    rewriter.replace(op, results)


def _in_place_of(end: Op) -> Builder:
    """Erase a terminator, and return a builder for what is to take its place."""
    build = Builder(end.parent_block, location=end.location)
    end.erase()
    return build


def _connect_for(op: scf.For, after: Block) -> Sequence[Value]:
    body, header = op.body.entry, Block()
    for argument in body.args:  # they now belong to the test, which every iteration passes through
        moved = rewriter.add_argument(header, argument.type, argument.name)
        moved.written_at = argument.written_at
        argument.replace_with(moved)
    rewriter.keep_arguments(body, ())
    variable, *carried = header.args
    for end in exits_of(op.body):
        latch = _in_place_of(end)
        step: Value = op.step
        if scalar_of(step.type).width < 64 and integer_of(step) != 1:  # a narrow counter must not wrap past its bound
            step = latch(arith.MinUI, step, latch(arith.SubI, op.upper, variable))
        latch.op(cf.Branch, [latch(arith.AddI, variable, step), *end.operands], target=header)
    rewriter.insert_blocks([header, *op.body.blocks], op.body)
    Builder.after(op).op(cf.Branch, [op.lower, *op.inits], target=header)
    test = Builder(header, location=op.location)
    go_on = test(arith.CmpI, variable, op.upper, predicate="ult" if op.unsignedCmp else "slt")
    test.op(cf.CondBranch, go_on, if_true=body, if_false=after)
    return carried


def _connect_while(op: scf.While, after: Block) -> Sequence[Value]:
    tests, ends = exits_of(op.before), exits_of(op.after)
    Builder.after(op).op(cf.Branch, op.inits, target=op.before.entry)
    for end in ends:
        _in_place_of(end).op(cf.Branch, end.operands, target=op.before.entry)
    if not tests:  # it always fails before it gets to its condition
        return [rewriter.add_argument(after, result.type) for result in op.results]
    condition, *forwarded = tests[0].operands
    _in_place_of(tests[0]).op(cf.CondBranch, condition, forwarded, if_true=op.after.entry, if_false=after)
    return forwarded


def _connect_choice(op: Choice, after: Block) -> Sequence[Value]:
    build = Builder.after(op)
    first, *others = (region.entry if region.blocks else after for region in op.regions)
    if isinstance(op, scf.If):
        build.op(cf.CondBranch, op.condition, if_true=first, if_false=others[0])
    elif isinstance(op, scf.IndexSwitch) and others:
        cases = DenseElements(VectorType((len(others),), i64), from_integers(op.cases, i64))
        flag = build(arith.IndexCast, op.selector, type=i64)
        no_values = [0] * len(others)
        build.op(cf.Switch, flag, default=first, targets=others, case_values=cases, case_operand_segments=no_values)
    else:
        build.op(cf.Branch, target=first)
    for end in [end for region in op.regions for end in exits_of(region)]:
        _in_place_of(end).op(cf.Branch, end.operands, target=after)
    return [rewriter.add_argument(after, result.type) for result in op.results]
