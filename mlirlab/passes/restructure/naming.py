"""The named op that a `linalg.generic` is. Each candidate is built, and kept if its loops and its body are the same."""

from collections.abc import Hashable, Iterator, Sequence

from mlirlab.analysis.dependences import has_overlap
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import linalg
from mlirlab.dialects.linalg.sliding import Sliding
from mlirlab.ir import COMMUTATIVE, AffineMap, Op, Value
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, Decline, Reordering, replace

Candidate = tuple[type[linalg.Named], Sequence[Value], dict[str, object]]
"""A class, its inputs and its attributes."""

_LONGEST_BODY = 10  # in ops; no named op has more
_POINTWISE = (linalg.Fill, linalg.Copy, linalg.Exp, linalg.Add, linalg.Sub, linalg.Mul, linalg.Div)


def specialize(op: linalg.Generic) -> Op:
    build = Builder.before(op)
    for cls, inputs, attributes in _candidates(op) if len(op.inits) == 1 else ():
        if len(inputs) != cls.input_count:
            continue
        try:
            named = build.insert(cls({"inputs": inputs, "inits": op.inits, **attributes}, location=op.location))
            named.verify()
        except MLIRError:
            build.undo()
            continue
        if _is_same(op, named):
            replace(op, named.results)
            return named
        build.undo()
    raise Decline("it is no copy, fill, broadcast, transpose, exp, +, -, *, /, matmul, convolution or pooling")


def _candidates(op: linalg.Generic) -> Iterator[Candidate]:
    yielded, output = op.body.yielded[0], op.output_maps[0]
    if not op.body.defines(yielded):
        yield linalg.Fill, [yielded], {}
    for cls in _POINTWISE:
        yield cls, op.inputs, {}
        yield cls, op.inputs[::-1], {}
    if not output.is_projected_permutation or not op.inputs:
        return
    if output.is_permutation:
        read = op.maps[0].plain_dims
        yield (
            linalg.Transpose,
            op.inputs,
            {"permutation": [read.index(loop) for loop in output.plain_dims if loop in read]},
        )
        yield (
            linalg.Broadcast,
            op.inputs,
            {"dimensions": [k for k, loop in enumerate(output.plain_dims) if loop not in read]},
        )
    maps = _in_output_order(op)
    for cast in ("cast_signed", "cast_unsigned"):
        if _is_matmul(maps):
            yield (
                linalg.Matmul if op.loop_count == 3 else linalg.BatchMatmul,
                op.inputs,
                {"indexing_maps": maps, "cast": cast},
            )
    spatial = [index for index in maps[0].results if len(index.dims) == 2]
    steps = [[index.coefficient(loop) for loop in sorted(index.dims)] for index in spatial]
    if steps:
        strides, dilations = zip(*steps)
        for sliding in (*linalg.Convolution.__subclasses__(), *linalg.Pooling.__subclasses__()):
            yield sliding, op.inputs, {"strides": strides, "dilations": dilations}


def _is_matmul(maps: Sequence[AffineMap]) -> bool:
    """With a batch in front or not, and with either factor transposed."""
    count = maps[0].dim_count
    if len(maps) != 3 or count not in (3, 4) or len(maps[2].results) != count - 1:
        return False
    *batch, m, n, k = range(count)
    lhs, rhs = (list(map_.plain_dims) for map_ in maps[:2])
    return lhs in ([*batch, m, k], [*batch, k, m]) and rhs in ([*batch, k, n], [*batch, n, k])


def _in_output_order(op: linalg.Structured) -> list[AffineMap]:
    """Its maps, with the loops numbered as the output has them. Reductions follow, in their order if that matters."""
    reductions = op.carried_loops
    if op.reordering() is not Reordering.FORBIDDEN:
        reductions = [loop for map_ in op.maps[::-1] for loop in map_.projected_dims if loop in reductions]
    order = list(dict.fromkeys([*op.output_maps[0].projected_dims, *reductions, *range(op.loop_count)]))
    places = [dim(order.index(loop)) for loop in range(op.loop_count)]
    return [AffineMap.of(op.loop_count, (index.substitute(places) for index in map_.results)) for map_ in op.maps]


def _is_same(op: linalg.Generic, named: linalg.Named) -> bool:
    if op.index_ops() or any(inner.effects() or inner.regions for inner in op.body.entry):
        return False
    if len(op.body.entry.ops) > _LONGEST_BODY or (has_overlap(op) and list(op.maps) != list(named.maps)):
        return False
    maps, named_maps = _in_output_order(op), _in_output_order(named)
    if maps[-1] != named_maps[-1] or (isinstance(named, Sliding) and maps != named_maps):
        return False
    return _formula(op, maps, op.body.yielded[0]) == _formula(named, named_maps, named.body.yielded[0])


def _formula(op: linalg.Structured, maps: Sequence[AffineMap], value: Value) -> Hashable:
    """Equal for two values that are computed alike from the same elements."""
    maker = value.defining_op
    if not op.body.defines(value):
        return value, ()
    if maker is None:
        return op.operands[value.index], maps[value.index].results
    operands = [_formula(op, maps, operand) for operand in maker.operands]
    return maker.signature(), value.index, frozenset(operands) if maker.has(COMMUTATIVE) else tuple(operands)
