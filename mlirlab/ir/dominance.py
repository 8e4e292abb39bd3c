"""Which blocks of a region every path must pass through to reach another."""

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
    """For each reachable block, those that it immediately dominates (after Cooper, Harvey and Kennedy)."""
    order = reverse_postorder(region)
    rank = {block: position for position, block in enumerate(order)}
    sources = predecessors(region)
    parent = {region.entry: region.entry}

    def common_ancestor(first: Block, second: Block) -> Block:
        while first is not second:
            if rank[first] > rank[second]:
                first = parent[first]
            else:
                second = parent[second]
        return first

    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            dominator, *others = (source for source in sources[block] if source in parent)
            for other in others:
                dominator = common_ancestor(dominator, other)
            changed |= parent.get(block) is not dominator
            parent[block] = dominator

    tree: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order[1:]:
        tree[parent[block]].append(block)
    return tree
