"""The ops of `tm_tensor` and `iree_linalg_ext` that torch-mlir makes of cumsum, index_put, sort and attention."""

import math
from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, iree_linalg_ext, scf, tensor, tm_tensor
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.iree_linalg_ext.attention import Attending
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

Indexed = tuple[Value, Sequence[int]]
"""A tensor, and the loop of each of its dimensions."""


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


class _Loops:
    """Builds generics on tensors that are each given with the loops of an attention op that index them."""

    def __init__(self, emit: Emitter, inputs: Sequence[Indexed]) -> None:
        self.emit = emit
        self.sizes = {loop: size for array, own in inputs for loop, size in zip(own, emit.sizes(array))}
        self.real = f64 if scalar_of(inputs[0][0].type) == f64 else f32

    def over(self, kept: Sequence[int], body: Callable[..., Number], *given: Indexed, start: float = 0) -> Indexed:
        """`body` takes an element of each tensor, and then the result so far. The loops that are not kept reduce."""
        used = list(dict.fromkeys([*kept, *(loop for _, own in given for loop in own)]))
        init = self.emit.filled([self.sizes[loop] for loop in kept], self.emit.constant(start, self.real))
        maps = [self._map(each, used) for each in (*given, (init, kept))]
        return self.emit.generic([array for array, _ in given], [init], maps, body)[0], kept

    def _map(self, indexed: Indexed, used: Sequence[int]) -> AffineMap:
        """A dimension of a mask may have the size 1, and be broadcast."""
        pairs = zip(indexed[1], shape_of(indexed[0].type))
        indices = [0 if size == 1 and self.sizes[loop] != 1 else dim(used.index(loop)) for loop, size in pairs]
        return AffineMap.of(len(used), indices)


@pattern
def attention_to_linalg(op: tm_tensor.Attention | iree_linalg_ext.Attention, build: Builder) -> Value:
    """Two contractions with a softmax between them, in f32 at least."""
    emit = Emitter(build)
    tensors = [(op.operands[position], map.projected_dims) for position, map in zip(op.tensors, op.maps)]
    query, key, value, *masks, (output, in_output) = tensors
    loops = _Loops(emit, [query, key, value])
    head = [loop for loop in query[1] if loop in key[1] and loop not in (*value[1], *in_output)]
    in_scores = [loop for loop in sorted({*query[1], *key[1]}) if loop not in head]
    in_rows = [loop for loop in in_scores if loop in in_output]
    scale = _scale(emit, op, product(loops.sizes[loop] for loop in head)).cast(loops.real)

    def add_product(a: Number, b: Number, total: Number) -> Number:
        return total + a.cast(loops.real) * b.cast(loops.real)

    def score(dot: Number, *others: Number) -> Number:
        return _adjusted(op, dot * scale, others[:-1], emit.position(len(in_scores)))

    def weight(x: Number, most: Number, _: Number) -> Number:
        return (x - most.equals(-math.inf).choose(0, most)).apply(math_ops.Exp)

    def share(x: Number, total: Number, _: Number) -> Number:
        return x / total.equals(0).choose(op.hidden_row_divisor, total)

    scores = loops.over(in_scores, score, loops.over(in_scores, add_product, query, key), *masks)
    weights = loops.over(in_scores, weight, scores, loops.over(in_rows, greater, scores, start=-math.inf))
    sums, totals = loops.over(in_output, add_product, weights, value), loops.over(in_rows, Number.__add__, weights)
    (shares, _), element = loops.over(in_output, share, sums, totals), scalar_of(output.type)
    return tensor.cast(build, emit.map([shares], emit.sizes(shares), element, lambda x: x.cast(element)), output.type)


def _adjusted(op: Attending, score: Number, masks: Sequence[Number], position: Sequence[Number]) -> Number:
    """After the op's body, if it has one, and its masks."""
    if op.regions and op.regions[0].blocks:
        body, emit = op.regions[0], score.emit
        (changed,) = emit.build.inline(body, [score.cast(scalar_of(body.args[0].type)).value])
        score = emit.number(changed).cast(score.element)
    for mask in masks:
        is_additive = isinstance(mask.element, FloatType)
        score = score + mask.cast(score.element) if is_additive else mask.differs(0).choose(score, -math.inf)
    return (position[-1] <= position[-2]).choose(score, -math.inf) if op.is_causal else score


def _scale(emit: Emitter, op: Attending, head_size: Size) -> Number:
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
