"""The ops of `tm_tensor` and `iree_linalg_ext` that torch-mlir makes of cumsum, index_put, sort and attention."""

import math
from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, iree_linalg_ext, scf, tensor, tm_tensor
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.iree_linalg_ext.base import Updating
from mlirlab.dialects.iree_linalg_ext.indexing import Scattering
from mlirlab.dialects.iree_linalg_ext.ordering import Sorting
from mlirlab.dialects.iree_linalg_ext.sequences import Scanning
from mlirlab.ir import AffineMap, FloatType, Op, Region, ShapedType, Value, f32, f64, index, scalar_of, shape_of
from mlirlab.ir.affine import dim
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, product
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, pattern


def _ranges(build: Builder, value: Value) -> list[tuple[tensor.Size, tensor.Size, tensor.Size]]:
    return [(0, size, 1) for size in tensor.sizes_of(build, value)]


def _with(indices: Sequence[Value], axis: int, position: Value) -> list[Value]:
    return [*indices[:axis], position, *indices[axis + 1 :]]


@pattern
def scan_to_loops(op: Scanning, build: Builder) -> Sequence[Value]:
    """Each step combines the running total with an element, and stores it twice."""
    source, axis = op.inputs[0], op.dimension

    def step(inside: Builder, at: list[Value], carried: Sequence[Value]) -> list[Value]:
        emit, (totals, last), row = Emitter(inside), carried, [*at[:axis], *at[axis + 1 :]]
        position, so_far = emit.number(at[axis]), inside(tensor.Extract, last, row)
        read = position if op.inclusive else greater(position - 1, 0)
        term = inside(tensor.Extract, source, _with(at, axis, read.value))
        (combined,) = inside.inline(op.body, [so_far, term])
        total = inside(arith.Select, position.equals(0).value, term if op.inclusive else so_far, combined)
        return [inside(tensor.Insert, total, totals, at), inside(tensor.Insert, total, last, row)]

    return loop_nest(build, _ranges(build, source), step, op.inits)


@pattern
def scatter_to_loops(op: Scattering, build: Builder) -> Sequence[Value]:
    """Each element of the updates is combined with the element that its indices name, in order."""
    if len(op.inputs) > 2:
        raise Decline("a scatter with a mask is not lowered")
    updates, indices = op.inputs
    whole = shape_of(op.inits[0].type)
    rank = op.batch_rank(shape_of(updates.type), shape_of(indices.type), whole)
    columns = shape_of(indices.type)[rank:]

    def update(inside: Builder, at: list[Value], carried: Sequence[Value]) -> list[Value]:
        emit = Emitter(inside)
        batch, within = list(map(emit.number, at[:rank])), list(map(emit.number, at[rank:]))
        places: list[Size] = [*[0] * (len(whole) - len(within)), *within]
        for column, axis in enumerate(op.dimension_map or range(math.prod(columns))):
            places[axis] = emit.extract(indices, [*batch, column] if columns else batch).cast(index) + places[axis]
        place = [emit.index(each).value for each in places]
        pair = [inside(tensor.Extract, updates, at), inside(tensor.Extract, carried[0], place)]
        return [inside(tensor.Insert, *inside.inline(op.body, pair), carried[0], place)]

    return loop_nest(build, _ranges(build, updates), update, op.inits)


