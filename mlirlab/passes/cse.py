"""Common subexpression elimination."""

from collections.abc import Hashable

from mlirlab.dialects.linalg import Structured
from mlirlab.ir import COMMUTATIVE, DECLARATION, READS, TERMINATOR, WRITES, Block, Op, Region, Value
from mlirlab.ir.dominance import dominator_tree
from mlirlab.passes.common.scopes import is_transparent
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, erase_dead_ops, replace

Known = dict[Hashable, Op]


@compiler_pass("cse")
def cse(root: Op, journal: Journal) -> None:
    """Computes each value once: an op that repeats an earlier one is replaced by it."""
    for region in root.regions:
        _visit_region(region, {}, journal)
    erase_dead_ops(root)


def _visit_region(region: Region, known: Known, journal: Journal) -> None:
    """An op can reuse only what dominates it, so go down the dominator tree and forget on the way back up."""
    tree = dominator_tree(region) if region.blocks else {}
    pending: list[Block | list[Hashable]] = list(region.blocks[:1])  # a block to visit, or the keys to forget
    while pending:
        item = pending.pop()
        if isinstance(item, Block):
            pending += [_visit_block(item, known, journal), *tree[item]]
        else:
            for key in item:
                del known[key]


def _visit_block(block: Block, known: Known, journal: Journal) -> list[Hashable]:
    """Returns the keys that it added to `known`."""
    added = []
    reads: Known = {}  # a read can be reused only until something writes
    for op in block:
        for region in op.regions:
            _visit_region(region, _inherited(op, known), journal)
        effects = op.effects()
        if effects & WRITES:
            reads.clear()
        only_reads = not effects & ~READS
        if not only_reads or not op.results or op.has(TERMINATOR | DECLARATION):
            continue
        table = reads if effects else known
        key = _key(op, {})
        if key in table:
            journal.match(op, "reuse_earlier_op", "An earlier op computes the same value.")
            replace(op, table[key].results)
        else:
            table[key] = op
            if not effects:
                added.append(key)
    return added


def _inherited(op: Op, known: Known) -> Known:
    # Inside a second structured op, `linalg.index` means another loop.
    is_nested = isinstance(op, Structured) and any(isinstance(outer, Structured) for outer in op.ancestors())
    return known if is_transparent(op) and not is_nested else {}


def _key(op: Op, local: dict[Value | Block, int]) -> Hashable:
    """Equal for equal computations. What the op's own regions define is known by position."""
    for region in op.regions:
        for block in region.blocks:
            local[block] = len(local)
            for value in (*block.args, *(result for inner in block for result in inner.results)):
                local[value] = len(local)
    operands = [local.get(operand, operand) for operand in op.operands]
    regions = tuple(tuple(_block_key(block, local) for block in region.blocks) for region in op.regions)
    inputs = frozenset(operands) if op.has(COMMUTATIVE) and len(operands) == 2 else tuple(operands)
    return op.signature(), inputs, regions, tuple(map(local.get, op.successors))


def _block_key(block: Block, local: dict[Value | Block, int]) -> Hashable:
    return tuple(arg.type for arg in block.args), tuple(_key(op, local) for op in block)
