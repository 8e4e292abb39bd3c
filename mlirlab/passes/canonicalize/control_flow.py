"""Loops and conditionals whose outcome is known, and values that they carry for nothing."""

from collections.abc import Sequence

from mlirlab.analysis.dataflow.flows import are_paired
from mlirlab.dialects import affine, arith, cf, scf, tensor
from mlirlab.ir import ISOLATED, Bounds, Edge, LoopLike, Op, Region, RegionBranch, ShapedType, Value, rewriter
from mlirlab.ir.values import Copies
from mlirlab.passes.common.loops import move_body
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.rewrite import Builder, constant_of, integer_of, pattern


def _unwrap(build: Builder, region: Region, arguments: Sequence[Value] = ()) -> list[Value]:
    """Its ops are moved, not copied, so that a schedule's handles still point to them. Returns what it yields."""
    if not region.blocks:
        return []
    end = region.entry.terminator
    rewriter.inline_block(region.entry, arguments, build.block, build.anchor)
    yielded = list(end.operands)
    end.erase()
    return yielded


@pattern
def take_known_branch(op: RegionBranch, build: Builder) -> Sequence[Value] | None:
    """A conditional on a constant becomes the region that it would run."""
    edges = op.edges()
    entry = _only_way_from(None, op, edges)
    if entry is None or sum(edge.source is None for edge in edges) == 1 or op.own_effects():
        return None
    if entry.target is None:
        return entry.passed if _hands_over(entry, op.results) else None
    if len(entry.target.blocks) > 1 or not _hands_over(entry, entry.target.args):
        return None
    leaving = _only_way_from(entry.target, op, edges)
    if leaving is None or leaving.target is not None or not _hands_over(leaving, op.results):
        return None
    copies: Copies = {}
    build.inline(entry.target, entry.passed, copies)
    return [copies.get(value, value) for value in leaving.passed]


def _only_way_from(source: Region | None, op: RegionBranch, edges: Sequence[Edge]) -> Edge | None:
    possible = [edge for edge in edges if edge.source is source and op.can_take(edge, constant_of)]
    return possible[0] if len(possible) == 1 else None


def _hands_over(edge: Edge, values: Sequence[Value]) -> bool:
    """Whether each of these values arrives along the edge, as it is."""
    return list(edge.received) == list(values) and are_paired(edge.passed, values)


@pattern
def unwrap_execute_region(op: scf.ExecuteRegion, build: Builder) -> list[Value] | None:
    """A region of one block needs no op around it."""
    return _unwrap(build, op.body) if len(op.body.blocks) == 1 and not op.no_inline else None


@pattern
def if_to_select(op: scf.If, build: Builder) -> list[Value] | None:
    """A conditional that only picks between values from outside is a select."""
    if not op.results or any(region.entry.first is not region.entry.terminator for region in op.regions):
        return None
    if any(isinstance(result.type, ShapedType) for result in op.results):
        return None
    return [build(arith.Select, op.condition, *pair) for pair in zip(op.then_region.yielded, op.else_region.yielded)]


@pattern
def drop_unused_results(op: scf.If | scf.IndexSwitch, build: Builder) -> Op | None:
    """A conditional need not yield what nobody uses."""
    kept = [result.index for result in op.results if result.users]
    if len(kept) == len(op.results):
        return None
    for region in op.regions:
        region.entry.terminator.update(values=[region.yielded[position] for position in kept])
    rewriter.keep_results(op, kept)
    return op


@pattern
def unwrap_short_loop(op: LoopLike, build: Builder) -> Sequence[Value] | None:
    """A loop that runs once is its body, and one that never runs is its initial values."""
    if not _only_counts_and_carries(op):
        return None
    (bounds,), inits = op.bounds(), [carried.init for carried in op.carried()]
    if bounds.lower is None or bounds.upper is None:
        return None
    if bounds.lower is bounds.upper:
        return inits
    lower, upper = integer_of(bounds.lower), integer_of(bounds.upper)
    if lower is None or upper is None:
        return None
    if lower >= upper:
        return inits
    step = None if bounds.step is None else integer_of(bounds.step)
    if step is None or upper - lower > step:
        return None
    if isinstance(op, affine.For):  # MLIR keeps it too
        return None
    # MLIR unwraps a loop over one whole tile too. We keep it, so that a student sees the nest that they asked for.
    if lower == 0 and upper == step and step > 1 and not _is_scheduled(op):
        return None
    start = bounds.lower if isinstance(bounds.lower, Value) else arith.constant(build, lower, bounds.variable.type)
    return _unwrap(build, op.regions[0], [start, *inits])


def _is_scheduled(op: Op) -> bool:
    """Whether its module holds a schedule, whose later steps count on finding just the loops that MLIR leaves."""
    *_, root = op, *op.ancestors()
    modules = [root, *(inner for region in root.regions for block in region.blocks for inner in block)]
    return any("transform.with_named_sequence" in module.attributes for module in (*modules, *op.ancestors()))


