"""Lowering the ops that only move elements about."""

from functools import partial

from mlirlab.dialects import tensor, tosa
from mlirlab.dialects.tosa.layout import THE_REST
from mlirlab.ir import AffineMap, Value, index
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, product, refined
from mlirlab.passes.hlo.movement import pad, reshape, reverse, transpose
from mlirlab.passes.tosa_to_linalg.lowering import entries, lowering
from mlirlab.runtime.numerics import same


@lowering
def lower_identity(op: tosa.Identity, emit: Emitter) -> Value:
    """An identity is its operand."""
    return op.input


@lowering
def lower_reshape(op: tosa.Reshape, emit: Emitter) -> Value:
    """A reshape becomes `collapse_shape`, `expand_shape`, or both."""
    sizes = refined(entries(emit, op.shape), op.result.type)
    if THE_REST in sizes:
        given = product(size for size in sizes if size != THE_REST)
        sizes[sizes.index(THE_REST)] = product(emit.sizes(op.input)) // given
    return reshape(emit, op.input, sizes)


@lowering
def lower_transpose(op: tosa.Transpose, emit: Emitter) -> Value:
    """A transpose becomes a generic that reads through the inverse permutation."""
    return transpose(emit, op.input, op.perms)


@lowering
def lower_reverse(op: tosa.Reverse, emit: Emitter) -> Value:
    """A reverse becomes a generic that reads from the other end."""
    return reverse(emit, op.input, [op.axis])


@lowering
def lower_slice(op: tosa.Slice, emit: Emitter) -> Value:
    """tosa.slice -> tensor.extract_slice"""
    starts = entries(emit, op.start)
    boxes = zip(emit.sizes(op.input), starts, entries(emit, op.size))
    sizes = [extent - start if size == THE_REST else size for extent, start, size in boxes]
    return emit.slice(op.input, starts, refined(sizes, op.result.type))


@lowering
def lower_tile(op: tosa.Tile, emit: Emitter) -> Value:
    """A broadcast puts each count of copies before its dimension, and a reshape merges the two."""
    pairs = list(zip(entries(emit, op.multiples), emit.sizes(op.input)))
    loops: list[Size] = []
    own_loops = []
    for count, size in pairs:
        loops += [size] if count == 1 else [count, size]
        own_loops.append(len(loops) - 1)
    copies = emit.map([op.input], loops, op.element, same, [AffineMap.projection(len(loops), own_loops)])
    return reshape(emit, copies, refined([count * size for count, size in pairs], op.result.type))


@lowering
def lower_concat(op: tosa.Concat, emit: Emitter) -> Value:
    """tosa.concat -> tensor.concat"""
    return emit.build(tensor.Concat, op.inputs, dim=op.axis)


@lowering
def lower_pad(op: tosa.Pad, emit: Emitter) -> Value:
    """tosa.pad -> tensor.pad"""
    amounts, value = entries(emit, op.padding), emit.only_element(op.pad_const)
    return pad(emit, op.input, value, amounts[::2], amounts[1::2], [0] * op.input.type.rank)


@lowering
def lower_gather(op: tosa.Gather, emit: Emitter) -> Value:
    """The indices are an input of the generic, and the body extracts what they name."""

    def fetch(row: Number) -> Number:
        batch, _, channel = emit.position(3)
        return emit.extract(op.values, [batch, row.cast(index), channel])

    sizes = [*emit.sizes(op.indices), emit.sizes(op.values)[2]]
    return emit.map([op.indices], sizes, op.element, fetch, [AffineMap.projection(3, [0, 1])])


@lowering
def lower_scatter(op: tosa.Scatter, emit: Emitter) -> list[Value]:
    """A scatter becomes two loops, which insert one row at a time."""
    batches, count, channels = emit.sizes(op.input)

    def insert_row(batch: Number, k: Number, values: Value) -> Value:
        row = emit.slice(op.input, [batch, k, 0], [1, 1, channels])
        return emit.insert_slice(row, values, [batch, emit.extract(op.indices, [batch, k]).cast(index), 0])

    return emit.loop(batches, [op.values], lambda batch, values: emit.loop(count, [values], partial(insert_row, batch)))
