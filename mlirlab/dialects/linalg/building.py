"""For passes: building generics, and the sizes of their loops."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirlab.dialects import tensor
from mlirlab.dialects.linalg.loop_nest import Generic
from mlirlab.dialects.linalg.pointwise import Fill
from mlirlab.dialects.linalg.structured import Structured, Yield
from mlirlab.ir import DYNAMIC, AffineMap, Value, element_of
from mlirlab.ir.iteration import carried_loops
from mlirlab.rewrite import Builder


def generic(
    build: Builder,
    inputs: Sequence[Value],
    inits: Sequence[Value],
    maps: Sequence[AffineMap],
    fill_body: Callable[..., Any],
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


def generalize(build: Builder, op: Structured) -> Generic:
    """Build the `linalg.generic` that a structured op stands for."""
    fields: dict[str, Any] = {"indexing_maps": op.maps, "iterator_types": op.iterators, "body": op.body.clone()}
    return build.op(Generic, op.inputs, op.inits, types=[result.type for result in op.results], **fields)


def filled(build: Builder, sizes: Sequence[tensor.Size], value: Value) -> Value:
    """A tensor of these sizes that holds one value."""
    return build(Fill, [value], [tensor.empty(build, sizes, value.type)])


def loop_source(op: Structured, loop: int) -> tuple[Value, int]:
    """The first operand, and its dimension, that has the loop's length."""
    pairs = zip(op.operands, op.maps)
    return next((operand, map.plain_dims.index(loop)) for operand, map in pairs if loop in map.plain_dims)


def loop_sizes(build: Builder, op: Structured) -> list[tensor.Size]:
    """How far each loop runs: an int where any operand's type says so, or else a value."""
    return [
        tensor.size_of(build, *loop_source(op, loop)) if extent == DYNAMIC else extent
        for loop, extent in enumerate(op.extents)
    ]
