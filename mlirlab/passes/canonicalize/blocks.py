"""Branches, blocks and block arguments."""

from collections.abc import Iterator
from typing import Any

from mlirlab.dialects import cf
from mlirlab.ir import MANY_BLOCKS, Block, Op, OpaqueOp, Region, Value
from mlirlab.ir.dominance import predecessors, reverse_postorder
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
    for region in op.regions if op.has(MANY_BLOCKS) and not isinstance(op, OpaqueOp) else ():
        if len(region.blocks) > 1 and all(isinstance(b.last, Branching) for b in region.blocks if b.successors):
            yield region


def _edges(region: Region) -> Iterator[tuple[Any, int, Block]]:
    return ((block.last, k, successor) for block in region.blocks for k, successor in enumerate(block.successors))


@pattern
def erase_unreachable_blocks(op: Op, build: Builder) -> Op | None:
    """No path leads to these blocks."""
    for region in _branching_regions(op):
        reachable = set(reverse_postorder(region))
        if len(reachable) < len(region.blocks):
            for dead in [inner for block in region.blocks if block not in reachable for inner in block]:
                dead.erase()
            region.blocks = [block for block in region.blocks if block in reachable]
            return op
    return None


@pattern
def merge_blocks(op: Op, build: Builder) -> Op | None:
    """A block that only one jump leads to joins the block that jumps."""
    for region in _branching_regions(op):
        sources, merged = predecessors(region), set()
        for block in region.blocks:
            while (
                isinstance(jump := block.last, cf.Branch)
                and len(sources[jump.target]) == 1
                and jump.target is not block
            ):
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
    def inputs(op: Op) -> list[Value]:
        if op.successors:
            return op.operands[: not isinstance(op, cf.Branch)]
        return [operand for inner in op.walk() for operand in inner.operands]

    incoming = _incoming(region)
    pending = [v for block in region.blocks for op in block if op is block.last or op.effects() for v in inputs(op)]
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in live and value.block.region is region:
            live.add(value)
            pending += inputs(value.owner) if isinstance(value.owner, Op) else incoming.get(value, [])
    return live


def _erase_arguments(region: Region, arguments: set[Value]) -> None:
    for branch in [block.last for block in region.blocks if block.successors]:
        pairs = (zip(block.args, branch.successor_operands(k)) for k, block in enumerate(branch.successors))
        branch.set_successor_operands([[value for arg, value in passed if arg not in arguments] for passed in pairs])
    for argument in arguments:
        argument.owner.erase_arg(argument.index)
