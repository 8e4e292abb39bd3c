"""Ops that make tensors and move their elements about."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.tt.dialect import CONVERSION, FUNCTIONAL, TakesBatches, batch_of, lifted, tt
from mlirlab.ir import (
    MAY_FAIL,
    MOVES_DATA,
    PASSES_POISON,
    PURE,
    Array,
    Evaluator,
    Flag,
    Int32,
    IntegerType,
    Ints32,
    Operand,
    OptionalOperand,
    Result,
    ScalarType,
    TensorType,
    Type,
    i1,
    i32,
)
from mlirlab.ir.types import is_permutation
from mlirlab.runtime.poison import Cause, MaybePoisoned, Poisoned, data_of, poisoned

Moved = Array | tuple[Array, ...]
Mover = Callable[..., Moved]
"""From an op's operands to its result, or to its several results."""

_RANGE = "%r = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>"
_TENS = "%tens = arith.constant dense<[10, 20, 30, 40]> : tensor<4xi32>"
_MATRIX = "%m = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>"


class OnBlocks(TakesBatches):
    """Every tensor in Triton has a static shape."""

    traits = PURE

    def verify(self) -> None:
        for value in (*self.operands, *self.results):
            if isinstance(value.type, TensorType):
                self.require(value.type.size > 0, f"it needs tensors of a static size above 0, found {value.type}")

    def require_axis(self, axis: int, rank: int) -> None:
        self.require(0 <= axis < rank, f"the axis must be at least 0 and below {rank}, found {axis}")


@tt.op("make_range")
class MakeRange(OnBlocks):
    """The integers from `start` up to, but not including, `end`."""

    syntax = "attr-dict : type($result)"
    example = _RANGE
    start: Int32
    end: Int32
    result: Result[TensorType]

    def infer(self) -> Type:
        self.require(self.start < self.end, f"start must be below end, found {self.start} and {self.end}")
        return TensorType((self.end - self.start,), i32)

    def semantics(self) -> Evaluator:
        steps = np.arange(self.start, self.end, dtype=np.int32)
        steps.flags.writeable = False
        return lambda: steps


class Movement(OnBlocks):
    """Only moves elements, so it moves the marks of poison in the same way."""

    traits = PURE | PASSES_POISON

    def mover(self) -> Mover:
        raise NotImplementedError

    def semantics(self) -> Evaluator:
        move = self.mover()

        def move_with_poison(*operands: MaybePoisoned) -> object:
            if Poisoned not in map(type, operands):
                return move(*operands)
            data, marks = move(*data_of(operands)), _moved_marks(move, operands)
            if not isinstance(data, tuple):
                return poisoned(data, {cause: np.asarray(mask) for cause, mask in marks.items()})
            return [poisoned(part, {cause: mask[k] for cause, mask in marks.items()}) for k, part in enumerate(data)]

        return move_with_poison


def _moved_marks(move: Mover, operands: Sequence[MaybePoisoned]) -> dict[Cause, Moved]:
    marks = {}
    for operand in operands:
        if isinstance(operand, Poisoned):
            for cause, mask in operand.masks.items():
                lanes = (np.broadcast_to(mask if each is operand else False, data_of(each).shape) for each in operands)
                marks[_settled(cause, mask)] = move(*lanes)
    return marks


def _settled(cause: Cause, mask: Array) -> Cause:
    """A cause words its message from the lanes as they were, so do that before they move."""
    message = cause.message(mask)
    return Cause(cause.op, lambda pick: message)


class Reshaping(Movement):
    syntax = f"$source {CONVERSION}"
    other_syntax = (FUNCTIONAL,)
    source: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type, self.result.type
        self.require(source.element == result.element, f"{source} and {result} must have the same element type")

    def mover(self) -> Mover:
        source, shape = self.source.type, self.result.type.shape
        return lambda value: value.reshape(batch_of(value, source) + shape)


@tt.op("splat", MOVES_DATA)
class Splat(Movement):
    """A tensor with one scalar in every lane."""

    syntax = f"$source {CONVERSION}"
    other_syntax = (FUNCTIONAL,)
    example = """
        %one = arith.constant 1.0 : f32
        %ones = tt.splat %one : f32 -> tensor<4xf32>
    """
    source: Operand[ScalarType]
    result: Result[TensorType]

    def verify(self) -> None:
        super().verify()
        self.require_types([self.source], [self.result.type.element], "the scalar")

    def mover(self) -> Mover:
        shape = self.result.type.shape
        return lambda scalar: np.broadcast_to(lifted(scalar, len(shape)), scalar.shape + shape)