@pattern
def sort_to_loops(op: Sorting, build: Builder) -> Sequence[Value]:
    """An insertion sort: each element changes places with those before it, for as long as it precedes them."""

    def insert(inside: Builder, at: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        emit, types = Emitter(inside), [index, *(value.type for value in carried)]

        def neighbours(position: Value) -> list[list[Value]]:
            earlier = greater(emit.number(position) - 1, 0).value
            return [_with(at, op.dimension, position), _with(at, op.dimension, earlier)]

        def must_move(position: Value, *rows: Value) -> None:
            places = neighbours(position)
            forward, backward = (_precedes(emit, op.body, rows, pair) for pair in (places, places[::-1]))
            go_on = (emit.number(position) > 0) & forward & (backward ^ 1)
            emit.build.op(scf.Condition, go_on.value, [position, *rows])

        def swap(position: Value, *rows: Value) -> list[Value]:
            here, earlier = neighbours(position)
            pairs = [[emit.build(tensor.Extract, row, place) for place in (here, earlier)] for row in rows]
            moved = [emit.build(tensor.Insert, pair[0], row, earlier) for pair, row in zip(pairs, rows)]
            return [
                earlier[op.dimension],
                *(emit.build(tensor.Insert, b, row, here) for (_, b), row in zip(pairs, moved)),
            ]

        regions = {"before": emit.region(types, must_move, None), "after": emit.region(types, swap)}
        return inside.op(scf.While, [at[op.dimension], *carried], types=types, type=None, **regions).results[1:]

    return loop_nest(build, _ranges(build, op.inits[0]), insert, op.inputs or op.inits)


def _precedes(emit: Emitter, body: Region, rows: Sequence[Value], places: Sequence[Sequence[Value]]) -> Number:
    elements = [emit.build(tensor.Extract, row, place) for row in rows for place in places]
    return emit.number(emit.build.inline(body, elements)[0])


@pattern
def attention_to_linalg(op: tm_tensor.Attention | iree_linalg_ext.Attention, build: Builder) -> Value:
    """Two contractions with a softmax between them, in f32 at least."""
    emit, arrays = Emitter(build), [op.operands[position] for position in op.tensors]
    loops = [tuple(map.projected_dims) for map in op.maps]
    (query, key, value, *masks, output), (in_query, in_key, in_value, *in_masks, in_output) = arrays, loops
    sizes = {loop: size for array, own in zip(arrays[:3], loops) for loop, size in zip(own, emit.sizes(array))}
    head = [loop for loop in in_query if loop in in_key and loop not in (*in_value, *in_output)]
    in_scores = tuple(loop for loop in sorted({*in_query, *in_key}) if loop not in head)
    in_rows = tuple(loop for loop in in_scores if loop in in_output)
    real = f64 if scalar_of(query.type) == f64 else f32

    def over(
        kept: Sequence[int], start: float, body: Callable[..., Number], *given: tuple[Value, Sequence[int]]
    ) -> Value:
        """`body` takes an element of each tensor that is given with its loops, and then the result so far."""
        used = list(dict.fromkeys([*kept, *(loop for _, own in given for loop in own)]))
        maps = [_broadcasting(array, own, used, sizes) for array, own in given]
        init = emit.filled([sizes[loop] for loop in kept], emit.constant(start, real))
        return emit.generic(
            [array for array, _ in given], [init], [*maps, AffineMap.projection(len(used), range(len(kept)))], body
        )[0]

    def score(dot: Number, *rest: Number) -> Number:
        scaled = dot * _scale(emit, op, product(sizes[loop] for loop in head)).cast(real)
        if op.regions and op.regions[0].blocks:
            given = scaled.cast(scalar_of(op.regions[0].args[0].type))
            scaled = emit.number(emit.build.inline(op.regions[0], [given.value])[0]).cast(real)
        for mask in rest[:-1]:
            scaled = (
                scaled + mask.cast(real)
                if isinstance(mask.element, FloatType)
                else mask.differs(0).choose(scaled, -math.inf)
            )
        *_, row, column = emit.position(len(in_scores))
        return (column <= row).choose(scaled, -math.inf) if op.is_causal else scaled

    def add_product(a: Number, b: Number, total: Number) -> Number:
        return total + a.cast(real) * b.cast(real)

    def weight(x: Number, most: Number, _: Number) -> Number:
        return (x - most.equals(-math.inf).choose(0, most)).apply(math_ops.Exp)

    dots = over(in_scores, 0, add_product, (query, in_query), (key, in_key))
    scores = over(in_scores, 0, score, (dots, in_scores), *zip(masks, in_masks))
    most = over(in_rows, -math.inf, greater, (scores, in_scores))
    weights = over(in_scores, 0, weight, (scores, in_scores), (most, in_rows))
    totals = over(in_rows, 0, Number.__add__, (weights, in_scores))
    sums = over(in_output, 0, add_product, (weights, in_scores), (value, in_value))
    shares = over(
        in_output,
        0,
        lambda x, total, _: x / total.equals(0).choose(op.hidden_row_divisor, total),
        (sums, in_output),
        (totals, in_rows),
    )
    element = scalar_of(output.type)
    return tensor.cast(build, emit.map([shares], emit.sizes(shares), element, lambda x: x.cast(element)), output.type)


def _broadcasting(array: Value, own: Sequence[int], used: Sequence[int], sizes: dict[int, Size]) -> AffineMap:
    """A dimension of a mask may have the size 1."""
    pairs = zip(own, shape_of(array.type))
    return AffineMap.of(len(used), [0 if size == 1 != sizes[loop] else dim(used.index(loop)) for loop, size in pairs])


def _scale(emit: Emitter, op: tm_tensor.Attention | iree_linalg_ext.Attention, head_size: Size) -> Number:
    if given := [value for value in op.inputs if not isinstance(value.type, ShapedType)]:
        return emit.number(given[0])
    if isinstance(head_size, Number):
        raise Decline("the length of its queries must be static, or else its scale given")
    return emit.constant(op.default_scale(head_size), f64)


@compiler_pass("convert-linalg-ext-to-loops")
def convert_linalg_ext_to_loops(root: Op, journal: Journal) -> None:
    """Turns `scan`, `scatter` and `sort` of `tm_tensor` and `iree_linalg_ext` into loops on tensors, and `attention`
    into linalg ops."""
    patterns = [scan_to_loops, scatter_to_loops, sort_to_loops, attention_to_linalg]
    expand(root, patterns, journal, lambda op: isinstance(op, Updating) and op.is_on_tensors)
