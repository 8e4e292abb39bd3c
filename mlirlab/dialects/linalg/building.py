"""For passes: building generics, and the sizes of their loops."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, tensor
from mlirlab.dialects.linalg.loop_nest import Generic
from mlirlab.dialects.linalg.pointwise import Fill
from mlirlab.dialects.linalg.structured import Index, Structured, Yield
from mlirlab.ir import AffineExpr, AffineMap, Value, element_of
from mlirlab.ir.affine import dim
from mlirlab.ir.iteration import carried_loops
from mlirlab.rewrite import Builder, replace


def generic(
    build: Builder,
    inputs: Sequence[Value],
    inits: Sequence[Value],
    maps: Sequence[AffineMap],
    fill_body: Callable[..., Value | Sequence[Value]],
) -> Generic:
    """`fill_body(build, *elements)` gets an element of each operand, and returns the value or values to yield.

    The iterator types follow from the maps.
    """
    carried = carried_loops(maps[len(inputs) :])
    iterators = ["reduction" if loop in carried else "parallel" for loop in range(maps[0].dim_count)]
    body = build.region([element_of(value.type) for value in (*inputs, *inits)], fill_body, Yield)
    for arg in body.args:
        arg.name = "in" if arg.index < len(inputs) else "out"
    return build.op(Generic, inputs, inits, indexing_maps=maps, iterator_types=iterators, body=body)


def index_at(build: Builder, place: AffineExpr) -> Value:
    """Inside a body: the value of an expression of the loops."""
    if place.is_constant:
        return arith.constant(build, place.constant)
    loops = sorted(place.dims)
    indices = [build(Index, dim=loop) for loop in loops]
    if place.dim is not None:
        return indices[0]
    from mlirlab.dialects import affine  # late, as it loads vector and memref

    renumbered = place.substitute([dim(loops.index(loop)) if loop in loops else 0 for loop in range(loops[-1] + 1)])
    return build(affine.Apply, indices, map=AffineMap.of(len(loops), [renumbered]))


def substitute_loops(op: Generic, places: Sequence[AffineExpr], origins: Sequence[int]) -> None:
    """Give the op new loops. The old loop `k` becomes `places[k]`; the new loop `k` is of the kind of `origins[k]`."""
    for index_op in op.index_ops():
        replace(index_op, [index_at(Builder.before(index_op), places[index_op.dim])])
    maps = [AffineMap.of(len(origins), (result.substitute(places) for result in map.results)) for map in op.maps]
    op.update(indexing_maps=maps, iterator_types=[op.iterators[loop] for loop in origins])


def filled(build: Builder, sizes: Sequence[tensor.Size], value: Value) -> Value:
    """A tensor of these sizes that holds one value."""
    return build(Fill, [value], [tensor.empty(build, sizes, value.type)])


def loop_source(op: Structured, loop: int) -> tuple[Value, int]:
    """The first operand, and its dimension, that has the loop's length."""
    return op.loop_source(loop)


def loop_sizes(build: Builder, op: Structured) -> list[int | Value]:
    """How far each loop runs: an int where any operand's type says so, or else a value."""
    return op.iteration_domain(build)