@tt.op("unsplat")
class Unsplat(Movement):
    """The only element of a tensor."""

    syntax = "$source attr-dict : type($source)"
    example = """
        %t = arith.constant dense<1.0> : tensor<1x1xf32>
        %one = tt.unsplat %t : tensor<1x1xf32>
    """
    source: Operand[TensorType]
    result: Result

    def infer(self) -> Type:
        self.require(self.source.type.size == 1, f"{self.source.type} has more than one element")
        return self.source.type.element

    def mover(self) -> Mover:
        return lambda value: value.reshape(batch_of(value, self.source.type))[()]


@tt.op("expand_dims", MOVES_DATA)
class ExpandDims(Reshaping):
    """Adds a dimension of size 1, as `x[:, None]` does."""

    example = f"""
        {_RANGE}
        %column = tt.expand_dims %r {{axis = 1 : i32}} : tensor<4xi32> -> tensor<4x1xi32>
    """
    axis: Int32

    def infer(self) -> Type:
        shape = self.source.type.shape
        self.require_axis(self.axis, len(shape) + 1)
        return self.source.type.with_shape((*shape[: self.axis], 1, *shape[self.axis :]))


@tt.op("reshape", MOVES_DATA, spellings=["tt.view"])
class Reshape(Reshaping):
    """The same elements in another shape. They keep their order, though `allow_reorder` does not promise it."""

    syntax = f"$source {{? allow_reorder$allow_reorder ?}} {{? efficient_layout$efficient_layout ?}} {CONVERSION}"
    example = f"""
        {_RANGE}
        %square = tt.reshape %r : tensor<4xi32> -> tensor<2x2xi32>
    """
    allow_reorder: Flag = False
    efficient_layout: Flag = False

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type, self.result.type
        self.require(source.size == result.size, f"{source} has {source.size} elements, but {result} has {result.size}")


@tt.op("broadcast", MOVES_DATA)
class Broadcast(Reshaping):
    """Repeats a tensor along its dimensions of size 1."""

    example = """
        %row = arith.constant dense<[[1, 2]]> : tensor<1x2xi32>
        %rows = tt.broadcast %row : tensor<1x2xi32> -> tensor<3x2xi32>
    """

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type, self.result.type
        self.require(source.rank == result.rank, f"{source} and {result} differ in rank", "use tt.expand_dims first")
        stretches = all(old in (1, new) for old, new in zip(source.shape, result.shape))
        self.require(stretches, f"only sizes of 1 can grow, so {source} cannot become {result}")

    def mover(self) -> Mover:
        source, shape = self.source.type, self.result.type.shape
        return lambda value: np.broadcast_to(value, batch_of(value, source) + shape)


@tt.op("trans")
class Trans(Reshaping):
    """Result dimension `i` is source dimension `order[i]`."""

    example = f"""
        {_MATRIX}
        %t = tt.trans %m {{order = array<i32: 1, 0>}} : tensor<3x2xi32> -> tensor<2x3xi32>
    """
    order: Ints32 = ()

    def complete(self) -> None:
        self.order = self.order or (1, 0)  # all that it could do until 2024

    def infer(self) -> Type:
        source = self.source.type
        self.require(is_permutation(self.order, source.rank), f"order must name each dimension of {source} once")
        return source.with_shape(source.shape[dim] for dim in self.order)

    def mover(self) -> Mover:
        rank = len(self.order)
        return lambda value: value.transpose(*range(value.ndim - rank), *(dim - rank for dim in self.order))


class Pairing(Movement):
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs) -> type($result)"
    other_syntax = ("$lhs, $rhs attr-dict : functional-type",)
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        super().verify()
        self.require_types([self.rhs], [self.lhs.type], "the second operand")


@tt.op("join")
class Join(Pairing):
    """Pairs up the elements of two tensors, along a new last dimension of size 2."""

    example = f"""
        {_RANGE}
        {_TENS}
        %pairs = tt.join %r, %tens : tensor<4xi32> -> tensor<4x2xi32>
    """

    def infer(self) -> Type:
        return self.lhs.type.with_shape((*self.lhs.type.shape, 2))

    def mover(self) -> Mover:
        return lambda lhs, rhs: np.stack(np.broadcast_arrays(lhs, rhs), axis=-1)


