"""Branches, blocks and block arguments."""

from collections import Counter
from collections.abc import Iterator

from mlirlab.dialects import cf
from mlirlab.ir import MANY_BLOCKS, BranchLike, Op, OpaqueOp, Region, Value, rewriter
from mlirlab.ir.dominance import predecessors, reverse_postorder
from mlirlab.passes.common.edits import erase_unreachable
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.rewrite import Builder, constant_of, pattern


@pattern
def resolve_branch(op: BranchLike, build: Builder) -> Op | None:
    """A branch that can go only one way becomes a jump."""
    if isinstance(op, cf.Branch) or op.own_effects():
        return None
    ways = {(block, tuple(op.successor_operands(position))) for position, block in enumerate(op.successors)}
    taken = 0 if len(ways) == 1 else op.taken_successor(constant_of)
    if taken is None:
        return None
    return build.op(cf.Branch, op.successor_operands(taken), target=op.successors[taken])


def _branching_regions(op: Op) -> Iterator[Region]:
    """Those with several blocks, joined only by branches that are understood."""
    if op.has(MANY_BLOCKS) and not isinstance(op, OpaqueOp):
        for region in op.regions:
            branches = (block.last for block in region.blocks if block.successors)
            if len(region.blocks) > 1 and all(isinstance(branch, BranchLike) for branch in branches):
                yield region


def _branches(region: Region) -> list[BranchLike]:
    return [block.last for block in region.blocks if isinstance(block.last, BranchLike)]


@pattern
def erase_unreachable_blocks(op: Op, build: Builder) -> Op | None:
    """No path leads to these blocks."""
    return op if any(map(erase_unreachable, _branching_regions(op))) else None


@pattern
def merge_blocks(op: Op, build: Builder) -> Op | None:
    """A block that only one jump leads to joins the block that jumps."""
    for region in _branching_regions(op):
        sources = predecessors(region)
        merged = []
        for block in region.blocks:
            while isinstance(jump := block.last, cf.Branch):
                if len(sources[jump.target]) > 1 or jump.target is block:
                    break
                jump.erase()
                rewriter.inline_block(jump.target, jump.values, into=block)
                merged.append(jump.target)
        if merged:
            rewriter.erase_blocks(region, merged)
            return op
    return None


@pattern
def drop_redundant_arguments(op: Op, build: Builder) -> Op | None:
    """A block argument that is given one value along every path is that value."""
    for region in _branching_regions(op):
        origins = _origins(region)
        redundant = {argument: origin for argument, origin in origins.items() if origin is not argument}
        for argument, origin in redundant.items():
            argument.replace_with(origin)
        if redundant:
            _erase_arguments(region, set(redundant))
            return op
    return None


def _incoming(region: Region) -> dict[Value, list[Value]]:
    """For each block argument, the values that branches pass to it."""
    incoming: dict[Value, list[Value]] = {}
    for branch in _branches(region):
        for position, block in enumerate(branch.successors):
            for argument, value in zip(block.args, branch.successor_operands(position)):
                incoming.setdefault(argument, []).append(value)
    return incoming


def _origins(region: Region) -> dict[Value, Value]:
    """For each argument, the one value that it always holds, or else itself."""
    incoming = _incoming(region)
    origins = {argument: argument for argument in incoming}

    def resolved(value: Value) -> Value:
        while origins.get(value, value) is not value:
            value = origins[value]
        return value

    for block in reverse_postorder(region):
        for argument in (argument for argument in block.args if argument in incoming):
            sources = set(map(resolved, incoming[argument])) - {argument}
            if len(sources) == 1:
                origins[argument] = sources.pop()
    return {argument: resolved(argument) for argument in origins}


@pattern
def drop_dead_arguments(op: Op, build: Builder) -> Op | None:
    """A block argument that no effect, branch or result depends on, even if it goes around a loop."""
    for region in _branching_regions(op):
        incoming, live = _incoming(region), _live_values(region)
        dead = incoming.keys() - live
        if dead:
            _erase_arguments(region, dead)
            for inner in [inner for block in region.blocks for inner in block.ops[:-1]]:
                if live.isdisjoint(inner.results) and not inner.effects():
                    inner.erase()
            return op
    return None


def _live_values(region: Region) -> set[Value]:
    """What an effect, a choice of branch or a result depends on."""
    incoming = _incoming(region)
    pending: list[Value] = []
    for op in (op for block in region.blocks for op in block):
        if isinstance(op, BranchLike):
            pending += _own_operands(op)  # what it passes on is live only if the argument that takes it is
        elif op.next is None or op.effects():
            pending += values_used_by(op)
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in live and value.parent_block.region is region:
            live.add(value)
            pending += values_used_by(value.owner) if isinstance(value.owner, Op) else incoming.get(value, [])
    return live


def _own_operands(branch: BranchLike) -> list[Value]:
    """Those that it does not just pass on, such as its condition."""
    own = Counter(branch.operands)
    for position in range(len(branch.successors)):
        own.subtract(branch.successor_operands(position))
    return [value for value, count in own.items() if count > 0]


def _erase_arguments(region: Region, arguments: set[Value]) -> None:
    for branch in _branches(region):
        kept = []
        for position, block in enumerate(branch.successors):
            passed = zip(block.args, branch.successor_operands(position))
            kept.append([value for argument, value in passed if argument not in arguments])
        branch.set_successor_operands(kept)
    for argument in arguments:
        rewriter.erase_argument(argument.parent_block, argument.index)
