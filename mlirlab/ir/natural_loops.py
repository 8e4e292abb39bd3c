"""The loops that branches make: a block that is jumped back to, and all the blocks on the way there."""

from typing import NamedTuple

from mlirlab.ir.dominance import predecessors, reverse_postorder
from mlirlab.ir.values import Block, Region, Value


class NaturalLoop(NamedTuple):
    """Control can only enter it at its header."""

    header: Block
    blocks: dict[Block, None]  # each after those that dominate it
    latches: list[Block]  # those that jump back to the header

    def captured(self) -> list[Value]:
        """The values from outside that it uses."""
        used = (operand for block in self.blocks for op in block for operand in op.operands)
        return [value for value in dict.fromkeys(used) if value.block not in self.blocks]


def natural_loops(region: Region) -> dict[Block, NaturalLoop]:
    """By header. A cycle that can be entered at several blocks is no such loop."""
    positions = {block: position for position, block in enumerate(reverse_postorder(region))}
    sources = {block: [one for one in some if one in positions] for block, some in predecessors(region).items()}
    loops = {}
    for header, position in positions.items():
        latches = [source for source in sources[header] if positions[source] >= position]
        inside, pending = {header}, list(latches)
        while pending:
            if (block := pending.pop()) not in inside:
                inside.add(block)
                pending += sources[block]
        if latches and region.entry not in inside:
            loops[header] = NaturalLoop(header, dict.fromkeys(sorted(inside, key=positions.__getitem__)), latches)
    return loops
