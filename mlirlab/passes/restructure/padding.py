"""Padding the operands of an op, so that a tile whose size varies has a static one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlirlab.dialects import affine, arith, linalg, tensor
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.tensor import Size
from mlirlab.ir import DYNAMIC, AffineExpr, Array, Op, TensorType, Value, element_of, index, shape_of
from mlirlab.ir.affine import ceil_div, dim, symbol
from mlirlab.passes.restructure.bounds import largest_dimension
from mlirlab.passes.restructure.harmless import require_harmless
from mlirlab.rewrite import Builder, Decline


class Padded(NamedTuple):
    op: linalg.Structured
    pads: list[Op]
    results: list[Value]  # with the padding cut off again


def longest_run(op: linalg.Structured, loop: int) -> int | None:
    """A bound on the length of a loop, or None."""
    places = [
        (operand, map_.plain_dims.index(loop)) for operand, map_ in zip(op.operands, op.maps) if loop in map_.plain_dims
    ]
    bounds = [largest_dimension(*place) for place in places]
    return min((bound for bound in bounds if bound is not None), default=None)


def pad_op(
    build: Builder,
    op: linalg.Structured,
    multiples: Mapping[int, int],
    paddings: Sequence[Array],
    nofold: Sequence[int],
) -> Padded:
    """Build the op again, with each loop of `multiples` as long as it can ever be, rounded up to that multiple.

    An operand that needs no padding gets a pad only if `nofold` says so, which makes a contiguous copy of it.
    """
    if not op.is_on_tensors:
        raise Decline("only an op on tensors can be padded; promote is for memrefs")
    extents, lengths = op.extents, {}
    for loop, multiple in multiples.items():
        if not 0 <= loop < op.loop_count or multiple < 1:
            raise Decline(f"{op.name} has no loop d{loop}, or its multiple is not positive")
        bound = longest_run(op, loop)
        if bound is None and multiple == 1:
            raise Decline(f"nothing bounds the length of its loop d{loop}: tile it first")
        lengths[loop] = DYNAMIC if bound is None else ceil_div(bound, multiple) * multiple
    grown = [loop for loop, length in lengths.items() if length != extents[loop] or length == DYNAMIC]
    require_harmless(op, grown, paddings)

    domain = op.iteration_domain(build)
    for loop, length in lengths.items():
        rounded = symbol(0).ceildiv(multiples[loop]) * multiples[loop]
        domain[loop] = affine.apply(build, rounded, [domain[loop]]) if length == DYNAMIC else length
    operands, pads = list(op.operands), []
    for position, (operand, map_) in enumerate(zip(op.operands, op.maps)):
        targets = {axis: place for axis, place in enumerate(map_.results) if place.dims & lengths.keys()}
        must_copy = position < len(nofold) and bool(nofold[position] and map_.results)
        sizes = {axis: _room_for(build, operand, axis, place, domain) for axis, place in targets.items()}
        if must_copy or any(size != shape_of(operand.type)[axis] for axis, size in sizes.items()):
            pads.append(_padded(build, operand, sizes, paddings[position], must_copy))
            operands[position] = pads[-1].result
    padded = op.clone_onto(build, operands)
    return Padded(padded, pads, [_cut_to(build, result, init) for result, init in zip(padded.results, op.inits)])


def _room_for(build: Builder, operand: Value, axis: int, place: AffineExpr, domain: Sequence[Size]) -> Size:
    """The image of a convolution may be larger than the loops need."""
    if place.dim is not None:
        return domain[place.dim]
    last = place.substitute([dim(loop) - 1 if place.coefficient(loop) > 0 else 0 for loop in range(len(domain))])
    bound = largest_dimension(operand, axis)
    size = tensor.size_of(build, operand, axis) if bound is None else bound
    return affine.maximum(build, [last + 1, dim(len(domain))], [*domain, size])


def _padded(build: Builder, operand: Value, sizes: Mapping[int, Size], number: Array, nofold: bool) -> Op:
    type = operand.type_as(TensorType)
    high: list[Size] = [0] * type.rank
    for axis, size in sizes.items():
        high[axis] = affine.apply(build, dim(0) - dim(1), [size, tensor.size_of(build, operand, axis)])
    shape = static([sizes.get(axis, size) for axis, size in enumerate(type.shape)])
    value = arith.constant(build, number, element_of(type))
    body = build.region([index] * type.rank, lambda *_: value, tensor.Yield)
    return build.op(tensor.Pad, operand, [0] * type.rank, high, body=body, nofold=nofold, type=type.with_shape(shape))


def _cut_to(build: Builder, value: Value, like: Value) -> Value:
    sizes = tensor.sizes_of(build, like)
    return build(tensor.ExtractSlice, value, [0] * len(sizes), sizes, [1] * len(sizes), type=like.type)
