"""Finds the integer tensors that are strided, and the masks that are boxes.

The scalars that describe a tensor are built right after it. Those that no access needs are erased later.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

from mlirlab.dialects import arith, tt
from mlirlab.dialects.tensor import Size, size_value
from mlirlab.ir import Function, IndexType, IntegerType, Op, TensorType, Value, i1, index, shape_of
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
        if 0 in (a, b):
            return b if a == 0 else a
        return self._apply(arith.AddI, operator.add, a, b)

    def subtract(self, a: Size, b: Size) -> Size:
        return a if b == 0 else self._apply(arith.SubI, operator.sub, a, b)

    def multiply(self, a: Size, b: Size) -> Size:
        if 0 in (a, b):
            return 0
        if 1 in (a, b):
            return b if a == 1 else a
        return self._apply(arith.MulI, operator.mul, a, b)

    def least(self, a: Size, b: Size) -> Size:
        return self._apply(arith.MinSI, min, a, b)

    def greatest(self, a: Size, b: Size) -> Size:
        return self._apply(arith.MaxSI, max, a, b)


class Known(NamedTuple):
    """The tensors that are known to be of either kind."""

    strided: dict[Value, Strided]
    boxes: dict[Value, Box]


def find_strides(function: Function) -> Known:
    known = Known({}, {})
    for op in list(function.walk()):
        if len(op.results) != 1 or not isinstance(op.result.type, TensorType) or not op.result.type.rank:
            continue
        strided = [known.strided[operand] for operand in op.operands if operand in known.strided]
        boxes = [known.boxes[operand] for operand in op.operands if operand in known.boxes]
        if len(op.operands) not in (len(strided), len(boxes)) and not isinstance(op, tt.Splat):
            continue
        element, sizes = op.result.type.element, SizeArithmetic(Builder.after(op))
        is_offset = isinstance(element, IntegerType | IndexType) and element.width in (32, 64)
        if element == i1 and (box := _box(op, strided, boxes, sizes)):
            known.boxes[op.result] = box
        elif is_offset and not boxes and (found := _strided(op, strided, sizes)):
            known.strided[op.result] = found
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


def _strided(op: Op, operands: list[Strided], sizes: SizeArithmetic) -> Strided | None:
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


def _box(op: Op, strided: list[Strided], operands: list[Box], sizes: SizeArithmetic) -> Box | None:
    """The op's operands are either all `strided`, or all boxes."""
    shape = shape_of(op.result.type)
    match op:
        case tt.Splat():
            known = constant_of(op.source)
            holds = arith.convert(sizes.build, op.source, index, is_unsigned=True) if known is None else int(known)
            return Box((0,) * len(shape), (sizes.multiply(holds, shape[0]), *shape[1:]))
        case arith.CmpI() if strided:
            return _compared(op.predicate, strided[0], strided[1], shape, sizes)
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
    if len(varying) != 1 or strides[varying[0]] not in (1, -1) or not predicate.startswith("s"):
        return None
    dim, is_less, or_equal = varying[0], predicate in ("slt", "sle"), predicate in ("sle", "sge")
    counts_up = strides[dim] == 1
    behind, ahead = (lhs, rhs) if counts_up else (rhs, lhs)
    crossing = sizes.subtract(ahead.offset, behind.offset)  # the index at which the sides are equal
    holds_before = is_less == counts_up
    if holds_before == or_equal:  # the crossing belongs with the indices before it
        crossing = sizes.add(crossing, 1)
    bound = sizes.greatest(sizes.least(crossing, shape[dim]), 0)
    lows: list[Size] = [0] * len(shape)
    highs: list[Size] = list(shape)
    if holds_before:
        highs[dim] = bound
    else:
        lows[dim] = bound
    return Box(tuple(lows), tuple(highs))