@tt.op("cat")
class Cat(Pairing):
    """One tensor after the other. On a GPU the elements may come in any order."""

    example = f"""
        {_RANGE}
        {_TENS}
        %both = tt.cat %r, %tens : tensor<4xi32> -> tensor<8xi32>
    """

    def infer(self) -> Type:
        self.require_axis(0, self.lhs.type.rank)
        first, *rest = self.lhs.type.shape
        return self.lhs.type.with_shape((2 * first, *rest))

    def mover(self) -> Mover:
        return lambda lhs, rhs: np.concatenate(np.broadcast_arrays(lhs, rhs), axis=-self.lhs.type.rank)


@tt.op("split")
class Split(Movement):
    """Takes apart a last dimension of size 2."""

    syntax = "$source attr-dict : type($source) -> type($first, $second)"
    example = f"""
        {_MATRIX}
        %odd, %even = tt.split %m : tensor<3x2xi32> -> tensor<3xi32>
    """
    source: Operand[TensorType]
    first: Result[TensorType]
    second: Result[TensorType]

    def infer(self) -> list[Type]:
        source = self.source.type
        self.require(source.shape[-1:] == (2,), f"the last dimension of {source} must have size 2")
        return [source.with_shape(source.shape[:-1])] * 2

    def mover(self) -> Mover:
        return lambda value: (value[..., 0], value[..., 1])


@tt.op("gather", MAY_FAIL)
class Gather(OnBlocks):
    """Picks elements along one axis of a tensor, as `np.take_along_axis` does."""

    syntax = "$source[$indices] attr-dict : functional-type"
    example = f"""
        {_RANGE}
        %picks = arith.constant dense<[3, 0]> : tensor<2xi32>
        %ends = tt.gather %r[%picks] {{axis = 0 : i32}} : (tensor<4xi32>, tensor<2xi32>) -> tensor<2xi32>
    """
    source: Operand[TensorType]
    indices: Operand[TensorType]
    result: Result[TensorType]
    axis: Int32

    def infer(self) -> Type:
        source, indices = self.source.type, self.indices.type
        self.require_axis(self.axis, source.rank)
        self.require(isinstance(indices.element, IntegerType), f"the indices must be integers, found {indices}")
        others = [[size for dim, size in enumerate(type.shape) if dim != self.axis] for type in (source, indices)]
        agree = source.rank == indices.rank and others[0] == others[1]
        self.require(agree, f"{source} and {indices} may differ only along axis {self.axis}")
        return indices.with_element(source.element)

    def semantics(self) -> Evaluator:
        axis, size = self.axis - self.source.type.rank, self.source.type.shape[self.axis]

        def gather(source: np.ndarray, indices: np.ndarray) -> np.ndarray:
            if (outside := indices[(indices < 0) | (indices >= size)]).size:
                raise MLIRError(f"the index {outside[0]} is out of bounds for axis {self.axis}, of size {size}")
            rank = max(source.ndim, indices.ndim)
            source, indices = (x if x.ndim == rank else x[None] for x in (source, indices))
            return np.take_along_axis(source, indices, axis)

        return gather


@tt.op("histogram")
class Histogram(OnBlocks):
    """Element `k` counts the lanes that hold `k`. Other values, and lanes that are masked off, count nowhere."""

    syntax = f"$source{{? , $mask ?}} {CONVERSION}"
    example = f"""
        {_RANGE}
        %counts = tt.histogram %r : tensor<4xi32> -> tensor<2xi32>
    """
    source: Operand[TensorType]
    mask: OptionalOperand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        super().verify()
        for type in (self.source.type, self.result.type):
            self.require(type.rank == 1 and isinstance(type.element, IntegerType), f"{type} is not a row of integers")
        if self.mask:
            self.require_types([self.mask], [self.source.type.with_element(i1)], "the mask")

    def semantics(self) -> Evaluator:
        bins, dtype = self.result.type.size, self.result.type.dtype

        def count(values: np.ndarray, mask: Array | None) -> np.ndarray:
            counted = (values >= 0) & (values < bins) & (True if mask is None else mask)
            rows = np.where(counted, values.astype(np.int64), bins)
            return np.apply_along_axis(np.bincount, -1, rows, minlength=bins + 1)[..., :bins].astype(dtype)

        return count
