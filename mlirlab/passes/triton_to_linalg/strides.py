"""Finds the integer tensors that are strided, and the masks that are boxes.

The scalars that describe a tensor are built right after it. Those that no access needs are erased later.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from mlirlab.dialects import arith, tt
from mlirlab.dialects.tensor import Size, size_value
from mlirlab.ir import Function, IndexType, IntegerType, Op, TensorType, Value, i1, index
from mlirlab.rewrite import Builder, constant_of


class Strided(NamedTuple):
    """Element `[i, j]` is `offset + i * strides[0] + j * strides[1]`."""

    offset: Size
    strides: tuple[Size, ...]


class Box(NamedTuple):
    """True where each index is at least its low and below its high. All of those lie between 0 and the size."""

    lows: tuple[Size, ...]
    highs: tuple[Size, ...]


class SizeArithmetic:
    """Arithmetic on ints and index values, which builds an op only where it must."""

    def __init__(self, build: Builder) -> None:
        self.build = build

    def _apply(self, op: type[Op], fold: Callable[[int, int], int], a: Size, b: Size) -> Size:
        if isinstance(a, int) and isinstance(b, int) and abs(fold(a, b)) < 1 << 62:
            return fold(a, b)
        return self.build(op, size_value(self.build, a), size_value(self.build, b))

    def of(self, scalar: Value) -> Size:
        known = constant_of(scalar)
        return arith.convert(self.build, scalar, index) if known is None else int(known)

    def add(self, a: Size, b: Size) -> Size:
        return b if a == 0 else a if b == 0 else self._apply(arith.AddI, operator.add, a, b)

    def subtract(self, a: Size, b: Size) -> Size:
        return a if b == 0 else self._apply(arith.SubI, operator.sub, a, b)

    def multiply(self, a: Size, b: Size) -> Size:
        return 0 if 0 in (a, b) else b if a == 1 else a if b == 1 else self._apply(arith.MulI, operator.mul, a, b)

    def least(self, a: Size, b: Size) -> Size:
        return self._apply(arith.MinSI, min, a, b)

    def greatest(self, a: Size, b: Size) -> Size:
        return self._apply(arith.MaxSI, max, a, b)


def find_strides(function: Function) -> dict[Value, Any]:
    """A `Strided` or a `Box` for each tensor that is one."""
    known: dict[Value, Any] = {}
    for op in list(function.walk()):
        if len(op.results) == 1 and isinstance(op.result.type, TensorType) and op.result.type.rank:
            element, sizes = op.result.type.element, SizeArithmetic(Builder.after(op))
            operands = [known.get(operand) for operand in op.operands]
            if None in operands and not isinstance(op, tt.Splat):
                continue
            if element == i1:
                known[op.result] = _box(op, operands, sizes)
            elif isinstance(element, IntegerType | IndexType) and element.width in (32, 64):
                known[op.result] = _strided(op, operands, sizes)
    return known


def _rearranged(op: Op, items: tuple[Size, ...], for_new_dim: Size) -> tuple[Size, ...] | None:
    """An item for each dimension of the result, given one for each of the source."""
    match op:
        case tt.ExpandDims():
            return (*items[: op.axis], for_new_dim, *items[op.axis :])
        case tt.Trans():
            return tuple(items[dim] for dim in op.order)
        case tt.Reshape() if op.source.type == op.result.type:
            return items
    return None


def _termwise(function: Callable[[Size, Size], Size], lhs: Strided, rhs: Strided) -> Strided:
    return Strided(function(lhs.offset, rhs.offset), tuple(map(function, lhs.strides, rhs.strides)))


def _strided(op: Op, operands: list[Any], sizes: SizeArithmetic) -> Strided | None:
    if any(isinstance(operand, Box) for operand in operands):
        return None
    match op:
        case tt.MakeRange():
            return Strided(op.start, (1,))
        case tt.Splat():
            return Strided(sizes.of(op.source), (0,) * op.result.type.rank)
        case arith.AddI() | arith.SubI():
            return _termwise(sizes.add if isinstance(op, arith.AddI) else sizes.subtract, *operands)
        case arith.MulI():
            factor, other = sorted(operands, key=lambda operand: any(operand.strides))
            spread = Strided(factor.offset, (factor.offset,) * len(factor.strides))
            return None if any(factor.strides) else _termwise(sizes.multiply, other, spread)
        case arith.ExtSI() | arith.IndexCast() if op.target.width == 64:
            return operands[0]
        case tt.Broadcast():
            pairs = zip(operands[0].strides, op.source.type.shape)
            return Strided(operands[0].offset, tuple(0 if size == 1 else stride for stride, size in pairs))
        case tt.ExpandDims() | tt.Trans() | tt.Reshape():
            strides = _rearranged(op, operands[0].strides, 0)
            return Strided(operands[0].offset, strides) if strides else None
    return None


def _box(op: Op, operands: list[Any], sizes: SizeArithmetic) -> Box | None:
    shape = op.result.type.shape
    match op:
        case tt.Splat():
            known = constant_of(op.source)
            holds = arith.convert(sizes.build, op.source, index, is_unsigned=True) if known is None else int(known)
            return Box((0,) * len(shape), (sizes.multiply(holds, shape[0]), *shape[1:]))
        case arith.CmpI() if isinstance(operands[0], Strided):
            return _compared(op.predicate, operands[0], operands[1], shape, sizes)
        case arith.AndI():
            return _intersection(operands[0], operands[1], shape, sizes)
        case tt.Broadcast():
            growth = [new // old for old, new in zip(op.source.type.shape, shape)]
            return Box(*(tuple(map(sizes.multiply, bounds, growth)) for bounds in operands[0]))
        case tt.ExpandDims() | tt.Trans() | tt.Reshape():
            starts, ends = _rearranged(op, operands[0].lows, 0), _rearranged(op, operands[0].highs, 1)
            return Box(starts, ends) if starts and ends else None
    return None


def _intersection(lhs: Box, rhs: Box, shape: tuple[int, ...], sizes: SizeArithmetic) -> Box:
    def tighter(choose: Callable[[Size, Size], Size], a: Size, b: Size, loosest: int) -> Size:
        if loosest in (a, b):
            return b if a == loosest else a
        return choose(a, b)

    lows = (tighter(sizes.greatest, a, b, 0) for a, b in zip(lhs.lows, rhs.lows))
    highs = (tighter(sizes.least, a, b, size) for a, b, size in zip(lhs.highs, rhs.highs, shape))
    return Box(tuple(lows), tuple(highs))


def _compared(predicate: str, lhs: Strided, rhs: Strided, shape: tuple[int, ...], sizes: SizeArithmetic) -> Box | None:
    """A comparison is a box if the difference of its sides counts up or down along one dimension."""
    strides = list(map(sizes.subtract, lhs.strides, rhs.strides))
    varying = [dim for dim, stride in enumerate(strides) if stride != 0]
    if len(varying) != 1 or strides[varying[0]] not in (1, -1) or predicate[0] != "s":
        return None
    dim, is_less = varying[0], predicate[1] == "l"
    counts_up = strides[dim] == 1
    behind, ahead = (lhs, rhs) if counts_up else (rhs, lhs)
    crossing = sizes.subtract(ahead.offset, behind.offset)  # the index at which the sides are equal
    holds_before, holds_there = is_less == counts_up, predicate[2] == "e"
    bound = sizes.greatest(sizes.least(sizes.add(crossing, int(holds_before == holds_there)), shape[dim]), 0)
    lows: list[Size] = [0] * len(shape)
    highs: list[Size] = list(shape)
    (highs if holds_before else lows)[dim] = bound
    return Box(tuple(lows), tuple(highs))
