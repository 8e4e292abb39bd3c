"""Dimensions of size 1 are dropped, with shape casts around the op that cancel against those of its neighbours."""

from collections.abc import Callable

from mlirlab.dialects import memref, tensor, vector
from mlirlab.dialects.memref.views import subview_type
from mlirlab.dialects.vector.building import Laid, contract, reshaped, transposed
from mlirlab.dialects.vector.transfers import Transfer
from mlirlab.ir import AffineMap, MemRefType, Op, Shape, Value, VectorType, shape_of
from mlirlab.passes.vectorize.raising import is_on_vectors, on_other_shape
from mlirlab.rewrite import Builder, Pattern, integer_of, pattern

Keeping = Callable[[Shape], list[int]]
"""Which dimensions of a shape stay. One always does, if there is one."""


def after_leading_ones(shape: Shape) -> list[int]:
    first = next((axis for axis, size in enumerate(shape) if size != 1), len(shape) - 1)
    return list(range(max(first, 0), len(shape)))


def before_trailing_ones(shape: Shape) -> list[int]:
    return list(range(len(after_leading_ones(shape[::-1]))))


def without_ones(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size != 1] or after_leading_ones(shape)


def _squeezed(build: Builder, value: Value, kept: list[int]) -> Value:
    return reshaped(build, value, [shape_of(value.type)[axis] for axis in kept])


def elementwise_squeezing(keeping: Keeping) -> Pattern:
    @pattern
    def squeeze_elementwise(op: Op, build: Builder) -> Value | None:
        """An elementwise op does not need dimensions of size 1."""
        if not is_on_vectors(op):
            return None
        shape = shape_of(op.result.type)
        if len(kept := keeping(shape)) == len(shape):
            return None
        operands = [_squeezed(build, operand, kept) for operand in op.operands]
        return reshaped(build, on_other_shape(build, op, operands), shape)

    return squeeze_elementwise


@pattern
def squeeze_transpose(op: vector.Transpose, build: Builder) -> Value | None:
    """A transpose does not need dimensions of size 1."""
    kept = without_ones(op.source.type.shape)
    if len(kept) == op.source.type.rank:
        return None
    order = [kept.index(axis) for axis in op.permutation if axis in kept]
    return reshaped(build, transposed(build, _squeezed(build, op.source, kept), order), op.result.type.shape)


@pattern
def squeeze_contraction(op: vector.Contraction, build: Builder) -> Value | None:
    """A contraction loses the first loop of its result, if that has one step."""
    shape = shape_of(op.acc.type)
    if len(shape) < 2 or shape[0] != 1 or op.is_masked or op.kind != "add":
        return None
    loop = op.indexing_maps[2].projected_dims[0]
    operands = (Laid(value, map.projected_dims) for value, map in zip(op.operands, op.indexing_maps))
    lhs, rhs, acc = (operand.slices(build, loop, 1)[0] for operand in operands)
    return reshaped(build, contract(build, lhs, rhs, acc).result, shape) if lhs.loops and rhs.loops else None


def _squeezed_transfer(build: Builder, op: Transfer, kept: list[int], **changes: object) -> Value | Op:
    """The transfer of only these dimensions of the vector."""
    type = op.vector_type.with_shape(op.vector_type.shape[lane] for lane in kept)
    changes["in_bounds"] = [op.in_bounds[lane] for lane in kept]
    if isinstance(op, vector.TransferWrite):
        return op.rebuilt(build, type, value=_squeezed(build, op.value, kept), **changes)
    return reshaped(build, op.rebuilt(build, type, **changes).result, op.vector_type.shape)


def _can_squeeze(op: Transfer, kept: list[int]) -> bool:
    """A dimension that is dropped can no longer be out of bounds, or masked off."""
    dropped = [lane for lane in range(op.vector_type.rank) if lane not in kept]
    if not dropped or op.is_masked or op.mask or isinstance(op.base.type.element, VectorType):
        return False
    return all(op.in_bounds[lane] for lane in dropped)


@pattern
def squeeze_leading_transfer(op: Transfer, build: Builder) -> Value | Op | None:
    """A transfer does not need leading dimensions of size 1."""
    kept = after_leading_ones(op.vector_type.shape)
    if not _can_squeeze(op, kept):
        return None
    map = AffineMap.of(len(op.indices), (op.permutation_map.results[lane] for lane in kept))
    return _squeezed_transfer(build, op, kept, permutation_map=map)


def subview_squeezing(keeping: Keeping) -> Pattern:
    @pattern
    def squeeze_memref(op: Transfer, build: Builder) -> Value | Op | None:
        """Dimensions of size 1 that a memref shares with the vector are dropped from both, by a subview."""
        base, count = op.base.type, op.vector_type.rank
        if not isinstance(base, MemRefType) or op.permutation_map != op.usual_map or count > base.rank:
            return None
        axes, first = keeping(base.shape), base.rank - count
        kept = [axis - first for axis in axes if axis >= first]
        dropped = [axis for axis in range(base.rank) if axis not in axes]
        if not kept or any(integer_of(op.indices[axis]) != 0 for axis in dropped) or not _can_squeeze(op, kept):
            return None
        window = (0,) * base.rank, tuple(tensor.sizes_of(build, op.base)), (1,) * base.rank
        view = build(memref.SubView, op.base, *window, type=subview_type(base, *window, axes))
        indices = [op.indices[axis] for axis in axes]
        return _squeezed_transfer(build, op, kept, base=view, indices=indices, permutation_map=None)

    return squeeze_memref
