"""Prepares a region of several blocks, so that each can be treated like the body of a loop."""

from mlirlab.dialects import cf
from mlirlab.ir import Block, BranchLike, Region, Value, rewriter
from mlirlab.rewrite import Builder


def pass_as_arguments(region: Region, buffers: set[Value]) -> None:
    """No block is left to use one of these buffers from another. The new arguments are added to `buffers`."""
    needed = _needed_on_entry(region, buffers)
    for block in region.blocks:
        if isinstance(end := block.terminator, BranchLike):
            passed = enumerate(end.successors)
            end.set_successor_operands([[*end.successor_operands(k), *needed[target]] for k, target in passed])
    for block, values in needed.items():
        for value in values:
            argument = rewriter.add_argument(block, value.type, value.name)
            buffers.add(argument)
            for user in [user for user in value.users if block.ancestor_of(user)]:
                for position in (k for k, operand in enumerate(user.operands) if operand is value):
                    user.set_operand(position, argument)


def _needed_on_entry(region: Region, buffers: set[Value]) -> dict[Block, dict[Value, None]]:
    """For each block, the buffers from the region's other blocks that it or a later one uses."""
    ours = {value for value in buffers if value.parent_block.region is region}
    needed: dict[Block, dict[Value, None]] = {}
    for block in region.blocks:
        used = (operand for op in block for inner in op.walk() for operand in inner.operands)
        needed[block] = {value: None for value in used if value in ours and value.block is not block}
    has_grown = True
    while has_grown:
        has_grown = False
        for block in reversed(region.blocks):
            later = [value for successor in block.successors for value in needed[successor]]
            new = [value for value in later if value.block is not block and value not in needed[block]]
            needed[block].update(dict.fromkeys(new))
            has_grown |= bool(new)
    return needed


def branch_for_each_edge(end: BranchLike) -> list[BranchLike]:
    """A plain branch on each way out of a block, before which there is room for what that way alone must free."""
    if len(end.successors) == 1:
        return [end]
    block, branches = end.parent_block, []
    for position, target in enumerate(end.successors):
        edge = Block()
        rewriter.insert_blocks([edge], block.parent_region, after=block)
        build = Builder(edge, location=end.location)
        branches.append(build.op(cf.Branch, end.successor_operands(position), target=target))
        rewriter.set_successor(end, position, edge)
    end.set_successor_operands([()] * len(branches))
    return [*branches]
