"""Branches, blocks and block arguments."""

from collections.abc import Iterator
from typing import Any

from mlirlab.dialects import cf
from mlirlab.ir import MANY_BLOCKS, Block, Op, OpaqueOp, Region, Value, rewriter
from mlirlab.ir.dominance import predecessors, reverse_postorder
from mlirlab.passes.common.edits import erase_unreachable
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.rewrite import Builder, constant_of, pattern

Branching = cf.Branch | cf.CondBranch | cf.Switch


@pattern
def resolve_branch(op: cf.CondBranch | cf.Switch, build: Builder) -> Op | None:
    """A branch that can go only one way becomes a jump."""
    selector = constant_of(op.operands[0])
    ways = {(block, tuple(op.successor_operands(k))) for k, block in enumerate(op.successors)}
    if selector is None and len(ways) > 1:
        return None
    taken = 0 if selector is None else op.semantics()(selector, (), ())
    return build.op(cf.Branch, op.successor_operands(taken), target=op.successors[taken])


def _branching_regions(op: Op) -> Iterator[Region]:
    """Those with several blocks, joined only by branches that are understood."""
    if op.has(MANY_BLOCKS) and not isinstance(op, OpaqueOp):
        for region in op.regions:
            branches = (block.last for block in region.blocks if block.successors)
            if len(region.blocks) > 1 and all(isinstance(branch, Branching) for branch in branches):
                yield region


def _edges(region: Region) -> Iterator[tuple[Any, int, Block]]:
    return ((block.last, k, successor) for block in region.blocks for k, successor in enumerate(block.successors))


@pattern
def erase_unreachable_blocks(op: Op, build: Builder) -> Op | None:
    """No path leads to these blocks."""
    return op if any(map(erase_unreachable, _branching_regions(op))) else None


@pattern
def merge_blocks(op: Op, build: Builder) -> Op | None:
    """A block that only one jump leads to joins the block that jumps."""
    for region in _branching_regions(op):
        sources, merged = predecessors(region), set()
        for block in region.blocks:
            while isinstance(jump := block.last, cf.Branch):
                if len(sources[jump.target]) > 1 or jump.target is block:
                    break
                for argument, value in zip(jump.target.args, jump.values):
                    argument.replace_with(value)
                jump.erase()
                for moved in jump.target:
                    block.insert(moved)
                merged.add(jump.target)
        if merged:
            region.blocks = [block for block in region.blocks if block not in merged]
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
    for branch, position, block in _edges(region):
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
        if isinstance(op, cf.CondBranch | cf.Switch):
            pending.append(op.operands[0])  # what a branch passes on is live only if its argument is
        elif not op.successors and (op is op.block.last or op.effects()):
            pending += values_used_by(op)
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in live and value.block.region is region:
            live.add(value)
            pending += values_used_by(value.owner) if isinstance(value.owner, Op) else incoming.get(value, [])
    return live


def _erase_arguments(region: Region, arguments: set[Value]) -> None:
    for branch in [block.last for block in region.blocks if block.successors]:
        kept = []
        for position, block in enumerate(branch.successors):
            passed = zip(block.args, branch.successor_operands(position))
            kept.append([value for argument, value in passed if argument not in arguments])
        branch.set_successor_operands(kept)
    for argument in arguments:
        rewriter.erase_argument(argument.owner, argument.index)
