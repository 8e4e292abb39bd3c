"""For passes: building vectors and taking them apart. Each helper builds nothing where its answer exists already."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from mlirlab.caps import limits
from mlirlab.dialects import arith, scf, vector
from mlirlab.dialects.vector.dialect import vector_or_scalar
from mlirlab.dialects.vector.origins import Position, origin_of
from mlirlab.dialects.vector.reductions import combiner_class
from mlirlab.ir import AffineMap, Op, Region, Shape, Type, Value, VectorType, element_of, i1, shape_of
from mlirlab.rewrite import Builder, constant_of


def require_few_parts(build: Builder, count: int) -> None:
    if count > limits.grown_ops:
        error = limits.exceeded("grown_ops", f"this op on vectors would become {count:,} ops", build.location)
        error.hint = "tile before vectorizing, so that a vector is about as large as the registers"
        raise error


def positions(build: Builder, shape: Shape) -> Iterator[Position]:
    """In row-major order, for a caller that builds an op for each."""
    require_few_parts(build, math.prod(shape))
    return product(*map(range, shape))


def zeros(build: Builder, type: Type) -> Value:
    return arith.constant(build, 0, type)


def extract(build: Builder, whole: Value, position: Position) -> Value:
    """The element or the smaller vector at a position, taken from where it first appeared."""
    type = vector_or_scalar(shape_of(whole.type)[len(position) :], element_of(whole.type))
    whole, position = origin_of(whole, position)
    if not isinstance(whole.type, VectorType) or (whole.type.rank and not position):
        return broadcast(build, whole, type)
    if (data := constant_of(whole)) is not None:
        return broadcast(build, arith.constant(build, data[position], _part_type(whole.type, position)), type)
    return broadcast(build, build(vector.Extract, whole, position), type)


def _part_type(whole: VectorType, position: Position) -> Type:
    return vector_or_scalar(whole.shape[len(position) :], whole.element)


def insert(build: Builder, part: Value, whole: Value, position: Position) -> Value:
    return part if part.type == whole.type else build(vector.Insert, part, whole, position)


def assembled(build: Builder, type: VectorType, depth: int, part_at: Callable[[Position], Value]) -> Value:
    """The vector that holds `part_at(position)` at each position of its first `depth` dimensions."""
    if depth == type.rank:
        return from_scalars(build, type, part_at)
    require_few_parts(build, math.prod(type.shape[:depth]))

    def nested(position: Position) -> Value:
        """One dimension at a time, since a long chain of inserts is slow to look through."""
        if len(position) == depth:
            return part_at(position)
        whole = zeros(build, _part_type(type, position))
        for at in range(type.shape[len(position)]):
            whole = build(vector.Insert, nested((*position, at)), whole, [at])
        return whole

    return nested(())


def from_rows(build: Builder, type: VectorType, row_at: Callable[[Position], Value]) -> Value:
    """A *row* is a 1-D vector along the last dimension."""
    return assembled(build, type, type.rank - 1, row_at)


def from_scalars(build: Builder, type: VectorType, scalar_at: Callable[[Position], Value]) -> Value:
    require_few_parts(build, type.size)
    if type.rank == 0:
        return build(vector.Broadcast, scalar_at(()), type=type)

    def row_at(position: Position) -> Value:
        scalars = [scalar_at((*position, lane)) for lane in range(type.shape[-1])]
        return build(vector.FromElements, scalars, type=row_type(type))

    return from_rows(build, type, row_at)


def row_type(type: VectorType) -> VectorType:
    return type.with_shape(type.shape[-1:])


def broadcast(build: Builder, value: Value, type: Type) -> Value:
    return value if value.type == type else build(vector.Broadcast, value, type=type)


def reshaped(build: Builder, value: Value, shape: Sequence[int]) -> Value:
    if shape_of(value.type) == tuple(shape):
        return value
    return build(vector.ShapeCast, value, type=VectorType(tuple(shape), element_of(value.type)))


def transposed(build: Builder, value: Value, permutation: Sequence[int]) -> Value:
    if isinstance(value.owner, vector.Transpose):
        return transposed(build, value.owner.source, [value.owner.permutation[axis] for axis in permutation])
    if list(permutation) == sorted(permutation):
        return value
    return build(vector.Transpose, value, permutation=permutation)


def rearranged(build: Builder, value: Value, found: Sequence[int], wanted: Sequence[int]) -> Value:
    """A vector whose dimensions run along the loops `found`, transposed to run along `wanted`."""
    return transposed(build, value, [found.index(loop) for loop in wanted])


def picked(build: Builder, row: Value, lanes: Sequence[int]) -> Value:
    """These lanes of a 1-D vector."""
    if list(lanes) == list(range(shape_of(row.type)[0])):
        return row
    return build(vector.Shuffle, row, row, mask=list(lanes))


def combine(build: Builder, kind: str, lhs: Value, rhs: Value) -> Value:
    """`kind` is as in `vector.kind`."""
    return build(combiner_class(kind, element_of(lhs.type)), lhs, rhs)


def where(build: Builder, mask: Value | None, value: Value, otherwise: Value) -> Value:
    return value if mask is None else build(arith.Select, mask, value, otherwise)


def both(build: Builder, first: Value | None, second: Value | None) -> Value | None:
    """Of two masks or conditions. None stands for true."""
    if first is None or second is None:
        return first or second
    return build(arith.AndI, first, second)


def mask_for(build: Builder, sizes: Sequence[Value | int], shape: Sequence[int]) -> Value | None:
    """The mask of the first `sizes` lanes of a vector of this shape, or None if that is surely all of them."""
    if list(sizes) == list(shape):
        return None
    counts = [size if isinstance(size, Value) else arith.constant(build, size) for size in sizes]
    return build(vector.CreateMask, counts, type=VectorType(tuple(shape), i1))


def masked(build: Builder, mask: Value | None, op: Op) -> Op:
    """Put an op that was just built into a `vector.mask`, which then stands for it."""
    if mask is None:
        return op
    body = build.region([], lambda inside: inside.insert(op).results, vector.Yield)
    return build.op(vector.Mask, mask, None, body=body, types=[result.type for result in op.results])


def guarded(
    build: Builder, condition: Value | None, then: Callable[[Builder], Sequence[Value]], otherwise: Sequence[Value]
) -> Sequence[Value]:
    """What `then` builds, if the condition holds or is None."""
    if condition is None:
        return then(build)
    taken = build.region([], then, scf.Yield)
    skipped = build.region([], lambda _: otherwise, scf.Yield) if otherwise else Region()
    types = [value.type for value in otherwise]
    return build.op(scf.If, condition, types=types, then_region=taken, else_region=skipped).results


class Laid(NamedTuple):
    """A vector, and the loop that each of its dimensions runs along."""

    value: Value
    loops: tuple[int, ...]

    def along(self, build: Builder, loops: Sequence[int]) -> Value:
        return rearranged(build, self.value, self.loops, loops)

    def slices(self, build: Builder, loop: int, count: int) -> list["Laid"]:
        """What each step of a loop sees of it."""
        if loop not in self.loops:
            return [self] * count
        others = tuple(other for other in self.loops if other != loop)
        leading = self.along(build, (loop, *others))
        return [Laid(extract(build, leading, (step,)), others) for step in range(count)]


def contract(build: Builder, lhs: Laid, rhs: Laid, acc: Laid) -> vector.Contraction:
    """`acc += lhs * rhs`, summed over the loops that `acc` lacks. The loops keep their order, and are renumbered."""
    loops = sorted({*lhs.loops, *rhs.loops, *acc.loops})
    maps = [AffineMap.projection(len(loops), map(loops.index, operand.loops)) for operand in (lhs, rhs, acc)]
    iterators = ["parallel" if loop in acc.loops else "reduction" for loop in loops]
    return build.op(vector.Contraction, lhs.value, rhs.value, acc.value, indexing_maps=maps, iterator_types=iterators)
