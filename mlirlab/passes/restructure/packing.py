"""Data tiling: each operand is laid out tile by tile, and the op gets a loop inside the tile for each packed loop."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mlirlab.dialects import affine, arith, linalg, tensor
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.dialects.tensor import Size
from mlirlab.ir import DYNAMIC, AffineMap, Array, Op, ScalarType, Value, element_of, monoid_of, rewriter
from mlirlab.ir.affine import dim, symbol
from mlirlab.ir.types import is_permutation
from mlirlab.passes.linalg_interchange import reorder_loops
from mlirlab.passes.restructure.harmless import require_harmless
from mlirlab.passes.tile.layouts import unpack_like
from mlirlab.passes.tile.legality import MAY_ROUND, reordering_on_request
from mlirlab.passes.tile.loops import ceil_divided
from mlirlab.rewrite import Builder, Decline, Journal, Reordering, replace


def pack_op(op: linalg.Structured, sizes: Mapping[int, Size], journal: Journal) -> linalg.Generic:
    """The new loops come after the old ones, in the same order, and so do the new dimensions of each operand."""
    _require_packable(op, sizes)
    uneven = [loop for loop, size in sizes.items() if not _divides(size, op.extents[loop])]
    paddings = _harmless_paddings(op, uneven)
    if set(sizes) & set(op.carried_loops[:-1]):
        _allow_reordering(op, journal)
    journal.match(op, "pack", "The operands are laid out tile by tile.")
    build = Builder.before(op)
    inner = {loop: op.loop_count + position for position, loop in enumerate(sizes)}
    operands, maps, packs = list(op.operands), [], {}
    for position, (operand, map_, number) in enumerate(zip(op.operands, op.maps, paddings)):
        loops = [loop for loop in sizes if loop in map_.plain_dims]
        maps.append(AffineMap.of(op.loop_count + len(sizes), [*map_.results, *(dim(inner[loop]) for loop in loops)]))
        if loops:
            padding = None
            if number is not None and any(loop in uneven for loop in loops):
                padding = arith.constant(build, number, element_of(operand.type))
            tiles = {map_.plain_dims.index(loop): sizes[loop] for loop in loops}
            packs[position] = _packed(build, operand, padding, tiles)
            operands[position] = packs[position].result
    inputs, inits = operands[: len(op.inputs)], operands[len(op.inputs) :]
    packed = linalg.generic(build, inputs, inits, maps, lambda inside, *elements: inside.inline(op.body, elements))
    for index_op in [index_op for index_op in packed.index_ops() if index_op.dim in sizes]:
        before, loop = Builder.before(index_op), index_op.dim
        start = before(arith.MulI, before(linalg.Index, dim=loop), tensor.size_value(before, sizes[loop]))
        replace(index_op, [before(arith.AddI, start, before(linalg.Index, dim=inner[loop]))])
    results = []
    for position, result in enumerate(packed.results, len(op.inputs)):
        pack = packs.get(position)
        results.append(unpack_like(build, pack, result, pack.source).result if pack else result)
    replace(op, results)
    return packed


def contraction_loops(op: linalg.Structured) -> list[list[int]]:
    """The loops in each role of a batch of matmuls, which follows from the operands that they index: batch, m, n, k."""
    if len(op.inputs) != 2 or len(op.inits) != 1:
        raise Decline("a contraction has two inputs and one output")
    indexed = [[loop in map_.plain_dims for map_ in op.maps] for loop in range(op.loop_count)]
    roles = [[True, True, True], [True, False, True], [False, True, True], [True, True, False]]
    return [[loop for loop, pattern in enumerate(indexed) if pattern == role] for role in roles]


def pack_matmul_inside(
    op: linalg.Structured, sizes: Sequence[Size], multiples: Sequence[int], order: Sequence[int], journal: Journal
) -> linalg.Generic:
    """Pack the last m, n and k loops, which become the innermost, at the positions that `order` gives them.

    A loop whose size is 0 and that has a multiple is packed as one tile, of its length rounded up to that.
    """
    _, *roles = contraction_loops(op)
    if not all(roles):
        raise Decline("it holds no matmul: it lacks a loop m, n or k")
    chosen = [loops[-1] for loops in roles]
    inner = [chosen[order.index(position)] for position in range(3)]
    new_order = [*(loop for loop in range(op.loop_count) if loop not in chosen), *inner]
    build, tiles = Builder.before(op), {}
    for loop, size, multiple in zip(chosen, sizes, multiples or [0] * 3):
        if multiple:
            size = affine.apply(build, symbol(0).ceildiv(multiple) * multiple, [op.loop_size(build, loop)])
        if size != 0:
            tiles[loop] = size
    _require_packable(op, tiles)
    _harmless_paddings(op, [loop for loop, size in tiles.items() if not _divides(size, op.extents[loop])])
    if len(op.carried_loops) > 1:
        _allow_reordering(op, journal)
    by_new_loop = {position: tiles[loop] for position, loop in enumerate(new_order) if loop in tiles}
    return pack_op(reorder_loops(op, new_order), by_new_loop, journal)


def _divides(size: Size, extent: int) -> bool:
    return size == 1 or (isinstance(size, int) and extent != DYNAMIC and extent % size == 0)


def _require_packable(op: linalg.Structured, sizes: Mapping[int, Size]) -> None:
    if not op.is_on_tensors or op.effects():
        raise Decline("only an op on tensors, that touches no memory, can be packed")
    for map_ in op.maps:
        for loop in sizes:
            indices = [index for index in map_.results if loop in index.dims]
            if indices not in ([], [dim(loop)]):
                raise Decline(f"its loop d{loop} cannot be packed, because it indexes an operand as in {map_}")


def _allow_reordering(op: linalg.Structured, journal: Journal) -> None:
    consequence = reordering_on_request(op)
    if consequence is Reordering.FORBIDDEN:
        raise Decline("it would reorder the steps of a reduction, whose order matters")
    if consequence is Reordering.MAY_ROUND:
        journal.remark(op, MAY_ROUND)


def _harmless_paddings(op: linalg.Structured, loops: Sequence[int]) -> Sequence[Array | None]:
    """Zeros, as in MLIR, unless those would change the answer: a maximum is padded with the least number."""
    elements = [element_of(operand.type) for operand in op.operands]
    scalars = [element for element in elements if isinstance(element, ScalarType)]
    if not loops:
        return [None] * len(elements)
    if len(scalars) < len(elements):
        raise Decline("only tensors of numbers can be padded")
    candidates: list[list[Array]] = [[np.asarray(number, type.dtype) for type in scalars] for number in (0, 1)]
    for combiner in filter(None, combiners(op)):
        if monoid := monoid_of(combiner):
            pairs = zip(scalars, candidates[0])
            candidates.append([monoid.neutral(type) if type == combiner.result.type else zero for type, zero in pairs])
    reasons = []
    for paddings in candidates:
        try:
            require_harmless(op, loops, paddings)
        except Decline as reason:
            reasons.append(reason)
        else:
            return paddings
    raise reasons[0]


def _packed(build: Builder, source: Value, padding: Value | None, tiles: Mapping[int, Size]) -> linalg.Pack:
    sizes = tensor.sizes_of(build, source)
    for axis, tile in tiles.items():
        sizes[axis] = ceil_divided(build, sizes[axis], tile)
    room = tensor.empty(build, [*sizes, *tiles.values()], element_of(source.type))
    return build.op(linalg.Pack, source, room, padding, list(tiles.values()), inner_dims_pos=list(tiles))


Item = TypeVar("Item")


def _permuted(items: Sequence[Item], order: Iterable[int]) -> list[Item]:
    """No order leaves them as they are."""
    return [items[position] for position in order] or list(items)


class Transposed(NamedTuple):
    op: linalg.Generic
    pack: linalg.Pack
    unpack: linalg.UnPack | None


def transpose_pack(
    target: linalg.Pack | linalg.UnPack, op: linalg.Structured, outer: Sequence[int], inner: Sequence[int]
) -> Transposed:
    """Reorder the outer dimensions, or those inside a tile, of one packed operand of the op."""
    pack, unpack = _pack_and_unpack(target, op)
    rank, tile_rank = pack.source.type.rank, len(pack.inner_dims_pos)
    for name, order, count in (("outer_perm", outer, rank), ("inner_perm", inner, tile_rank)):
        if order and not is_permutation(order, count):
            raise Decline(f"{name} must name each of {count} dimensions once, but is {list(order)}")
    position, build = op.operands.index(pack.result), Builder.before(pack)
    order = [*_permuted(range(rank), outer), *_permuted(range(rank, rank + tile_rank), inner)]
    room = tensor.empty(build, _permuted(tensor.sizes_of(build, pack.dest), order), pack.source.type.element)
    new_pack = build.op(
        linalg.Pack,
        pack.source,
        room,
        pack.padding_value,
        _permuted(pack.inner_tiles, inner),
        inner_dims_pos=_permuted(pack.inner_dims_pos, inner),
        outer_dims_perm=_permuted(pack.outer_dims_perm or range(rank), outer) if outer else pack.outer_dims_perm,
    )
    generic, maps = linalg.generalize(Builder.before(op), op), list(op.maps)
    maps[position] = AffineMap.of(op.loop_count, _permuted(maps[position].results, order))
    generic.set_operand(position, new_pack.result)
    generic.update(indexing_maps=maps)
    new_unpack = None
    if unpack:
        result = generic.results[unpack.source.index]
        rewriter.set_type(result, new_pack.result.type)
        new_unpack = unpack_like(Builder.before(unpack), new_pack, result, unpack.dest)
        replace(unpack, new_unpack.results)
    replace(op, generic.results)
    pack.erase()
    return Transposed(generic, new_pack, new_unpack)


def _pack_and_unpack(
    target: linalg.Pack | linalg.UnPack, op: linalg.Structured
) -> tuple[linalg.Pack, linalg.UnPack | None]:
    if isinstance(target, linalg.UnPack) and target.source.owner is not op:
        raise Decline(f"the unpack does not read the result of {op.name}")
    pack = op.destination_of(target.source).owner if isinstance(target, linalg.UnPack) else target
    if not isinstance(pack, linalg.Pack) or not pack.results or pack.result.users != {op: 1}:
        raise Decline(f"it needs a pack whose one use is by {op.name}")
    if pack.result not in op.inits:
        return pack, None
    users = list(op.results[op.inits.index(pack.result)].users)
    unpack = users[0] if len(users) == 1 else None
    if not isinstance(unpack, linalg.UnPack) or (unpack.groups, unpack.inner_tiles) != (pack.groups, pack.inner_tiles):
        raise Decline("the pack is of an output, so the result must go only to an unpack of the same layout")
    return pack, unpack


def lower_relayout(op: linalg.Pack | linalg.UnPack) -> list[Op]:
    """Replace it by a pad or a slice, a reshape and a transpose, and return what was built."""
    if not op.is_on_tensors:
        raise Decline("it must be on tensors")
    build = Builder.before(op)
    result = tensor.cast(build, op.decompose(build), op.dest.type)
    if isinstance(op, linalg.UnPack):
        result = build(linalg.Copy, [result], [op.dest])
    replace(op, [result])
    return build.built
