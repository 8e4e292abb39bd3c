"""Tiling, of any op that is `Tileable`. `distribute-workgroups` and the tiling explorer build on the same parts:

legality.py   which loops can be tiled without changing the answer
loops.py      the loops around the tiles
tiles.py      one tile: the op on slices of its operands
fusion.py     producers, cut to the slices that a tile reads
nests.py      all of these together, for one op

The pass does what it can of a request. The steps of a schedule do all that they are asked, or decline:

exact.py      tiling and splitting
reductions.py partial sums for each tile, which are merged afterwards
pulling.py    producers, moved into loops that exist already
layouts.py    a part of a pad, a pack or an unpack
"""

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.dialects import linalg
from mlirlab.ir import Op
from mlirlab.ir.registry import all_ops, find_op
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.tile.legality import require_options
from mlirlab.passes.tile.nests import tile_op
from mlirlab.rewrite import Builder, Journal, Tileable, erase_dead_ops, replace

_CANDIDATES = (Tileable, linalg.Composite)


@compiler_pass("tile")
def tile(
    module: Op,
    journal: Journal,
    sizes: tuple[int, ...],
    order: tuple[int, ...] = (),
    fuse: bool = False,
    forall: bool = False,
    op: tuple[str, ...] = (),
) -> None:
    """Cuts each linalg op, and any other tileable op, into tiles: loops around the same op on slices of its operands.

    `sizes` has a tile size for each loop; 0, or none, leaves a loop whole. `order` lists loops from the outermost.
    `fuse` computes an op's operands inside its loops, a tile at a time. `forall` makes one `scf.forall` of the
    parallel loops. `op` names the ops to tile, as in `op=linalg.matmul`.
    """
    require_options(sizes, order)
    kinds = tuple(map(_op_class, op)) or _CANDIDATES
    chosen: list[Op] = [found for found in module.walk() if isinstance(found, kinds)]
    if not chosen:
        journal.remark(module, f"it holds no {' or '.join(op) or 'linalg op'} to tile")
    while chosen and any(sizes):
        last = chosen.pop()  # consumers first, so that they can take in their producers
        if module not in last.ancestors():
            continue  # it has been fused into one
        if isinstance(last, linalg.Composite) and last.is_on_tensors:
            chosen += _decomposed(last, journal)
        elif isinstance(last, Tileable):
            tile_op(last, sizes, order, fuse, forall, journal)
        else:
            journal.remark(last, "it is not one loop nest, and only on tensors can it be taken apart")
    erase_dead_ops(module)


def _op_class(name: str) -> type[Op]:
    found = find_op(name if "." in name else f"linalg.{name}")
    if found is None or not issubclass(found, _CANDIDATES):
        known = [known for known, cls in all_ops().items() if issubclass(cls, _CANDIDATES)]
        raise MLIRError(f"tile: {name} is not a linalg op with loops, nor Tileable", hint=did_you_mean(name, known))
    return found


def _decomposed(op: linalg.Composite, journal: Journal) -> list[Op]:
    """An op such as softmax is several loop nests, each of which is tiled."""
    journal.match(op, "decompose", "The op comes apart into simple loop nests.")
    build = Builder.before(op)
    replace(op, [op.decompose(build)])
    return [part for part in build.built if isinstance(part, Tileable)]
