"""Which blocks of a region every path must pass through to reach another."""

from collections import defaultdict

from mlirlab.ir.values import Block, Region


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each after all the blocks that dominate it."""
    order, seen = [], {region.entry}
    stack = [(region.entry, iter(region.entry.successors))]
    while stack:
        block, successors = stack[-1]
        following = next((successor for successor in successors if successor not in seen), None)
        if following:
            seen.add(following)
            stack.append((following, iter(following.successors)))
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def predecessors(region: Region) -> dict[Block, list[Block]]:
    found: dict[Block, list[Block]] = {block: [] for block in region.blocks}
    for block in region.blocks:
        for successor in block.successors:
            found[successor].append(block)
    return found


def dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """For each reachable block, those that it immediately dominates."""
    order = reverse_postorder(region)
    tree: dict[Block, list[Block]] = {block: [] for block in order}
    if len(order) > 1:
        dominators = _immediate_dominators(region)
        for block in order[1:]:
            tree[dominators[block]].append(block)
    return tree


def _immediate_dominators(region: Region) -> dict[Block, Block]:
    """After Lengauer and Tarjan, whose time is nearly linear however many blocks branch to one.

    Blocks go by their number in a depth-first search. A block's semidominator is the earliest block that has a path to
    it through later blocks only.
    """
    blocks, parent = _depth_first(region)
    number = {block: position for position, block in enumerate(blocks)}
    sources = predecessors(region)
    semidominator = list(range(len(blocks)))
    dominator = [0] * len(blocks)
    waiting: dict[int, list[int]] = defaultdict(list)  # blocks, by their semidominator
    forest = _Forest(semidominator)
    for block in reversed(range(1, len(blocks))):
        for source in sources[blocks[block]]:
            if source in number:
                best = forest.best_above(number[source])
                semidominator[block] = min(semidominator[block], semidominator[best])
        waiting[semidominator[block]].append(block)
        forest.link(parent[block], block)
        for below in waiting.pop(parent[block], ()):
            best = forest.best_above(below)
            dominator[below] = best if semidominator[best] < semidominator[below] else parent[block]
    for block in range(1, len(blocks)):
        if dominator[block] != semidominator[block]:
            dominator[block] = dominator[dominator[block]]
    return {block: blocks[position] for block, position in zip(blocks, dominator)}


def _depth_first(region: Region) -> tuple[list[Block], list[int]]:
    """The reachable blocks in the order of first visit, and the number of the block from which each was reached."""
    reached_from: dict[Block, int] = {}
    pending = [(region.entry, 0)]
    while pending:
        block, source = pending.pop()
        if block not in reached_from:
            pending += [(successor, len(reached_from)) for successor in block.successors]
            reached_from[block] = source
    return list(reached_from), list(reached_from.values())


class _Forest:
    """The part of the search tree that has been dealt with. A path in it is shortened once it has been walked."""

    def __init__(self, semidominator: list[int]) -> None:
        self._semidominator = semidominator
        self._ancestor: dict[int, int] = {}
        self._best = list(range(len(semidominator)))

    def link(self, parent: int, child: int) -> None:
        self._ancestor[child] = parent

    def best_above(self, block: int) -> int:
        """The block with the earliest semidominator on the path from this one up to, but without, its root."""
        path = []
        step = block
        while self._ancestor.get(step) in self._ancestor:
            path.append(step)
            step = self._ancestor[step]
        for step in reversed(path):
            above = self._ancestor[step]
            if self._semidominator[self._best[above]] < self._semidominator[self._best[step]]:
                self._best[step] = self._best[above]
            self._ancestor[step] = self._ancestor[above]
        return self._best[block]
