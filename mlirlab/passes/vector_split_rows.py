"""LLVM keeps a vector in registers from one block to the next only if its length is a power of two.

It would take a `vector<24xf32>` apart into 24 scalars on every trip of a loop. As a `vector<3x8xf32>`, it stays whole.
"""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import arith, ub, vector
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.dialects.vector.loads import Consecutive
from mlirlab.ir import TERMINATOR, LoopLike, Op, RegionBranch, Type, Value, VectorType, rewriter, shape_of
from mlirlab.ir.attributes import attribute_data
from mlirlab.passes.lower_vectors import lower_vectors
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import ConversionBuilder, ConversionTarget, Journal, TypeConverter, apply_conversion, pattern

_SHORTEST_PIECE = 4


def _in_pieces(type: Type) -> Type | None:
    if not isinstance(type, VectorType) or not type.rank:
        return None
    *outer, length = type.shape
    piece = length & -length  # the greatest power of two that divides it
    return type.with_shape([*outer, length // piece, piece]) if _SHORTEST_PIECE <= piece < length else None


@pattern
def split_in_place(op: Op, build: ConversionBuilder) -> Op | None:
    """What treats all lanes alike, or only passes rows on, means the same on the pieces."""
    is_splat = isinstance(op, vector.Broadcast) and not isinstance(op.source.type, VectorType)
    picks_rows = isinstance(op, vector.Extract) and len(op.position) < op.source.type.rank
    places_rows = isinstance(op, vector.Insert) and len(op.position) < op.dest.type.rank
    is_control = isinstance(op.parent if op.has(TERMINATOR) else op, RegionBranch) and not op.successors
    if is_splat or picks_rows or places_rows or is_control or isinstance(op, Elementwise | ub.Poison):
        return build.convert_in_place(op)
    return None


@pattern
def split_constant(op: arith.Constant, build: ConversionBuilder) -> Value:
    """The same numbers in the new shape."""
    type = build.converted_type(op.result.type)
    return arith.constant(build, np.reshape(attribute_data(op.value), shape_of(type)), type)


@pattern
def split_access(op: Consecutive, build: ConversionBuilder) -> Sequence[Value] | None:
    """One load or store for each piece."""
    rows = [value for value in op.operands if isinstance(value.type, VectorType)]
    row = (op.results or rows)[0].type_as(VectorType)
    is_packed = isinstance(op, vector.ExpandLoad | vector.CompressStore)
    if is_packed or row.rank != 1 or not op.indices or isinstance(op.base.type.element, VectorType):
        return None
    count, length = shape_of(build.converted_type(row))
    loaded = [build(ub.Poison, type=build.converted_type(result.type)) for result in op.results]
    for number in range(count):
        start = build(arith.AddI, op.indices[-1], arith.constant(build, number * length))
        piece = build.clone(op, {value: build(vector.Extract, build.converted(value), [number]) for value in rows})
        piece.update(indices=[*op.indices[:-1], start], alignment=None)
        for result in piece.results:
            rewriter.set_type(result, result.type_as(VectorType).with_shape([length]))
            loaded = [build(vector.Insert, result, loaded[0], [number])]
    return loaded


@compiler_pass("vector-split-rows")
def vector_split_rows(root: Op, journal: Journal) -> None:
    """After `lower-vectors`: if a loop carries a row whose length is no power of two, such as 24, such rows are cut
    into pieces whose length is one."""
    carried = (result for op in root.walk() if isinstance(op, LoopLike) for result in op.results)
    if any(_in_pieces(result.type) for result in carried):
        types = TypeConverter(_in_pieces, cast=lambda build, value, type: build(vector.ShapeCast, value, type=type))
        target = ConversionTarget(legal_if={Op: types.is_legal})
        patterns = [split_in_place, split_constant, split_access]
        apply_conversion(root, target, patterns, Journal(), types=types, required=False)  # the others keep their rows
        journal.match(root, "split_rows", "Rows are cut into pieces whose length is a power of two.")
        lower_vectors(root, journal)
