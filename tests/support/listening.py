"""A copy of a program that is kept up to date only by what the rewriter announces."""

from mlirlab.ir import rewriter


def state_of(op):
    """All that a change to this op could alter, other than the names of values."""
    blocks = [[(block, [(arg, arg.type) for arg in block.args]) for block in region.blocks] for region in op.regions]
    return {
        "operands": list(op.operands),
        "results": list(op.results),
        "attributes or result types": op.signature(),
        "successors": list(op.successors),
        "blocks or their arguments": blocks,
    }


class Mirror(rewriter.Listener):
    def __init__(self, root):
        self.root = root
        self.states = {op: state_of(op) for op in root.walk()}
        self.homes = {op: op.block for op in root.walk()}
        self.unmoved = dict.fromkeys(root.walk())  # in their first order

    def inserted(self, op):
        for inner in op.walk():
            self.states[inner], self.homes[inner] = state_of(inner), inner.block
            self.unmoved.pop(inner, None)

    def modified(self, op):
        if op in self.states:
            self.states[op] = state_of(op)

    def erasing(self, op):
        for inner in op.walk():
            self.states.pop(inner, None)
            self.unmoved.pop(inner, None)

    def unannounced(self):
        """How the program differs from what was heard."""
        present = dict.fromkeys(self.root.walk())
        found = [f"{op.name} vanished" for op in self.states if op not in present]
        for op in present:
            if op not in self.states:
                found.append(f"{op.name} appeared")
            elif op.block is not self.homes[op]:
                found.append(f"{op.name} moved")
            else:
                now, heard = state_of(op), self.states[op]
                found += [f"{op.name} changed its {part}" for part in now if now[part] != heard[part]]
        if [op for op in present if op in self.unmoved] != [op for op in self.unmoved if op in present]:
            found.append("ops changed their order")
        return found
