"""The vector ops that `lower-vectors` leaves. LLVM's vectors have one dimension, so more become arrays of rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from mlirlab.dialects import llvm, ub, vector
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.dialects.llvm.accesses import element_pointer
from mlirlab.dialects.memref.combiners import COMBINERS
from mlirlab.dialects.vector.building import positions, row_type
from mlirlab.dialects.vector.loads import Access
from mlirlab.ir import FloatType, MemRefType, Op, Type, Value, VectorType, i64, rewriter, scalar_of, shape_of
from mlirlab.ir.types import row_major_strides
from mlirlab.passes.to_llvm.building import Position, assembled, constant, member
from mlirlab.passes.to_llvm.descriptors import (
    ALLOCATED,
    Descriptor,
    alignment,
    as_value,
    described,
    in_memory,
    load,
    narrowed,
    store,
    widened,
)
from mlirlab.passes.to_llvm.types import lowered, stored
from mlirlab.rewrite import Builder, ConversionBuilder, Decline, pattern


def row_positions(build: Builder, type: Type) -> Iterator[Position]:
    return positions(build, shape_of(type)[:-1])


def has_rows(op: Op) -> bool:
    return any(isinstance(result.type, VectorType) and result.type.rank > 1 for result in op.results)


def _require_one_row(*values: Value) -> None:
    if any(isinstance(value.type, VectorType) and value.type.rank > 1 for value in values):
        raise Decline("it works on several rows at once: run lower-vectors first")


@pattern
def row_by_row(op: Elementwise, build: Builder) -> list[Value]:
    """An elementwise op on several rows becomes one op for each."""
    wholes = [build(ub.Poison, type=result.type) for result in op.results]
    for at in row_positions(build, op.results[0].type):
        rows = {value: build(vector.Extract, value, at) for value in op.operands if shape_of(value.type)}
        for result in build.clone(op, rows).results:
            rewriter.set_type(result, row_type(result.type_as(VectorType)))
            result.name = None
            wholes[result.index] = build(vector.Insert, result, wholes[result.index], at)
    return wholes


def _place(
    build: ConversionBuilder, type: VectorType, position: Sequence[int | Value]
) -> tuple[Position, Value | None]:
    """A position as that of a row, or of several; and the lane in the row, if it goes that far."""
    outer = position[: max(type.rank - 1, 0)]
    rows = tuple(number for number in outer if isinstance(number, int))
    if len(rows) < len(outer):
        raise Decline("its row is known only at run time: run lower-vectors first")
    lane = position[-1] if position else 0
    if len(position) < type.rank:
        return rows, None
    return rows, build.converted(lane) if isinstance(lane, Value) else constant(build, lane)


@pattern
def lower_extract(op: vector.Extract, build: ConversionBuilder) -> Value:
    """A row is a member of an array, and a lane is an element of that."""
    rows, lane = _place(build, op.source.type, op.position)
    part = member(build, build.converted(op.source), rows)
    if lane is None:
        return part
    element = build(llvm.ExtractElement, part, lane)
    return _row_of(build, [element]) if isinstance(op.result.type, VectorType) else element


@pattern
def lower_insert(op: vector.Insert, build: ConversionBuilder) -> Value:
    """insert -> insertelement into the row, and insertvalue of the row"""
    rows, lane = _place(build, op.dest.type, op.position)
    part, whole = build.converted(op.source), build.converted(op.dest)
    if lane:
        element = build(llvm.ExtractElement, part, constant(build, 0)) if isinstance(part.type, VectorType) else part
        part = build(llvm.InsertElement, member(build, whole, rows), element, lane)
    return build(llvm.InsertValue, whole, part, position=rows) if rows else part


def _row_of(build: Builder, elements: Sequence[Value], length: int = 0) -> Value:
    row = build(llvm.Poison, type=VectorType((length or len(elements),), elements[0].type))
    for lane, element in enumerate(elements):
        row = build(llvm.InsertElement, row, element, constant(build, lane))
    return row


@pattern
def lower_from_elements(op: vector.FromElements, build: ConversionBuilder) -> Value:
    """One insertelement for each lane."""
    elements, length = build.converted(op.elements), row_type(op.result.type).size
    rows = (_row_of(build, elements[start : start + length]) for start in range(0, len(elements), length))
    return assembled(build, lowered(op.result.type), zip(row_positions(build, op.result.type), rows))


def _splat(build: Builder, scalar: Value, length: int) -> Value:
    first = _row_of(build, [scalar], length)
    return build(llvm.ShuffleVector, first, first, mask=[0] * length)


@pattern
def lower_broadcast(op: vector.Broadcast, build: ConversionBuilder) -> Value:
    """The scalar goes into lane 0, and a shuffle copies that lane."""
    if isinstance(op.source.type, VectorType):
        raise Decline("its source is a vector: run lower-vectors first")
    row = _splat(build, build.converted(op.source), row_type(op.result.type).size)
    return assembled(build, lowered(op.result.type), ((at, row) for at in row_positions(build, op.result.type)))


@pattern
def lower_shuffle(op: vector.Shuffle, build: ConversionBuilder) -> Value:
    """LLVM shuffles two vectors of one length, so the shorter is padded first."""
    _require_one_row(op.result)
    first, second = op.v1.type.size, op.v2.type.size
    longer = max(first, second)

    def padded(row: Value, length: int) -> Value:
        lanes = [min(lane, length - 1) for lane in range(longer)]
        return row if length == longer else build(llvm.ShuffleVector, row, row, mask=lanes)

    mask = [lane if lane < first else lane - first + longer for lane in op.mask]
    v1, v2 = build.converted(op.operands)
    return build(llvm.ShuffleVector, padded(v1, first), padded(v2, second), mask=mask)


@pattern
def lower_step(op: vector.Step, build: ConversionBuilder) -> Value:
    """step -> the constant 0, 1, 2 ..."""
    return constant(build, np.arange(op.result.type.size), op.result.type)


@pattern
def lower_bitcast(op: vector.BitCast, build: ConversionBuilder) -> Value:
    """bitcast -> llvm.bitcast"""
    _require_one_row(op.result)
    return build(llvm.Bitcast, build.converted(op.source), type=lowered(op.result.type))


@pattern
def lower_fma(op: vector.FMA, build: ConversionBuilder) -> Value:
    """fma -> fmuladd, which is one instruction wherever the processor has it"""
    return build(llvm.FMulAdd, *build.converted(op.operands))


_REDUCTIONS: dict[str, tuple[type[Op], str]] = {
    "add": (llvm.ReduceAdd, "addi"),
    "mul": (llvm.ReduceMul, "muli"),
    "and": (llvm.ReduceAnd, "andi"),
    "or": (llvm.ReduceOr, "ori"),
    "xor": (llvm.ReduceXOr, "xori"),
    "maxsi": (llvm.ReduceSMax, "maxs"),
    "minsi": (llvm.ReduceSMin, "mins"),
    "maxui": (llvm.ReduceUMax, "maxu"),
    "minui": (llvm.ReduceUMin, "minu"),
    "maxnumf": (llvm.ReduceFMax, "maxnumf"),
    "minnumf": (llvm.ReduceFMin, "minnumf"),
    "maximumf": (llvm.ReduceFMaximum, "maximumf"),
    "minimumf": (llvm.ReduceFMinimum, "minimumf"),
}
"""For each kind, the intrinsic, and the name of the op that adds the accumulator."""


@pattern
def lower_reduction(op: vector.Reduction, build: ConversionBuilder) -> Value:
    """A float sum goes lane by lane from its start, unless its flags allow another order."""
    row, type = build.converted(op.source), lowered(op.result.type)
    if isinstance(type, FloatType) and op.kind in ("add", "mul"):
        start = build.converted(op.acc) if op.acc else constant(build, -0.0 if op.kind == "add" else 1.0, type)
        ordered = llvm.ReduceFAdd if op.kind == "add" else llvm.ReduceFMul
        return build(ordered, start, row, fastmathFlags=op.fastmath, type=type)
    intrinsic, name = _REDUCTIONS[op.kind]
    total, combiner = build(intrinsic, row, type=type), COMBINERS[name]
    return build(combiner, build.converted(op.acc), total) if op.acc and combiner else total


def _first_lane(op: Access, build: ConversionBuilder, moved: Value) -> Value:
    if not isinstance(op.base.type, MemRefType):
        raise Decline("it is on a tensor: run one-shot-bufferize first")
    if op.base.type.element != moved.type:
        _require_one_row(moved)
    return Descriptor(build, op.base).address(op.indices)


@pattern
def lower_load(op: vector.Load, build: ConversionBuilder) -> Value:
    """load -> llvm.load"""
    return load(build, _first_lane(op, build, op.result), op.result.type)


@pattern
def lower_store(op: vector.Store, build: ConversionBuilder) -> Sequence[Value]:
    """store -> llvm.store"""
    store(build, build.converted(op.value), _first_lane(op, build, op.value), op.value.type)
    return ()


def _addresses(op: Access, build: ConversionBuilder, moved: Value) -> Value:
    """Of the first lane, or for a gather or a scatter of each."""
    first = _first_lane(op, build, moved)
    if not isinstance(op, vector.Gather | vector.Scatter):
        return first
    steps = build.converted(op.steps)
    wide = steps.type_as(VectorType).with_element(i64)
    steps = steps if steps.type == wide else build(llvm.SExt, steps, type=wide)
    stride = [1, *Descriptor(build, op.base).strides()][-1]
    if stride != 1:
        steps = build(llvm.Mul, steps, _splat(build, as_value(build, stride), wide.size))
    return element_pointer(build, first, stored(scalar_of(moved.type)), [steps])


@pattern
def lower_masked_read(op: vector.MaskedLoad | vector.Gather, build: ConversionBuilder) -> Value:
    """maskedload and gather -> the intrinsics"""
    type, addresses = op.result.type, _addresses(op, build, op.result)
    intrinsic = llvm.MaskedGather if isinstance(op, vector.Gather) else llvm.MaskedLoad
    others = widened(build, build.converted(op.value), type)
    row = build(intrinsic, addresses, build.converted(op.mask), others, alignment=alignment(type), type=in_memory(type))
    return narrowed(build, row, type)


@pattern
def lower_masked_write(op: vector.MaskedStore | vector.Scatter, build: ConversionBuilder) -> Op:
    """maskedstore and scatter -> the intrinsics"""
    type, addresses = op.value.type, _addresses(op, build, op.value)
    intrinsic = llvm.MaskedScatter if isinstance(op, vector.Scatter) else llvm.MaskedStore
    row = widened(build, build.converted(op.value), type)
    return build.op(intrinsic, row, addresses, build.converted(op.mask), alignment=alignment(type))


@pattern
def lower_type_cast(op: vector.TypeCast, build: ConversionBuilder) -> Value:
    """The same memory, counted in vectors."""
    source, shape = Descriptor(build, op.source), op.result.type.shape
    return described(build, [source.field(ALLOCATED), source.address()], [0, *shape, *row_major_strides(shape)])