@pattern
def drop_short_forall_dims(op: scf.Forall, build: Builder) -> Op | list[Value] | None:
    """In a scheduled module, a parallel loop needs no dimension that runs once, unless it is mapped to threads."""
    trips = [_trips(bounds) for bounds in op.bounds()]
    if op.mapping or not ({0, 1} & set(trips)) or not _is_scheduled(op):
        return None
    if 0 in trips:
        return list(op.inits)
    for variable, lower, count in zip(op.induction_variables, op.lower, trips):
        if count == 1:
            variable.replace_with(tensor.size_value(build, lower))
    kept = [position for position, count in enumerate(trips) if count != 1]
    if not kept:
        return move_body(op, [*op.induction_variables, *op.inits], build)
    rewriter.keep_arguments(op.body.entry, {*kept, *(shared.index for shared in op.shared_outs)})
    op.update(lower=[op.lower[k] for k in kept], upper=[op.upper[k] for k in kept], step=[op.step[k] for k in kept])
    return op


def _trips(bounds: Bounds) -> int | None:
    lower, upper, step = (None if bound is None else integer_of(bound) for bound in bounds[1:])
    return None if lower is None or upper is None or step is None or step < 1 else len(range(lower, upper, step))


def _only_counts_and_carries(loop: LoopLike) -> bool:
    """Whether it is shaped like `scf.for`: one block, which takes a counter and the values that it yielded last."""
    if not isinstance(loop, RegionBranch) or loop.own_effects() or len(loop.bounds()) != 1 or len(loop.regions) != 1:
        return False
    body, carried = loop.regions[0], loop.carried()
    if len(body.blocks) != 1 or body.args != [loop.bounds()[0].variable, *(value.argument for value in carried)]:
        return False
    return are_paired([value.init for value in carried], loop.results) and are_paired(body.yielded, loop.results)


@pattern
def forward_unchanged_iter_args(op: LoopLike, build: Builder) -> Op | None:
    """A carried value that never changes is its initial value."""
    if op.has(ISOLATED) or not _only_counts_and_carries(op):
        return None
    changed = False
    for (init, argument, result), yielded in zip(op.carried(), op.regions[0].yielded):
        if yielded in (argument, init) and (argument.users or result.users):
            argument.replace_with(init)
            result.replace_with(init)
            changed = True
    return op if changed else None


@pattern
def drop_idle_iter_args(op: scf.For, build: Builder) -> Op | None:
    """A carried value that only feeds itself need not be carried."""
    terminator = op.body.entry.terminator
    if all(result.users for result in op.results):
        return None
    needed = _needed_in(op)
    kept = [result.index for result, argument in zip(op.results, op.iter_args) if result.users or argument in needed]
    if len(kept) == len(op.results):
        return None
    terminator.update(values=[terminator.operands[position] for position in kept])
    for position in reversed(range(len(op.results))):
        if position not in kept:
            op.iter_args[position].replace_with(op.inits[position])  # its remaining users are dead
            rewriter.erase_argument(op.body.entry, position + 1)
    op.update(inits=[op.inits[position] for position in kept])
    rewriter.keep_results(op, kept)
    return op


def _needed_in(loop: scf.For) -> set[Value]:
    """The values that an effect or a used result depends on, over any number of iterations."""
    block, yielded = loop.body.entry, loop.body.yielded
    pending = [yielded[result.index] for result in loop.results if result.users]
    pending += [value for op in block.ops[:-1] if op.effects() for value in values_used_by(op)]
    needed: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in needed and value.block is block:
            needed.add(value)
            if value.defining_op:
                pending += values_used_by(value.defining_op)
            elif value is not loop.induction_variable:
                pending.append(yielded[value.index - 1])
    return needed


@pattern
def forward_unchanged_while_args(op: scf.While, build: Builder) -> Op | None:
    """A value that goes around a while loop unchanged can be used directly."""
    condition, terminator = op.before.entry.terminator, op.after.entry.terminator
    forwarded = condition.operands[1:]

    def is_unchanged(position: int) -> bool:
        value = terminator.operands[position]
        origin = forwarded[value.index] if value.owner is op.after.entry else value
        return origin in (op.before.args[position], op.inits[position])

    kept = [position for position in range(len(op.inits)) if not is_unchanged(position)]
    passed = [position for position, value in enumerate(forwarded) if op.before.defines(value)]
    if len(kept) == len(op.inits) and len(passed) == len(forwarded):
        return None
    for position in sorted(set(range(len(forwarded))) - set(passed), reverse=True):
        op.after.args[position].replace_with(forwarded[position])
        op.results[position].replace_with(forwarded[position])
        rewriter.erase_argument(op.after.entry, position)
    condition.update(values=[forwarded[position] for position in passed])
    rewriter.keep_results(op, passed)
    for position in sorted(set(range(len(op.inits))) - set(kept), reverse=True):
        op.before.args[position].replace_with(op.inits[position])
        rewriter.erase_argument(op.before.entry, position)
    terminator.update(values=[terminator.operands[position] for position in kept])
    op.update(inits=[op.inits[position] for position in kept])
    return op


@pattern
def drop_true_assert(op: cf.Assert, build: Builder) -> list[Value] | None:
    """An assertion that always holds."""
    return [] if constant_of(op.condition) else None
