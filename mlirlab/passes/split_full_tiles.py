"""Where tiles do not divide, each has a size such as `min(6, n - i)`, though only the last is any smaller.

LLVM unrolls only loops of a known length, and a masked store is slow even if every lane is on. So the full tiles get
code of their own:

    rows = min(6, n - i); work(rows)     becomes     if (rows == 6) work(6) else work(rows)
"""

import math

from mlirlab.dialects import affine, arith, linalg, memref, scf, vector
from mlirlab.dialects.vector.building import both
from mlirlab.ir import Block, Op, ScalarType, Value, VectorType, rewriter
from mlirlab.passes.common.scopes import is_available_at
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal

_MOST_POINTS = 1024  # a larger tile has loops that are long enough as they are

FullSizes = dict[Value, int]
"""What each size is in a full tile."""


@compiler_pass("split-full-tiles")
def split_full_tiles(root: Op, journal: Journal) -> None:
    """After bufferization: a small tile that may be cut short, or masked, gets a twin whose sizes are constants.

    An `scf.if` chooses the twin for each tile that is full.
    """
    tiles: dict[Block, FullSizes] = {}
    for op in root.walk():
        sizes = {size: full for size in _sizes_of(op) if (full := _full_size(size))}
        if math.prod(sizes.values()) <= _MOST_POINTS and (last := _last_made(sizes)):
            tiles.setdefault(last.parent_block, {}).update(sizes)
    # One that holds another is left, or the code would double at each level.
    around = {op.block for block in tiles for op in (block.parent_op, *block.parent_op.ancestors())}
    for block, sizes in tiles.items():
        if block not in around and isinstance(block.parent, scf.For | scf.Forall) and (last := _last_made(sizes)):
            _split_after(last, sizes, journal)


def _sizes_of(op: Op) -> list[Value]:
    if isinstance(op, vector.CreateMask):
        return list(op.sizes)
    views = [operand.owner for operand in op.operands] if isinstance(op, linalg.Structured) else []
    return [
        size for view in views if isinstance(view, memref.SubView) for size in view.sizes if isinstance(size, Value)
    ]


def _full_size(size: Value) -> int | None:
    limits = size.owner.map.results if isinstance(size.owner, affine.Min) else ()
    return min((limit.constant for limit in limits if limit.is_constant), default=None)


def _last_made(sizes: FullSizes) -> Op | None:
    """The op that makes the last of these sizes, unless branches lie between them."""
    makers = [size.defining_op for size in sizes if size.defining_op]
    return next((op for op in makers if all(size.owner is op or is_available_at(size, op) for size in sizes)), None)


def _split_after(last: Op, sizes: FullSizes, journal: Journal) -> None:
    """All that follows the last size goes into both branches."""
    *ops, end = last.parent_block.ops
    work = ops[ops.index(last) + 1 :]
    results = [value for op in work for value in op.results if any(user in value.users for user in end.walk())]
    if not all(isinstance(value.type, ScalarType | VectorType) for value in results):
        return
    journal.match(last, "split_full_tiles", "A full tile runs a copy of the code, in which its sizes are constants.")
    build = Builder.before(end)
    copies = {size: arith.constant(build, full) for size, full in sizes.items()}
    is_full = None
    for size, full in copies.items():
        is_full = both(build, is_full, build(arith.CmpI, size, full, predicate="eq"))
    # These may have been hoisted out of the loop.
    hoisted = dict.fromkeys(
        value.owner
        for op in work
        for inner in op.walk()
        for value in inner.operands
        if isinstance(value.owner, vector.CreateMask | memref.SubView) and is_available_at(value, last)
    )

    def full_tile(inside: Builder) -> list[Value]:
        for op in (*hoisted, *work):
            inside.clone(op, copies)
        return [copies[value] for value in results]

    twin, original = build.region([], full_tile, scf.Yield), build.region([], lambda _: results, scf.Yield)
    types = [value.type for value in results]
    choice = build.op(scf.If, is_full, types=types, then_region=twin, else_region=original)
    for op in work:
        rewriter.move_before(op, original.entry.terminator)
    for user in end.walk():
        for position, value in enumerate(user.operands):
            if value in results:
                user.set_operand(position, choice.results[results.index(value)])
