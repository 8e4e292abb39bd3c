"""Moving a pad out of loops: all its tiles are padded beforehand, each once, and stored one after another."""

from collections.abc import Sequence
from itertools import takewhile

from mlirlab.diagnostics import plural
from mlirlab.dialects import affine, linalg, scf, tensor
from mlirlab.dialects.tensor import Size
from mlirlab.ir import Op, Value, index
from mlirlab.ir.affine import dim, symbol
from mlirlab.ir.types import is_permutation
from mlirlab.ir.values import Copies
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.passes.restructure.bounds import largest
from mlirlab.passes.restructure.loops import trip_count
from mlirlab.passes.tile.tiles import SliceFields
from mlirlab.rewrite import Builder, Decline, integer_of, is_dead, replace


def hoist_pad(pad: tensor.Pad, loop_count: int, transpose: Sequence[int] = ()) -> Op | None:
    """Out of at most that many loops. Each tile is stored with its dimensions in the order of `transpose`."""
    around = takewhile(lambda op: isinstance(op, scf.For), pad.ancestors())
    loops = [op for op in around if isinstance(op, scf.For)][: max(loop_count, 0)][::-1]
    type = pad.result.type
    if not loops:
        raise Decline(f"it stands directly in no scf.for, or is to be hoisted by {plural(loop_count, 'loop')}")
    if not type.is_static:
        raise Decline(f"its result must have a static shape, but is {type}")
    if transpose and not is_permutation(transpose, type.rank):
        raise Decline(f"{list(transpose)} must name each dimension of {type} once")
    needed, varying = _what_it_needs(pad, loops)
    build = Builder.before(loops[0])
    try:
        counts = [_most_trips(build, loop, loops[0]) for loop in varying]
    except Decline:
        build.undo()
        raise
    packing = _PackingLoops(pad, loops, varying, needed, transpose)
    room = tensor.empty(build, [*counts, *packing.tile_type.shape], type.element) if varying else None
    tile = packing.fill(build, 0, room)
    build = Builder.before(pad)
    if varying:
        tile = build(tensor.ExtractSlice, tile, *packing.place(build, {}), type=packing.tile_type)
    if transpose:
        tile = linalg.transposed(build, tile, [transpose.index(axis) for axis in range(type.rank)])
    replace(pad, [tile])
    for op in reversed([op for op in loops[0].walk() if op in needed]):
        if is_dead(op):
            op.erase()
    return packing.copies[pad.result].defining_op


class _PackingLoops:
    """Copies of the loops that a pad varies with, which hold nothing but the pad and what it needs."""

    def __init__(
        self, pad: tensor.Pad, loops: list[scf.For], varying: list[scf.For], needed: set[Op], transpose: Sequence[int]
    ) -> None:
        self.pad, self.loops, self.varying, self.needed, self.transpose = pad, loops, varying, needed, transpose
        type = pad.result.type
        self.tile_type = type.with_shape(type.shape[axis] for axis in transpose or range(type.rank))
        self.copies: Copies = {}

    def place(self, build: Builder, copies: Copies) -> SliceFields:
        """Where the current tile is stored."""
        numbers, shape = [_trip_number(build, loop, copies) for loop in self.varying], self.tile_type.shape
        offsets: list[Size] = [*numbers, *[0] * len(shape)]
        return SliceFields(offsets, [*[1] * len(numbers), *shape], [1] * len(offsets))

    def fill(self, build: Builder, depth: int, tiles: Value | None) -> Value:
        """Build the loops from this depth on. Returns all the tiles; if the pad never varies, its one tile."""
        if depth == len(self.loops):
            tile = self.copies[self.pad.result]
            tile = linalg.transposed(build, tile, self.transpose) if self.transpose else tile
            return build(tensor.InsertSlice, tile, tiles, *self.place(build, self.copies)) if tiles else tile
        loop = self.loops[depth]
        if tiles is None or loop not in self.varying:
            return self._copy_body(build, depth, tiles)

        def body(inside: Builder, position: Value, carried: Value) -> Value:
            self.copies[loop.induction_variable] = position
            return self._copy_body(inside, depth, carried)

        bounds = [self.copies.get(bound, bound) for bound in (loop.lower, loop.upper, loop.step)]
        return build(scf.For, *bounds, [tiles], body=build.region([index, tiles.type], body, scf.Yield))

    def _copy_body(self, build: Builder, depth: int, tiles: Value | None) -> Value:
        for op in self.loops[depth].body.entry:
            if op in self.needed:
                build.clone(op, self.copies)
        return self.fill(build, depth + 1, tiles)


def _what_it_needs(pad: Op, loops: Sequence[scf.For]) -> tuple[set[Op], list[scf.For]]:
    """The ops inside the loops that the pad is computed from, and the loops with whose counter it varies."""
    counted = {loop.induction_variable: loop for loop in loops}
    needed, varying, pending = {pad}, set(), values_used_by(pad)
    while pending:
        value = pending.pop()
        maker = value.defining_op
        if maker in needed or not loops[0].body.defines(value):
            continue
        if value in counted:
            varying.add(counted[value])
            pending += [counted[value].lower, counted[value].upper, counted[value].step]
        elif maker is None:
            raise Decline(f"it reads {value}, which the loops change")
        elif maker.effects():
            raise Decline(f"it depends on {maker.name}, which touches memory")
        else:
            needed.add(maker)
            pending += values_used_by(maker)
    return needed, [loop for loop in loops if loop in varying]


def _most_trips(build: Builder, loop: scf.For, outermost: scf.For) -> Size:
    if loop.step.type != index:
        raise Decline("a loop around it does not count in index")
    inside = outermost.body.defines
    lower, step = (integer_of(bound) if inside(bound) else bound for bound in (loop.lower, loop.step))
    upper = largest(loop.upper) if inside(loop.upper) else loop.upper
    if lower is None or upper is None or step is None:
        raise Decline("nothing outside the loops bounds how often one of them runs")
    return trip_count(build, lower, upper, step)


def _trip_number(build: Builder, loop: scf.For, copies: Copies) -> Size:
    operands = [copies.get(value, value) for value in (loop.induction_variable, loop.lower, loop.step)]
    return affine.apply(build, (dim(0) - dim(1)) // symbol(0), operands)
